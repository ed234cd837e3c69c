"""Write and look up episodes, their n-grams, and each call's share in their reward."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from db.agent.sql import Sql, from_json, iso, marks
from db.errors import NotFound
from rl_core.agent.qlearning import Ngram, ngrams

_EPISODES = """SELECT session_id, CAST(tool_sequence AS TEXT), episode_reward, outcome, created_at
    FROM rl_episodes"""


class UnknownSessionError(NotFound, LookupError):
    """No call was logged under that session id."""


def add_episode(
    sql: Sql, session_id: str, tools: Sequence[str], reward: float, outcome: str
) -> int:
    episode_id = sql.insert(
        """INSERT INTO rl_episodes (session_id, episode_reward, tool_sequence, outcome, created_at)
        VALUES (?, ?, ?, ?, ?)""",
        session_id,
        reward,
        json.dumps(list(tools)),
        outcome,
        sql.now,
    )
    sql.run(
        """INSERT INTO rlboard_agent_endings (episode_id, last_execution_id)
        SELECT ?, COALESCE(MAX(id), 0) FROM tool_executions WHERE TRUE
        ON CONFLICT (episode_id) DO UPDATE SET last_execution_id = excluded.last_execution_id""",
        episode_id,
    )
    return episode_id


def closed_through(sql: Sql, session_id: str) -> int:
    """The session's calls up to this id belong to closed episodes."""
    # An episode that another program closed has no ending, and goes by its time.
    row = sql.first(
        """SELECT COALESCE(n.last_execution_id, (SELECT MAX(id) FROM tool_executions c
            WHERE c.session_id = e.session_id AND c.created_at <= e.created_at), 0)
        FROM rl_episodes e LEFT JOIN rlboard_agent_endings n ON n.episode_id = e.id
        WHERE e.session_id = ? ORDER BY e.id DESC LIMIT 1""",
        session_id,
    )
    return int(row[0]) if row else 0


def latest_episode(sql: Sql, session_id: str) -> dict[str, Any]:
    row = sql.first(f"{_EPISODES} WHERE session_id = ? ORDER BY id DESC LIMIT 1", session_id)
    if row is None:
        raise UnknownSessionError(f"There is no session {session_id!r}: it has logged no call.")
    return _episode(*row)


def best_episodes(sql: Sql, tool_name: str | None, limit: int) -> list[dict[str, Any]]:
    only, values = "", []
    if tool_name:
        only, values = f"AND {sql.json_list_has('tool_sequence')}", [tool_name]
    rows = sql.rows(
        f"""{_EPISODES} WHERE outcome = 'success' {only}
        ORDER BY episode_reward DESC NULLS LAST, id LIMIT ?""",
        *values,
        limit,
    )
    return [_episode(*row) for row in rows]


def add_ngrams(sql: Sql, keys: Sequence[str], reward: float, success: bool) -> None:
    sql.many(
        """INSERT INTO rl_tool_sequences AS s (sequence_key, count, avg_reward, success_rate,
        last_seen) VALUES (?, 1, ?, ?, ?) ON CONFLICT (sequence_key) DO UPDATE SET
        avg_reward = (s.avg_reward * s.count + excluded.avg_reward) / (s.count + 1),
        success_rate = (s.success_rate * s.count + excluded.success_rate) / (s.count + 1),
        count = s.count + 1, last_seen = excluded.last_seen""",
        [(sql.sequence_key(key), reward, float(success), sql.now) for key in keys],
    )


def find_ngrams(sql: Sql, keys: Sequence[str]) -> dict[str, Ngram]:
    if not keys:
        return {}
    stored = {sql.sequence_key(key): key for key in keys}
    rows = sql.rows(
        f"""SELECT sequence_key, count, avg_reward, success_rate FROM rl_tool_sequences
        WHERE sequence_key IN ({marks(len(stored))})""",
        *stored,
    )
    return {stored[key]: Ngram(*figures) for key, *figures in rows}


def _episode(session: str, tools: str, reward: float, outcome: str, at: Any) -> dict[str, Any]:
    return {
        "session_id": session,
        "tool_sequence": from_json(tools) or [],
        "episode_reward": reward,
        "outcome": outcome,
        "created_at": iso(at),
    }


# Each call's share in its episode's reward, so that a rating which comes later can correct it.


def add_shares(
    sql: Sql, episode_id: int, metric_id: int | None, calls: Iterable[tuple[int, int | None, float]]
) -> None:
    """Store each call's share in an episode.

    Each call is its id, the rating that the sum includes, and what a star is worth.
    """
    sql.many(
        """INSERT INTO rlboard_agent_shares (episode_id, metric_id, execution_id, rating, per_star)
        VALUES (?, ?, ?, ?, ?) ON CONFLICT (execution_id) DO UPDATE SET
        episode_id = excluded.episode_id, metric_id = excluded.metric_id,
        rating = excluded.rating, per_star = excluded.per_star""",
        [(episode_id, metric_id, *call) for call in calls],
    )


def rate_share(sql: Sql, execution_id: int, session_id: str, rating: int) -> None:
    """Put a closed episode, and all that was learned from its reward, where the rating would."""
    # SQLite uses the ids of deleted rows again, so the session must agree too.
    share = sql.first(
        """SELECT s.episode_id, s.metric_id, s.rating, s.per_star, CAST(e.tool_sequence AS TEXT)
        FROM rlboard_agent_shares s JOIN rl_episodes e ON e.id = s.episode_id
        WHERE s.execution_id = ? AND e.session_id = ?""",
        execution_id,
        session_id,
    )
    if share is None:
        return
    episode_id, metric_id, before, per_star, sequence = share
    change, tools = per_star * (rating - (before or 3)), from_json(sequence)
    sql.run(
        "UPDATE rlboard_agent_shares SET rating = ? WHERE execution_id = ?", rating, execution_id
    )
    sql.run(
        "UPDATE rl_episodes SET episode_reward = episode_reward + ? WHERE id = ?",
        change,
        episode_id,
    )
    if metric_id is None:  # Learning was off.
        return
    sql.run(
        """UPDATE rl_metrics SET metric_value = metric_value + ?
        WHERE id = ? AND metric_name = 'episode_reward'""",
        change,
        metric_id,
    )
    sql.many(
        "UPDATE rl_tool_sequences SET avg_reward = avg_reward + ? / count WHERE sequence_key = ?",
        [
            (times * change / len(tools), sql.sequence_key(key))
            for key, times in Counter(ngrams(tools)).items()
        ],
    )
