"""Levels of a series over stretches of a run, and how they compare."""

from math import sqrt

import numpy as np

from rl_core.curves.noise import standardise
from rl_core.curves.run import Series
from rl_core.typing import BoolArray, FloatArray, IntArray

Span = tuple[float, float]


def blocks(y: FloatArray, most: int) -> tuple[IntArray, FloatArray]:
    """Where each of at most ``most`` near-equal blocks starts, and its mean."""
    edges = np.linspace(0, len(y), min(most, len(y)) + 1).round().astype(np.intp)
    return edges[:-1], np.add.reduceat(y, edges[:-1]) / np.diff(edges)


def latest(y: FloatArray, fewest: int = 10) -> FloatArray:
    """The last tenth."""
    return y[-max(fewest, len(y) // 10) :]


def clearly_over(y: FloatArray, level: float) -> bool:
    """Whether the last tenth is, by its median and by two standard errors of its mean."""
    recent = latest(y)
    least = min(np.median(recent), recent.mean() - 2 * recent.std() / sqrt(len(recent)))
    return bool(least >= level)


def onset(holds: BoolArray, share: float = 0.5) -> int:
    """The start of the closing stretch in which ``holds`` is true over ``share`` of the time."""
    return len(holds) - 1 - int(np.argmax(np.cumsum(holds[::-1] - share)))


def within(series: Series, span: Span) -> FloatArray:
    return series.y[
        np.searchsorted(series.x, span[0]) : np.searchsorted(series.x, span[1], "right")
    ]


def change(series: Series, before: Span, after: Span) -> tuple[float, float] | None:
    """The change in mean and its standard error, as shares of the range of the series' level.

    None if either span holds no value.
    """
    if not len(within(series, before)) or not len(within(series, after)):
        return None
    scaled = Series(series.x, standardise(series.y)[0])
    first, second = within(scaled, before), within(scaled, after)
    extent = float(np.ptp(blocks(scaled.y, 20)[1])) or 1.0
    error = sqrt(first.var() / len(first) + second.var() / len(second))
    return float(second.mean() - first.mean()) / extent, error / extent
