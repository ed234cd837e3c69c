"""Checks of the completions: whether they grow, and whether they are cut off."""

from rl_core.curves.evidence import JudgedRun, Lacks, gains, grew, growth
from rl_core.curves.signals import Signal, completion_length, truncated_share
from rl_core.curves.trend import clearly_over, latest, onset
from rl_core.curves.wording import number, plain
from rl_core.finding import Finding, Severity

# Completions grow much longer with nothing to show for it. Growth that pays is healthy.

FEWEST_LENGTHS = 30
GROWTH = 1.75
# With no evaluation, a rising reward may be paying for length itself.
UNVOUCHED_GROWTH = 3.0


def length_growth(evidence: JudgedRun) -> Finding | Lacks | None:
    signal = completion_length(evidence.run)
    if signal is None:
        return Lacks("the length of completions, such as completion_length or response_length")
    length = signal.series
    if len(length) < FEWEST_LENGTHS:
        return None
    for start in (len(length) * eighth // 8 for eighth in (0, 2, 4, 5, 6)):
        if grew(length, start, GROWTH):
            # The evaluation decides, or failing that the reward.
            name, gained = next(iter(gains(evidence, length, start).items()), ("", True))
            if not gained:
                outcome = f"{plain(name)} did not improve"
                return _growth_finding(evidence, signal, start, outcome, "warning")
    if evidence.run.evaluation is None and grew(length, 0, UNVOUCHED_GROWTH):
        return _growth_finding(evidence, signal, 0, "no evaluation shows that it helps", "info")
    return None


def _growth_finding(
    evidence: JudgedRun, signal: Signal, start: int, outcome: str, severity: Severity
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


FEWEST_VALUES = 10
SHARE_CUT = 0.25
# Answers of a few tokens share one length without any limit.
SHORTEST_LIMIT = 32


def truncated_completions(evidence: JudgedRun) -> Finding | Lacks | None:
    if signal := truncated_share(evidence.run):
        return _from_share(evidence, signal)
    if signal := completion_length(evidence.run):
        return _from_length(evidence, signal)
    return Lacks("the share cut off, such as completions/clipped_ratio, or the completions' length")


def _from_share(evidence: JudgedRun, signal: Signal) -> Finding | None:
    x, y = signal.series.x, signal.series.y
    if len(y) < FEWEST_VALUES or not clearly_over(y, SHARE_CUT):
        return None
    first = onset(y >= SHARE_CUT)
    message = (
        f"{y[first:].mean():.0%} of completions since {evidence.place(x[first])} were cut off at "
        "the length limit."
    )
    return _truncation_finding(signal, first, message)


def _from_length(evidence: JudgedRun, signal: Signal) -> Finding | None:
    """A mean length that keeps landing on its own maximum is a whole batch at the limit."""
    x, y = signal.series.x, signal.series.y
    limit = float(y.max())
    pinned = y == limit
    if len(y) < 2 * FEWEST_VALUES or limit < SHORTEST_LIMIT or not signal.series.varies:
        return None
    if latest(pinned * 1.0, 2 * FEWEST_VALUES).mean() < 0.5:
        return None
    first = onset(pinned, share=0.4)
    message = (
        f"Mean completion length has been exactly {number(limit)}, which looks like the limit, "
        f"in {pinned[first:].mean():.0%} of records since {evidence.place(x[first])}."
    )
    return _truncation_finding(signal, first, message)


def _truncation_finding(signal: Signal, first: int, message: str) -> Finding:
    return Finding(
        "truncated_completions",
        message,
        at=float(signal.series.x[first]),
        advice="Cut-off answers are scored as if they were finished. Read a few: raise the limit "
        "if they were going somewhere, or else mask them out of the loss or penalise length.",
        metric=signal.name,
    )
