"""Completions grow much longer with nothing to show for it. Growth that pays is healthy."""

import numpy as np

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.run import Series
from rl_core.curves.signals import Signal, completion_length
from rl_core.curves.stretches import Span, change, latest, onset
from rl_core.curves.wording import number, plain
from rl_core.finding import Finding, Severity

FEWEST_VALUES = 30
GROWTH = 1.75
# With no evaluation, a rising reward may be paying for length itself.
UNVOUCHED_GROWTH = 3.0
SMALLEST_GAIN = 0.15


def length_growth(evidence: Evidence) -> Finding | Lacks | None:
    signal = completion_length(evidence.run)
    if signal is None:
        return Lacks("the length of completions, such as completion_length or response_length")
    x, y = signal.series.x, signal.series.y
    if len(y) < FEWEST_VALUES:
        return None
    width = len(latest(y))
    now: Span = (x[-width], x[-1])
    for start in (len(y) * eighth // 8 for eighth in (0, 2, 4, 5, 6)):
        if _grew(signal.series, start, width, GROWTH):
            name = _no_better(evidence, (x[start], x[start + width - 1]), now)
            if name:
                return _finding(
                    evidence, signal, start, f"{plain(name)} did not improve", "warning"
                )
    if evidence.run.evaluation is None and _grew(signal.series, 0, width, UNVOUCHED_GROWTH):
        return _finding(evidence, signal, 0, "no evaluation shows that it helps", "info")
    return None


def _grew(length: Series, start: int, width: int, factor: float) -> bool:
    low, before, high = np.quantile(length.y[start : start + width], [0.25, 0.5, 0.75])
    now_low, now, now_high = np.quantile(length.y[-width:], [0.25, 0.5, 0.75])
    # With one prompt a step, lengths scatter so widely that short stretches differ by chance.
    noise = np.hypot(high - low, now_high - now_low) / np.sqrt(width)
    return bool(before > 0 and now >= factor * before and now - before > 6 * noise)


def _no_better(evidence: Evidence, before: Span, after: Span) -> str | None:
    """The evaluation, or failing that the reward, if it gained nothing between the spans."""
    for name in filter(None, (evidence.run.evaluation, evidence.run.reward)):
        series = evidence.upward(name)
        # The last value may be half written, so the span reaches back to the one before it.
        x, y = series.x[:-1], series.y[:-1]
        if not len(x) or x[-1] < (before[1] + after[0]) / 2:
            continue
        if moved := change(Series(x, y), before, (min(after[0], x[-1]), after[1])):
            return name if moved[0] < max(SMALLEST_GAIN, moved[1]) else None
    return None


def _finding(
    evidence: Evidence, signal: Signal, start: int, outcome: str, severity: Severity
) -> Finding:
    width = len(latest(signal.series.y))
    x, y = signal.series.x[start:], signal.series.y[start:]
    before, now = float(np.median(y[:width])), float(np.median(y[-width:]))
    at = float(x[onset(y > before + (now - before) / 4, share=0.75)])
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
