"""Refuse what must not be stored, before anything is written."""

import json
from collections.abc import Iterable
from math import isfinite
from numbers import Integral, Real
from typing import Any

from db.agent.calls import NewCall
from db.errors import InputError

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
    """A tool may return anything. What JSON cannot hold is kept as its text."""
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
        *(name("session_id", session_id), name("tool_name", tool)),
        *(json_text(arguments), json_text(result)),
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
