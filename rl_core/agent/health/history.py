"""One tool's success rate and times, as they went."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.agent.episodes import iso_time
from rl_core.agent.health.finding import AgentFinding
from rl_core.agent.period import numbered
from rl_core.agent.tools import known, wilson_interval

_BUCKETS, _FEWEST = 24, 10


@dataclass(frozen=True)
class Bucket:
    """Calls that followed one another. It is placed at the middle one."""

    x: str | int
    calls: int
    success_rate: float
    success_lower: float
    success_upper: float
    #: Of the calls that succeeded.
    median_ms: float | None
    p95_ms: float | None


@dataclass(frozen=True)
class Mark:
    """The stretch of the x axis that a finding covers."""

    finding: AgentFinding
    start: str | int
    stop: str | int


@dataclass(frozen=True)
class ToolHistory:
    #: Whether x is an ISO time. Otherwise it is the number of the call, over all tools.
    dated: bool
    buckets: tuple[Bucket, ...]
    marks: tuple[Mark, ...]

    @property
    def is_timed(self) -> bool:
        return any(bucket.median_ms is not None for bucket in self.buckets)


def tool_history(calls: pd.DataFrame, tool: str, findings: tuple[AgentFinding, ...]) -> ToolHistory:
    """`calls` may be a part of the log, if they were `numbered` as a whole."""
    calls = calls if "number" in calls else numbered(calls)
    own = calls[calls["tool_name"] == tool]
    if own.empty:
        return ToolHistory(False, (), ())
    dated = bool(own["created_at"].notna().any())
    places = own["created_at"].ffill().bfill() if dated else own["number"]

    def x(index: int) -> str | int:
        place = places.iloc[min(index, len(own) - 1)]
        return str(iso_time(place)) if dated else int(place)

    spans = {
        f: np.searchsorted(own["number"], [f.at or 0, f.recovered_at or np.inf]).tolist()
        for f in findings
        if f.tool == tool
    }
    cuts = sorted({0, len(own), *(edge for span in spans.values() for edge in span)})
    edges = _edges(cuts, max(_FEWEST, len(own) // _BUCKETS))
    return ToolHistory(
        dated,
        tuple(_bucket(own.iloc[a:b], x((a + b) // 2)) for a, b in itertools.pairwise(edges)),
        tuple(Mark(f, x(a), x(b)) for f, (a, b) in spans.items() if a < b),
    )


def _edges(cuts: list[int], width: int) -> list[int]:
    """No bucket straddles a change, which would blur it."""
    edges = [0]
    for start, stop in itertools.pairwise(cuts):
        parts = max(1, (stop - start) // width)
        edges += [start + (stop - start) * part // parts for part in range(1, parts + 1)]
    return edges


def _bucket(calls: pd.DataFrame, x: str | int) -> Bucket:
    successes = int(calls["success"].sum())
    times = calls["execution_time_ms"][calls["success"]].astype(float)
    return Bucket(
        x,
        len(calls),
        successes / len(calls),
        *wilson_interval(successes, len(calls)),
        known(times.quantile(0.5)),
        known(times.quantile(0.95)),
    )
