"""Battles counted once per pair of models, which is all that a fit needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from arena.battles import Battles
from arena.meetings import OUTCOMES, add_up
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
    def design(self) -> csr_array:
        """Pairs by models: +1 for low and -1 for high."""
        count = len(self.low)
        models = np.column_stack([self.low, self.high]).ravel().astype(np.int32)
        signs = np.tile([1.0, -1.0], count)
        starts = 2 * np.arange(count + 1, dtype=np.int32)
        return csr_array((signs, models, starts), shape=(count, self.size))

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


def locate(battles: Battles) -> tuple[IntArray, FloatArray]:
    """Each row's pair, and its outcome for low."""
    pair, halves = np.divmod(battles.meetings.cell, OUTCOMES)
    return pair.astype(np.intp), halves / 2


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
