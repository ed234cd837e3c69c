"""The scalars and settings in a TensorBoard event file, and the table of points that logs share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from db.decoding import event_settings
from db.decoding.event_records import (
    Bytes,
    Frames,
    Ints,
    Spans,
    at_bytes,
    fields,
    fixed,
    frames,
    has_header,
    is_damaged,
    varints,
)
from db.decoding.packing import unpacked_name
from db.decoding.table import Cursor, Piece, Table, concatenate
from rl_core.finding import SkippedRow
from rl_core.progress import ahead, stepping

# The table of a binary log: a row for each value, since every tag keeps its own pace.

#: A row with `text` and no `value` is a setting of the run.
POINTS = pa.schema(
    {
        "wall_time": pa.float64(),
        "step": pa.int64(),
        "tag": pa.string(),
        "value": pa.float64(),
        "text": pa.string(),
    }
)
Point = tuple[float | None, int | None, str, float | None, str | None]
#: The tag of a row which says that the job went back to its step, as `purge_step` does.
PURGE = "_purge"


def points_table(
    path: Path,
    syntax: str,
    points: Sequence[Point],
    lines: Sequence[int],
    skipped: Sequence[SkippedRow] = (),
) -> Table:
    cells = pa.table([[row[i] for row in points] for i in range(len(POINTS))], schema=POINTS)
    return Table(path, cells, np.array(lines, np.int64), tuple(skipped), meta={"syntax": syntax})


_SESSION_START = 1
_FLOAT, _DOUBLE, _INT32, _INT64, _HALF = 1, 2, 3, 9, 19
_RAW = {_FLOAT: "<f4", _DOUBLE: "<f8", _INT32: "<i4", _INT64: "<i8", _HALF: "<f2"}


def tensor_scalars(data: Bytes, tensors: Spans) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each tensor's number, and whether it has just one."""
    values, count = np.full(len(tensors), np.nan), np.zeros(len(tensors), np.int64)
    found, malformed = fields(data, tensors, 1, 2, 4, 5, 6, 7, 10, 13)
    dtypes, shapes, contents, floats, doubles, ints, longs, halves = found
    dtype = np.zeros(len(tensors), np.int64)
    dtype[dtypes.owner] = varints(data, dtypes.start)[0]
    raw = [(contents[dtype[contents.owner] == code], kind) for code, kind in _RAW.items()]
    for spans, kind in [*raw, (floats, "<f4"), (doubles, "<f8")]:
        values[spans.owner] = fixed(data, spans.start, kind)
        np.add.at(count, spans.owner, spans.size // np.dtype(kind).itemsize)
    for spans in (ints, longs, halves):
        number, end = varints(data, spans.start)
        values[spans.owner] = number.astype("<u2").view("<f2") if spans is halves else number
        np.add.at(count, spans.owner, np.where(end == spans.end, 1, 2))
    # One number may stand for every element of a larger tensor.
    (dimensions,), _ = fields(data, shapes, 2)
    (sizes,), _ = fields(data, dimensions, 1)
    larger = sizes.owner[varints(data, sizes.start)[0] != 1]
    count[shapes.owner[dimensions.owner[larger]]] = 0
    count[malformed] = 0
    return values, count == 1


SYNTAX = "events"

REPORT_BYTES = 8 << 20
_BATCH = 50_000


def has_event_name(name: str) -> bool:
    exported = unpacked_name(name.lower()).endswith((".csv", ".json", ".jsonl", ".txt"))
    return "tfevents" in name and not exported and not name.endswith(".sagemaker-uploaded")


def recognises(path: Path, data: bytes) -> bool:
    return has_header(data) or has_event_name(path.name)


def resume(path: Path, data: bytes, cursor: Cursor) -> Piece:
    """Records are numbered as lines are."""
    not_scalars = set(cursor.layout.get("not_scalars", ()))
    tables, at, line = [], 0, cursor.line
    for found in _batches(path, data):
        cells, positions, malformed = _points(np.frombuffer(data, np.uint8), found, not_scalars)
        skipped = [_damage(path, line + n, cursor.offset + byte) for n, byte in found.damaged]
        for number in malformed.tolist():
            skipped.append(SkippedRow(str(path), line + number, "the record is no event"))
        skipped.sort(key=lambda problem: problem.line)
        tables.append(Table(path, cells, positions + line, tuple(skipped), meta={"syntax": SYNTAX}))
        at, line = found.end, line + found.count
    tail = None
    if is_damaged(data, at):
        rest = (_damage(path, line, cursor.offset + at),)
        tail = replace(tables[0], cells=cells.slice(0, 0), lines=positions[:0], skipped=rest)
    after = Cursor(SYNTAX, cursor.offset + at, line, {"not_scalars": sorted(not_scalars)})
    return Piece(concatenate(tables), after, tail)


def _batches(path: Path, data: bytes) -> Iterator[Frames]:
    """At least one, and the last is not full."""

    def framed() -> Iterator[Frames]:
        found = frames(data, 0, _BATCH)
        yield found
        while found.count == _BATCH:
            yield (found := frames(data, found.end, _BATCH))

    batches, at = ahead(framed()), 0
    for start in stepping(f"reading {path.name}", range(0, len(data) + 1, REPORT_BYTES)):
        while at < start + REPORT_BYTES:
            yield (found := next(batches))
            if found.count < _BATCH:
                return
            at = found.end


def _damage(path: Path, line: int, byte: int) -> SkippedRow:
    return SkippedRow(
        str(path), line, f"the record at byte {byte:,} is damaged: its checksum is wrong"
    )


def _points(data: Bytes, found: Frames, not_scalars: set[str]) -> tuple[pa.Table, Ints, Ints]:
    """The points, the position of each one's record, and those of the malformed records."""
    cells, is_plain = _plain_points(data, found.records)
    positions, others = found.records.owner[is_plain], found.records[~is_plain]
    if not len(others):
        return cells, positions, others.owner
    more, rows, bad = _any_points(data, others, not_scalars)
    positions = np.r_[positions, others.owner[rows]]
    cells = pa.concat_tables([cells, more])
    if (np.diff(positions) < 0).any():
        order = np.argsort(positions, kind="stable")
        cells, positions = cells.take(order), positions[order]
    return cells, positions, others.owner[bad]


def _plain_points(data: Bytes, events: Spans) -> tuple[pa.Table, NDArray[np.bool_]]:
    """The events that are laid out as PyTorch writes a scalar, read without walking their fields.

    Their bytes are: 09 time, 10 step, 2A size, 0A size, 0A size tag, 15 value.
    """
    step, summary = varints(data, events.start + 10)
    tag = Spans(events.owner, summary + 6, events.end - 5)
    size = tag.size
    heads = at_bytes(data, summary, "<i8") & 0xFF_FF_FF_FF_FF_FF
    is_plain = heads == 0x00_0A_07_0A_09_2A + size * 0x01_00_01_00_01_00
    is_plain &= (size >= 0) & (size < 128 - 9)
    for at, key in ((events.start, 0x09), (events.start + 9, 0x10), (tag.end, 0x15)):
        is_plain &= data.take(at, mode="clip") == key
    if not is_plain.all():
        events, tag, step = events[is_plain], tag[is_plain], step[is_plain]
    columns = [
        fixed(data, events.start + 1, "<f8"),
        step,
        _texts(data, replace(tag, owner=np.arange(len(tag))), len(tag)),
        fixed(data, tag.end + 1, "<f4"),
        pa.nulls(len(tag), pa.string()),
    ]
    return pa.table(columns, schema=POINTS), is_plain


def _any_points(data: Bytes, events: Spans, not_scalars: set[str]) -> tuple[pa.Table, Ints, Ints]:
    """The points, the index of each one's event, and those of the malformed events."""
    (times, steps, summaries, sessions), bad_events = fields(data, events, 1, 2, 5, 7)
    (values,), bad_summaries = fields(data, summaries, 1)
    (tags, simple, tensors, metadata), bad_values = fields(data, values, 1, 2, 8, 9)
    event = summaries.owner[values.owner]
    bad = np.unique(np.r_[bad_events, summaries.owner[bad_summaries], event[bad_values]])
    wall_time, step = np.zeros(len(events)), np.zeros(len(events), np.int64)
    wall_time[times.owner] = fixed(data, times.start, "<f8")
    step[steps.owner] = varints(data, steps.start)[0]

    tag = _texts(data, tags, len(values))
    number, keep = np.full(len(values), np.nan), np.zeros(len(values), np.bool_)
    number[tensors.owner], keep[tensors.owner] = tensor_scalars(data, tensors)
    keep &= ~_of_other_plugins(data, metadata, tag, not_scalars)
    number[simple.owner], keep[simple.owner] = fixed(data, simple.start, "<f4"), simple.size == 4
    keep &= ~np.isin(event, bad)
    rows = event[keep]
    columns = [
        wall_time[rows],
        step[rows],
        tag if keep.all() else tag.filter(keep),
        number[keep],
        pa.nulls(len(rows), pa.string()),
    ]
    cells = pa.table(columns, schema=POINTS)

    (states,), _ = fields(data, sessions, 1)
    started = sessions.owner[states.owner[varints(data, states.start)[0] == _SESSION_START]]
    marks = [(at, PURGE, "") for at in started.tolist()]
    others = np.flatnonzero(~keep)
    has_settings = pc.is_in(tag.take(others), pa.array(event_settings.TAGS))
    for i in others[has_settings.to_numpy(zero_copy_only=False)]:
        value = data[values.start[i] : values.end[i]].tobytes()
        settings = event_settings.settings_in(tag[i].as_py(), value)
        marks += ((int(event[i]), key, text) for key, text in settings.items())
    if marks:
        points: list[Point] = [(wall_time[i], step[i], key, None, text) for i, key, text in marks]
        rows = np.r_[rows, [mark[0] for mark in marks]]
        cells = pa.concat_tables([cells, points_table(Path(), SYNTAX, points, ()).cells])
    return cells, rows, bad


def _of_other_plugins(
    data: Bytes, metadata: Spans, tag: pa.Array, not_scalars: set[str]
) -> NDArray[np.bool_]:
    """Only a tag's first value need say what it is, so `not_scalars` remembers."""
    if not (len(metadata) or not_scalars):
        return np.zeros(len(tag), np.bool_)
    (plugins,), _ = fields(data, metadata, 1)
    (names,), _ = fields(data, plugins, 1)
    other = pc.invert(pc.is_in(_texts(data, names, len(plugins)), pa.array(["scalars", ""])))
    not_scalars.update(tag.take(metadata.owner[plugins.owner]).filter(other).unique().to_pylist())
    listed = pc.is_in(tag, pa.array(list(not_scalars), pa.string()))
    return np.asarray(listed.to_numpy(zero_copy_only=False), np.bool_)


def _texts(data: Bytes, spans: Spans, owners: int) -> pa.Array:
    """The text of each owner, or "" where it has none."""
    # The whole buffer as an array of texts: an empty one, then each span and the gap before it.
    offsets = np.r_[0, 0, np.column_stack([spans.start, spans.end]).ravel()]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    which = np.zeros(owners, np.int64)
    which[spans.owner] = 2 + 2 * np.arange(len(spans))
    stretches = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    texts = stretches.take(which)
    try:
        return texts.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([text.decode(errors="replace") for text in texts.to_pylist()], pa.string())
