"""A table's columns sorted into numbers, categories and time."""

from dataclasses import dataclass, field

import numpy as np

from db.decoding.table import Problem, Table, Values
from rl_core.curves import names
from rl_core.typing import IntArray

MOST_CATEGORIES = 200
_SAMPLE = 2_000


@dataclass(frozen=True, eq=False)
class Categories:
    """Each record's index into `names`, or -1 where its cell is empty."""

    codes: IntArray
    names: tuple[str, ...]


@dataclass(eq=False)
class Columns:
    """A reader may add to these, and say what it knows, before they are made into runs."""

    table: Table
    numbers: dict[str, Values] = field(default_factory=dict)
    categories: dict[str, Categories] = field(default_factory=dict)
    time: Values | None = None
    #: Columns that the format fixes. Otherwise they are chosen by name.
    x: str | None = None
    reward: str | None = None
    #: The metric behind each reward component, besides those that their names give away.
    components: dict[str, str] = field(default_factory=dict)
    #: Columns that the logger fills with 0 when the caller passes nothing.
    zero_by_default: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    #: Unreadable cells that belong to no one metric.
    bad_cells: list[Problem] = field(default_factory=list)
    #: Hyperparameters that the log itself holds.
    config: dict[str, str] = field(default_factory=dict)

    def first(self, *names: str) -> str | None:
        """The first of `names` that is a column of numbers."""
        return next((name for name in map(self.table.find, names) if name in self.numbers), None)

    def take_seconds_from(self, *names: str) -> None:
        if name := self.first(*names):
            self.time = self.numbers[name]


def sort_columns(table: Table, leave: str | None = None) -> Columns:
    columns = Columns(table)
    # These are read even when most of their cells are bad, so that each bad cell is reported.
    reward = names.training_reward(table.columns)
    vital = {reward, *names.x_candidates(table.columns)}
    for name in table.columns:
        if name == leave:
            continue
        if table.is_numeric(name):
            columns.numbers[name] = table.numbers(name)
        elif name in vital and (values := table.numbers(name)).present.any():
            columns.numbers[name] = values
        elif not names.time_columns([name]):
            _add_text(columns, name)
    if reward and reward != leave and reward not in columns.numbers:
        columns.notes.append(f"{reward} holds no numbers, so it cannot be judged.")
    for name in names.phase_columns(columns.numbers):
        columns.categories[name] = categories(table, name)
    columns.time = clock(table)
    return columns


def clock(table: Table) -> Values | None:
    times = map(table.times, names.time_columns(table.columns))
    return next((time for time in times if time.present.any()), None)


def categories(table: Table, name: str) -> Categories:
    codes, distinct = table.codes(name)
    empty = distinct.index("") if "" in distinct else -1
    return Categories(np.where(codes == empty, -1, codes).astype(np.intp), tuple(distinct))


def text_columns(table: Table) -> dict[str, Categories]:
    """Every column that is not numbers, however many values it has. An empty cell is one too."""
    coded = {name: table.codes(name) for name in table.columns if not table.is_numeric(name)}
    return {name: Categories(c.astype(np.intp), tuple(texts)) for name, (c, texts) in coded.items()}


def _add_text(columns: Columns, name: str) -> None:
    # Prompts and completions are long and all different: a sample is enough to see that.
    if len(columns.table.cells[name].slice(0, _SAMPLE).unique()) > MOST_CATEGORIES:
        return
    found = categories(columns.table, name)
    filled = {text.casefold() for text in found.names if text}
    if filled and filled <= {"true", "false"}:
        columns.numbers[name] = columns.table.flags(name)
    elif filled:
        columns.categories[name] = found
