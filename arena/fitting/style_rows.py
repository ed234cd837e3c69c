"""Battles as the rows of a regression, and sums over them, a block at a time.

The parameters are the strengths followed by one coefficient a covariate. The design matrix is
never held whole, so a sum costs one pass over the battles and next to no memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.battles.compact import Compact, as_codes
from arena.battles.log import OUTCOMES, Battles
from arena.battles.pairs import Pairs, count_pairs
from rl_core.progress import ahead
from rl_core.typing import BoolArray, FloatArray, IntArray

# So many rows' intermediate results stay in the processor's cache.
BLOCK_ROWS = 32_768
# More rows than this are not copied, but fetched from the battles again at each pass.
KEPT_ROWS = 2_000_000


@dataclass(frozen=True, eq=False)
class Block:
    """Battles seen from the lower-numbered model. `x` is covariates by rows."""

    pair: IntArray
    outcome: FloatArray
    weight: FloatArray
    x: FloatArray
    cluster: IntArray


#: One number for each row of a block.
PerRow = Callable[[Block], FloatArray]


@dataclass(frozen=True, eq=False)
class Rows:
    """The blocks are in order of cluster, and can be gone through any number of times.

    `extent` has each covariate's largest size.
    """

    pairs: Pairs
    extent: FloatArray
    blocks: Iterable[Block]

    @classmethod
    def of(
        cls, battles: Battles, contrasts: FloatArray, cluster: IntArray, wanted: BoolArray
    ) -> "Rows":
        """The battles of the `wanted` pairs."""
        side = 2 * (battles.a < battles.b).view(np.int8) - 1
        contrasts = np.ascontiguousarray(contrasts)

        def fetch(rows: IntArray) -> Block:
            cell = battles.meetings.cell.take(rows)
            pair = cell // OUTCOMES
            x = np.multiply(contrasts.take(rows, axis=0).T, side.take(rows), order="C")
            x += 0.0  # A zero has one sign, whichever side it was seen from.
            outcome = (cell - OUTCOMES * pair) / 2
            return Block(
                pair.astype(np.intp),
                outcome,
                battles.weight[rows],
                x,
                cluster[rows].astype(np.intp),
            )

        marked = np.repeat(wanted, OUTCOMES)[battles.meetings.cell]
        rows = as_codes(np.flatnonzero(marked), len(battles))
        # Rows in an order that depends only on their content give the same sums to the last bit.
        rows = rows[np.argsort(_sort_keys(_Fetched(fetch, rows), int(cluster.max())))]
        blocks = _Fetched(fetch, rows)
        kept = list(blocks) if len(rows) <= KEPT_ROWS else blocks
        extent = np.array([max(covariate.max(), -covariate.min()) for covariate in contrasts.T])
        return cls(count_pairs(battles), extent, kept)

    @property
    def covariates(self) -> int:
        return len(self.extent)

    def with_ties(self, ties: FloatArray) -> "Rows":
        """With this many imagined ties for each pair, between answers of equal style."""
        pair = np.flatnonzero(ties)
        x, alone = np.zeros((self.covariates, len(pair))), np.full(len(pair), -1)
        imagined = [Block(pair, np.full(len(pair), 0.5), ties[pair], x, alone)] if len(pair) else []
        return Rows(self.pairs, self.extent, [*imagined, *self.blocks])

    def log_odds(self, parameters: FloatArray) -> PerRow:
        """design @ parameters."""
        gap = parameters[self.pairs.low] - parameters[self.pairs.high]
        coefficients = parameters[self.pairs.size :]
        return lambda block: np.einsum("i,ij->j", coefficients, block.x) + gap.take(block.pair)

    def reach(self, step: FloatArray, enough: float) -> float:
        """The most that a step moves any log odds, or a bound on that if it is under `enough`."""
        size = self.pairs.size
        bound = np.ptp(step[:size]) + abs(step[size:]) @ self.extent
        if bound < enough:
            return float(bound)
        change = self.log_odds(step)
        return float(np.max([abs(change(block)).max() for block in self.blocks]))

    def design(self, block: Block) -> "scipy.sparse.csr_array":
        """Rows by parameters."""
        count, size, extra = len(block.pair), self.pairs.size, self.covariates
        values = np.empty((count, 2 + extra))
        values[:, :2], values[:, 2:] = (1, -1), block.x.T
        at = np.empty(values.shape, dtype=np.int32)
        at[:, 0], at[:, 1] = self.pairs.low[block.pair], self.pairs.high[block.pair]
        at[:, 2:] = size + np.arange(extra)
        starts = (2 + extra) * np.arange(count + 1, dtype=np.int32)
        return scipy.sparse.csr_array(
            (values.ravel(), at.ravel(), starts), shape=(count, size + extra)
        )

    def gram(self, weight: PerRow) -> FloatArray:
        total = Gram(self)
        for block in self.blocks:
            total.add(block, weight(block))
        return total.matrix()

    def by_cluster(
        self, weight: PerRow, matrix: Callable[[Block], "scipy.sparse.csr_array"]
    ) -> Iterator["scipy.sparse.csr_array"]:
        """The weighted rows of `matrix`, added up within each cluster. Some clusters at a time."""
        open_cluster, so_far = -1, None
        for block in self.blocks:
            if block.cluster[-1] < 0:
                continue
            count = len(block.cluster)
            starts = np.flatnonzero(np.diff(block.cluster, prepend=-1))
            first = starts[0]
            adding = (
                weight(block)[first:],
                np.arange(first, count),
                np.append(starts, count) - first,
            )
            sums = scipy.sparse.csr_array(adding, shape=(len(starts), count)) @ matrix(block)
            # A block's last cluster may go on in the next.
            if so_far is not None and block.cluster[0] == open_cluster:
                so_far.resize(sums.shape)
                sums += so_far
            elif so_far is not None:
                yield so_far
            yield sums[:-1]
            open_cluster, so_far = block.cluster[-1], sums[-1:]
        if so_far is not None:
            yield so_far


class Projection:
    """design.T @ values, as the blocks come."""

    def __init__(self, rows: Rows) -> None:
        self._pairs = rows.pairs
        self._by_pair, self._by_covariate = np.zeros(len(rows.pairs.low)), np.zeros(rows.covariates)

    def add(self, block: Block, values: FloatArray) -> None:
        np.add.at(self._by_pair, block.pair, values)
        self._by_covariate += np.einsum("ij,j->i", block.x, values)  # No BLAS, so no threads.

    def vector(self) -> FloatArray:
        return np.concatenate([self._pairs.design.T @ self._by_pair, self._by_covariate])


class Gram:
    """design.T @ diag(weight) @ design, as the blocks come."""

    def __init__(self, rows: Rows) -> None:
        self._pairs, self._by_pair = rows.pairs, np.zeros(len(rows.pairs.low))
        self._covariates = [Projection(rows) for _ in range(rows.covariates)]

    def add(self, block: Block, weight: FloatArray) -> None:
        np.add.at(self._by_pair, block.pair, weight)
        for projection, covariate in zip(self._covariates, block.x, strict=True):
            projection.add(block, weight * covariate)

    def matrix(self) -> FloatArray:
        size, width = self._pairs.size, self._pairs.size + len(self._covariates)
        matrix = np.empty((width, width))
        matrix[:size, :size] = self._pairs.laplacian(self._by_pair)
        for i, projection in enumerate(self._covariates, size):
            matrix[i] = matrix[:, i] = projection.vector()
        return matrix


@dataclass(frozen=True, eq=False)
class _Fetched:
    fetch: Callable[[IntArray], Block]
    rows: Compact

    def __iter__(self) -> Iterator[Block]:
        starts = range(0, len(self.rows), BLOCK_ROWS)
        return ahead(self.fetch(self.rows[at : at + BLOCK_ROWS].astype(np.intp)) for at in starts)


def _sort_keys(blocks: _Fetched, last_cluster: int) -> NDArray[np.uint64]:
    """The cluster in the high bits, and a hash of the rest in the low."""
    keys, done = np.empty(len(blocks.rows), dtype=np.uint64), 0
    bits = max(1, (last_cluster + 1).bit_length())
    for block in blocks:
        key = _hashes([block.pair, block.outcome, block.weight, *block.x]) >> np.uint64(bits)
        key |= (block.cluster + 1).astype(np.uint64) << np.uint64(64 - bits)
        keys[done : done + len(key)] = key
        done += len(key)
    return keys


def _hashes(columns: Sequence[np.ndarray]) -> NDArray[np.uint64]:
    """One number for each row, mixed as in SplitMix64."""
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    spare = np.empty_like(mixed)
    for column in columns:
        mixed ^= np.ascontiguousarray(column, dtype=float).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            mixed ^= np.right_shift(mixed, np.uint64(shift), out=spare)
            mixed *= np.uint64(factor)
    return mixed
