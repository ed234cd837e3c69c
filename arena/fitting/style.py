"""Bradley-Terry with covariates such as answer length: strengths, coefficients and intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import scipy

from arena.battles.log import Battles
from arena.battles.pairs import Connectivity, connect, count_pairs
from arena.errors import RankingError
from arena.fitting.bradley_terry import MAX_STEPS, fit, with_weak_prior
from arena.fitting.clusters import gram
from arena.fitting.estimate import Estimate, add_provisional, anchor_spread
from arena.fitting.intervals import (
    LAST_STEP,
    SMALLEST_WEIGHT,
    IntervalMethod,
    Spread,
    cluster_codes,
    draws_around,
    few_clusters_factor,
    normal_spread,
    percentile_spread,
)
from arena.fitting.scale import Anchors, Centring, centre
from arena.fitting.style_rows import Block, Gram, PerRow, Projection, Rows
from arena.ranking.leaderboard import Coefficient
from rl_core.progress import stepping
from rl_core.typing import BoolArray, FloatArray

# A covariate that leaves less than this share of its variation unexplained is not identified.
LEAST_OWN_VARIATION = 1e-9
# A step that moves no log odds by more than this changes the curvature by no larger a share.
SAME_CURVATURE = 0.01
DECISIVE = (
    "where the control columns differ they decide the battles outright, so the fit has no end. "
    "Control for a property of the answers, such as length, and not for the score."
)


@dataclass(frozen=True, eq=False)
class Style:
    """`contrast` is battles by pairs of `columns`, and is positive where side a has more."""

    columns: tuple[tuple[str, str], ...]
    contrast: FloatArray


def contrast(a: FloatArray, b: FloatArray) -> FloatArray:
    """(a - b) / (a + b), not centred, so that ratings are those at equal amounts."""
    total = a / 2 + b / 2
    return np.divide(a / 2 - b / 2, total, out=np.zeros(len(a)), where=total != 0)


def fit_rows(rows: Rows, start: FloatArray, free: BoolArray, tolerance: float = 1e-7) -> FloatArray:
    """The maximum-likelihood parameters. Those that are not `free` keep `start`."""
    parameters, reach = start.copy(), np.inf
    for _ in range(MAX_STEPS // 2):
        log_odds, gradient = rows.log_odds(parameters), Projection(rows)
        afresh = reach > SAME_CURVATURE
        if afresh:
            curvature = Gram(rows)
        for block in rows.blocks:
            odds = np.exp(log_odds(block).clip(-700, 700))
            against = 1 / (1 + odds)
            # Not 1 - against, which rounds to 0 and would pass a runaway fit as converged.
            chance = odds * against
            surprise = block.outcome * against - (1 - block.outcome) * chance
            gradient.add(block, block.weight * surprise)
            if afresh:
                curvature.add(block, block.weight * chance * against)
        step = np.zeros(len(start))
        try:
            step[free] = np.linalg.solve(
                curvature.matrix()[np.ix_(free, free)], gradient.vector()[free]
            )
        except np.linalg.LinAlgError:
            break
        reach = rows.reach(step, enough=min(1, reach / 2))
        if not np.isfinite(reach):
            break
        parameters += step if reach < 1 else step * np.log1p(reach) / reach
        if reach < tolerance:
            return parameters
    raise RankingError(DECISIVE)


def check_identified(rows: Rows, free: BoolArray, columns: tuple[tuple[str, str], ...]) -> None:
    gram, known = rows.gram(lambda block: block.weight), free.copy()
    known[rows.pairs.size :] = False
    for i, (a, b) in enumerate(columns, rows.pairs.size):
        if not gram[i, i]:
            raise RankingError(f"{a} equals {b} in every rated battle, so it controls for nothing.")
        explained = gram[i, known] @ np.linalg.solve(gram[np.ix_(known, known)], gram[known, i])
        if 1 - explained / gram[i, i] < LEAST_OWN_VARIATION:
            raise RankingError(
                f"{a}:{b} follows from which models met, or from the other controls, "
                "so its effect cannot be told from theirs."
            )
        known[i] = True


def estimate_with_style(
    battles: Battles, style: Style, anchors: Anchors, centring: Centring, how: IntervalMethod
) -> tuple[Estimate, tuple[Coefficient, ...]]:
    """Fit the strengths together with the style's coefficients.

    The coefficients come from the core alone, so a provisional model still moves nobody.
    """
    pairs, size = count_pairs(battles), len(battles.models)
    links = connect(pairs, anchors.fixed)
    inside = links.core[pairs.low] & links.core[pairs.high]
    if not inside.any():
        raise RankingError("every rating is provisional, so there is too little to control for.")
    cluster = cluster_codes(battles, how.cluster)
    rows = Rows.of(battles, style.contrast, cluster, inside)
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
    # The fit without controls is near, and takes no pass over the battles.
    core = np.flatnonzero(links.core)
    start[core] = fit(pairs.among(links.core), start[core], ~free[core])
    fitted = _centred(fit_rows(rows, start, free), links.core, scale)
    if not inside.all():
        fitted = _place_others(Rows.of(battles, style.contrast, cluster, ~inside), fitted, links)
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
    placed = fit_rows(softened, parameters, free)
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
    log_odds = rows.log_odds(fitted)

    def variance(block: Block) -> FloatArray:
        chance = scipy.special.expit(log_odds(block))
        return chance * (1 - chance)

    bread, at = np.zeros((len(free), len(free))), np.ix_(free, free)
    bread[at] = np.linalg.inv(rows.gram(lambda block: block.weight * variance(block))[at])
    crowding, units = _crowding(rows) if how.cluster else (np.zeros(rows.pairs.size), 0.0)
    unseen = bread @ _absorbed(rows, variance, bread, crowding) @ bread
    widen = few_clusters_factor(units) if how.cluster else 1.0
    if how.rounds is None:
        meat = _meat(rows, lambda block: block.outcome - scipy.special.expit(log_odds(block)))
        covariance = widen**2 * bread @ meat @ bread + unseen
        shift = _centring_slope(fitted, core, scale)
        return normal_spread(fitted, shift @ covariance @ shift.T)
    rng = np.random.default_rng(how.seed)
    resampled = _reweighted(rows, how.rounds, rng)
    refits = np.array([fit_rows(each, fitted, free, LAST_STEP) for each in resampled])
    draws = draws_around(fitted, refits, widen, unseen, rng)
    return percentile_spread(fitted, _centred(draws, core, scale))


def _reweighted(rows: Rows, rounds: int, rng: np.random.Generator) -> Iterator[Rows]:
    """The rows with a random weight on each cluster, and on each battle that is in none."""
    blocks = list(rows.blocks)
    cluster = np.concatenate([block.cluster for block in blocks])
    opens = (cluster < 0) | (np.diff(cluster, prepend=-1) > 0)
    repeats = np.where(cluster < 0, np.concatenate([block.weight for block in blocks]), 1)[opens]
    units = np.split(np.cumsum(opens) - 1, np.cumsum([len(block.pair) for block in blocks])[:-1])
    for _ in stepping("bootstrap", range(rounds)):
        luck = np.maximum(rng.standard_gamma(repeats) / repeats, SMALLEST_WEIGHT)
        drawn = zip(blocks, units, strict=True)
        yield replace(rows, blocks=[replace(b, weight=b.weight * luck[unit]) for b, unit in drawn])


def _meat(rows: Rows, surprise: PerRow) -> FloatArray:
    alone = replace(rows, blocks=takewhile(lambda block: block.cluster[0] < 0, rows.blocks))
    meat = alone.gram(lambda block: (block.cluster < 0) * block.weight * surprise(block) ** 2)
    for score in rows.by_cluster(lambda block: block.weight * surprise(block), rows.design):
        meat += gram(score)
    return meat


def _crowding(rows: Rows) -> tuple[FloatArray, float]:
    """Each model's sum of squared cluster shares, and the number of independent units."""
    sides, size = abs(rows.pairs.design), rows.pairs.size
    by_pair, squares, units = np.zeros(len(rows.pairs.low)), np.zeros(size), 0.0
    for block in rows.blocks:
        np.add.at(by_pair, block.pair, block.weight)
        units += block.weight[block.cluster < 0].sum()
    for fought in rows.by_cluster(lambda block: block.weight, lambda block: sides[block.pair]):
        squares += np.bincount(fought.indices, fought.data**2, size)
        units += fought.shape[0]
    return squares / np.maximum(by_pair @ sides, 1e-100) ** 2, units


def _absorbed(rows: Rows, variance: PerRow, bread: FloatArray, crowding: FloatArray) -> FloatArray:
    """As `clusters.absorbed`: the information in what the fit took up of each battle."""
    low, high, size = rows.pairs.low, rows.pairs.high, rows.pairs.size
    between = bread[low, low] + bread[high, high] - 2 * bread[low, high]
    cross = 2 * (bread[size:, low] - bread[size:, high])
    least = np.maximum(crowding[low], crowding[high])

    def taken_up(block: Block) -> FloatArray:
        reply = cross.take(block.pair, axis=1) + np.einsum(
            "ij,jk->ik", bread[size:, size:], block.x
        )
        own, gap = variance(block), between[block.pair] + np.einsum("ij,ij->j", block.x, reply)
        return np.asarray(block.weight * own * np.maximum(own * gap, least[block.pair]).clip(0, 1))

    return rows.gram(taken_up)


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
