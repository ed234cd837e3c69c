"""A prompt or an answer as the turns of a conversation, whichever tool wrote it down."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    #: Each call of a tool, as its name and its arguments.
    calls: tuple[tuple[str, str], ...] = ()


def turns(cell: str | None, role: str) -> tuple[Turn, ...]:
    """A JSON list of messages, as OpenAI, Anthropic or Inspect write it, or one `role`'s text."""
    if not cell:
        return ()
    messages = _parsed(cell) if cell[0] == "[" and '"role"' in cell else None
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        return (Turn(role, cell),)
    return tuple(_turn(message, role) for message in messages)


def written_by_model(cell: str) -> str:
    """What the model itself wrote, without the prompts and tools' results between."""
    own = (turn for turn in turns(cell, "assistant") if turn.role == "assistant")
    return "\n".join(
        part for turn in own for part in (turn.text, *map(" ".join, turn.calls)) if part
    )


def _turn(message: dict[str, Any], role: str) -> Turn:
    content = message.get("content")
    parts = [
        message.get("reasoning_content"),
        *(content if isinstance(content, list) else [content]),
    ]
    calls = [part for part in parts if isinstance(part, dict) and part.get("type") == "tool_use"]
    texts = [_text(part) for part in parts if part and part not in calls]
    listed = message.get("tool_calls")
    calls += map(_parsed, listed) if isinstance(listed, list) else ()
    return Turn(str(message.get("role") or role), "\n".join(texts), tuple(map(_call, calls)))


def _text(part: Any) -> str:
    if not isinstance(part, dict):
        return str(part)
    said = part.get("text") or part.get("reasoning") or part.get("thinking") or part.get("content")
    return _written(said) if said else f"({part.get('type', 'no text')})"


def _call(call: Any) -> tuple[str, str]:
    if not isinstance(call, dict):
        return "", str(call)
    inner = call["function"] if isinstance(call.get("function"), dict) else call
    name = inner.get("name") or inner.get("function") or ""
    return str(name), _written(inner.get("arguments", inner.get("input", "")))


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parsed(value: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)
    return value
