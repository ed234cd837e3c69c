"""Every check on one set of battles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from arena.audit.check import Check
from arena.audit.evidence import MOST_JUDGES_TESTED, JudgedBattles
from arena.audit.judges import judge_agreement, self_preference, voter_influence
from arena.audit.position import JudgeRate, position_bias, swap_consistency
from arena.audit.stability import Cycle, fragility, misfit, tie_rule
from arena.battles.log import Battles
from arena.errors import RankingError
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

    def __getitem__(self, key: str) -> Check:
        return {check.key: check for check in self.checks}[key]


def audit(battles: Battles) -> Audit:
    if not len(battles):
        raise RankingError("there are no battles to audit.")
    evidence = JudgedBattles(battles)
    makers: list[Callable[[JudgedBattles], Any]] = [position_bias, *_PLAIN, misfit, fragility]
    found = {make: make(evidence) for make in stepping("audit", makers)}
    position, overall, judges = found[position_bias]
    (pairs, cycles), (top, votes) = found[misfit], found[fragility]
    checks = (position, *(found[make] for make in _PLAIN), pairs, top)
    rate = overall.first_position_win_rate, overall.ci_lower, overall.ci_upper
    return Audit(_headline(checks), *rate, judges, votes, cycles, checks, _notes(evidence))


def _headline(checks: tuple[Check, ...]) -> str:
    made = [check for check in checks if check.status != "unchecked"]
    if not made:
        return "These battles allow none of the checks."
    left = len(checks) - len(made)
    rest = f" {left} more could not be made." if left else ""
    concerns = [check.title.lower() for check in made if check.status == "concern"]
    if not concerns:
        return f"No concern in {counted(len(made), 'check')}.{rest}"
    found = f"{counted(len(concerns), 'concern')} in {counted(len(made), 'check')}"
    return f"{found}: {'; '.join(concerns)}.{rest}"


def _notes(evidence: JudgedBattles) -> tuple[str, ...]:
    notes = ["The audit fits all the battles afresh, without anchors or style control."]
    if evidence.clustered:
        notes.append(f"Its tests allow for battles sharing {counted(evidence.prompts, 'prompt')}.")
    else:
        why = f"only {counted(evidence.prompts, 'prompt')}" if evidence.prompts else "no prompts"
        notes.append(f"The log names {why}, so the tests take battles as independent.")
    if evidence.rated and (left := len(evidence.battles.models) - len(evidence.rated.names)):
        notes.append(
            f"The last four checks leave out {counted(left, 'provisional or disconnected model')}."
        )
    if len(evidence.judges) > MOST_JUDGES_TESTED:
        notes.append(f"Only the {MOST_JUDGES_TESTED:,} busiest judges are tested one by one.")
    return tuple(notes)
