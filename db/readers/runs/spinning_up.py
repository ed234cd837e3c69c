"""Spinning Up's `progress.txt`."""

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble, run_label
from db.readers.runs.columns import sort_columns


def matches(table: Table) -> bool:
    return bool(len(table) and table.find("Epoch") and table.find("AverageEpRet"))


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    columns = sort_columns(dataset.tables[0])
    columns.x = columns.first("TotalEnvInteracts", "Epoch")
    columns.reward = columns.first("AverageEpRet")
    columns.take_seconds_from("Time")
    return assemble(dataset, columns, x, by)


SPINNING_UP = Format("Spinning Up", "runs", matches, read, label=run_label)
