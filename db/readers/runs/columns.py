"""A table's columns sorted into numbers, categories and time, and its rows into runs."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from db.decoding.table import Table, Values
from db.errors import InputError
from rl_core.curves import names
from rl_core.curves.names import run_columns
from rl_core.curves.recognition import choose_x
from rl_core.finding import SkippedRow
from rl_core.spelling import alike_names_note
from rl_core.typing import BoolArray, IntArray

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
    bad_cells: list[SkippedRow] = field(default_factory=list)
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


def stacking_columns(columns: Columns, identifying: list[str]) -> list[str]:
    """Those that name series which follow one another, each from the start, in one table.

    Such a column stays the same within every series. Text is preferred to a setting's number.
    """
    numbers = {name: values.values for name, values in columns.numbers.items()}
    x_name = columns.x or choose_x(numbers, np.ones(len(columns.table), np.bool_))
    if x_name not in numbers or len(rows := np.flatnonzero(np.isfinite(numbers[x_name]))) < 4:
        return []
    x = numbers[x_name][rows]
    if not (falls := x[1:] < x[:-1]).any():
        return []
    begins = np.r_[True, falls & (x[1:] <= max(x[0], x.min() + 0.05 * np.ptp(x)))]
    if begins.sum() < 2 or begins.mean() > 1 / 3:
        return []
    settings = (n for n in numbers if not (names.default_metric([n]) or names.x_candidates([n])))
    cells: dict[str, Any] = {name: found.codes for name, found in columns.categories.items()}
    cells |= {name: numbers[name] for name in settings if not names.time_columns([name])}
    firsts = [columns.table.codes(name)[0][rows[begins]] for name in identifying]
    chosen, told_apart = list[str](), max(1, len(set(zip(*firsts, strict=True))))
    for name, column in cells.items():
        if name not in identifying and ((column[rows][1:] == column[rows][:-1]) | begins[1:]).all():
            count = len(set(zip(*firsts, column[rows[begins]], strict=True)))
            if count > told_apart:
                firsts.append(column[rows[begins]])
                chosen, told_apart = [*chosen, name], count
    return chosen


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
