"""What commands print. Results go to stdout and everything else to stderr."""

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from shutil import get_terminal_size
from statistics import fmean
from textwrap import TextWrapper, wrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_core.reading import Doubt
from rl_core.wording import capped

if TYPE_CHECKING:
    from rlboard.render.section import Block, Section, Table

JsonFlag = Annotated[
    bool, typer.Option("--json", help="Print one JSON document, and everything else to stderr.")
]

#: The arguments that the command was given.
typed: list[str] = []

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Beside the names of the rows, which can be of any length.
_WIDTH_IN_A_PIPE = 110
_SPARK_WIDTH = 12


def print_section(section: "Section", document: Any = None) -> None:
    """With a `document`, that is printed as JSON instead, and only the notes are said."""
    if document is None:
        _paragraph(section.headline)
    else:
        print_json(document)
    notes: list[str] = []
    previous = "headline"
    for block in section.in_words():
        if block.kind == "notes" and not block.title:
            notes += block.lines
        elif document is None:
            if block.kind != "findings" or previous != "paragraph":  # Or they belong to it.
                say()
            _print_block(block)
            previous = block.kind
    doubts = [doubt for reading in section.readings for doubt in reading.doubts]
    warn(*(_with_doubt(note, doubts) for note in notes), most=len(notes))


def _with_doubt(note: str, doubts: Sequence[Doubt]) -> str:
    flags = next((doubt.flags for doubt in doubts if note.endswith(doubt.message)), ())
    return with_command(note, flags) if flags else note


def with_command(
    message: str, flags: Sequence[str] = (), command: str = "", only: Path | None = None
) -> str:
    """The message, and under it the command that was typed, changed so as to settle it."""
    verb, *arguments = typed or [command]
    paths = [argument for argument in arguments if os.path.lexists(argument)]
    if only is not None:
        arguments = [os.path.relpath(only), *(each for each in arguments if each not in paths)]
    if command and command != verb:
        return f"{message}\n  Try: {shlex.join(['rlboard', command, *paths])}"
    if not flags:
        return message
    return f"{message}\n  Try: {shlex.join(['rlboard', verb, *arguments, *flags])}"


def _print_block(block: "Block") -> None:
    if block.kind == "findings":
        for finding in block.found:
            _paragraph(f"{finding.kind} ({finding.severity}): {finding.message}".rstrip(": "), 2)
            if finding.advice:
                _paragraph(f"Try: {finding.advice}", 4)
    elif block.kind == "table" and _ends_in_sentences(block):
        for subject, result, sentence in block.rows:
            _paragraph(f"{subject} ({result.lower()}): {sentence}", 2)
    elif block.kind == "table" and block.curves:
        lines = map(_sparkline, block.curves)
        rows = ((name, line, *rest) for (name, *rest), line in zip(block.rows, lines, strict=True))
        print_table((block.headers[0], "Curve", *block.headers[1:]), rows, block.left + 1)
    elif block.kind == "table":
        print_table(block.headers, block.rows, block.left)
    elif block.kind == "figures":
        say("\n".join(f"{label}: {value}" for label, value in block.items))
    elif block.kind == "notes":
        say(f"{block.title}:")
        for line in block.lines:
            _paragraph(line, 2)
    elif block.kind != "chart":
        _paragraph(block.text)


def _sparkline(heights: Sequence[float]) -> str:
    """From heights between 0 and 1. It is plain ASCII where the output cannot hold blocks."""
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    marks = "▁▂▃▄▅▆▇█" if is_unicode else "_.-=^"
    width = min(_SPARK_WIDTH, len(heights))
    edges = [len(heights) * index // width for index in range(width + 1)] if width else []
    means = (fmean(heights[first:last]) for first, last in pairwise(edges))
    return "".join(marks[round(mean * (len(marks) - 1))] for mean in means)


def _ends_in_sentences(table: "Table") -> bool:
    """As the audit's does. They read badly in a column."""
    return len(table.headers) == 3 and all(
        " " in row[2] and row[2][-1] == "." for row in table.rows
    )


def _paragraph(text: str, indent: int = 0) -> None:
    """Print a paragraph.

    A terminal would wrap it in the middle of a word. In a pipe it stays one line, for grep.
    """
    first, rest = " " * indent, " " * (indent and indent + 2)
    if not sys.stdout.isatty():
        say(first + text)
        return
    whole_words = TextWrapper(
        get_terminal_size().columns, first, rest, break_long_words=False, break_on_hyphens=False
    )
    say(whole_words.fill(_printable(text)))


def print_json(document: Any) -> None:
    print(json.dumps(_strict(document), indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Print a table.

    The first `text_columns` are aligned left and the rest, which are figures, right. Columns that
    do not fit follow in another table, which names the rows again.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    titles, *cells = ([_printable(cell) for cell in row] for row in (headers, *rows))
    # A rank is no name, and nor is one side of a pair.
    firsts = [row[0] for row in cells]
    is_name = len(set(firsts)) == len(firsts) and not any(map(str.isdigit, firsts))
    names = [0] if is_name or text_columns < 2 else [0, 1]
    widths = [
        max(map(cell_len, ("", *wrap(title, 12, break_long_words=False), *column)))
        for title, *column in zip(titles, *cells, strict=True)
    ]
    width, height = get_terminal_size()
    console = Console(width=width if sys.stdout.isatty() else 1000, height=height)
    room = sum(widths[i] for i in names) + _WIDTH_IN_A_PIPE
    if sys.stdout.isatty():
        room = console.width
        widths = [min(each, max(1, room // (len(names) + 1) - 2)) for each in widths]
    parts = [[*names]]
    for index in range(len(names), len(titles)):
        if parts[-1] != names and sum(widths[i] + 2 for i in parts[-1]) + widths[index] > room:
            parts.append([*names])
        parts[-1].append(index)
    for part in parts:
        table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        spare = console.width + 2 - sum(widths[i] + 2 for i in part)
        for i in part:
            # What room is left goes to titles and long cells that would be wrapped.
            whole = max(cell_len(row[i]) for row in (titles, *cells))
            more = whole - widths[i] if whole - widths[i] <= spare else 0
            spare -= more
            justify: Any = "left" if i < text_columns else "right"
            width = widths[i] + more
            table.add_column(Text(titles[i]), justify=justify, overflow="fold", width=width)
        for row in cells:
            table.add_row(*(Text(row[i]) for i in part))
        if part is not parts[0]:
            say()
        console.print(table)


def say(text: str = "") -> None:
    print(_printable(text))


def warn(*messages: object, most: int = 20) -> None:
    said = [
        with_command(str(each), getattr(each, "flags", ()), getattr(each, "command", ""))
        for each in messages
    ]
    for line in capped(said, most):
        print(_printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A spinner that says how far long work is, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    from rl_core.progress import listening

    with (
        Console(stderr=True).status(doing) as status,
        listening(lambda steps: status.update(Text(_printable(": ".join((doing, *steps)))))),
    ):
        yield


def _printable(text: str) -> str:
    """Text with its control characters escaped.

    Escape codes in a log must not drive the reader's terminal.
    """
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _strict(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value
