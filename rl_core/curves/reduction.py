"""A series cut down to what a screen can show, without losing a spike."""

import numpy as np

from rl_core.typing import FloatArray, IntArray

XRange = tuple[float, float]


def visible(x: FloatArray, x_range: XRange | None) -> slice:
    """The points within the range and one more on each side, so that lines reach the edges."""
    if x_range is None:
        return slice(0, len(x))
    first = np.searchsorted(x, min(x_range), side="left")
    last = np.searchsorted(x, max(x_range), side="right")
    return slice(max(0, int(first) - 1), min(len(x), int(last) + 1))


def extremes(x: FloatArray, y: FloatArray, buckets: int, x_range: XRange | None = None) -> IntArray:
    """Positions of the ends, and of the lowest and highest finite ``y`` in each bucket of x."""
    shown = visible(x, x_range)
    x, y = x[shown], y[shown]
    if len(x) <= 2 * buckets:
        return np.arange(shown.start, shown.stop)
    # The ends may lie far outside the range, and would stretch the buckets.
    edges = np.linspace(x[1], x[-2], buckets, endpoint=False)
    starts = np.unique(np.r_[0, 1, np.searchsorted(x, edges), len(x) - 1])
    sizes = np.diff(np.r_[starts, len(x)])
    keep = []
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(y == np.repeat(extreme.reduceat(y, starts), sizes))
        keep.append(hits[np.searchsorted(hits, starts)])
    positions: IntArray = np.unique(np.concatenate(keep)) + shown.start
    return positions


def bucket_means(x: FloatArray, y: FloatArray, edges: FloatArray) -> FloatArray:
    """The mean of ``y`` between neighbouring edges, and NaN where there is no point."""
    bounds = np.searchsorted(x, edges)
    sizes = np.diff(bounds)
    bucket = np.repeat(np.arange(len(sizes)), sizes)
    shares = y[bounds[0] : bounds[-1]] / sizes[bucket]
    return np.where(sizes > 0, np.bincount(bucket, shares, len(sizes)), np.nan)
