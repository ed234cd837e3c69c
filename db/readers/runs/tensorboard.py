"""TensorBoard's event files, of which all in a folder are one run, and its downloads."""

import re
from dataclasses import replace
from pathlib import Path

from db.decoding.events import SYNTAX
from db.decoding.table import Table
from db.readers.dataset import Dataset, Format, file_label
from db.readers.runs.assembly import RunLog, assemble, folder_label
from db.readers.runs.columns import sort_columns
from db.readers.runs.tagged import assemble_tags
from rl_core.curves.names import lower_is_better
from rl_core.spelling import column_key

# TensorBoard event files. All those in a folder are one run.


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


_NAME = re.compile(r"run[-_](?P<run>.*?)-tag-(?P<tag>.+)")
_KEPT_BY_TENSORBOARD = 1_000


def _is_export(table: Table) -> bool:
    keys = {column_key(name) for name in table.columns if not name.startswith("Unnamed: ")}
    return len(table) > 0 and keys == {"wall_time", "step", "value"}


def label(home: Path) -> str:
    named = _NAME.fullmatch(file_label(home))
    if not named:
        return file_label(home)
    return named["tag"] if named["run"] in ("", ".") else f"{named['run']} {named['tag']}"


def _tag(path: Path) -> str:
    named = _NAME.fullmatch(file_label(path))
    return named["tag"] if named else file_label(path)


def _read_export(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    table = dataset.tables[0]
    value, tag = table.require("Value"), _tag(table.path)
    if lower_is_better(tag):  # Only its name says which way a metric should go.
        table = table.select({name: tag if name == value else name for name in table.columns})
    columns = sort_columns(table)
    columns.x, columns.reward = table.find("Step"), columns.first("Value", tag)
    if x is None or table.find(x) != table.find("Wall time"):
        columns.numbers.pop(table.require("Wall time"), None)
    if len(table) == _KEPT_BY_TENSORBOARD:
        columns.notes.append(
            "it has 1,000 points, all that TensorBoard keeps of a tag by default, so it is "
            "probably a sample. The event file has every point."
        )
    return assemble(dataset, columns, x, by)


TENSORBOARD_EXPORT = Format("TensorBoard export", "runs", _is_export, _read_export, label=label)
