"""Intervals from a handful of seeds (Student, 1908; Welch, 1947)."""

import numpy as np
from scipy.special import ndtri, stdtrit

from rl_core.compare.result import Pair
from rl_core.confidence import ALPHA
from rl_core.typing import FloatArray

POWER = 0.8
MOST_SEEDS = 500


def margin(results: FloatArray) -> FloatArray:
    """Half the 95% interval of the mean along the first axis, which needs two or more."""
    seeds = len(results)
    error: FloatArray = results.std(axis=0, ddof=1) / np.sqrt(seeds)
    return error * float(stdtrit(seeds - 1, 1 - ALPHA / 2))


def welch(names: tuple[str, str], a: FloatArray, b: FloatArray, pairs: int, sign: int) -> Pair:
    """Bonferroni's correction is made for `pairs` comparisons. `sign` is -1 if lower is better."""
    difference, alpha = float(a.mean() - b.mean()), ALPHA / pairs
    fewest = min(len(a), len(b))
    if fewest < 2:
        return Pair(*names, difference, None, None, None)
    variances, sizes = np.array([a.var(ddof=1), b.var(ddof=1)]), np.array([len(a), len(b)])
    shares = variances / sizes
    if not shares.any():  # Two seeds that agree exactly are too easily luck, as with 0 or 1.
        if fewest < 3:
            return Pair(*names, difference, None, None, None)
        half = 0.0
    else:
        freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
        half = float(stdtrit(freedom, 1 - alpha / 2) * np.sqrt(shares.sum()))
    lower, upper = difference - half, difference + half
    if abs(difference) > half:
        return Pair(*names, difference, lower, upper, names[sign * difference < 0])
    needed = _seeds_needed(difference, variances, alpha)
    return Pair(*names, difference, lower, upper, None, needed and max(1, needed - fewest))


def _seeds_needed(difference: float, variances: FloatArray, alpha: float) -> int | None:
    if not difference:
        return None
    seeds = np.arange(2, MOST_SEEDS + 1)
    freedom = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()
    shown = (stdtrit(freedom, 1 - alpha / 2) + ndtri(POWER)) * np.sqrt(variances.sum() / seeds)
    enough = seeds[shown <= abs(difference)]
    return int(enough[0]) if len(enough) else None
