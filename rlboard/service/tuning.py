"""How the service learns."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from db.agent.progress import (
    inherited_counters,
    read_counters,
    read_settings,
    save_counters,
    save_settings,
)
from db.agent.sql import Sql
from db.errors import InputError
from rl_core.agent.qlearning import KEYWORDS, REWARDS, RewardWeights
from rl_core.agent.values import Schedule
from rlboard.service import checks


class Tuning(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    exploration_rate: float = Field(default=0.1, ge=0, le=1)
    learning_rate: float = Field(default=0.3, ge=1e-9, le=1)
    discount_factor: float = Field(default=0.95, ge=0, le=1)
    min_samples: int = Field(default=3, ge=0)
    replay_buffer_size: int = Field(default=10_000, ge=0)
    batch_size: int = Field(default=32, ge=0)
    exploration_decay: float = Field(default=0.995, ge=0, le=1)
    min_exploration_rate: float = Field(default=0.01, ge=0, le=1)
    ucb_c: float = Field(default=2.0, ge=0)
    keywords: tuple[str, ...] = KEYWORDS
    reward: RewardWeights = RewardWeights()

    @field_validator("keywords", mode="before")
    @classmethod
    def _split(cls, words: Any) -> Any:
        return words.split(",") if isinstance(words, str) else words

    @field_validator("keywords")
    @classmethod
    def _lower(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(word.strip().lower() for word in words if word.strip())

    @field_validator("reward", mode="before")
    @classmethod
    def _named(cls, reward: Any) -> Any:
        if isinstance(reward, str):
            return REWARDS[checks.one_of("It", reward, tuple(REWARDS))]
        return vars(reward) if isinstance(reward, RewardWeights) else reward

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.exploration_rate, self.exploration_decay, self.min_exploration_rate)


def settle_tuning(sql: Sql, given: Mapping[str, Any]) -> Tuning:
    """What is `given` replaces what is stored. The counters carry on."""
    try:
        tuning = Tuning.model_validate(read_settings(sql) | dict(given))
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"The setting {first['loc'][0]} cannot be used. {cause}.") from None
    save_settings(sql, tuning.model_dump(mode="json"))
    counters, initial = inherited_counters(sql) | read_counters(sql), tuning.exploration_rate
    same = counters.get("initial_exploration_rate", initial) == initial
    rate = counters.get("exploration_rate", initial) if same else initial
    counters |= {
        "exploration_rate": min(rate, initial),
        "initial_exploration_rate": initial,
        "replay_buffer_size": min(counters["replay_buffer_size"], tuning.replay_buffer_size),
        "learning_rate": tuning.learning_rate,
        "discount_factor": tuning.discount_factor,
        "min_samples": tuning.min_samples,
    }
    save_counters(sql, **counters)
    return tuning
