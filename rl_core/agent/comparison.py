"""Whether one release or agent is better than another, and what changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from rl_core.agent.cohorts import (
    AMOUNTS,
    SHARES,
    TITLES,
    Cohort,
    Release,
    release_of,
    shown,
)
from rl_core.agent.coverage import CRITICAL_GAP, Unchecked, unchecked_in_releases
from rl_core.agent.differences import EACH_WAY, FEWEST_TASKS, Gap, gap_between
from rl_core.agent.endings import NEVER_ENDED
from rl_core.agent.log import (
    NO_MESSAGE,
)
from rl_core.finding import AgentFinding
from rl_core.wording import counted, listed

#: A smaller gap can be real in a long log, and is no verdict.
_LEAST_GAP, _LEAST_SPENT = 0.01, 0.05
#: The share of episodes that may still wait for their outcome in a release that counts as judged.
_UNJUDGED = 0.02
_MOST_CAUSES = 8
_RAISED = "the agent raised an error"
_STRICTER = (
    "An interval can leave out 0 and the difference still not count as beyond noise. That test is "
    "stricter, because it allows for several measures and for looking again after every episode."
)


@dataclass(frozen=True)
class MeasureChange:
    """Means over episodes, or over the shared tasks. The interval is that of the difference."""

    measure: str
    before: float
    after: float
    ci_lower: float
    ci_upper: float
    is_clear: bool


@dataclass(frozen=True)
class Cause:
    """The share of episodes in which a tool failed, a tool was used, or the agent raised."""

    what: Literal["failed", "used", "raised"]
    tool: str | None
    #: The masked message whose share changed most.
    error: str | None
    before: float
    after: float

    def __str__(self) -> str:
        """The cause in words.

        Without the error's text, which can hold what a user wrote: only numbers are masked.
        """
        said = {"failed": f"{self.tool} failed", "used": f"{self.tool} was called"}
        raised = "the agent never finished" if self.error == NEVER_ENDED else _RAISED
        way = "up" if self.after > self.before else "down"
        return (
            f"{said.get(self.what, raised)} in {self.after:.0%} of episodes, {way} from "
            f"{self.before:.0%}"
        )

    @property
    def quotation(self) -> str:
        """A sentence for those who can read the log itself, so for no alert or report."""
        if not self.error or self.error in (NO_MESSAGE, NEVER_ENDED):
            return ""
        return f" The error that changed most is “{self.error[:120]}”."


@dataclass(frozen=True)
class ReleaseComparison:
    old: str
    new: str
    #: "unclear" where no difference is shown, and "unknown" where none could be looked for.
    verdict: Literal["better", "worse", "unclear", "unknown"]
    headline: str
    #: The first is the one that the verdict rests on, unless that is "unknown".
    changes: tuple[MeasureChange, ...]
    #: The largest first.
    causes: tuple[Cause, ...]
    #: How many shared tasks the verdict was paired by.
    tasks: int
    notes: tuple[str, ...]
    #: Whether `new` has since been rolled back.
    withdrawn: bool = False
    #: Why a verdict other than "worse" is no all-clear, if it is none.
    unchecked: tuple[Unchecked, ...] = ()

    @property
    def spending(self) -> str:
        """What clearly changed in an episode's time, calls, tokens and cost."""
        moved = [
            (c.measure, c.after / c.before - 1) for c in self.changes if c.is_clear and c.before
        ]
        parts = [
            f"{abs(by):.0%} {AMOUNTS[measure][by > 0]}"
            for measure, by in moved
            if measure in AMOUNTS and abs(by) >= _LEAST_SPENT
        ]
        return f"On average, an episode of {self.new} runs with {listed(parts)}." if parts else ""

    @property
    def findings(self) -> tuple[AgentFinding, ...]:
        if self.verdict != "worse":
            return ()
        fall = self.changes[0]
        causes = [c for c in self.causes if c.what == "used" or c.after > c.before][:2]
        why = f" In {self.new}, {'; '.join(map(str, causes))}." if causes else ""
        found = AgentFinding(
            "release_regression",
            self.headline + why,
            advice=f"Read the failed sessions, and consider going back to {self.old}.",
            severity="critical" if fall.before - fall.after >= CRITICAL_GAP else "warning",
            before=fall.before,
            after=fall.after,
            brief=self.headline,
        )
        if self.withdrawn:
            message = f"{found.message} It has since been rolled back."
            found = replace(found, message=message, advice="", severity="info")
        return (found,)


def compare(
    old: Cohort, new: Cohort, alpha: float = EACH_WAY, explains: bool = True
) -> ReleaseComparison:
    """The verdict rests on success, as far as it is known. Time and cost are only reported.

    Unless it `explains`, those and the causes are left out, which is far quicker.
    """
    a, b = _indexed_by_task(old.episodes, new.episodes)
    gaps = {
        m: gap
        for m in (TITLES if explains else SHARES)
        if (gap := gap_between(a[m], b[m], m in SHARES))
    }
    # Crashes are known at once, and other outcomes later or never, so those must not be pooled.
    waiting = any(
        ((e["raised"] == 0) & e["outcome"].isna()).mean() > _UNJUDGED for e in (a, b) if len(e)
    )
    gaps.pop("success" if waiting else "solved", None)
    wanted = ["solved", "ended"] if waiting else ["success"]
    deciding = [m for m in wanted if m in gaps]
    if not deciding and "clean" in gaps:
        deciding = ["clean"]
    rest = [m for m in gaps if m not in deciding]
    clear = {m: gaps[m].holds(EACH_WAY / len(rest)) for m in rest}
    clear |= {m: _decides(m, gaps[m], a, b, alpha / len(deciding)) for m in deciding}
    deciding.sort(key=lambda m: (not clear[m], clear[m] and gaps[m].after > gaps[m].before))
    changes = tuple(
        MeasureChange(
            m, gaps[m].before, gaps[m].after, gaps[m].ci_lower, gaps[m].ci_upper, clear[m]
        )
        for m in (*deciding, *rest)
    )
    if any(side["is_unread"].mean() > _UNJUDGED for side in (a, b)):
        unread = counted(int(a["is_unread"].sum() + b["is_unread"].sum()), "episode")
        why = f"The outcome of {unread} could not be read, so {new.name} cannot be judged."
        return ReleaseComparison(old.name, new.name, "unknown", why, (), (), 0, ())
    if not deciding:
        why = f"There are too few episodes or tasks to compare {new.name} with {old.name}."
        for side in (old, new):
            if len(side.episodes) and side.episodes[list(SHARES)].isna().all(axis=None):
                why = f"Nothing shows whether the episodes or calls of {side.name} failed."
        return ReleaseComparison(old.name, new.name, "unknown", why, changes, (), 0, ())
    main = gaps[deciding[0]]
    verdict: Literal["better", "worse", "unclear"] = "unclear"
    if changes[0].is_clear:
        verdict = "better" if main.after > main.before else "worse"
    causes = _causes(old._replace(episodes=a), new._replace(episodes=b)) if explains else ()
    notes = tuple(_notes(deciding, main, a, b))
    if any(c.ci_lower * c.ci_upper > 0 and not c.is_clear for c in changes):
        notes = (_STRICTER, *notes)
    subject = f"Release {new.name}" if new.is_release else new.name
    headline = _headline(old.name, subject, verdict, changes, main.tasks)
    ours, theirs = (set(g.events["tool_name"][g.events["what"] == "used"]) for g in (old, new))
    if ours and theirs and not main.tasks and ours.isdisjoint(theirs):
        headline += " They have no tool in common, so they may be doing different jobs."
    unchecked = tuple(unchecked_in_releases(a, b, deciding[0], main, changes[0].is_clear))
    return ReleaseComparison(
        old.name,
        new.name,
        verdict,
        headline,
        changes,
        causes,
        main.tasks,
        notes,
        unchecked=unchecked,
    )


def _indexed_by_task(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    tasks = pd.factorize(pd.concat([old["task_id"], new["task_id"]]))[0]
    # A session that is cut short may never name its task, and pairing would leave it out.
    if any((e["task_id"].isna() & (e["success"] == 0)).mean() > _UNJUDGED for e in (old, new)):
        tasks[:] = -1
    return old.set_axis(tasks[: len(old)]), new.set_axis(tasks[len(old) :])


def _decides(measure: str, gap: Gap, old: pd.DataFrame, new: pd.DataFrame, alpha: float) -> bool:
    """Whether a gap is clear enough for a verdict.

    A lead must also hold if the leader's running sessions fail, as they may never end.
    """
    if not gap.holds(alpha) or abs(gap.after - gap.before) < _LEAST_GAP:
        return False
    leader, other = (new, old) if gap.after > gap.before else (old, new)
    if measure == "solved" or not leader["is_running"].any():
        return True
    at_worst = gap_between(other[measure], leader[measure].mask(leader["is_running"], 0), True)
    return bool(at_worst and at_worst.after > at_worst.before and at_worst.holds(alpha))


def _headline(
    old: str, new: str, verdict: str, changes: tuple[MeasureChange, ...], tasks: int
) -> str:
    main = changes[0]
    opening = f"{new} is {verdict} than {old}"
    if verdict == "unclear":
        opening = f"{new} is not clearly better or worse than {old}"
    after, before = (shown(main.measure, value) for value in (main.after, main.before))
    on = f", on the {counted(tasks, 'task')} that both tried" if tasks else ""
    return f"{opening}: {after} {SHARES[main.measure]}, against {before}{on}."


def _notes(deciding: list[str], main: Gap, a: pd.DataFrame, b: pd.DataFrame) -> Iterator[str]:
    if "solved" in deciding:
        yield (
            "Some episodes have no outcome yet, but a crash is known at once. So that crashes do "
            "not weigh too much, errors and judged outcomes are compared apart."
        )
    elif "success" not in deciding:
        yield (
            "Too few episodes say whether they solved their task, so the verdict is only about "
            f"{'errors' if 'ended' in deciding else 'failed tool calls'}."
        )
    if 0 < main.tasks < FEWEST_TASKS:
        yield (
            f"They share only {counted(main.tasks, 'task')}, so the verdict may not hold for "
            "other tasks."
        )
    left = len(a.index.symmetric_difference(b.index).difference([-1])) if main.tasks else 0
    if left:
        yield f"Tasks that only one of them tried are left out of the comparison: {left:,}."
    if not main.tasks:
        why = "They share too few tasks" if (b.index >= 0).any() else "Episodes lack a task id"
        yield f"{why} to be paired, so a change in what users ask would show here too."


def _causes(old: Cohort, new: Cohort) -> tuple[Cause, ...]:
    """Those that changed by more than chance, given how many were looked at."""
    sides = [g.events[g.events["session_id"].isin(g.episodes["session_id"])] for g in (old, new)]

    def moves(*keys: str) -> pd.Series:
        before, after = (
            events.groupby(list(keys))["session_id"].nunique() / len(group.episodes)
            for events, group in zip(sides, (old, new), strict=True)
        )
        return after.sub(before, fill_value=0)

    # Errors that end a session are told apart by message, and those of a tool by the tool.
    sides = [e.assign(key=e["masked"].where(e["what"] == "raised", e["tool_name"])) for e in sides]
    moved, messages, found = moves("what", "key"), moves("what", "key", "masked"), []
    for what, key in moved.abs().nlargest(2 * _MOST_CAUSES).index:
        before, after = (
            group.episodes["session_id"]
            .isin(events["session_id"][(events["what"] == what) & (events["key"] == key)])
            .astype(float)
            for events, group in zip(sides, (old, new), strict=True)
        )
        gap = gap_between(before, after, True)
        if gap and gap.holds(EACH_WAY / len(moved)):
            message = (messages[what, key] * (gap.after - gap.before)).idxmax() or NO_MESSAGE
            tool, error = None if what == "raised" else key, None if what == "used" else message
            found.append(Cause(what, tool, error, gap.before, gap.after))
    # A change in the tools that are used is often only the effect of an error.
    found.sort(key=lambda cause: (cause.what == "used", -abs(cause.after - cause.before)))
    return tuple(found[:_MOST_CAUSES])


@dataclass(frozen=True)
class Compared:
    """Two releases or agents, the older first."""

    sides: tuple[Release, Release]
    comparison: ReleaseComparison


def side_by_side(old: Cohort, new: Cohort) -> Compared:
    return Compared((release_of(old), release_of(new)), compare(old, new))
