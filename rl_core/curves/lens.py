"""Turning series into the points that are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_core.curves.reduction import XRange, bucket_means, extremes, visible
from rl_core.curves.run import Series
from rl_core.curves.smoothing import default_window, rolling_mean
from rl_core.curves.view import Heatmap, Line, Points
from rl_core.typing import FloatArray

HEATMAP_COLUMNS = 300
FEWEST_TO_SMOOTH = 30


@dataclass(frozen=True)
class Lens:
    """With no ``window``, each series gets one to suit its length."""

    window: int | None = None
    x_range: XRange | None = None
    buckets: int = 600

    def points(self, x: FloatArray, y: FloatArray) -> Points:
        keep = extremes(x, y, self.buckets, self.x_range)
        if self.x_range is not None:
            # A coarse outline of the rest lets the reader pan and zoom out again.
            keep = np.union1d(keep, extremes(x, y, max(1, self.buckets // 6)))
        return Points(tuple(x[keep].tolist()), tuple(y[keep].tolist()))

    def line(self, label: str, series: Series, fewest: int = FEWEST_TO_SMOOTH) -> Line:
        """A few far-apart values, such as evaluations, are not smoothed: it would only lag."""
        x, y = series.finite.x, series.finite.y
        window = min(self.window or default_window(len(y)), len(y))
        if window <= 1 or len(y) < fewest:
            return Line(label, self.points(x, y))
        return Line(label, self.points(x, y), self.points(x, rolling_mean(y, window)), window)

    def heatmap(self, components: Mapping[str, Series]) -> Heatmap | None:
        rows = {label: series.finite for label, series in components.items()}
        shown = [series.x[visible(series.x, self.x_range)] for series in rows.values()]
        if not any(map(len, shown)):
            return None
        x, edges, averaged = _columns(shown)
        means = (bucket_means(series.x, series.y, edges) for series in rows.values())
        return Heatmap(
            tuple(rows),
            tuple(x.tolist()),
            tuple(edges.tolist()),
            tuple(tuple(None if np.isnan(v) else v for v in row.tolist()) for row in means),
            averaged,
        )


def _columns(xs: list[FloatArray]) -> tuple[FloatArray, FloatArray, bool]:
    """Centres and edges of a column for each x, or for each few of them if there are many."""
    longest = max(xs, key=len)
    x = np.unique(np.concatenate([longest, *(x for x in xs if not np.array_equal(x, longest))]))
    half = np.diff(x) / 2 if len(x) > 1 else np.array([0.5])
    edges = np.r_[x[0] - half[0], x[:-1] + half[: len(x) - 1], x[-1] + half[-1]]
    every = -(-len(x) // HEATMAP_COLUMNS)
    return x[::every], np.r_[edges[:-1:every], edges[-1]], every > 1
