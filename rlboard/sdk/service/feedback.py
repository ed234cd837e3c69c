"""Log tool calls, and what users thought of them."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from db.agent.calls import (
    add_call,
    catch_up_totals,
    count_totals,
    find_call,
    rate_call,
    recent_calls,
)
from db.agent.episodes import rate_share
from db.agent.sql import AgentDatabase, Sql, utc_now
from rlboard.engine.settings import load_settings
from rlboard.sdk.service import tuning
from rlboard.sdk.service.learner import apply_rating


class FeedbackService:
    """Logs tool calls and their ratings, without learning from them."""

    def __init__(
        self,
        db_url: str | Path | None = None,
        *,
        enabled: bool | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        """Opens the database for writing: by default, rlboard's own store."""
        #: Whether ratings reach the policy. Calls and ratings are logged either way.
        self.enabled = load_settings().rl_enabled if enabled is None else enabled
        self.database = AgentDatabase(db_url or load_settings().store, clock)
        with self.database.write() as sql:
            catch_up_totals(sql)

    def log_execution(
        self,
        session_id: str,
        tool_name: str,
        arguments: Any = None,
        result: Any = None,
        success: bool = True,
        error_message: str | None = None,
        execution_time_ms: float | None = None,
    ) -> int:
        """Log a call without learning from it, and return its id."""
        call = tuning.new_call(
            session_id, tool_name, arguments, result, success, error_message, execution_time_ms
        )
        with self.database.write() as sql:
            return add_call(sql, call)[0]

    def add_user_feedback(
        self,
        execution_id: int,
        rating: int,
        feedback: str | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> None:
        """Rate a call from 1 to 5. A later rating replaces the earlier one.

        The rating reaches the call's Q-value and episode once. An `idempotency_key` makes a retry
        safe.
        """
        stars, words = tuning.rating(rating), tuning.text(feedback)
        call_id = tuning.whole("execution_id", execution_id)

        def rate(sql: Sql) -> None:
            call = find_call(sql, call_id)
            rate_call(sql, call, stars, words)
            rate_share(sql, call.id, call.session_id, stars)
            if self.enabled:
                apply_rating(sql, call.id, stars)

        self.database.write_once(tuning.key(idempotency_key), ("rate", call_id, stars, words), rate)

    def get_tool_metrics(self, tool_name: str | None = None) -> list[dict[str, Any]]:
        """Each tool's figures.

        The keys are `tool_name`, `total_calls`, `success_rate`, `avg_execution_time_ms` and
        `avg_user_rating`.
        """
        with self.database.read() as sql:
            counted = count_totals(sql, tuning.text(tool_name))
        return [
            {
                "tool_name": totals.tool_name,
                "total_calls": totals.calls,
                "success_rate": totals.record.success_rate,
                "avg_execution_time_ms": totals.usual_ms,
                "avg_user_rating": totals.record.avg_rating,
            }
            for totals in counted
        ]

    def get_recent_executions(
        self, tool_name: str | None = None, limit: int = 50
    ) -> list[dict[str, Any]]:
        """The latest calls, newest first.

        The keys are `id`, `session_id`, `tool_name`, `success`, `execution_time_ms`, `user_rating`
        and `created_at`.
        """
        with self.database.read() as sql:
            return recent_calls(sql, tuning.text(tool_name), tuning.count("limit", limit))

    def close(self) -> None:
        """Close the database."""
        self.database.close()
