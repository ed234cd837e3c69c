"""A simulated support agent that learns its tools by Q-learning, until one of them breaks."""

import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert

from db.agent.tables import contexts, counters, episodes, executions, metadata, metrics, policy
from db.connect import writable_engine, writing
from db.urls import database_url
from rl_core.agent.context import Context
from rl_core.agent.exploration import Schedule, epsilon_greedy
from rl_core.agent.qlearning import QLearning
from rl_core.agent.rewards import RewardWeights

#: Each request, and the two tools that serve it.
_TASKS = {
    "where is my order": ("find_order", "track_parcel"),
    "refund my last order": ("find_order", "issue_refund"),
    "send me an invoice": ("find_customer", "export_invoice"),
    "how do returns work": ("search_help", "draft_reply"),
    "change my address": ("find_customer", "update_address"),
}
_USUAL_MS = {
    "find_order": 180, "find_customer": 120, "track_parcel": 650, "issue_refund": 1400,
    "export_invoice": 2100, "search_help": 320, "draft_reply": 900, "update_address": 260,
}  # fmt: skip
_BREAKS, _BREAKS_AT, _HISTORY = "export_invoice", 480, 600


class DemoAgent:
    def __init__(self, folder: Path, seed: int) -> None:
        self._engine = writable_engine(database_url(folder / "support_agent.sqlite"))
        self._rng = random.Random(seed)
        self._values: dict[tuple[Context, str], float] = defaultdict(float)
        self._visits: Counter[tuple[Context, str]] = Counter()
        self._sessions, self._schedule = 0, Schedule(initial=0.5, floor=0.03)
        with writing(self._engine) as connection:
            metadata.create_all(connection)
            for age in range(_HISTORY, 0, -1):
                self._session(connection, _now() - timedelta(minutes=12 * age))
            self._save_policy(connection)

    def step(self) -> None:
        with writing(self._engine) as connection:
            self._session(connection, _now())
            self._save_policy(connection)

    def _session(self, connection: Connection, now: datetime) -> None:
        self._sessions += 1
        query = self._rng.choice(list(_TASKS))
        stamp = {"session_id": f"session-{self._sessions:05}", "created_at": now}
        context, tools, total = Context.of(query), [], 0.0
        for right in _TASKS[query]:
            rate = self._schedule.rate(self._visits.total())
            tool, _ = epsilon_greedy(self._options(context), rate, self._rng)
            call = self._call(tool, right)
            connection.execute(insert(executions), {**stamp, **call, "tool_name": tool})
            tools.append(tool)
            reward = RewardWeights().of_call(
                call["success"], call["execution_time_ms"], _USUAL_MS[tool], call["user_rating"]
            )
            following = Context.of(query, tool, len(tools))
            goes_on = call["success"] and len(tools) < len(_TASKS[query])
            error = self._learn(context, tool, reward, following if goes_on else None)
            _record(connection, now, reward=reward, td_error=abs(error), exploration_rate=rate)
            context, total = following, total + reward
            if not goes_on:
                break
        outcome = "success" if call["success"] else "failure"
        episode = {"episode_reward": total, "tool_sequence": tools, "outcome": outcome}
        connection.execute(insert(episodes), stamp | episode)
        _record(connection, now, episode_reward=total)

    def _call(self, tool: str, right: str) -> dict[str, Any]:
        broken = tool == _BREAKS and self._sessions >= _BREAKS_AT
        success = tool == right and self._rng.random() < (0.4 if broken else 0.98)
        error = "Timed out after 30 s" if tool == right else "Nothing matches the request"
        stars = self._rng.choice((4, 5, 5) if success else (1, 2))
        return {
            "success": success,
            "error_message": None if success else error,
            "execution_time_ms": round(_USUAL_MS[tool] * self._rng.lognormvariate(0, 0.25), 1),
            "user_rating": stars if self._rng.random() < 0.2 else None,
        }

    def _options(self, context: Context) -> dict[str, float]:
        return {tool: self._values[context, tool] for tool in _USUAL_MS}

    def _learn(
        self, context: Context, tool: str, reward: float, following: Context | None
    ) -> float:
        rule, key = QLearning(), (context, tool)
        best_next = max(self._options(following).values()) if following else None
        error = rule.td_error(self._values[key], reward, best_next)
        self._values[key] = rule.updated(self._values[key], error)
        self._visits[key] += 1
        return error

    def _save_policy(self, connection: Connection) -> None:
        steps = self._visits.total()
        rows = {
            policy: [
                {
                    "tool_name": tool,
                    "context_hash": context.hash,
                    "action_value": self._values[context, tool],
                    "visit_count": visits,
                    "last_updated": _now(),
                }
                for (context, tool), visits in self._visits.items()
            ],
            contexts: [
                {"context_hash": seen.hash, **vars(seen)} for seen in {c for c, _ in self._visits}
            ],
            counters: [
                {"name": name, "value": steps} for name in ("update_count", "total_selections")
            ],
        }
        for table, values in rows.items():
            connection.execute(delete(table))
            connection.execute(insert(table), values)


def _record(connection: Connection, now: datetime, **values: float) -> None:
    rows = [{"timestamp": now, "metric_name": n, "metric_value": v} for n, v in values.items()]
    connection.execute(insert(metrics), rows)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
