"""A table's columns sorted into numbers, categories and time, and its rows into runs."""

from dataclasses import dataclass, field, replace

import numpy as np

from db.decoding.table import Table, Values
from db.errors import InputError
from db.readers.roles import Roles
from db.readers.unnest import INHERITED, RECORDS
from rl_core.curves import names
from rl_core.curves.run import launches_in
from rl_core.finding import SkippedRow
from rl_core.progress import with_breaks
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import Better

MOST_CATEGORIES = 200
_SAMPLE = 2_000


@dataclass(frozen=True, eq=False)
class Categories:
    """Each record's index into `names`, or -1 where its cell is empty."""

    codes: IntArray
    names: tuple[str, ...]


@dataclass(eq=False)
class SortedColumns:
    """A reader may add to these, and say what it knows, before they are made into runs."""

    table: Table
    numbers: dict[str, Values] = field(default_factory=dict)
    categories: dict[str, Categories] = field(default_factory=dict)
    #: The numbers that rows have from their parent, such as its learning rate. None is a metric.
    settings: dict[str, Categories] = field(default_factory=dict)
    time: Values | None = None
    #: Columns that the format fixes. Otherwise they are found.
    x: str | None = None
    reward: str | None = None
    #: Which way the file's name says that its values are better.
    better: Better | None = None
    #: The column that marks rows as training or evaluation.
    held_out_by: str | None = None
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


def sort_columns(table: Table, leave: str | None = None) -> SortedColumns:
    columns = SortedColumns(table)
    # These are read even when most of their cells are bad, so that each bad cell is reported.
    reward = names.training_reward(table.columns)
    vital = {reward, *names.x_candidates(table.columns)}
    stated = {table.find(name) for _, name in table.conventions.corrections.columns}
    inherited = {*table.meta.get(INHERITED, ())} - {*names.x_candidates(table.columns), *stated}
    for name in with_breaks(table.columns):
        if name == leave:
            continue
        if name in inherited and table.is_numeric(name):
            columns.settings[name] = categories(table, name)
        elif table.is_numeric(name):
            columns.numbers[name] = table.numbers(name)
        elif name in vital and (values := table.numbers(name)).present.any():
            columns.numbers[name] = values
        elif not names.time_columns([name]):
            _add_text(columns, name)
    if reward and reward not in (leave, *columns.numbers, *columns.settings):
        columns.notes.append(f"{reward} holds no numbers, so it cannot be judged.")
    for name in names.phase_columns(columns.numbers):
        if len(table.cells[name].slice(0, _SAMPLE).unique()) <= MOST_CATEGORIES:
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


def _add_text(columns: SortedColumns, name: str) -> None:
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
#: What tells apart the trainings of one log that no column names.
LAUNCH = "launch"
_SPLITS = names.TRAINING | names.EVALUATION | {""}


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one run, and its value in each column that tells runs apart."""

    identity: dict[str, str]
    rows: IntArray
    #: True if another launch came after it, so that it will log nothing more.
    closed: bool | None = None

    @property
    def key(self) -> str:
        """Unlike its name, this does not depend on the other runs in the table."""
        pairs = (pair for pair in sorted(self.identity.items()) if pair != (LAUNCH, "1"))
        return " ".join(f"{key}={value}" for key, value in pairs if value)

    @property
    def config(self) -> dict[str, str]:
        return {key: value for key, value in self.identity.items() if key != LAUNCH}


def split(table: Table, columns: list[str]) -> list[Part]:
    """In order of first appearance."""
    coded = {name: table.codes(name) for name in columns}
    group = np.zeros(len(table), np.intp)
    for codes, distinct in coded.values():
        group = np.unique(group * len(distinct) + codes, return_inverse=True)[1]
    if group.max() >= MOST_RUNS:
        raise InputError(
            f"{table.path}: splitting by {' and '.join(columns)} gives {group.max() + 1:,} runs, "
            f"and the most is {MOST_RUNS:,}.",
            ("--column", "run=none"),
        )
    parts = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return [
        Part({name: distinct[codes[rows[0]]] for name, (codes, distinct) in coded.items()}, rows)
        for rows in sorted(parts, key=lambda rows: rows[0])
    ]


def part_names(name: str, parts: list[Part]) -> list[str]:
    """`log`, or `log seed=0`, `log seed=1` and so on, by the columns that differ."""
    keys = dict.fromkeys(key for part in parts for key in part.identity)
    differing = [key for key in keys if len({part.identity.get(key) for part in parts}) > 1]
    own = ([f"{k}={part.identity[k]}" for k in differing if k in part.identity] for part in parts)
    return [" ".join([name, *each]) for each in own]


def by_launch(part: Part, x: FloatArray, leading: BoolArray) -> list[Part]:
    """The trainings that follow one another in its rows. `x` and `leading` are the table's."""
    placed = np.isfinite(x[part.rows])
    rows = part.rows[placed]
    launches = launches_in(x[rows], leading[rows])
    if len(launches) == 1:
        return [part]
    cuts = np.flatnonzero(placed)[[launch[0] for launch in launches[1:]]]
    return [
        Part({**part.identity, LAUNCH: str(number)}, own, number < len(launches) or None)
        for number, own in enumerate(np.split(part.rows, cuts), 1)
    ]


def launch_note(parts: list[Part], x_name: str) -> list[str]:
    if not any(LAUNCH in part.identity for part in parts):
        return []
    return [
        f"{x_name} starts again from the beginning, so each launch is read as a run. A launch "
        "that gets further than the one before it takes that one's place."
    ]


def held_out_rows(roles: Roles) -> tuple[str | None, dict[str, BoolArray]]:
    """The column that holds only words such as train and val, and the rows of each evaluation.

    There is none if the user splits the runs by that column.
    """
    table, stated = roles.table, roles.stated_for("run")
    for name in table.columns:
        first = table.cells[name].slice(0, _SAMPLE).drop_null().slice(0, 1).to_pylist()
        if name in stated or not first or str(first[0]).strip().casefold() not in _SPLITS:
            continue
        kinds = [text.casefold() for text in roles[name].values]
        held_out = sorted(names.EVALUATION.intersection(kinds))
        if held_out and names.TRAINING.intersection(kinds) and _SPLITS.issuperset(kinds):
            codes = roles[name].codes
            return name, {kind: (np.array(kinds) == kind)[codes] for kind in held_out}
    return None, {}


def part_held_out(columns: SortedColumns, x: str | None) -> None:
    """A `reward` that both kinds of row fill becomes `reward` and `val/reward`."""
    roles, numbers = Roles(columns.table), columns.numbers
    columns.held_out_by, held_out = held_out_rows(roles)
    if not held_out:
        return
    kinds = " and ".join(held_out)
    columns.notes.append(f"the rows marked {kinds} are kept apart, as metrics of their own.")
    training = ~np.any(list(held_out.values()), axis=0)
    places = {*names.x_candidates(numbers), *names.time_columns(numbers)}
    places |= {*names.run_columns(numbers), *roles.stated_for("run"), roles.column(x or "") or ""}
    for name, values in list(numbers.items()):
        is_told = names.is_evaluation(name) or RECORDS not in roles.table.meta
        if name in places or (is_told and not (values.present & training).any()):
            continue
        if roles[name].is_whole and roles[name].advances and not names.better_way(name):
            continue
        for kind, rows in held_out.items():
            if (values.present & rows).any() and f"{kind}/{name}" not in numbers:
                numbers[f"{kind}/{name}"] = replace(_only(values, rows), problems=())
                numbers[name] = _only(numbers[name], ~rows)
        if values.present.any() and not numbers[name].present.any():
            del numbers[name]


def _only(values: Values, rows: BoolArray) -> Values:
    return Values(np.where(rows, values.values, np.nan), values.present & rows, values.problems)
