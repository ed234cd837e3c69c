"""Maximum-likelihood Bradley-Terry strengths by Newton's method (Bradley and Terry, 1952)."""

from dataclasses import replace

import numpy as np
import scipy

from arena.battles.pairs import Pairs
from arena.errors import RankingError
from arena.fitting.scale import POINTS_PER_LOGIT
from rl_core.typing import BoolArray, FloatArray, IntArray

#: From this size OpenBLAS factorises in threads, which wait for each other on a busy machine.
MANY_UNKNOWNS = 100
MOST_ITERATIONS = 40
RESIDUAL = 1e-13


def solve(matrices: FloatArray, targets: FloatArray) -> FloatArray:
    """One solution for each positive definite matrix. Raises `LinAlgError` for a singular one."""
    if len(targets) == 1 and targets.shape[1] >= MANY_UNKNOWNS:
        found = conjugate_gradients(matrices[0], targets[0])
        if found is not None:
            return found[None]
    return np.linalg.solve(matrices, targets[..., None])[..., 0].astype(float)


@np.errstate(all="ignore")
def conjugate_gradients(matrix: FloatArray, target: FloatArray) -> FloatArray | None:
    """Scaled by the diagonal (Hestenes and Stiefel, 1952). None if it does not settle soon.

    It settles in a dozen products where most models have met. SciPy's is slow to import.
    """
    diagonal, solution, residual = matrix.diagonal(), np.zeros(len(target)), target
    direction = residual / diagonal
    left = first = residual @ direction
    for _ in range(MOST_ITERATIONS):
        if not np.isfinite(left):
            break
        if left <= RESIDUAL**2 * first:
            return solution
        image = np.einsum("ij,j->i", matrix, direction)  # No BLAS, so no threads.
        length = left / (direction @ image)
        solution += length * direction
        residual = residual - length * image
        scaled = residual / diagonal
        before, left = left, residual @ scaled
        direction = scaled + left / before * direction
    return None


MAX_STEPS = 200


def fit(pairs: Pairs, start: FloatArray, fixed: BoolArray) -> FloatArray:
    """Strengths for strongly connected pairs. The `fixed` models, at least one, keep `start`."""
    strength: FloatArray = fit_many(pairs, pairs.wins[None], pairs.losses[None], start, fixed)[0]
    return strength


def only_first(size: int) -> BoolArray:
    """Marks the first model, which is held fixed where no anchor sets the scale."""
    return np.equal(np.arange(size), 0)


def fit_with_imagined_tie(wins: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Strengths and their covariance from a matrix of wins, with the first model at 0.

    One imagined tie for each model keeps them finite.
    """
    size = len(wins)
    low, high = np.triu_indices(size, 1)
    wins = wins + 0.5 / (size - 1)
    pairs = Pairs(size, low, high, wins[low, high], wins[high, low])
    strength = fit(pairs, np.zeros(size), only_first(size))
    return strength, inverse_information(pairs, strength, only_first(size))


def fit_many(
    pairs: Pairs,
    wins: FloatArray,
    losses: FloatArray,
    start: FloatArray,
    fixed: BoolArray,
    tolerance: float = 1e-7,
) -> FloatArray:
    """One fit for each row of `wins` and `losses`, all stepping together."""
    strength = np.tile(start, (len(wins), 1))
    moving = np.arange(len(wins))
    for _ in range(MAX_STEPS):
        step = _newton_step(pairs, wins[moving], losses[moving], strength[moving], ~fixed)
        # Shortening a step of reach r by log(1 + r) / r always raises a logistic likelihood
        # (Bach, 2010), so no line search is needed.
        reach = np.maximum(np.ptp(step, axis=1), 1e-300)
        strength[moving] += step * np.where(reach < 1, 1, np.log1p(reach) / reach)[:, None]
        moving = moving[~(reach < tolerance)]
        if not len(moving):
            return strength
    raise RankingError(f"the ratings did not converge in {MAX_STEPS} steps.")


def refit_many(
    pairs: Pairs,
    wins: FloatArray,
    losses: FloatArray,
    fitted: FloatArray,
    fixed: BoolArray,
    bread: FloatArray,
    tolerance: float,
) -> FloatArray:
    """As `fit_many`, for reweightings of the `pairs` that gave `fitted`.

    `bread`, the inverse information there, stands in for each row's own (the chord method), which
    saves a linear solve a step. A row whose steps do not halve is left to Newton's method.
    """
    total, spread = (wins + losses).T, pairs.design.T
    # A row with less weight on a pair has less curvature there, so its steps understate its error.
    enough = tolerance**2 * np.minimum((total / pairs.total[:, None]).min(axis=0), 1)
    won, expected = spread @ wins.T, total * win_chance(pairs, fitted)[:, None]
    strength = np.tile(fitted[:, None], len(wins))
    moving, allowed = np.arange(len(wins)), np.ones(len(wins))
    solved = np.zeros(len(wins), dtype=bool)
    for _ in range(MAX_STEPS):
        step = bread @ (won[:, moving] - spread @ expected)
        reach = np.ptp(step, axis=0)
        strength[:, moving] += step
        solved[moving] = reach < enough[moving]
        going = ~solved[moving] & (reach < allowed)
        if not going.any():
            break
        if not going.all():
            moving, total = moving[going], total[:, going]
        allowed = reach[going] / 2
        odds = np.exp(np.ascontiguousarray(strength[:, moving]) - np.ptp(fitted) / 2 - fitted.min())
        low = odds[pairs.low]
        expected = total * (low / (low + odds[pairs.high]))
    if not solved.all():
        rest = ~solved
        strength[:, rest] = fit_many(pairs, wins[rest], losses[rest], fitted, fixed, tolerance).T
    return strength.T


def _newton_step(
    pairs: Pairs, wins: FloatArray, losses: FloatArray, strength: FloatArray, free: BoolArray
) -> FloatArray:
    chance = scipy.special.expit(strength[:, pairs.low] - strength[:, pairs.high])
    expected = (wins + losses) * chance
    gradient = ((wins - expected) @ pairs.design) * free
    curvature = pairs.laplacian(expected * (1 - chance))
    held = np.flatnonzero(~free)
    curvature[:, held, :] = curvature[:, :, held] = 0
    curvature[:, held, held] = 1
    try:
        return solve(curvature, gradient)
    except np.linalg.LinAlgError:
        raise RankingError("the battle counts are too lopsided for the ratings to fit.") from None


def win_chance(pairs: Pairs, strength: FloatArray) -> FloatArray:
    """Each pair's chance that low wins, with a tie counted as half."""
    return scipy.special.expit(strength[pairs.low] - strength[pairs.high])


def information(pairs: Pairs, strength: FloatArray) -> FloatArray:
    chance = win_chance(pairs, strength)
    return pairs.laplacian(pairs.total * chance * (1 - chance))


def inverse_information(pairs: Pairs, strength: FloatArray, fixed: BoolArray) -> FloatArray:
    """The covariance that the model implies, which is zero for the fixed models."""
    free = np.ix_(~fixed, ~fixed)
    inverse = np.zeros((pairs.size, pairs.size))
    inverse[free] = np.linalg.inv(information(pairs, strength)[free])
    return inverse


def gap_variance(covariance: FloatArray) -> FloatArray:
    """The variance of the difference between every two models."""
    own = np.diag(covariance)
    return np.maximum(own + own[:, None] - 2 * covariance, 0)


def with_weak_prior(pairs: Pairs, circle: IntArray) -> Pairs:
    """Give each circle about one imagined tie, shared among the outsiders it met.

    A record of 10-0 is then read as 10.5-0.5. Pairs within a circle are left as they are.
    """
    low, high = circle[pairs.low], circle[pairs.high]
    crossing = np.where(low != high, pairs.total, 0)
    outside = np.bincount(low, crossing, pairs.size) + np.bincount(high, crossing, pairs.size)
    fewer = np.minimum(outside[low], outside[high])
    half_tie = np.divide(crossing, 2 * fewer, out=np.zeros(len(low)), where=crossing > 0)
    return replace(pairs, wins=pairs.wins + half_tie, losses=pairs.losses + half_tie)


def winless_last(strength: FloatArray, winless: BoolArray) -> FloatArray:
    """One loss to the leader would otherwise place a model second."""
    ceiling = strength[~winless].min() - 1 / POINTS_PER_LOGIT
    return np.where(winless, np.minimum(strength, ceiling), strength)
