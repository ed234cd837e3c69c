"""The FCCS agent's six tables, exactly as it lays them out, and what rlboard keeps beside them."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

metadata = MetaData()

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
    Column("sequence_key", String(512), nullable=False, unique=True, index=True),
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
