"""What the service has learned: its Q-table, steps and contexts, and its counters and metrics."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any

from db.agent.sql import Sql, from_json, iso, marks
from rl_core.agent.qlearning import Context
from rl_core.agent.values import NEIGHBOURS, Cell, Experience, RunningMean, Visit, relatives

_STEP = [field.name for field in fields(Visit)]
_STEPS = f"SELECT {', '.join(_STEP)} FROM rlboard_agent_steps"
_SAME = "e.context_hash = p.context_hash AND e.tool_name = p.tool_name"
_CELLS = f"""FROM rl_policy p LEFT JOIN rlboard_agent_estimates e
    ON {_SAME} AND e.visits = p.visit_count"""
_Q = "p.tool_name, p.context_hash, COALESCE(p.action_value, 0), COALESCE(p.visit_count, 0)"
_STEADY = "e.mean + e.future, e.weight, e.lowest + e.future, e.highest + e.future"


class QTable:
    """The cells that one transaction works on."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._contexts: dict[str, dict[str, Cell]] = {}
        self._changed: dict[int, Visit] = {}

    def load(self, hashes: Iterable[str | None]) -> None:
        wanted = {key for key in hashes if key is not None} - self._contexts.keys()
        if not wanted:
            return
        self._contexts |= {key: {} for key in wanted}
        for tool, key, value, visits, *own, recent, future, kept in self._sql.rows(
            f"""SELECT {_Q}, e.mean, e.weight, e.lowest, e.highest, e.recent, e.future, e.kept
            {_CELLS} WHERE p.context_hash IN ({marks(len(wanted))})""",
            *wanted,
        ):
            cell = self._contexts[key][tool] = Cell(value, visits)
            if recent is not None:
                mean, weight, lowest, highest = own
                cell.rewards = RunningMean(mean, weight, lowest, highest, _numbers(recent))
                cell.future, cell.kept = future, kept

    def cell(self, step: Visit) -> Cell:
        """The cell of a step, to change. `save` writes both the cell and the step."""
        self.load([step.context_hash])
        self._changed[step.id] = step
        return self._contexts[step.context_hash].setdefault(step.tool_name, Cell())

    def best_next(self, step: Visit) -> float:
        """The highest Q-value in the step's next context.

        An untried tool is worth zero, if it is on offer.
        """
        if step.next_context_hash is None:
            return 0.0
        self.load([step.next_context_hash])
        cells = self._contexts[step.next_context_hash]
        tools = cells if step.next_tools is None else json.loads(step.next_tools)
        return max((cells[tool].value if tool in cells else 0.0 for tool in tools), default=0.0)

    def save(self) -> None:
        steps = sorted(self._changed.values(), key=lambda step: step.id)
        self._changed = {}
        self._sql.many(
            f"""INSERT INTO rlboard_agent_steps ({", ".join(_STEP)}) VALUES ({marks(len(_STEP))})
            ON CONFLICT (id) DO UPDATE SET reward = excluded.reward, rating = excluded.rating,
            next_context_hash = excluded.next_context_hash, future = excluded.future,
            share = excluded.share, kept_at = excluded.kept_at""",
            [tuple(vars(step).values()) for step in steps],
        )
        for (key, tool), latest in {(s.context_hash, s.tool_name): s.id for s in steps}.items():
            self._save_cell(key, tool, latest)

    def _save_cell(self, key: str, tool: str, latest: int) -> None:
        cell = self._contexts[key][tool]
        self._sql.run(
            """INSERT INTO rl_policy (tool_name, context_hash, action_value, visit_count,
            last_updated) VALUES (?, ?, ?, ?, ?) ON CONFLICT (tool_name, context_hash)
            DO UPDATE SET action_value = excluded.action_value,
            visit_count = excluded.visit_count, last_updated = excluded.last_updated""",
            tool,
            key,
            cell.value,
            cell.visits,
            self._sql.now,
        )
        own = cell.rewards
        if not own.weight:
            return
        self._sql.run(
            """INSERT INTO rlboard_agent_estimates AS e (context_hash, tool_name, latest, visits,
            weight, mean, lowest, highest, recent, future, kept, previous_tool)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
                (SELECT previous_tool FROM rlboard_agent_contexts WHERE context_hash = ?))
            ON CONFLICT (context_hash, tool_name) DO UPDATE SET visits = excluded.visits,
            latest = CASE WHEN excluded.latest > e.latest THEN excluded.latest ELSE e.latest END,
            weight = excluded.weight, mean = excluded.mean, lowest = excluded.lowest,
            highest = excluded.highest, recent = excluded.recent, future = excluded.future,
            kept = excluded.kept, previous_tool = excluded.previous_tool""",
            key,
            tool,
            latest,
            cell.visits,
            own.weight,
            own.mean,
            own.lowest,
            own.highest,
            json.dumps(own.recent),
            cell.future,
            cell.kept,
            key,
        )


def step_of(sql: Sql, execution_id: int) -> Visit | None:
    row = sql.first(f"{_STEPS} WHERE execution_id = ?", execution_id)
    return Visit(*row) if row else None


def buffered_rewards(sql: Sql, size: int) -> list[tuple[int, float]]:
    return sql.rows("SELECT id, reward FROM rlboard_agent_steps ORDER BY id DESC LIMIT ?", size)


def steps_by_id(sql: Sql, ids: Collection[int]) -> list[Visit]:
    """In the order of `ids`."""
    rows = {row[0]: row for row in sql.rows(f"{_STEPS} WHERE id IN ({marks(len(ids))})", *ids)}
    return [Visit(*rows[key]) for key in ids]


def save_context(sql: Sql, context: Context) -> None:
    sql.run(
        """INSERT INTO rlboard_agent_contexts (context_hash, keywords, previous_tool,
        session_length) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        context.hash,
        json.dumps(context.keywords),
        context.previous_tool,
        context.session_length,
    )


def find_context(sql: Sql, context_hash: str) -> Context | None:
    row = sql.first(
        """SELECT CAST(keywords AS TEXT), previous_tool, session_length
        FROM rlboard_agent_contexts WHERE context_hash = ?""",
        context_hash,
    )
    return _context(*row) if row else None


def evidence(sql: Sql, context_hash: str, context: Context | None) -> list[Experience]:
    """The context's own values, and those it may borrow from."""
    near = {context_hash: context, **(relatives(context) if context else {})}
    query = f"SELECT {_Q}, {_STEADY} {_CELLS} WHERE p.context_hash IN ({marks(len(near))})"
    found = [
        Experience.of_q_value(tool, key, near[key], value, visits)
        if steady[0] is None
        else Experience(tool, key, near[key], *steady)._replace(visits=visits)
        for tool, key, value, visits, *steady in sql.rows(query, *near)
    ]
    if context is None:
        return found
    rows = sql.rows(
        f"""SELECT e.tool_name, e.context_hash, CAST(c.keywords AS TEXT), c.session_length,
        {_STEADY}, e.visits FROM rlboard_agent_estimates e
        JOIN rlboard_agent_contexts c ON c.context_hash = e.context_hash
        WHERE e.previous_tool = ? ORDER BY e.latest DESC LIMIT ?""",
        context.previous_tool,
        NEIGHBOURS,
    )
    return found + [
        Experience(tool, key, _context(words, context.previous_tool, length), *steady)
        for tool, key, words, length, *steady in rows
        if key not in near
    ]


@lru_cache(maxsize=4096)
def _context(keywords: str, previous_tool: str, session_length: int) -> Context:
    return Context(tuple(json.loads(keywords)), previous_tool, session_length)


@lru_cache(maxsize=1024)
def _numbers(text: str) -> tuple[float, ...]:
    return tuple(json.loads(text))


_NEW_METRIC = """INSERT INTO rl_metrics (timestamp, metric_name, metric_value, extra_data)
    VALUES (?, ?, ?, ?)"""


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
    """Store figures, each as a name, a value and its extra data."""
    sql.many(
        _NEW_METRIC, [(sql.now, name, value, json.dumps(extra)) for name, value, extra in metrics]
    )


def add_metric(sql: Sql, name: str, value: float, extra: Any) -> int:
    """Store one figure, and return its id."""
    return sql.insert(_NEW_METRIC, sql.now, name, value, json.dumps(extra))


def recent_metrics(sql: Sql, name: str | None, limit: int) -> list[dict[str, Any]]:
    where, values = ("WHERE metric_name = ?", [name]) if name else ("", [])
    rows = sql.rows(
        f"""SELECT timestamp, metric_name, metric_value, CAST(extra_data AS TEXT)
        FROM rl_metrics {where} ORDER BY id DESC LIMIT ?""",
        *values,
        limit,
    )
    return [
        {"timestamp": iso(at), "metric_name": name, "value": value, "extra_data": from_json(extra)}
        for at, name, value, extra in rows
    ]
