"""The Agent page's figures after new calls, and the cost of logging one."""

import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.inputs.agents import TOOLS
from benchmarks.job import best_of
from db.agent.frames import read_agent
from db.agent.sql import Sql
from db.store.engine import open_store
from rl_core.agent.summary import summarise
from rlboard import RLService
from rlboard.engine.workspace import WatchedDatabase, Workspace
from rlboard.kinds.agent.questions import SummariseAgent
from rlboard.sdk.service.feedback import FeedbackService

_NEW_SESSIONS, _CALLS_A_SESSION, _PATIENCE_SECONDS = 20, 5, 120


def following(path: str, store: str) -> tuple[float, dict[str, Any]]:
    """From the commit of new calls, through the poll, to the figures."""
    workspace = Workspace(open_store(f"sqlite:///{store}"), settle_seconds=0)
    project = workspace.open_paths([], "bench")
    workspace.watch(project, WatchedDatabase(path, "agent"))

    def figures() -> Any:
        workspace.look_at_databases(project.name, now=True)
        return workspace.snapshot(project.name).ask(SummariseAgent("agent"))

    with closing(sqlite3.connect(path)) as database:
        first, _ = best_of(1, figures)
        seconds = []
        for batch in range(3):
            _add_calls(database, batch)
            took, summary = best_of(1, figures)
            seconds.append(took)
        with database:
            database.execute("UPDATE tool_executions SET user_rating = 1 WHERE id % 1000 = 500")
            # A scan goes up the ids, so the one that finds this has found every rating too.
            database.execute("DELETE FROM tool_executions WHERE id = 499")
        start, calls = time.perf_counter(), summary.executions
        while figures().executions == calls and time.perf_counter() < start + _PATIENCE_SECONDS:
            time.sleep(0.1)
        late = time.perf_counter() - start
        time.sleep(2.1)
        idle, summary = best_of(5, figures)
    return min(seconds), {"summary": asdict(summary), "first": first, "late": late, "idle": idle}


def full_scan(path: str) -> tuple[float, dict[str, Any]]:
    seconds, summary = best_of(2, lambda: summarise(read_agent(path)))
    return seconds, asdict(summary)


def _add_calls(database: sqlite3.Connection, batch: int) -> None:
    """Calls of every tool, their episodes and metrics, and Q-values all over the table."""
    rng, now = random.Random(batch), f"2027-01-0{batch + 1} 00:00:00.000000"
    (cells,) = database.execute("SELECT MAX(id) FROM rl_policy").fetchone()
    with database:
        for number in range(_NEW_SESSIONS * _CALLS_A_SESSION):
            session, tool = f"new-{batch}-{number // _CALLS_A_SESSION}", TOOLS[number % len(TOOLS)]
            database.execute(
                """INSERT INTO tool_executions (session_id, tool_name, success, execution_time_ms,
                created_at) VALUES (?, ?, ?, ?, ?)""",
                (session, tool, rng.random() < 0.9, rng.uniform(100, 400), now),
            )
            database.execute(
                "UPDATE rl_policy SET action_value = ?, last_updated = ? WHERE id = ?",
                (rng.uniform(0, 10), now, rng.randint(1, cells)),
            )
            database.execute(
                "INSERT INTO rl_metrics (timestamp, metric_name, metric_value) VALUES (?, ?, ?)",
                (now, "reward", 10),
            )
            if number % _CALLS_A_SESSION == 0:
                database.execute(
                    """INSERT INTO rl_episodes (session_id, episode_reward, tool_sequence, outcome,
                    created_at) VALUES (?, 10, ?, 'success', ?)""",
                    (session, f'["{tool}"]', now),
                )


def logging_calls(folder: str, calls: int) -> tuple[float, None]:
    def once(name: str) -> float:
        service = _service(Path(folder, name))
        seconds, _ = best_of(1, lambda: _record(service, calls))
        service.close()
        return seconds

    return min(once(f"ours-{attempt}.sqlite") for attempt in range(3)), None


def bare_writes(folder: str, calls: int) -> tuple[float, float]:
    """The service's writes, with their values worked out beforehand, and none of its reads."""
    transactions = _writes(Path(folder, "traced.sqlite"), calls)

    def once(name: str) -> float:
        _service(Path(folder, name)).close()
        with closing(sqlite3.connect(Path(folder, name), isolation_level=None)) as database:
            for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
                database.execute(f"PRAGMA {pragma}")
            start = time.perf_counter()
            for writes in transactions:
                database.execute("BEGIN IMMEDIATE")
                for statement, rows in writes:
                    database.executemany(statement, rows)
                database.execute("COMMIT")
            return time.perf_counter() - start

    written = sum(len(rows) for writes in transactions for _, rows in writes)
    return min(once(f"bare-{attempt}.sqlite") for attempt in range(3)), written / calls


def _service(path: Path) -> RLService:
    feedback = FeedbackService(path, enabled=True, clock=lambda: datetime(2026, 1, 1))
    return RLService(feedback, seed=0)


def _record(service: RLService, calls: int, after_each: Callable[[], None] = lambda: None) -> None:
    rng = random.Random(0)
    for number in range(calls):
        session = number // _CALLS_A_SESSION
        outcome = (rng.choice(TOOLS[:8]), rng.random() < 0.9, rng.uniform(50, 500))
        service.record_call(f"session-{session}", *outcome, f"export report {session % 20}")
        after_each()


def _writes(path: Path, calls: int) -> list[list[tuple[str, list[Any]]]]:
    service = _service(path)
    transactions: list[list[tuple[str, list[Any]]]] = [[]]
    run, many = Sql.run, Sql.many

    def noted_run(sql: Sql, statement: str, *values: Any) -> None:
        if not statement.startswith("SELECT"):
            transactions[-1].append((statement, [values]))
        run(sql, statement, *values)

    def noted_many(sql: Sql, statement: str, rows: Any) -> None:
        transactions[-1].append((statement, rows := list(rows)))
        many(sql, statement, rows)

    with patch.multiple(Sql, run=noted_run, many=noted_many):
        _record(service, calls, lambda: transactions.append([]))
    service.close()
    return transactions[:-1]
