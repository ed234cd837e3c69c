"""Battles counted once per pair of models, which is all that a fit needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from arena.battles import LOSS, TIE, WIN, Battles
from arena.typing import BoolArray, FloatArray, IntArray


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
    def design(self) -> csr_array:
        """Pairs by models: +1 for low and -1 for high."""
        count = len(self.low)
        models = np.column_stack([self.low, self.high]).ravel()
        signs = np.tile([1.0, -1.0], count)
        return csr_array((signs, models, 2 * np.arange(count + 1)), shape=(count, self.size))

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


def add_up(index: IntArray, weight: FloatArray, size: int) -> FloatArray:
    """Sums by index that do not depend on the order of the rows, to the last bit."""
    if (2 * weight % 1).any():
        order = np.argsort(weight)
        index, weight = index[order], weight[order]
    return np.bincount(index, weight, minlength=size).astype(float)


def locate(battles: Battles) -> tuple[IntArray, IntArray, FloatArray]:
    """The pairs that met (as low * size + high), each row's pair, and its outcome for low."""
    low, high = np.minimum(battles.a, battles.b), np.maximum(battles.a, battles.b)
    keys, pair = np.unique(low * len(battles.models) + high, return_inverse=True)
    return keys, pair, np.where(battles.a == low, battles.outcome, 1 - battles.outcome)


def count_pairs(battles: Battles) -> Pairs:
    keys, pair, outcome = locate(battles)
    size = len(battles.models)
    wins = add_up(pair, battles.weight * outcome, len(keys))
    losses = add_up(pair, battles.weight * (1 - outcome), len(keys))
    return Pairs(size, keys // size, keys % size, wins, losses)


def count_records(battles: Battles) -> FloatArray:
    """Models by wins, losses and ties."""
    model = np.concatenate([battles.a, battles.b])
    outcome = np.concatenate([battles.outcome, 1 - battles.outcome])
    weight = np.tile(battles.weight, 2)
    kinds = (outcome == WIN, outcome == LOSS, outcome == TIE)
    return np.column_stack([add_up(model[k], weight[k], len(battles.models)) for k in kinds])
