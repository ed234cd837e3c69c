"""`trainer_state.json` from Hugging Face's Trainer and TRL."""

from dataclasses import replace
from pathlib import Path

from db.decoding.table import Table
from db.readers.dataset import CHECKPOINT, Dataset, Format
from db.readers.runs.assembly import RunLog, assemble, run_label
from db.readers.runs.columns import sort_columns

_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size")


def matches(table: Table) -> bool:
    return table.meta.get("records_key") == "log_history"


def home(path: Path) -> Path:
    """Checkpoints share the place where the Trainer saves its final state."""
    return path.parent.parent / path.name if CHECKPOINT.fullmatch(path.parent.name) else path


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    table = max(dataset.tables, key=_progress)  # Each holds the whole history so far.
    columns = sort_columns(table)
    columns.x, columns.reward = columns.first("step"), columns.first("reward")
    state = table.meta["document"]
    columns.config = {key: str(state[key]) for key in _SETTINGS if state.get(key) is not None}
    return assemble(replace(dataset, tables=(table,)), columns, x, by)


def _progress(table: Table) -> tuple[float, int]:
    step = table.meta["document"].get("global_step")
    return step if isinstance(step, int | float) else 0, len(table)


TRAINER_STATE = Format("Hugging Face trainer state", "runs", matches, read, home, run_label)
