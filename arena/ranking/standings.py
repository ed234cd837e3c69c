"""From an estimate to the rows of a leaderboard, with their rank ranges and tiers."""

import math

import numpy as np
from numpy.typing import NDArray

from arena.battles.log import Battles
from arena.battles.pairs import count_records
from arena.fitting.bradley_terry import gap_variance, winless_last
from arena.fitting.estimate import Estimate
from arena.fitting.intervals import normal_draws
from arena.fitting.scale import to_rating
from arena.ranking.leaderboard import Standing, Status
from rl_core.confidence import ALPHA, Z, bonferroni
from rl_core.typing import BoolArray, FloatArray, IntArray

# Rank ranges and tiers from simultaneous intervals on all differences (Mogstad et al., 2024).

DRAWS = 4000
# Beyond this, simulating every pair is slow and gains little on Bonferroni's bound.
SIMULATED_MODELS = 150
SAME = 1e-7

Singles = NDArray[np.float32]


def clearly_better(strength: FloatArray, covariance: FloatArray) -> BoolArray:
    """[i, j]: i is better than j. All such claims hold together with 95% confidence."""
    error = np.sqrt(gap_variance(covariance))
    return strength[:, None] - strength > _critical(covariance, error) * error + SAME


def _critical(covariance: FloatArray, error: FloatArray) -> float:
    size = len(covariance)
    if size < 3:
        return Z
    most = bonferroni(size * (size - 1) / 2)
    if size > SIMULATED_MODELS:
        return most
    draws = normal_draws(covariance, DRAWS, np.random.default_rng(0)).T.astype(np.float32, "C")
    scale = np.divide(1, error, out=np.zeros_like(error), where=error > SAME).astype(np.float32)
    return float(np.clip(np.quantile(_largest_gaps(draws, scale), 1 - ALPHA), Z, most))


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


def rank_ranges(better: BoolArray, rank: IntArray, assumed: BoolArray) -> tuple[IntArray, IntArray]:
    """Each model's best and worst possible rank.

    `assumed` marks, as `better` does, the models that are taken to be below without proof.
    """
    best, worst = 1 + better.sum(axis=0), len(rank) - (better | assumed).sum(axis=1)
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


#: A model is rarely seen below this many battles, and below a third of the busiest model's.
ENOUGH_BATTLES = 30
#: This many rarely seen models widen a range by only a few places, so they are left alone.
FEW_RARE = 10


def rarely_seen(battles: Battles, ranked: BoolArray) -> BoolArray:
    """In a sparse log, the `ranked` models that would each add a place to everybody's range."""
    fought = count_records(battles).sum(axis=1)
    rare: BoolArray = ranked & (fought < min(ENOUGH_BATTLES, fought[ranked].max() / 3))
    return rare if rare.sum() > FEW_RARE and (ranked & ~rare).sum() > 1 else np.zeros_like(rare)


def separations(fitted: Estimate, listed: BoolArray, rare: BoolArray) -> BoolArray | None:
    """[i, j]: i is clearly better than j. None without intervals.

    Claims between well-seen models allow only for the number of such claims.
    """
    if fitted.spread is None:
        return None
    main = fitted.links.main & listed
    better = np.zeros_like(fitted.links.beats)
    for among in (main, main & ~rare) if rare.any() else (main,):
        block = np.ix_(among, among)
        better[block] = clearly_better(fitted.strength[among], fitted.spread.covariance[block])
    # Without a chain of wins from i to j, only the prior says that i is ahead.
    return better & fitted.links.beats


def standings(
    battles: Battles,
    fitted: Estimate,
    better: BoolArray | None,
    fixed: BoolArray,
    listed: BoolArray,
    rare: BoolArray,
) -> tuple[Standing, ...]:
    links, record = fitted.links, count_records(battles)
    winless = (record[:, 0] + record[:, 2] == 0) & ~links.core
    strength = fitted.strength.copy()
    strength[links.main] = winless_last(strength[links.main], winless[links.main])
    rating, group = to_rating(strength), _groups(fitted)
    lower, upper = _bounds(fitted)
    rank, best, worst, tier = _places(fitted, strength, better, listed, rare)
    rows = [
        Standing(
            name=name,
            rating=float(rating[i]),
            ci_lower=float(lower[i]) if math.isfinite(lower[i]) else None,
            ci_upper=float(upper[i]) if math.isfinite(upper[i]) else None,
            rank=int(rank[i]) or None,
            rank_best=int(best[i]) or None,
            rank_worst=int(worst[i]) or None,
            tier=int(tier[i]) or None,
            wins=tally(record[i, 0]),
            losses=tally(record[i, 1]),
            ties=tally(record[i, 2]),
            status=_status(links.core[i], links.main[i]),
            fixed=bool(fixed[i]),
            group=int(group[i]) or None,
        )
        for i, name in enumerate(battles.models)
        if listed[i]
    ]
    return tuple(sorted(rows, key=lambda row: (row.group or 0, -row.rating, row.name)))


def tally(count: float) -> int | float:
    rounded = round(float(count), 6)
    return int(rounded) if rounded.is_integer() else rounded


def _status(core: bool, main: bool) -> Status:
    if core:
        return "ok"
    return "provisional" if main else "disconnected"


def _bounds(fitted: Estimate) -> tuple[FloatArray, FloatArray]:
    if fitted.spread is None:
        unknown = np.full(len(fitted.strength), np.inf)
        return -unknown, unknown
    return to_rating(fitted.spread.lower), to_rating(fitted.spread.upper)


def _places(
    fitted: Estimate,
    strength: FloatArray,
    better: BoolArray | None,
    listed: BoolArray,
    rare: BoolArray,
) -> IntArray:
    """Rank, best rank, worst rank and tier by models, with 0 where there is none."""
    main, core = fitted.links.main & listed, fitted.links.core & listed
    places = np.zeros((4, len(strength)), dtype=np.intp)
    rank = places[0]
    rank[main] = ranks(strength[main])
    if better is not None and fitted.spread is not None:
        # A rarely seen model that is rated under a well-seen one's interval is taken to be below.
        assumed = ~rare[:, None] & rare & (strength < fitted.spread.lower[:, None])
        block = np.ix_(main, main)
        places[1:3, main] = rank_ranges(better[block], rank[main], assumed[block])
        places[3, core] = tiers(better[np.ix_(core, core)], rank[core])
    return places


def _groups(fitted: Estimate) -> IntArray:
    apart = ~fitted.links.main
    group = np.zeros(len(apart), dtype=np.intp)
    group[apart] = 1 + np.unique(fitted.links.island[apart], return_inverse=True)[1]
    return group
