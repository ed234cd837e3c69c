"""TensorBoard event files. All those in a folder are one run."""

import re
from dataclasses import replace

from db.decoding.events import SYNTAX
from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog
from db.readers.runs.naming import folder_label
from db.readers.runs.tagged import assemble_tags


def matches(table: Table) -> bool:
    return table.meta.get("syntax") == SYNTAX


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    tables = tuple(sorted(dataset.tables, key=_when_begun))
    return assemble_tags(replace(dataset, tables=tables), {}, x, by)


def _when_begun(table: Table) -> tuple[float, float]:
    """The time in the name, then that of the first value: a name counts only whole seconds."""
    first = table.cells["wall_time"][0].as_py() if len(table) else 0.0
    named = re.search(r"tfevents\.(\d+)", table.path.name)
    return float(named[1]) if named else first, first


TENSORBOARD = Format(
    "TensorBoard events", "runs", matches, read, lambda path: path.parent, folder_label
)
