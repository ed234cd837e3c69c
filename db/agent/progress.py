"""The service's counters, settings and recorded metrics."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from db.agent.sql import Sql, from_json, iso

_NEW_METRICS = "INSERT INTO rl_metrics (timestamp, metric_name, metric_value, extra_data) VALUES "


def read_counters(sql: Sql) -> dict[str, float]:
    return dict(sql.rows("SELECT name, value FROM rlboard_agent_counters"))


def save_counters(sql: Sql, **values: float) -> None:
    sql.many(
        """INSERT INTO rlboard_agent_counters (name, value) VALUES (?, ?)
        ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        values.items(),
    )


def inherited_counters(sql: Sql) -> dict[str, float]:
    """As far as the metrics of an agent that stored no counters tell them."""
    (updates,) = sql.first("SELECT COUNT(*) FROM rl_metrics WHERE metric_name = 'td_error'")
    (last_step,) = sql.first("SELECT COALESCE(MAX(id), 0) FROM rlboard_agent_steps")
    found = {"update_count": max(updates, last_step), "total_selections": 0}
    for latest in recent_metrics(sql, "exploration_rate", 1):
        found["exploration_rate"] = latest["value"]
    return found | {"replay_buffer_size": 0}


def read_settings(sql: Sql) -> dict[str, Any]:
    rows = sql.rows("SELECT name, value FROM rlboard_agent_settings")
    return {name: json.loads(value) for name, value in rows}


def save_settings(sql: Sql, values: Mapping[str, Any]) -> None:
    sql.many(
        """INSERT INTO rlboard_agent_settings (name, value) VALUES (?, ?)
        ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        [(name, json.dumps(value)) for name, value in values.items()],
    )


def count_selection(sql: Sql, tool_name: str) -> None:
    sql.run(
        """INSERT INTO rlboard_agent_selections AS s (tool_name, selections) VALUES (?, 1)
        ON CONFLICT (tool_name) DO UPDATE SET selections = s.selections + 1""",
        tool_name,
    )


def selection_counts(sql: Sql) -> dict[str, int]:
    return dict(sql.rows("SELECT tool_name, selections FROM rlboard_agent_selections ORDER BY 1"))


def add_metrics(sql: Sql, metrics: Iterable[tuple[str, float, Any]]) -> None:
    """Each is a name, a value and its extra data."""
    rows = [(sql.now, name, value, json.dumps(extra)) for name, value, extra in metrics]
    sql.run(
        _NEW_METRICS + ", ".join(["(?, ?, ?, ?)"] * len(rows)),
        *(value for row in rows for value in row),
    )


def add_metric(sql: Sql, name: str, value: float, extra: Any) -> int:
    """Returns its id."""
    return sql.insert(f"{_NEW_METRICS} (?, ?, ?, ?)", sql.now, name, value, json.dumps(extra))


def recent_metrics(sql: Sql, name: str | None, limit: int) -> list[dict[str, Any]]:
    where, values = ("WHERE metric_name = ?", [name]) if name else ("", [])
    rows = sql.rows(
        f"""SELECT timestamp, metric_name, metric_value, CAST(extra_data AS TEXT)
        FROM rl_metrics {where} ORDER BY id DESC LIMIT ?""",
        *(*values, limit),
    )
    return [
        {"timestamp": iso(at), "metric_name": name, "value": value, "extra_data": from_json(extra)}
        for at, name, value, extra in rows
    ]
