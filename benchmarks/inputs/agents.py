"""A simulated agent's database: 20 tools, of which one breaks and one slows down."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import create_engine

from db.agent import tables
from rl_core.agent.qlearning import KEYWORDS, Context

TOOLS = [f"{verb}_{noun}" for verb in ("get", "list", "run", "export") for noun in KEYWORDS[:5]]
_ERRORS = ("Timeout after 30 s", "HTTP 503 from the service", "Member 4711 was not found")
_CALLS_A_SESSION, _CALLS_A_Q_VALUE, _CALLS_A_METRIC = 5, 50, 10


def write_agent_database(path: Path, executions: int) -> None:
    """A call every two seconds, an episode for 5 calls, a Q-value for 50, three metrics for 10."""
    rng = np.random.default_rng(0)
    engine = create_engine(f"sqlite:///{path}")
    own = [table for table in tables.metadata.sorted_tables if "rlboard" not in table.name]
    tables.metadata.create_all(engine, own)
    engine.dispose()
    moments = np.datetime64("2026-01-01", "us") + np.arange(executions) * np.timedelta64(2, "s")
    times = [text.replace("T", " ") for text in np.datetime_as_string(moments).tolist()]
    popularity = 1 / np.arange(3, len(TOOLS) + 3)
    tool = rng.choice(len(TOOLS), executions, p=popularity / popularity.sum())
    session = np.cumsum(rng.random(executions) < 1 / _CALLS_A_SESSION)
    late = np.arange(executions) > 0.8 * executions
    success = rng.random(executions) < np.where(late & (tool == 3), 0.6, 0.97 - 0.005 * tool)
    ms = rng.lognormal(5 + 0.05 * tool + 0.7 * (late & (tool == 7)), 0.5).round(2)
    stars = rng.integers(1, 4, executions) + 2 * success
    names = [TOOLS[code] for code in tool.tolist()]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA cache_size=-200000")
        _insert(
            database,
            "tool_executions",
            session_id=[f"session-{number:08}" for number in session.tolist()],
            tool_name=names,
            arguments=['{"entity": "E100", "period": "Jan"}'] * executions,
            result=np.where(success, '{"status": "success"}', "null").tolist(),
            success=success.tolist(),
            error_message=[None if ok else _ERRORS[n % 3] for n, ok in enumerate(success.tolist())],
            execution_time_ms=ms.tolist(),
            created_at=times,
            user_rating=np.where(rng.random(executions) < 0.1, stars.astype(object), None).tolist(),  # type: ignore[call-overload]
        )
        starts = np.flatnonzero(np.diff(session, prepend=-1))
        stops = np.r_[starts[1:], executions]
        _insert(
            database,
            "rl_episodes",
            session_id=[f"session-{number:08}" for number in session[starts].tolist()],
            episode_reward=np.add.reduceat(np.where(success, 10, -5) - ms / 1e4, starts).tolist(),
            tool_sequence=[json.dumps(names[a:b]) for a, b in zip(starts, stops, strict=True)],
            outcome=np.where(success[stops - 1], "success", "failure").tolist(),
            created_at=[times[stop - 1] for stop in stops.tolist()],
        )
        _learning(database, times, rng)


def _learning(database: sqlite3.Connection, times: list[str], rng: np.random.Generator) -> None:
    cells = range(max(len(TOOLS), len(times) // _CALLS_A_Q_VALUE))
    _insert(
        database,
        "rl_policy",
        tool_name=[TOOLS[cell % len(TOOLS)] for cell in cells],
        context_hash=[Context.of(f"report {cell // 4}").hash for cell in cells],
        action_value=rng.normal(8, 3, len(cells)).tolist(),
        visit_count=rng.integers(1, 2 * _CALLS_A_Q_VALUE, len(cells)).tolist(),
        last_updated=[times[at] for at in rng.integers(len(times), size=len(cells))],
    )
    logged = times[::_CALLS_A_METRIC]
    fading = np.exp(-np.linspace(0, 3, len(logged)))
    values = (rng.normal(9 - 3 * fading, 4), rng.exponential(1 + 4 * fading), 0.1 * fading)
    _insert(
        database,
        "rl_metrics",
        timestamp=[time for time in logged for _ in values],
        metric_name=["reward", "td_error", "exploration_rate"] * len(logged),
        metric_value=np.column_stack(values).ravel().tolist(),
    )


def _insert(database: sqlite3.Connection, table: str, **columns: list[Any]) -> None:
    marks = ", ".join("?" * len(columns))
    database.executemany(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})",
        zip(*columns.values(), strict=True),
    )
