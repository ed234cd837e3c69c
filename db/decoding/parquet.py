"""A Parquet file. Numbers keep their type, and all else becomes text."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding import limits
from db.decoding.table import Table, unique_names
from db.errors import InputError

SYNTAX = "parquet"
MAGIC = b"PAR1"


def recognises(data: bytes) -> bool:
    """A header could begin with the same letters, but would go on as text."""
    return data.startswith(MAGIC) and (data.endswith(MAGIC) or data[4:5] in (b"", b"\x15"))


def read(path: Path, source: BinaryIO, most_rows: int | None = None) -> Table:
    try:
        cells = _with_index(*_stored(path, source, most_rows))
        columns = [
            flat
            for name, column in zip(cells.column_names, cells.columns, strict=True)
            for flat in _flattened(name, column)
        ]
        size = sum(_unpacked_size(column) for _, column in columns)
        limits.check_size(path, size, limits.PARQUET_BYTES, "unpacked, it is")
        names = [name.replace("__index_level_0__", "Unnamed: 0") for name, _ in columns]
        cells = pa.table([_plain(column) for _, column in columns], names=unique_names(names))
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path}: the Parquet data is damaged or cut off ({cause}).") from None
    return Table(path, cells, np.arange(1, len(cells) + 1), meta={"syntax": SYNTAX})


def _stored(path: Path, source: BinaryIO, most_rows: int | None) -> tuple[pa.Table, int]:
    """The rows that are wanted, and how many the file has."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(source)
    about = file.metadata
    limits.check_count(path, about.num_columns, limits.COLUMNS, "columns")
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    rows = max(about.num_rows, sum(group.num_rows for group in groups))
    size = max(8 * rows * about.num_columns, sum(group.total_byte_size for group in groups))
    # Repeated text stays packed until its full size is known.
    leaves = [file.schema.column(i) for i in range(about.num_columns)]
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    file = ParquetFile(source, read_dictionary=texts, buffer_size=limits.MIB, pre_buffer=False)
    if most_rows and rows > most_rows:
        cells = pa.Table.from_batches([next(file.iter_batches(most_rows, use_threads=False))])
    else:
        limits.check_size(path, size, limits.PARQUET_BYTES, "unpacked, it is")
        cells = file.read(use_threads=False)
    cells.validate(full=True)
    return cells, rows


def _with_index(cells: pa.Table, rows: int) -> pa.Table:
    """pandas stores an evenly spaced index, such as the step, as a description."""
    try:
        (index,) = cells.schema.pandas_metadata["index_columns"]
        name, steps = index["name"], range(index["start"], index["stop"], index["step"])
    except (TypeError, KeyError, ValueError):
        return cells
    if not isinstance(name, str) or name in cells.column_names or len(steps) != rows:
        return cells
    steps = steps[: len(cells)]
    return cells.add_column(0, name, pa.array(np.arange(steps.start, steps.stop, steps.step)))


def _flattened(name: str, column: pa.ChunkedArray) -> list[tuple[str, pa.ChunkedArray]]:
    if not pa.types.is_struct(column.type):
        return [(name, column)]
    fields = zip(column.type, column.flatten(), strict=True)
    return [flat for field, inner in fields for flat in _flattened(f"{name}/{field.name}", inner)]


def _unpacked_size(column: pa.ChunkedArray) -> int:
    return sum(map(_size, column.chunks))


def _size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        lengths = pc.binary_length(array.dictionary).take(array.indices)
        return int(pc.sum(lengths).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_size, array.flatten()))
    return _size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        return column
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us"), safe=False)  # Any zone is stored as UTC.
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.chunked_array([pa.array(map(_text, column.to_pylist()), pa.string())])


def _text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_text)
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    return None if value is None else str(value)
