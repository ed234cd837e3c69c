"""Stable-Baselines3's monitor files and its `progress.csv`."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from db.decoding.table import Table, Values, concatenate
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble, run_label
from db.readers.runs.columns import Columns, sort_columns
from db.readers.runs.tensorboard import TENSORBOARD
from rl_core.typing import FloatArray

_PARALLEL = re.compile(r"\d+\.monitor\.csv")


def _is_monitor(table: Table) -> bool:
    marked = bool(_header(table)) or table.columns[:3] == ["r", "l", "t"]
    return marked and all(map(table.find, "rlt"))


def home(path: Path) -> Path:
    return path.with_name("monitor.csv") if _PARALLEL.fullmatch(path.name) else path


def _read_monitor(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    columns = _merged([_with_plain_names(table) for table in dataset.tables])
    columns.x, columns.reward = "episode", "r"
    if isinstance(environment := _header(dataset.tables[0]).get("env_id"), str):
        columns.config["env_id"] = environment
    return assemble(dataset, columns, x, by)


def _with_plain_names(table: Table) -> Table:
    own = {table.require(name): name for name in "rlt"}
    return table.select({name: own.get(name, name) for name in table.columns if name != "episode"})


def _merged(tables: list[Table]) -> Columns:
    """Episodes in the order they ended, numbered from 1."""
    ends = [_start(table) + table.numbers("t").values for table in tables]
    # Within a file the order stands, even if its clock is missing or starts again.
    order = np.argsort(np.concatenate([_never_falling(end) for end in ends]), kind="stable")
    whole = concatenate(tables)
    cells = whole.cells.take(order).append_column("episode", pa.array(np.arange(len(whole)) + 1))
    columns = sort_columns(replace(whole, cells=cells, lines=whole.lines[order], unfinished=False))
    time = np.concatenate(ends)[order]
    columns.time = Values(time, np.isfinite(time))
    for name, values in columns.numbers.items():
        if values.problems:  # The merged table no longer knows which file a line is in.
            own = (table.numbers(name) for table in tables if name in table.columns)
            columns.numbers[name] = replace(values, problems=sum((v.problems for v in own), ()))
    return columns


def _never_falling(times: FloatArray) -> FloatArray:
    return np.maximum.accumulate(np.where(np.isfinite(times), times, -np.inf))


def _start(table: Table) -> float:
    start = _header(table).get("t_start")
    return float(start) if isinstance(start, int | float) else 0.0


def _header(table: Table) -> dict[str, Any]:
    for line in table.meta.get("preamble", ()):
        if line.startswith("#{"):
            try:
                return dict(json.loads(line[1 : line.rfind("}") + 1]))
            except (ValueError, RecursionError):
                continue
    return {}


SB3_MONITOR = Format(
    "Stable-Baselines3 monitor", "runs", _is_monitor, _read_monitor, home, run_label
)


_STEPS = "time/total_timesteps"


def _is_progress(table: Table) -> bool:
    return table.find(_STEPS) is not None


def _read_progress(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    columns = sort_columns(dataset.tables[0])
    columns.x = columns.table.find(_STEPS)
    columns.reward = columns.first("rollout/ep_rew_mean")
    columns.take_seconds_from("time/time_elapsed")
    return assemble(dataset, columns, x, by)


SB3_PROGRESS = Format(
    "Stable-Baselines3 progress",
    "runs",
    _is_progress,
    _read_progress,
    label=run_label,
    copy=TENSORBOARD,
)
