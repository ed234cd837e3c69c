"""Whether a fall is more than slow noise could produce.

Residuals about a fitted fall understate slow noise, because the fit has absorbed it. So two
accounts of the run are compared, with and without the fall, and each may pick the AR(1)
correlation that suits it best.
"""

from math import log

import numpy as np

from rl_core.curves.stretches import blocks
from rl_core.typing import FloatArray

MOST_POINTS = 400
CORRELATIONS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98, 0.999)


def fall_evidence(v: FloatArray, start: int, end: int) -> float:
    """Twice the log likelihood ratio for a fall near ``end``, after a rise to ``start``."""
    # A dead run may go on for so long that its whole life would fit in one block.
    v = v[: max(MOST_POINTS, 5 * end)]
    at, levels = blocks(v, MOST_POINTS)
    t = at + 0.5
    rise = [np.ones(len(t)), np.minimum(t / end, 1)]
    if start:
        rise += [np.minimum(t / start, 1), (t > start) * 1.0]
    widths = np.geomspace(1, len(v) / 2, 7)
    falls = [np.clip((t - end) / w + lead, 0, 1) for w in widths for lead in (0.25, 0.5, 0.75)]
    columns = np.column_stack([*rise, *falls, levels])
    count = np.arange(1.0, len(t) + 1)
    noises = [(r, np.ones(len(t))) for r in CORRELATIONS]
    if _wanders(v):
        # A logged rolling mean is a random walk whose steps shrink until its window is full.
        noises += [(CORRELATIONS[-1], np.minimum(count * k / len(t), 1)) for k in (1, 2, 4, 8, 16)]
    without, with_fall = np.min([_deviances(columns, len(rise), *each) for each in noises], axis=0)
    return float(without - with_fall) * (1 - len(rise) / len(t))


def _wanders(v: FloatArray) -> bool:
    """Independent values turn round on two steps in three, and a random walk on one in two."""
    steps = np.sign(np.diff(v))
    steps = steps[steps != 0]
    return len(steps) > 1 and bool((steps[1:] != steps[:-1]).mean() < 0.6)


def _deviances(
    columns: FloatArray, rises: int, r: float, weight: FloatArray
) -> tuple[float, float]:
    """Of the last column, given the first ``rises``, then given the best of the others too."""
    white = np.vstack([columns[0] * np.sqrt(1 - r * r), columns[1:] - r * columns[:-1]])
    white *= weight[:, None]
    basis, rest = white[:, :rises], white[:, rises:]
    rest = rest - basis @ np.linalg.lstsq(basis, rest, rcond=None)[0]
    falls, y = rest[:, :-1], rest[:, -1]
    misfit = float(y @ y)
    explained = float((np.minimum(y @ falls, 0) ** 2 / ((falls**2).sum(axis=0) + 1e-12)).max())

    def deviance(left: float) -> float:
        return len(y) * log(max(left, 1e-12)) - log(1 - r * r) - 2 * float(np.log(weight).sum())

    return deviance(misfit), deviance(misfit - explained)
