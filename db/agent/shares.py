"""Each call's share in its episode's reward, so that a rating which comes later can correct it."""

from collections import Counter
from collections.abc import Iterable

from db.agent.sql import Sql, from_json
from rl_core.agent.ngrams import ngrams


def add_shares(
    sql: Sql, episode_id: int, metric_id: int | None, calls: Iterable[tuple[int, int | None, float]]
) -> None:
    """Each call is its id, the rating that the sum includes, and what a star is worth."""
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
        *(execution_id, session_id),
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
        *(change, episode_id),
    )
    if metric_id is None:  # Learning was off.
        return
    sql.run(
        """UPDATE rl_metrics SET metric_value = metric_value + ?
        WHERE id = ? AND metric_name = 'episode_reward'""",
        *(change, metric_id),
    )
    sql.many(
        "UPDATE rl_tool_sequences SET avg_reward = avg_reward + ? / count WHERE sequence_key = ?",
        [
            (times * change / len(tools), sql.sequence_key(key))
            for key, times in Counter(ngrams(tools)).items()
        ],
    )
