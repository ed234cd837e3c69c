"""The learning service's settings, and the checks of what callers give it."""

import json
from collections.abc import Iterable, Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from db.agent.calls import NewCall
from db.agent.learning import (
    inherited_counters,
    read_counters,
    read_settings,
    save_counters,
    save_settings,
)
from db.agent.sql import Sql
from db.errors import InputError
from rl_core.agent.qlearning import KEYWORDS, REWARDS, RewardWeights

#: Far beyond any real reward or time, and far enough from overflow that sums stay finite.
_LARGEST = 1e100


def number(what: str, value: Any) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not -_LARGEST <= float(value) <= _LARGEST
    ):
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def whole(what: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{what} must be a whole number, not {value!r}.")
    return int(value)


def count(what: str, value: Any) -> int:
    if whole(what, value) < 0:
        raise InputError(f"{what} cannot be negative, but is {value}.")
    return min(int(value), 2**31 - 1)


def rating(value: Any) -> int:
    if isinstance(value, bool) or value not in (1, 2, 3, 4, 5):
        raise InputError(f"A rating must be a whole number from 1 to 5, not {value!r}.")
    return int(value)


def duration(value: Any) -> float | None:
    if value is not None and number("execution_time_ms", value) < 0:
        raise InputError(f"execution_time_ms cannot be negative, but is {value}.")
    return None if value is None else float(value)


def name(what: str, value: Any, longest: int = 255) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= longest or text(value) != value:
        raise InputError(f"{what} must be text of 1 to {longest} characters, not {value!r:.80}.")
    return value


def key(value: Any) -> str | None:
    return None if value is None else name("idempotency_key", value, 200)


def tools(what: str, values: Any) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list of tool names, not {values!r:.80}.")
    return [name(f"A tool in {what}", value) for value in values]


def one_of(what: str, value: Any, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise InputError(f"{what} must be one of {', '.join(allowed)}, not {value!r}.")
    return str(value)


def text(value: Any) -> str | None:
    """With the characters that a database cannot hold written as escapes."""
    if value is None:
        return None
    return str(value).replace("\0", "\\x00").encode(errors="backslashreplace").decode()


def json_text(value: Any) -> str:
    """A value as JSON. A tool may return anything. What JSON cannot hold is kept as its text."""
    try:
        return json.dumps(value, allow_nan=False, default=str)
    except (TypeError, ValueError):
        try:
            return json.dumps(_plain(value), default=str)
        except RecursionError:
            return json.dumps(repr(value))


def new_call(
    session_id: Any, tool: Any, arguments: Any, result: Any, success: Any, error: Any, time_ms: Any
) -> NewCall:
    if success not in (True, False):
        raise InputError(f"success must be true or false, not {success!r}.")
    return NewCall(
        session_id=name("session_id", session_id),
        tool_name=name("tool_name", tool),
        arguments=json_text(arguments),
        result=json_text(result),
        success=bool(success),
        error_message=text(error),
        execution_time_ms=duration(time_ms),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value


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
            return REWARDS[one_of("It", reward, tuple(REWARDS))]
        return vars(reward) if isinstance(reward, RewardWeights) else reward

    def decayed(self, rate: float) -> float:
        """The exploration rate after one more selection."""
        return max(
            min(self.min_exploration_rate, self.exploration_rate), rate * self.exploration_decay
        )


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
