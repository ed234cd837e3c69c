"""The number in each tensor that holds exactly one, as TensorFlow 2 logs a scalar."""

import numpy as np
from numpy.typing import NDArray

from db.decoding.wire import Bytes, Spans, fields, fixed, varints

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
