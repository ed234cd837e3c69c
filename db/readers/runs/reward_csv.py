"""The CSV that `log_episode_reward` writes, read by column name."""

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from db.readers.runs.assembly import RunLog, assemble
from db.readers.runs.breakdown import add_breakdown
from db.readers.runs.columns import sort_columns
from db.reward_log import ZERO_BY_DEFAULT


def matches(table: Table) -> bool:
    required = (table.find("episode"), table.find("total_reward"))
    return all(name is not None and table.is_numeric(name) for name in required)


def read(dataset: Dataset, x: str | None = None, by: str | None = None) -> RunLog:
    table = dataset.tables[0]
    breakdown = table.find("breakdown_json")
    columns = sort_columns(table, leave=breakdown)
    columns.x, columns.reward = table.find("episode"), table.find("total_reward")
    columns.zero_by_default = tuple(filter(None, map(table.find, ZERO_BY_DEFAULT)))
    if breakdown:
        add_breakdown(columns, breakdown)
    return assemble(dataset, columns, x, by)


REWARD_CSV = Format("reward CSV", "runs", matches, read)
