"""Whether something has grown over the latest stretch of a run, and whether that paid."""

import numpy as np

from rl_core.curves.evidence import Evidence
from rl_core.curves.run import Series
from rl_core.curves.stretches import Span, change, latest, onset

SMALLEST_GAIN = 0.15


def grew(series: Series, start: int, factor: float) -> bool:
    """From the stretch at index ``start`` to the last tenth."""
    width = len(latest(series.y))
    low, before, high = np.quantile(series.y[start : start + width], [0.25, 0.5, 0.75])
    now_low, now, now_high = np.quantile(series.y[-width:], [0.25, 0.5, 0.75])
    # With one prompt a step, values scatter so widely that short stretches differ by chance.
    noise = np.hypot(high - low, now_high - now_low) / np.sqrt(width)
    return bool(before > 0 and now >= factor * before and now - before > 6 * noise)


def growth(series: Series, start: int) -> tuple[float, float, float]:
    """The level at index ``start``, the level now, and the x at which the growth set in."""
    width = len(latest(series.y))
    x, y = series.x[start:], series.y[start:]
    before, now = float(np.median(y[:width])), float(np.median(y[-width:]))
    return before, now, float(x[onset(y > before + (now - before) / 4, share=0.75)])


def gains(evidence: Evidence, grown: Series, start: int) -> dict[str, bool]:
    """Whether the evaluation and the reward, in that order, improved while ``grown`` grew.

    One that has no values at both ends of that stretch is left out.
    """
    width, found = len(latest(grown.y)), {}
    before: Span = (grown.x[start], grown.x[start + width - 1])
    after: Span = (grown.x[-width], grown.x[-1])
    for name in filter(None, (evidence.run.evaluation, evidence.run.reward)):
        series = evidence.upward(name)
        # The last value may be half written, so the span reaches back to the one before it.
        x, y = series.x[:-1], series.y[:-1]
        if not len(x) or x[-1] < (before[1] + after[0]) / 2:
            continue
        if moved := change(Series(x, y), before, (min(after[0], x[-1]), after[1])):
            found[name] = moved[0] >= max(SMALLEST_GAIN, moved[1])
    return found
