"""Which columns of a table are the x, the metric and the runs, and whether its rows are moments.

The x advances. A run's column is a label within which it does. A table with one row for each
finished experiment has neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from db.decoding.table import Table, Values
from db.readers.roles import Profile, Roles, column_flags, combinations
from db.readers.runs.columns import SortedColumns
from db.readers.unnest import INHERITED, KEY
from rl_core import vocabulary
from rl_core.curves import names, recognition
from rl_core.curves.names import RECORD_NUMBER
from rl_core.curves.recognition import counts, counts_turns, falls, metric_doubt
from rl_core.curves.run import beginnings
from rl_core.reading import Basis, Doubt
from rl_core.spelling import alike_names_note
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import word_set, words

#: What the runs of one table differ in.
OF_RUNS = word_set("run seed fold experiment exp config variant algorithm algo method model")
#: These divide the records of one run.
_OF_PARTS = vocabulary.OF_CATEGORIES | word_set("env worker rank phase stage lesson")
_OF_THINGS = OF_RUNS | {*vocabulary.ITEM_NOUNS, "id"}
#: A column of whole numbers with one of these words may advance, and yet counts no steps.
_NOT_STEPS = _OF_THINGS | word_set("year month week day date timestamp")
#: Sports, factories and films have these too.
_ALSO_ELSEWHERE = word_set("round batch generation frame")
_FEWEST_STEPS, _TOO_FEW_TO_TELL, _MOST_UNNAMED_RUNS = 5, 10, 100
_NEARLY_ALL = 0.98


@dataclass(frozen=True, eq=False)
class Layout:
    columns: SortedColumns
    #: It has the basis of each role, and the notes.
    roles: Roles
    metrics: dict[str, Values]
    metric: str
    x_name: str
    #: None where records are simply numbered.
    x: FloatArray | None
    #: What counts the steps, which is `x` unless the runs are drawn along something else.
    steps: FloatArray | None
    #: The columns that tell runs apart.
    runs: list[str]
    #: Why its rows may not be moments of a training.
    doubt: Doubt | None

    @property
    def table(self) -> Table:
        return self.columns.table


def find_layout(columns: SortedColumns, x: str | None) -> Layout:
    """`x` is the user's choice. What the format fixes is in `columns`."""
    roles = Roles(columns.table)
    runs = _named_runs(roles)
    numbers = {name: values for name, values in columns.numbers.items() if name not in runs}
    goals = [*map(roles.column, roles.stated.all_for("metric")), columns.reward]
    goal = columns.reward or names.default_metric(numbers) or goals[0]
    leading = numbers[goal].present if goal in numbers else np.ones(len(roles.table), np.bool_)
    own = [name for name in numbers if name in roles.profiles and name not in goals]
    counters = {name: numbers[name].values for name in own}
    # Which runs there are does not depend on the axis that they are drawn along.
    is_counter = x in roles.stated.all_for("x") and x != RECORD_NUMBER
    counter = x if is_counter and not names.time_columns([x or ""]) else None
    x_name, steps = _find_x(roles, columns, counter, counters, leading)
    found = _runs_by_values(roles, columns, runs, x_name, steps, leading)
    turns = None
    is_sure = counter or columns.x or runs
    if steps is not None and not is_sure and counts_turns(x_name, steps[leading], bool(found)):
        turns, x_name, steps = x_name, RECORD_NUMBER, None
    elif found:
        runs += found
        roles.basis["run"] = "values"
        roles.notes.append(f"each {' and '.join(found)} has its own steps, so it is read as a run.")
    roles.take("run", runs, roles.basis.get("run", "name"))
    axis, along = (x_name, steps) if x == counter else _axis(roles, columns, str(x))
    metrics = {name: values for name, values in numbers.items() if name not in (axis, *runs)}
    if not metrics:
        besides = "" if along is None else f" besides {axis}"
        raise roles.refusal(
            f"there is nothing to draw. A training log needs a column of numbers{besides}."
        )
    metric = goal if goal in metrics else names.default_metric(metrics)
    if metric is None:
        metric = recognition.any_metric({name: values.values for name, values in metrics.items()})
    is_fixed = columns.x and metric == columns.reward
    roles.take("metric", metric, "format" if is_fixed else metric_basis(metric))
    doubt = None
    if turns:
        doubt = recognition.turns_doubt(turns, metric)
    elif not columns.x:
        why_not = _why_no_moments(roles, columns, metric, x_name, steps)
        doubt = metric_doubt(why_not, metric) if why_not else None
    return Layout(columns, roles, metrics, metric, axis, along, steps, runs, doubt)


def metric_basis(metric: str) -> Basis:
    return "name" if names.better_way(metric) else "default"


# The x


def _find_x(
    roles: Roles,
    columns: SortedColumns,
    stated: str | None,
    numbers: dict[str, FloatArray],
    leading: BoolArray,
) -> tuple[str, FloatArray | None]:
    if stated:
        return _axis(roles, columns, stated)
    if columns.x:
        steps = _stated_steps(roles, columns, columns.x)
        if len(steps) > 2 and not steps.any():
            roles.notes.append(
                f"every {columns.x} is 0, so the order of the records is used instead."
            )
            return RECORD_NUMBER, None
        roles.take("x", columns.x, "format")
        return columns.x, _placed(roles, columns.x, steps)
    rows = {name: leading & np.isfinite(numbers[name]) for name in names.x_candidates(numbers)}
    named = [
        name
        for name, own in rows.items()
        if 2 * own.sum() > leading.sum() and _advances(columns, name, numbers[name], own)
    ]
    if named:
        name = _outermost(roles, {name: numbers[name] for name in named}, leading)
        roles.take("x", name, "name")
        return name, _placed(roles, name, _through_epochs(roles, name, named, numbers))
    unnamed = [name for name in numbers if _counts_steps(roles[name], columns, leading)]
    if unnamed and len(columns.numbers) > 1:
        name = min(unnamed, key=lambda n: (not _is_even(numbers[n]), np.nanmax(numbers[n])))
        roles.take("x", name, "values")
        return name, _placed(roles, name, numbers[name])
    return RECORD_NUMBER, None


def _axis(roles: Roles, columns: SortedColumns, chosen: str) -> tuple[str, FloatArray | None]:
    if chosen == RECORD_NUMBER and not roles.table.find(chosen):
        return RECORD_NUMBER, None
    name = roles.column(chosen) or roles.table.require(chosen)
    roles.columns["x"] = name
    roles.basis.setdefault("x", "stated")
    return name, _placed(roles, name, _stated_steps(roles, columns, name))


def _stated_steps(roles: Roles, columns: SortedColumns, name: str) -> FloatArray:
    table = roles.table
    values = columns.numbers.get(name)
    if values is None:
        values = table.numbers(name) if table.is_numeric(name) else table.times(name)
    if not np.isfinite(values.values).any():
        other = next(iter(names.x_candidates(columns.numbers)), RECORD_NUMBER)
        why = f"{name} holds no numbers or times, so it cannot be the x axis."
        raise roles.refusal(why, *column_flags(x=other))
    return values.values


def _placed(roles: Roles, name: str, steps: FloatArray) -> FloatArray:
    """Step 1200 cut short to 12 would otherwise replace nearly the whole run."""
    is_last_cell = roles.table.unfinished and roles.table.columns[-1] == name
    if is_last_cell and (steps[-2:-1] > steps[-1]).any():
        return np.append(steps[:-1], np.nan)
    return steps


def _advances(columns: SortedColumns, name: str, steps: FloatArray, rows: BoolArray) -> bool:
    """A name is not enough: `total_steps` may be a constant, and `steps` an episode's length."""
    x = steps[rows]
    is_length = name.lower().endswith("steps") and falls(x) > max(1, len(x) / 4)
    if counts(x) and not is_length:
        return True
    is_newest_first = falls(x) > 0.9 * (len(x) - 1)
    return is_newest_first or _is_grid(columns, steps, rows)


def _counts_steps(profile: Profile, columns: SortedColumns, leading: BoolArray) -> bool:
    """For a column whose name does not say so."""
    name = profile.name
    is_other = names.better_way(name) or names.is_bookkeeping(name) or profile.words & _NOT_STEPS
    if is_other or not profile.is_whole or len(profile.seen) < _FEWEST_STEPS:
        return False
    steps = columns.numbers[name].values
    rows = leading & np.isfinite(steps)
    x = steps[rows]
    is_clock = x.min(initial=np.inf) > 1e9
    if 2 * len(x) <= leading.sum() or is_clock:
        return False
    rises = (x[1:] > x[:-1]).sum()
    if rises >= 0.75 * (len(x) - 1) and (_is_even(x) or rises >= _NEARLY_ALL * (len(x) - 1)):
        return True
    return _is_grid(columns, steps, rows)


def _is_even(x: FloatArray) -> bool:
    strides = np.diff(np.unique(x[np.isfinite(x)]))
    return len(strides) > 1 and bool((strides == np.median(strides)).mean() >= 0.9)


def _is_grid(columns: SortedColumns, steps: FloatArray, rows: BoolArray) -> bool:
    """Whether rows in any order are at even steps, which no run has twice."""
    if rows.sum() < _TOO_FEW_TO_TELL or not _is_even(steps[rows]):
        return False
    run_names = names.run_columns(columns.numbers)
    cells = [*_label_cells(columns).values(), *(columns.numbers[n].values for n in run_names)]
    shared = [own[rows] for own in cells if _distinct(own[rows]) <= rows.sum() / _FEWEST_STEPS]
    runs = _distinct(*shared) if shared else 1
    is_full = runs * _distinct(steps[rows]) <= 2 * rows.sum()
    return bool(is_full and _distinct(steps[rows], *shared) >= _NEARLY_ALL * rows.sum())


def _outermost(roles: Roles, counters: dict[str, FloatArray], leading: BoolArray) -> str:
    """The best named, unless within a run it starts again all the time, and another does not."""
    first = next(iter(counters))
    if len(counters) == 1 or not falls(counters[first][leading]):
        return first
    is_same_run = np.ones(leading.sum() - 1, np.bool_)
    for profile in roles.free(lambda p: bool(p.words & OF_RUNS) and p.holds == "labels"):
        is_same_run &= np.diff(profile.codes[leading]) == 0
    placed = {name: x[leading] for name, x in counters.items()}
    backs = {name: ((x[1:] < x[:-1]) & is_same_run).sum() for name, x in placed.items()}
    return next(
        name
        for name, x in placed.items()
        if backs[name] <= 2 * min(backs.values()) + 5 or 2 * len(np.unique(x)) > len(x)
    )


def _through_epochs(
    roles: Roles, name: str, counters: Sequence[str], numbers: dict[str, FloatArray]
) -> FloatArray:
    """Steps that start again just when another counter goes up are counted on."""
    steps = numbers[name]
    backs = np.flatnonzero(steps[1:] < steps[:-1])
    for outer in counters if len(backs) else ():
        rises = numbers[outer][1:] > numbers[outer][:-1]
        if rises[backs].mean() > 0.5 and rises.sum() == rises[backs].sum():
            roles.notes.append(f"{name} starts again with each {outer}, so it is counted on.")
            inner, epochs = (np.where(np.isfinite(v), v, np.nan) for v in (steps, numbers[outer]))
            length = np.nanmax(inner) + (np.nanmin(inner) == 0)
            return np.asarray((epochs - np.nanmin(epochs)) * length + inner)
    return steps


# The runs


def _named_runs(roles: Roles) -> list[str]:
    """The columns that are stated to tell runs apart, and those that are named so."""
    table, chosen = roles.table, roles.stated_for("run")
    for name in () if _says_no_runs(roles) else names.run_columns(table.columns):
        if name in chosen:
            continue
        if len(table) > _TOO_FEW_TO_TELL and 2 * roles[name].distinct > len(table):
            roles.notes.append(f"{name} is new in most records, so it is not taken to name runs.")
        else:
            chosen.append(name)
    for name in chosen:
        roles.notes += (f"{name}: {note}" for note in alike_names_note(roles[name].values, "runs"))
    return chosen


def _says_no_runs(roles: Roles) -> bool:
    return roles.is_stated("run") and not roles.stated_for("run")


def _runs_by_values(
    roles: Roles,
    columns: SortedColumns,
    named: list[str],
    x_name: str,
    steps: FloatArray | None,
    leading: BoolArray,
) -> list[str]:
    """Text is preferred to a setting's number."""
    if _says_no_runs(roles) or (steps is not None and not (steps[1:] <= steps[:-1]).any()):
        return []
    cells = _label_cells(columns)
    for name, values in columns.numbers.items():
        is_counter = names.x_candidates([name]) or names.time_columns([name])
        is_metric = name not in roles.profiles or names.default_metric([name])
        if name not in cells and not (is_counter or is_metric):
            cells[name] = values.values
    stated = (roles.column(name) for _, name in roles.stated.columns)
    for name in filter(None, (*named, x_name, *stated, columns.held_out_by)):
        cells.pop(name, None)
    known = [roles[name].codes for name in named]
    if steps is None:
        found = _in_blocks(roles, columns, cells, known)
    else:
        found = _one_after_another(cells, known, steps)
        known += (cells.pop(name) for name in found)
        found += _side_by_side(roles, columns, cells, known, steps, leading)
    return found


def _label_cells(columns: SortedColumns) -> dict[str, NDArray[Any]]:
    return {name: found.codes for name, found in (columns.categories | columns.settings).items()}


def _distinct(*cells: NDArray[Any]) -> int:
    """How many combinations of their values occur."""
    key = np.zeros(len(cells[0]), np.intp)
    for own in cells:
        values, codes = np.unique(own, return_inverse=True)
        key = np.unique(key * len(values) + codes, return_inverse=True)[1]
    return int(key.max(initial=-1)) + 1


def _telling_apart(
    cells: dict[str, NDArray[Any]], known: Sequence[NDArray[Any]], rows: IntArray
) -> list[str]:
    """Those of the columns that each tell more of the rows apart."""
    keys = [np.zeros(len(rows)), *(own[rows] for own in known)]
    chosen, told_apart = [], _distinct(*keys)
    for name, own in cells.items():
        count = _distinct(*keys, own[rows]) if told_apart < len(rows) else told_apart
        if count > told_apart:
            keys.append(own[rows])
            chosen.append(name)
            told_apart = count
    return chosen


def _one_after_another(
    cells: dict[str, NDArray[Any]], known: Sequence[NDArray[Any]], steps: FloatArray
) -> list[str]:
    """The columns that change only where the steps start again."""
    rows = np.flatnonzero(np.isfinite(steps))
    begun = beginnings(steps[rows])
    if len(rows) < 4 or not 1 < len(begun) <= len(rows) / 3:
        return []
    steady = {}
    for name, own in cells.items():
        placed = own if len(rows) == len(own) else own[rows]
        changes = placed[1:] != placed[:-1]
        if changes.sum() == changes[begun[1:] - 1].sum():
            steady[name] = own
    return _telling_apart(steady, known, rows[begun])


def _side_by_side(
    roles: Roles,
    columns: SortedColumns,
    cells: dict[str, NDArray[Any]],
    known: Sequence[NDArray[Any]],
    steps: FloatArray,
    leading: BoolArray,
) -> list[str]:
    """The columns whose values each have the same steps, and have each of them once."""
    rows = np.flatnonzero(np.isfinite(steps) & leading)
    is_label = _label_cells(columns).keys()
    labels, parts = {}, []
    for name, own in cells.items():
        profile = roles[name]
        is_named = profile.words & OF_RUNS or names.is_setting(name)
        # Other numbers may count the batches of an epoch, or the samples of a step.
        if not (name in is_label or is_named or _could_number_runs(profile)):
            continue
        if not 1 < len(profile.seen) <= len(rows) / _FEWEST_STEPS:
            continue
        if profile.words & _OF_PARTS and not profile.words & OF_RUNS:
            parts.append(own)
        else:
            labels[name] = own
    if not labels:
        return []
    given = [steps, *known, *parts]
    # Runs have about the same steps, unless their column's name shows them to be runs anyway.
    is_named = all(roles[name].words & OF_RUNS for name in labels)
    most_runs = len(rows) / _FEWEST_STEPS if is_named else 2 * len(rows) / _distinct(steps[rows])
    recurring = {name: own for name, own in labels.items() if _distinct(own[rows]) <= most_runs}
    found = _telling_apart(recurring, given, rows)
    keys, added = [own[rows] for own in given], [labels[name][rows] for name in found]
    if not found or _distinct(*keys) > 0.75 * len(rows) or _distinct(*added) > most_runs:
        return []
    return found if _distinct(*keys, *added) >= _NEARLY_ALL * len(rows) else []


def _could_number_runs(profile: Profile) -> bool:
    is_few = profile.is_whole and len(profile.seen) < _TOO_FEW_TO_TELL
    return is_few and profile.words.isdisjoint({*_OF_THINGS, "index", "idx"})


def _in_blocks(
    roles: Roles,
    columns: SortedColumns,
    cells: dict[str, NDArray[Any]],
    known: Sequence[NDArray[Any]],
) -> list[str]:
    """With no steps to go by: the columns that name parents, or equal stretches of the rows."""
    table, blocks = roles.table, {}
    for name in cells.keys() & _label_cells(columns).keys():
        profile = roles[name]
        if profile.words & _OF_PARTS or names.phase_columns([name]):
            continue
        begins = np.flatnonzero(np.diff(cells[name], prepend=-2))
        lengths = np.diff(begins, append=len(table))
        is_even = len(begins) == profile.distinct and lengths.min() == lengths.max()
        is_long = np.median(lengths) >= _FEWEST_STEPS and len(begins) < _MOST_UNNAMED_RUNS
        if is_long and (_is_of_parent(profile) or is_even or profile.words & OF_RUNS):
            blocks[name] = cells[name]
    in_order = {name: blocks[name] for name in cells if name in blocks}
    return _telling_apart(in_order, known, np.arange(len(table))) if blocks else []


def _is_of_parent(profile: Profile) -> bool:
    return profile.name in profile.table.meta.get(INHERITED, ()) or KEY in profile.words


# Whether the rows are moments of a training


def _why_no_moments(
    roles: Roles, columns: SortedColumns, metric: str, x_name: str, steps: FloatArray | None
) -> str | None:
    labels = [
        profile
        for name, profile in roles.profiles.items()
        if name not in columns.numbers
        and profile.holds in ("labels", "text")
        and len(profile.seen) > 1
    ]
    if _lists_experiments(roles, columns, labels, steps):
        return "This looks like a table of runs or items, where a row is a result and not a step."
    if steps is not None and recognition.has_row_for_each_turn(x_name, steps):
        return recognition.single_turns_doubt(x_name, metric).message
    has_names = any(p.name not in (*roles.taken, columns.held_out_by) for p in labels)
    is_plain = names.is_plain_goal(metric)
    if any(map(names.is_of_training, (x_name, *columns.numbers))):
        is_shown = True
    elif steps is not None and roles.basis["x"] != "values":
        is_shown = is_plain or not has_names or _ALSO_ELSEWHERE.isdisjoint(words(x_name))
    elif steps is not None:
        is_shown = not has_names and (is_plain or len(roles.table) > 2 * _TOO_FEW_TO_TELL)
    else:
        # With no steps, a label may as well name the models of an evaluation.
        has_names = any(not (_is_of_parent(p) or names.run_columns([p.name])) for p in labels)
        is_shown = not has_names and (is_plain or columns.better is not None)
    if is_shown:
        return None
    return "Nothing shows that this is a training log, such as a step, an episode or a reward."


def _lists_experiments(
    roles: Roles, columns: SortedColumns, labels: Sequence[Profile], steps: FloatArray | None
) -> bool:
    """Whether each row has a name, or settings, of its own."""
    rows = len(roles.table)
    if rows > 3 and any(p.words & OF_RUNS and p.distinct == rows for p in labels):
        return True
    if steps is None or (roles.basis["x"] == "values" and "run" not in roles.columns):
        order = slice(None) if steps is None else np.argsort(steps)
        settings = (own for name, own in columns.numbers.items() if names.is_setting(name))
        # A setting that jumps back and forth from row to row is being searched.
        if rows > 4 and any(recognition.wanders(own.values[order], 0.35) for own in settings):
            return True
    # Beside steps that advance, the text of each moment may be new too.
    if steps is not None and (rows < 4 or falls(steps) <= min(rows / 5, falls(-steps) / 2)):
        return False
    ids = [p for p in roles.profiles.values() if _OF_THINGS & {*words(p.name)[-1:]} and p.is_whole]
    naming = [
        profile
        for profile in (*labels, *ids)
        if not (names.counts_episodes(profile.name) or names.better_way(profile.name))
    ]
    return rows > 1 and bool(naming) and combinations(*naming) > 0.9 * rows
