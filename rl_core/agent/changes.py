"""Tools that fail more, or take longer, than they did, and each tool's history."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.agent.changepoints import (
    RANKS,
    RATES,
    Test,
    change_points,
    lasting_fall,
    threshold,
    without_retries,
)
from rl_core.agent.episodes import iso_time
from rl_core.agent.log import (
    AgentLog,
    codes,
    known,
    numbered,
    rows_by_tool,
    time_order,
    wilson_interval,
)
from rl_core.finding import SEVERITIES, AgentFinding
from rl_core.wording import duration

_FEWEST_CALLS = 8
#: Smaller changes can be real in a long log, and are not worth an alarm.
_LEAST_FALL, _LEAST_SLOWDOWN, _LEAST_MS = 0.03, 1.3, 10.0
_CRITICAL_FALL = 0.2
#: The evidence with which a tool that has improved still counts as worse than it was.
_STILL_WORSE = 4.0


@dataclass(frozen=True)
class _Signal:
    test: Test
    level: Callable[[np.ndarray], float]
    is_worse: Callable[[float, float], bool]


_SUCCESS = _Signal(RATES, lambda v: float(v.mean()), lambda old, new: old - new >= _LEAST_FALL)
_TIME = _Signal(
    RANKS,
    lambda v: float(np.median(v)),
    lambda old, new: new >= max(old * _LEAST_SLOWDOWN, old + _LEAST_MS),
)


@dataclass(frozen=True)
class _Call:
    #: Counted over all tools from 1.
    number: int
    moment: pd.Timestamp


@dataclass(frozen=True)
class _Spell:
    """A stretch of calls that were worse than those before."""

    first: _Call
    #: The first call after it, if it is over.
    next: _Call | None
    before: float
    after: float
    calls: int


def changes_in(log: AgentLog) -> tuple[AgentFinding, ...]:
    """The tools' regressions and slowdowns.

    None in a log that is not in order, where a run of failures is only a run of hard tasks.
    """
    return tool_changes(log.calls) if log.is_in_order else ()


def tool_changes(calls: pd.DataFrame) -> tuple[AgentFinding, ...]:
    """Each tool's latest regression and slowdown, worst first."""
    slim = calls.drop(columns=["session_id", "error_message"], errors="ignore")
    sessions = codes(calls, "session_id")
    order = time_order(calls)
    if order is not None:
        slim, sessions = slim.iloc[order], sessions[order]
    success, ms = slim["success"].to_numpy(bool), slim["execution_time_ms"].to_numpy(float)
    # Failures are left out of the times: they are often instant, or a timeout that is flagged.
    timed = success & ~np.isnan(ms)
    tools = {tool: rows for tool, rows in rows_by_tool(slim).items() if len(rows) >= _FEWEST_CALLS}

    def spell(signal: _Signal, values: np.ndarray, rows: np.ndarray) -> _Spell | None:
        def call(place: int) -> _Call:
            return _Call(int(rows[place]) + 1, pd.Timestamp(slim["created_at"].iloc[rows[place]]))

        own = values[rows].astype(float, copy=False)
        return _latest_spell(own, sessions[rows], signal, len(tools), call)

    found = []
    for tool, rows in tools.items():
        if failing := spell(_SUCCESS, success, rows):
            found.append(_regression(tool, failing))
        if slow := spell(_TIME, ms, rows[timed[rows]]):
            found.append(_slowdown(tool, slow))
    return tuple(sorted(found, key=_urgency))


def _urgency(finding: AgentFinding) -> tuple[int, str, float]:
    change = abs((finding.after or 0) - (finding.before or 0))
    return SEVERITIES.index(finding.severity), finding.kind, -change


def _latest_spell(
    values: np.ndarray,
    sessions: np.ndarray,
    signal: _Signal,
    tools: int,
    call: Callable[[int], _Call],
) -> _Spell | None:
    kept = without_retries(values, sessions) if signal is _SUCCESS else np.arange(len(values))
    series = values[kept], sessions[kept]
    cuts = change_points(*series, signal.test, threshold(len(kept), tools))
    last = max(cuts[:-1], default=0)
    fall = lasting_fall(series[0][last:], series[1][last:], tools) if signal is _SUCCESS else None
    if fall:
        cuts.insert(-1, last + fall)
    bounds = [0, *kept[cuts[1:-1]].tolist(), len(values)]
    usual, latest = values[: bounds[1]], None
    for start, stop in itertools.pairwise(bounds[1:]):
        stretch, ongoing = values[start:stop], latest is not None and latest[1] == start
        if _is_worse(usual, stretch, signal):
            latest = (latest[0] if latest and ongoing else start, stop, signal.level(usual))
        elif signal.is_worse(signal.level(stretch), signal.level(usual)):
            usual = stretch  # Only an improvement moves the standard, or a slow slide would hide.
    if latest is None:
        return None
    start, stop, before = latest
    following = call(stop) if stop < len(values) else None
    after = signal.level(values[start:stop])
    return _Spell(call(start), following, before, after, stop - start)


def _is_worse(usual: np.ndarray, stretch: np.ndarray, signal: _Signal) -> bool:
    if not signal.is_worse(signal.level(usual), signal.level(stretch)):
        return False
    scores, cut = signal.test.scores(np.concatenate([usual, stretch])), len(usual)
    ratio = signal.test.ratio(scores[:cut].sum(), cut, scores.sum(), len(scores))
    return bool(ratio > _STILL_WORSE)


def _regression(tool: str, spell: _Spell) -> AgentFinding:
    return _finding(
        "tool_regression",
        tool,
        spell,
        ("has been failing more", "failed more"),
        f"its success rate fell from {spell.before:.0%} to {spell.after:.0%}",
        "Read its errors, and check what changed then in the tool or the service behind it.",
    )


def _slowdown(tool: str, spell: _Spell) -> AgentFinding:
    return _finding(
        "tool_slowdown",
        tool,
        spell,
        ("has been slower", "was slower"),
        f"its median time rose from {duration(spell.before)} to {duration(spell.after)}",
        "Check the load on the service behind it, and whether its requests have grown.",
    )


def _finding(
    kind: str, tool: str, spell: _Spell, verbs: tuple[str, str], change: str, advice: str
) -> AgentFinding:
    ended, start = spell.next, _when(spell.first)
    if ended is None:
        brief = f"{tool} {verbs[0]} since {start}"
    else:
        brief = f"{tool} has recovered. It {verbs[1]} from {start} to {_when(ended)}"
    critical = kind == "tool_regression" and spell.before - spell.after >= _CRITICAL_FALL
    return AgentFinding(
        kind,
        f"{brief}: {change}, over {spell.calls:,} calls.",
        at=spell.first.number,
        advice=advice if ended is None else "",
        severity="info" if ended is not None else "critical" if critical else "warning",
        tool=tool,
        since=iso_time(spell.first.moment),
        until=None if ended is None else iso_time(ended.moment),
        recovered_at=None if ended is None else ended.number,
        before=spell.before,
        after=spell.after,
        calls=spell.calls,
        brief=f"{brief}.",
    )


def _when(call: _Call) -> str:
    moment = call.moment
    if pd.isna(moment):
        return f"call {call.number:,}"
    return f"{moment.day} {moment:%b %Y %H:%M} UTC"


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
class FindingSpan:
    """The stretch of the x axis that a finding covers."""

    finding: AgentFinding
    start: str | int
    stop: str | int


@dataclass(frozen=True)
class ToolHistory:
    #: Whether x is an ISO time. Otherwise it is the number of the call, over all tools.
    dated: bool
    buckets: tuple[Bucket, ...]
    marks: tuple[FindingSpan, ...]

    @property
    def is_timed(self) -> bool:
        return any(bucket.median_ms is not None for bucket in self.buckets)


def tool_history(calls: pd.DataFrame, tool: str, findings: tuple[AgentFinding, ...]) -> ToolHistory:
    """One tool's success and time, in buckets of calls.

    `calls` may be a part of the log, if they were `numbered` as a whole.
    """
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
        tuple(FindingSpan(f, x(a), x(b)) for f, (a, b) in spans.items() if a < b),
    )


def _edges(cuts: list[int], width: int) -> list[int]:
    """The edges of the buckets. No bucket straddles a change, which would blur it."""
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
