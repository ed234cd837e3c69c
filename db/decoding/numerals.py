"""Numbers as people and programs write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.cells import BLANKS, Read, as_text, is_text, may_hold, read_distinct
from rl_core.spelling import PADDING

_SAMPLE = 500
_LONGEST = 400  # Patterns would be slow on a long cell, and it is no number.
_WRAPPED = re.compile(
    r"(?:tensor|(?:np\.|numpy\.|jnp\.)?(?:array|float\d*|u?int\d*)|(?:Device)?Array|tf\.Tensor)"
    r"\(\[*\s*([^\s,\])]+)\s*\]*(?:,\s*\w+=.*)?\)|\[\s*([^\s,\]]+)\s*\]"
)
_SPACED_GROUPS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_ACCOUNTANTS_MINUS = re.compile(r"\((\d(?:[\d.,]*\d)?)\)|(\d(?:[\d.,]*\d)?)-")
_FULL_WIDTH = re.compile("[\uff01-\uff5e]")
#: Most cells, which need none of the patterns above.
_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?(?:e[+-]?[0-9]{1,3})?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
SLICE_ROWS = 250_000
_CHEAP_TO_CAST = 10_000


def parse_number(cell: str, mark: str = ".") -> float | None:
    """The number in a trimmed cell whose decimal mark is `mark`, or None."""
    cell = _bare(cell)
    scale = 1.0
    if cell.endswith("%"):
        cell, scale = cell[:-1].rstrip(), 100.0
    if _GROUPED[mark].fullmatch(cell):
        cell = cell.replace("," if mark == "." else ".", "")
    if "_" in cell:  # float() would read the id 2024_01 as a number.
        return None
    try:
        return float(cell.replace(mark, ".")) / scale
    except ValueError:
        return None


def looks_numeric(cell: str) -> bool:
    if _PLAIN.fullmatch(cell):
        return True
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def mostly_numbers(column: pa.ChunkedArray) -> bool:
    if _is_number_type(column.type):
        return bool(column.null_count < len(column))
    with suppress(pa.ArrowException):  # Some cell is not a plain number.
        if 0 < len(column) <= _CHEAP_TO_CAST and pa.types.is_string(column.type):
            return bool(column.cast(pa.float64()).null_count < len(column))
    sample = _sample(column)
    return 2 * sum(map(looks_numeric, sample)) > len(sample)


def proven_mark(table: pa.Table) -> str | None:
    """The decimal mark that a file's numbers use, if any of them can be read only one way."""
    heads = (column.slice(0, _SAMPLE) for column in table.columns)
    # A full-width mark starts with that last byte.
    marked = (head for head in heads if may_hold(head, b".,\xef"))
    return _proven_mark(cell for head in marked for cell in _sample(head))


def doubtful(column: pa.ChunkedArray, delimiter: str | None) -> str | None:
    """A cell such as 1,234 that the rest of its column does not settle.

    1.234 is in doubt only with the delimiters that go with decimal commas.
    """
    if not is_text(column.type):
        return None
    marks = "[.,]" if delimiter in (";", "\t") else ","
    pattern = rf"^[\s'(+−-]*[1-9]\d{{0,2}}{marks}\d{{3}}[\s%)-]*$"
    either = column.filter(pc.match_substring_regex(column, pattern))
    if not len(either) or not mostly_numbers(column):
        return None
    if _proven_mark(_sample(column)) or _proven_mark(as_text(column).unique().to_pylist()):
        return None
    return str(either[0].as_py()).strip()


def as_numbers(column: pa.ChunkedArray, file_mark: str) -> Read:
    if file_mark == "." or _is_number_type(column.type):
        try:
            return _cast(column)
        except pa.ArrowException:
            pass  # Some cell is not a plain number.

    def parse(cells: list[str]) -> list[float | None]:
        mark = _proven_mark(cells) or file_mark
        return [parse_number(cell, mark) for cell in cells]

    return read_distinct(column, parse)


def _cast(column: pa.ChunkedArray) -> Read:
    """A slice at a time, since a copy of the whole text would be larger than its numbers."""
    values, present = np.empty(len(column)), np.empty(len(column), np.bool_)
    for start in range(0, len(column), SLICE_ROWS):
        part = column.slice(start, SLICE_ROWS)
        try:
            floats = part.cast(pa.float64(), safe=False)
        except pa.ArrowInvalid:
            floats = pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64(), safe=False)
        rows = slice(start, start + SLICE_ROWS)
        values[rows] = floats.to_numpy()
        present[rows] = floats.is_valid().to_numpy() if floats.null_count else True
    return Read(values, present, np.zeros(len(values), np.bool_))


def _bare(cell: str) -> str:
    if len(cell) > _LONGEST:
        return ""
    if not cell.isascii():
        cell = _FULL_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), cell)
        cell = cell.strip(PADDING)
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped[1] or wrapped[2]
    elif cell.endswith((")", "-")) and (negative := _ACCOUNTANTS_MINUS.fullmatch(cell)):
        cell = f"-{negative[1] or negative[2]}"
    return _SPACED_GROUPS.sub("", cell.replace("−", "-").removeprefix("'"))


def _proven_mark(cells: Iterable[str]) -> str | None:
    """The mark most used by cells that can be read only one way."""
    votes: Counter[str] = Counter()
    for cell in cells:
        plain = _PLAIN.fullmatch(cell)
        bare = cell if plain else _bare(cell).rstrip("% ")
        if _EITHER.fullmatch(bare) or not ("." in bare or "," in bare):
            continue
        if plain or parse_number(bare, ".") is not None:
            votes["."] += 1
        elif parse_number(bare, ",") is not None:
            votes[","] += 1
        if votes.total() >= _SAMPLE:
            break
    return votes.most_common(1)[0][0] if votes else None


def _sample(column: pa.ChunkedArray) -> list[str]:
    filled = pc.not_equal(column, "") if pa.types.is_string(column.type) else column.is_valid()
    rows = pc.indices_nonzero(filled.combine_chunks())
    chosen = rows[:: max(1, len(rows) // _SAMPLE)]
    if len(column) > SLICE_ROWS:  # `take` would first copy all the chunks into one.
        keep = np.zeros(len(column), np.bool_)
        keep[chosen.to_numpy()] = True
        spread = as_text(column.filter(keep)).to_pylist()
    else:
        spread = as_text(column.take(chosen)).to_pylist()
    return [cell for cell in spread if cell.casefold() not in BLANKS]


def _is_number_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
