"""The FCCS agent's six tables, exactly as it lays them out, and what rlboard keeps beside them."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

metadata = MetaData()

LONGEST_SEQUENCE_KEY = 512

executions = Table(
    "tool_executions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("session_id", String, index=True),
    Column("tool_name", String, index=True),
    Column("arguments", JSON),
    Column("result", JSON),
    Column("success", Boolean),
    Column("error_message", String),
    Column("execution_time_ms", Float),
    Column("created_at", DateTime),
    Column("user_rating", Integer),
    Column("user_feedback", String),
)

tool_metrics = Table(
    "tool_metrics",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tool_name", String, unique=True),
    Column("total_calls", Integer, nullable=False, server_default="0"),
    Column("success_count", Integer, nullable=False, server_default="0"),
    Column("failure_count", Integer, nullable=False, server_default="0"),
    Column("avg_execution_time_ms", Float, nullable=False, server_default="0"),
    Column("avg_user_rating", Float),
    Column("last_updated", DateTime),
)

policy = Table(
    "rl_policy",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tool_name", String(255), nullable=False, index=True),
    Column("context_hash", String(64), nullable=False, index=True),
    Column("action_value", Float),
    Column("visit_count", Integer),
    Column("last_updated", DateTime),
    UniqueConstraint("tool_name", "context_hash", name="uq_tool_context"),
)

episodes = Table(
    "rl_episodes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("session_id", String(255), nullable=False, index=True),
    Column("episode_reward", Float),
    Column("tool_sequence", JSON),
    Column("outcome", String(50)),
    Column("created_at", DateTime),
)

metrics = Table(
    "rl_metrics",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("timestamp", DateTime, index=True),
    Column("metric_name", String(100), nullable=False, index=True),
    Column("metric_value", Float, nullable=False),
    Column("extra_data", JSON),
)

sequences = Table(
    "rl_tool_sequences",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sequence_key", String(LONGEST_SEQUENCE_KEY), nullable=False, unique=True, index=True),
    Column("count", Integer),
    Column("avg_reward", Float),
    Column("success_rate", Float),
    Column("last_seen", DateTime),
)

contexts = Table(
    "rlboard_agent_contexts",
    metadata,
    Column("context_hash", String(64), primary_key=True),
    Column("keywords", JSON, nullable=False),
    Column("previous_tool", String, nullable=False),
    Column("session_length", Integer, nullable=False),
)

counters = Table(
    "rlboard_agent_counters",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", Float, nullable=False),
)

#: The service's settings, so that every process that opens the database learns alike.
settings = Table(
    "rlboard_agent_settings",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

#: Sums, which unlike the means in `tool_metrics` can take a changed rating or an untimed call.
totals = Table(
    "rlboard_agent_totals",
    metadata,
    Column("tool_name", String, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in ("calls", "successes", "timed", "rated")),
    *(Column(name, Float, nullable=False) for name in ("time_ms", "stars")),
)

selections = Table(
    "rlboard_agent_selections",
    metadata,
    Column("tool_name", String, primary_key=True),
    Column("selections", Integer, nullable=False),
)

#: One row for each update. The latest of them are the replay buffer.
steps = Table(
    "rlboard_agent_steps",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("execution_id", Integer, unique=True),
    Column("tool_name", String, nullable=False),
    Column("context_hash", String(64), nullable=False),
    Column("reward", Float, nullable=False),
    Column("next_context_hash", String(64)),
    Column("next_tools", String),
    Column("rating", Integer),
    *(Column(name, Float, nullable=False) for name in ("per_star", "future", "share", "kept_at")),
    Column("visit", Integer, nullable=False),
)

#: Beside each row of `rl_policy`, and valid while `visits` equals its `visit_count`.
estimates = Table(
    "rlboard_agent_estimates",
    metadata,
    Column("context_hash", String(64), primary_key=True),
    Column("tool_name", String, primary_key=True),
    Column("previous_tool", String),
    *(Column(name, Integer, nullable=False) for name in ("latest", "visits", "weight")),
    *(
        Column(name, Float, nullable=False)
        for name in ("mean", "lowest", "highest", "future", "kept")
    ),
    Column("recent", String, nullable=False),
    Index("ix_rlboard_agent_estimates_neighbours", "previous_tool", "latest"),
)

#: The last call of each episode, after which the session's id starts a new one.
endings = Table(
    "rlboard_agent_endings",
    metadata,
    Column("episode_id", Integer, primary_key=True, autoincrement=False),
    Column("last_execution_id", Integer, nullable=False),
)

#: The calls whose rewards were summed into an episode's, and the ratings that the sum includes.
shares = Table(
    "rlboard_agent_shares",
    metadata,
    Column("execution_id", Integer, primary_key=True, autoincrement=False),
    Column("episode_id", Integer, nullable=False),
    Column("metric_id", Integer),
    Column("rating", Integer),
    Column("per_star", Float, nullable=False),
)

#: The writes that came with an idempotency key, and what each returned, as JSON.
requests = Table(
    "rlboard_agent_requests",
    metadata,
    Column("key", String, primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("answer", String, nullable=False),
    Column("received", DateTime, nullable=False),
)
