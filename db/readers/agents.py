"""The formats of agents: an agent's own database, a table of tool calls, and trajectories."""

from dataclasses import replace
from pathlib import Path

from db.decoding.table import Table
from db.errors import InputError
from db.readers import trajectories
from db.readers.call_columns import FLAGS, ByRole, find_columns, has_tool_events
from db.readers.dataset import Dataset, Format
from db.readers.span_exports import is_export
from db.readers.unnest import unnested
from rl_core.agent.log import AgentLog
from rl_core.curves.names import training_reward, x_candidates


def _is_database(table: Table) -> bool:
    """By its table names. Raises `InputError` for a database that cannot be read."""
    if table.meta.get("syntax") != "sqlite":
        return False
    from db.agent.foreign import read_only  # SQLAlchemy is slow to import.

    with read_only(str(table.path), any_tables=True) as (_, names):
        return "tool_executions" in names


def _read_database(dataset: Dataset) -> AgentLog:
    from db.agent.frames import read_agent

    log = read_agent(address_of(dataset))
    return replace(log, reading=log.counted())


def database_at(address: str, name: str) -> Dataset:
    """Its home is the address without its password."""
    from db.store.connect import database_url, shown

    home = Path(shown(database_url(address)))
    return Dataset(AGENT_DATABASE, home, name, (Table(home, meta={"address": address}),))


def address_of(dataset: Dataset) -> str:
    return str(dataset.tables[0].meta.get("address", dataset.home))


AGENT_DATABASE = Format("agent database", "agent", _is_database, _read_database)


def _has_calls(table: Table, roles: ByRole) -> bool:
    """A tool, and something that can show whether a call to it failed."""
    is_events = has_tool_events(table, roles)
    if "tool_name" not in roles and not ("name" in roles and is_events):
        return False
    return is_events or bool(roles.keys() & {*FLAGS, *_SIGNS})


_SIGNS = ("error_message", "result", "result_fields", "level", "outcome")


def _matches(table: Table) -> bool:
    if is_export(table):
        return True
    if trajectories.holds_one(table) or trajectories.holds_several(table):
        return False
    roles = find_columns(table, by_values=False).by_role
    if {"tool_name", "arguments", "created_at"} <= roles.keys():
        return not training_reward(table.columns)
    if not (roles.keys() & {*FLAGS, *_SIGNS} and _has_calls(table, roles)):
        return False
    reward = training_reward(table.columns)
    if has_tool_events(table, roles) and not reward:
        return True
    # The log of training an agent, or a benchmark's results, may name a tool and an error too.
    if not roles.keys() & {"success", "is_error", "status"} and (
        reward or table.find("score", "correct", "passed", "loss")
    ):
        return False
    return "session_id" in roles or not (x_candidates(table.columns) or reward)


def _read(dataset: Dataset) -> AgentLog:
    from db.readers.call_rows import read_calls  # pandas is slow to import.

    tables = tuple(t if is_export(t) else unnested(t, _shows_calls) for t in dataset.tables)
    return read_calls(replace(dataset, tables=tables))


def _shows_calls(table: Table) -> bool:
    try:
        if is_export(table):
            return True
        roles = find_columns(table).by_role
        is_of_calls = bool(roles.keys() & {"arguments", "created_at", "session_id", "call_id"})
        return _has_calls(table, roles) or ("tool_name" in roles and is_of_calls)
    except InputError:
        return False


CALL_TABLE = Format("tool calls", "agent", _matches, _read, is_general=True)
#: Calls that could as well be a training log. They are calls only to one who asks for an agent.
NUMBERED_CALLS = Format(
    "numbered tool calls",
    "agent",
    lambda table: _shows_calls(unnested(table, _shows_calls)),
    _read,
    is_evident=lambda _: False,
    is_general=True,
)


def _read_trajectories(dataset: Dataset) -> AgentLog:
    from db.readers.trajectory_sessions import read_trajectories  # pandas is slow to import.

    return read_trajectories(dataset)


#: Its sessions may be results or rollouts too, which they are unless an agent is asked for.
TRAJECTORY_TABLE = Format(
    "trajectories",
    "agent",
    lambda table: trajectories.holds_several(table) and not trajectories.holds_one(table),
    _read_trajectories,
    is_shared=True,
)
#: A file for each session. Harbor's result of a trial says how its session ended.
TRAJECTORY_FILES = Format(
    "trajectory files",
    "agent",
    lambda table: trajectories.holds_one(table) or trajectories.is_trial_result(table),
    _read_trajectories,
    home=trajectories.home_of,
    label=lambda home: home.name or "agent",
    is_evident=trajectories.shows_an_agent,
    is_shared=True,
)
