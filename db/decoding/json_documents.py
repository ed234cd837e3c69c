"""Where the records are, in a file that is one JSON value."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from db.decoding.dialect import unnamed_columns
from rl_core.curves.names import default_metric
from rl_core.wording import listed

#: A shorter list beside other values is a setting, such as the sizes of layers.
_SHORTEST_HISTORY = 10
_TENSORBOARD = ("Wall time", "Step", "Value")


class Number(str):
    """A number as it was written, so that a model called 1.10 keeps its name."""


class Found(NamedTuple):
    records: Iterable[Any]
    #: The keys of the object that hold them.
    keys: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def records_in_list(items: list[Any]) -> Iterable[Any]:
    """Bare numbers are columns with no names. TensorBoard's have a time, a step and a value."""
    first = items[0] if items else None
    is_point = isinstance(first, list) and [type(cell) for cell in first[:2]] == [Number] * 2
    if is_point and first and len(first) == 3 and float(first[0]) > 1e9 and first[1].isdecimal():
        return _under(_TENSORBOARD, items)
    if isinstance(first, Number):
        return _under(unnamed_columns(1), [[cell] for cell in items])
    if is_point and first:
        return _under(unnamed_columns(len(first)), items)
    return items


def records_in_object(document: dict[str, Any]) -> Found:
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if wrapped := [key for key, value in lists.items() if isinstance(value[0], dict)]:
        longest = max(wrapped, key=lambda key: len(lists[key]))
        return Found(lists[longest], (longest,))
    names, rows = lists.get("columns"), lists.get("data")
    # As pandas writes with orient="split", and W&B a table.
    if names and rows and isinstance(rows[0], list) and all(isinstance(n, str) for n in names):
        return Found(_under(names, rows), ("data", "columns"))
    if len(lists) == len(document) and len({len(value) for value in lists.values()}) == 1:
        return _side_by_side(lists)
    return _numbered(document) or _histories(lists)


def _under(names: Iterable[str], rows: list[Any]) -> Iterable[Any]:
    """A row that does not fit is passed on as it is, and so is reported."""
    names = list(map(str, names))
    for row in rows:
        fits = isinstance(row, list) and len(row) == len(names)
        yield dict(zip(names, row, strict=True)) if fits else row


def _side_by_side(lists: dict[str, list[Any]]) -> Found:
    rows = zip(*lists.values(), strict=True)
    return Found((dict(zip(lists, row, strict=True)) for row in rows), tuple(lists))


def _numbered(document: dict[str, Any]) -> Found | None:
    """Records by their number, or columns of cells by theirs, which is pandas' default."""
    parts = list(document.values())
    if not parts or not all(isinstance(part, dict) and part for part in parts):
        return None
    if list(document) == list(map(str, range(len(document)))):
        return Found(parts, tuple(document))
    rows = list(parts[0])
    if all(map(str.isdecimal, rows)) and all(list(part) == rows for part in parts):
        return _side_by_side({name: list(part.values()) for name, part in document.items()})
    return None


def _histories(lists: dict[str, list[Any]]) -> Found:
    """Lists of different lengths share no records, so those as long as the reward's are taken."""
    by_length: dict[int, dict[str, list[Any]]] = defaultdict(dict)
    for name, cells in lists.items():
        if len(cells) >= _SHORTEST_HISTORY and any(isinstance(cell, Number) for cell in cells):
            by_length[len(cells)][name] = cells
    names = [name for group in by_length.values() for name in group]
    if (metric := default_metric(names)) is None:
        return Found(())
    found = _side_by_side(by_length[len(lists[metric])])
    if others := [name for name in names if name not in found.keys]:
        note = (
            f"these lists are left out, because they differ in length from {metric}: "
            f"{listed(others, 12)}."
        )
        return found._replace(notes=(note,))
    return found
