"""verl's file log: a line `{"step": 1, "data": {...}}` for each call of its logger."""

from db.decoding.table import Table, unique_names
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.columns import sort_columns

_PREFIX = "data/"


def matches(table: Table) -> bool:
    others = [name for name in table.columns if not name.startswith(_PREFIX)]
    return others == ["step"] and len(table.columns) > 1 and "delimiter" not in table.meta


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    table = dataset.tables[0]
    names = unique_names([name.removeprefix(_PREFIX) for name in table.columns])
    columns = sort_columns(table.select(dict(zip(table.columns, names, strict=True))))
    columns.x = "step"
    return assemble(dataset, columns, x, by)


VERL = Format("verl file log", "runs", matches, read)
