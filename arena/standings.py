"""From an estimate to the rows of a leaderboard."""

import math

import numpy as np

from arena.battles import Battles
from arena.estimate import Estimate
from arena.leaderboard import Standing, Status
from arena.pairs import count_records
from arena.provisional import winless_last
from arena.ranks import clearly_better, rank_ranges, ranks, tiers
from arena.scale import to_rating
from rl_core.typing import BoolArray, FloatArray, IntArray


def separations(fitted: Estimate, listed: BoolArray | None = None) -> BoolArray | None:
    """[i, j]: i is clearly better than j. None without intervals."""
    if fitted.spread is None:
        return None
    main = fitted.links.main if listed is None else fitted.links.main & listed
    block = np.ix_(main, main)
    better = np.zeros_like(fitted.links.beats)
    better[block] = clearly_better(fitted.strength[main], fitted.spread.covariance[block])
    # Without a chain of wins from i to j, only the prior says that i is ahead.
    return better & fitted.links.beats


def standings(
    battles: Battles,
    fitted: Estimate,
    better: BoolArray | None,
    fixed: BoolArray,
    listed: BoolArray,
) -> tuple[Standing, ...]:
    links, record = fitted.links, count_records(battles)
    winless = (record[:, 0] + record[:, 2] == 0) & ~links.core
    strength = fitted.strength.copy()
    strength[links.main] = winless_last(strength[links.main], winless[links.main])
    rating, group = to_rating(strength), _groups(fitted)
    lower, upper = _bounds(fitted)
    rank, best, worst, tier = _places(fitted, strength, better, listed)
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
    fitted: Estimate, strength: FloatArray, better: BoolArray | None, listed: BoolArray
) -> IntArray:
    """Rank, best rank, worst rank and tier by models, with 0 where there is none."""
    main, core = fitted.links.main & listed, fitted.links.core & listed
    places = np.zeros((4, len(strength)), dtype=np.intp)
    rank = places[0]
    rank[main] = ranks(strength[main])
    if better is not None:
        places[1:3, main] = rank_ranges(better[np.ix_(main, main)], rank[main])
        places[3, core] = tiers(better[np.ix_(core, core)], rank[core])
    return places


def _groups(fitted: Estimate) -> IntArray:
    apart = ~fitted.links.main
    group = np.zeros(len(apart), dtype=np.intp)
    group[apart] = 1 + np.unique(fitted.links.island[apart], return_inverse=True)[1]
    return group
