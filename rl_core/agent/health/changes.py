"""Tools that fail more, or take longer, than they did."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.agent.episodes import iso_time
from rl_core.agent.health.changepoints import (
    RANKS,
    RATES,
    Test,
    change_points,
    threshold,
    without_retries,
)
from rl_core.agent.health.finding import AgentFinding
from rl_core.agent.period import numbered
from rl_core.agent.tools import duration
from rl_core.finding import SEVERITIES

_FEWEST_CALLS = 8
#: Smaller changes can be real in a long log, and are not worth an alarm.
_LEAST_FALL, _LEAST_SLOWDOWN, _LEAST_MS = 0.03, 1.3, 10.0
_CRITICAL_FALL = 0.2
#: The evidence with which a tool that has improved still counts as worse than it was.
_STILL_WORSE = 4.0


@dataclass(frozen=True)
class _Signal:
    column: str
    test: Test
    level: Callable[[np.ndarray], float]
    is_worse: Callable[[float, float], bool]


_SUCCESS = _Signal(
    "success", RATES, lambda v: float(v.mean()), lambda old, new: old - new >= _LEAST_FALL
)
_TIME = _Signal(
    "execution_time_ms",
    RANKS,
    lambda v: float(np.median(v)),
    lambda old, new: new >= max(old * _LEAST_SLOWDOWN, old + _LEAST_MS),
)


@dataclass(frozen=True)
class _Spell:
    """A stretch of calls that were worse than those before."""

    first: pd.Series
    #: The first call after it, if it is over.
    next: pd.Series | None
    before: float
    after: float
    calls: int


def tool_changes(calls: pd.DataFrame) -> tuple[AgentFinding, ...]:
    """Each tool's latest regression and slowdown, worst first."""
    calls = numbered(calls)
    slim = calls[["number", "created_at", "success", "execution_time_ms"]].assign(
        session=pd.factorize(calls["session_id"])[0]
    )
    enough = calls["tool_name"].value_counts() >= _FEWEST_CALLS
    found = []
    for tool, own in slim.groupby(calls["tool_name"]):
        if not enough[str(tool)]:
            continue
        if spell := _latest_spell(own, _SUCCESS, int(enough.sum())):
            found.append(_regression(str(tool), spell))
        # Failures are left out: they are often instant, or a timeout that is flagged above.
        timed = own[own["success"] & own["execution_time_ms"].notna()]
        if spell := _latest_spell(timed, _TIME, int(enough.sum())):
            found.append(_slowdown(str(tool), spell))
    return tuple(sorted(found, key=_urgency))


def _urgency(finding: AgentFinding) -> tuple[int, str, float]:
    change = abs((finding.after or 0) - (finding.before or 0))
    return SEVERITIES.index(finding.severity), finding.kind, -change


def _latest_spell(calls: pd.DataFrame, signal: _Signal, tools: int) -> _Spell | None:
    values, sessions = calls[signal.column].to_numpy(float), calls["session"].to_numpy()
    # A call with no session is a session of its own.
    sessions = pd.factorize(np.where(sessions < 0, -1 - np.arange(len(values)), sessions))[0]
    kept = without_retries(values, sessions) if signal is _SUCCESS else np.arange(len(values))
    cuts = change_points(values[kept], sessions[kept], signal.test, threshold(len(kept), tools))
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
    following = calls.iloc[stop] if stop < len(calls) else None
    after = signal.level(values[start:stop])
    return _Spell(calls.iloc[start], following, before, after, stop - start)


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
        at=int(spell.first["number"]),
        advice=advice if ended is None else "",
        severity="info" if ended is not None else "critical" if critical else "warning",
        tool=tool,
        since=iso_time(spell.first["created_at"]),
        until=None if ended is None else iso_time(ended["created_at"]),
        recovered_at=None if ended is None else int(ended["number"]),
        before=spell.before,
        after=spell.after,
        calls=spell.calls,
        brief=f"{brief}.",
    )


def _when(call: pd.Series) -> str:
    moment = call["created_at"]
    if pd.isna(moment):
        return f"call {int(call['number']):,}"
    return f"{moment.day} {moment:%b %Y %H:%M} UTC"
