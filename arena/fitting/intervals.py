"""95% intervals for exactly fitted strengths: the bootstrap, and the choice of a method."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import scipy

from arena.battles.log import OUTCOMES, Battles
from arena.battles.pairs import Pairs
from arena.errors import RankingError
from arena.fitting.bradley_terry import inverse_information, refit_many
from arena.fitting.clusters import Units, absorbed, sandwich
from arena.fitting.scale import Centring, centre, centre_covariance
from rl_core.confidence import ALPHA, Z
from rl_core.progress import ahead, stepping
from rl_core.typing import BoolArray, FloatArray, IntArray

# The Bayesian bootstrap (Rubin, 1981): refit with a random positive weight on each unit.
#
# Drawing with replacement drops a rare model's only loss in a third of the rounds, and its rating
# is then infinite. A weight is never zero, so every round has a finite fit.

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

    def draw(done: int) -> FloatArray:
        weight = rng.standard_gamma(repeats, size=(min(batch, rounds - done), len(repeats)))
        return np.maximum(weight, SMALLEST_WEIGHT * repeats, out=weight)

    draws, starts = [], range(0, rounds, batch)
    for _, weight in zip(stepping("bootstrap", starts), ahead(map(draw, starts)), strict=True):
        counts = (units.battles.T @ weight.T).reshape(-1, OUTCOMES, len(weight))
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


MIN_PROMPTS = 30
MIN_ROUNDS, MAX_ROUNDS = 20, 100_000
BOOTSTRAP_BATTLES = 200_000
BOOTSTRAP_MODELS = 200

Method = Literal["auto", "bootstrap", "sandwich", "none"]


@dataclass(frozen=True)
class IntervalOptions:
    """`cluster` is a column, "none", or None for the prompt when there are enough prompts."""

    method: Method = "auto"
    cluster: str | None = None
    rounds: int = 1000
    seed: int = 0


@dataclass(frozen=True)
class IntervalMethod:
    """What was used. `cluster` is the column resampled, and `clusters` its distinct values."""

    method: Method
    cluster: str | None = None
    clusters: int | None = None
    rounds: int | None = None
    seed: int | None = None
    by_prompt: bool = False


@dataclass(frozen=True, eq=False)
class Spread:
    """How far strengths may be off: bounds for each, and the covariance for comparing them."""

    lower: FloatArray
    upper: FloatArray
    covariance: FloatArray


def choose_method(battles: Battles, options: IntervalOptions) -> IntervalMethod:
    _check(options)
    method = options.method
    if method == "none":
        return IntervalMethod(method)
    if method == "auto":
        small = battles.weight.sum() <= BOOTSTRAP_BATTLES
        method = "bootstrap" if small and len(battles.models) <= BOOTSTRAP_MODELS else "sandwich"
    cluster, clusters = _choose_cluster(battles, options.cluster)
    rounds, seed = (options.rounds, options.seed) if method == "bootstrap" else (None, None)
    by_prompt = cluster is not None and cluster == battles.roles.get("prompt")
    return IntervalMethod(method, cluster, clusters, rounds, seed, by_prompt)


def _check(options: IntervalOptions) -> None:
    if options.method not in get_args(Method):
        known = ", ".join(get_args(Method))
        raise RankingError(f"{options.method!r} is not an interval method. Use one of {known}.")
    if options.rounds < MIN_ROUNDS:
        raise RankingError(f"a 95% interval needs {MIN_ROUNDS} or more bootstrap rounds.")
    if options.rounds > MAX_ROUNDS:
        raise RankingError(f"the most bootstrap rounds is {MAX_ROUNDS:,}.")
    if options.seed < 0:
        raise RankingError("the seed cannot be negative.")


def _choose_cluster(battles: Battles, asked: str | None) -> tuple[str | None, int | None]:
    if asked is None:
        prompts = count_prompts(battles)
        return (battles.roles["prompt"], prompts) if prompts >= MIN_PROMPTS else (None, None)
    if asked.casefold() == "none":
        return None, None
    column = battles.column_name(asked)
    clusters = len(battles.labels(column).values)
    if clusters < 2:
        raise RankingError(f"{column} has fewer than two values, so it cannot be resampled.")
    return column, clusters


def count_prompts(battles: Battles) -> int:
    return len(battles.labels(battles.roles["prompt"]).values) if "prompt" in battles.roles else 0


def cluster_codes(battles: Battles, column: str | None) -> IntArray:
    if column is None:
        return np.broadcast_to(np.intp(-1), len(battles))
    return battles.labels(column).codes


def estimate_spread(
    pairs: Pairs,
    units: Units,
    strength: FloatArray,
    fixed: BoolArray,
    centring: Centring | None,
    how: IntervalMethod,
) -> Spread:
    """Bounds and covariance, by the bootstrap or the sandwich.

    `centring` is None where the fixed models are anchors, which set the scale themselves.
    """
    bread = inverse_information(pairs, strength, fixed)
    unseen = absorbed(pairs, units, strength, bread)
    widen = few_clusters_factor(units.independent) if units.clusters else 1.0
    if how.rounds is None:
        covariance = widen**2 * sandwich(pairs, units, strength, bread) + unseen
        if centring:
            covariance = centre_covariance(covariance, strength, centring)
        return normal_spread(strength, covariance)
    rng = np.random.default_rng(how.seed)
    refits = bootstrap(pairs, units, strength, fixed, bread, how.rounds, rng)
    draws = draws_around(strength, refits, widen, unseen, rng)
    if centring:
        draws = centre(draws, centring)
    return percentile_spread(strength, draws)


def draws_around(
    fitted: FloatArray,
    refits: FloatArray,
    widen: float,
    unseen: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Bootstrap draws, centred on the fit.

    A fit spreads ratings a little too far, and each refit does so again. That is taken out.
    """
    errors = widen * (refits - refits.mean(axis=0)) + normal_draws(unseen, len(refits), rng)
    return np.asarray(fitted + errors)


def percentile_spread(strength: FloatArray, draws: FloatArray) -> Spread:
    lower, upper = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    covariance = np.cov(draws, rowvar=False)
    return Spread(np.minimum(lower, strength), np.maximum(upper, strength), covariance)


def normal_spread(strength: FloatArray, covariance: FloatArray) -> Spread:
    margin = Z * np.sqrt(np.diag(covariance).clip(0))
    return Spread(strength - margin, strength + margin, covariance)


def few_clusters_factor(count: float) -> float:
    """Student's t in place of the normal, since the variance itself comes from few clusters."""
    if count < 2:
        return 1.0
    return float(scipy.special.stdtrit(count - 1, 1 - ALPHA / 2) / Z * np.sqrt(count / (count - 1)))
