"""What a training job printed: a row for each named figure, among whatever else it said.

`step` is the line on which the figure's record begins, since a box takes many lines. `text` marks
the records that are in a tool's own form. The reader works out which figure counts the steps.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from db.decoding import alike_lines, limits, printed_lines
from db.decoding.alike_lines import Alike, Printed, by_shape, read_alike
from db.decoding.events import POINTS, Point, points_table
from db.decoding.numerals import looks_numeric
from db.decoding.packing import unpacked_name
from db.decoding.printed_lines import Figures, box_row, is_counter, is_goal, undecorated
from db.decoding.table import Cursor, Piece, Table, end_of_lines
from rl_core.curves.names import is_evaluation

SYNTAX = "console"
OF_TOOL = "tool"
#: The tag of a row whose `text` is the last line of a traceback.
ERROR = "_error"

_NAME = re.compile(
    r"(?!a\.out$).*\.(log|out|err|stdout|stderr|o\d{3,})(\.gz|\.zst)?", re.IGNORECASE
)
_TABLE_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_SAMPLE_BYTES, _SEARCHED_BYTES, _LONGEST_LINE = 64 * 1024, 2 * limits.MIB, 100_000
_LONGEST_BLOCK = 20
_EXCEPTION = re.compile(
    r"(?:\[\w+\]: ?)?((?:\w+\.)*(?:[A-Z]\w*(?:Error|Interrupt)|\w*Exception)"
    r"(?:\(\w+\))?(?:: \D.*|$))"
)
_DIGIT = re.compile(r"\d|nan|inf", re.IGNORECASE)


def has_log_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def recognises(path: Path, data: bytes) -> bool:
    """A table keeps being read as one, whatever it is called."""
    if path.suffix in (".json", ".jsonl", ".traj") and data.startswith((b"{", b"[{", b"[\n")):
        return False
    opening = data[:_SAMPLE_BYTES].splitlines()[:200]
    filled = (text for line in opening if (text := _text([line])[0]))
    lines = list(islice(filled, 2))
    if unpacked_name(path.name.lower()).endswith(_TABLE_ENDINGS):
        first = [printed_lines.of_prose(line[:300]) for line in lines]
        is_printed = bool(first) and all(len(figures) > 1 for figures in first)
        if not is_printed or lines[0].startswith(("{", "[", "#")):
            return False
    if _is_document(data):
        return False
    lines += filled
    if 2 * sum(map(_is_row, lines)) > len(lines):
        return _has_remarks(path, data)
    seen: Counter[str] = Counter()
    searched = (_text([line])[0] for line in [*data[:_SEARCHED_BYTES].splitlines(), b""])
    for _, _, figures, _ in _records(enumerate(searched, 1)):
        counted = any(is_counter(key) for key, _ in figures)
        seen.update(key for key, _ in figures if is_goal(key) or (counted and len(figures) > 1))
        if any(seen[key] > 1 for key, _ in figures):
            return True
    has_traceback = b"Traceback (most recent call last)" in data[:_SEARCHED_BYTES]
    return (has_log_name(path.name) or has_traceback) and not _is_delimited(lines)


def _is_row(line: str) -> bool:
    """Of a table with a column of numbers, or of JSON Lines."""
    if line.startswith('{"') and line.endswith("}"):
        return True
    if box_row(line) or printed_lines.TQDM.search(line):
        return False
    cells = re.split(r"[,;|\t]", re.sub(r"[:=]\s*", ":", line[:400]))
    cells = cells if len(cells) > 1 else line.split()[-2:]
    numbers = sum(looks_numeric(cell.strip(' "')) for cell in cells[:20])
    return numbers > 0 if re.search(r"[,;|\t]", line) else numbers == len(cells)


def _has_remarks(path: Path, data: bytes) -> bool:
    """Whether a log of bare numbers also names a loss or a reward now and then."""
    lines = data[:_SEARCHED_BYTES].splitlines() if has_log_name(path.name) else []
    if not lines or re.search(rb"[A-DF-Za-df-z]", lines[0]):
        return False
    worded = [line for line in lines if re.search(rb"[A-Za-z]{3}", line)][:200]
    figures = (printed_lines.of_prose(line) for line in _text(worded))
    return sum(any(is_goal(key) for key, _ in own) for own in figures) > 2


def _is_document(data: bytes) -> bool:
    ends = data[:100].lstrip()[:1] + data[-100:].rstrip()[-1:]
    return ends in (b"{}", b"[]") and bool(re.match(rb'[\s\[]*(\{\s*"|\[\s*\[)', data[:100]))


def _is_delimited(lines: list[str]) -> bool:
    counts = ([line.count(mark) for line in lines] for mark in ",;\t")
    return len(lines) > 1 and any(n[0] > 1 and n.count(n[0]) > 0.8 * len(n) for n in counts)


def resume(path: Path, data: bytes, cursor: Cursor) -> Piece:
    """A carriage return ends a line too, so each state of a progress bar is a line."""
    end = end_of_lines(data)
    lines = data[:end].splitlines(keepends=True)
    while lines and box_row(_text(lines[-1:])[0]):  # A box has its step below its reward.
        end -= len(lines.pop())
    for _ in range(_open_block(_text(lines[-_LONGEST_BLOCK - 1 :]))):
        end -= len(lines.pop())
    after = Cursor(SYNTAX, cursor.offset + end, cursor.line + len(lines))
    tail = _table(path, data[end:].splitlines(), after.line)
    return Piece(_table(path, lines, cursor.line), after, tail if len(tail) else None)


def _open_block(lines: list[str]) -> int:
    """How many of the last lines are an evaluation's heading and figures, which may go on."""
    for count, line in enumerate(reversed(lines), 1):
        if printed_lines.heads_evaluation(line):
            return count
        if not _may_be_in_block(printed_lines.of_tool(line) or printed_lines.of_prose(line)):
            break
    return 0


def _may_be_in_block(figures: Figures) -> bool:
    keys = [key for key, _ in figures]
    return bool(keys) and not any(is_counter(key) or "train" in key.lower() for key in keys)


def _text(lines: list[bytes]) -> list[str]:
    return [undecorated(line[:_LONGEST_LINE].decode("utf-8", "replace")) for line in lines]


def _table(path: Path, lines: list[bytes], first: int) -> Table:
    alike = _read_alike(lines)
    is_single = np.ones(len(lines), np.bool_)
    for group in alike:
        is_single[group.places] = False
    places = np.flatnonzero(is_single).tolist()
    text = dict(zip(places, _text([lines[at] for at in places]), strict=True))
    points = list[Point]()
    for at, line in text.items():
        if found := _EXCEPTION.match(line):
            points.append((None, first + at, ERROR, None, found[1][:300]))
            text[at] = ""
    # A line that was read already still ends a box.
    shown = sorted({*places, *(at + 1 for at in places)})
    points += (
        (time, start, key, value, OF_TOOL if of_tool else None)
        for start, time, figures, of_tool in _records(
            (first + at, text.get(at, "")) for at in shown
        )
        for key, value in figures
    )
    singly = points_table(path, SYNTAX, points, ())
    cells = pa.concat_tables([singly.cells, *(_points(group, first) for group in alike)])
    steps = cells["step"].to_numpy()
    order = np.argsort(steps, kind="stable")
    return replace(singly, cells=cells.combine_chunks().take(order), lines=steps[order])


def _read_alike(lines: list[bytes]) -> list[Alike]:
    """The lines that are many of a kind, and whose meaning does not hang on those around them."""
    groups = by_shape(lines)
    if all(len(places) < alike_lines.FEWEST for places in groups):
        return []
    examples = _text([lines[places[0]] for places in groups])
    in_block = np.zeros(len(lines) + _LONGEST_BLOCK, np.bool_)
    for places, line in zip(groups, examples, strict=True):
        if printed_lines.heads_evaluation(line):
            in_block[np.add.outer(places, np.arange(_LONGEST_BLOCK + 1))] = True
    alike = list[Alike]()
    for places, line in zip(groups, examples, strict=True):
        if len(places) < alike_lines.FEWEST:
            continue
        outside = np.array(places)[~in_block[places]]
        is_special = box_row(line) or _EXCEPTION.match(line) or printed_lines.KERAS.match(line)
        if len(outside) >= alike_lines.FEWEST and not is_special:
            alike += read_alike(lines, outside, _printed)
    return alike


def _printed(raw: bytes) -> Printed:
    (line,) = _text([raw])
    figures, of_tool = _figures(line)
    return Printed(figures, printed_lines.time_of(line), of_tool)


def _points(alike: Alike, first: int) -> pa.Table:
    count, width = alike.values.shape
    line = np.repeat(np.arange(count), width)
    times = pa.nulls(count, pa.float64()) if alike.times is None else _all_seconds(alike.times)
    columns = [
        times.take(line),
        first + alike.places[line],
        pa.array(alike.keys, pa.string()).take(np.tile(np.arange(width), count)),
        alike.values.ravel(),
        pa.repeat(pa.scalar(OF_TOOL if alike.of_tool else None, pa.string()), len(line)),
    ]
    return pa.table(columns, schema=POINTS)


def _records(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, float | None, Figures, bool]]:
    """The line, the time and the figures of each, and whether a tool wrote it.

    `lines` come with their numbers, and the last is empty.
    """
    box: Figures = []
    start, section, block_ends = 0, "", -1
    for at, line in lines:
        if row := box_row(line):
            start = start or at
            if row[0].endswith("/") and not row[1]:
                section = row[0]
            elif (value := printed_lines.number(row[1])) is not None:
                # Only the names that belong to a section are indented.
                prefix = section if f"   {row[0]}" in line else ""
                box.append((prefix + row[0], value))
            continue
        if box:
            yield start, None, box, True
        box, start, section = [], 0, ""
        figures, of_tool = _figures(line)
        if printed_lines.heads_evaluation(line):
            block_ends = at + _LONGEST_BLOCK
        elif at <= block_ends and _may_be_in_block(figures):
            figures = [(key if is_evaluation(key) else f"eval/{key}", v) for key, v in figures]
        else:
            block_ends = -1
        if figures:
            yield at, _seconds(printed_lines.time_of(line)), figures, of_tool


def _figures(line: str) -> tuple[Figures, bool]:
    """And whether a tool wrote them."""
    if not _DIGIT.search(line):
        return [], False
    of_tool = printed_lines.of_tool(line)
    return of_tool or printed_lines.of_prose(line), bool(of_tool)


def _all_seconds(times: NDArray[np.bytes_]) -> pa.Array:
    written = pa.array(times).cast(pa.string())
    with suppress(pa.ArrowInvalid):
        stamps = pc.replace_substring(written, ",", ".").cast(pa.timestamp("us"))
        micros = stamps.cast(pa.int64()).to_numpy()
        if micros.min() >= 0 and micros.max() < 2**53:  # Others are odd, or would be rounded twice.
            return pa.array(micros / 1e6)
    return pa.array(map(_seconds, written.to_pylist()), pa.float64())


def _seconds(written: str | None) -> float | None:
    try:
        return datetime.fromisoformat(f"{written}+00:00").timestamp() if written else None
    except ValueError:
        return None
