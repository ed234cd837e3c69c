"""The independent units of evidence: whole prompts or voters, or else single battles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from arena.battles import Battles
from arena.meetings import OUTCOMES, add_up
from arena.progress import stepping
from rl_core.typing import BoolArray, FloatArray, IntArray

UNITS_PER_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Units:
    """`battles` is units by cells, which are the pairs' losses, ties and wins.

    The first `clusters` rows are clusters; the rest are single battles. Those with the same pair
    and outcome share a row, and `repeats` counts them.
    `independent` is the number of units of both kinds.
    """

    battles: csr_array
    repeats: FloatArray
    clusters: int

    @property
    def independent(self) -> float:
        return float(self.repeats.sum())

    def cluster_blocks(self) -> Iterator[csr_array]:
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
    """`cluster` numbers each row's cluster; a row with -1 stands alone."""
    met, weight = battles.meetings, battles.weight
    cells, alone = met.counts.size, _alone(cluster, weight)
    if alone.all():
        loose, grouped = met.counts.ravel(), csr_array((0, cells))
    else:
        loose = add_up(met.cell[alone], weight[alone], cells)
        rows = ~alone if alone.any() else slice(None)
        grouped = _by_cluster(cluster[rows], met.cell[rows], weight[rows], cells)
    singles, clusters = np.flatnonzero(loose).astype(np.int32), grouped.shape[0]
    ends = grouped.nnz + np.arange(1, len(singles) + 1, dtype=np.int32)
    parts = (
        np.append(grouped.data, np.ones(len(singles))),
        np.append(grouped.indices, singles),
        np.append(grouped.indptr, ends),
    )
    return Units(
        csr_array(parts, shape=(clusters + len(singles), cells)),
        np.append(np.ones(clusters), loose[singles]),
        clusters,
    )


def _alone(cluster: IntArray, weight: FloatArray) -> BoolArray:
    """A cluster of one battle is a single battle, and pooling those keeps resampling cheap."""
    unnamed = cluster < 0
    if unnamed.all():
        return unnamed
    # Rows with no cluster pick the last entry, whatever it says.
    lone = np.bincount(cluster[~unnamed]) == 1
    return np.asarray(unnamed | (lone[cluster] & (weight == 1)))


def _by_cluster(
    cluster: IntArray, cell: NDArray[np.int32], weight: FloatArray, cells: int
) -> csr_array:
    """Clusters by cells, added up in an order that does not depend on that of the rows."""
    key = cluster.astype(np.int64)
    sizes = np.bincount(key)
    key *= cells
    key += cell
    if (weight == 1).all():
        key.sort()
        weight = np.ones(len(key))
    else:
        order = np.lexsort((weight, key))
        key, weight = key[order], weight[order]
    key %= cells
    starts = np.append(0, np.cumsum(sizes[sizes > 0])).astype(np.int32)
    matrix = csr_array((weight, key.astype(np.int32), starts), shape=(len(starts) - 1, cells))
    matrix.sum_duplicates()
    return matrix
