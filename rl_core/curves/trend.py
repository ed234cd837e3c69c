"""Whether a series rises or falls by more than its noise explains.

The least-squares slope is tested with an effective sample size for autocorrelation (Santer et
al., 2000). That alone misses smooth S-curves, whose residuals are all shape and no noise, so a
drift in the first differences at the 1% level is accepted too. A clean rise with a little noise
fails both, and is accepted when it dwarfs all that a smooth curve leaves over.
"""

from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from rl_core.curves.noise import dot, independent_share, off_curve, standardise
from rl_core.typing import FloatArray

Direction = Literal["up", "down", "none"]

FEWEST_POINTS = 5
DRIFT_LEVEL = 0.01
FULL_LEVEL_FROM = 40
FEWEST_FOR_CURVE = 12
# Noise with a lag-1 correlation of 0.9 almost never lines up this well.
CURVE_TO_NOISE = 6.0


@dataclass(frozen=True)
class Trend:
    """``slope`` is per unit of x, give or take ``margin``, which is infinite if unknown."""

    direction: Direction
    slope: float | None
    margin: float = inf


def trend(x: FloatArray, y: FloatArray, level: float = 0.05) -> Trend:
    """The trend of finite values ``y`` at ascending ``x``."""
    if len(x) < 2 or x[0] == x[-1]:
        return Trend("none", None)
    if y.min() == y.max():
        return Trend("none", 0.0, 0.0)
    (u, x_scale), (v, y_scale) = standardise(x), standardise(y)
    u, v = u - u.mean(), v - v.mean()
    slope = dot(u, v) / dot(u, u)
    units = y_scale / x_scale
    if not isfinite(slope * units):
        return Trend("none", None)
    if len(x) < FEWEST_POINTS:
        return Trend("none", slope * units)
    margin = _margin(u, v - slope * u, level)
    moves = abs(slope) > margin or _drift(v) * slope > 0 or _dwarfs_noise(slope * u, v)
    direction: Direction = "none" if not moves else "up" if slope > 0 else "down"
    return Trend(direction, slope * units, margin * units)


def _margin(u: FloatArray, residuals: FloatArray, level: float) -> float:
    # Twice the textbook correction, and a stricter level when short: r is then a rough guess,
    # and guessing it too low costs more than guessing it too high.
    freedom = len(u) * independent_share(residuals, fitted=4, growth=1.5) - 2
    level *= min(1.0, len(u) / FULL_LEVEL_FROM) ** 1.5
    if freedom < 0.5:
        return inf
    error = sqrt(dot(residuals, residuals) / freedom / dot(u, u))
    return float(stdtrit(freedom, 1 - level / 2)) * error


def _dwarfs_noise(line: FloatArray, v: FloatArray) -> bool:
    if len(v) < FEWEST_FOR_CURVE:
        return False
    # A short stretch of slow noise looks smooth, so it must show more.
    needed = CURVE_TO_NOISE * max(1.0, sqrt(100 / len(v)))
    left_over = min(float(off_curve(v, min(5, len(v) // 4)).std()), 2 * _off_step(v))
    return bool(line[-1] - line[0] > needed * left_over)


def _off_step(v: FloatArray) -> float:
    """The spread of centred ``v`` about one jump in its middle half, which no curve can follow."""
    left = np.arange(len(v) // 4, len(v) - len(v) // 4 + 1)
    explained = np.cumsum(v)[left - 1] ** 2 * len(v) / left / (len(v) - left)
    return sqrt(max(0.0, dot(v, v) - float(explained.max())) / len(v))


def _drift(v: FloatArray) -> float:
    """The mean step from one value to the next, or 0 if it could be chance."""
    steps = np.diff(v)
    error = steps.std(ddof=1) / sqrt(len(steps))
    drift = float(steps.mean())
    return drift if abs(drift) > stdtrit(len(steps) - 1, 1 - DRIFT_LEVEL / 2) * error else 0.0
