"""One metric, separately for each task or phase."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rl_core.curves.lens import Lens
from rl_core.curves.run import Labels, Run, Series
from rl_core.curves.trend import Direction, trend
from rl_core.curves.view import Line
from rl_core.typing import IntArray

MOST_PARTS = 12


@dataclass(frozen=True)
class Part:
    line: Line
    points: int
    mean: float
    last10: float
    trend: Direction


@dataclass(frozen=True)
class Split:
    """The parts with the most points; `others` counts the rest."""

    parts: tuple[Part, ...]
    others: int

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (p.line.label, p.points, p.mean, p.last10, p.trend.capitalize()) for p in self.parts
        ]
        return pd.DataFrame(rows, columns=["Part", "Points", "Mean", "Last 10", "Trend"])


def split(run: Run, metric: str, column: str, lens: Lens) -> Split:
    labels, series = run.labels[column], run.metrics[metric]
    codes = np.where(np.isfinite(series.y), _codes_at(labels, series), -1)
    found, sizes = np.unique(codes[codes >= 0], return_counts=True)
    largest = np.sort(found[np.argsort(-sizes, kind="stable")[:MOST_PARTS]])
    parts = []
    for code in largest:
        x, y = series.x[codes == code], series.y[codes == code]
        line = lens.line(labels.names[code] or "(none)", Series(x, y))
        figures = float(y.mean()), float(y[-10:].mean())
        parts.append(Part(line, len(y), *figures, trend(x, y).direction))
    return Split(tuple(parts), len(found) - len(parts))


def _codes_at(labels: Labels, series: Series) -> IntArray:
    """The label in force at each point. Records that share an x are matched in order."""
    last = np.searchsorted(labels.x, series.x, side="right") - 1
    turn = np.arange(len(series)) - np.searchsorted(series.x, series.x)
    at = np.minimum(np.searchsorted(labels.x, series.x) + turn, last)
    return np.where(at >= 0, labels.codes[at], -1)
