"""One pass over the rows that finds each one's pair of models, and counts how the pairs did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rl_core.typing import FloatArray, IntArray

OUTCOMES = 3


@dataclass(frozen=True, eq=False)
class Meetings:
    """`keys` are the pairs that met, as low * size + high, in order.

    `counts` is pairs by low's losses, ties and wins, and `cell` is each row's flat place in it.
    """

    keys: IntArray
    counts: FloatArray
    cell: NDArray[np.int32]

    @classmethod
    def of(
        cls, size: int, a: IntArray, b: IntArray, outcome: FloatArray, weight: FloatArray
    ) -> "Meetings":
        keys, cell = _distinct(_keys(size, a, b), size**2)
        lead = (outcome > 0.5).view(np.int8) - (outcome < 0.5).view(np.int8)
        lead *= 2 * (a < b).view(np.int8) - 1
        cell *= OUTCOMES
        cell += lead + 1
        counts = add_up(cell, weight, OUTCOMES * len(keys))
        return cls(keys, counts.reshape(-1, OUTCOMES), cell)


def add_up(index: NDArray[np.integer], weight: FloatArray, size: int) -> FloatArray:
    """Sums by index that do not depend on the order of the rows, to the last bit."""
    if (weight == 1).all():
        return np.bincount(index, minlength=size).astype(float)
    if (np.rint(2 * weight) != 2 * weight).any():
        order = np.argsort(weight)
        index, weight = index[order], weight[order]
    return np.bincount(index, weight, minlength=size).astype(float)


def _keys(size: int, a: IntArray, b: IntArray) -> IntArray:
    """low * size + high, in a single array."""
    key = np.minimum(a, b, dtype=np.intp)
    key *= size - 1
    key += a
    key += b
    return key


def _distinct(key: IntArray, bound: int) -> tuple[IntArray, NDArray[np.int32]]:
    """As `np.unique` with its inverse, but with no sort where a table of all keys is cheap."""
    if bound > 16 * len(key):
        keys, place = np.unique(key, return_inverse=True)
        return keys, place.astype(np.int32)
    seen = np.zeros(bound, dtype=bool)
    seen[key] = True
    return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1).take(key)
