"""Find the delimiter and the header of a table that may have titles above it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from db.decoding import limits
from db.decoding.cells import BLANKS
from db.decoding.numerals import looks_numeric
from db.errors import InputError
from rl_core.spelling import PADDING

SAMPLE_BYTES = 256 * 1024
SAMPLE_ROWS = 300
_DELIMITERS = "\t;|, "  # A tie goes to the earlier one: commas and spaces occur inside cells.
_NO_DELIMITER = "\x1f"
#: What begins a Markdown fence or a comment.
REMARKS = ("```", "//", "# ")
_NO_ROW = (*REMARKS, "sep=")
_ONLY_FIGURES = re.compile(r'[-+.,;|"eE\s]*\d[-+.,;|"eE\s\d]*')
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d")
_UNIT = re.compile(
    r"[(\[].{0,20}[)\]]|[-:–—#%]*|[mµunk]?s|secs?|min|h|utc|units?|text|count", re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str]
    #: How many lines the titles and the header take.
    header_end: int
    preamble: list[str]
    #: Rows with fewer fields were cut off. Below the header's width only if short rows are usual.
    fewest: int
    #: The row of units below the header, if there is one.
    units: list[str] | None = None
    #: Names of columns that records hold too, as a winner can be `model_a`.
    also_values: list[str] = field(default_factory=list)


class Row(NamedTuple):
    cells: list[str]
    start: int
    end: int


def sample_size(data: bytes) -> int:
    """A file's dialect depends on this many bytes at its start, and no others."""
    ends = data.count(b"\n", 0, SAMPLE_BYTES) or data.count(b"\r", 0, SAMPLE_BYTES)
    return SAMPLE_BYTES if ends > 2 else limits.HEADER_BYTES


def sniff(path: Path, sample: str) -> Dialect:
    lines = io.StringIO(sample, newline="").readlines()
    declared = re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0], re.IGNORECASE)
    # Split at the wrong mark, a row such as `1;22,5` would pass for a header.
    first = "".join(lines[bool(declared) :][:1])
    if _ONLY_FIGURES.fullmatch(first) and (dialect := _of_bare_numbers(path, lines)):
        return dialect
    best: tuple[int, str, list[Row]] | None = None
    for delimiter in declared[1] if declared else [d for d in _DELIMITERS if d in sample]:
        sampled = _rows(lines, delimiter)[1 if declared else 0 :]
        rows = _from_header(sampled)
        if not rows or len(rows[0].cells) < 2:
            continue
        if delimiter == " " and (best or not all(map(looks_numeric, rows[-1].cells))):
            continue  # Prose is not a table.
        width = len(rows[0].cells)
        score = sum(1 if len(row.cells) > 1 and _width(row) <= width else -2 for row in rows)
        score += sum(row.start >= rows[-1].end for row in sampled)  # Those under wider headers.
        if best is None or score > best[0]:
            best = (score, delimiter, rows)
    _, delimiter, rows = best or (0, _NO_DELIMITER, _from_header(_rows(lines, _NO_DELIMITER)))
    if not rows or (best is None and _is_record(rows[0].cells[0])):
        if dialect := _of_bare_numbers(path, lines):
            return dialect
        raise InputError(f"{path}: it has no header row. Add a first line that names the columns.")
    header = rows[0]
    if best is None and (dialect := _spaced(path, lines) or _below_title(path, lines, rows)):
        return dialect
    titles = [line.strip() for line in lines[: header.start] if line.strip(delimiter + " \r\n")]
    limits.check_count(path, len(header.cells), limits.COLUMNS, "columns")
    names = header_names(header.cells)
    if is_units([row.cells for row in rows]):
        fewest = _fewest([header, *rows[2:]])
        return Dialect(delimiter, names, rows[1].end, titles, fewest, rows[1].cells)
    also_values = _names_in_records(names, rows[1:])
    return Dialect(delimiter, names, header.end, titles, _fewest(rows), also_values=also_values)


def _names_in_records(header: list[str], rows: list[Row]) -> list[str]:
    """The names in rows that cannot be headers, since they have too few of them or one twice."""
    names, found = set(header) - {""}, set[str]()
    for row in rows:
        named = [cell for cell in row.cells if cell in names]
        has_repeat = len(set(named)) < len(named) and row.cells != header
        if has_repeat or 2 * len(named) <= len(names):
            found.update(named)
    return sorted(found)


def unnamed_columns(count: int) -> list[str]:
    return [f"column {number + 1}" for number in range(count)]


def _of_bare_numbers(path: Path, lines: list[str]) -> Dialect | None:
    """Rows of numbers, with no header. The first may be the column numbers that pandas writes."""
    for delimiter in [*(d for d in _DELIMITERS if d in "".join(lines[:50]).strip()), _NO_DELIMITER]:
        rows = [row for row in _rows(lines, delimiter) if not row.cells[0].startswith(_NO_ROW)]
        if not rows:
            continue
        width = Counter(map(_width, rows)).most_common(1)[0][0]
        cells = [[cell.strip() for cell in row.cells[:width]] for row in rows]
        figures = _without_label(cells, width)
        sound = sum(
            len(row) == width and all(map(looks_numeric, filter(None, own)))
            for row, own in zip(cells, figures, strict=True)
        )
        if sound < max(1, 0.9 * len(rows) - 1) or (width == 1) != (delimiter == _NO_DELIMITER):
            continue
        limits.check_count(path, width, limits.COLUMNS, "columns")
        numbered = [str(i) for i in range(width)]
        has_decimals = all("." in row[-1] for row in cells[1:5])
        is_header = cells[0] == ["", *numbered[:-1]] or (cells[0] == numbered and has_decimals)
        start = rows[0].end if is_header else rows[0].start
        return Dialect(delimiter, unnamed_columns(width), start, [], width)
    return None


def _without_label(rows: list[list[str]], width: int) -> list[list[str]]:
    """Beside two or more numbers, a column may hold a few words, as in `10 train 3.2`."""
    for at in range(width) if width > 2 and len(rows) >= 10 else ():
        said = {row[at] for row in rows if len(row) == width}
        is_first_alike = sum(map(looks_numeric, rows[0])) == width - 1
        if is_first_alike and len(said) <= 5 and all(word.isalpha() for word in said):
            return [row[:at] + row[at + 1 :] for row in rows]
    return rows


def _below_title(path: Path, lines: list[str], rows: list[Row]) -> Dialect | None:
    """One name above several columns of numbers is a title. `1,5` may be one number."""
    title, *body = rows
    if 2 * sum(looks_numeric(row.cells[0].strip()) for row in body) >= len(body):
        return None
    found = _of_bare_numbers(path, lines[title.end :])
    if found is None or len(found.header) < 2:
        return None
    titles = [line.strip() for line in lines[: title.end] if line.strip()]
    found = replace(found, header_end=title.end + found.header_end, preamble=titles)
    # A header may have been written with another delimiter than the rows.
    splits = (re.split(f"[{mark}]+", title.cells[0].strip()) for mark in _DELIMITERS.strip(" "))
    names = next((cells for cells in splits if len(cells) == len(found.header)), None)
    return replace(found, header=header_names(names), preamble=titles[:-1]) if names else found


def _spaced(path: Path, lines: list[str]) -> Dialect | None:
    is_record = sum(map(looks_numeric, lines[0].split())) > 1
    return _of_bare_numbers(path, lines) if is_record else None


def _is_record(line: str) -> bool:
    """Whether what would be the only column's name is in truth a row of figures."""
    splits = (line.split(delimiter) for delimiter in _DELIMITERS.strip(" "))
    return any(2 * sum(map(looks_numeric, cells)) >= len(cells) > 2 for cells in splits)


def is_units(rows: list[list[str]]) -> bool:
    """Whether the second row has words above the numbers, and no record's text above the rest."""
    if len(rows) < 4 or rows[1] == rows[0]:
        return False
    words = False
    for i, cell in enumerate(map(str.strip, rows[1])):
        below = [row[i].strip() for row in rows[2:22] if i < len(row) and row[i].strip()]
        numbers = 2 * sum(map(looks_numeric, below)) > len(below)
        if cell and (cell in below or looks_numeric(cell)):
            return False
        dates = bool(below) and all(map(_DATE.match, below)) and not re.search(r"\d\d", cell)
        if not (numbers or dates or _UNIT.fullmatch(cell)):
            return False
        words |= cell == "-" or cell.casefold() not in BLANKS
    return words


def units_note(cells: list[str]) -> str:
    units = ", ".join(filter(None, map(str.strip, cells)))
    return f"the row below the header ({units[:60]!r}) was taken as units, and not as a record."


def header_names(cells: list[str]) -> list[str]:
    names = [" ".join(cell.replace("\ufeff", "").strip(PADDING).split()) for cell in cells]
    return [names[0].removeprefix("# "), *names[1:]]


def find_header(rows: list[list[str]]) -> int | None:
    """The first row that names the columns which the rows below it fill."""
    later = rows[len(rows) // 2 :]
    filled = Counter(i for row in later for i, cell in enumerate(row) if cell.strip())
    used = {i for i, count in filled.items() if 2 * count > len(later)}
    for share in (0.75, 0.6):
        for index, row in enumerate(rows[:50]):
            named = {i: cell.strip() for i, cell in enumerate(row) if cell.strip()}
            if 2 * sum(map(looks_numeric, named.values())) >= len(named):
                if len(named) > 2 and len(named) >= len(used):
                    break  # The data has begun.
                continue
            if _is_remark(next(iter(named.values())), rows[index + 1 : index + 2]):
                continue
            # An index column, as pandas writes it, has no name.
            wanted = used - {0} if len(used) > 1 else used
            if len(wanted & named.keys()) >= share * len(wanted):
                return _earliest_form(rows, index)
    return None


def _earliest_form(rows: list[list[str]], header: int) -> int:
    """A job that gains columns writes its header again; the rows before that are no title."""
    names = set(rows[header]) - {""}
    earlier = (i for i in range(header) if len(names & set(rows[i])) > max(1, len(rows[i]) / 2))
    return next(earlier, header)


def _is_remark(first: str, following: list[list[str]]) -> bool:
    """A label such as `Date:`, or a comment. NumPy's commented header is followed by numbers."""
    if first.startswith("#") and first != "#":
        return not any(looks_numeric(cell.strip()) for row in following for cell in row)
    return first.endswith(":") or first.startswith(("```", "// "))


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    start = 0
    for cells in reader:
        if "".join(cells).strip() and not cells[0].startswith("```"):
            rows.append(Row(cells, start, reader.line_num))
        start = reader.line_num
        if len(rows) == SAMPLE_ROWS:
            break
    return rows


def _under_first_header(rows: list[Row]) -> list[Row]:
    """A job that gains columns writes a wider header, whose rows say nothing of the first one's."""
    headers: list[tuple[int, set[str]]] = []
    for index, row in enumerate(rows):
        if any(looks_numeric(cell.strip()) for cell in reversed(row.cells)):
            continue
        names = set(map(str.strip, row.cells)) - {""}
        if any(before < names and at + 1 < index for at, before in headers):
            return rows[:index]
        below = (
            cell.strip() for next_row in rows[index + 1 : index + 2] for cell in next_row.cells
        )
        if len(names) > 1 and any(map(looks_numeric, below)):
            headers.append((index, names))
    return rows


def _from_header(rows: list[Row]) -> list[Row]:
    rows = _under_first_header(rows)
    index = find_header([row.cells for row in rows])
    if index is None:
        return []
    # A title with a comma in it, above rows that have none, is no header.
    body = rows[index + 1 :]
    if len(rows[index].cells) > 1 and 2 * sum(len(row.cells) == 1 for row in body) > len(body) > 1:
        return []
    return rows[index:]


def _width(row: Row) -> int:
    width = len(row.cells)
    while not row.cells[width - 1].strip():
        width -= 1
    return width


def _fewest(rows: list[Row]) -> int:
    named = _width(rows[0])
    short = [len(row.cells) for row in rows[1:-1] if 1 < len(row.cells) < named]
    # A writer that leaves off empty cells does so every time, and never writes one last.
    trims = not any(len(row.cells) == named > _width(row) for row in rows[1:])
    return min(short) if trims and len(short) >= max(3, len(rows) // 10) else named
