"""Sessions that go round in circles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.agent.episodes import arrows
from rl_core.agent.log import AgentLog
from rl_core.agent.period import numbered

ROUNDS = 3
_LONGEST_CYCLE, _MOST = 3, 50


@dataclass(frozen=True)
class Loop:
    """A tool, or a cycle of tools, that came at least `ROUNDS` times in a row."""

    tools: tuple[str, ...]
    sessions: int
    calls: int
    failed_calls: int
    most_rounds: int
    #: The session with the most rounds.
    session_id: str


@dataclass(frozen=True)
class Loops:
    sessions: int
    looping: int
    #: Most calls first.
    loops: tuple[Loop, ...]

    @property
    def headline(self) -> str:
        return (
            f"{self.looping:,} of {self.sessions:,} sessions repeat a tool, or a cycle of tools, "
            f"{ROUNDS} or more times in a row."
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (arrows(p.tools), p.sessions, p.calls, p.failed_calls / p.calls, p.most_rounds,
             p.session_id)
            for p in self.loops
        ]  # fmt: skip
        titles = ["Repeated", "Sessions", "Calls", "Calls that failed", "Most rounds", "In session"]
        return pd.DataFrame(rows, columns=titles)


def find_loops(log: AgentLog) -> Loops:
    calls = numbered(log.calls[log.calls["session_id"].notna()])
    sessions, ids = pd.factorize(calls["session_id"])
    tools, names = pd.factorize(calls["tool_name"], sort=True)
    order = np.argsort(sessions, kind="stable")
    sessions, tools = sessions[order], tools[order]
    failures = np.concatenate([[0], np.cumsum(~calls["success"].to_numpy(bool)[order])])
    found = pd.DataFrame(
        [
            (cycle, sessions[a], b - a, failures[b] - failures[a], (b - a) // len(cycle))
            for length in range(1, _LONGEST_CYCLE + 1)
            for cycle, a, b in _repeats(sessions, tools, length)
        ],
        columns=["cycle", "session", "calls", "failed", "rounds"],
    ).sort_values("rounds", ascending=False, kind="stable")
    groups = found.groupby("cycle", sort=False).agg(
        sessions=("session", "nunique"),
        calls=("calls", "sum"),
        failed=("failed", "sum"),
        rounds=("rounds", "first"),
        session=("session", "first"),
    )
    rows = groups.sort_values("calls", ascending=False, kind="stable").head(_MOST).itertuples()
    loops = tuple(
        Loop(tuple(names[list(cycle)]), int(n), int(count), int(failed), int(rounds), str(ids[at]))
        for cycle, n, count, failed, rounds, at in rows
    )
    return Loops(len(ids), found["session"].nunique(), loops)


def _repeats(
    sessions: np.ndarray, tools: np.ndarray, length: int
) -> Iterator[tuple[tuple[int, ...], int, int]]:
    echoes = (tools[length:] == tools[:-length]) & (sessions[length:] == sessions[:-length])
    starts, stops = np.flatnonzero(np.diff(echoes, prepend=False, append=False)).reshape(-1, 2).T
    enough = stops - starts >= (ROUNDS - 1) * length
    for start, stop in zip(starts[enough].tolist(), stops[enough].tolist(), strict=True):
        cycle = tuple(tools[start : start + length].tolist())
        if length == 1 or len(set(cycle)) > 1:
            # a, b, a, b and b, a, b, a are one loop.
            yield min(cycle[i:] + cycle[:i] for i in range(length)), start, stop + length
