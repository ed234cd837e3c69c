"""A span as a row of a table, by the GenAI, OpenInference and MCP conventions.

Spans that were posted are stored as these rows, so a key's meaning must never change.
`db.readers.span_sessions` makes calls and episodes of them.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

from db.decoding.cells import NOT_GIVEN
from rl_core.agent.error_text import kind_and_code, without_personal
from rl_core.transcripts.errors import (
    UNEXPLAINED,
    error_fields,
    is_returned_text,
    is_set,
    parsed,
    returned_error,
)
from rl_core.transcripts.messages import last_question, turns
from rl_core.vocabulary import verdict_of

LONGEST_CONTENT, LONGEST_ERROR = 10_000, 2_000
OUTCOME = "rlboard.outcome"
#: The `error.type` that MCP's conventions give to a result with isError.
TOOL_ERROR = "tool_error"
_OUTCOMES = {"pass": "success", "partial": "partial", "fail": "failure", "error": "failure"}
#: By `gen_ai.operation.name`, or by the kind that OpenInference or Langfuse gives a span.
ROLES = {
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent"), "agent"),
    **dict.fromkeys(("chat", "text_completion", "generate_content", "llm", "generation"), "model"),
    **dict.fromkeys(("chain", "span"), "chain"),
}
USAGE_KEYS = {
    "input_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
        "gen_ai.aggregated_usage.input_tokens",
    ),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
        "gen_ai.aggregated_usage.output_tokens",
    ),
    "cost": ("gen_ai.usage.cost", "llm.cost.total", "operation.cost", "gen_ai.cost.total_cost"),
}
_KINDS = ("gen_ai.operation.name", "openinference.span.kind")
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name")
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Span:
    trace: str
    id: str
    parent: str | None
    name: str
    #: Nanoseconds since 1970, or 0.
    start: int
    end: int
    failed: bool
    error: str | None
    #: The first of some attributes that has a value, as text.
    attribute: Callable[..., str | None]
    #: "client" or "server", for one end of a request.
    side: str | None = None
    release: str | None = None
    stack: str | None = None


def given(text: str | None) -> str | None:
    """The text, unless it stands for no value, as `None` or `n/a` does."""
    return None if text is None or text.strip().lower() in NOT_GIVEN else text


def outcome_of(word: str | None) -> str | None:
    """An episode's outcome. One that broke off has failed."""
    return _OUTCOMES.get(verdict_of(word or "") or "")


def span_row(span: Span, keep_content: bool) -> dict[str, Any]:
    """`created_at` is the start of a tool's span, and the end of any other."""
    get, role = span.attribute, _role(span)
    row: dict[str, Any] = {
        "session_id": get("gen_ai.conversation.id", "session.id") or span.trace,
        "tool_name": None,
        "success": None,
        "created_at": _time(span.end or span.start),
        "call_id": span.trace + span.id,
        "otel_trace": span.trace,
        "otel_parent": span.parent and span.trace + span.parent,
        "otel_role": role,
        "otel_outcome": outcome_of(get(OUTCOME)),
        "outcome": "failure" if span.failed and role != "tool" else None,
        "otel_name": cut(span.name, 200) or "unnamed",
        "execution_time_ms": (span.end - span.start) / 1e6 if 0 < span.start <= span.end else None,
        "error_message": _raised(span, keep_content),
        "release": cut(span.release or get("service.version"), 200),
        "task_id": cut(get("rlboard.task_id", "task.id", "task_id") or _task_in_metadata(get), 200),
    }
    if get(OUTCOME) and not row["otel_outcome"]:
        row["otel_unread"] = True
    if keep_content and span.failed and span.stack:  # Its last line quotes the error.
        row["otel_stack"] = span.stack[-LONGEST_CONTENT:]
    if role == "tool":
        return row | _call(span, keep_content)
    if role == "model":
        model = get("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
        row["otel_name"] = cut(model, 200) or row["otel_name"]
    if role in ("model", "agent", "chain"):
        row |= {name: _amount(get(*keys)) for name, keys in USAGE_KEYS.items()}
    if keep_content and role != "other":
        written = get("gen_ai.input.messages", "pydantic_ai.all_messages", "input.value")
        asked = last_question(parsed(written)) or _last_listed_question(get)
        if role == "model" and (answer := _answer(get)):
            row["otel_answer"] = cut(answer, LONGEST_CONTENT)
        row["query"] = cut(asked or (None if role == "model" else written), LONGEST_CONTENT)
    return row


def _answer(get: Callable[..., str | None]) -> str | None:
    """What a model said, without its calls, which have their own spans."""
    said = turns(get("gen_ai.output.messages"), "assistant")
    written = get("llm.output_messages.0.message.content", "output.value") or ""
    plain = None if written[:1] in "{[" else written
    return "\n".join(turn.text for turn in said if turn.text) or plain


def _raised(span: Span, keep_content: bool) -> str | None:
    if not (span.failed and span.error):
        return None
    return cut(span.error if keep_content else without_personal(span.error), LONGEST_ERROR)


def _role(span: Span) -> str:
    said = (span.attribute(key) for key in _KINDS)
    roles = [ROLES[each.lower()] for each in said if each and each.lower() in ROLES]
    is_named = not any(span.attribute(key) for key in _KINDS) and span.attribute(*_TOOL_NAMES)
    if "tool" in roles or _served_tool(span) or is_named:
        return "tool"
    return roles[0] if roles else "other" if span.parent else "root"


def _served_tool(span: Span) -> str | None:
    if span.attribute("mcp.method.name") != "tools/call":
        return None
    return span.attribute("gen_ai.tool.name") or span.name.partition("tools/call ")[2].strip()


def _call(span: Span, keep_content: bool) -> dict[str, Any]:
    get = span.attribute
    named = get(*_TOOL_NAMES) or _served_tool(span)
    arguments = get("gen_ai.tool.call.arguments", "input.value", "tool.input")
    result = get("gen_ai.tool.call.result", "output.value", "tool.output")
    returned = returned_error(result)
    if not returned and is_set(get("mcp.tool.result.is_error", "mcp.response.is_error")):
        returned = UNEXPLAINED
    error = _raised(span, keep_content) or cut(returned, LONGEST_ERROR)
    # Some libraries copy what the tool returned into the span's status.
    is_returned = returned or get("error.type") == TOOL_ERROR or is_returned_text(error)
    if is_returned and error and not keep_content:
        error = kind_and_code(f"{returned or ''} {span.error or ''}", error_fields(result))
    row = {
        "tool_name": named or span.name.removeprefix("execute_tool ").strip() or "unnamed tool",
        "success": not (span.failed or returned),
        "error_message": error,
        "otel_content": keep_content,
        "created_at": _time(span.start),
        "otel_side": span.side or ("mcp" if get("mcp.method.name") else None),
        "otel_call": cut(get("gen_ai.tool.call.id", "tool.id"), 200),
        # Enough to tell a tool that calls itself from one call seen twice, and too little to read.
        "otel_input": arguments and f"{zlib.crc32(''.join(arguments.split()).encode()) % 4096:x}",
    }
    if keep_content:
        row["tool_arguments"] = cut(arguments, LONGEST_CONTENT)
        row["tool_result"] = cut(result, LONGEST_CONTENT)
    return row


def _task_in_metadata(get: Callable[..., str | None]) -> str | None:
    written = get("metadata") or ""
    metadata = parsed(written) if '"task_id"' in written else None
    task = metadata.get("task_id") if isinstance(metadata, dict) else get("metadata.task_id")
    return None if task is None else str(task)


def _amount(text: str | None) -> float | None:
    """Tracing tools write 0 for what they do not know."""
    try:
        amount = float(text or 0)
    except ValueError:
        return None
    return amount if isfinite(amount) and 0 < amount < 1e15 else None


def _time(nanoseconds: int) -> str | None:
    moment = _EPOCH + timedelta(microseconds=nanoseconds // 1000)
    return moment.isoformat(timespec="microseconds") if nanoseconds else None


def cut(text: str | None, length: int) -> str | None:
    return f"{text[:length]}…" if text and len(text) > length else text


def _last_listed_question(get: Callable[..., str | None]) -> str | None:
    asked, number = None, 0
    while role := get(f"llm.input_messages.{number}.message.role"):
        if role == "user":
            asked = get(f"llm.input_messages.{number}.message.content") or asked
        number += 1
    return asked
