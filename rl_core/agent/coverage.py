"""What a log leaves unexamined, so that the lack of a finding is not taken for an all-clear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.agent.differences import Gap, gap_of_means
from rl_core.agent.failures import FEWEST_OF_AN_OUTCOME
from rl_core.agent.log import AgentLog, ToolMetrics, codes
from rl_core.confidence import ALPHA
from rl_core.wording import counted

#: The fewest episodes of a release, or calls of a tool, in which no finding means anything.
_FEWEST = 20
#: The share of the tasks or of the outcomes that a release may lack, and of a log's rows.
_LACKING, _LOST_ROWS = 0.05, 0.01
#: A fall of this size is critical once it is clear, and until then too large to be passed.
CRITICAL_GAP = 0.2


@dataclass(frozen=True)
class Unchecked:
    """Why a finding of this kind could be missing although its fault is there."""

    kind: str
    reason: str
    #: Whether a part was examined, which may be all that was meant.
    is_partial: bool = False


def unchecked_in_log(log: AgentLog, tools: Sequence[ToolMetrics]) -> Iterator[Unchecked]:
    """For the findings on tools and on the reward."""
    times = log.calls["execution_time_ms"].to_numpy(float)
    is_timed = log.calls["success"].to_numpy(bool) & ~np.isnan(times)
    if not log.has_verdicts:
        reason = "Nothing in the log shows whether a call failed."
        yield Unchecked("tool_regression", reason)
        if log.episodes is None or log.episodes["outcome"].isna().all():
            yield Unchecked("release_regression", reason)
    if not log.is_in_order:
        for kind in ("tool_regression", "tool_slowdown"):
            yield Unchecked(kind, "Nothing in the log says when its sessions ran.")
    if all(tool.total_calls < _FEWEST for tool in tools):
        yield Unchecked("tool_regression", f"No tool has {_FEWEST} calls.")
    if np.bincount(codes(log.calls, "tool_name")[is_timed] + 1).max(initial=0) < _FEWEST:
        reason = f"No tool has {_FEWEST} successful calls with a time, such as duration_ms."
        yield Unchecked("tool_slowdown", reason)
    for kind, what in (("tool_regression", "status"), ("tool_slowdown", "time")):
        if count := log.unread.get(what):
            reason = f"The {what} of {counted(count, 'call')} could not be read."
            yield Unchecked(kind, reason, is_partial=True)
    yield from unchecked_rows(log, ["release_regression", "tool_regression", "tool_slowdown"])
    if log.origin != "agent":
        yield Unchecked("reward_misaligned", "Only an agent's database records its own reward.")
    elif _fewest_rewarded(log.episodes) < FEWEST_OF_AN_OUTCOME:
        reason = f"It needs {FEWEST_OF_AN_OUTCOME} successful and as many failed episodes."
        yield Unchecked("reward_misaligned", reason)


def unchecked_rows(log: AgentLog, kinds: Sequence[str], where: str = "the log") -> list[Unchecked]:
    if log.incomplete:
        return [Unchecked(kind, f"{log.incomplete}.", is_partial=True) for kind in kinds]
    lost = log.unread.get("row", 0)
    if lost <= _LOST_ROWS * len(log.calls):
        return []
    reason = f"{counted(lost, 'row')} of {where} could not be used."
    return [Unchecked(kind, reason, is_partial=True) for kind in kinds]


def _fewest_rewarded(episodes: pd.DataFrame | None) -> int:
    if episodes is None:
        return 0
    outcomes = episodes["outcome"][episodes["episode_reward"].notna()]
    return min(int((outcomes == outcome).sum()) for outcome in ("success", "failure"))


def unchecked_in_releases(
    old: pd.DataFrame, new: pd.DataFrame, measure: str, gap: Gap, is_clear: bool
) -> Iterator[Unchecked]:
    """For a comparison that rests on this `measure`. Episodes are indexed by their task."""
    kind = "release_regression"
    fewest = min(int(side[measure].count()) for side in (old, new))
    if not is_clear and fewest < _FEWEST:
        yield Unchecked(kind, f"Each side needs {_FEWEST} finished episodes, and one has {fewest}.")
    elif not is_clear and gap.before - gap.after >= CRITICAL_GAP:
        fall = f"A fall from {gap.before:.0%} to {gap.after:.0%}"
        yield Unchecked(kind, f"{fall} needs more episodes to be told from chance.")
    if unread := int(old["is_unread"].sum() + new["is_unread"].sum()):
        reason = f"The outcome of {counted(unread, 'episode')} could not be read."
        yield Unchecked(kind, reason, is_partial=True)
    marks = [("an outcome", old["success"].notna(), new["success"].notna())]
    if measure != "success":
        marks.append(("an end", old["ended"].notna(), new["ended"].notna()))
        marks.append(("an end", ~old["is_running"], ~new["is_running"]))
    for what, before, after in marks:
        known = gap_of_means(before.to_numpy(float), after.to_numpy(float), is_share=True)
        if known and known.before - known.after > _LACKING and known.p < ALPHA:
            reason = f"Only {known.after:.0%} of the new episodes have {what}"
            yield Unchecked(kind, f"{reason}, against {known.before:.0%} before.", is_partial=True)
            break
    # Tasks that were each tried as often are a suite. Live traffic has no list to get through.
    tries = old.index[old.index >= 0].value_counts()
    untried = len(tries) - gap.tasks
    if gap.tasks and tries.nunique() == 1 and untried > _LACKING * len(tries):
        reason = f"The new episodes lack {untried:,} of the {len(tries):,} tasks."
        yield Unchecked(kind, reason, is_partial=True)
