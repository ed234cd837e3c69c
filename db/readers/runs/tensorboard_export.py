"""The CSV of one tag that TensorBoard offers for download."""

import re
from pathlib import Path

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format, file_label
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.columns import sort_columns
from rl_core.columns import column_key
from rl_core.curves.names import lower_is_better

_NAME = re.compile(r"run[-_](?P<run>.*?)-tag-(?P<tag>.+)")
_KEPT_BY_TENSORBOARD = 1_000


def matches(table: Table) -> bool:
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


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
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


TENSORBOARD_EXPORT = Format("TensorBoard export", "runs", matches, read, label=label)
