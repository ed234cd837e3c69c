"""NumPy's `.npy` and `.npz`. Only plain numbers are read, so nothing is ever unpickled."""

import io
import math
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from db.decoding import limits
from db.decoding.dialect import unnamed_columns
from db.decoding.table import Table
from db.errors import InputError
from rl_core.curves import names

SYNTAX = "numpy"
ENDINGS = (".npy", ".npz")

_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
_MOST_SIDE_BY_SIDE = 200
_DAMAGE = (ValueError, OSError, EOFError, RuntimeError, SyntaxError, TypeError, TokenError)

Array = NDArray[Any]


def recognises(data: bytes) -> bool:
    """An archive is known by the name of its first member."""
    name = data[30 : 30 + int.from_bytes(data[26:28], "little")]
    return data.startswith(_MAGIC) or (data.startswith(_ZIP_MAGIC) and name.endswith(b".npy"))


def read(path: Path, data: bytes) -> Table:
    try:
        if data.startswith(_MAGIC):
            return _of_array(path, _array(path, io.BytesIO(data)))
        return _of_archive(path, data)
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: the NumPy file is damaged, or is still being written.") from None


def _array(path: Path, file: IO[bytes]) -> Array | None:
    """None if it holds anything but numbers."""
    is_first = npy.read_magic(file) == (1, 0)
    header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, by_column, dtype = header(file)
    if any(kind.kind not in "biuf" for kind in [dtype[n] for n in dtype.names or ()] or [dtype]):
        return None
    count = math.prod(shape)
    limits.check_size(path, count * max(dtype.itemsize, 8), limits.ARRAY_BYTES, "its array is")
    if min(shape, default=0) < 0:
        raise ValueError("A negative size.")
    array = np.frombuffer(file.read(count * dtype.itemsize), dtype)
    return array.reshape(shape, order="F" if by_column else "C")


def _of_array(path: Path, array: Array | None) -> Table:
    if array is None:
        raise InputError(
            f"{path}: it holds text or pickled objects, which are never loaded. "
            "Save an array of numbers instead."
        )
    if array.dtype.names:
        return _table(path, {name: array[name].ravel() for name in array.dtype.names})
    array = np.atleast_1d(array.squeeze())
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > _MOST_SIDE_BY_SIDE):
        raise InputError(f"{path}: an array of shape {array.shape} is not a learning curve.")
    if array.ndim == 1 or not array.size:
        return _table(path, {unnamed_columns(1)[0]: array.ravel()})
    is_wide = array.shape[0] < array.shape[1]
    lines = array if is_wide else array.T
    if not is_wide or (np.diff(lines[0].astype(float)) >= 1).all():
        return _table(path, dict(zip(unnamed_columns(len(lines)), lines, strict=True)))
    run = np.repeat(np.arange(len(lines)), lines.shape[1])
    note = f"each of its {len(lines)} rows was taken for a run."
    return _table(path, {"run": run, unnamed_columns(1)[0]: lines.ravel()}, note)


def _of_archive(path: Path, data: bytes) -> Table:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.check_count(path, len(members), limits.COLUMNS, "arrays")
        unpacked = sum(member.file_size for member in members)
        limits.check_size(path, unpacked, limits.ARRAY_BYTES, "unpacked, it is")
        found = {m.filename.removesuffix(".npy"): _array(path, archive.open(m)) for m in members}
    if list(found) == ["arr_0"]:
        return _of_array(path, found["arr_0"])
    arrays = {k: a for k, a in found.items() if a is not None and a.ndim and not a.dtype.names}
    arrays = {name: array for name, array in arrays.items() if array.size}
    if not arrays:
        return _of_array(path, None)
    goal = names.default_metric(arrays)
    length = len(arrays[goal]) if goal else Counter(map(len, arrays.values())).most_common(1)[0][0]
    kept = {name: a.reshape(length, -1) for name, a in arrays.items() if len(a) == length}
    notes = []
    if wide := [name for name, array in kept.items() if array.shape[1] > 1]:
        notes.append(f"each row of {', '.join(wide)} was read as its mean.")
    if others := [name for name in found if name not in kept]:
        notes.append(f"left out, as they are not {length:,} numbers: {', '.join(others[:10])}.")
    with np.errstate(all="ignore"):
        means = {name: a.mean(axis=1, dtype=float) for name, a in kept.items()}
    return _table(path, means, *notes)


def _table(path: Path, columns: dict[str, Array], *notes: str) -> Table:
    with np.errstate(all="ignore"):
        cells = pa.table({name: np.array(values, np.float64) for name, values in columns.items()})
    return Table(path, cells, np.arange(1, len(cells) + 1), notes=notes, meta={"syntax": SYNTAX})
