"""Stable-Baselines3's `progress.csv` and `progress.json`."""

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.columns import sort_columns
from db.readers.runs.naming import run_label
from db.readers.runs.tensorboard import TENSORBOARD

_STEPS = "time/total_timesteps"


def matches(table: Table) -> bool:
    return table.find(_STEPS) is not None


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    columns = sort_columns(dataset.tables[0])
    columns.x = columns.table.find(_STEPS)
    columns.reward = columns.first("rollout/ep_rew_mean")
    columns.take_seconds_from("time/time_elapsed")
    return assemble(dataset, columns, x, by)


SB3_PROGRESS = Format(
    "Stable-Baselines3 progress", "runs", matches, read, label=run_label, copy=TENSORBOARD
)
