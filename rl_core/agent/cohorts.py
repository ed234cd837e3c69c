"""The episodes of one release or agent, and what is measured of them."""

from dataclasses import dataclass
from math import ceil, floor, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from rl_core.agent.differences import FEWEST_TASKS
from rl_core.agent.episodes import episodes_of
from rl_core.agent.log import (
    USAGE,
    AgentLog,
    crashes,
    failures,
    is_judged,
    known,
)
from rl_core.confidence import Z
from rl_core.samples.paired import mean_of
from rl_core.wording import duration

TITLES = {
    "success": "Success",
    "solved": "Success, where judged and no error",
    "ended": "Ended without an error",
    "clean": "No failed tool call",
    "time_ms": "Time",
    "calls": "Tool calls",
    "tokens": "Tokens",
    "cost": "Cost",
}
#: The measures that are shares of episodes, as a sentence has them.
SHARES = {
    "success": "of episodes succeeded",
    "solved": "of the judged episodes that raised no error succeeded",
    "ended": "of episodes ended without an error",
    "clean": "of episodes had no failed tool call",
}
#: The others, with the words for a fall and for a rise.
AMOUNTS = {
    "time_ms": ("less time", "more time"),
    "calls": ("fewer tool calls", "more tool calls"),
    "tokens": ("fewer tokens", "more tokens"),
    "cost": ("lower cost", "higher cost"),
}


def shown(measure: str, value: float) -> str:
    if measure in SHARES:
        return f"{value:.0%}" if value in (0, 1) or 0.01 <= value <= 0.99 else f"{value:.1%}"
    if measure == "time_ms":
        return duration(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Level:
    """A mean over episodes, or for the time a median, with its 95% interval."""

    measure: str
    value: float
    ci_lower: float | None
    ci_upper: float | None


@dataclass(frozen=True)
class Release:
    name: str
    episodes: int
    #: Over the episodes whose outcome is known. None where only its crashes are.
    success_rate: float | None
    success_lower: float | None
    success_upper: float | None
    median_time_ms: float | None
    #: Totals, of the episodes that have them.
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    known_outcomes: int
    levels: tuple[Level, ...]
    #: The release that was serving when this one came.
    replaced: str | None = None
    #: The verdict against that one, the best release before it, and the verdict against that.
    verdict: str | None = None
    best: str | None = None
    against_best: str | None = None


class Cohort(NamedTuple):
    """The episodes of a release or an agent, with a column for each measure."""

    name: str
    episodes: pd.DataFrame
    #: `session_id`, `what`, `tool_name` and `masked`, as for a `Cause`.
    events: pd.DataFrame
    is_release: bool = False
    replaced: str | None = None


def whole_agent(name: str, log: AgentLog) -> Cohort:
    failed, used = failures(log.calls), log.calls[["session_id", "tool_name"]].drop_duplicates()
    kinds = {"failed": failed, "raised": crashes(log), "used": used.assign(masked="")}
    columns = ["session_id", "tool_name", "masked"]
    events = pd.concat([f[columns].astype("str").assign(what=w) for w, f in kinds.items()])
    episodes = episodes_of(log)
    more = episodes.reindex(columns=["raised", "time_ms", *USAGE]).astype(float)
    marks = {name: episodes.get(name, False) for name in ("is_running", "is_unread")}
    outcome = episodes["outcome"]
    success = (outcome == "success").astype(float).where(outcome.notna())
    calls = np.fromiter(map(len, episodes["tool_sequence"]), float, len(episodes))
    # Sessions are looked up many times, which is far quicker by number than by name.
    sessions, names = pd.factorize(episodes["session_id"].astype("str"))
    events["session_id"] = names.get_indexer(pd.Index(events["session_id"]))
    events = events[events["session_id"] >= 0]
    has_failed_call = np.isin(sessions, events["session_id"][events["what"] == "failed"])
    measured = episodes.assign(
        session_id=sessions,
        **{str(name): more[name] for name in more},
        **marks,
        task_id=episodes.reindex(columns=["task_id"])["task_id"].astype("str"),
        success=success,
        solved=success.where(more["raised"] != 1),
        ended=1 - more["raised"],
        clean=1.0 - has_failed_call if log.has_verdicts else np.nan,
        calls=calls,
        tokens=more[["input_tokens", "output_tokens"]].sum(axis=1, min_count=1),
    )
    return Cohort(name, measured, events)


def release_of(group: Cohort) -> Release:
    episodes = group.episodes
    wanted = ["ended", "clean", *AMOUNTS]
    if is_judged(episodes):
        wanted.insert(0, "success")
    levels = {m: level for m in wanted if (level := _level(episodes, m))}
    success, time = levels.get("success"), levels.get("time_ms")
    input_tokens, output_tokens, cost = usage_of(episodes)
    return Release(
        name=group.name,
        episodes=len(episodes),
        success_rate=success.value if success else None,
        success_lower=success.ci_lower if success else None,
        success_upper=success.ci_upper if success else None,
        median_time_ms=time.value if time else None,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost=cost,
        known_outcomes=int(episodes["outcome"].notna().sum()),
        levels=tuple(levels.values()),
        replaced=group.replaced,
    )


def usage_of(episodes: pd.DataFrame) -> tuple[int | None, int | None, float | None]:
    read, written, cost = (
        known(episodes[n].sum(min_count=1)) if n in episodes else None for n in USAGE
    )
    return None if read is None else round(read), None if written is None else round(written), cost


def _level(episodes: pd.DataFrame, measure: str) -> Level | None:
    episodes = episodes[episodes[measure].notna()]
    values, n = episodes[measure].to_numpy(float), len(episodes)
    if not n:
        return None
    if measure == "time_ms":  # The ranks between which the median lies.
        low, high = floor((n - Z * sqrt(n)) / 2) - 1, ceil((n + Z * sqrt(n)) / 2)
        ends = np.sort(values)[[max(low, 0), min(high, n - 1)]].tolist() if n > 5 else (None, None)
        return Level(measure, float(np.median(values)), ends[0], ends[1])
    tasks, names = pd.factorize(episodes["task_id"])
    repeated = FEWEST_TASKS <= len(names) < n and (tasks >= 0).all()
    mean = mean_of(values, tasks if repeated else None, 1.0 if measure in SHARES else None)
    return Level(measure, mean.value, mean.ci_lower and max(0.0, mean.ci_lower), mean.ci_upper)
