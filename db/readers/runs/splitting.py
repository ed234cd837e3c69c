"""One table that holds several runs."""

from dataclasses import dataclass

import numpy as np

from db.decoding.table import Table
from db.errors import InputError
from rl_core.curves.names import run_columns
from rl_core.spelling import alike_names_note
from rl_core.typing import IntArray

MOST_RUNS = 2_000
_TOO_FEW_TO_TELL = 10


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one run, and its value in each column that tells runs apart."""

    identity: dict[str, str]
    rows: IntArray

    @property
    def key(self) -> str:
        """Unlike its name, this does not depend on the other runs in the table."""
        return " ".join(f"{key}={value}" for key, value in sorted(self.identity.items()) if value)


def identifying_columns(table: Table, by: str | None) -> tuple[list[str], list[str]]:
    """The columns that tell runs apart, and notes on any that only seem to."""
    chosen, notes = [table.require(by)] if by else [], []
    for name in run_columns(table.columns):
        if name in chosen:
            continue
        if len(table) > _TOO_FEW_TO_TELL and 2 * len(table.codes(name)[1]) > len(table):
            notes.append(f"{name} is new in most records, so it is not taken to name runs.")
        else:
            chosen.append(name)
    for name in chosen:
        notes += (f"{name}: {note}" for note in alike_names_note(table.codes(name)[1], "runs"))
    return chosen, notes


def split(table: Table, columns: list[str]) -> list[Part]:
    """In order of first appearance."""
    coded = {name: table.codes(name) for name in columns}
    group = np.zeros(len(table), np.intp)
    for codes, distinct in coded.values():
        group = np.unique(group * len(distinct) + codes, return_inverse=True)[1]
    if group.max() >= MOST_RUNS:
        raise InputError(
            f"{table.path}: splitting by {' and '.join(columns)} gives {group.max() + 1:,} runs, "
            f"and the most is {MOST_RUNS:,}. Rename the column if it does not name runs."
        )
    parts = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return [
        Part({name: distinct[codes[rows[0]]] for name, (codes, distinct) in coded.items()}, rows)
        for rows in sorted(parts, key=lambda rows: rows[0])
    ]


def part_names(name: str, parts: list[Part]) -> list[str]:
    """`log`, or `log seed=0`, `log seed=1` and so on, by the columns that differ."""
    differing = [key for key in parts[0].identity if len({p.identity[key] for p in parts}) > 1]
    return [
        " ".join([name, *(f"{key}={part.identity[key]}" for key in differing)]) for part in parts
    ]
