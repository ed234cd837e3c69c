"""The one pair of services that a process shares, as the FCCS agent has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from db.errors import InputError
from db.store.connect import database_url, shown, sqlite_path
from rl_core.agent.qlearning import RewardWeights
from rlboard.sdk.service.feedback import FeedbackService
from rlboard.sdk.service.rl import RLService


@dataclass
class _Current:
    feedback: FeedbackService | None = None
    rl: RLService | None = None


_current = _Current()


def init_feedback_service(db_url: str | Path | None = None) -> FeedbackService:
    """Open a database to log tool calls in, and make it this process's feedback service.

    `db_url` is a SQLite path or a database URL. By default it is rlboard's own store.
    """
    _current.feedback = FeedbackService(db_url)
    return _current.feedback


def get_feedback_service() -> FeedbackService | None:
    """The latest service from `init_feedback_service`, or None."""
    return _current.feedback


def init_rl_service(
    feedback_service: FeedbackService | None = None,
    db_url: str | Path | None = None,
    exploration_rate: float = 0.1,
    learning_rate: float = 0.3,
    discount_factor: float = 0.95,
    min_samples: int = 3,
    replay_buffer_size: int = 10_000,
    batch_size: int = 32,
    exploration_decay: float = 0.995,
    min_exploration_rate: float = 0.01,
    ucb_c: float = 2.0,
    *,
    keywords: Sequence[str] | None = None,
    reward: str | RewardWeights | None = None,
    seed: int | None = None,
) -> RLService:
    """Start learning in the feedback service's database, and make it this process's service.

    Without a feedback service, one is started on `db_url`. If both are given, they must name the
    same database. Each number is stored as its argument or default; `RLService` says what they
    mean.
    """
    feedback = feedback_service or init_feedback_service(db_url)
    if db_url:
        _check_same_database(feedback, db_url)
    _current.rl = RLService(
        feedback,
        exploration_rate=exploration_rate,
        learning_rate=learning_rate,
        discount_factor=discount_factor,
        min_samples=min_samples,
        replay_buffer_size=replay_buffer_size,
        batch_size=batch_size,
        exploration_decay=exploration_decay,
        min_exploration_rate=min_exploration_rate,
        ucb_c=ucb_c,
        keywords=keywords,
        reward=reward,
        seed=seed,
    )
    return _current.rl


def get_rl_service() -> RLService | None:
    """The latest service from `init_rl_service`, or None."""
    return _current.rl


def _check_same_database(feedback: FeedbackService, db_url: str | Path) -> None:
    calls, policy = feedback.database.url, database_url(db_url)
    first, second = sqlite_path(calls), sqlite_path(policy)
    if not (first.resolve() == second.resolve() if first and second else calls == policy):
        raise InputError(
            f"The feedback service writes to {shown(calls)}, but db_url is {shown(policy)}. "
            "Give both the same database, so that a rating can reach the value it belongs to."
        )
