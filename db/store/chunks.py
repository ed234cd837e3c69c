"""Decoded tables as Arrow blobs: a row per point would load some forty times slower."""

import json
import zlib
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from db.decoding.secrets import without_secrets
from db.decoding.table import Table, concatenate
from db.errors import DamagedCopy
from db.store.connect import shown
from db.store.schema import chunks, files
from rl_core.finding import SkippedRow

#: A chunk with this many records or bytes is no longer merged with its neighbours.
_FULL, _FULL_BYTES = 50_000, 500_000
_LARGEST_BYTES = 64 << 20
_MOST_SMALL = 32
_ORDER = (chunks.c.generation, chunks.c.id)


#: By id and size. A chunk never changes, but a restored backup can use its id again.
_Chunks = dict[tuple[int, int], Table]
#: How many records a chunk has, and its blob.
Packed = tuple[int, bytes]


class Chunk(NamedTuple):
    id: int
    generation: int
    records: int


class Loaded:
    """The chunks of one load. Given those of the last, a file that grew loads only its new ones."""

    def __init__(self, last: _Chunks | None) -> None:
        self.now: _Chunks = {}
        self._last = last or {}

    def load(self, connection: Connection, which: ColumnElement[bool], path: Path) -> Table:
        listing = select(chunks.c.id, func.length(chunks.c.data)).where(which).order_by(*_ORDER)
        keys = [(number, size) for number, size in connection.execute(listing)]
        found = {key[0]: self._last[key] for key in keys if key in self._last}
        if new := [number for number, _ in keys if number not in found]:
            found |= _unpacked(connection, which & (chunks.c.id >= min(new)), path)
        if any(number not in found for number, _ in keys):  # They were merged in the meantime.
            return _load(connection, which, path)
        self.now |= {key: found[key[0]] for key in keys}
        return _joined([found[number] for number, _ in keys], path)


def packed(table: Table) -> list[Packed]:
    return [(len(part), _pack(part)) for part in _split(table)]


def add(
    connection: Connection, file_id: int, generation: int, table: Table | list[Packed], tail: bool
) -> None:
    for records, data in table if isinstance(table, list) else packed(table):
        row = {"file_id": file_id, "generation": generation, "is_tail": tail, "records": records}
        connection.execute(insert(chunks).values(**row, data=data))


def drop(connection: Connection, file_id: int, generation: int, only_tail: bool) -> None:
    which = _of(file_id, generation) & chunks.c.is_tail if only_tail else _of(file_id, generation)
    connection.execute(delete(chunks).where(which))


def supersede(connection: Connection, file_id: int, generation: int, first: int) -> None:
    """Put one generation behind the first that counts."""
    connection.execute(update(chunks).where(_of(file_id, generation)).values(generation=first - 1))


def damaged_among(connection: Connection, file_id: int, first: int) -> list[Chunk]:
    """Those from the first generation that counts on, loaded one at a time."""
    listing = select(chunks.c.id, chunks.c.generation, chunks.c.records)
    listing = listing.where(chunks.c.file_id == file_id, chunks.c.generation >= first)
    found = []
    for chunk in connection.execute(listing).all():
        try:
            _unpacked(connection, chunks.c.id == chunk.id, Path())
        except DamagedCopy:
            found.append(Chunk(*chunk))
    return found


def set_aside(connection: Connection, numbers: Collection[int], first: int) -> None:
    connection.execute(update(chunks).where(chunks.c.id.in_(numbers)).values(generation=first - 1))


def load(
    connection: Connection,
    file_id: int,
    path: Path,
    only: range | None = None,
    loaded: Loaded | None = None,
    without: Collection[int] = (),
) -> Table:
    """The records that count, or those of some generations."""
    # Asked in the same statement: a file rewritten since the caller looked would count twice.
    first = select(files.c.first_generation).where(files.c.id == file_id).scalar_subquery()
    number = chunks.c.generation
    wanted = number >= first if only is None else number.between(only.start, only.stop - 1)
    which = (chunks.c.file_id == file_id) & wanted
    if without:
        which &= chunks.c.id.not_in(without)
    return loaded.load(connection, which, path) if loaded else _load(connection, which, path)


def listing(connection: Connection, file_id: int) -> list[tuple[int, int, int]]:
    """The id, the records and the bytes of each chunk that counts, without loading them."""
    first = select(files.c.first_generation).where(files.c.id == file_id).scalar_subquery()
    which = (chunks.c.file_id == file_id) & (chunks.c.generation >= first)
    sizes = select(chunks.c.id, chunks.c.records, func.length(chunks.c.data))
    return [(a, b, c) for a, b, c in connection.execute(sizes.where(which).order_by(*_ORDER))]


def count_records(connection: Connection, file_id: int) -> int:
    return sum(records for _, records, _ in listing(connection, file_id))


def load_some(connection: Connection, numbers: Collection[int], path: Path) -> Table:
    return _load(connection, chunks.c.id.in_(numbers), path)


def compact(
    connection: Connection, file_id: int, generation: int, path: Path, is_still: bool = False
) -> bool:
    """Merge the small chunks at the end if they are many, or the file is still. True if it did."""
    is_small = (chunks.c.records < _FULL) & (func.length(chunks.c.data) < _FULL_BYTES)
    is_small &= ~chunks.c.is_tail
    newest = select(chunks.c.id, is_small.label("is_small")).where(_of(file_id, generation))
    rows = connection.execute(newest.order_by(chunks.c.id.desc()).limit(_MOST_SMALL)).all()
    small = [row.id for row in takewhile(attrgetter("is_small"), rows)]
    if len(small) < (2 if is_still else _MOST_SMALL):
        return False
    try:
        merged = _load(connection, chunks.c.id.in_(small), path)
    except DamagedCopy:  # Whoever reads it reports it. New records must still be taken.
        return False
    connection.execute(delete(chunks).where(chunks.c.id.in_(small)))
    add(connection, file_id, generation, merged, False)
    return True


def _of(file_id: int, generation: int) -> ColumnElement[bool]:
    return (chunks.c.file_id == file_id) & (chunks.c.generation == generation)


def _load(connection: Connection, which: ColumnElement[bool], path: Path) -> Table:
    return _joined(list(_unpacked(connection, which, path).values()), path)


def _joined(pieces: list[Table], path: Path) -> Table:
    """Small pieces are copied together, since each costs readers a step and the store a header."""
    table = concatenate(pieces or [Table(path)])
    is_small = len(pieces) > 1 and table.cells.get_total_buffer_size() < _FULL_BYTES * len(pieces)
    return replace(table, cells=table.cells.combine_chunks()) if is_small else table


def _unpacked(connection: Connection, which: ColumnElement[bool], path: Path) -> dict[int, Table]:
    """By id, in order. They are sorted here, since SQLite would copy every blob to sort them."""
    with connection.execute(select(*_ORDER, chunks.c.data).where(which)) as rows:
        try:
            found = {(row.generation, row.id): _unpack(row.data, path) for row in rows}
        except (ValueError, OSError, TypeError, KeyError) as error:
            raise DamagedCopy(path, shown(connection.engine.url)) from error
    return {number: found[generation, number] for generation, number in sorted(found)}


def _split(table: Table) -> list[Table]:
    """Databases limit a blob to about a gigabyte."""
    size = max(1, len(table) // (table.cells.nbytes // _LARGEST_BYTES + 1) + 1)
    return [
        replace(
            table,
            cells=table.cells.slice(start, size),
            lines=table.lines[start : start + size],
            skipped=() if start else table.skipped,
        )
        for start in range(0, max(len(table), 1), size)
    ]


def _pack(table: Table) -> bytes:
    """The first column holds the line numbers; all else that is not a cell is schema metadata."""
    about = {
        "skipped": [(problem.line, problem.reason) for problem in table.skipped],
        "notes": table.notes,
        "meta": dict(table.meta),
        "unfinished": table.unfinished,
    }
    packed = pa.table(
        [pa.array(table.lines), *table.cells.columns],
        names=["line", *table.columns],
        metadata={"rlboard": json.dumps(about)},
    )
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd" if len(table) > 100 else None)
    with pa.ipc.new_stream(sink, packed.schema, options=options) as writer:
        writer.write_table(packed)
    stream = bytes(sink.getvalue())
    return stream + _checksum(stream)


def _checksum(stream: bytes | memoryview) -> bytes:
    """Neither SQLite nor Arrow notices a changed byte, which would be a changed figure."""
    return zlib.crc32(stream).to_bytes(4, "big")


def _unpack(blob: bytes, path: Path) -> Table:
    if _checksum(memoryview(blob)[:-4]) != blob[-4:]:
        raise ValueError("The checksum differs.")
    packed = pa.ipc.open_stream(blob).read_all()
    about = json.loads(packed.schema.metadata[b"rlboard"])
    table = Table(
        path,
        packed.remove_column(0).replace_schema_metadata(),
        packed.column(0).to_numpy(),
        tuple(SkippedRow(str(path), line, reason) for line, reason in about["skipped"]),
        tuple(about["notes"]),
        about["meta"],
        about["unfinished"],
    )
    # It may have been stored before rlboard knew one of its settings for a secret.
    return without_secrets(table)
