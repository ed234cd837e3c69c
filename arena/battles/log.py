"""Battles as parallel arrays, one entry per row of a log, with its columns and pair counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.battles.compact import (
    Compact,
    Fetched,
    as_codes,
    blocks,
    combined,
    joined,
    picked,
    sums,
)
from arena.errors import RankingError
from rl_core.spelling import column_key, tidied
from rl_core.typing import BoolArray, FloatArray, IntArray

MANY_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """`values` are sorted, and all in use. `codes` index them, with -1 for an empty cell."""

    codes: Compact
    values: "pd.Index[str]"

    @classmethod
    def of(cls, column: "pd.Series[Any]") -> "CodedColumn":
        written, distinct = pd.factorize(_plain_integers(column))
        text = as_text(pd.Series(distinct)).str.strip()
        if not text.str.isascii().all():
            text = text.map(tidied, na_action="ignore").astype("str")
        code, values = pd.factorize(text.mask(text == ""), sort=True)
        return cls(as_codes(np.append(code, -1), len(values))[written], values)

    def select(self, keep: BoolArray) -> "CodedColumn":
        codes, used = self.codes[keep], np.zeros(len(self.values) + 1, dtype=bool)
        used[codes] = True
        code = np.append(np.cumsum(used[:-1]) - 1, -1).astype(codes.dtype)
        return CodedColumn(code[codes], self.values[used[:-1]])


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
    """A column as text. Arrow writes the number 2.0 as 2, as a log would."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(pd.api.types.pandas_dtype("large_string[pyarrow]"))
    return column.astype("str")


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
        cls, size: int, a: Compact, b: Compact, outcome: Compact, weight: FloatArray
    ) -> "Meetings":
        keys, cell = _distinct(combined(np.minimum(a, b), size, np.maximum(a, b)), size**2)
        lead = (outcome > 0.5).view(np.int8) - (outcome < 0.5).view(np.int8)
        lead *= 2 * (a < b).view(np.int8) - 1
        cell *= OUTCOMES
        cell += lead + 1
        counts = add_up(cell, weight, OUTCOMES * len(keys))
        return cls(keys, counts.reshape(-1, OUTCOMES), cell)


def add_up(index: NDArray[np.integer], weight: FloatArray, size: int) -> FloatArray:
    """Sums by index that do not depend on the order of the rows, to the last bit."""
    parts = (weight[at] for at in blocks(len(weight)))
    if weight.strides != (0,) and any((np.rint(2 * part) != 2 * part).any() for part in parts):
        order = np.argsort(weight)
        index, weight = index[order], weight[order]
    return sums(index, weight, size)


def _distinct(key: IntArray, bound: int) -> tuple[IntArray, NDArray[np.int32]]:
    """As `np.unique` with its inverse, but with no sort where a table of all keys is cheap."""
    if bound > 16 * len(key):
        keys, place = np.unique(key, return_inverse=True)
        return keys, place.astype(np.int32)
    seen = np.zeros(bound, dtype=bool)
    seen[key] = True
    return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1).take(key)


WIN, TIE, LOSS = 1.0, 0.5, 0.0
#: The values of the column whose role is "first": which side the judge was shown first.
FIRST_SIDE, SECOND_SIDE = "side A", "side B"


@dataclass(frozen=True, eq=False)
class Battles:
    """Who met whom, and how it ended.

    `a` and `b` index `models`, which is sorted and holds only models that fought. `outcome` is
    WIN, TIE or LOSS for side a, and `weight` is the number of battles a row stands for.
    `columns` keeps the log's columns, as text or numbers. `roles` says which holds the "prompt",
    "judge", "category", "time", "experiment" or the side shown "first". `time` is in seconds since
    1970, NaN if unknown.
    """

    models: tuple[str, ...]
    a: Compact
    b: Compact
    outcome: Compact
    weight: FloatArray
    columns: pd.DataFrame | Fetched
    roles: Mapping[str, str] = field(default_factory=dict)
    time: FloatArray = field(default_factory=lambda: np.empty(0))
    _labels: dict[str, CodedColumn] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "a", as_codes(self.a, len(self.models)))
        object.__setattr__(self, "b", as_codes(self.b, len(self.models)))
        object.__setattr__(self, "outcome", self.outcome.astype(np.float32, copy=False))
        if not len(self.time):
            object.__setattr__(self, "time", np.broadcast_to(np.nan, len(self.a)))

    @classmethod
    def empty(cls) -> "Battles":
        nothing = np.empty(0)
        return cls((), nothing, nothing, nothing, nothing, pd.DataFrame())

    def __len__(self) -> int:
        return len(self.a)

    @cached_property
    def meetings(self) -> Meetings:
        return Meetings.of(len(self.models), self.a, self.b, self.outcome, self.weight)

    def column_name(self, name: str) -> str:
        """The column that a user means by a column's name, in any case, or by a role."""
        names = [str(column) for column in self.columns]
        if name in names:
            return name
        for column in names:
            if column_key(column) == column_key(name):
                return column
        if name in self.roles:
            return self.roles[name]
        raise RankingError(f"there is no column {name!r}. The columns are {', '.join(names)}.")

    def column(self, name: str) -> "pd.Series[Any]":
        """A column as trimmed text, in which an empty cell is missing."""
        labels = self.labels(name)
        return pd.Series(labels.values.array.take(labels.codes, allow_fill=True))

    def labels(self, name: str) -> CodedColumn:
        column = self.column_name(name)
        if column not in self._labels:
            self._labels[column] = CodedColumn.of(self.columns[column])
        return self._labels[column]

    def cells(self, names: Sequence[str], keep: BoolArray) -> Iterator[pd.DataFrame]:
        """Some columns of the marked rows as they were written, in pieces."""
        if isinstance(self.columns, Fetched):
            return self.columns.fetch(names, self.columns.select(keep).rows)
        frame = self.columns[list(names)]
        return iter([frame if keep.all() else frame[keep]])

    def spread(self, count: int) -> BoolArray:
        """Marks about so many rows, evenly through the log."""
        keep = np.zeros(len(self), dtype=bool)
        keep[:: max(1, len(self) // count)] = True
        return keep

    def with_columns(self, names: Iterable[str]) -> "Battles":
        """With only these columns, so that selecting rows does not copy the others' text."""
        if isinstance(self.columns, Fetched):
            return self
        kept = list(dict.fromkeys(names))
        roles = {role: column for role, column in self.roles.items() if column in kept}
        narrow = replace(self, columns=self.columns[kept], roles=roles)
        narrow._labels.update({name: self._labels[name] for name in kept if name in self._labels})
        return narrow

    def undated(self) -> "Battles":
        plain = replace(self, time=np.empty(0))
        plain._labels.update(self._labels)
        return plain

    def bare(self, rows: slice = slice(None)) -> "Battles":
        """A view of some rows, without the columns."""
        a, b, outcome, weight = (v[rows] for v in (self.a, self.b, self.outcome, self.weight))
        nothing = pd.DataFrame(index=range(len(a)))
        return Battles(self.models, a, b, outcome, weight, nothing, {}, self.time[rows])

    def counted(self) -> "Battles":
        """A row for each pair and outcome, which is all that ratings depend on."""
        met = self.meetings
        pair, outcome = np.nonzero(met.counts)
        low, high = np.divmod(met.keys[pair], len(self.models))
        nothing = pd.DataFrame(index=range(len(pair)))
        return Battles(self.models, low, high, outcome / 2, met.counts[pair, outcome], nothing)

    def fought(self, rows: BoolArray | slice) -> BoolArray:
        """Which models are in these rows."""
        fought = np.zeros(len(self.models), dtype=bool)
        fought[self.a[rows]] = fought[self.b[rows]] = True
        return fought

    def select(self, keep: BoolArray) -> "Battles":
        """The marked rows, without the models that leaves idle."""
        rows = slice(None) if keep.all() else keep
        fought = self.fought(rows)
        if isinstance(rows, slice) and fought.all():
            return self
        a, b, code = self.a[rows], self.b[rows], as_codes(np.cumsum(fought) - 1, len(fought))
        own = self.columns
        part = Battles(
            tuple(self.models[i] for i in np.flatnonzero(fought)),
            a if fought.all() else code[a],
            b if fought.all() else code[b],
            self.outcome[rows],
            picked(self.weight, keep),
            own.select(keep) if isinstance(own, Fetched) else own[rows].reset_index(drop=True),
            self.roles,
            picked(self.time, keep),
        )
        # The list is a copy, since another viewer's thread may add to the labels meanwhile.
        part._labels.update({name: own.select(keep) for name, own in list(self._labels.items())})
        return part

    def where(self, conditions: Iterable[tuple[str, str]]) -> "Battles":
        """The rows that match: any of the values given for a column, in every column named."""
        wanted: dict[str, list[str]] = {}
        for name, value in conditions:
            wanted.setdefault(self.column_name(name), []).append(tidied(value))
        keep = np.ones(len(self), dtype=bool)
        for name, values in wanted.items():
            keep &= _matches(self.labels(name), name, values)
        if not keep.any():
            raise RankingError(f"no battle matches the filters on {' and '.join(wanted)} at once.")
        return self.select(keep)


def _matches(labels: CodedColumn, name: str, values: list[str]) -> BoolArray:
    present = labels.values.tolist()
    if (labels.codes < 0).any():
        present.insert(0, "")
    spellings: list[str] = []
    for value in values:
        same = [found for found in present if _whole(found) == _whole(value)]
        alike = same or [found for found in present if found.casefold() == value.casefold()]
        if not alike:
            some = ", ".join(repr(found[:40]) for found in present[:8])
            raise RankingError(f"no battle has {name} = {value!r}. Its values include {some}.")
        spellings += alike
    return np.append(labels.values.isin(spellings), "" in spellings)[labels.codes]


def _whole(value: str) -> str:
    """2.0 as 2, since pandas writes the whole numbers of a column with gaps that way."""
    digits = value.removesuffix(".0")
    return digits if digits.removeprefix("-").isdecimal() else value


def concat(parts: Sequence[Battles]) -> Battles:
    """One log from several. A role whose column they name differently gets the role's name."""
    if len(parts) == 1:
        return parts[0]
    models = sorted({model for part in parts for model in part.models})
    code = {model: i for i, model in enumerate(models)}
    recode = [as_codes(np.array([code[m] for m in part.models]), len(code)) for part in parts]
    roles: dict[str, str] = {}
    for part in parts:
        for role, column in part.roles.items():
            roles[role] = column if roles.get(role, column) == column else role
    sources = [
        {str(name): str(name) for name in part.columns}
        | {roles[role]: own for role, own in part.roles.items()}
        for part in parts
    ]
    names = tuple(dict.fromkeys(name for source in sources for name in source))
    every = np.broadcast_to(True, sum(map(len, parts)))
    return Battles(
        tuple(models),
        np.concatenate([new[part.a] for new, part in zip(recode, parts, strict=True)]),
        np.concatenate([new[part.b] for new, part in zip(recode, parts, strict=True)]),
        np.concatenate([part.outcome for part in parts]),
        joined([part.weight for part in parts]),
        Fetched(names, _Joined(parts, sources), every),
        roles,
        joined([part.time for part in parts]),
    )


@dataclass(frozen=True, eq=False)
class _Joined:
    """Fetches the columns of several logs as text. `sources` give each log's own name for them."""

    parts: Sequence[Battles]
    sources: Sequence[Mapping[str, str]]

    def __call__(self, names: Sequence[str], keep: BoolArray) -> Iterator[pd.DataFrame]:
        marks = np.split(keep, np.cumsum([len(part) for part in self.parts[:-1]]))
        for part, source, marked in zip(self.parts, self.sources, marks, strict=True):
            own = {name: source[name] for name in names if name in source}
            for piece in part.cells(sorted(set(own.values())), marked):
                lacking = pd.Series(None, piece.index, "str")
                yield pd.DataFrame(
                    {n: as_text(piece[own[n]]) if n in own else lacking for n in names}
                )
