"""Weights & Biases: a run's own file, and the CSV that a chart exports."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from db.decoding.table import Table
from db.decoding.wandb_file import EXIT_CODE, RUN_NAME, STEP_METRIC, SYNTAX
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.columns import sort_columns
from db.readers.runs.tagged import assemble_tags, texts_in
from rl_core.curves.names import default_metric

TRAINER_STEP = "train/global_step"


def matches(table: Table) -> bool:
    return table.meta.get("syntax") == SYNTAX


def read(dataset: Dataset, x: str | None = None) -> RunLog:
    """Each launch of a run has a file, in a folder that is named by the time."""
    tables = sorted(dataset.tables, key=lambda t: t.path.parent.name.removeprefix("offline-"))
    texts = texts_in(tables)
    config = {key: text for key, text in texts.items() if not key.startswith(STEP_METRIC)}
    name = f"{dataset.name} {config.pop(RUN_NAME, '')}".strip()
    config.pop(EXIT_CODE, None)
    closed = texts_in(tables[-1:]).get(EXIT_CODE) == "0"
    dataset = replace(dataset, name=name, tables=tuple(tables))
    tags = _tags(tables)
    counters = _step_metrics(tags, texts)
    figures = [tag for tag in tags if tag not in counters.values()]
    reward = default_metric(figures) or next(iter(figures), "")
    counter = counters.get(reward, TRAINER_STEP)
    return assemble_tags(dataset, config, x, counter=counter, own_counters=counters, closed=closed)


def _tags(tables: list[Table]) -> list[str]:
    scalars = (table.cells["tag"].filter(table.cells["value"].is_valid()) for table in tables)
    return list(dict.fromkeys(tag for column in scalars for tag in column.unique().to_pylist()))


def _step_metrics(tags: list[str], texts: dict[str, str]) -> dict[str, str]:
    """The one declared for each tag, by its name or else by the longest glob."""
    declared = {
        k.removeprefix(STEP_METRIC): v for k, v in texts.items() if k.startswith(STEP_METRIC)
    }
    found = {}
    for tag in tags:
        globs = [glob for glob in declared if glob.endswith("*") and tag.startswith(glob[:-1])]
        if counter := declared.get(tag) or declared.get(max(globs, key=len, default="")):
            found[tag] = counter
    return found


WANDB_RUN = Format("W&B run file", "runs", matches, read)


_TWINS = ("__MIN", "__MAX")


def _is_export(table: Table) -> bool:
    names = set(table.columns)
    twinned = any({name + twin for twin in _TWINS} <= names for name in names)
    return twinned and bool(_runs(table)) and bool(_x_columns(table))


def _read_export(dataset: Dataset, x: str | None = None) -> RunLog:
    table = dataset.tables[0]
    step = _x_columns(table)[0]
    logs: list[RunLog] = []
    left_out = []
    for run, metrics in _runs(table).items():
        cells = (pc.not_equal(table.text(name), "") for name in metrics)
        rows = np.flatnonzero(np.any([c.to_numpy(zero_copy_only=False) for c in cells], axis=0))
        own = table.select({step: step} | metrics, rows)
        # A record that could not be decoded names no run, so the first answers for it.
        own = replace(own, skipped=() if logs else own.skipped)
        if not any(map(own.is_numeric, metrics.values())):
            left_out.append(f"{table.path}: {run} is left out, as it has no figures.")
            continue
        columns = sort_columns(own)
        columns.x = step
        part = replace(dataset, name=f"{dataset.name} {run}".strip(), tables=(own,))
        log = assemble(part, columns, x)
        logs.append(replace(log, runs=tuple(replace(r, part=f"{run} {r.part}") for r in log.runs)))
    if not logs:
        raise InputError(f"{table.path}: none of its runs has a figure to draw.")
    return RunLog(
        tuple(replace(run, notes=(*run.notes, *left_out)) for log in logs for run in log.runs),
        tuple(dict.fromkeys(problem for log in logs for problem in log.skipped)),
        (*dict.fromkeys(note for log in logs for note in log.notes), *left_out),
    )


def _is_kept(name: str) -> bool:
    return not name.endswith(_TWINS) and not name.startswith("Unnamed: ")


def _x_columns(table: Table) -> list[str]:
    """Those that are no line of the chart. W&B writes one, but a spreadsheet may have moved it."""
    names = set(table.columns)
    lone = (name for name in table.columns if " - " not in name and f"{name}__MIN" not in names)
    return list(filter(_is_kept, lone))


def _runs(table: Table) -> dict[str, dict[str, str]]:
    """For each run, in column order, the metric in each of its columns."""
    others = set(_x_columns(table))
    runs: dict[str, dict[str, str]] = defaultdict(dict)
    for name in table.columns:
        run, _, metric = name.rpartition(" - ")
        if name not in others and _is_kept(name) and metric != "_step":
            runs[run][name] = metric
    return runs


WANDB_EXPORT = Format("W&B export", "runs", _is_export, _read_export)
