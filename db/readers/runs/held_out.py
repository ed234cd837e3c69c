"""A log whose rows say whether they come from training or from evaluation."""

from dataclasses import replace

import numpy as np

from db.decoding.table import Table, Values
from db.readers.runs.columns import Columns
from rl_core.curves import names
from rl_core.typing import BoolArray

_COLUMNS = ("split", "mode", "phase", "stage", "subset", "set", "type", "context")
_TRAINING = frozenset({"train", "training"})
_HELD_OUT = frozenset({"val", "valid", "validation", "eval", "evaluation", "test"})


def held_out_rows(table: Table, by: str | None) -> dict[str, BoolArray]:
    """The rows of each kind of evaluation, unless the user splits the runs by that column."""
    for column in filter(None, map(table.find, _COLUMNS)):
        if by is not None and column == table.find(by):
            return {}
        codes, written = table.codes(column)
        kinds = [text.casefold() for text in written]
        if _TRAINING.intersection(kinds) and {*kinds} <= _TRAINING | _HELD_OUT | {""}:
            return {
                kind: np.array([each == kind for each in kinds])[codes]
                for kind in sorted(_HELD_OUT.intersection(kinds))
            }
    return {}


def part_held_out(columns: Columns, x: str | None, by: str | None) -> None:
    """A `reward` that both kinds of row fill becomes `reward` and `val/reward`."""
    table, numbers = columns.table, columns.numbers
    if not (held_out := held_out_rows(table, by)):
        return
    kinds = " and ".join(held_out)
    columns.notes.append(f"the rows marked {kinds} are kept apart, as metrics of their own.")
    training = ~np.any(list(held_out.values()), axis=0)
    places = {*names.x_candidates(numbers), *names.time_columns(numbers)}
    places |= {*names.run_columns(numbers), *(table.find(name) or "" for name in (x, by) if name)}
    for name, values in list(numbers.items()):
        if name in places or not (values.present & training).any():
            continue
        for kind, rows in held_out.items():
            if (values.present & rows).any() and f"{kind}/{name}" not in numbers:
                numbers[f"{kind}/{name}"] = replace(_only(values, rows), problems=())
                numbers[name] = _only(numbers[name], ~rows)


def _only(values: Values, rows: BoolArray) -> Values:
    return Values(np.where(rows, values.values, np.nan), values.present & rows, values.problems)
