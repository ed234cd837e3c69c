"""Whether a series ends higher than it began by more than its own noise explains.

Two accounts of the series are compared: noise about one level, and noise about a learning curve.
Each may pick the AR(1) correlation that suits it best, and the second also picks its curve from
those that saturate early, rise steadily or take off late. The evidence is twice the log of their
restricted likelihood ratio. The bars were set on simulated flat runs.
"""

from functools import lru_cache
from math import sqrt

import numpy as np
import scipy

from rl_core.curves.trend import blocks, dot, standardise
from rl_core.typing import FloatArray

FEWEST_POINTS = 5
MOST_BLOCKS = 200
CORRELATIONS = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98, 0.999])
#: The evidence needed where noise is independent, and how much more where it wanders.
BAR, MORE_IF_WANDERING = 8.5, 2.3
#: A longer series has more places for a chance jump, which a late curve would fit.
MORE_IF_LONG, LONG = 1.2, 60
#: The more that is needed of a stretch that was picked because it looked good.
MORE_IF_PICKED = 8.0
#: Fewer values cannot show that their noise is quick.
FEWEST_FOR_QUICK_NOISE = 300
#: The multiple of the evidence with which logarithms need no other.
LOGARITHMS_ALONE = 1.3
#: The larger share of evidence needed, for each share of the series that opens on zero.
MORE_IF_RESTING = 0.5


def gain_strength(y: FloatArray, picked: bool = False, is_large: bool = False) -> float:
    """The evidence for a rise in finite values, as a multiple of what is needed to believe it.

    Skewed noise has bursts that pass for a curve. So where values have one sign, their evidence
    counts only as far as their logarithms or ranks bear it out. A gain that `is_large` may be such
    a burst, and has no evidence unless they do. An opening stretch of zeros hides the noise that
    lies under them, so any rise from it looks surer than it is.
    """
    if len(y) < FEWEST_POINTS or y.min() == y.max():
        return 0.0
    v = standardise(y)[0]
    levels = blocks(v, MOST_BLOCKS)[1]
    _, place, alike = np.unique(levels, return_inverse=True, return_counts=True)
    # Normal scores tame heavy tails, and spread out a quiet start below a wild end.
    scores = scipy.special.ndtri((np.cumsum(alike) - (alike - 1) / 2)[place] / (len(levels) + 1))
    most = _highest_correlation(v, len(v) / len(levels))
    of_values, of_ranks = _strength(levels, most, picked), _strength(scores, most, picked)
    if has_one_sign(y):
        of_logs = _strength(_logarithms(y), most, picked)
        support = max(of_logs, of_ranks) / _support_needed(y)
        if is_large and support < 1:
            return 0.0
        of_values = min(of_values, support)
        if y.all():  # A stretch of zeros would be a leap on this scale.
            of_values = max(of_values, of_logs / LOGARITHMS_ALONE)
    # Even a random walk seldom rises at every step.
    always_rises = not picked and len(v) < 20 and bool((np.diff(v) > 0).all())
    resting = int(np.argmax(y > 0)) / len(y) if rests_on_zero(y) else 0.0
    strength = max(of_values, of_ranks) / (1 + MORE_IF_RESTING * resting)
    return max(strength, 1.0) if always_rises else strength


def rests_on_zero(y: FloatArray) -> bool:
    return bool(y.min() == 0)


def has_one_sign(y: FloatArray) -> bool:
    """If so, zero is likely the true floor or ceiling, and levels can be compared as ratios."""
    return bool(y.min() >= 0 or y.max() <= 0)


def _support_needed(y: FloatArray) -> float:
    """The share of the evidence that logarithms or ranks must have. A longer log can show more.

    A loss always needs most, since a burst at its start dies away just as a learning curve does.
    """
    return float(np.interp(len(y), (20, 40), (0.65, 1.0))) if y.max() > 0 else 1.0


def _logarithms(y: FloatArray) -> FloatArray:
    """Of the blocks of values that have one sign, in the same order. A zero stays finite."""
    sizes = blocks(np.abs(y) / np.abs(y).max(), MOST_BLOCKS)[1]
    logs = np.log(sizes + sizes.mean() / 100)
    return standardise(logs if y.max() > 0 else -logs)[0]


def _highest_correlation(v: FloatArray, block: float) -> float:
    """Of neighbouring blocks. If single values show quick noise, a slow change is no noise."""
    if len(v) < FEWEST_FOR_QUICK_NOISE:
        return 1.0
    steps = np.diff(v[:: len(v) // 100_000 + 1])
    r = 1 + 2 * dot(steps[1:], steps[:-1]) / (dot(steps, steps) or 1.0) + 6 / sqrt(len(steps))
    return 1.0 if r > 0.9 else max(0.55, max(r, 0.0) ** (block / 2))


def _strength(v: FloatArray, most: float, picked: bool) -> float:
    n, r = len(v), CORRELATIONS
    level, curves = _accounts(n)
    white = _whitened(v)
    white -= level * (level * white).sum(axis=1, keepdims=True)
    misfit = (white * white).sum(axis=1)
    explained = np.einsum("rn,rnc->rc", white, curves).max(axis=1).clip(0) ** 2
    price = np.where(r > most, np.inf, np.log(1 + (n - 1) * (1 - r) / (1 + r)))
    flat, rising = ((n - 1) * np.log(m.clip(1e-12)) + price for m in (misfit, misfit - explained))
    needed = BAR + MORE_IF_WANDERING * r[flat.argmin()] + MORE_IF_PICKED * picked
    needed += MORE_IF_LONG * min(1.0, n / LONG)
    return float((flat.min() - rising.min()) / needed)


@lru_cache(maxsize=MOST_BLOCKS // 4)
def _accounts(n: int) -> tuple[FloatArray, FloatArray]:
    """For each correlation, unit vectors along a constant and along what each curve adds to it."""
    t = np.linspace(0, 1, n)
    early = [
        -np.exp(-t / time) for time in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4) if time * n > 0.9
    ]
    late = [
        scipy.special.expit((t - middle) / width)
        for middle in (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92)
        for width in (0.005, 0.02, 0.08)
        if width * n >= 0.6 and min(middle, 1 - middle) * n >= 3
    ]
    level, curves = _whitened(np.ones(n)), _whitened(np.column_stack([t, t**3, *early, *late]))
    level /= np.linalg.norm(level, axis=1, keepdims=True)
    curves -= level[:, :, None] * np.einsum("rn,rnc->rc", level, curves)[:, None]
    return level, curves / np.linalg.norm(curves, axis=1, keepdims=True)


def _whitened(v: FloatArray) -> FloatArray:
    r = CORRELATIONS.reshape(-1, *[1] * v.ndim)
    return np.concatenate(
        [v[None, :1] * np.sqrt(1 - r * r), v[None, 1:] - r * v[None, :-1]], axis=1
    )
