"""Write and look up tool calls, and keep each tool's totals."""

from typing import Any, NamedTuple

from db.agent.sql import Sql, iso
from db.errors import NotFound
from rl_core.agent.recommend import ToolRecord

_CALL = "e.id, e.session_id, e.tool_name, e.success, e.execution_time_ms, e.user_rating"
_TOTALS = "tool_name, calls, successes, timed, time_ms, rated, stars"
_COUNTED = """SELECT tool_name, COUNT(*), SUM(CASE WHEN success THEN 1 ELSE 0 END),
    COUNT(execution_time_ms), COALESCE(SUM(execution_time_ms), 0),
    COUNT(user_rating), COALESCE(SUM(user_rating), 0)
    FROM tool_executions WHERE tool_name IS NOT NULL AND success IS NOT NULL"""
_MOST_ID = 2**63 - 1


class UnknownExecutionError(NotFound, LookupError):
    """No call has that id."""


class Call(NamedTuple):
    id: int
    session_id: str
    tool_name: str
    success: bool
    execution_time_ms: float | None
    user_rating: int | None


class NewCall(NamedTuple):
    session_id: str
    tool_name: str
    #: Both as JSON text.
    arguments: str
    result: str
    success: bool
    error_message: str | None
    execution_time_ms: float | None


class Totals(NamedTuple):
    tool_name: str
    calls: int = 0
    successes: int = 0
    timed: int = 0
    time_ms: float = 0.0
    rated: int = 0
    stars: float = 0.0

    @property
    def usual_ms(self) -> float | None:
        return self.time_ms / self.timed if self.timed else None

    @property
    def record(self) -> ToolRecord:
        rate = self.successes / self.calls if self.calls else None
        return ToolRecord(rate, self.stars / self.rated if self.rated else None, self.calls)


def add_call(sql: Sql, call: NewCall) -> tuple[int, Totals]:
    execution_id = sql.insert(
        """INSERT INTO tool_executions (session_id, tool_name, arguments, result, success,
        error_message, execution_time_ms, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        *call,
        sql.now,
    )
    old = totals_of(sql, call.tool_name)
    new = old._replace(
        calls=old.calls + 1,
        successes=old.successes + call.success,
        timed=old.timed + (call.execution_time_ms is not None),
        time_ms=old.time_ms + (call.execution_time_ms or 0.0),
    )
    _save_totals(sql, new)
    return execution_id, new


def rate_call(sql: Sql, call: Call, rating: int, feedback: str | None) -> None:
    sql.run(
        "UPDATE tool_executions SET user_rating = ?, user_feedback = ? WHERE id = ?",
        rating,
        feedback,
        call.id,
    )
    old = totals_of(sql, call.tool_name)
    rated, stars = old.rated + (call.user_rating is None), rating - (call.user_rating or 0)
    _save_totals(sql, old._replace(rated=rated, stars=old.stars + stars))


def find_call(sql: Sql, execution_id: int) -> Call:
    query = f"SELECT {_CALL} FROM tool_executions e WHERE id = ?"
    row = sql.first(query, execution_id) if abs(execution_id) <= _MOST_ID else None
    if row is None:
        raise UnknownExecutionError(
            f"There is no execution {execution_id}. Use the id that logging the call returned."
        )
    return Call(*row)


def latest_unlinked(sql: Sql, session_id: str, tool_name: str) -> Call | None:
    # Joining an empty text to the name keeps the planner on the session's far shorter index.
    row = sql.first(
        f"""SELECT {_CALL} FROM tool_executions e WHERE session_id = ? AND tool_name || '' = ?
        AND NOT EXISTS (SELECT 1 FROM rlboard_agent_steps s WHERE s.execution_id = e.id)
        ORDER BY id DESC LIMIT 1""",
        session_id,
        tool_name,
    )
    return Call(*row) if row else None


def session_calls(sql: Sql, session_id: str, after: int) -> list[Call]:
    query = f"SELECT {_CALL} FROM tool_executions e WHERE session_id = ? AND id > ? ORDER BY id"
    return [Call(*row) for row in sql.rows(query, session_id, after)]


def recent_calls(sql: Sql, tool_name: str | None, limit: int) -> list[dict[str, Any]]:
    where, values = ("WHERE tool_name = ?", [tool_name]) if tool_name else ("", [])
    query = f"SELECT {_CALL}, created_at FROM tool_executions e {where} ORDER BY id DESC LIMIT ?"
    return [
        Call(*row)._asdict() | {"success": bool(row[3]), "created_at": iso(created)}
        for *row, created in sql.rows(query, *values, limit)
    ]


def totals_of(sql: Sql, tool_name: str) -> Totals:
    row = sql.first(f"SELECT {_TOTALS} FROM rlboard_agent_totals WHERE tool_name = ?", tool_name)
    return Totals(*row) if row else Totals(tool_name)


def tool_records(sql: Sql) -> dict[str, ToolRecord]:
    rows = sql.rows(f"SELECT {_TOTALS} FROM rlboard_agent_totals")
    return {row[0]: Totals(*row).record for row in rows}


def count_totals(sql: Sql, tool_name: str | None = None) -> list[Totals]:
    """From the calls themselves, whoever wrote them."""
    only, values = ("AND tool_name = ?", [tool_name]) if tool_name else ("", [])
    return sorted(Totals(*row) for row in sql.rows(f"{_COUNTED} {only} GROUP BY 1", *values))


def catch_up_totals(sql: Sql) -> None:
    """Take in the calls that another program logged."""
    (counted,) = sql.first("SELECT COALESCE(SUM(calls), 0) FROM rlboard_agent_totals")
    if counted != sql.first("SELECT COUNT(*) FROM tool_executions")[0]:
        sql.run("DELETE FROM rlboard_agent_totals")
        for totals in count_totals(sql):
            _save_totals(sql, totals)


def _save_totals(sql: Sql, totals: Totals) -> None:
    sql.run(
        f"""INSERT INTO rlboard_agent_totals ({_TOTALS}) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (tool_name) DO UPDATE SET calls = excluded.calls,
        successes = excluded.successes, timed = excluded.timed, time_ms = excluded.time_ms,
        rated = excluded.rated, stars = excluded.stars""",
        *totals,
    )
    name, calls, successes = totals[:3]
    sql.run(
        """INSERT INTO tool_metrics (tool_name, total_calls, success_count, failure_count,
        avg_execution_time_ms, avg_user_rating, last_updated) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (tool_name) DO UPDATE SET total_calls = excluded.total_calls,
        success_count = excluded.success_count, failure_count = excluded.failure_count,
        avg_execution_time_ms = excluded.avg_execution_time_ms,
        avg_user_rating = excluded.avg_user_rating, last_updated = excluded.last_updated""",
        name,
        calls,
        successes,
        calls - successes,
        totals.usual_ms or 0.0,
        totals.record.avg_rating,
        sql.now,
    )
