"""The level and slope of a noisy, autocorrelated series, and whether they differ from chance."""

from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import Literal

import numpy as np
import scipy

from rl_core.curves.run import Series
from rl_core.typing import BoolArray, FloatArray, IntArray


def standardise(y: FloatArray) -> tuple[FloatArray, float]:
    """``y`` shifted and scaled into [-1, 1], and the scale: squares of 1e200 would overflow."""
    middle = y.min() / 2 + y.max() / 2
    scale = float(y.max() / 2 - y.min() / 2) or 1.0
    return (y - middle) / scale, scale


def mean(y: FloatArray) -> float:
    """The mean, finite even where the sum is not."""
    with np.errstate(over="ignore", invalid="ignore"):
        plain = float(y.mean())
    return plain if np.isfinite(plain) else float((y / len(y)).sum())


def dot(a: FloatArray, b: FloatArray) -> float:
    # BLAS would wake a pool of threads, which on a busy machine costs more than the sum.
    return float(np.einsum("i,i", a, b))


def independent_share(residuals: FloatArray, fitted: int, growth: float = 2.0) -> float:
    """Effective sample size over sample size, (1 - r) / (1 + r) for a lag-1 correlation r.

    Fitting ``fitted`` coefficients soaks up slow noise and biases r down, so it is corrected
    to first order in 1 / n. ``growth`` is how fast that bias grows with r.
    """
    energy = dot(residuals, residuals)
    if energy == 0:
        return 1.0
    r = dot(residuals[1:], residuals[:-1]) / energy
    r = min(max(r + fitted * (1 + growth * r) / len(residuals), 0.0), 1.0)
    return (1 - r) / (1 + r)


def off_curve(v: FloatArray, degree: int) -> FloatArray:
    """What is left of ``v`` after a polynomial in its position is taken away."""
    t = np.linspace(-1.0, 1.0, len(v))
    every = max(1, len(v) // 20_000)
    return v - np.polyval(np.polyfit(t[::every], v[::every], degree), t)


def rolling_mean(y: FloatArray, window: int) -> FloatArray:
    """The mean of each finite value and the ``window - 1`` before it, or as many as there are."""
    if window < 1:
        raise ValueError(f"A rolling window holds at least 1 value, not {window}.")
    window = min(window, len(y))
    if window <= 1:
        return y
    # Sums restart in every block. With one running sum, a single 1e30 would swamp the digits
    # of every later mean.
    blocks = np.pad(y / window, (0, -len(y) % window)).reshape(-1, window)
    sums = np.cumsum(blocks, axis=1)
    sums[1:, :-1] += np.cumsum(blocks[:-1, :0:-1], axis=1)[:, ::-1]
    means: FloatArray = sums.ravel()[: len(y)]
    means[:window] *= window / np.arange(1, window + 1)
    return means


def default_window(points: int) -> int:
    """Ten values, or a hundredth of a run so long that ten would be a blur."""
    return max(1, min(points, 10), int(float(f"{points // 100:.1g}")))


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


# Whether a series rises or falls by more than its noise explains.
#
# The least-squares slope is tested with an effective sample size for autocorrelation (Santer et
# al., 2000). That alone misses smooth S-curves, whose residuals are all shape and no noise, so a
# drift in the first differences at the 1% level is accepted too. A clean rise with a little noise
# fails both, and is accepted when it dwarfs all that a smooth curve leaves over.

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
    return float(scipy.special.stdtrit(freedom, 1 - level / 2)) * error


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
    t = scipy.special.stdtrit(len(steps) - 1, 1 - DRIFT_LEVEL / 2)
    return drift if abs(drift) > t * error else 0.0
