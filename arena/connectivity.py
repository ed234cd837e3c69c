"""Which models have a finite rating.

A maximum-likelihood rating exists only among models joined by chains of wins in both
directions (Ford, 1957). A tie is a link both ways.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from arena.pairs import Pairs
from arena.typing import BoolArray, IntArray


@dataclass(frozen=True, eq=False)
class Connectivity:
    """`circle` labels strongly connected sets and `island` those joined by any battles.

    `core` marks the models with exact ratings, and `main` the island they are on.
    """

    circle: IntArray
    island: IntArray
    core: BoolArray
    main: BoolArray
    beats: BoolArray  # [i, j]: a chain of wins and ties leads from i to j.


def connect(pairs: Pairs, anchored: BoolArray) -> Connectivity:
    """The core is the circle that holds the anchors, or else the largest."""
    ring = np.flatnonzero(anchored)
    won, lost = pairs.wins > 0, pairs.losses > 0
    winner = np.concatenate([pairs.low[won], pairs.high[lost], ring])
    loser = np.concatenate([pairs.high[won], pairs.low[lost], np.roll(ring, 1)])
    graph = _graph(winner, loser, pairs.size)
    circles, strong = connected_components(graph, connection="strong")
    circle = strong.astype(np.intp)
    island = connected_components(graph, connection="weak")[1].astype(np.intp)
    chains = shortest_path(_graph(circle[winner], circle[loser], circles), unweighted=True)
    member = ring[0] if len(ring) else _member_of_largest(pairs, circle, island)
    core = circle == circle[member]
    if core.sum() == 1 and not len(ring):
        core[:] = False
    beats = np.isfinite(chains)[np.ix_(circle, circle)]
    return Connectivity(circle, island, core, island == island[member], beats)


def _graph(start: IntArray, end: IntArray, size: int) -> csr_array:
    return csr_array((np.ones(len(start)), (start, end)), shape=(size, size))


def _member_of_largest(pairs: Pairs, circle: IntArray, island: IntArray) -> int:
    """Between circles of one size, the one with more battles; then the first by name."""
    fought = np.bincount(circle, pairs.total @ abs(pairs.design))[circle]
    keys = (-fought, -np.bincount(island)[island], -np.bincount(circle)[circle])
    return int(np.lexsort(keys)[0])
