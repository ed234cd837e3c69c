"""Every check on one set of battles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from arena.audit.check import Check, CheckFigure, Legend, Topic, share_text
from arena.audit.evidence import MOST_JUDGES_TESTED, JudgedBattles, best_first
from arena.audit.judges import judge_agreement, self_preference, voter_influence
from arena.audit.position import JudgeRate, position_bias, swap_consistency
from arena.audit.stability import Cycle, fragility, misfit, tie_rule
from arena.battles.log import Battles
from arena.errors import RankingError
from arena.fitting.intervals import IntervalOptions
from arena.fitting.looks import alert_bar
from arena.people.matchups import Matchups
from arena.people.panel import are_people, disagreement
from arena.people.validation import MOST_JUDGES, Validation, people_are_clear, validate
from arena.ranking.fit import rank_battles
from rl_core.confidence import Z
from rl_core.progress import stepping
from rl_core.wording import counted

_PLAIN = (swap_consistency, judge_agreement, self_preference, voter_influence, tie_rule)


@dataclass(frozen=True)
class Audit:
    """Rates are over decided battles, and None where the log has no positions."""

    headline: str
    first_position_win_rate: float | None
    first_position_ci_lower: float | None
    first_position_ci_upper: float | None
    judges: tuple[JudgeRate, ...]
    votes_to_swap_top: int | None
    cycles: tuple[Cycle, ...]
    checks: tuple[Check, ...]
    notes: tuple[str, ...]
    #: Each model judge against the people. It is empty unless some judges are marked as people.
    validation: tuple[Validation, ...] = ()

    def __getitem__(self, key: str) -> Check:
        return {check.key: check for check in self.checks}[key]


def audit(battles: Battles, people: Sequence[str] = ()) -> Audit:
    """Run every check. `people` are patterns for the names of the judges who are people."""
    if not len(battles):
        raise RankingError("there are no battles to audit.")
    evidence = JudgedBattles(battles)
    makers: list[Callable[[JudgedBattles], Any]] = [position_bias, *_PLAIN, misfit, fragility]
    found = {make: make(evidence) for make in stepping("audit", makers)}
    position, overall, judges = found[position_bias]
    (pairs, cycles), (top, votes) = found[misfit], found[fragility]
    rated = evidence.rated
    order = [rated.names[at] for at in best_first(rated.fit.strength)] if rated else []
    if split := disagreement(battles, order, people):
        # Agreement on single battles can be high while a slight, steady bias changes the leader.
        pooled = found[judge_agreement]
        sentence = split if pooled.status == "unchecked" else f"{split} {pooled.sentence}"
        found[judge_agreement] = replace(
            pooled, status="concern", sentence=sentence, needs=None, settled=True
        )
    checks: tuple[Check, ...] = (position, *(found[make] for make in _PLAIN), pairs, top)
    validation: tuple[Validation, ...] = ()
    if people or are_people(evidence.judges, ()).any():
        validation = validate(Matchups.of(battles, everyone(battles), people))
        checks = (_against_people(validation), *checks)
    notes = _notes(evidence)
    if len(validation) == MOST_JUDGES:
        notes += (f"Only the {MOST_JUDGES} busiest model judges are compared with people.",)
    return Audit(
        _headline(checks),
        overall.first_position_win_rate,
        overall.ci_lower,
        overall.ci_upper,
        judges,
        votes,
        cycles,
        checks,
        notes,
        validation,
    )


def everyone(battles: Battles) -> list[str]:
    """All the models, best first."""
    return [model.name for model in rank_battles(battles, IntervalOptions("none")).models]


PEOPLE = Topic(
    "people",
    "Judges against people",
    Legend("Judge", "Same verdict as a person", "share", "Two people", "Shared battles"),
)


def _against_people(validation: Sequence[Validation]) -> Check:
    """Check the model judges against people.

    A concern if a judge clearly agrees less than people do, or backs a clear loser of theirs.
    """
    figures, faults, settled = list[CheckFigure](), list[str](), False
    for each in validation:
        if each.agreement is None or each.agreement_interval is None:
            continue
        own, before = each.people_agreement_interval, len(faults)
        if own and each.agreement_interval[1] < own[0]:
            agreed = share_text(each.agreement, *each.agreement_interval)
            settled |= _agrees_less_at_any_look(each, len(validation))
            faults.append(
                f"{each.judge} agrees with people {agreed}"
                f" of the time, and people with each other {each.people_agreement:.1%}."
            )
        if each.same_leader is False and people_are_clear(each):
            settled |= each.top_pair is not None and each.top_pair.more_votes == 0
            faults.append(
                f"{each.judge} has {each.leader} ahead, but people have {each.people_leader}."
            )
        bounds = each.agreement_interval
        flagged = len(faults) > before
        figures.append(
            CheckFigure(
                each.judge, each.agreement, *bounds, each.people_agreement, each.battles, flagged
            )
        )
    if not figures:
        return PEOPLE.unchecked("Too few battles were judged by both a model judge and a person.")
    fine = f"No model judge is clearly at odds with the people, of {len(figures):,} tested."
    return PEOPLE.found(bool(faults), " ".join(faults[:6]) or fine, figures, settled)


def _agrees_less_at_any_look(found: Validation, judges: int) -> bool:
    """Whether a judge agrees with people less than they do with each other, at any look.

    The two shares are taken as independent, though the same people's votes are in both.
    """
    judge, people = found.agreement or 0.0, found.people_agreement or 0.0
    highest = (found.agreement_interval or (0.0, 1.0))[1]
    lowest = (found.people_agreement_interval or (0.0, 1.0))[0]
    error = math.hypot(highest - judge, people - lowest) / Z
    return bool(people - judge > alert_bar(found.battles, judges) * error)


def _headline(checks: tuple[Check, ...]) -> str:
    made = [check for check in checks if check.status != "unchecked"]
    if not made:
        return "These battles allow none of the checks."
    left = len(checks) - len(made)
    rest = f" {left} more could not be run on these battles." if left else ""
    concerns = [check.title.lower() for check in made if check.status == "concern"]
    if not concerns:
        return f"No concern in {counted(len(made), 'check')}.{rest}"
    found = f"{counted(len(concerns), 'concern')} in {counted(len(made), 'check')}"
    return f"{found}: {'; '.join(concerns)}.{rest}"


def _notes(evidence: JudgedBattles) -> tuple[str, ...]:
    notes = ["The audit fits all the battles afresh, without anchors or style control."]
    if evidence.clustered:
        notes.append(
            "Its tests allow for battles on the same prompt being alike "
            f"({counted(evidence.prompts, 'prompt')})."
        )
    else:
        why = f"only {counted(evidence.prompts, 'prompt')}" if evidence.prompts else "no prompts"
        notes.append(f"The log names {why}, so the tests take battles as independent.")
    left = len(evidence.battles.models) - len(evidence.rated.names) if evidence.rated else 0
    if left:
        notes.append(
            f"The last four checks leave out {counted(left, 'provisional or disconnected model')}."
        )
    if len(evidence.judges) > MOST_JUDGES_TESTED:
        notes.append(f"Only the {MOST_JUDGES_TESTED:,} busiest judges are tested one by one.")
    return tuple(notes)
