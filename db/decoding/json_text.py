"""JSON Lines, and files that are one JSON value."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from db.decoding import limits, logtree
from db.decoding.alike_json import lines_alike
from db.decoding.evaluations import samples_in
from db.decoding.json_documents import Number, records_in_list, records_in_object
from db.decoding.packing import unpacked_name
from db.decoding.table import Cursor, Piece, Table, concatenate, end_of_lines
from db.decoding.transcripts import WHOLE, transcript_in
from db.errors import InputError
from rl_core.finding import SkippedRow

SYNTAX = "json lines"

_BATCH = 50_000
_OPENING = re.compile(rb'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\[\]]|$))')
_NUMBERS = re.compile(rb"\s*\[[-+.,\seE\dNaInfityul]*\d[-+.,\seE\dNaInfityul]*\]\s*")
_REMARK = re.compile(rb"\n[ \t]*(?:```|//|#)[^\r\n]*")
_FIRST_LINE = re.compile(rb"\s*+[^\r\n]*+\s*+")
_TOO_DEEP = (
    f"it is nested beyond the limit of {limits.JSON_DEPTH} levels, "
    f"or of {limits.JSON_PATH_CHARACTERS:,} characters in a path of keys"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


_decoder = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=Number, strict=False
)
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw])
_LONG_LINE = 4_000
#: A cell has these characters themselves.
_ESCAPED = re.compile(rb"\\[u/]")
_encoder = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(str.encode(number)))


def looks_like_json(data: bytes) -> bool:
    """A banner or a torn record may come before the first whole one."""
    if _NUMBERS.fullmatch(data[:1000] + data[1000:][-100:]):
        return True
    head = _without_remarks(data[:65_536]).lstrip()
    lines = [line.strip() for line in head.splitlines()[:20] if line.strip()]
    objects = sum(line.startswith(b'{"') and line.endswith(b"}") for line in lines)
    return bool(_OPENING.match(head or data)) or 2 * objects > len(lines)


def _without_remarks(data: bytes) -> bytes:
    # A pattern that begins with a line end is searched for far more quickly than one with ^.
    return _REMARK.sub(b"\n", b"\n" + data)[1:]


def start(path: Path, data: bytes) -> Piece:
    lines = _without_remarks(data[:1_000_000]).lstrip().splitlines()[:20] or [b""]
    first = lines[0].strip()
    if first.startswith(b"{"):  # Otherwise a program may have printed some lines of its own first.
        lines = lines[:3]
    one_a_line = not first.startswith(b"[") and any(
        line.startswith(b"{") and line.rstrip().endswith(b"}") for line in lines
    )
    several = _has_several_lines(data)
    named_lines = unpacked_name(path.name).endswith((".jsonl", ".ndjson"))
    # A line that outgrows the sample cannot be seen to close.
    unseen = len(lines) == 1 and len(data) > 1_000_000
    if (one_a_line and several) or (named_lines and (unseen or not several) and first[:1] != b"["):
        limits.check_lines(path, data)
        return resume(path, data, Cursor(SYNTAX))
    return Piece(_document(path, _without_remarks(data).decode("utf-8", "replace")))


def _has_several_lines(data: bytes) -> bool:
    end = _FIRST_LINE.match(data)
    return bool(end and end.end() < len(data))


def resume(path: Path, data: bytes, cursor: Cursor) -> Piece:
    end = end_of_lines(data)
    lines = data[:end].splitlines()
    after = Cursor(SYNTAX, cursor.offset + end, cursor.line + len(lines))
    tail = _from_lines(path, [data[end:]], after.line) if data[end:].strip() else None
    starts = range(0, max(len(lines), 1), _BATCH)
    tables, names, filled = [], set[str](), 0
    for at in starts:
        tables.append(table := _from_lines(path, lines[at : at + _BATCH], cursor.line + at))
        names.update(table.columns)
        filled += sum(len(column) - column.null_count for column in table.cells.columns)
        limits.check_shape(path, sum(map(len, tables)), len(names), filled)
    return Piece(concatenate(tables), after, tail)


def _from_lines(path: Path, lines: list[bytes], first_line: int) -> Table:
    tables, left = [], np.ones(len(lines), np.bool_)
    for first, rows, cells in lines_alike(lines):
        names = _parsed(path, [(0, lines[first])]).columns
        if len(names) == len(cells):  # Else a key is repeated, or the braces do not pair.
            tables.append(Table(path, pa.table(cells, names=names), rows + first_line))
            left[rows] = False
    rest = _parsed(path, ((row + first_line, lines[row]) for row in np.flatnonzero(left).tolist()))
    if not tables:
        return rest
    table = concatenate([rest, *tables])
    return table.rows(np.argsort(table.lines, kind="stable"))


def _parsed(path: Path, lines: Iterable[tuple[int, bytes]]) -> Table:
    columns = _Columns(path)
    for number, line in lines:
        if len(line) > _LONG_LINE and (record := _with_lists_unparsed(line)):
            columns.add(record, number)
        elif text := line.decode("utf-8", "replace").strip(" \t\r\0\x1a\ufeff,"):
            try:
                columns.add(_record(text), number)
            except json.JSONDecodeError as error:
                if _without_remarks(line):
                    columns.skip(number, _not_json(error))
            except RecursionError:
                columns.skip(number, _TOO_DEEP)
    return columns.table({"syntax": SYNTAX})


def _with_lists_unparsed(line: bytes) -> dict[str, Any] | None:
    """A record whose lists of objects are already the cells that they become.

    Such a list, as of messages, is most of its line. None for a line that is not strict JSON.
    """
    record: dict[str, Any] = {}
    try:
        for key, raw in _fields.decode(line).items():
            value = bytes(raw)
            if value.startswith(b"[{") and not _ESCAPED.search(value):
                record[key] = msgspec.json.format(value, indent=0).decode()
            else:
                record[key] = _decoder.decode(value.decode())
        return _flatten(record, "", {})
    except (ValueError, RecursionError):
        return None


def _record(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except json.JSONDecodeError:
        # A comma before the closing brace, as a hand-written logger leaves.
        return _decoder.decode(re.sub(r",\s*}$", "}", text))


def _document(path: Path, text: str) -> Table:
    try:
        values = list(_values(text))
        meta: dict[str, Any] = {"syntax": "json"}
        records: Iterable[Any] = values
        notes: tuple[str, ...] = ()
        if len(values) == 1 and (whole := transcript_in(values[0])):
            records, meta["records_key"] = whole, WHOLE
        elif len(values) == 1 and isinstance(values[0], list):
            records = records_in_list(values[0])
        elif len(values) == 1 and unpacked_name(path.name).endswith(logtree.ENDING):
            records = logtree.completions_in(values[0])
        elif len(values) == 1 and isinstance(values[0], dict):
            records, used, notes = samples_in(values[0]) or records_in_object(values[0])
            taken = set(used)
            rest = {key: value for key, value in values[0].items() if key not in taken}
            key = next(iter(used), None)
            meta |= {"document": json.loads(_as_json(rest)), "records_key": key}
            if key in values[0]:
                meta["records_at"] = list(values[0]).index(key)
        return replace(from_records(path, records, meta), notes=notes)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {_not_json(error)}.") from None
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}.") from None
    except ValueError:
        raise InputError(f"{path}: its JSON has a number with thousands of digits.") from None


def _not_json(error: json.JSONDecodeError) -> str:
    return f"it is not whole JSON ({error.msg}: column {error.colno})"


def from_records(path: Path, records: Iterable[Any], meta: dict[str, Any]) -> Table:
    """Objects as a table, numbered from 1."""
    columns = _Columns(path)
    for number, record in enumerate(records, 1):
        try:
            columns.add(record, number)
        except RecursionError:
            columns.skip(number, _TOO_DEEP)
    return columns.table(meta)


def _values(text: str) -> Iterable[Any]:
    """One value, or several printed one after another."""
    visible = re.compile(r"[^\s\x1a]")
    at = 0
    while found := visible.search(text, at):
        value, at = _decoder.raw_decode(text, found.start())
        yield value


class _Columns:
    """Gathers records into columns, joining nested keys with a slash."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cells: dict[str, tuple[list[int], list[str | None]]] = defaultdict(lambda: ([], []))
        self._lines: list[int] = []
        self._skipped: list[SkippedRow] = []

    def add(self, record: Any, line: int) -> None:
        if not isinstance(record, dict):
            self.skip(line, "it is not a JSON object")
            return
        row = len(self._lines)
        for name, cell in _flatten(record, "", {}).items():
            rows, cells = self._cells[name]
            rows.append(row)
            cells.append(cell)
        if len(self._cells) > limits.COLUMNS:
            limits.check_count(self._path, len(self._cells), limits.COLUMNS, "columns")
        self._lines.append(line)

    def skip(self, line: int, reason: str) -> None:
        self._skipped.append(SkippedRow(str(self._path), line, reason))

    def table(self, meta: dict[str, Any]) -> Table:
        count, filled = len(self._lines), sum(len(rows) for rows, _ in self._cells.values())
        limits.check_shape(self._path, count, len(self._cells), filled)
        cells = {
            _SURROGATE.sub("\ufffd", name): _spread(_array(column), rows, count)
            for name, (rows, column) in self._cells.items()
        }
        lines = np.array(self._lines if cells else [], np.int64)
        return Table(self._path, pa.table(cells), lines, tuple(self._skipped), meta=meta)


def _spread(cells: pa.Array, rows: list[int], count: int) -> pa.Array:
    if len(rows) == count:
        return cells
    source = np.full(count, -1, np.int32)
    source[rows] = np.arange(len(rows))
    return cells.take(pa.array(source, mask=source < 0))


def _flatten(
    record: dict[str, Any], prefix: str, into: dict[str, Any], depth: int = 1
) -> dict[str, Any]:
    if depth > limits.JSON_DEPTH or len(prefix) > limits.JSON_PATH_CHARACTERS:
        raise RecursionError
    for key, value in record.items():
        if value is None or isinstance(value, str):
            into[prefix + key] = value
        elif isinstance(value, bool):
            into[prefix + key] = "true" if value else "false"
        elif isinstance(value, dict):
            _flatten(value, f"{prefix}{key}/", into, depth + 1)
        elif type(value) is list and value and type(value[0]) is dict:
            into[prefix + key] = _records_as_json(value, depth + 1)
        else:
            into[prefix + key] = _as_json(value, depth + 1)
    return into


def put_back(record: dict[str, Any], column: str, value: Any) -> None:
    """Nest a value where it was before its keys were joined into the name of a column."""
    *outer, last = column.split("/")
    for key in outer:
        if not isinstance(record.get(key), dict):
            record[key] = {}
        record = record[key]
    record[last] = value


def _records_as_json(records: list[Any], depth: int) -> str:
    """As `_as_json`, and twenty times as fast. msgspec takes neither NaN nor half a character."""
    try:
        return msgspec.json.format(_encoder.encode(records), indent=0).decode()
    except (msgspec.MsgspecError, UnicodeEncodeError, TypeError):
        return _as_json(records, depth)


def _as_json(value: Any, depth: int = 1) -> str:
    if isinstance(value, Number):
        return value
    if type(value) is float and math.isfinite(value):
        return repr(value)  # The same text as below, and several times as fast.
    if not isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if depth > limits.JSON_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return f"[{', '.join([_as_json(item, depth + 1) for item in value])}]"
    pairs = [f"{_as_json(key)}: {_as_json(item, depth + 1)}" for key, item in value.items()]
    return f"{{{', '.join(pairs)}}}"


def _array(cells: list[str | None]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except UnicodeEncodeError:  # Half of an escaped emoji, from text that was cut.
        return pa.array([cell and _SURROGATE.sub("\ufffd", cell) for cell in cells], pa.string())
