"""Every model's strength and uncertainty: the core exactly, then the others around it."""

from dataclasses import dataclass

import numpy as np

from arena.battles.log import Battles
from arena.battles.pairs import Connectivity, Pairs, connect, count_pairs
from arena.fitting.bradley_terry import (
    fit,
    information,
    inverse_information,
    only_first,
    with_weak_prior,
)
from arena.fitting.clusters import count_units
from arena.fitting.intervals import (
    IntervalMethod,
    Spread,
    cluster_codes,
    estimate_spread,
    normal_spread,
)
from arena.fitting.scale import Anchors, Centring, centre, centre_covariance
from rl_core.typing import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class Estimate:
    """Arrays over all models. A bound that the battles leave open is infinite."""

    strength: FloatArray
    links: Connectivity
    spread: Spread | None


def estimate(
    battles: Battles,
    anchors: Anchors,
    centring: Centring,
    how: IntervalMethod,
) -> Estimate:
    pairs = count_pairs(battles)
    links = connect(pairs, anchors.fixed)
    strength = _strengths(pairs, links, anchors, centring)
    if how.method == "none":
        return Estimate(strength, links, None)
    spread = anchor_spread(anchors)
    if (links.core & ~anchors.fixed).any():
        _add_fitted(spread, battles, strength, links.core, anchors, centring, how)
    if (links.main & ~links.core).any():
        add_provisional(spread, pairs, strength, links)
    return Estimate(strength, links, spread)


def _free_fit(pairs: Pairs, centring: Centring) -> FloatArray:
    return centre(fit(pairs, np.zeros(pairs.size), only_first(pairs.size)), centring)


def _strengths(
    pairs: Pairs, links: Connectivity, anchors: Anchors, centring: Centring
) -> FloatArray:
    strength, core = anchors.strength.copy(), links.core
    if anchors.fixed.any():
        strength[~anchors.fixed] = strength[anchors.fixed].mean()
        strength[core] = fit(pairs.among(core), strength[core], anchors.fixed[core])
    elif core.any():
        strength[core] = _free_fit(pairs.among(core), centring)
    softened = with_weak_prior(pairs, links.circle)
    for island in np.unique(links.island[~core]):
        on = links.island == island
        if core[on].any():
            strength[on] = fit(softened.among(on), strength[on], core[on])
        else:
            strength[on] = _free_fit(softened.among(on), "mean")
    return strength


def anchor_spread(anchors: Anchors) -> Spread:
    return Spread(anchors.lower.copy(), anchors.upper.copy(), np.diag(anchors.error**2))


def _add_fitted(
    spread: Spread,
    battles: Battles,
    strength: FloatArray,
    core: BoolArray,
    anchors: Anchors,
    centring: Centring,
    how: IntervalMethod,
) -> None:
    used, cluster, at = battles, cluster_codes(battles, how.cluster), np.arange(len(core))
    if anchors.fixed.any() or not core.all():
        # Battles between two anchors cannot move anything.
        settled = anchors.fixed[battles.a] & anchors.fixed[battles.b]
        rows = core[battles.a] & core[battles.b] & ~settled
        used, cluster = battles.with_columns(()).select(rows), cluster[rows]
        at = np.flatnonzero(battles.fought(rows))
    pairs, anchored, units = count_pairs(used), anchors.fixed[at], count_units(used, cluster)
    fixed, scale = (anchored, None) if anchored.any() else (only_first(len(at)), centring)
    own = estimate_spread(pairs, units, strength[at], fixed, scale, how)
    spread.lower[at[~anchored]] = own.lower[~anchored]
    spread.upper[at[~anchored]] = own.upper[~anchored]
    block = np.ix_(at, at)
    if anchored.any():
        spread.covariance[block] = _inherited(pairs, strength[at], fixed, spread.covariance[block])
    spread.covariance[block] += own.covariance


def add_provisional(
    spread: Spread, pairs: Pairs, strength: FloatArray, links: Connectivity
) -> None:
    main, core = links.main, links.core[links.main]
    softened, placed = with_weak_prior(pairs, links.circle).among(main), strength[main]
    block = np.ix_(main, main)
    beats = links.beats[block]
    if core.any():
        covariance = inverse_information(softened, placed, core)
        covariance += _inherited(softened, placed, core, spread.covariance[block])
        floored, capped = beats[:, core].any(axis=1), beats[core].any(axis=0)
    else:
        covariance = inverse_information(softened, placed, only_first(len(placed)))
        covariance = centre_covariance(covariance, placed, "mean")
        floored, capped = beats.all(axis=1), beats.all(axis=0)
    normal = normal_spread(placed, covariance)
    spread.covariance[block] = covariance
    spread.lower[main & ~links.core] = np.where(floored, normal.lower, -np.inf)[~core]
    spread.upper[main & ~links.core] = np.where(capped, normal.upper, np.inf)[~core]


def _inherited(
    pairs: Pairs, strength: FloatArray, fixed: BoolArray, covariance: FloatArray
) -> FloatArray:
    """The fixed models' covariance, and what of it passes to those fitted against them."""
    response = -inverse_information(pairs, strength, fixed) @ information(pairs, strength)
    follow = (np.eye(pairs.size) + response)[:, fixed]
    return follow @ covariance[np.ix_(fixed, fixed)] @ follow.T
