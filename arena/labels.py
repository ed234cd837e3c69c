"""A column of a log as its distinct values, each of which is trimmed and compared only once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rl_core.spelling import tidied
from rl_core.typing import BoolArray, IntArray

MANY_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Labels:
    """`values` are sorted, and all in use. `codes` index them, with -1 for an empty cell."""

    codes: IntArray
    values: "pd.Index[str]"

    @classmethod
    def of(cls, column: "pd.Series[Any]") -> "Labels":
        written, distinct = pd.factorize(_plain_integers(column))
        text = as_text(pd.Series(distinct)).str.strip()
        if not text.str.isascii().all():
            text = text.map(tidied, na_action="ignore").astype("str")
        code, values = pd.factorize(text.mask(text == ""), sort=True)
        return cls(np.append(code, -1)[written], values)

    def select(self, keep: BoolArray) -> "Labels":
        codes, used = self.codes[keep], np.zeros(len(self.values) + 1, dtype=bool)
        used[codes] = True
        return Labels(np.append(np.cumsum(used[:-1]) - 1, -1)[codes], self.values[used[:-1]])


def _plain_integers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Ids as numbers where that loses nothing, since Arrow hashes short digit strings badly."""
    if len(column) < MANY_ROWS or column.dtype.kind != "U" or column.hasnans:
        return column
    try:
        for text in (column.iloc[:100], column):
            if not text.str.isdecimal().all():
                return column
        if (column[column.str.startswith("0")] != "0").any():
            return column
        return pd.Series(column.astype("int64[pyarrow]").to_numpy(np.int64), copy=False)
    except ValueError:  # Too many digits, or those of another script.
        return column


def as_text(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Arrow writes the number 2.0 as 2, as a log would."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(pd.api.types.pandas_dtype("large_string[pyarrow]"))
    return column.astype("str")
