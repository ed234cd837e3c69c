"""The independent units of evidence, and the covariance of the strengths that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from arena.battles.compact import Compact, picked, sums
from arena.battles.log import LOSS, OUTCOMES, TIE, WIN, Battles, add_up
from arena.battles.pairs import Pairs
from arena.fitting.bradley_terry import gap_variance, win_chance
from rl_core.progress import stepping
from rl_core.typing import BoolArray, FloatArray, IntArray

UNITS_PER_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Units:
    """`battles` is units by cells, which are the pairs' losses, ties and wins.

    The first `clusters` rows are clusters; the rest are single battles. Those with the same pair
    and outcome share a row, and `repeats` counts them.
    `independent` is the number of units of both kinds.
    """

    battles: "scipy.sparse.csr_array"
    repeats: FloatArray
    clusters: int

    @property
    def independent(self) -> float:
        return float(self.repeats.sum())

    def cluster_blocks(self) -> Iterator["scipy.sparse.csr_array"]:
        """The clusters' rows, few enough at a time that products with them stay small."""
        for start in stepping("intervals", range(0, self.clusters, UNITS_PER_BLOCK)):
            yield self.battles[start : min(start + UNITS_PER_BLOCK, self.clusters)]

    def singles(self) -> FloatArray:
        """Pairs by outcomes: the battles that are in no cluster."""
        counts = np.zeros(self.battles.shape[1])
        cells = self.battles.indices[self.battles.indptr[self.clusters] :]
        counts[cells] = self.repeats[self.clusters :]
        return counts.reshape(-1, OUTCOMES)


def count_units(battles: Battles, cluster: IntArray) -> Units:
    """Group the battles into independent units.

    `cluster` numbers each row's cluster; a row with -1 stands alone.
    """
    met, weight = battles.meetings, battles.weight
    cells, alone = met.counts.size, _alone(cluster, weight)
    loose = met.counts.ravel() if alone.all() else add_up(met.cell[alone], weight[alone], cells)
    singles = np.flatnonzero(loose).astype(np.int32)
    matrix = _by_unit(cluster, met.cell, weight, ~alone, cells, singles)
    clusters = matrix.shape[0] - len(singles)
    return Units(matrix, np.append(np.ones(clusters), loose[singles]), clusters)


def _alone(cluster: IntArray, weight: FloatArray) -> BoolArray:
    """Which rows stand alone.

    A cluster of one battle is a single battle, and pooling those keeps resampling cheap.
    """
    unnamed = cluster < 0
    if unnamed.all():
        return unnamed
    # Rows with no cluster pick the last entry, whatever it says.
    lone = sums(picked(cluster, ~unnamed), np.broadcast_to(1.0, (~unnamed).sum())) == 1
    return np.asarray(unnamed | (lone[cluster] & (weight == 1)))


def _by_unit(
    cluster: IntArray,
    cell: Compact,
    weight: FloatArray,
    rows: BoolArray,
    cells: int,
    singles: Compact,
) -> "scipy.sparse.csr_array":
    """Clusters, then singles, by cells. The sums do not depend on the order of the rows."""
    key, weight = picked(cluster, rows).astype(np.int64), picked(weight, rows)
    sizes = np.bincount(key)
    key *= cells
    key += picked(cell, rows)
    if (weight == 1).all():
        key.sort()
    else:
        order = np.lexsort((weight, key))
        key, weight = key[order], weight[order]
    key %= cells
    cell = np.concatenate([key, singles], dtype=np.int32, casting="unsafe")
    del key  # Or it would be held beside the weights.
    starts = np.cumsum(np.r_[0, sizes[sizes > 0], np.ones_like(singles)]).astype(np.int32)
    weight = np.concatenate([weight, np.ones(len(singles))])
    matrix = scipy.sparse.csr_array((weight, cell, starts), shape=(len(starts) - 1, cells))
    matrix.sum_duplicates()
    return matrix


# Cluster-robust covariance of the strengths (Liang and Zeger, 1986).

# About how many steps of a dense product take the time of one step of a sparse one.
DENSE_SPEED = 100


def sandwich(pairs: Pairs, units: Units, strength: FloatArray, bread: FloatArray) -> FloatArray:
    """The cluster-robust covariance of the strengths.

    `bread` is the inverse information at `strength`.
    """
    surprise = np.array([LOSS, TIE, WIN]) - win_chance(pairs, strength)[:, None]
    meat = pairs.laplacian((units.singles() * surprise**2).sum(axis=1))
    if units.clusters:
        score = _by_cell(pairs, surprise, -surprise)
        for block in units.cluster_blocks():
            meat += gram(block @ score)
    return bread @ meat @ bread


def gram(matrix: "scipy.sparse.csr_array") -> FloatArray:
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
    return bread @ pairs.laplacian(pairs.total * variance * share.clip(0, 1)) @ bread


def _cluster_concentration(pairs: Pairs, units: Units) -> FloatArray:
    """Each model's sum of squared cluster shares: 1 on one prompt, 1/n when even over n."""
    squares, sides = np.zeros(pairs.size), abs(pairs.design)
    if units.clusters:
        by_cell = _by_cell(pairs, 1.0, 1.0)
        for block in units.cluster_blocks():
            fought = block @ by_cell
            squares += np.bincount(fought.indices, fought.data**2, pairs.size)
    return np.asarray(squares / (pairs.total @ sides) ** 2)


def _by_cell(
    pairs: Pairs, low: FloatArray | float, high: FloatArray | float
) -> "scipy.sparse.csr_array":
    """Cells by models, with one value for a cell's low model and one for its high."""
    shape = (len(pairs.low), OUTCOMES, 2)
    values, models = np.empty(shape), np.empty(shape, dtype=np.int32)
    values[..., 0], values[..., 1] = low, high
    models[..., 0], models[..., 1] = pairs.low[:, None], pairs.high[:, None]
    starts = np.arange(0, values.size + 1, 2, dtype=np.int32)
    return scipy.sparse.csr_array(
        (values.ravel(), models.ravel(), starts), shape=(len(starts) - 1, pairs.size)
    )
