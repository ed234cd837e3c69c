"""Whether a series ends higher than it began by more than its own noise explains.

Two accounts of the series are compared: noise about one level, and noise about a learning curve.
Each may pick the AR(1) correlation that suits it best, and the second also picks its curve from
those that saturate early, rise steadily or take off late. The evidence is twice the log of their
restricted likelihood ratio. The bars were set on simulated flat runs.
"""

from functools import lru_cache
from math import sqrt

import numpy as np
from scipy.special import expit, ndtri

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


def gain_strength(y: FloatArray, picked: bool = False) -> float:
    """The evidence for a rise in finite values, as a multiple of what is needed to believe it."""
    if len(y) < FEWEST_POINTS or y.min() == y.max():
        return 0.0
    v = standardise(y)[0]
    levels = blocks(v, MOST_BLOCKS)[1]
    _, place, alike = np.unique(levels, return_inverse=True, return_counts=True)
    # Normal scores tame heavy tails, and spread out a quiet start below a wild end.
    scores = ndtri((np.cumsum(alike) - (alike - 1) / 2)[place] / (len(levels) + 1))
    most = _highest_correlation(v, len(v) / len(levels))
    strength = max(_strength(levels, most, picked), _strength(scores, most, picked))
    # Even a random walk seldom rises at every step.
    always_rises = not picked and len(v) < 20 and bool((np.diff(v) > 0).all())
    return max(strength, 1.0 * always_rises)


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
        expit((t - middle) / width)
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
