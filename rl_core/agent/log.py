"""Everything known about one agent, wherever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from rl_core.agent.context import Context

#: The columns of each frame. Times are naive UTC; what is unknown is NaN, NaT or None.
COLUMNS = {
    "calls": (
        "id", "session_id", "tool_name", "success", "error_message", "execution_time_ms",
        "created_at", "user_rating",
    ),
    "episodes": ("id", "session_id", "episode_reward", "tool_sequence", "outcome", "created_at"),
    "policy": ("id", "tool_name", "context_hash", "action_value", "visit_count", "last_updated"),
    "metrics": ("id", "timestamp", "metric_name", "metric_value"),
}  # fmt: skip
#: Further columns of `policy` where rlboard's service wrote it. Recommendations rank by these,
#: and by `action_value` where they are absent. Its `calls` also have a `context_hash`.
STEADY_COLUMNS = ("steady_value", "steady_visits", "lowest_value", "highest_value")


@dataclass(frozen=True, eq=False)
class AgentLog:
    """Frames are in order of `id`. One is None where the agent has no such table."""

    calls: pd.DataFrame
    #: `tool_sequence` holds tuples of names.
    episodes: pd.DataFrame | None = None
    policy: pd.DataFrame | None = None
    metrics: pd.DataFrame | None = None
    #: The readable form of a context hash, where it was kept.
    contexts: Mapping[str, Context] = field(default_factory=dict)
    #: Counts that the FCCS agent keeps only in memory, and rlboard's service stores.
    counters: Mapping[str, float] = field(default_factory=dict)
    skipped: tuple[object, ...] = ()
    notes: tuple[str, ...] = ()
    #: The words that the agent's context hashes look for, where it stored its list.
    keywords: tuple[str, ...] | None = None
