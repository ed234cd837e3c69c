"""The Bayesian bootstrap (Rubin, 1981): refit with a random positive weight on each unit.

Drawing with replacement drops a rare model's only loss in a third of the rounds, and its rating
is then infinite. A weight is never zero, so every round has a finite fit.
"""

import numpy as np

from arena.bradley_terry import refit_many
from arena.meetings import OUTCOMES
from arena.pairs import Pairs
from arena.progress import stepping
from arena.units import Units
from rl_core.typing import BoolArray, FloatArray

NUMBERS_PER_BATCH = 500_000
SMALLEST_WEIGHT = 1e-4
# Newton's method squares its error at each step, so this leaves about a hundredth of a point.
LAST_STEP = 1e-2


def bootstrap(
    pairs: Pairs,
    units: Units,
    strength: FloatArray,
    fixed: BoolArray,
    bread: FloatArray,
    rounds: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Rounds by models. `bread` is the inverse information at `strength`."""
    repeats = units.repeats
    batch = max(1, NUMBERS_PER_BATCH // max(pairs.size**2, len(repeats)))
    draws = []
    for done in stepping("bootstrap", range(0, rounds, batch)):
        count = min(batch, rounds - done)
        weight = rng.standard_gamma(repeats, size=(count, len(repeats)))
        np.maximum(weight, SMALLEST_WEIGHT * repeats, out=weight)
        counts = (units.battles.T @ weight.T).reshape(-1, OUTCOMES, count)
        half_ties = counts[:, 1] / 2
        wins, losses = (counts[:, 2] + half_ties).T, (counts[:, 0] + half_ties).T
        draws.append(refit_many(pairs, wins, losses, strength, fixed, bread, LAST_STEP))
    return np.concatenate(draws)


def normal_draws(covariance: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """Draws around zero from a covariance that may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    # The symmetric root is unique, so a seed gives the same draws with any linear algebra library.
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    return np.asarray(rng.standard_normal((count, len(values))) @ root)
