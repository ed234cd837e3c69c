"""Any table with a column of numbers."""

from dataclasses import replace

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble, run_label
from db.readers.runs.columns import part_held_out, sort_columns
from rl_core.curves.recognition import doubt


def matches(table: Table) -> bool:
    return any(map(table.is_numeric, table.columns))


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    columns = sort_columns(dataset.tables[0])
    part_held_out(columns, x, by)
    log = assemble(dataset, columns, x, by)
    table, not_texts = columns.table, {*columns.numbers, by and columns.table.find(by)}
    texts = [name for name in table.columns if name not in not_texts]
    return replace(log, runs=tuple(replace(run, doubt=doubt(run, texts)) for run in log.runs))


ANY_LOG = Format("training log", "runs", matches, read, label=run_label)
