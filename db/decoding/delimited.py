"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache, reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from db.decoding import limits
from db.decoding.cells import arrow_owned
from db.decoding.dialect import REMARKS, Dialect, header_names, sample_size, sniff, units_note
from db.decoding.table import Cursor, Piece, Table, concatenate, end_of_lines, unique_names
from db.errors import InputError
from rl_core.finding import SkippedRow

SYNTAX = "delimited"
_LONG_RECORD = 50
_FEW_NAMES = 16
_BLOCK_BYTES = 1 << 22

csv.field_size_limit(2**31 - 1)  # Cells hold whole answers and configurations.


def start(path: Path, data: bytes) -> Piece:
    limits.check_lines(path, data)
    sample = data[: sample_size(data)]
    dialect = sniff(path, sample.decode("utf-8", "replace"))
    offset = sum(map(len, sample.splitlines(keepends=True)[: dialect.header_end]))
    if offset == len(sample) < len(data):
        raise InputError(f"{path}: its header does not end within the limit of {offset:,} bytes.")
    cursor = Cursor(SYNTAX, offset, dialect.header_end + 1, asdict(dialect))
    return resume(path, data[offset:], cursor)


def resume(path: Path, data: bytes, cursor: Cursor) -> Piece:
    """Decode the bytes that follow `cursor`."""
    dialect = Dialect(**cursor.layout)
    end = end_of_lines(data)
    table = _regular(path, data, end, dialect, cursor.line)
    if table is not None:
        line = cursor.line + len(table)
    else:
        lines = _lines(data[:end])
        records = _Records(path, dialect)
        taken = records.read(lines, cursor.line, final=False)
        end -= len("".join(lines[taken:]).encode())
        table, dialect, line = records.table(), records.dialect, cursor.line + taken
    after = Cursor(SYNTAX, cursor.offset + end, line, asdict(dialect))
    return Piece(table, after, _tail(path, data[end:], dialect, line))


def from_rows(path: Path, header: list[str], rows: list[list[str]], lines: list[int]) -> Table:
    """Rows as wide as their header, as a table."""
    columns = zip(*rows, strict=True) if rows else [()] * len(header)
    return _table(path, header, [pa.array(cells, pa.string()) for cells in columns], lines)


def _tail(path: Path, data: bytes, dialect: Dialect, line: int) -> Table | None:
    if not data.strip():
        return None
    lines = _lines(data)
    records = _Records(path, dialect)
    records.read(lines, line, final=True)
    table = records.table()
    return replace(table, unfinished=len(table) > 0 and not data.endswith((b"\n", b"\r")))


def _regular(path: Path, data: bytes, end: int, dialect: Dialect, line: int) -> Table | None:
    """The fast path, for one full record a line up to `end`. None if the careful path is needed."""
    if not end or dialect.delimiter == " " or b"\0" in data:
        return None
    if b'"' in data and not _quotes_are_plain(data[:end]):
        return None
    names = [str(i) for i in range(len(dialect.header))]
    try:
        cells = arrow_csv.read_csv(
            arrow_owned(memoryview(data)[:end]),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(cells) != _line_ends(data, end):
        return None
    if _has_blank_row(cells) or _may_repeat_header(data, cells, dialect):
        return None
    lines = np.arange(line, line + len(cells))
    return _described(_table(path, dialect.header, cells.columns, lines), dialect)


def _line_ends(data: bytes, end: int) -> int:
    array = np.frombuffer(data, np.uint8, end)
    blocks = (array[at : at + _BLOCK_BYTES] for at in range(0, len(array), _BLOCK_BYTES))
    feeds = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
    return feeds + (data.count(b"\r", 0, end) - data.count(b"\r\n", 0, end) if b"\r" in data else 0)


def _quotes_are_plain(data: bytes) -> bool:
    """Every line closes the quotes it opens, and none opens one after a space."""
    array = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(array == ord('"'))
    before_line_ends = np.searchsorted(quotes, np.flatnonzero(array == ord("\n")))
    opening = quotes[::2]
    spaced = (array[opening - 1] == ord(" ")) & (array[opening + 1] != ord('"'))
    return len(quotes) % 2 == 0 and not (before_line_ends % 2).any() and not spaced.any()


def _has_blank_row(cells: pa.Table) -> bool:
    if pc.min(cells.column(0)).as_py() >= "$":  # Blanks and the comment mark sort before it.
        return False
    unnamed = cells.filter(pc.equal(pc.ascii_trim(cells.column(0), " \t#"), ""))
    blank = reduce(pc.and_, (pc.equal(pc.utf8_trim_whitespace(c), "") for c in unnamed.columns))
    return bool(pc.any(blank).as_py())


def _may_repeat_header(data: bytes, cells: pa.Table, dialect: Dialect) -> bool:
    given = [name for name in dialect.header if name]
    # One byte is looked for many times as fast as a word, and a word faster than cells are trimmed.
    has_byte = cache(data.__contains__)

    def is_absent(name: bytes) -> bool:
        lacks_byte = not all(map(has_byte, name))
        return lacks_byte or (len(given) <= _FEW_NAMES and name not in data)

    longest_first, enough = sorted(given, key=len, reverse=True), (len(given) + 1) // 2
    absent = (name for name in longest_first if '"' not in name and is_absent(name.encode()))
    if len(set(given)) == len(given) and len(list(islice(absent, enough))) == enough:
        return False
    names = pa.array(given, pa.string())
    # A header repeats over half of the names, so one of them is in the first half of its cells.
    half = [
        pc.utf8_trim(column, " \t\ufeff#") for column in cells.columns[: -(len(names) // 2) or None]
    ]
    suspects = cells.filter(reduce(pc.or_, (pc.is_in(column, names) for column in half)))
    named = sum(pc.is_in(pc.utf8_trim(c, " \t\ufeff#"), names).to_numpy() for c in suspects.columns)
    return bool(np.any(2 * named > len(names)))


class _Records:
    """The careful path: it keeps line numbers, and a damaged record costs only its own line."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self._names = set(dialect.header) - {""}
        self._by_header: dict[tuple[str, ...], tuple[Dialect, list[list[str]], list[int]]] = {}
        self._gather()
        #: A quote open at the end of an earlier line than this is known to end badly.
        self._hopeless = 0
        self._skipped: list[SkippedRow] = []

    def read(self, lines: list[str], first_line: int, final: bool) -> int:
        """Returns how many lines were used: unless `final`, it stops at a quote still open."""
        at = 0
        while at < len(lines):
            for cells, end in self._parse(lines, at):
                if cells is None and end > len(lines) and not final:
                    return at
                # A quote that a killed job left open would swallow the good rows after it.
                if cells is None or (end > at + 1 and len(cells) != len(self.dialect.header)):
                    if end > at + _LONG_RECORD:
                        self._hopeless = end - 1
                    self._salvage(lines[at], first_line + at)
                    at += 1
                    break
                self._add(cells, first_line + at, ended=lines[end - 1].endswith(("\n", "\r")))
                at = end
        return at

    def table(self) -> Table:
        groups = self._by_header.values()
        limits.check_shape(
            self.path,
            sum(len(rows) for _, rows, _ in groups),
            len(set().union(*self._by_header)),
            sum(len(rows) * len(dialect.header) for dialect, rows, _ in groups),
        )
        table = concatenate(
            [
                _described(from_rows(self.path, d.header, rows, lines), d)
                for d, rows, lines in groups
            ]
        )
        if len(groups) > 1 and table.columns:
            table = table.rows(np.argsort(table.lines, kind="stable"))
        return replace(table, skipped=tuple(self._skipped))

    def _parse(self, lines: list[str], at: int) -> Iterator[tuple[list[str] | None, int]]:
        """Each record and where it ends; None for bad quoting, past the end if a quote is open."""
        alone = at < self._hopeless
        source = (lines[i] for i in range(at, at + 1 if alone else len(lines)))
        delimiter = self.dialect.delimiter
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield cells, at + reader.line_num
        except csv.Error as error:
            is_open = "end of data" in str(error) and not alone
            yield None, len(lines) + 1 if is_open else at + reader.line_num

    def _salvage(self, text: str, line: int) -> None:
        """Keep a line whose quotes are balanced but out of place, as in `"Hi" she said`."""
        if text.count('"') % 2:
            self._skip(line, "a quote is opened and never closed")
        else:
            row = [text.rstrip("\r\n")]
            reader = csv.reader(row, delimiter=self.dialect.delimiter, skipinitialspace=True)
            self._add(next(reader), line, ended=text.endswith(("\n", "\r")))

    def _add(self, cells: list[str], line: int, ended: bool) -> None:
        width = len(self.dialect.header)
        if not "".join(cells).strip(" \t\x1a\ufeff"):
            return
        if self._is_header(cells):
            self._change_header(header_names(cells))
        elif len(cells) < width and cells[0].startswith((*REMARKS, '#{"t_start"')):
            return
        elif len(cells) < self.dialect.fewest:
            cut = "" if ended else ", and no line end: it was cut off or is still being written"
            self._skip(line, f"it has {len(cells)} of the header's {width} fields{cut}")
        elif "".join(cells[width:]).strip():
            self._skip(line, f"it has {len(cells)} fields, but the header names {width}")
        else:
            self._rows.append(cells[:width] + [""] * (width - len(cells)))
            self._lines.append(line)

    def _is_header(self, cells: list[str]) -> bool:
        if self._names.isdisjoint(map(str.strip, cells)):
            return False
        said, telling = set(header_names(cells)), self._names.difference(self.dialect.also_values)
        return all(2 * len(names & said) > len(names) for names in (self._names, telling))

    def _change_header(self, header: list[str]) -> None:
        if header != self.dialect.header and not set(header) < set(self.dialect.header):
            self.dialect = replace(self.dialect, header=header, fewest=len(header))
            self._names = set(header) - {""}
            self._gather()

    def _skip(self, line: int, reason: str) -> None:
        self._skipped.append(SkippedRow(str(self.path), line, reason))

    def _gather(self) -> None:
        """Rows under one header are kept together, however often another comes between."""
        header = tuple(self.dialect.header)
        _, self._rows, self._lines = self._by_header.setdefault(header, (self.dialect, [], []))
        limits.check_count(self.path, len(self._by_header), limits.HEADERS, "different headers")


def _table(
    path: Path, header: list[str], columns: list[pa.Array], lines: "list[int] | np.ndarray"
) -> Table:
    """A column with no name is kept as `Unnamed: 0`, as pandas calls it, unless it is empty."""
    names = unique_names([name or f"Unnamed: {i}" for i, name in enumerate(header)])
    kept = {
        name: column
        for name, given, column in zip(names, header, columns, strict=True)
        if given or pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
    }
    return Table(path, pa.table(kept), np.asarray(lines, np.int64))


def _described(table: Table, dialect: Dialect) -> Table:
    meta = {"syntax": SYNTAX, "delimiter": dialect.delimiter, "preamble": dialect.preamble}
    notes = []
    if titles := [
        line for line in dialect.preamble if not line.startswith(("#", "sep=", *REMARKS))
    ]:
        notes.append(f"the text above the header ({titles[0][:60]!r}) was taken as a title.")
    if dialect.units:
        notes.append(units_note(dialect.units))
    if any(dialect.header[dialect.fewest :]):
        notes.append("many rows are shorter than the header; their last cells were taken as empty.")
    return replace(table, meta=meta, notes=tuple(notes))


def _lines(data: bytes) -> list[str]:
    return io.StringIO(data.decode("utf-8", "replace"), newline="").readlines()
