"""An agent's log, and each tool's figures in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any, Literal

import numpy as np
import pandas as pd

from rl_core.agent.error_text import LONG_ID, MAY_HOLD_CODE, VARIABLE, masked_but_for_codes
from rl_core.agent.qlearning import Context, RewardWeights
from rl_core.confidence import Z, wilson
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.wording import counted

# Group calls by whole numbers, since hashing a million names takes longer than the sums.

#: Columns that a frame of calls may have: equal for equal texts, and -1 for none.
CODES = {"tool_name": "tool_code", "session_id": "session_code"}


def codes(calls: pd.DataFrame, column: str) -> np.ndarray:
    if CODES[column] in calls:
        return calls[CODES[column]].to_numpy()
    return pd.factorize(calls[column])[0]


def rows_by_tool(calls: pd.DataFrame) -> dict[str, np.ndarray]:
    """The positions of each tool's calls, with the tools in order of name."""
    tools = codes(calls, "tool_name") + 1
    # The narrowest type gets a radix sort.
    order = np.argsort(tools.astype(np.min_scalar_type(tools.max(initial=0))), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(tools, minlength=1)))[1:]
    names = calls["tool_name"].array
    return dict(sorted((str(names[rows[0]]), rows) for rows in parts if len(rows)))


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
#: Further columns of `episodes`, where the source has them. So are `task_id`, `release`, `time_ms`,
#: and from spans `raised` (1, 0, or NaN until it is over), its `error_message`, and `judged`, which
#: is false where nobody stated the outcome. `is_unread` marks an outcome in unknown words, and
#: `rl_core.agent.endings` adds `is_running` and `never_ended`. Trajectories have a `score`, the
#: `stack` of their error, and the `places` at which their messages are.
USAGE = ("input_tokens", "output_tokens", "cost")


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
    skipped: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    reading: Reading | None = None
    #: The words that the agent's context hashes look for, where it stored its list.
    keywords: tuple[str, ...] | None = None
    #: The weights that the agent learns by, where it stored them.
    reward: RewardWeights | None = None
    #: Whose the episodes' rewards are: the agent's, or rlboard's default for any other log.
    origin: Literal["agent", "table", "spans", "trajectories"] = "agent"
    #: Every span of a traced agent: `session_id`, `id`, `parent`, `name`, `tool`, `kind`, `start`,
    #: `ms`, `failed` and `stack`.
    spans: pd.DataFrame | None = None
    #: False where sessions are listed by task or by file, and nothing says when they ran.
    is_in_order: bool = True
    #: Its calls to models, with `model` and the `USAGE` in place of a tool and a rating.
    models: pd.DataFrame | None = None
    #: For a service that serves tools, the agents with which its calls are counted.
    callers: tuple[str, ...] = ()
    #: How many calls have a `status` or a `time` that could not be read, and how many of a `row`.
    unread: Mapping[str, int] = field(default_factory=dict)
    #: How it is known that it is only a part of what was recorded, if it is.
    incomplete: str = ""
    #: False if nothing shows whether a call failed. Each is then marked as a success.
    has_verdicts: bool = True
    #: When the first session that is under way will have been silent for too long.
    deadline: pd.Timestamp | None = None

    def counted(self) -> Reading:
        """Its reading, with what it holds now."""
        format = {"agent": "agent database", "spans": "traces"}.get(self.origin, self.origin)
        summary = counted(len(self.calls), "call")
        if self.episodes is not None and len(self.episodes):
            summary += f" in {counted(len(self.episodes), 'session')}"
        left_out = self.unread.get("row", len(self.skipped)) + self.unread.get("status", 0)
        found = self.reading or Reading("", "calls", format)
        return replace(found, rows=len(self.calls) + left_out, left_out=left_out, summary=summary)


def is_judged(episodes: pd.DataFrame) -> bool:
    """Whether its outcomes give a rate. Crashes alone do not, beside episodes that merely ended."""
    known = episodes["outcome"].notna()
    return bool(known.any() and (episodes.get("judged", known).any() or known.all()))


NO_MESSAGE = "(no message)"
_LONGEST_MESSAGE = 400


def failures(calls: pd.DataFrame) -> pd.DataFrame:
    """The failed calls, with each message as `written`, and `masked` with # for numbers and ids.

    A status or an error's code is not masked, since it tells one error from another.
    """
    failed = calls[~calls["success"].astype(bool)].reset_index(drop=True)
    written = failed["error_message"].astype("str").fillna("").str.strip()
    written = written.map(_shortened).astype("str")
    masked = written.str.replace(VARIABLE, "#", regex=True)
    # Python's patterns are far slower than Arrow's, so they get few distinct messages.
    coded = written[written.str.contains(MAY_HOLD_CODE)].str.replace(LONG_ID, "000000", regex=True)
    masked.loc[coded.index] = coded.map({m: masked_but_for_codes(m) for m in coded.unique()})
    return failed.assign(written=written, masked=masked.str.replace(r"\s+", " ", regex=True))


def crashes(log: AgentLog) -> pd.DataFrame:
    """The episodes that raised, as `failures` of a tool with no name."""
    if log.episodes is None or "raised" not in log.episodes:
        return failures(log.calls.head(0))
    return failures(log.episodes.assign(success=log.episodes["raised"] != 1, tool_name=""))


def _shortened(message: str) -> str:
    """A message of bounded length. A traceback names its error at the end, so the middle goes."""
    half = _LONGEST_MESSAGE // 2
    return message if len(message) <= 2 * half else f"{message[:half]} … {message[-half:]}"


@dataclass(frozen=True)
class Period:
    """All time, the hours up to the latest call, or the days from `first` to `last` (ISO)."""

    hours: float | None = None
    first: str | None = None
    last: str | None = None

    @property
    def mistake(self) -> str | None:
        if self.first and self.last and pd.Timestamp(self.first) > pd.Timestamp(self.last):
            return f"The dates are reversed: {self.first} is after {self.last}. Swap them."
        return None

    @property
    def in_words(self) -> str:
        if self.hours is not None:
            return f"in the {self.hours:g} hours up to its latest call"
        if self.first or self.last:
            return f"from {self.first or 'its start'} to {self.last or 'its end'} (UTC)"
        return "over all time"

    def bounds(self, calls: pd.DataFrame) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """Its start and end.

        The end is left out. None where nothing is to be cut, or nothing has a time.
        """
        if self == ALL_TIME or calls["created_at"].isna().all():
            return None
        start, end = pd.Timestamp("0001-01-01"), pd.Timestamp("9999-12-31")
        if self.hours is not None:
            return calls["created_at"].max() - pd.Timedelta(hours=self.hours), end
        return (
            pd.Timestamp(self.first) if self.first else start,
            pd.Timestamp(self.last) + np.timedelta64(1, "D") if self.last else end,
        )


ALL_TIME = Period()


def within(log: AgentLog, period: Period) -> AgentLog:
    """The log within a period. Calls and episodes are cut. The policy and the metrics are not."""
    bounds = period.bounds(log.calls)
    if bounds is None:
        return log
    episodes, models = (None if f is None else cut(f, bounds) for f in (log.episodes, log.models))
    return replace(log, calls=cut(log.calls, bounds), episodes=episodes, models=models)


def cut(frame: pd.DataFrame, bounds: tuple[pd.Timestamp, pd.Timestamp] | None) -> pd.DataFrame:
    return frame if bounds is None else frame[_times(frame).between(*bounds, inclusive="left")]


def numbered(calls: pd.DataFrame) -> pd.DataFrame:
    """In order of time, with a `number` from 1. A call with no time stays where it was logged."""
    calls = calls.assign(created_at=_times(calls))
    order = time_order(calls)
    if order is not None:
        calls = calls.iloc[order]
    return calls.assign(number=np.arange(1, len(calls) + 1))


def time_order(calls: pd.DataFrame) -> np.ndarray | None:
    """The positions that `numbered` takes the calls from, or None if they are in order."""
    times = _times(calls)
    if times.is_monotonic_increasing or times.isna().all():
        return None
    return np.argsort(times.ffill().bfill().to_numpy(), kind="stable")


def _times(frame: pd.DataFrame) -> pd.Series:
    times = frame["created_at"]
    return times if times.dtype.kind == "M" else pd.to_datetime(times)


# How each tool performs. Computed from the calls, since a stored roll-up can drift.


@dataclass(frozen=True)
class ToolMetrics:
    tool_name: str
    total_calls: int
    #: None if nothing shows whether its calls failed.
    success_rate: float | None
    #: A 95% Wilson interval.
    success_lower: float
    success_upper: float
    avg_execution_time_ms: float | None
    avg_user_rating: float | None
    median_time_ms: float | None = None
    p95_time_ms: float | None = None


def tool_metrics(calls: pd.DataFrame) -> tuple[ToolMetrics, ...]:
    """In order of name."""
    success, ms, stars = (
        calls[name].to_numpy(kind)
        for name, kind in (("success", bool), ("execution_time_ms", float), ("user_rating", float))
    )
    return tuple(
        _metrics(tool, success[rows], ms[rows], stars[rows])
        for tool, rows in rows_by_tool(calls).items()
    )


def _metrics(tool: str, success: np.ndarray, ms: np.ndarray, stars: np.ndarray) -> ToolMetrics:
    calls, successes = len(success), int(np.count_nonzero(success))
    ms, stars = ms[~np.isnan(ms)], stars[~np.isnan(stars)]
    with np.errstate(over="ignore", invalid="ignore"):
        means = [known(values.mean()) if len(values) else None for values in (ms, stars)]
        quantiles = [known(np.quantile(ms, share)) if len(ms) else None for share in (0.5, 0.95)]
    interval = wilson_interval(successes, calls)
    return ToolMetrics(tool, calls, successes / calls, *interval, *means, *quantiles)


def wilson_interval(successes: int, calls: int) -> tuple[float, float]:
    low, high = wilson(successes / calls, Z**2 / calls)
    return float(low), float(high)


def known(value: Any) -> float | None:
    return float(value) if pd.notna(value) and isfinite(value) else None
