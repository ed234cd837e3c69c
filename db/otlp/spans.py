"""Spans as rows of a table of tool calls, by the GenAI and OpenInference conventions.

A span that is no tool call is a row with no tool. It tells `db.otlp.sessions` whose a call is.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from db.errors import InputError
from db.otlp.wire import TooLarge

MOST_SPANS, MOST_SERVICES = 50_000, 200
LONGEST_CONTENT, _LONGEST_ERROR = 10_000, 2_000

_SESSION = ("gen_ai.conversation.id", "session.id")
_OUTCOME = "rlboard.outcome"
_EPOCH = datetime(1970, 1, 1)

Attributes = Mapping[str, AnyValue]


@dataclass
class Service:
    rows: list[dict[str, Any]] = field(default_factory=list)
    #: Whether any of these spans shows that the service is an agent.
    is_agent: bool = False


def services_in(traces: TracesData, keep_content: bool) -> dict[str, Service]:
    scopes = [(group, scope) for group in traces.resource_spans for scope in group.scope_spans]
    if sum(len(scope.spans) for _, scope in scopes) > MOST_SPANS:
        raise TooLarge(f"A request may hold at most {MOST_SPANS:,} spans.")
    services: dict[str, Service] = {}
    for group in traces.resource_spans:
        resource = _by_key(group.resource.attributes)
        service = services.setdefault(_service_name(resource), Service())
        for span in (span for scope in group.scope_spans for span in scope.spans):
            attributes = _by_key(span.attributes)
            service.rows.append(_row(span, attributes, keep_content))
            service.is_agent |= any(
                key.startswith(("gen_ai.", "openinference.", "session.id", _OUTCOME))
                for key in attributes
            )
    if len(services) > MOST_SERVICES:
        raise TooLarge(f"A request may hold spans of at most {MOST_SERVICES} services.")
    return services


def _service_name(resource: Attributes) -> str:
    name = _first(resource, "service.name") or "unknown_service"
    if len(name) > 255 or min(name) < " ":
        raise InputError("service.name must be at most 255 characters, on one line.")
    return name


def _row(span: Span, attributes: Attributes, keep_content: bool) -> dict[str, Any]:
    if len(span.trace_id) != 16 or len(span.span_id) != 8 or len(span.parent_span_id) not in (0, 8):
        raise InputError(f"Span {span.name[:60]!r}: a trace id has 16 bytes, and a span id 8.")
    trace, role = span.trace_id.hex(), _role(span, attributes)
    stated = _first(attributes, _OUTCOME)
    if stated and stated.lower() not in ("success", "partial", "failure"):
        raise InputError(f"Span {span.name[:60]!r}: {_OUTCOME} is success, partial or failure.")
    row = {
        "session_id": _first(attributes, *_SESSION) or trace,
        "tool_name": None,
        "success": None,
        "created_at": _time(span.end_time_unix_nano),
        "call_id": trace + span.span_id.hex(),
        "otel_trace": trace,
        "otel_parent": trace + span.parent_span_id.hex() if any(span.parent_span_id) else None,
        "otel_role": role,
        "otel_outcome": stated and stated.lower(),
        "outcome": None,
    }
    if role == "tool":
        row |= _call(span, attributes) | (_content(attributes) if keep_content else {})
    elif role != "other":
        well = "success" if span.status.code == Status.STATUS_CODE_OK else None
        row["outcome"] = "failure" if _has_failed(span, attributes) else well
        if keep_content:
            row["query"] = _cut(_query(attributes), LONGEST_CONTENT)
    return row


def _role(span: Span, attributes: Attributes) -> str:
    operation = _first(attributes, "gen_ai.operation.name")
    kind = (_first(attributes, "openinference.span.kind") or "").upper()
    if operation == "execute_tool" or kind == "TOOL":
        return "tool"
    if operation in ("invoke_agent", "invoke_workflow") or kind == "AGENT":
        return "agent"
    return "other" if any(span.parent_span_id) else "root"


def _call(span: Span, attributes: Attributes) -> dict[str, Any]:
    named = _first(attributes, "gen_ai.tool.name", "tool.name")
    start, end = span.start_time_unix_nano, span.end_time_unix_nano
    failed = _has_failed(span, attributes)
    return {
        "tool_name": named or span.name.removeprefix("execute_tool ").strip() or "unnamed tool",
        "success": not failed,
        "error_message": _cut(_error(span, attributes), _LONGEST_ERROR) if failed else None,
        "execution_time_ms": (end - start) / 1e6 if 0 < start <= end else None,
        "created_at": _time(start),
    }


def _has_failed(span: Span, attributes: Attributes) -> bool:
    if span.status.code == Status.STATUS_CODE_UNSET:
        return _first(attributes, "error.type") is not None
    return span.status.code == Status.STATUS_CODE_ERROR


def _error(span: Span, attributes: Attributes) -> str | None:
    raised = [_by_key(event.attributes) for event in span.events if event.name == "exception"]
    thrown = _first(raised[-1], "exception.message", "exception.type") if raised else None
    return span.status.message or thrown or _first(attributes, "error.type")


def _content(attributes: Attributes) -> dict[str, str | None]:
    arguments = _first(attributes, "gen_ai.tool.call.arguments", "input.value")
    result = _first(attributes, "gen_ai.tool.call.result", "output.value")
    return {
        "tool_arguments": _cut(arguments, LONGEST_CONTENT),
        "tool_result": _cut(result, LONGEST_CONTENT),
    }


def _query(attributes: Attributes) -> str | None:
    """The user's last message, or the whole input if it is in some other shape."""
    written = _first(attributes, "gen_ai.input.messages")
    if written is None:
        return _first(attributes, "input.value")
    try:
        parts = [each for each in json.loads(written) if each["role"] == "user"][-1]["parts"]
        return " ".join(part["content"] for part in parts if part["type"] == "text")
    except (ValueError, LookupError, TypeError, RecursionError):
        return written


def _time(nanoseconds: int) -> str | None:
    moment = _EPOCH + timedelta(microseconds=nanoseconds // 1000)
    return moment.isoformat(timespec="microseconds") if nanoseconds else None


def _cut(text: str | None, length: int) -> str | None:
    return f"{text[:length]}…" if text and len(text) > length else text


def _by_key(pairs: Iterable[KeyValue]) -> dict[str, AnyValue]:
    return {pair.key: pair.value for pair in pairs}


def _first(attributes: Attributes, *keys: str) -> str | None:
    """The first of them that has a value, as text."""
    for key in keys:
        if key in attributes and (value := _plain(attributes[key])) is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if text.strip():
                return text.strip()
    return None


def _plain(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    if kind == "bytes_value":
        return value.bytes_value.hex()
    return getattr(value, kind) if kind else None
