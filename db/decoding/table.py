"""The one shape every file is decoded into, whatever its encoding or syntax."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from db.decoding import cells, numerals, timestamps
from db.decoding.cells import Read
from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.corrections import Corrections
from db.decoding.quoting import columns_sentence
from db.errors import InputError
from rl_core.finding import SkippedRow
from rl_core.reading import Doubt
from rl_core.spelling import column_key

if TYPE_CHECKING:
    import pandas as pd

_SAMPLED = 1_000


@dataclass(frozen=True, eq=False)
class Values:
    """A column as floats. An empty or unreadable cell is NaN and not `present`.

    A cell that says NaN is NaN and `present`, so a gap can be told from a divergence.
    """

    values: NDArray[np.float64]
    present: NDArray[np.bool_]
    problems: tuple[SkippedRow, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """The records of one file. Cells are text as written, or null where a record lacks the key.

    Binary formats and frames keep their own Arrow types; the accessors hide the difference.
    """

    path: Path
    cells: pa.Table = field(default_factory=lambda: pa.table({}))
    #: The line each record starts on; its position, where the format has no lines.
    lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    skipped: tuple[SkippedRow, ...] = ()
    #: What was assumed, in sentences that do not name the file.
    notes: tuple[str, ...] = ()
    #: `syntax` always; `delimiter` and `preamble` (lines above the header) for delimited text;
    #: `document` (all but the records) for a file that is one JSON object.
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: The last record has no line end, so its last cell may be cut short.
    unfinished: bool = False
    #: They settle the numbers and dates that could be read in two ways.
    conventions: Conventions = UNSTATED

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.column_names)

    def find(self, *names: str) -> str | None:
        """The column for the first of `names` there is one for, whatever its case and spacing."""
        for name in names:
            if name in self._names:
                return name
            if column := self._by_key.get(column_key(name)):
                return column
        return None

    def require(self, name: str) -> str:
        """As `find`, for a column the user asked for."""
        if column := self.find(name):
            return column
        raise InputError(f"{self.path}: there is no column {name!r}. {columns_sentence(self)}")

    def select(self, names: Mapping[str, str], rows: NDArray[np.intp] | None = None) -> "Table":
        """Some columns under new names, and all the rows or some."""
        kept = self.cells.select(list(names)).rename_columns(list(names.values()))
        if rows is None:
            return replace(self, cells=kept)
        return replace(self, cells=kept.take(rows), lines=self.lines[rows], unfinished=False)

    def head(self, count: int | None) -> "Table":
        return replace(self, cells=self.cells[:count], lines=self.lines[:count])

    def rows(self, which: NDArray[np.intp] | NDArray[np.bool_]) -> "Table":
        """By their positions, or by a mark for each."""
        pick = self.cells.filter if which.dtype == np.bool_ else self.cells.take
        return replace(self, cells=pick(which), lines=self.lines[which])

    @property
    def sample(self) -> "Table":
        """Enough rows, spread over the table, to tell what a column holds."""
        return self if len(self) <= _SAMPLED else self._spread

    @cached_property
    def _spread(self) -> "Table":
        starts = np.linspace(0, len(self) - _SAMPLED // 10, 10).astype(int).tolist()
        parts = [self.cells.slice(start, _SAMPLED // 10) for start in starts]
        return replace(self, cells=pa.concat_tables(parts), lines=self.lines[:_SAMPLED])

    def under(self, conventions: Conventions) -> "Table":
        return self if conventions == self.conventions else replace(self, conventions=conventions)

    def corrected(self, corrections: Corrections) -> "Table":
        """With these in place of any others."""
        return self.under(self.conventions.stating(corrections))

    def problem(self, row: int, reason: str) -> SkippedRow:
        return SkippedRow(str(self.path), int(self.lines[row]), reason)

    def text(self, column: str) -> pa.Array:
        """Trimmed text, with "" for an empty cell."""
        return cells.as_text(self.cells[column])

    def codes(self, column: str) -> tuple[NDArray[np.int32], list[str]]:
        """`text` as an index into its distinct values, which are in order of first appearance."""
        return cells.as_codes(self.cells[column])

    def is_numeric(self, column: str) -> bool:
        """Whether most filled cells, in a sample spread over the file, are numbers."""
        if column not in self._are_numeric:
            self._are_numeric[column] = numerals.mostly_numbers(self.cells[column])
        return self._are_numeric[column]

    def numbers(self, column: str) -> Values:
        """Reads decimal commas, digit groups, `12%` (as 0.12) and `tensor(0.5)` too."""
        read = numerals.as_numbers(self.cells[column], self._mark(column))
        return self._values(column, read, "a number")

    def flags(self, column: str) -> Values:
        """True and false, however they are spelled, as 1 and 0."""
        return self._values(column, cells.as_flags(self.cells[column]), "true or false")

    def times(self, column: str) -> Values:
        """Seconds since 1970. A time with no zone is UTC."""
        try:
            read = timestamps.as_times(
                self.cells[column], self._mark(column), self.conventions.day_first
            )
        except timestamps.AmbiguousDate as doubt:
            reason = f"{column}: {doubt}"
            nothing = np.full(len(self), np.nan)
            return Values(nothing, np.zeros(len(self), np.bool_), (self.problem(0, reason),))
        return self._values(column, read, "a date or time")

    @cached_property
    def doubts(self) -> tuple[Doubt, ...]:
        """What could be read in two ways. Only the whole file can show that."""
        texts = [field.name for field in self.cells.schema if cells.is_text(field.type)]
        found = []
        for name in texts if self.conventions.day_first is None else ():
            if why := timestamps.doubt(self.cells[name]):
                found.append(Doubt(f"{name}: {why}", ("--day-first",)))
        for name in texts if self.conventions.decimal is None else ():
            if cell := self._doubtful(name):
                mark = self._mark(name)
                number = numerals.parse_number(cell, mark)
                read = "" if number is None else f", and was read as {number:g}"
                why = f"{name}: {cell} could hold a decimal mark or a thousands separator{read}."
                found.append(Doubt(why, ("--decimal", "point" if mark == "," else "comma")))
        return tuple(found)

    def _doubtful(self, column: str) -> str | None:
        delimiter = self.meta.get("delimiter")
        marks = b".," if delimiter in (";", "\t") else b","
        if not cells.may_hold(self.cells[column], marks) or self._proven_mark:
            return None
        return numerals.doubtful(self.cells[column], delimiter)

    def _mark(self, column: str) -> str:
        """The decimal mark, for a column that does not show its own."""
        if (decimal := self.conventions.decimal) and self._doubtful(column):
            return "," if decimal == "comma" else "."
        return self._proven_mark or ("," if self.meta.get("delimiter") == ";" else ".")

    def _values(self, column: str, read: Read, expected: str) -> Values:
        rows = np.flatnonzero(read.unreadable)
        written = cells.as_text(self.cells[column].take(rows)).to_pylist() if len(rows) else []
        problems = tuple(
            self.problem(int(row), f"{column} is {cell[:60]!r}, which is not {expected}")
            for row, cell in zip(rows, written, strict=True)
        )
        return Values(read.values, read.present, problems)

    @cached_property
    def _are_numeric(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.columns)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(name): name for name in reversed(self.columns)}

    @cached_property
    def _proven_mark(self) -> str | None:
        return numerals.proven_mark(self.cells) if "delimiter" in self.meta else None


def unique_names(names: Sequence[str]) -> list[str]:
    """Column names, with a repeated one numbered so that neither column is lost."""
    taken: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate in taken:
            copies[name] = copies.get(name, 1) + 1
            candidate = f"{name} ({copies[name]})"
        taken[candidate] = None
    return list(taken)


def concatenate(tables: Sequence[Table]) -> Table:
    """Pieces of one file as one table. A column that a piece lacks is null there."""
    if len(tables) == 1:
        return tables[0]
    parts = [table.cells for table in tables]
    try:
        joined = pa.concat_tables(parts, promote_options="default")
    except pa.ArrowTypeError:  # A column's type differs among them, and text can hold any.
        texts = [pa.schema(dict.fromkeys(part.column_names, pa.string())) for part in parts]
        joined = pa.concat_tables(map(pa.Table.cast, parts, texts), promote_options="default")
    return replace(
        tables[0],
        cells=joined,
        lines=np.concatenate([table.lines for table in tables]),
        skipped=tuple(problem for table in tables for problem in table.skipped),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        unfinished=tables[-1].unfinished,
    )


def from_frame(frame: "pd.DataFrame", name: str = "frame") -> Table:
    """A data frame as a table. A named index counts as columns, and rows are numbered from 1."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = [cells.from_series(frame.iloc[:, i]) for i in range(frame.shape[1])]
    return Table(
        Path(name),
        pa.table(columns, names=unique_names([str(label) for label in frame.columns])),
        np.arange(1, len(frame) + 1, dtype=np.int64),
        meta={"syntax": "frame"},
    )


# What a decoder returns, so that a growing file is read only once.


@dataclass(frozen=True)
class Cursor:
    """Where decoding stopped: just after the last whole record. It survives a JSON round trip."""

    syntax: str
    offset: int = 0
    #: The number of the next line or record.
    line: int = 1
    #: What the decoder learned from the start of the file.
    layout: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Piece:
    #: The records that more bytes cannot change.
    table: Table
    #: None if the file must be decoded from its start next time.
    cursor: Cursor | None = None
    #: What follows the cursor, read as if the file ended there.
    tail: Table | None = None

    def whole(self) -> Table:
        return self.table if self.tail is None else concatenate([self.table, self.tail])


def end_of_lines(data: bytes) -> int:
    """Where the whole lines end. A last CR may be half of a CRLF, so it waits with the tail."""
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, len(data) - 1)) + 1


class StartAgain(Exception):
    """New bytes change how the earlier ones must be read."""


def with_columns(table: Table, **columns: pa.Array) -> tuple[Table, list[str]]:
    """The table with more columns, and the names that those got."""
    names = unique_names([*table.columns, *columns])[len(table.columns) :]
    cells = table.cells
    for name, column in zip(names, columns.values(), strict=True):
        cells = cells.append_column(name, column)
    return replace(table, cells=cells), names
