"""What commands print. Results go to stdout and everything else to stderr."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_core.wording import capped

if TYPE_CHECKING:
    from rlboard.render.section import Block, Section

JsonFlag = Annotated[
    bool, typer.Option("--json", help="Print one JSON document, and everything else to stderr.")
]

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_section(section: "Section", document: Any = None) -> None:
    """With a `document`, that is printed as JSON instead, and only the notes are said."""
    if document is None:
        say(section.headline)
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
    warn(*notes, most=len(notes))


def _print_block(block: "Block") -> None:
    if block.kind == "findings":
        for finding in block.found:
            say(f"  {finding.kind} ({finding.severity}): {finding.message}")
            if finding.advice:
                say(f"    Try: {finding.advice}")
    elif block.kind == "table":
        print_table(block.headers, block.rows, block.left)
    elif block.kind == "figures":
        say("\n".join(f"{label}: {value}" for label, value in block.items))
    elif block.kind == "notes":
        say("\n  ".join((f"{block.title}:", *block.lines)))
    elif block.kind != "chart":
        say(block.text)


def print_json(document: Any) -> None:
    print(json.dumps(_strict(document), indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """The first `text_columns` are aligned left and the rest, which are figures, right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        justify: Any = "left" if index < text_columns else "right"
        table.add_column(Text(_printable(header)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def say(text: str = "") -> None:
    print(_printable(text))


def warn(*messages: object, most: int = 20) -> None:
    for line in capped(messages, most):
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
    """Escape codes in a log must not drive the reader's terminal."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _strict(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value
