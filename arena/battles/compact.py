"""A value for each battle in little memory: small codes, work in blocks, and text left behind.

Among ten million battles one array of floats takes 80 MB, and NumPy makes one for each step of a
formula. Codes are as narrow as they can be, so multiply them only with `combined`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rl_core.typing import BoolArray, FloatArray, IntArray

#: Codes of 16 or 32 bits, outcomes of 32, or one value that is broadcast to all rows.
Compact = NDArray[Any]

ROWS_AT_ONCE = 500_000


def as_codes(codes: Compact, bound: int) -> Compact:
    """The codes, in a type that holds every number from -1 to `bound`."""
    return codes.astype(np.int16 if bound < 2**15 else np.int32, copy=False)


def combined(first: Compact, size: int, second: Compact) -> IntArray:
    """first * size + second, in a type that cannot overflow."""
    key: IntArray = np.multiply(first, size, dtype=np.intp)
    key += second
    return key


def picked(values: Compact, keep: BoolArray) -> Compact:
    """`values[keep]`, with no copy if all are kept or one value is broadcast."""
    if values.strides == (0,):
        return values[: np.count_nonzero(keep)]
    return values if keep.all() else values[keep]


def joined(parts: Sequence[Compact]) -> Compact:
    """`np.concatenate`, with no copy if all broadcast one value."""
    filled = [part for part in parts if len(part)]
    if all(part.strides == (0,) or len(part) == 1 for part in filled):
        values = np.unique([part[0] for part in filled])
        if len(values) == 1:
            return np.broadcast_to(values[0], sum(map(len, parts)))
    return np.concatenate(parts)


def blocks(rows: int) -> list[slice]:
    return [slice(at, at + ROWS_AT_ONCE) for at in range(0, max(rows, 1), ROWS_AT_ONCE)]


def grouped_blocks(key: Compact) -> Iterator[IntArray]:
    """Every row once, in blocks that keep the rows of one key together, unless it is -1."""
    count = len(blocks(len(key)))
    block = np.empty(len(key), np.int16)
    for number, rows in enumerate(blocks(len(key))):
        block[rows] = np.where(key[rows] < 0, number, key[rows] % count)
    return (np.flatnonzero(block == number) for number in range(count))


def per_row(rows: int, formula: Callable[[slice], Compact]) -> Compact:
    """The formula's value for all rows, with its steps held for only a block at a time."""
    values = np.empty(rows, formula(slice(0)).dtype)
    for block in blocks(rows):
        values[block] = formula(block)
    return values


def sums(
    index: Compact, weight: Compact, size: int = 0, times: Compact | None = None
) -> FloatArray:
    """As `np.bincount` of `weight * times`, which would first widen both of its arrays whole."""
    total = np.zeros(max(size, int(index.max(initial=-1)) + 1))
    for rows in blocks(len(index)):
        if times is None and weight.strides == (0,) and len(total) < len(index):
            total += weight[0] * np.bincount(index[rows], minlength=len(total))
            continue
        value = weight[rows] if times is None else weight[rows] * times[rows]
        np.add.at(total, index[rows].astype(np.intp), np.ascontiguousarray(value, float))
    return total


@dataclass(frozen=True, eq=False)
class Fetched:
    """A log's columns, which stay where they are stored until they are wanted.

    `fetch` gives some columns of the marked rows, in pieces. `rows` marks the battles among them.
    """

    names: tuple[str, ...]
    fetch: Callable[[Sequence[str], BoolArray], Iterator[pd.DataFrame]]
    rows: BoolArray

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> "pd.Series[Any]":
        pieces = [piece[name] for piece in self.fetch([name], self.rows)]
        return pd.concat(pieces, ignore_index=True) if pieces else pd.Series(dtype="str")

    def select(self, keep: BoolArray) -> "Fetched":
        rows = self.rows.copy()
        rows[self.rows] = keep
        return replace(self, rows=rows)
