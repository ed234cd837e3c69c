"""Bradley-Terry with covariates, such as answer length: a logistic regression on single battles.

The parameters are the strengths followed by one coefficient a covariate. The design matrix is
never dense: each step costs a few passes over the battles, however many models there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from arena.battles import Battles
from arena.bradley_terry import MAX_STEPS
from arena.errors import RankingError
from arena.pairs import Pairs, count_pairs, locate
from rl_core.typing import BoolArray, FloatArray, IntArray

# A covariate that leaves less than this share of its variation unexplained is not identified.
LEAST_OWN_VARIATION = 1e-9
# A step that moves no log odds by more than this changes the curvature by no larger a share.
SAME_CURVATURE = 0.01
# So many rows' intermediate results stay in the processor's cache.
CACHED_ROWS = 16_384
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
    return np.asarray(np.divide(a / 2 - b / 2, total, out=np.zeros(len(a)), where=total != 0))


@dataclass(frozen=True, eq=False)
class Rows:
    """Battles seen from the lower-numbered model, in order of pair. `x` is covariates by rows."""

    pairs: Pairs
    pair: IntArray
    outcome: FloatArray
    weight: FloatArray
    x: FloatArray
    cluster: IntArray

    @classmethod
    def of(cls, battles: Battles, contrasts: FloatArray, cluster: IntArray) -> "Rows":
        pair, outcome = locate(battles)
        x = np.multiply(contrasts.T, np.where(battles.a < battles.b, 1.0, -1.0), order="C")
        x += 0.0
        # Rows in an order that depends only on their content give the same sums to the last bit.
        pairs, key = count_pairs(battles), _hashes([outcome, battles.weight, cluster, *x])
        bits = len(pairs.low).bit_length()
        key >>= np.uint64(bits)
        key |= pair.astype(np.uint64) << np.uint64(64 - bits)
        return cls(pairs, pair, outcome, battles.weight, x, cluster).take(np.argsort(key))

    def take(self, rows: IntArray) -> "Rows":
        x = self.x.take(rows, axis=1)
        return Rows(
            self.pairs,
            self.pair[rows],
            self.outcome[rows],
            self.weight[rows],
            x,
            self.cluster[rows],
        )

    def with_ties(self, ties: FloatArray) -> "Rows":
        """With this many imagined ties for each pair, between answers of equal style."""
        pair = np.flatnonzero(ties)
        longer = replace(
            self,
            pair=np.concatenate([self.pair, pair]),
            outcome=np.concatenate([self.outcome, np.full(len(pair), 0.5)]),
            weight=np.concatenate([self.weight, ties[pair]]),
            x=np.hstack([self.x, np.zeros((len(self.x), len(pair)))]),
            cluster=np.concatenate([self.cluster, np.full(len(pair), -1)]),
        )
        return longer.take(np.argsort(longer.pair, kind="stable"))

    @cached_property
    def design(self) -> csr_array:
        """Rows by parameters."""
        count, size, extra = len(self.pair), self.pairs.size, len(self.x)
        values = np.empty((count, 2 + extra))
        values[:, :2], values[:, 2:] = (1, -1), self.x.T
        at = np.empty(values.shape, dtype=np.int32)
        at[:, 0], at[:, 1] = self.pairs.low[self.pair], self.pairs.high[self.pair]
        at[:, 2:] = size + np.arange(extra)
        starts = (2 + extra) * np.arange(count + 1)
        return csr_array((values.ravel(), at.ravel(), starts), shape=(count, size + extra))

    def log_odds(self, parameters: FloatArray) -> FloatArray:
        gap = parameters[self.pairs.low] - parameters[self.pairs.high]
        log_odds: FloatArray = parameters[self.pairs.size :] @ self.x
        log_odds += gap.take(self.pair)
        return log_odds

    @cached_property
    def _starts(self) -> IntArray:
        return np.flatnonzero(np.diff(self.pair, prepend=-1))

    def by_pair(self, values: FloatArray) -> FloatArray:
        sums = np.zeros(len(self.pairs.low))
        sums[self.pair[self._starts]] = np.add.reduceat(values, self._starts)
        return sums

    def project(self, values: FloatArray) -> FloatArray:
        """design.T @ values."""
        return np.concatenate([self.pairs.design.T @ self.by_pair(values), self.x @ values])

    def gram(self, weight: FloatArray) -> FloatArray:
        """design.T @ diag(weight) @ design."""
        size = self.pairs.size
        matrix = np.empty((size + len(self.x),) * 2)
        matrix[:size, :size] = self.pairs.laplacian(self.by_pair(weight))
        weighted = np.empty(len(weight))
        for i, covariate in enumerate(self.x, size):
            matrix[i] = matrix[:, i] = self.project(np.multiply(weight, covariate, out=weighted))
        return matrix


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


def fit_rows(
    rows: Rows, weight: FloatArray, start: FloatArray, free: BoolArray, tolerance: float = 1e-7
) -> FloatArray:
    """The maximum-likelihood parameters. Those that are not `free` keep `start`."""
    parameters, block = start.copy(), np.ix_(free, free)
    won, lost, reach = weight * rows.outcome, weight * (1 - rows.outcome), np.inf
    log_odds = rows.log_odds(parameters)
    surprise, variance = np.empty((2, len(weight)))
    for _ in range(MAX_STEPS // 2):
        for first in range(0, len(weight), CACHED_ROWS):
            at = slice(first, first + CACHED_ROWS)
            odds = np.exp(log_odds[at].clip(-700, 700))
            against = 1 / (1 + odds)
            # Not 1 - against, which rounds to 0 and would pass a runaway fit as converged.
            chance = odds * against
            surprise[at] = won[at] * against - lost[at] * chance
            if reach > SAME_CURVATURE:
                variance[at] = weight[at] * chance * against
        gradient = rows.project(surprise)
        if reach > SAME_CURVATURE:
            curvature = rows.gram(variance)[block]
        step = np.zeros(len(start))
        try:
            step[free] = np.linalg.solve(curvature, gradient[free])
        except np.linalg.LinAlgError:
            break
        change = rows.log_odds(step)
        reach = max(change.max(), -change.min())
        if not np.isfinite(reach):
            break
        share = 1 if reach < 1 else np.log1p(reach) / reach
        parameters += share * step
        change *= share
        log_odds += change
        if reach < tolerance:
            return parameters
    raise RankingError(DECISIVE)


def check_identified(rows: Rows, free: BoolArray, columns: tuple[tuple[str, str], ...]) -> None:
    gram, known = rows.gram(rows.weight), free.copy()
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
