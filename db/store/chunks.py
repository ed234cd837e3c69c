"""Decoded tables as Arrow blobs: a row per point would load some forty times slower."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from db.decoding.table import Problem, Table, concatenate
from db.store.schema import chunks

_FULL = 50_000  # Records in a chunk that is no longer merged with its neighbours.
_LARGEST_BYTES = 64 << 20
_MOST_SMALL = 32


def add(connection: Connection, file_id: int, generation: int, table: Table, tail: bool) -> None:
    for part in _split(table):
        row = {"file_id": file_id, "generation": generation, "is_tail": tail, "records": len(part)}
        connection.execute(insert(chunks).values(**row, data=_pack(part)))


def drop(connection: Connection, file_id: int, generation: int, only_tail: bool) -> None:
    which = _of(file_id, generation) & chunks.c.is_tail if only_tail else _of(file_id, generation)
    connection.execute(delete(chunks).where(which))


def load(connection: Connection, file_id: int, first_generation: int, path: Path) -> Table:
    live = (chunks.c.file_id == file_id) & (chunks.c.generation >= first_generation)
    return _load(connection, live, path)


def compact(connection: Connection, file_id: int, generation: int, path: Path) -> None:
    """Merge the small chunks at the end, so that the cost does not grow with the file."""
    newest = select(chunks.c.id, chunks.c.records).where(_of(file_id, generation))
    rows = connection.execute(newest.order_by(chunks.c.id.desc()).limit(_MOST_SMALL)).all()
    if len(rows) == _MOST_SMALL and all(row.records < _FULL for row in rows[:-1]):
        small = chunks.c.id.in_([row.id for row in rows if row.records < _FULL])
        merged = _load(connection, small, path)
        connection.execute(delete(chunks).where(small))
        add(connection, file_id, generation, merged, tail=False)


def _of(file_id: int, generation: int) -> ColumnElement[bool]:
    return (chunks.c.file_id == file_id) & (chunks.c.generation == generation)


def _load(connection: Connection, which: ColumnElement[bool], path: Path) -> Table:
    query = select(chunks.c.data).where(which).order_by(chunks.c.generation, chunks.c.id)
    return concatenate([_unpack(blob, path) for blob in connection.scalars(query)] or [Table(path)])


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
    return bytes(sink.getvalue())


def _unpack(blob: bytes, path: Path) -> Table:
    packed = pa.ipc.open_stream(blob).read_all()
    about = json.loads(packed.schema.metadata[b"rlboard"])
    return Table(
        path,
        packed.remove_column(0).replace_schema_metadata(),
        packed.column(0).to_numpy(),
        tuple(Problem(str(path), line, reason) for line, reason in about["skipped"]),
        tuple(about["notes"]),
        about["meta"],
        about["unfinished"],
    )
