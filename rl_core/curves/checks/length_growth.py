"""Completions grow much longer with nothing to show for it. Growth that pays is healthy."""

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.growth import gains, grew, growth
from rl_core.curves.signals import Signal, completion_length
from rl_core.curves.wording import number, plain
from rl_core.finding import Finding, Severity

FEWEST_VALUES = 30
GROWTH = 1.75
# With no evaluation, a rising reward may be paying for length itself.
UNVOUCHED_GROWTH = 3.0


def length_growth(evidence: Evidence) -> Finding | Lacks | None:
    signal = completion_length(evidence.run)
    if signal is None:
        return Lacks("the length of completions, such as completion_length or response_length")
    length = signal.series
    if len(length) < FEWEST_VALUES:
        return None
    for start in (len(length) * eighth // 8 for eighth in (0, 2, 4, 5, 6)):
        if grew(length, start, GROWTH):
            # The evaluation decides, or failing that the reward.
            name, gained = next(iter(gains(evidence, length, start).items()), ("", True))
            if not gained:
                outcome = f"{plain(name)} did not improve"
                return _finding(evidence, signal, start, outcome, "warning")
    if evidence.run.evaluation is None and grew(length, 0, UNVOUCHED_GROWTH):
        return _finding(evidence, signal, 0, "no evaluation shows that it helps", "info")
    return None


def _finding(
    evidence: Evidence, signal: Signal, start: int, outcome: str, severity: Severity
) -> Finding:
    before, now, at = growth(signal.series, start)
    return Finding(
        "length_growth",
        f"Completions grew from a length of about {number(before)} to {number(now)}, starting "
        f"near {evidence.place(at)}, and {outcome}.",
        at=at,
        advice="Read the longest completions for repetition or padding. Check whether the reward "
        "or the loss's length normalisation favours long answers, and consider a length penalty.",
        severity=severity,
        metric=signal.name,
    )
