"""An agent's own database."""

from pathlib import Path

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
from rl_core.agent.log import AgentLog


def _matches(table: Table) -> bool:
    """By its table names. Raises `InputError` for a database that cannot be read."""
    if table.meta.get("syntax") != "sqlite":
        return False
    from db.agent.foreign import read_only  # SQLAlchemy is slow to import.

    with read_only(str(table.path), any_tables=True) as (_, names):
        return "tool_executions" in names


def _read(dataset: Dataset) -> AgentLog:
    from db.agent.frames import read_agent

    return read_agent(address_of(dataset))


def database_at(address: str, name: str) -> Dataset:
    """Its home is the address without its password."""
    from db.store.connect import database_url, shown

    home = Path(shown(database_url(address)))
    return Dataset(AGENT_DATABASE, home, name, (Table(home, meta={"address": address}),))


def address_of(dataset: Dataset) -> str:
    return str(dataset.tables[0].meta.get("address", dataset.home))


AGENT_DATABASE = Format("agent database", "agent", _matches, _read)
