"""Any table with a column of numbers. One that is found in a folder must show more than that."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from db.decoding.corrections import NONE
from db.decoding.table import Table, concatenate
from db.errors import InputError
from db.readers.dataset import Dataset, Format, file_label
from db.readers.roles import Roles
from db.readers.runs.assembly import RunLog, assemble, goal_named_by, run_label
from db.readers.runs.columns import SortedColumns, part_held_out, sort_columns, split
from db.readers.runs.layout import OF_RUNS, Layout, find_layout
from db.readers.unnest import ANY_KEY, KEY, RECORDS, layouts, place_of
from rl_core.curves import names, recognition
from rl_core.typing import FloatArray
from rl_core.vocabulary import OF_RESULTS, word_set, words

_OF_PLAYING = names.EVALUATION | word_set("demo play inference")
#: These do not say what a value measures.
_NAMELESS = word_set("value y mean avg average data") | names.TRAINING | names.EVALUATION
#: A shorter list of numbers inside a record is a setting or a result.
_SHORTEST_HISTORY = 10
#: A longer table whose steps always rise is no list of experiments, whatever text it holds.
_MOST_EXPERIMENTS = 100
_LOOKED_AT = 20_000


def matches(table: Table) -> bool:
    return any(map(table.is_numeric, table.columns))


def is_evident(table: Table) -> bool:
    """Its rows are moments of one training, and it measures more than their passing."""
    if len(table) == 1 and table.meta.get("syntax") == "json":  # A summary, which will not grow.
        return False
    if len(table) > _LOOKED_AT:
        table = table.head(_LOOKED_AT)
    if _is_plainly_log(table) and not may_be_played(table.path):
        return True
    has_goal = any(map(names.better_way, table.columns)) or goal_named_by(table.path)
    if not len(table) or not (has_goal or names.x_candidates(table.columns)):
        return False
    if RECORDS in table.meta and len(table) < _SHORTEST_HISTORY:
        return False
    try:
        layout = find_layout(_sorted(table, None), None)
    except InputError:  # If it is named like a log, its owner needs to hear why.
        return bool(names.x_candidates(table.columns) and names.default_metric(table.columns))
    if layout.doubt or _is_played(layout):
        return False
    is_goal = layout.columns.better or names.better_way(layout.metric)
    has_prose = any(profile.holds == "text" for profile in layout.roles.free())
    if layout.x is None or layout.roles.basis["x"] != "name":
        return bool(is_goal) and not has_prose
    is_result = table.meta.get("syntax") == "json" and len(table) < _SHORTEST_HISTORY
    if not is_goal and (has_prose or is_result):
        return False
    idle = (recognition.measures_nothing(name, own.values) for name, own in layout.metrics.items())
    return (len(table) > 1 or any(map(names.is_of_training, layout.metrics))) and not all(idle)


def _is_plainly_log(table: Table) -> bool:
    """A goal of training, and a counter that nearly always rises. It spares a look at the rest."""
    goal = names.default_metric(filter(names.is_of_training, table.columns))
    if not (goal and table.is_numeric(goal)):
        return False
    naming = (name for name in table.columns if OF_RUNS.intersection(words(name)))
    if len(table) < _MOST_EXPERIMENTS and not all(map(table.is_numeric, naming)):
        return False
    for name in filter(table.is_numeric, names.x_candidates(table.columns)):
        x = table.numbers(name).values
        x = x[np.isfinite(x)]
        if len(x) and (x[1:] > x[:-1]).sum() >= 0.98 * (len(x) - 1):
            return not recognition.counts_turns(name, x)
    return False


def may_be_played(path: Path) -> bool:
    """Whether a file is named as the results of a test or a demo may be."""
    named = set(words(file_label(path)))
    return bool(named & (_OF_PLAYING | OF_RESULTS)) and named.isdisjoint(names.TRAINING)


def _is_played(layout: Layout) -> bool:
    y, x = layout.metrics[layout.metric].values, layout.x
    if not (may_be_played(layout.table.path) and np.isfinite(y).all()):
        return False
    if x is not None and not (names.counts_episodes(layout.x_name) and x.max() <= len(x)):
        return False
    # Only a table that was written afterwards can have the mean of all its rows in each.
    others = (own.values for name, own in layout.metrics.items() if name != layout.metric)
    has_own_mean = y.min() < y.max() and any(np.allclose(own, y.mean()) for own in others)
    runs = (y[part.rows] for part in split(layout.table, layout.runs))
    return all(is_played(layout.table.path, layout.metrics, own, has_own_mean) for own in runs)


def is_played(path: Path, metrics: Iterable[str], y: FloatArray, is_summed: bool = False) -> bool:
    """Whether episodes are those of a test or a demo, in which the policy does not change."""
    is_named = is_summed or not _OF_PLAYING.isdisjoint(words(file_label(path)))
    is_learning = any(map(names.is_of_an_update, metrics))
    return may_be_played(path) and is_named and not is_learning and recognition.is_level(y)


def read(dataset: Dataset, x: str | None = None) -> RunLog:
    return assemble(dataset, _sorted(_records(dataset.tables[0]), x), x)


def _records(table: Table) -> Table:
    """The layout that shows most of training. Of two that show as much, the parents."""
    every = layouts(table)
    top = next(every)
    if _is_plainly_log(top) and _has_stated(top):
        return top
    found = [layout for layout in (top, *every) if matches(layout)]
    if len(found) < 2:
        return found[0] if found else top

    def evidence(layout: Table) -> tuple[bool, ...]:
        shown, goal = is_evident(layout), names.default_metric(layout.columns)
        is_long = len(layout) >= _SHORTEST_HISTORY
        return _has_stated(layout), shown, is_long, bool(goal), len(layout) > 1

    best = max(found, key=evidence)
    # Each of several runs is a layout too, beside the one that holds them all.
    keyed = (own for own in found if ANY_KEY in place_of(own) and ANY_KEY not in place_of(best))
    best = max([best, *(own for own in keyed if {*own.columns} > {*best.columns})], key=len)
    siblings = [own for own in found if _shape(own) == _shape(best)]
    if KEY in best.columns or len({*map(place_of, siblings)}) == 1:
        return best
    return _keyed_by_place(siblings)


def _shape(layout: Table) -> tuple[int, set[str]]:
    return len(list(filter(None, place_of(layout).split(".")))), set(layout.columns)


def _keyed_by_place(lists: list[Table]) -> Table:
    """Lists of like records in several places are a run each."""
    keys = np.repeat([place_of(own) for own in lists], [len(own) for own in lists])
    whole = concatenate(lists)
    cells = whole.cells.append_column(KEY, pa.array(keys))
    return replace(whole, cells=cells, meta={**whole.meta, RECORDS: ""})


def _has_stated(table: Table) -> bool:
    stated = (name for _, name in table.conventions.corrections.columns if name != NONE)
    return all(map(Roles(table).column, stated))


def _sorted(table: Table, x: str | None) -> SortedColumns:
    goal = None if any(map(names.better_way, table.columns)) else goal_named_by(table.path)
    if goal and _has_list_for_each_run(table):
        table = _stacked(table, goal)
    columns = sort_columns(table)
    part_held_out(columns, x)
    nameless = [name for name in columns.numbers if _NAMELESS.issuperset(words(name))]
    if goal and nameless:
        columns.reward, columns.better = nameless[0], names.better_way(goal)
        columns.notes.append(f"{nameless[0]} was taken as the {goal}, going by the file's name.")
    return columns


def _has_list_for_each_run(table: Table) -> bool:
    """As `{"ppo": [...], "dqn": [...]}` has, which is decoded as columns."""
    if table.meta.get("records_key") not in table.columns[:1] or RECORDS in table.meta:
        return False
    is_known = any(_NAMELESS.issuperset(words(n)) or names.is_bookkeeping(n) for n in table.columns)
    has_several = len(table.columns) > 1 and all(map(table.is_numeric, table.columns))
    return has_several and not (is_known or names.x_candidates(table.columns))


def _stacked(table: Table, goal: str) -> Table:
    keys = np.repeat(table.columns, len(table))
    values = pa.chunked_array([table.text(name) for name in table.columns])
    lines = np.tile(table.lines, len(table.columns))
    return replace(table, cells=pa.table({KEY: keys, goal: values}), lines=lines)


ANY_LOG = Format(
    "training log", "runs", matches, read, label=run_label, is_evident=is_evident, is_general=True
)
