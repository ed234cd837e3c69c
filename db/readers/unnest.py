"""Find the records of a file at any depth.

A file can be laid out as a table in several ways: as its parents, or as their children. A child
row inherits its parent's fields, and keys that hold alike values become a column. Each kind of
data takes the first layout in which it finds its roles.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from db.decoding.cells import is_text
from db.decoding.json_text import from_records
from db.decoding.table import Table, concatenate, unique_names
from db.errors import InputError
from rl_core.curves.names import EVALUATION, TRAINING, default_metric, x_candidates
from rl_core.typing import IntArray
from rl_core.wording import listed

#: Keys of a layout's `meta`: where its records are, and the columns that came from their parents.
RECORDS, INHERITED = "records", "inherited"
#: The column that holds the keys of an object, and in a path of records, any key.
KEY, ANY_KEY = "key", "*"

_DEEPEST, _MOST_LAYOUTS, _SAMPLE = 3, 12, 20
#: A shorter list of numbers is a setting, such as the sizes of layers.
_SHORTEST_HISTORY = 5
_FEWEST_KEYS = 10
_OF_MESSAGES = ({"role", "content"}, {"from", "value"})

Rows = list[dict[str, Any]]


def unnested(table: Table, fits: Callable[[Table], bool], prefers_children: bool = False) -> Table:
    """The first layout that `fits`, or else the first.

    With `prefers_children`, a few parents give way to their many children if those fit as well.
    """
    every = layouts(table)
    first = next(every)
    second = next(every, None)
    if second is None:
        return first
    found = next(filter(fits, chain((first, second), every)), first)
    if prefers_children and not table.conventions.corrections.records:
        many = (child for child in _children(found) if len(child) > len(found) ** 2)
        return next(filter(fits, many), found)
    return found


def layouts(table: Table) -> Iterator[Table]:
    """At least one, parents first. If the user has said where the records are, only that."""
    tops = [table] if RECORDS in table.meta else _in_document(table) or [table]
    every = islice((layout for top in tops for layout in _with_descendants(top)), _MOST_LAYOUTS)
    stated = table.conventions.corrections
    if not stated.records or RECORDS in table.meta:
        return every
    places = []
    for layout in (layout for top in tops for layout in _with_descendants(top)):
        places.append(place_of(layout))
        if _keys(places[-1]) == _keys(stated.records):
            return iter([replace(layout, meta={**layout.meta, RECORDS: places[-1]})])
    if stated.is_loose:
        return every
    known = [place for place in places if place]
    has = f"It has records under {listed(known, 8)}." if known else "It is not nested."
    by = f", which {stated.origin} names" if stated.origin else ""
    flags = ("--records", known[-1]) if known else ()
    raise InputError(f"{table.path}: it has no records under {stated.records}{by}. {has}", flags)


def place_of(layout: Table) -> str:
    """Such as `payload.rows`. It is empty for a file whose records are its lines."""
    return str(layout.meta.get(RECORDS) or layout.meta.get("records_key") or "")


def _keys(place: str) -> list[str]:
    return [key for key in re.split(r"[./]", place) if key not in ("", ANY_KEY)]


def _with_descendants(table: Table, depth: int = 0) -> Iterator[Table]:
    yield table
    for child in _children(table) if depth < _DEEPEST else ():
        yield from _with_descendants(child, depth + 1)


# In a file that is one JSON object


def _in_document(table: Table) -> list[Table]:
    """The decoder took the longest list at the top. Others may be alike, or lie deeper."""
    document = table.meta.get("document")
    if not document:
        return []
    taken = table.meta.get("records_key")
    own = [table] if len(table) else []
    has_split = _are_splits([taken or "", *(k for k, v in document.items() if _is_records(v))])
    if own and taken and (has_split or any(_is_alike(table.columns, v) for v in document.values())):
        pairs = list(document.items())
        pairs.insert(table.meta.get("records_at", 0), (taken, table.cells.to_pylist()))
        document, own = dict(pairs), []
    found = sorted(_collections(document, ()), key=_size, reverse=True)[:_MOST_LAYOUTS]
    for path, rows in found:
        meta = {**table.meta, RECORDS: ".".join(path)}
        made = from_records(table.path, rows, meta)
        own.append(replace(made, notes=table.notes, conventions=table.conventions))
    return own


def _size(found: tuple[tuple[str, ...], Rows]) -> int:
    """Keyed parents stand for all their children, and so come before any one parent's."""
    path, rows = found
    if path[-1:] != (ANY_KEY,) or len(rows) >= _FEWEST_KEYS:
        return len(rows)
    return sum(max(map(len, filter(_is_records, row.values())), default=1) for row in rows)


def _is_alike(columns: Sequence[str], value: Any) -> bool:
    return _is_records(value) and _overlap(set(columns), set(value[0]))


def _are_splits(keys: Iterable[str]) -> bool:
    """Whether they are such as `train` and `val`, whose records may have different fields."""
    said = {key.casefold() for key in keys}
    return bool(said & TRAINING and said & EVALUATION) and said <= TRAINING | EVALUATION


def _overlap(ours: set[str], theirs: set[str]) -> bool:
    """Of two records' fields. Either may have been flattened, to names such as `usage/tokens`."""
    first, second = ({name.partition("/")[0] for name in names} for names in (ours, theirs))
    return 2 * len(first & second) > max(len(first), len(second))


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_history(value: Any) -> bool:
    is_long = isinstance(value, list) and len(value) >= _SHORTEST_HISTORY
    return is_long and any(isinstance(cell, int | float) for cell in value[:_SAMPLE])


def _collections(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Rows]]:
    name = path[-1] if path else ""
    keyed = _keyed(value, name)
    if keyed:
        yield (*path, ANY_KEY), keyed
    elif rows := _listed(value, name):
        yield path, rows
    if isinstance(value, dict) and (not keyed or len(value) < _FEWEST_KEYS):
        for key, inner in value.items():
            if not _is_history(inner):
                yield from _collections(inner, (*path, key))


def _listed(value: Any, name: str) -> Rows | None:
    """A list of records or of numbers, or lists of numbers side by side."""
    if _is_records(value):
        return list(value)
    if _is_history(value):
        return [{name or "value": cell} for cell in value]
    histories = {k: v for k, v in value.items() if _is_history(v)} if type(value) is dict else {}
    if not histories:
        return None
    length = len(
        histories[default_metric(histories) or max(histories, key=lambda k: len(value[k]))]
    )
    alike = {key: cells for key, cells in histories.items() if len(cells) == length}
    return [dict(zip(alike, row, strict=True)) for row in zip(*alike.values(), strict=True)]


def _keyed(value: Any, name: str) -> Rows | None:
    """An object whose keys name models, items or runs, with those as a column."""
    if not isinstance(value, dict) or len(value) < 2:
        return None
    members = _alike_members(value)
    rows: Rows = []
    for key, member in members.items():
        inner = _keyed(member, "") or (None if isinstance(member, dict) else _listed(member, name))
        own = inner or [member if isinstance(member, dict) else {name or "value": member}]
        column = unique_names([*own[0], f"{name} {KEY}".strip()])[-1]
        rows += ({column: key, **row} for row in own if isinstance(row, dict))
    return rows


def _alike_members(value: Mapping[str, Any]) -> Mapping[str, Any]:
    """Two or more that hold the same kind of thing. Beside lists of records, others may stand."""
    lists = {key: own for key, own in value.items() if _is_records(own)}
    if _are_splits(lists):
        return lists
    if len(lists) > 1:
        usual = set(max(lists.values(), key=len)[0])
        alike = {key: own for key, own in lists.items() if _overlap(usual, set(own[0]))}
        return alike if len(alike) > 1 else {}
    objects = {key: own for key, own in value.items() if isinstance(own, dict) and own}
    parents = {key: own for key, own in objects.items() if any(map(_is_records, own.values()))}
    if len(parents) > 1 and len(alike := _like_the_middle_one(parents)) > 1:
        return alike
    if len(objects) > 1 and 2 * len(objects) > len(value):
        alike = _like_the_middle_one(objects)
        return alike if len(alike) > 1 and 2 * len(alike) > len(value) else {}
    if all(map(_is_history, value.values())):  # Unless they are the metrics of one run.
        return {} if default_metric(value) or x_candidates(value) else value
    is_plain = not any(isinstance(own, list | dict) for own in value.values())
    return value if is_plain and _are_ids(list(value)) else {}


def _like_the_middle_one(objects: Mapping[str, Any]) -> dict[str, Any]:
    usual = set(list(objects.values())[len(objects) // 2])
    return {key: own for key, own in objects.items() if _overlap(usual, set(own))}


def _are_ids(keys: Sequence[str]) -> bool:
    return len(keys) >= _FEWEST_KEYS and len({re.sub(r"\d+", "0", key) for key in keys}) <= 2


# In the cells of a table


def _children(table: Table) -> Iterator[Table]:
    scalars: dict[int, list[str]] = defaultdict(list)
    for name in table.columns:
        first = _first_list(table, name)
        if _is_records(first) and not any(keys <= first[0].keys() for keys in _OF_MESSAGES):
            yield _exploded(table, [name])
        elif first and not isinstance(first[0], list | dict):
            scalars[len(first) if _is_history(first) or len(first) > 1 else 0].append(name)
    for length, names in sorted(scalars.items(), reverse=True):
        if length >= _SHORTEST_HISTORY or (length and len(names) > 1):
            yield _exploded(table, names)
    yield from _melted(table)


def _first_list(table: Table, name: str) -> list[Any]:
    column = table.cells[name]
    if not is_text(column.type):
        return []
    for cell in column.slice(0, _SAMPLE).to_pylist():
        if cell and cell != "[]":
            return _as_list(cell)
    return []


def _as_list(cell: str | None) -> list[Any]:
    try:
        return list(json.loads(cell)) if cell and cell.startswith("[") else []
    except (ValueError, RecursionError):
        return []


def _exploded(table: Table, names: Sequence[str]) -> Table:
    """A row for each member of a list of records, or for each place in lists of one length."""
    rows: Rows = []
    parents = []
    cells = zip(*(table.cells[name].to_pylist() for name in names), strict=True)
    for parent, own in enumerate(cells):
        for members in zip(*map(_as_list, own), strict=False):
            is_record = len(names) == 1 and isinstance(members[0], dict)
            rows.append(members[0] if is_record else dict(zip(names, members, strict=True)))
            parents.append(parent)
    children = from_records(table.path, rows, {})
    kept = np.array(parents, np.intp)[children.lines - 1]
    return _with_parents(table, children.cells, kept, names, names[0])


def _with_parents(
    table: Table, children: pa.Table, parents: IntArray, spent: Sequence[str], step: str
) -> Table:
    """Of two fields with one name, the parent's is called `parent/NAME`."""
    own = children.column_names
    names = [name for name in table.columns if name not in spent and not _first_list(table, name)]
    called = unique_names([*own, *(f"parent/{n}" if n in own else n for n in names)])[len(own) :]
    inherited = table.cells.select(names).take(parents)
    cells = pa.table([*inherited.columns, *children.columns], names=[*called, *own])
    place = ".".join(filter(None, (place_of(table), step.replace("/", "."))))
    meta = {**table.meta, RECORDS: place, INHERITED: called}
    return replace(table, cells=cells, lines=table.lines[parents], meta=meta, unfinished=False)


def _melted(table: Table) -> Iterator[Table]:
    """Objects keyed by model or item were flattened to columns such as `results/q1/correct`."""
    fields: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for name in table.columns:
        outer, _, rest = name.partition("/")
        key, _, field = rest.partition("/")
        if key:
            fields[outer][key][field or outer] = name
    for outer, members in fields.items():
        usual = set(next(iter(members.values())))
        is_plain = usual == {outer}
        if len(members) < 2 or not all(_overlap(usual, set(own)) for own in members.values()):
            continue
        if is_plain and not _are_ids(list(members)):
            continue
        parts = []
        for key, own in members.items():
            renames = {column: field for field, column in own.items()}
            filled = np.any([table.cells[c].is_valid().to_numpy() for c in renames], axis=0)
            rows = np.flatnonzero(filled)
            part = table.select(renames, rows)
            keys = pa.array([key] * len(rows), pa.string())
            cells = part.cells.add_column(0, f"{outer} {KEY}", keys)
            parts.append(replace(part, cells=cells, lines=rows))
        whole = concatenate(parts)
        order = np.argsort(whole.lines, kind="stable")
        spent = [column for own in members.values() for column in own.values()]
        step = f"{outer}.{ANY_KEY}"
        yield _with_parents(table, whole.cells.take(order), whole.lines[order], spent, step)
