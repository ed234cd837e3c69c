"""Any table with a column of numbers."""

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.columns import sort_columns
from db.readers.runs.naming import run_label


def matches(table: Table) -> bool:
    return any(map(table.is_numeric, table.columns))


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    return assemble(dataset, sort_columns(dataset.tables[0]), x, by)


ANY_LOG = Format("training log", "runs", matches, read, label=run_label)
