"""The independent units of evidence: whole prompts or voters, or else single battles."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from arena.battles import Battles
from arena.pairs import add_up, locate
from arena.typing import FloatArray, IntArray

OUTCOMES = 3


@dataclass(frozen=True, eq=False)
class Units:
    """Units by pairs. The first `clusters` rows are clusters; the rest are single battles.

    Single battles with the same pair and outcome share a row, and `repeats` counts them.
    `independent` is the number of units of both kinds.
    """

    wins: csr_array
    losses: csr_array
    repeats: FloatArray
    clusters: int

    @property
    def independent(self) -> float:
        return float(self.repeats.sum())


def count_units(battles: Battles, cluster: IntArray) -> Units:
    """`cluster` numbers each row's cluster; a row with -1 stands alone."""
    keys, pair, outcome = locate(battles)
    cells = OUTCOMES * len(keys)
    cell = OUTCOMES * pair + (2 * outcome).astype(np.intp)
    # A cluster of one battle is a single battle, and pooling those keeps resampling cheap.
    rows_in_cluster = np.bincount(cluster + 1)[cluster + 1]
    alone = (cluster < 0) | ((rows_in_cluster == 1) & (battles.weight == 1))

    named, member = np.unique(cluster[~alone], return_inverse=True)
    entries, entry = np.unique(member * cells + cell[~alone], return_inverse=True)
    singles, single = np.unique(cell[alone], return_inverse=True)

    unit = np.concatenate([entries // cells, len(named) + np.arange(len(singles))])
    unit_cell = np.concatenate([entries % cells, singles])
    count = np.ones(len(unit))
    count[: len(entries)] = add_up(entry, battles.weight[~alone], len(entries))
    share = unit_cell % OUTCOMES / 2
    at, shape = (unit, unit_cell // OUTCOMES), (len(named) + len(singles), len(keys))
    return Units(
        csr_array((count * share, at), shape=shape),
        csr_array((count * (1 - share), at), shape=shape),
        np.concatenate([np.ones(len(named)), add_up(single, battles.weight[alone], len(singles))]),
        len(named),
    )
