"""The fast path for JSON Lines: lines that differ only in their plain values are cut up together.

Arrow's own JSON reader will not do, since it does not keep numbers as they were written.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_FEWEST_LINES, _MOST_SHAPES, _MOST_VALUES, _LONGEST_LINE = 500, 12, 300, 8_000
_TEXT = r'"[^"\\,]*"'
_VALUE = (
    rf"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|NaN|-?Infinity|true|false|null|{_TEXT}"
)
_BETWEEN_COMMAS = re.compile(rf"((?:[ {{]*{_TEXT} *: *+)+)(?:{_VALUE})([ }}]*)")


class Alike(NamedTuple):
    """Lines of one shape. `first` is not among `rows`: it is left to the parser, to name cells."""

    first: int
    rows: NDArray[np.intp]
    cells: list[pa.Array]


def lines_alike(lines: list[bytes]) -> Iterator[Alike]:
    if len(lines) < _FEWEST_LINES or min(map(len, lines[:20])) > _LONGEST_LINE:
        return
    try:
        text = pa.array(lines, pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        return
    rows = np.arange(len(lines))
    for attempt in range(_MOST_SHAPES):
        if len(rows) < _FEWEST_LINES:
            return
        sample = text[(len(rows) // 2 + attempt) % len(rows)].as_py()
        if not (shape := _shape(sample)):
            continue
        pattern = ",".join(rf"\Q{before}\E(?:{_VALUE})\Q{after}\E" for before, after in shape)
        same = pc.match_substring_regex(text, f"^{pattern}$").to_numpy(zero_copy_only=False)
        pieces = pc.split_pattern(text.filter(same)[1:], ",")
        cells = [_cells(pc.list_element(pieces, i), *around) for i, around in enumerate(shape)]
        yield Alike(int(rows[same][0]), rows[same][1:], cells)
        rows, text = rows[~same], text.filter(~same)


def _shape(line: str) -> list[tuple[str, str]]:
    """What stands before and after each value; nothing if the line holds more than plain ones."""
    pieces = line.split(",", _MOST_VALUES)
    found = [match for piece in pieces if (match := _BETWEEN_COMMAS.fullmatch(piece))]
    plain = len(found) == len(pieces) and sum(len(match[1]) for match in found) < 20_000
    return [(match[1], match[2]) for match in found] if plain else []


def _cells(pieces: pa.Array, before: str, after: str) -> pa.Array:
    stop = -len(after) or 2**31 - 1
    values = pc.binary_slice(pieces.cast(pa.large_binary()), len(before.encode()), stop)
    text = values.cast(pa.string())
    return pc.if_else(pc.equal(text, "null"), None, pc.ascii_trim(text, '"'))
