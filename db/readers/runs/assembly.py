"""From a table's columns to runs: the steps that every tabular log shares."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from db.decoding.table import Table, Values
from db.errors import InputError
from db.readers.dataset import Dataset, file_label
from db.readers.runs.columns import (
    Categories,
    Part,
    SortedColumns,
    by_launch,
    launch_note,
    part_names,
    split,
    text_columns,
)
from db.readers.runs.layout import Layout, find_layout
from rl_core.curves import names
from rl_core.curves.recognition import with_best_metric
from rl_core.curves.run import History, Pattern, Run, Series, history
from rl_core.curves.wording import position
from rl_core.finding import SkippedRow
from rl_core.progress import with_breaks
from rl_core.reading import Reading
from rl_core.typing import FloatArray, IntArray
from rl_core.vocabulary import words

_SAME_FOR_EVERY_RUN = frozenset({"progress", "result", "monitor", "trainer_state", "evaluations"})
_ENVIRONMENT = re.compile(r"[A-Za-z\d]-v\d")
_UPLOAD_FOLDER = re.compile(r"uploaded:[0-9a-f]{16}")


def run_label(home: Path) -> str:
    label = file_label(home)
    return folder_label(home.parent, label) if label in _SAME_FOR_EVERY_RUN else label


def goal_named_by(path: Path) -> str | None:
    """`ppo_rewards.npy` holds rewards, and `TD3_Hopper-v3_0.npy` is taken to hold returns."""
    parts = words(file_label(path))
    goal = names.default_metric(re.sub("^losse$", "loss", word) for word in parts if len(word) > 2)
    if goal and names.is_evaluation(" ".join(parts)):
        return f"eval {goal}"
    is_of_returns = _ENVIRONMENT.search(path.name) or parts[-1:] in (("evaluation",), ("eval",))
    return goal or ("return" if is_of_returns else None)


def folder_label(folder: Path, otherwise: str = "events") -> str:
    return folder.name if folder.name and not _UPLOAD_FOLDER.fullmatch(folder.name) else otherwise


MOST_PROBLEMS_LISTED = 100

_PATTERN_NOTES: dict[Pattern, str] = {
    "out_of_order": "some records are out of order, and were sorted by {x}.",
    "several_runs": "{x} covers the same range more than once, which looks like several runs and "
    "not a resume, so every record is kept. A run or seed column would tell them apart.",
    "several_workers": "{x} keeps stepping back, which looks like several workers and not a "
    "resume, so every record is kept.",
}


@dataclass(frozen=True, eq=False)
class RunLog:
    """The runs in a dataset. `skipped` are whole records; `notes` include unreadable cells."""

    runs: tuple[Run, ...]
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]
    #: A table's reader gives the roles that it found. `read_runs` adds the rest.
    reading: Reading | None = None

    @classmethod
    def of(
        cls, runs: Sequence[Run], skipped: Iterable[SkippedRow], reading: Reading | None = None
    ) -> "RunLog":
        """With the notes of its runs, each said once."""
        notes = dict.fromkeys(note for run in runs for note in run.notes)
        return cls(tuple(runs), tuple(skipped), tuple(notes), reading)


def assemble(dataset: Dataset, columns: SortedColumns, x: str | None) -> RunLog:
    """`x` is the user's choice of the x column."""
    table = columns.table
    if not len(table):
        raise InputError(f"{table.path}: it holds no records yet.")
    layout = find_layout(columns, x)
    parts = split(table, layout.runs)
    if layout.steps is not None:
        leading = layout.metrics[layout.metric].present
        parts = [launch for part in parts for launch in by_launch(part, layout.steps, leading)]
    elif 1 < len(parts) == len(table):
        # In a table of final results, a run whose cell is empty is one that ended with none.
        results = replace(layout.metrics[layout.metric], present=np.ones(len(table), np.bool_))
        layout = replace(layout, metrics=layout.metrics | {layout.metric: results})
    unplaced = _unplaced(table, layout)
    bad_cells = [problem for values in layout.metrics.values() for problem in values.problems]
    bad_cells += columns.bad_cells
    own_notes = (*layout.roles.notes, *launch_note(parts, layout.x_name), *columns.notes)
    shared = (*dataset.notes, *(f"{table.path}: {note}" for note in own_notes))
    labels = text_columns(table) if dataset.whole_records else columns.categories
    runs: list[Run] = []
    for name, part in zip(part_names(dataset.name, parts), parts, strict=True):
        run = _run(name, layout, part, labels, dataset.whole_records)
        if run is None:
            shared += (f"{table.path}: {name} is left out, as none of its records has figures.",)
            runs = [replace(run, notes=(*run.notes, shared[-1])) for run in runs]
            continue
        # A record that could not be decoded names no run, so the first answers for it.
        skipped = [*(() if runs else dataset.skipped), *_among(unplaced, table, part.rows)]
        run = with_best_metric(run)
        run = replace(
            run,
            config={**columns.config, **dataset.config, **run.config},
            skipped=len(skipped),
            problems=listed(skipped, _among(bad_cells, table, part.rows)),
            notes=shared + run.notes,
            doubt=layout.doubt or run.doubt,
        )
        runs.append(run)
    if not runs:
        raise InputError(f"{table.path}: no record has both {layout.x_name} and a figure to draw.")
    reading = layout.roles.reading(len(table) + len(dataset.skipped), 0, "")
    log = RunLog.of(runs, (*dataset.skipped, *unplaced), reading)
    return replace(log, notes=(*log.notes, *listed([], bad_cells)))


def _unplaced(table: Table, layout: Layout) -> list[SkippedRow]:
    if layout.x is None or not len(rows := np.flatnonzero(~np.isfinite(layout.x))):
        return []
    cells = table.text(layout.x_name).take(rows).to_pylist()
    problems = []
    for row, cell in zip(rows.tolist(), cells, strict=True):
        reason = f"is {cell[:60]!r}, which is not a finite number" if cell else "is empty"
        if table.unfinished and row == len(table) - 1 and table.columns[-1] == layout.x_name:
            reason = f"is {cell[:60]!r} with no line end: it was cut off or is still being written"
        problems.append(table.problem(row, f"{layout.x_name} {reason}"))
    return problems


def _among(problems: list[SkippedRow], table: Table, rows: IntArray) -> list[SkippedRow]:
    if not problems or len(rows) == len(table):
        return problems
    lines = set(table.lines[rows].tolist())
    return [problem for problem in problems if problem.line in lines]


def listed(skipped: Sequence[SkippedRow], cells: Sequence[SkippedRow]) -> tuple[str, ...]:
    fates = [(p, "The record is skipped.") for p in skipped]
    fates += [(p, "The rest of the record is kept.") for p in cells]
    fates.sort(key=lambda pair: pair[0].line)
    lines = [f"{str(p).rstrip('.')}. {fate}" for p, fate in fates[:MOST_PROBLEMS_LISTED]]
    if more := len(fates) - len(lines):
        lines.append(f"{fates[0][0].source}: {more:,} more records or cells could not be read.")
    return tuple(lines)


def _run(
    name: str, layout: Layout, part: Part, labels: dict[str, Categories], whole_records: bool
) -> Run | None:
    columns = layout.columns
    rows = part.rows if layout.x is None else part.rows[np.isfinite(layout.x[part.rows])]
    # A slice spares a copy of every column in the usual case, one whole run a file.
    take = slice(None) if len(rows) == len(columns.table) else rows
    x = _numbered(columns, rows) if layout.x is None else layout.x[take]
    past = history(x, layout.metrics[layout.metric].present[rows])

    def series(values: Values) -> Series:
        return past.series(values.values[take], values.present[take])

    logged = {key: series(values) for key, values in with_breaks(layout.metrics.items())}
    metrics = {key: found for key, found in logged.items() if len(found)}
    if not metrics:
        return None
    if whole_records:
        every = np.ones(len(rows), np.bool_)
        metrics = {key: past.series(layout.metrics[key].values[take], every) for key in metrics}
    reward = layout.metric if layout.metric in metrics else names.default_metric(metrics)
    components = {names.component_name(key) or "": key for key in metrics} | columns.components
    return Run(
        name=name,
        x_name=layout.x_name,
        metrics=metrics,
        reward=reward or next(iter(metrics)),
        evaluation=names.evaluation_metric(metrics),
        components={label: key for label, key in components.items() if label and key in metrics},
        unused=frozenset(
            key for key in columns.zero_by_default if key in metrics and not metrics[key].y.any()
        ),
        labels={key: past.labels(own.codes[take], own.names) for key, own in labels.items()},
        wall_time=series(columns.time) if columns.time else None,
        config=_settings(columns, rows) | part.config,
        part=part.key,
        closed=part.closed,
        restarts=past.restarts,
        replaced=sum(map(len, past.replaced)),
        notes=pattern_note(name, past, layout.x_name),
        better=columns.better if reward == layout.metric else None,
    )


def _numbered(columns: SortedColumns, rows: IntArray) -> FloatArray:
    """Evaluations that come after all the training records are numbered from 1 as well."""
    numbers = np.arange(1.0, len(rows) + 1)
    if columns.held_out_by:
        kinds = columns.table.codes(columns.held_out_by)[0][rows]
        begins = np.flatnonzero(np.diff(kinds, prepend=-2))
        if len(begins) == len(np.unique(kinds)):
            numbers -= np.repeat(begins, np.diff(begins, append=len(rows)))
    return numbers


def _settings(columns: SortedColumns, rows: IntArray) -> dict[str, str]:
    """Those that have one value in these rows."""
    codes = {name: np.unique(own.codes[rows]) for name, own in columns.settings.items()}
    return {
        name: columns.settings[name].names[own[0]]
        for name, own in codes.items()
        if len(own) == 1 and own[0] >= 0
    }


def pattern_note(name: str, past: History, x_name: str) -> tuple[str, ...]:
    if past.overlap:
        return (
            f"{name}: {x_name} goes back from {position(past.overlap.reached)} to "
            f"{position(past.overlap.at)}, and covers that range again on other steps. That may be "
            "a resume or another worker, so both passes are kept, and the figures and verdict mix "
            "them. Put each in a file of its own to judge it alone.",
        )
    note = _PATTERN_NOTES.get(past.pattern)
    return (f"{name}: {note.format(x=x_name)}",) if note else ()
