"""Battles counted once per pair of models, and which models that gives a finite rating."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from arena.battles.compact import blocks
from arena.battles.log import Battles, add_up
from rl_core.typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each pair that met, low < high. `wins` are low's, with a tie as half a win."""

    size: int
    low: IntArray
    high: IntArray
    wins: FloatArray
    losses: FloatArray

    @property
    def total(self) -> FloatArray:
        return self.wins + self.losses

    @cached_property
    def design(self) -> "scipy.sparse.csr_array":
        """Pairs by models: +1 for low and -1 for high."""
        count = len(self.low)
        models = np.column_stack([self.low, self.high]).ravel().astype(np.int32)
        signs = np.tile([1.0, -1.0], count)
        starts = 2 * np.arange(count + 1, dtype=np.int32)
        return scipy.sparse.csr_array((signs, models, starts), shape=(count, self.size))

    def among(self, members: BoolArray) -> "Pairs":
        """The pairs within `members`, who are numbered afresh."""
        keep = members[self.low] & members[self.high]
        code = np.cumsum(members) - 1
        low, high = code[self.low[keep]], code[self.high[keep]]
        return Pairs(int(members.sum()), low, high, self.wins[keep], self.losses[keep])

    def laplacian(self, weight: FloatArray) -> FloatArray:
        """design.T @ diag(weight) @ design, for each row of `weight`."""
        matrix = np.zeros((*weight.shape[:-1], self.size, self.size))
        matrix[..., self.low, self.high] = matrix[..., self.high, self.low] = -weight
        diagonal = np.arange(self.size)
        matrix[..., diagonal, diagonal] = -matrix.sum(axis=-1)
        return matrix


def count_pairs(battles: Battles) -> Pairs:
    size, met = len(battles.models), battles.meetings
    losses, ties, wins = met.counts.T
    return Pairs(size, met.keys // size, met.keys % size, wins + ties / 2, losses + ties / 2)


def count_records(battles: Battles) -> FloatArray:
    """Models by wins, losses and ties."""
    size, met = len(battles.models), battles.meetings
    model, (losses, ties, wins) = np.concatenate(np.divmod(met.keys, size)), met.counts.T
    kinds = ((wins, losses), (losses, wins), (ties, ties))
    return np.column_stack([add_up(model, np.concatenate(kind), size) for kind in kinds])


# Which models have a finite rating.
#
# A maximum-likelihood rating exists only among models joined by chains of wins in both
# directions (Ford, 1957). A tie is a link both ways.

# Up to here dense products find the chains at once, and SciPy's graphs are slow to import.
FEW_MODELS = 200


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
    """Find which models are linked by chains of wins.

    The core is the circle that holds the anchors, or else the largest.
    """
    ring = np.flatnonzero(anchored)
    won, lost = pairs.wins > 0, pairs.losses > 0
    winner = np.concatenate([pairs.low[won], pairs.high[lost], ring])
    loser = np.concatenate([pairs.high[won], pairs.low[lost], np.roll(ring, 1)])
    find = _by_products if pairs.size <= FEW_MODELS else _by_search
    circle, island, beats = find(winner, loser, pairs.size)
    member = ring[0] if len(ring) else _member_of_largest(pairs, circle, island)
    core = circle == circle[member]
    if core.sum() == 1 and not len(ring):
        core[:] = False
    return Connectivity(circle, island, core, island == island[member], beats)


def circles(start: IntArray, end: IntArray, size: int) -> IntArray:
    """Labels of the strongly connected sets of a directed graph."""
    graph = scipy.sparse.csr_array((size, size))
    for at in blocks(len(start)):
        graph = graph + win_graph(start[at], end[at], size)
    if size <= FEW_MODELS:
        winner, loser = graph.nonzero()
        return _by_products(winner.astype(np.intp), loser.astype(np.intp), size)[0]
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph, connection="strong")[1].astype(np.intp)


def _by_products(
    winner: IntArray, loser: IntArray, size: int
) -> tuple[IntArray, IntArray, BoolArray]:
    won = np.eye(size, dtype=bool)
    won[winner, loser] = True
    beats = _closure(won)
    return _labels(beats & beats.T), _labels(_closure(beats | beats.T)), beats


def _closure(reach: BoolArray) -> BoolArray:
    """Each product doubles the length of the chains that are known."""
    while not reach.all():
        steps = reach.astype(np.float32)
        further = steps @ steps > 0
        if np.array_equal(further, reach):
            break
        reach = further
    return reach


def _labels(together: BoolArray) -> IntArray:
    return np.unique(together.argmax(axis=1), return_inverse=True)[1]


def _by_search(
    winner: IntArray, loser: IntArray, size: int
) -> tuple[IntArray, IntArray, BoolArray]:
    from scipy.sparse.csgraph import connected_components, shortest_path

    graph = win_graph(winner, loser, size)
    count, strong = connected_components(graph, connection="strong")
    circle = strong.astype(np.intp)
    island = connected_components(graph, connection="weak")[1].astype(np.intp)
    chains = shortest_path(win_graph(circle[winner], circle[loser], count), unweighted=True)
    return circle, island, np.isfinite(chains)[np.ix_(circle, circle)]


def win_graph(start: IntArray, end: IntArray, size: int) -> "scipy.sparse.csr_array":
    """A directed graph of the models, with an edge from each `start` to its `end`."""
    return scipy.sparse.csr_array((np.ones(len(start)), (start, end)), shape=(size, size))


def _member_of_largest(pairs: Pairs, circle: IntArray, island: IntArray) -> int:
    """Between circles of one size, the one with more battles; then the first by name."""
    fought = np.bincount(circle, pairs.total @ abs(pairs.design))[circle]
    keys = (-fought, -np.bincount(island)[island], -np.bincount(circle)[circle])
    return int(np.lexsort(keys)[0])
