"""Strengths, coefficients and their uncertainty under style control."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from arena.anchors import Anchors
from arena.battles import Battles
from arena.bootstrap import LAST_STEP, SMALLEST_WEIGHT, normal_draws
from arena.connectivity import Connectivity, connect
from arena.errors import RankingError
from arena.estimate import Estimate, add_provisional, anchor_spread
from arena.intervals import (
    IntervalMethod,
    Spread,
    cluster_codes,
    few_clusters_factor,
    normal_spread,
    percentile_spread,
)
from arena.leaderboard import Coefficient
from arena.progress import stepping
from arena.provisional import with_weak_prior
from arena.sandwich import gram
from arena.scale import Centring, centre
from arena.style import Rows, Style, check_identified, fit_rows
from rl_core.typing import BoolArray, FloatArray, IntArray


def estimate_with_style(
    battles: Battles, style: Style, anchors: Anchors, centring: Centring, how: IntervalMethod
) -> tuple[Estimate, tuple[Coefficient, ...]]:
    """The coefficients come from the core alone, so a provisional model still moves nobody."""
    everything = Rows.of(battles, style.contrast, cluster_codes(battles, how.cluster))
    pairs, size = everything.pairs, len(battles.models)
    links = connect(pairs, anchors.fixed)
    inside = (links.core[pairs.low] & links.core[pairs.high])[everything.pair]
    if not inside.any():
        raise RankingError("every rating is provisional, so there is too little to control for.")
    rows = everything if inside.all() else everything.take(np.flatnonzero(inside))
    scale = None if anchors.fixed.any() else centring
    free = np.concatenate([links.core & ~anchors.fixed, np.ones(len(style.columns), dtype=bool)])
    start = np.zeros(len(free))
    if scale:
        free[links.core.argmax()] = False
    else:
        start[:size] = np.where(
            anchors.fixed, anchors.strength, anchors.strength[anchors.fixed].mean()
        )
    check_identified(rows, free, style.columns)
    fitted = _centred(fit_rows(rows, rows.weight, start, free), links.core, scale)
    if not inside.all():
        fitted = _place_others(everything.take(np.flatnonzero(~inside)), fitted, links)
    if how.method == "none":
        return Estimate(fitted[:size], links, None), _coefficients(style, fitted, None)
    own = _spread(rows, fitted, free, links.core, scale, how)
    spread, rated = anchor_spread(anchors), np.flatnonzero(links.core & ~anchors.fixed)
    spread.lower[rated], spread.upper[rated] = own.lower[rated], own.upper[rated]
    spread.covariance[np.ix_(rated, rated)] = own.covariance[np.ix_(rated, rated)]
    if (links.main & ~links.core).any():
        add_provisional(spread, pairs, fitted[:size], links)
    return Estimate(fitted[:size], links, spread), _coefficients(style, fitted, own)


def _centred(parameters: FloatArray, core: BoolArray, scale: Centring | None) -> FloatArray:
    centred, at = parameters.copy(), np.flatnonzero(core)
    if scale:
        centred[..., at] = centre(parameters[..., at], scale)
    return centred


def _place_others(rows: Rows, parameters: FloatArray, links: Connectivity) -> FloatArray:
    softened = rows.with_ties(with_weak_prior(rows.pairs, links.circle).total - rows.pairs.total)
    islands = [np.flatnonzero(links.island == i) for i in np.unique(links.island[~links.main])]
    free = np.zeros(len(parameters), dtype=bool)
    free[np.flatnonzero(~links.core)] = True
    free[[members[0] for members in islands]] = False
    placed = fit_rows(softened, softened.weight, parameters, free)
    for members in islands:
        placed[members] = centre(placed[members], "mean")
    return placed


def _spread(
    rows: Rows,
    fitted: FloatArray,
    free: BoolArray,
    core: BoolArray,
    scale: Centring | None,
    how: IntervalMethod,
) -> Spread:
    chance = expit(rows.log_odds(fitted))
    variance = rows.weight * chance * (1 - chance)
    bread, block = np.zeros((len(free), len(free))), np.ix_(free, free)
    bread[block] = np.linalg.inv(rows.gram(variance)[block])
    unit, repeats = _units(rows)
    unseen = bread @ rows.gram(variance * _absorbed_share(rows, variance, bread)) @ bread
    widen = few_clusters_factor(repeats.sum()) if how.cluster else 1.0
    if how.rounds is None:
        covariance = widen**2 * bread @ _meat(rows, rows.outcome - chance) @ bread + unseen
        shift = _centring_slope(fitted, core, scale)
        return normal_spread(fitted, shift @ covariance @ shift.T)
    rng = np.random.default_rng(how.seed)
    refits = np.empty((how.rounds, len(fitted)))
    for turn in stepping("bootstrap", range(how.rounds)):
        luck = np.maximum(rng.standard_gamma(repeats) / repeats, SMALLEST_WEIGHT)
        refits[turn] = fit_rows(rows, rows.weight * luck[unit], fitted, free, LAST_STEP)
    draws = fitted + widen * (refits - fitted) + normal_draws(unseen, how.rounds, rng)
    return percentile_spread(fitted, _centred(draws, core, scale))


def _units(rows: Rows) -> tuple[IntArray, FloatArray]:
    """Each row's independent unit, and how many units each stands for."""
    alone = rows.cluster < 0
    used = np.bincount(rows.cluster[~alone]) > 0
    unit = used.sum() + np.cumsum(alone) - 1
    unit[~alone] = (np.cumsum(used) - 1)[rows.cluster[~alone]]
    return unit, np.concatenate([np.ones(used.sum()), rows.weight[alone]])


def _by_cluster(rows: Rows, values: FloatArray) -> csr_array:
    """Clusters by rows, to add `values` up within each cluster."""
    at = np.flatnonzero(rows.cluster >= 0)
    shape = (int(rows.cluster.max()) + 1, len(values))
    return csr_array((values[at], (rows.cluster[at], at)), shape=shape)


def _meat(rows: Rows, surprise: FloatArray) -> FloatArray:
    meat = rows.gram(np.where(rows.cluster < 0, rows.weight * surprise**2, 0))
    if rows.cluster.max() >= 0:
        score = _by_cluster(rows, rows.weight * surprise) @ rows.design
        meat += gram(score)
    return meat


def _absorbed_share(rows: Rows, variance: FloatArray, bread: FloatArray) -> FloatArray:
    """As `arena.sandwich.absorbed`: what the fit took up of each battle's variance."""
    low, high, size = rows.pairs.low, rows.pairs.high, rows.pairs.size
    gap = (bread[low, low] + bread[high, high] - 2 * bread[low, high])[rows.pair]
    cross = 2 * (bread[size:, low] - bread[size:, high])
    for i, covariate in enumerate(rows.x):
        gap += covariate * (cross[i][rows.pair] + bread[size + i, size:] @ rows.x)
    share = variance / rows.weight * gap
    if rows.cluster.max() >= 0:
        sides = abs(rows.pairs.design)
        fought = _by_cluster(rows, rows.weight) @ sides[rows.pair]
        total = np.maximum(rows.by_pair(rows.weight) @ sides, 1e-100)
        crowding = fought.multiply(fought).sum(axis=0) / total**2
        share = np.maximum(share, np.maximum(crowding[low], crowding[high])[rows.pair])
    return np.asarray(share.clip(0, 1))


def _centring_slope(fitted: FloatArray, core: BoolArray, scale: Centring | None) -> FloatArray:
    slope, at = np.eye(len(fitted)), np.flatnonzero(core)
    if scale:
        pull = np.ones(len(at)) if scale == "mean" else np.exp(fitted[at])
        slope[np.ix_(at, at)] -= pull / pull.sum()
    return slope


def _coefficients(
    style: Style, fitted: FloatArray, spread: Spread | None
) -> tuple[Coefficient, ...]:
    found = []
    for i, (a, b) in enumerate(style.columns, -len(style.columns)):
        bounds = (float(spread.lower[i]), float(spread.upper[i])) if spread else (None, None)
        found.append(Coefficient(a, b, float(fitted[i]), *bounds))
    return tuple(found)
