"""A column of cells as text, codes or flags."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rl_core.spelling import PADDING
from rl_core.vocabulary import verdict_of

if TYPE_CHECKING:
    import pandas as pd

#: Commands read a larger text file in pieces. A server takes it whole, and has no use for a copy.
_LARGEST_COPY = 32 << 20


def arrow_owned(data: bytes | memoryview) -> pa.Buffer:
    """A reader's thread may let go of its input after the call returns. If Python owns that, the
    thread needs the interpreter, and aborts the process if it is already exiting.
    """
    if len(data) > _LARGEST_COPY:
        return pa.py_buffer(data)
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return copy


#: What people and programs write for "no value". Never applied to names.
BLANKS = frozenset({"", "none", "null", "na", "n/a", "#n/a", "<na>", "nat", "-", "--", "–", "—"})
#: The same for a cell that holds no number, where NaN is no value either.
NOT_GIVEN = BLANKS | {"nan"}

ROWS_A_THREAD = 100_000

#: Marks, and the blocks that hold any other character that NFC changes.
_COMBINING = (
    r"[\p{M}\x{374}-\x{387}\x{900}-\x{fff}\x{1160}-\x{11ff}\x{1f71}-\x{2001}\x{2126}-\x{212b}"
    r"\x{2329}\x{232a}\x{2adc}\x{f900}-\x{fb4e}\x{1d15e}-\x{1d1c0}\x{2f800}-\x{2fa1d}]"
)
_FLAGS = {"pass": 1.0, "fail": 0.0, "error": 0.0}


class Read(NamedTuple):
    values: NDArray[np.float64]
    present: NDArray[np.bool_]
    unreadable: NDArray[np.bool_]


def as_text(column: pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.large_string()).combine_chunks()
    text = pc.utf8_trim_whitespace(text).fill_null("")
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    return _composed(pc.utf8_trim(text, PADDING))


def _composed(text: pa.Array) -> pa.Array:
    """macOS writes an accent apart from its letter, which would make two names of one."""
    apart = pc.match_substring_regex(text, _COMBINING)
    joined = [unicodedata.normalize("NFC", cell) for cell in text.filter(apart).to_pylist()]
    return pc.replace_with_mask(text, apart, pa.array(joined, text.type)) if joined else text


def as_codes(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], list[str]]:
    # Trimming the few distinct values is much cheaper than trimming every cell.
    if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.large_string())
    written = encoded(column)
    trimmed = as_text(pa.chunked_array([written.dictionary]))
    codes: NDArray[np.int32] = written.indices.to_numpy(zero_copy_only=False)
    if not (is_text(column.type) and trimmed.equals(written.dictionary.cast(trimmed.type))):
        merged = trimmed.dictionary_encode()
        codes, trimmed = merged.indices.to_numpy()[codes], merged.dictionary
    return codes, trimmed.to_pylist()


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Hashing is most of the time of a ranking, so a long column of few values shares it out."""
    encode = partial(pa.ChunkedArray.dictionary_encode, null_encoding="encode")
    workers = min(pa.cpu_count(), len(column) // ROWS_A_THREAD)
    # Arrow cannot merge dictionaries that hold a null, and merging long ones costs the gain.
    if workers < 2 or column.null_count or len(column.slice(0, 4000).unique()) > 2000:
        return _joined(encode(column))
    size = -(-len(column) // workers)
    with ThreadPoolExecutor(workers) as pool:
        parts = pool.map(encode, (column.slice(at, size) for at in range(0, len(column), size)))
        return pa.chunked_array([c for part in parts for c in part.chunks]).combine_chunks()


def _joined(coded: pa.ChunkedArray) -> pa.DictionaryArray:
    """The chunks share one dictionary, but Arrow takes it for several if it holds a NaN."""
    if coded.num_chunks < 2:
        return coded.combine_chunks()
    indices = pa.concat_arrays([chunk.indices for chunk in coded.chunks])
    return pa.DictionaryArray.from_arrays(indices, coded.chunks[-1].dictionary)


def may_hold(column: pa.ChunkedArray, characters: bytes) -> bool:
    """False only if no cell of a text column has any of these ASCII characters."""
    if not is_text(column.type):
        return False
    for chunk in column.chunks:
        if not len(chunk) or (data := chunk.buffers()[2]) is None:
            continue
        width = np.int32 if pa.types.is_string(column.type) else np.int64
        ends = np.frombuffer(chunk.buffers()[1], width, chunk.offset + len(chunk) + 1)
        text = np.frombuffer(data, np.uint8)[ends[chunk.offset] : ends[-1]]
        if any((text == character).any() for character in characters):
            return True
    return False


def as_flags(column: pa.ChunkedArray) -> Read:
    return read_distinct(
        column, lambda cells: [_FLAGS.get(verdict_of(cell) or "") for cell in cells]
    )


def read_distinct(
    column: pa.ChunkedArray, parse: Callable[[list[str]], Sequence[float | None]]
) -> Read:
    """Parse each distinct filled cell once. `parse` gives None for one it cannot read."""
    codes, distinct = as_codes(column)
    filled = np.array([cell.casefold() not in BLANKS for cell in distinct], np.bool_)
    parsed = parse([cell for cell, keep in zip(distinct, filled, strict=True) if keep])
    values = np.full(len(distinct), np.nan)
    values[filled] = np.array(parsed, np.float64)
    present = filled.copy()
    present[filled] = [value is not None for value in parsed]
    return Read(values[codes], present[codes], (filled & ~present)[codes])


def from_series(series: "pd.Series") -> pa.Array:
    """A frame's column in its own type where Arrow has a flat one for it, else as text."""
    try:
        array = pa.array(series, from_pandas=True)
        if not pa.types.is_nested(array.type):
            return array
    except (pa.ArrowException, OverflowError):
        pass  # Mixed objects: text keeps all of them.
    return pa.array(series.map(_written, na_action="ignore"), pa.string(), from_pandas=True)


def _written(value: object) -> str:
    """A list of chat messages becomes JSON, as it would be in a file."""
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(items, list) and items and isinstance(items[0], dict) and "role" in items[0]:
        return json.dumps(items, ensure_ascii=False, skipkeys=True, default=_listed)
    return str(value)


def _listed(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray) else str(value)
