"""Strengths fitted together with the advantage of going first, one advantage for each group."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from arena.audit.calls import Calls
from arena.audit.inference import ratio, sum_by, sums
from arena.bradley_terry import MAX_STEPS
from arena.errors import RankingError
from rl_core.typing import FloatArray, IntArray

# Weak normal priors, as precisions, keep an unbeaten model or an unwavering judge finite.
STRENGTH_PRIOR = 1 / 10**2
ADVANTAGE_PRIOR = 1 / 3**2


@dataclass(frozen=True, eq=False)
class Advantages:
    """In log odds. `inflation` is how far unknown strengths multiply an advantage's variance."""

    strength: FloatArray
    covariance: FloatArray
    advantage: FloatArray
    information: FloatArray
    inflation: FloatArray


def fit_advantages(calls: Calls, group: IntArray, groups: int, start: FloatArray) -> Advantages:
    """Newton's method. The advantages are eliminated first, so that thousands cost little."""
    size, strength, advantage = len(start), start.copy(), np.zeros(groups)
    calls, group = _merged(calls, group, size)
    a, b = calls.a, calls.b
    for _ in range(MAX_STEPS):
        chance = expit(strength[a] - strength[b] + advantage[group])
        surprise = calls.weight * (calls.outcome - chance)
        variance = calls.weight * chance * (1 - chance)
        own = sums(group, variance, groups) + ADVANTAGE_PRIOR
        lean = sums(group * size + a, variance, groups * size)
        lean -= sums(group * size + b, variance, groups * size)
        cross = lean.reshape(groups, size)
        follow, root = cross / own[:, None], cross / np.sqrt(own)[:, None]
        curvature = _curvature(calls, variance, size) - root.T @ root
        pull = sums(group, surprise, groups) - ADVANTAGE_PRIOR * advantage
        gradient = sums(a, surprise, size) - sums(b, surprise, size) - STRENGTH_PRIOR * strength
        step = np.linalg.solve(curvature, gradient - follow.T @ pull)
        step -= step.mean()
        shift = pull / own - follow @ step
        reach = np.ptp(step) + abs(shift).max()
        damping = 1 if reach < 1 else np.log1p(reach) / reach
        strength, advantage = strength + damping * step, advantage + damping * shift
        if reach < 1e-5:
            covariance = np.linalg.inv(curvature).astype(float)
            passed_on = ((follow @ covariance) * follow).sum(axis=1)
            return Advantages(strength, covariance, advantage, own, 1 + own * passed_on)
    raise RankingError(f"the first-position fit did not converge in {MAX_STEPS} steps.")


def _merged(calls: Calls, group: IntArray, size: int) -> tuple[Calls, IntArray]:
    """One row for a group's calls between the same two sides, which the fit cannot tell apart."""
    keys = (group * size + calls.a) * size + calls.b
    cells, weight = sum_by(keys, calls.weight)
    outcome = ratio(sum_by(keys, calls.weight * calls.outcome)[1], weight)
    no_rows = np.full(len(cells), -1)
    return Calls(cells // size % size, cells % size, outcome, weight, no_rows), cells // size**2


def _curvature(calls: Calls, variance: FloatArray, size: int) -> FloatArray:
    met = sums(calls.a * size + calls.b, variance, size * size).reshape(size, size)
    met = met + met.T
    return np.asarray(np.diag(met.sum(axis=1) + STRENGTH_PRIOR) - met)
