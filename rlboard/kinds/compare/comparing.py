"""Is A really better than B? The answer for files or a data frame, with no store or server."""

import glob
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Unpack, cast

import numpy as np
import pandas as pd

from db.decoding.conventions import Conventions, HowToRead, conventions_of, filters
from db.decoding.table import from_frame
from db.errors import InputError, all_failed
from db.readers.dataset import Dataset
from db.readers.files import absolute
from db.readers.registry import recognise
from db.readers.run_tables import SCORE_TABLE, ScoreTable, has_row_for_each_task
from db.readers.runs.assembly import RunLog
from db.readers.runs.stated import last_stated
from db.remote.address import is_address, parse
from db.remote.mirror import fetched
from plots.compare import group_curves, group_results, improvement_chances, pair_differences
from plots.theme import PlotlyFigure
from rl_core.compare.grouping import (
    FOLDER,
    NAME,
    Groups,
    Where,
    disjoint,
    group_by,
    group_by_patterns,
    matching,
    schedule_notes,
    where_text,
)
from rl_core.compare.naming import without_seed, without_stamps
from rl_core.compare.presenting import presented
from rl_core.compare.result import Comparison, ComparisonError
from rl_core.compare.runs import compare_runs, have_steps
from rl_core.compare.scores import compare_scores
from rl_core.compare.settings import canonical, is_task, matches, stored_value
from rl_core.curves.names import RECORD_NUMBER, better_way, stated_way
from rl_core.curves.recognition import assumed_higher
from rl_core.curves.run import Run
from rl_core.reading import Reading
from rl_core.spelling import column_key
from rl_core.vocabulary import Better
from rl_core.wording import counted, listed
from rlboard.engine.project import Location, open_data, paths_of
from rlboard.kinds.training.curves import STEPS, at_equal_steps, has_monitor
from rlboard.render.section import Block, Chart, Notes, Section, Table, Text
from rlboard.render.shown import Shown

MOST_SETTINGS = 20
#: A column with this share of distinct values holds ids or free text, and no tasks.
_MOSTLY_NEW = 0.75


def compare(  # type: ignore[misc]
    frame_or_path: pd.DataFrame | Location | Iterable[Location] = (),
    *,
    groups: Mapping[str, str | Sequence[str]] | None = None,
    by: str | None = None,
    metric: str | None = None,
    x: str | None = None,
    at: float | None = None,
    rounds: int = 5000,
    seed: int = 0,
    where: Mapping[str, object] | None = None,
    better: Better | None = None,
    **how: Unpack[HowToRead],
) -> "ShownComparison":
    """Compare groups of runs, or the algorithms in a table of scores.

    The result has a `headline`, `to_frame()` for the groups and `pairs_frame()` for each pair.
    It also has `plot()`, `to_markdown()`, `to_latex()` and `save_figure(path)`.

    `groups` maps a name to globs of paths, as in `{"ppo": "runs/ppo_*"}`. If logs are given too,
    the globs match their runs' names. Otherwise runs are grouped `by` a hyperparameter or column,
    by "folder", or by "name" without its seed. `where` keeps only some runs, as in
    `{"gamma": 0.99}` or `{"gamma": [0.9, 0.99]}`. `better` is "higher" or "lower". The other
    options are described by `rlboard compare --help`.
    """
    patterns = [
        (name, str(pattern))
        for name, given in (groups or {}).items()
        for pattern in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    logs = frame_or_path if isinstance(frame_or_path, pd.DataFrame) else paths_of(frame_or_path)
    wanted = filters(where or {})
    conventions = conventions_of("runs", cast(HowToRead, how | {"better": better}))
    conventions = conventions.with_columns(metric=metric, x=x)
    result = compare_logs(logs, conventions, patterns, by, wanted, at, rounds, seed)
    return ShownComparison.showing(result)


def compare_logs(
    logs: pd.DataFrame | list[Path],
    conventions: Conventions,
    patterns: Sequence[tuple[str, str]],
    by: str | None,
    where: Where,
    at: float | None,
    rounds: int,
    seed: int,
) -> Comparison:
    if patterns and by:
        raise InputError("Give --group or --by, not both.")
    stated = conventions.corrections
    of_scores = conventions.stating(replace(stated, columns=()))
    metric, x = last_stated(stated, "metric"), last_stated(stated, "x")
    if not patterns and (tables := _score_tables(logs, of_scores, metric)):
        _check_grouping(tables, by, patterns)
        return compare_score_tables(tables, rounds, seed, where)
    if metric and {role for role, _ in stated.columns} <= {"metric", "x"} and not stated.records:
        # A run that died before it logged the metric still counts against its group.
        conventions = conventions.stating(replace(stated, is_loose=True))
    matched = {} if len(logs) else _matches(patterns)
    source = logs if len(logs) else [path for paths in matched.values() for path in paths]
    project = open_data(source, "runs", conventions=conventions)
    notes = project.failures
    narrowed = [_narrowed(dataset, where) for dataset in project.datasets("runs")]
    run_logs = _read([dataset for dataset in narrowed if dataset], by, where, notes)
    if tables := _scores_among(run_logs):
        _check_grouping(tables, by, patterns)
        return with_notes(compare_score_tables(tables, rounds, seed, where), notes)
    read = {
        dataset: tuple(_with_constants(run, dataset, where) for run in log.runs)
        for dataset, log in run_logs.items()
    }
    runs = [run for found in read.values() for run in found]
    folders = {run.name: folder_of(d.home) for d, found in read.items() for run in found}
    kept = matching(runs, where, folders)
    if matched:
        grouped = only_runs(_by_paths(matched, read), kept)
    elif patterns:
        grouped = only_runs(group_by_patterns(runs, patterns), kept)
    else:
        grouped = group_by(kept, by or NAME, folders)
    datasets = {run.name: dataset for dataset, found in read.items() for run in found}

    def along(run: Run, axis: str) -> Run:
        return next(r for r in _log(datasets[run.name], by, axis).runs if r.name == run.name)

    used = dict.fromkeys(datasets[run.name] for runs in grouped.values() for run in runs)
    readings = [dataset.reading_of(run_logs[dataset]) for dataset in used]
    result = compare_groups(grouped, along, readings, metric, x, at, stated.better)
    return with_notes(result, [*filter_notes(kept, by, where), *notes])


def compare_groups(
    groups: Groups,
    along: Callable[[Run, str], Run],
    readings: Sequence[Reading],
    metric: str | None,
    x: str | None,
    at: float | None,
    better: Better | None,
) -> Comparison:
    """Compare groups of runs along one x.

    `along` reads a run again with another x, which only monitors need.
    """
    runs, notes = [run for found in groups.values() for run in found], []
    is_stated = x is not None or any(reading.basis.get("x") == "stated" for reading in readings)
    if not is_stated and (column := _task_column(runs)):
        raise ComparisonError(
            f"Each run has one row for each {column}, so a row is a task and not a step. Put the "
            "scores in one table, with columns called algorithm, task and seed. If the rows are "
            f"steps after all, choose {RECORD_NUMBER} as the x axis."
        )
    if not is_stated and at is None:
        runs = at_equal_steps(runs, lambda run: along(run, STEPS))
        if any(run.x_name == STEPS and has_monitor(run) for run in runs):
            notes.append(
                "Stable-Baselines3 monitor files are compared at equal environment steps, "
                "because at equal episodes a run with longer episodes has trained for longer. "
                "To compare by episodes, choose episode as the x axis."
            )
    elif not is_stated and metric in (None, "r", "l", "t") and all(map(has_monitor, runs)):
        runs = [along(run, "episode") if run.x_name == STEPS else run for run in runs]
        notes.append(
            "The limit counts episodes here, and a run with longer episodes has trained for longer "
            f"by then. To compare at equal environment steps, choose {STEPS} as the x axis."
        )
    moved = {run.name: run for run in runs}
    groups = {name: [moved[run.name] for run in found] for name, found in groups.items()}
    try:
        result = compare_runs(groups, metric, at, better)
    except ComparisonError as error:
        if at is None or not notes:
            raise
        raise ComparisonError(f"{error} {notes[0]}", error.flags or ("--x", STEPS)) from None
    as_compared = tuple(_as_compared(reading, result) for reading in readings)
    return with_notes(replace(result, readings=as_compared), notes)


def _task_column(runs: Sequence[Run]) -> str | None:
    """In runs with no steps, a column that names each row, by names that the runs share."""
    if have_steps(runs):
        return None
    columns: dict[str, list[list[object]]] = {}
    for run in runs:
        for name, labels in run.labels.items():
            columns.setdefault(name, []).append([labels.names[code] for code in labels.codes])
        for name in filter(is_task, run.metrics):
            columns.setdefault(name, []).append(run.metrics[name].y.tolist())
    for name, cells in columns.items():
        rows = sum(map(len, cells))
        names_each_row = rows > len(cells) and all(len(set(own)) == len(own) for own in cells)
        if names_each_row and len(set().union(*cells)) < _MOSTLY_NEW * rows:
            return name
    return None


def _as_compared(reading: Reading, result: Comparison) -> Reading:
    """The reading, with the columns that were compared.

    A comparison may use another metric or x than each of its runs would alone.
    """
    used = {"metric": result.metric, "x": result.x}
    changed = {r: name for r, name in used.items() if name and reading.columns.get(r, name) != name}
    if not changed or reading.kind != "runs":
        return reading
    return replace(
        reading,
        columns=reading.columns | changed,
        better=result.better,
        doubts=() if "metric" in changed else reading.doubts,
        summary=f"{counted(reading.rows, 'record')}, with {result.metric} by {result.x}",
    )


def with_notes(result: Comparison, notes: Sequence[str]) -> Comparison:
    return replace(result, notes=(*result.notes, *notes))


def only_runs(groups: Groups, kept: Sequence[Run]) -> Groups:
    names = {run.name for run in kept}
    left = {name: [run for run in runs if run.name in names] for name, runs in groups.items()}
    if emptied := [name for name, runs in left.items() if not runs]:
        raise InputError(f"The filter leaves no run in the group {emptied[0]}.")
    return left


def filter_notes(kept: Sequence[Run], by: str | None, where: Where) -> list[str]:
    notes = list(schedule_notes(kept, [by or NAME, *dict(where)]))
    if where:
        notes.insert(
            0, f"A filter keeps the {counted(len(kept), 'run')} where {where_text(where)}."
        )
    return notes


def compare_score_tables(
    tables: Sequence[ScoreTable],
    rounds: int = 5000,
    seed: int = 0,
    where: Where = (),
    better: Better | None = None,
) -> Comparison:
    metric, *others = dict.fromkeys(table.metric for table in tables)
    if others:
        why = f"The tables have different scores ({listed([metric, *others])})."
        raise InputError(f"{why} Give their columns one name.")
    frame = pd.concat([table.frame for table in tables])
    for key in dict(where):
        if key not in ("algorithm", "task"):
            raise InputError(f"A table of scores is filtered by algorithm or task, not {key!r}.")
        wanted = [value for k, value in where if k == key]
        frame = frame[frame[key].isin([v for v in frame[key].unique() if matches(v, wanted)])]
    if where and frame.empty:
        raise InputError(f"There is no score where {where_text(where)}.")
    said = [f"A filter keeps the scores where {where_text(where)}."] if where else []
    said += [str(note) for table in tables for note in (*table.notes, *table.skipped)]
    readings = tuple(table.reading for table in tables)
    better = better or next((own.better for own in readings if own.better), stated_way(metric))
    if better is None:
        said.append(assumed_higher(metric).message)
    result = compare_scores(frame, rounds, seed, better or "higher")
    return with_notes(replace(result, metric=metric, readings=readings), said)


def folder_of(home: Path) -> str:
    """The folder that holds a run, or that holds its folder if that is named for a seed."""
    folder = home.parent
    is_own = _is_of_a_seed(folder.name) and not _is_of_a_seed(home.stem)
    return folder.parent.name if is_own and home.suffix and not home.is_dir() else folder.name


def _is_of_a_seed(name: str) -> bool:
    return without_seed(name) != name or without_stamps([name]) != [name]


def _score_tables(
    logs: pd.DataFrame | list[Path], conventions: Conventions, metric: str | None
) -> list[ScoreTable]:
    if isinstance(logs, pd.DataFrame):
        if not recognise(from_frame(logs), "scores"):
            return []
        (dataset,) = open_data(logs, "scores", conventions=conventions).datasets("scores")
        return [dataset.read(metric)]
    files = [path for path in logs if path.is_file()]
    found = open_data(files, "scores", conventions=conventions).datasets("scores")
    _check_not_mixed(found, len(logs))
    return [dataset.read(metric) for dataset in found]


def _check_not_mixed(of_scores: Sequence[Dataset], inputs: int) -> None:
    if of_scores and len(of_scores) < inputs:
        raise InputError(f"{of_scores[0].home} is a table of scores. Compare it apart from runs.")


def _check_grouping(tables: Sequence[ScoreTable], by: str | None, patterns: Where) -> None:
    columns = [table.reading.columns["algorithm"] for table in tables]
    if patterns or column_key(by or NAME) not in (NAME, "algorithm", *map(column_key, columns)):
        raise InputError(f"A table of scores is grouped only by its column {columns[0]}.")


def _scores_among(logs: Mapping[Dataset, RunLog]) -> list[ScoreTable]:
    """The logs as tables of scores, if they are that. As runs, only their last task would count."""
    found, tables = list(filter(is_of_scores, logs)), []
    _check_not_mixed(found, len(logs))
    for dataset in found:
        run = logs[dataset].runs[0]
        if not (run.stated or better_way(run.metric)):
            why = f"{dataset.home} is a table of scores. Name the column to compare."
            raise InputError(why, ("--metric", run.metric))
        tables.append(replace(dataset, format=SCORE_TABLE).read(run.metric))
    return tables


def is_of_scores(dataset: Dataset) -> bool:
    """Whether a dataset of runs has a row for each task, and so no steps."""
    if not dataset.format.is_general or dataset.format.kind != "runs" or len(dataset.tables) != 1:
        return False
    return not last_stated(dataset.corrections, "x") and has_row_for_each_task(dataset.tables[0])


def _before_wildcards(pattern: str) -> str:
    """The address of the deepest folder that holds every match."""
    address = parse(pattern)
    folders = takewhile(lambda name: not glob.has_magic(name), address.path.split("/"))
    return replace(address, path="/".join(folders)).with_credentials


def _matches(patterns: Sequence[tuple[str, str]]) -> dict[str, list[Path]]:
    if not patterns:
        raise InputError("Name some logs, or give --group NAME=GLOB twice or more.")
    matched: dict[str, list[Path]] = {}
    for name, pattern in patterns:
        if is_address(pattern):
            fetched(_before_wildcards(pattern))
        whole = str(absolute(pattern))
        paths = [whole] if Path(whole).exists() else sorted(glob.glob(whole, recursive=True))  # noqa: PTH207
        if not paths:
            raise InputError(f"No file or folder matches {pattern}, given for the group {name}.")
        matched.setdefault(name, []).extend(map(Path, paths))
    return matched


def _read(
    datasets: Sequence[Dataset], by: str | None, where: Where, failures: list[str]
) -> dict[Dataset, RunLog]:
    read = {}
    for dataset in datasets:
        try:
            read[dataset] = _log(dataset, by)
        except InputError as error:
            failures.append(dataset.failure(error))
    if not read:
        raise all_failed(failures, f"There is no run where {where_text(where)}.")
    return read


def _log(dataset: Dataset, by: str | None, x: str | None = None) -> RunLog:
    log: RunLog = dataset.read(x, by and _column_of_runs(dataset, by))
    return log


def _column_of_runs(dataset: Dataset, key: str) -> str | None:
    """The column called `key`, unless it is a logged schedule, whose values follow one another."""
    table = dataset.tables[0]
    column = table.find(key)
    if key in (NAME, FOLDER) or not column:
        return None
    if not table.is_numeric(column):
        return column
    if not 1 < len(table.text(column).drop_null().unique()) <= max(50, len(table) // 10):
        return None
    spans: dict[str | float, list[float]] = {}
    for run in dataset.read(None, column).runs:
        ends = run.metrics[run.reward].x[[0, -1]].tolist()
        spans.setdefault(canonical(stored_value(run, column) or ""), []).extend(ends)
    overlap = max(map(min, spans.values())) <= min(map(max, spans.values()))
    return column if overlap and len(spans) > 1 else None


def _narrowed(dataset: Dataset, where: Where) -> Dataset | None:
    """A table of many runs, with only the rows that the filter asks for. None if there are none."""
    if len(dataset.tables) != 1:
        return dataset
    for key in dict(where):
        if column := _column_of_runs(dataset, key):
            table, wanted = dataset.tables[0], [value for k, value in where if k == key]
            cells = table.text(column).to_pylist()
            allowed = {cell for cell in set(cells) if cell and matches(cell, wanted)}
            rows = np.flatnonzero([cell in allowed for cell in cells])
            if not len(rows):
                return None
            table = table.rows(rows)
            dataset = replace(dataset, tables=(table,))
    return dataset


def _with_constants(run: Run, dataset: Dataset, where: Where) -> Run:
    """The run, with the filter's columns among its settings.

    A column that the filter names is a setting, if it has one value.
    """
    table, constants = dataset.tables[0], {}
    for column in filter(None, (table.find(key) for key, _ in where)):
        values = table.text(column).drop_null().unique().to_pylist()
        if len(values) == 1 or (
            values and len(dataset.tables) == 1 and not table.is_numeric(column)
        ):
            constants[column] = values[0]
    return replace(run, config=constants | dict(run.config)) if constants else run


def _by_paths(matched: Mapping[str, list[Path]], read: Mapping[Dataset, tuple[Run, ...]]) -> Groups:
    groups: Groups = {name: [] for name in matched}
    for name, paths in matched.items():
        for dataset, runs in read.items():
            if any(table.path.is_relative_to(path) for table in dataset.tables for path in paths):
                groups[name] += runs
        if not groups[name]:
            raise InputError(f"The group {name} has no run: none was read from {paths[0]}.")
    return disjoint(groups)


@dataclass(frozen=True, eq=False, repr=False)
class ShownComparison(Shown, Comparison):
    """What `rlboard.compare` returns."""

    def plot(self) -> PlotlyFigure:
        """The means across seeds with their bands, or for a table of scores, its profiles."""
        return (group_results if self.is_paired else group_curves)(presented(self))

    def save_figure(self, path: Location) -> None:
        """Save the curves for a paper. The path ends in .pdf, .svg or .png."""
        from plots.paper import save_bands  # Matplotlib is slow to import.

        save_bands(presented(self), absolute(Path(path)))

    def section(self) -> Section:
        return comparison_section(self)

    def __repr__(self) -> str:
        return f"<Comparison of {counted(len(self.groups), 'group')}: {self.headline}>"


def comparison_section(comparison: Comparison) -> Section:
    comparison = presented(comparison)
    if comparison.is_sweep:
        notes = (Notes(comparison.notes),)
        return Section("Comparison", comparison.headline, notes, readings=comparison.readings)
    of_scores = comparison.x is None
    curves = "Performance profiles" if of_scores else "Mean curves across seeds"
    blocks: list[Block] = [
        Chart.of("Each group", group_results, comparison, place="half"),
        Chart.of("The best minus each other group", pair_differences, comparison, place="half"),
        Text(comparison.method, "caption"),
        *_settings(comparison),
    ]
    if of_scores:
        blocks.append(Chart.of("Probability of improvement", improvement_chances, comparison))
    if not comparison.is_paired:
        blocks.append(Chart.of("Curves", group_curves, comparison, caption=curves))
    blocks += (
        Notes(comparison.notes),
        Table.of_frame(comparison.to_frame(), "groups"),
        Table.of_frame(comparison.pairs_frame(), "pairs", {"Chance A beats B": ".1%"}),
        Text("Each difference is A minus B, and A is the group that ranks higher.", "caption"),
    )
    return Section("Comparison", comparison.headline, tuple(blocks), readings=comparison.readings)


def _settings(comparison: Comparison) -> list[Block]:
    groups = comparison.groups
    keys = [key for key, _ in groups[0].settings]
    if not keys:
        return []
    rows = tuple(
        (key, *(group.settings[row][1] for group in groups))
        for row, key in enumerate(keys[:MOST_SETTINGS])
    )
    table = Table(("Setting that differs", *(g.name for g in groups)), rows, 1 + len(groups))
    if len(keys) <= MOST_SETTINGS:
        return [table]
    return [table, Text(f"These are the first {MOST_SETTINGS} of {len(keys)}.", "caption")]
