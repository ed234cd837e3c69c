"""Series cut down to what a screen can show, without losing a spike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rl_core.curves.names import is_rolling_mean
from rl_core.curves.run import Series
from rl_core.curves.summary import RunSummary
from rl_core.curves.trend import default_window, rolling_mean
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


Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Points:
    x: Numbers = ()
    y: Numbers = ()


@dataclass(frozen=True)
class Line:
    """``smooth`` is the rolling mean of ``window`` values, and empty where none is drawn."""

    label: str
    raw: Points
    smooth: Points = Points()
    window: int = 1


@dataclass(frozen=True)
class Mark:
    x: float
    label: str
    y: float | None = None


@dataclass(frozen=True)
class Panel:
    """``counts`` is drawn as steps, against a second axis."""

    title: str
    y_label: str
    lines: tuple[Line, ...]
    counts: Line | None = None
    filled: bool = False


@dataclass(frozen=True)
class Heatmap:
    """``values[row][column]`` is a component's mean between two ``edges``, or None for a gap."""

    rows: tuple[str, ...]
    x: Numbers
    edges: Numbers
    values: tuple[tuple[float | None, ...], ...]
    averaged: bool
    #: For each row, whether it is a penalty.
    penalties: tuple[bool, ...]

    @property
    def labels(self) -> list[str]:
        rows = zip(self.rows, self.penalties, strict=True)
        return [f"{row} (−)" if is_penalty else row for row, is_penalty in rows]

    @property
    def effects(self) -> FloatArray:
        """The values, with every penalty below zero, whichever sign it was logged with."""
        rows = zip(np.array(self.values, float), self.penalties, strict=True)
        return np.array([-np.abs(row) if is_penalty else row for row, is_penalty in rows])

    @property
    def caption(self) -> str:
        said = (
            "Blue adds to the reward and red takes from it. A penalty is marked (−), and is red "
            "whichever sign it was logged with. A blank is a gap in the log."
        )
        return f"{said} Each cell is the mean of a few neighbours." if self.averaged else said


@dataclass(frozen=True)
class RunView:
    """``statistics`` are labels with their figures as text, and ``unused`` metrics not drawn."""

    summary: RunSummary
    x_label: str
    reward: Line
    replaced: tuple[Points, ...]
    trend: Line | None
    phases: tuple[Mark, ...]
    milestones: tuple[Mark, ...]
    findings: tuple[Mark, ...]
    statistics: tuple[tuple[str, str], ...]
    panels: tuple[Panel, ...]
    heatmap: Heatmap | None
    unused: tuple[str, ...]


@dataclass(frozen=True)
class Overlay:
    """A line for each run, labelled with its name. `lacking` have nothing to draw."""

    x_label: str
    y_label: str
    lines: tuple[Line, ...]
    lacking: tuple[str, ...]


HEATMAP_COLUMNS = 300
FEWEST_TO_SMOOTH = 30


@dataclass(frozen=True)
class Lens:
    """With no ``window``, each series gets one to suit its length."""

    window: int | None = None
    x_range: XRange | None = None
    buckets: int = 600

    def for_metric(self, name: str) -> "Lens":
        """A logged rolling mean is smoothed again only if a window is asked for."""
        return replace(self, window=1) if self.window is None and is_rolling_mean(name) else self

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

    def heatmap(
        self, components: Mapping[str, Series], penalties: tuple[bool, ...]
    ) -> Heatmap | None:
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
            penalties,
        )


def _columns(xs: list[FloatArray]) -> tuple[FloatArray, FloatArray, bool]:
    """Centres and edges of a column for each x, or for each few of them if there are many."""
    longest = max(xs, key=len)
    x = np.unique(np.concatenate([longest, *(x for x in xs if not np.array_equal(x, longest))]))
    half = np.diff(x) / 2 if len(x) > 1 else np.array([0.5])
    edges = np.r_[x[0] - half[0], x[:-1] + half[: len(x) - 1], x[-1] + half[-1]]
    every = -(-len(x) // HEATMAP_COLUMNS)
    return x[::every], np.r_[edges[:-1:every], edges[-1]], every > 1
