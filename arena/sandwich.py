"""Cluster-robust covariance of the strengths (Liang and Zeger, 1986)."""

import numpy as np
from scipy.sparse import csr_array

from arena.battles import LOSS, TIE, WIN
from arena.bradley_terry import gap_variance, win_chance
from arena.meetings import OUTCOMES
from arena.pairs import Pairs
from arena.units import Units
from rl_core.typing import FloatArray

# About how many steps of a dense product take the time of one step of a sparse one.
DENSE_SPEED = 100


def sandwich(pairs: Pairs, units: Units, strength: FloatArray, bread: FloatArray) -> FloatArray:
    """`bread` is the inverse information at `strength`."""
    surprise = np.array([LOSS, TIE, WIN]) - win_chance(pairs, strength)[:, None]
    meat = pairs.laplacian((units.singles() * surprise**2).sum(axis=1))
    if units.clusters:
        score = _by_cell(pairs, surprise, -surprise)
        for block in units.cluster_blocks():
            meat += gram(block @ score)
    return np.asarray(bread @ meat @ bread)


def gram(matrix: csr_array) -> FloatArray:
    """matrix.T @ matrix, by a dense product where the rows are full enough for that to pay."""
    rows, width = matrix.shape
    if DENSE_SPEED * (np.diff(matrix.indptr).astype(float) ** 2).sum() < rows * width**2:
        return np.asarray((matrix.T @ matrix).toarray())
    product, step = np.zeros((width, width)), max(1, 2_000_000 // width)
    for start in range(0, rows, step):
        dense = matrix[start : start + step].toarray()
        product += dense.T @ dense
    return product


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
    squares, sides = np.zeros(pairs.size), abs(pairs.design)
    if units.clusters:
        by_cell = _by_cell(pairs, 1.0, 1.0)
        for block in units.cluster_blocks():
            fought = block @ by_cell
            squares += np.bincount(fought.indices, fought.data**2, pairs.size)
    return np.asarray(squares / (pairs.total @ sides) ** 2)


def _by_cell(pairs: Pairs, low: FloatArray | float, high: FloatArray | float) -> csr_array:
    """Cells by models, with one value for a cell's low model and one for its high."""
    shape = (len(pairs.low), OUTCOMES, 2)
    values, models = np.empty(shape), np.empty(shape, dtype=np.int32)
    values[..., 0], values[..., 1] = low, high
    models[..., 0], models[..., 1] = pairs.low[:, None], pairs.high[:, None]
    starts = np.arange(0, values.size + 1, 2, dtype=np.int32)
    return csr_array((values.ravel(), models.ravel(), starts), shape=(len(starts) - 1, pairs.size))
