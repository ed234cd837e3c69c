"""A table with a row for each tool call, from any agent."""

from typing import TYPE_CHECKING

from db.decoding.table import Table
from db.readers.dataset import Dataset, Format

if TYPE_CHECKING:
    from rl_core.agent.log import AgentLog

_SPELLINGS = {
    "session_id": ("session_id", "session", "conversation_id", "trace_id"),
    "tool_name": ("tool_name", "tool"),
    "success": ("success", "succeeded", "ok"),
    "error_message": ("error_message", "error"),
    "execution_time_ms": ("execution_time_ms", "duration_ms", "latency_ms"),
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
    return {role: name for role, names in _SPELLINGS.items() if (name := table.find(*names))}


def _matches(table: Table) -> bool:
    return {"session_id", "tool_name", "success"} <= _columns(table).keys()


def _read(dataset: Dataset) -> "AgentLog":
    from db.readers.call_rows import read_calls  # pandas is slow to import.

    return read_calls(dataset, [_columns(table) for table in dataset.tables])


CALL_TABLE = Format("tool calls", "agent", _matches, _read)
