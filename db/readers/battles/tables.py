"""A table with one battle a row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from arena.battles import Battles
from db.decoding.limits import check_models
from db.decoding.table import Table
from db.readers.battles.layout import Columns, Layout, find_layout, find_roles, holds_battles
from db.readers.battles.log import BattleLog, no_battles
from db.readers.battles.tallies import as_counted_battles
from db.readers.battles.verdicts import Sides, read_verdicts, unusable
from db.readers.dataset import Dataset, Format
from rl_core.typing import FloatArray

LARGEST_COUNT = 1e12


def read_battle_table(dataset: Dataset, chosen: Columns | None = None) -> BattleLog:
    (table,) = dataset.tables
    if not len(table):
        raise no_battles(table.path, table.skipped)
    log = battles_in(table, chosen or Columns())
    if not len(log.battles):
        raise no_battles(table.path, log.skipped)
    return replace(log, notes=(*dataset.notes, *log.notes))


def battles_in(table: Table, chosen: Columns, time: FloatArray | None = None) -> BattleLog:
    """`time` dates the rows in place of the table's own column."""
    layout = find_layout(table, chosen)
    tallied = None
    if layout.style == "tallies":
        table, tallied = as_counted_battles(table, layout, LARGEST_COUNT)
    sides = _read_sides(table, layout)
    verdicts = tallied or read_verdicts(table, layout, sides, chosen)
    weight, why_no_weight = _read_weights(table)
    nameless = 0 if sides.names[:1] == [""] else -1
    faults: list[tuple[np.ndarray, Callable[[int], str]]] = [
        (sides.a == nameless, lambda _: f"{layout.a} is empty"),
        (sides.b == nameless, lambda _: f"{layout.b} is empty"),
        (sides.a == sides.b, lambda row: f"{sides.names[sides.a[row]][:60]} is on both sides"),
        (np.isnan(verdicts.outcome), verdicts.why),
        (np.isnan(weight), why_no_weight),
    ]
    usable, skipped = np.ones(len(table), dtype=bool), list(table.skipped)
    for faulty, why in faults:
        skipped += [
            table.problem(row, why(row)) for row in np.flatnonzero(faulty & usable).tolist()
        ]
        usable &= ~faulty
    roles = find_roles(table)
    notes = [f"{table.path}: {note}" for note in verdicts.notes]
    if time is None and "time" in roles:
        times = table.times(roles["time"])
        time = times.values
        if times.problems and times.present.any():
            notes.append(f"{times.problems[0]}. Battles left undated: {len(times.problems):,}.")
    rows = Battles(
        tuple(sides.names),
        sides.a,
        sides.b,
        verdicts.outcome,
        weight,
        _as_frame(table),
        roles,
        np.empty(0) if time is None else time,
    )
    return BattleLog(
        rows.select(usable & (weight > 0)),
        tuple(sorted(skipped, key=lambda problem: problem.line)),
        tuple(notes),
    )


def _read_sides(table: Table, layout: Layout) -> Sides:
    (a, names_a), (b, names_b) = table.codes(layout.a), table.codes(layout.b)
    names = sorted({*names_a, *names_b})
    check_models(table.path, len(names))
    code = {name: i for i, name in enumerate(names)}
    return Sides(
        names,
        np.array([code[name] for name in names_a], dtype=np.intp)[a],
        np.array([code[name] for name in names_b], dtype=np.intp)[b],
    )


def _read_weights(table: Table) -> tuple[FloatArray, Callable[[int], str]]:
    column = table.find("count", "weight")
    if column is None:
        return np.broadcast_to(1.0, len(table)), str
    count, written = table.numbers(column).values, table.text(column)
    weight = np.where((count >= 0) & (count <= LARGEST_COUNT), count, np.nan)
    return weight, lambda row: unusable(column, written[row].as_py(), "is not a number of battles")


def _as_frame(table: Table) -> pd.DataFrame:
    """Text and numbers stay in the table's own memory."""
    kept = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_float64)
    cells = {
        name: column if any(test(column.type) for test in kept) else table.text(name)
        for name, column in zip(table.columns, table.cells.columns, strict=True)
    }
    return pd.DataFrame({n: pd.arrays.ArrowExtensionArray(c) for n, c in cells.items()}, copy=False)


BATTLE_TABLE = Format("battle table", "battles", holds_battles, read_battle_table)
