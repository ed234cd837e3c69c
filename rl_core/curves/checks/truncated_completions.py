"""Many completions are cut off at the length limit."""

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.signals import Signal, completion_length, truncated_share
from rl_core.curves.stretches import clearly_over, latest, onset
from rl_core.curves.wording import number
from rl_core.finding import Finding

FEWEST_VALUES = 10
SHARE_CUT = 0.25
# Answers of a few tokens share one length without any limit.
SHORTEST_LIMIT = 32


def truncated_completions(evidence: Evidence) -> Finding | Lacks | None:
    if signal := truncated_share(evidence.run):
        return _from_share(evidence, signal)
    if signal := completion_length(evidence.run):
        return _from_length(evidence, signal)
    return Lacks("the share cut off, such as completions/clipped_ratio, or the completions' length")


def _from_share(evidence: Evidence, signal: Signal) -> Finding | None:
    x, y = signal.series.x, signal.series.y
    if len(y) < FEWEST_VALUES or not clearly_over(y, SHARE_CUT):
        return None
    first = onset(y >= SHARE_CUT)
    message = (
        f"{y[first:].mean():.0%} of completions since {evidence.place(x[first])} were cut off at "
        "the length limit."
    )
    return _finding(signal, first, message)


def _from_length(evidence: Evidence, signal: Signal) -> Finding | None:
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
    return _finding(signal, first, message)


def _finding(signal: Signal, first: int, message: str) -> Finding:
    return Finding(
        "truncated_completions",
        message,
        at=float(signal.series.x[first]),
        advice="Cut-off answers are scored as if they were finished. Read a few: raise the limit "
        "if they were going somewhere, or else mask them out of the loss or penalise length.",
        metric=signal.name,
    )
