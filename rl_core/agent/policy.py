"""What a Q-table holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rl_core.agent.episodes import iso_time
from rl_core.agent.log import AgentLog
from rl_core.agent.tools import known
from rl_core.wording import counted

_MOST_CONTEXTS = 500
_ONLY_HASHES = (
    "This agent stores only a hash of each context, which cannot be read back. "
    "The FCCS agent also counts replays as visits, so its visits overstate the evidence."
)


@dataclass(frozen=True)
class PolicyEntry:
    tool_name: str
    context_hash: str
    #: In words where they were kept, else the start of the hash.
    context: str
    action_value: float
    visit_count: int
    last_updated: str | None


@dataclass(frozen=True)
class Choice:
    """The tools tried in one context, highest value first."""

    context: str
    visits: int
    options: tuple[PolicyEntry, ...]


@dataclass(frozen=True)
class Policy:
    tool: str | None
    tools: tuple[str, ...]
    entries: int
    contexts: int
    mean_value: float | None
    #: A histogram of the values.
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    top: tuple[PolicyEntry, ...]
    #: The most visited contexts first.
    choices: tuple[Choice, ...]
    #: How many of the entries have had one visit at most.
    seen_once: int
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        if not self.top:
            return "The agent has not learned any Q-value yet."
        best, subject = self.top[0], f"{self.tool} has" if self.tool else "The policy holds"
        return (
            f"{subject} {counted(self.entries, 'Q-value')} in "
            f"{counted(self.contexts, 'context')}. The highest is {best.action_value:.1f}, "
            f"for {best.tool_name} in context {best.context}."
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (e.tool_name, e.context, e.action_value, e.visit_count, e.last_updated)
            for e in self.top
        ]
        frame = pd.DataFrame(
            rows, columns=["Tool", "Context", "Q-value", "Visits", "Updated (UTC)"]
        )
        return frame.astype({"Updated (UTC)": "datetime64[us]"}).dropna(axis=1, how="all")

    def choices_frame(self) -> pd.DataFrame:
        rows = []
        for choice in self.choices:
            best, *others = choice.options
            second = others[0].tool_name if others else None
            lead = best.action_value - others[0].action_value if others else None
            rows.append(
                (choice.context, best.tool_name, best.action_value, second, lead, choice.visits)
            )
        titles = ["Context", "Best tool", "Q-value", "Runner-up", "Lead", "Visits"]
        return pd.DataFrame(rows, columns=titles)


def explore_policy(log: AgentLog, tool: str | None = None, limit: int = 50) -> Policy:
    """Narrowed to `tool`, and the contexts it was tried in."""
    if log.policy is None:
        raise ValueError("This agent has no Q-table.")
    ranked = log.policy.sort_values("action_value", ascending=False, kind="stable")
    chosen = ranked if tool is None else ranked[ranked["tool_name"] == tool]
    values = chosen["action_value"].to_numpy(np.float64)
    counts, edges = np.histogram(values, bins=int(np.clip(2 * np.sqrt(len(values)), 5, 40)))
    return Policy(
        tool=tool,
        tools=tuple(sorted(ranked["tool_name"].unique())),
        entries=len(chosen),
        contexts=chosen["context_hash"].nunique(),
        mean_value=known(chosen["action_value"].mean()),
        edges=tuple(edges.tolist()),
        counts=tuple(counts.tolist()),
        top=tuple(_entry(log, row) for row in chosen.head(limit).itertuples()),
        choices=_choices(log, ranked[ranked["context_hash"].isin(chosen["context_hash"])]),
        seen_once=int((chosen["visit_count"] <= 1).sum()),
        notes=() if log.contexts or ranked.empty else (_ONLY_HASHES,),
    )


def _choices(log: AgentLog, ranked: pd.DataFrame) -> tuple[Choice, ...]:
    visits = ranked.groupby("context_hash")["visit_count"].sum().nlargest(_MOST_CONTEXTS)
    options: dict[str, list[PolicyEntry]] = {key: [] for key in visits.index}
    for row in ranked[ranked["context_hash"].isin(visits.index)].itertuples():
        options[str(row.context_hash)].append(_entry(log, row))
    return tuple(
        Choice(entries[0].context, int(visits[key]), tuple(entries))
        for key, entries in options.items()
    )


def _entry(log: AgentLog, row: Any) -> PolicyEntry:
    context = str(log.contexts.get(row.context_hash) or row.context_hash[:12])
    value, visits = float(row.action_value), int(row.visit_count)
    return PolicyEntry(
        row.tool_name, row.context_hash, context, value, visits, iso_time(row.last_updated)
    )
