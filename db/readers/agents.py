"""An agent's own database, or a table with a row for each tool call from any agent."""

from pathlib import Path

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format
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

    return read_agent(address_of(dataset))


def database_at(address: str, name: str) -> Dataset:
    """Its home is the address without its password."""
    from db.store.connect import database_url, shown

    home = Path(shown(database_url(address)))
    return Dataset(AGENT_DATABASE, home, name, (Table(home, meta={"address": address}),))


def address_of(dataset: Dataset) -> str:
    return str(dataset.tables[0].meta.get("address", dataset.home))


AGENT_DATABASE = Format("agent database", "agent", _is_database, _read_database)


_DURATIONS = ("execution_time", "duration", "latency", "elapsed")
_SPELLINGS = {
    "session_id": ("session_id", "session", "conversation_id", "trace_id", "thread_id", "run_id"),
    "tool_name": ("tool_name", "tool", "function_name"),
    "success": ("success", "succeeded", "ok"),
    "is_error": ("is_error", "failed"),
    "status": ("status", "status_code"),
    "error_message": ("error_message", "error"),
    "execution_time_ms": (
        "execution_time_ms",
        "duration_ms",
        "latency_ms",
        "elapsed_ms",
        "time_ms",
    ),
    "seconds": tuple(f"{name}_{unit}" for name in _DURATIONS for unit in ("s", "sec", "seconds")),
    "no_unit": _DURATIONS,
    "created_at": ("created_at", "timestamp", "started_at", "start_time"),
    "user_rating": ("user_rating", "rating"),
    "task_id": ("task_id", "task"),
    "query": ("query", "user_query"),
    "outcome": ("outcome",),
    "call_id": ("call_id",),
    "arguments": ("tool_arguments",),
    "result": ("tool_result",),
    # Of rows that `db.otlp.spans` wrote.
    **{name: (name,) for name in ("otel_trace", "otel_parent", "otel_role", "otel_outcome")},
}


def _columns(table: Table) -> dict[str, str]:
    """A name without its underscores finds the column in camel case."""
    return {
        role: name
        for role, names in _SPELLINGS.items()
        if (name := table.find(*names, *(name.replace("_", "") for name in names)))
    }


def _matches(table: Table) -> bool:
    roles = _columns(table).keys()
    if "tool_name" not in roles or not roles & {"success", "is_error", "status"}:
        return False
    # The log of training an agent may name a tool and its success too.
    return "session_id" in roles or not _names_training(table)


def _names_training(table: Table) -> bool:
    return bool(x_candidates(table.columns) or training_reward(table.columns))


def _read(dataset: Dataset) -> "AgentLog":
    from db.readers.call_rows import read_calls  # pandas is slow to import.

    return read_calls(dataset, [_columns(table) for table in dataset.tables])


CALL_TABLE = Format("tool calls", "agent", _matches, _read)
