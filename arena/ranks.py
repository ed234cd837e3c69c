"""Rank ranges and tiers from simultaneous intervals on all differences (Mogstad et al., 2024)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from arena.bootstrap import normal_draws
from arena.bradley_terry import gap_variance
from rl_core.confidence import ALPHA, Z
from rl_core.typing import BoolArray, FloatArray, IntArray

DRAWS = 4000
# Beyond this, simulating every pair is slow and gains little on Bonferroni's bound.
SIMULATED_MODELS = 150
SAME = 1e-7

Singles = NDArray[np.float32]


def clearly_better(strength: FloatArray, covariance: FloatArray) -> BoolArray:
    """[i, j]: i is better than j. All such claims hold together with 95% confidence."""
    error = np.sqrt(gap_variance(covariance))
    return np.asarray(strength[:, None] - strength > _critical(covariance, error) * error + SAME)


def _critical(covariance: FloatArray, error: FloatArray) -> float:
    size = len(covariance)
    if size < 3:
        return Z
    bonferroni = float(ndtri(1 - ALPHA / (size * (size - 1))))
    if size > SIMULATED_MODELS:
        return bonferroni
    draws = normal_draws(covariance, DRAWS, np.random.default_rng(0)).T.astype(np.float32, "C")
    scale = np.divide(1, error, out=np.zeros_like(error), where=error > SAME).astype(np.float32)
    largest, bound = _largest_gap_bounds(draws, scale)
    # A draw that cannot reach the quantile of the lower bounds cannot move the true quantile.
    open_ = bound >= np.quantile(largest, 1 - ALPHA, method="lower")
    largest[open_] = _largest_gaps(np.ascontiguousarray(draws[:, open_]), scale)
    return float(np.clip(np.quantile(largest, 1 - ALPHA), Z, bonferroni))


def _largest_gap_bounds(draws: Singles, scale: Singles) -> tuple[Singles, Singles]:
    """From below and above, by each draw's highest and lowest model."""
    widest = np.ptp(draws, axis=0)
    return widest * scale[draws.argmax(axis=0), draws.argmin(axis=0)], widest * scale.max()


def _largest_gaps(draws: Singles, scale: Singles) -> Singles:
    """Each draw's largest gap between two models, in standard errors."""
    largest, gaps = np.zeros(draws.shape[1], dtype=np.float32), np.empty_like(draws)
    for i in range(1, len(draws)):
        gap = np.subtract(draws[:i], draws[i], out=gaps[:i])
        np.abs(gap, out=gap)
        gap *= scale[:i, [i]]
        np.maximum(largest, gap.max(axis=0), out=largest)
    return largest


def ranks(strength: FloatArray) -> IntArray:
    """1 for the strongest. Equal strengths share the better rank."""
    return 1 + len(strength) - np.searchsorted(np.sort(strength), strength + SAME, side="right")


def rank_ranges(better: BoolArray, rank: IntArray) -> tuple[IntArray, IntArray]:
    best, worst = 1 + better.sum(axis=0), len(rank) - better.sum(axis=1)
    return np.minimum(best, rank), np.maximum(worst, rank)


def tiers(better: BoolArray, rank: IntArray) -> IntArray:
    """Going down the table, a new tier starts at a model clearly below one in the current tier."""
    order = np.argsort(rank, kind="stable")
    tier = np.zeros(len(rank), dtype=np.intp)
    current, start = 1, 0
    for place, model in enumerate(order):
        if better[order[start:place], model].any():
            current, start = current + 1, place
        tier[model] = current
    return tier
