"""Cluster-robust covariance of the strengths (Liang and Zeger, 1986)."""

import numpy as np
from scipy.sparse import diags_array

from arena.bradley_terry import gap_variance, win_chance
from arena.pairs import Pairs
from arena.typing import FloatArray
from arena.units import Units


def sandwich(pairs: Pairs, units: Units, strength: FloatArray, bread: FloatArray) -> FloatArray:
    """`bread` is the inverse information at `strength`."""
    chance = win_chance(pairs, strength)
    surprise = units.wins @ diags_array(1 - chance) - units.losses @ diags_array(chance)
    score = diags_array(np.sqrt(units.repeats)) @ surprise @ pairs.design
    return np.asarray(bread @ (score.T @ score).toarray() @ bread)


def absorbed(pairs: Pairs, units: Units, strength: FloatArray, bread: FloatArray) -> FloatArray:
    """The covariance that neither residuals nor resampling can see, since the fit took it up.

    A model with one tie, or seen on one prompt, is fitted perfectly and would look certain.
    Each pair gets back the share of its model variance that its leverage removed: nearly all
    in those cases, and next to nothing once a model has many independent battles.
    """
    chance = win_chance(pairs, strength)
    variance = chance * (1 - chance)
    leverage = variance * gap_variance(bread)[pairs.low, pairs.high]
    crowding = _cluster_concentration(pairs, units)
    share = np.maximum.reduce([leverage, crowding[pairs.low], crowding[pairs.high]])
    return np.asarray(bread @ pairs.laplacian(pairs.total * variance * share.clip(0, 1)) @ bread)


def _cluster_concentration(pairs: Pairs, units: Units) -> FloatArray:
    """Each model's sum of squared cluster shares: 1 on one prompt, 1/n when even over n."""
    sides = abs(pairs.design)
    fought = (units.wins + units.losses)[: units.clusters] @ sides
    squares = np.asarray(fought.multiply(fought).sum(axis=0))
    return np.asarray(squares / (pairs.total @ sides) ** 2)
