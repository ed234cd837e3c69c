"""MLflow's folder store, and MLflow's and trackio's databases."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding import databases, mlflow_files
from db.decoding.disk import read_bytes
from db.decoding.mlflow_files import META, STAGE, STATUS, fact
from db.decoding.table import Table
from db.decoding.wandb_file import EXIT_CODE, RUN_NAME
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, listed
from db.readers.runs.tagged import assemble_tags, rows_by_tag, texts_in
from db.readers.runs.wandb import TRAINER_STEP
from rl_core.curves.run import Run

_FINISHED = ("3", "FINISHED")
#: Before the names of the figures that MLflow takes of the machine.
SYSTEM = "system/"


def is_of_system(table: Table) -> pa.ChunkedArray:
    return pc.and_(pc.starts_with(table.cells["tag"], SYSTEM), table.cells["value"].is_valid())


def _without_system(dataset: Dataset) -> Dataset:
    """Their steps only count the readings, so they are left out unless one is named."""
    if any(name.startswith(SYSTEM) for _, name in dataset.corrections.columns):
        return dataset
    tables = []
    for table in dataset.tables:
        is_kept = ~is_of_system(table).to_numpy()
        tables.append(table.rows(is_kept))
    return replace(dataset, tables=tuple(tables))


def _home(path: Path) -> Path:
    return (mlflow_files.run_folder(path) or path.parent) / META


def _label(home: Path) -> str:
    """The run's name, which older versions keep only as a tag."""
    for path in (home, home.parent / "tags" / "mlflow.runName"):
        with suppress(InputError):
            text = read_bytes(path, 0, 4096).decode("utf-8", "replace")
            if name := fact(text, "run_name") if path == home else text.strip():
                return name
    return home.parent.name


def _read_folder(dataset: Dataset, x: str | None = None) -> RunLog:
    config = texts_in(dataset.tables)
    if config.pop(STAGE, None) == "deleted":
        raise InputError(f"{dataset.home.parent}: left out, as the run was deleted in MLflow.")
    status = config.pop(STATUS, None)
    closed = None if status is None else status in _FINISHED
    return assemble_tags(_without_system(dataset), config, x, closed=closed)


MLFLOW_FOLDER = Format(
    "MLflow folder",
    "runs",
    lambda table: table.meta.get("syntax") == mlflow_files.SYNTAX,
    _read_folder,
    _home,
    _label,
)


def _by_time(table: Table) -> Table:
    """MLflow's jobs may send their values late. Names and settings have no time, and come first."""
    order = np.lexsort([table.cells[key].fill_null(-1).to_numpy() for key in ("step", "wall_time")])
    return table.rows(order)


def read_database(dataset: Dataset, x: str | None = None) -> RunLog:
    if dataset.tables[0].meta["tracker"] == databases.MLFLOW:
        dataset = _without_system(replace(dataset, tables=(_by_time(dataset.tables[0]),)))
    (table,) = dataset.tables
    parts = {
        run: replace(table, cells=table.cells.take(rows), lines=table.lines[rows], skipped=())
        for run, rows in rows_by_tag(table.cells["run"]).items()
    }
    configs = {run: texts_in([part]) for run, part in parts.items()}
    labels = {run: config.pop(RUN_NAME, "") or run[:8] for run, config in configs.items()}
    uses = Counter(labels.values())
    runs: list[Run] = []
    left_out = []
    for key, part in parts.items():
        label = f"{key[:8]} {labels[key]}" if uses[labels[key]] > 1 else labels[key]
        own = replace(dataset, name=f"{dataset.name} {label}", tables=(part,))
        code = configs[key].pop(EXIT_CODE, None)
        closed = None if code is None else code == "0"
        # The Trainer lets trackio count the calls, as it does W&B.
        counter = TRAINER_STEP if table.meta["tracker"] == databases.TRACKIO else None
        try:
            (run,) = assemble_tags(own, configs[key], x, counter=counter).runs
            runs.append(replace(run, closed=closed, part=key))
        except InputError as error:
            cause = str(error).removeprefix(f"{dataset.home}: ")
            left_out.append(f"{dataset.home}: {label} is left out: {cause}")
    if not runs:
        raise InputError("\n".join(left_out[:5]) or f"{dataset.home}: it holds no runs yet.")
    # A record that could not be decoded names no run, so the first answers for it.
    first = replace(runs[0], skipped=len(table.skipped), problems=listed(table.skipped, []))
    runs[0] = replace(first, notes=(*first.notes, *left_out))
    return RunLog.of(runs, table.skipped)


def _database(tracker: str) -> Format:
    name = f"{tracker} database"
    return Format(name, "runs", lambda table: table.meta.get("tracker") == tracker, read_database)


MLFLOW_DATABASE, TRACKIO_DATABASE = _database(databases.MLFLOW), _database(databases.TRACKIO)
