"""OpenTelemetry traces, as OTLP sends them, stored as the tool calls of agents."""

import gzip
import hashlib
import io
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData
from sqlalchemy import Engine

from db.errors import InputError
from db.ingest.posted import Batch, post
from db.readers.agents import CALL_TABLE
from db.store.connect import reading
from db.store.files import find_file
from db.store.projects import ProjectRecord

PROTOBUF, JSON = "application/x-protobuf", "application/json"
LARGEST_UNPACKED = 16 << 20

_IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")


class TooLarge(InputError):
    """More than one request may hold."""


def unpacked(body: bytes, encoding: str) -> bytes:
    try:
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(LARGEST_UNPACKED + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, LARGEST_UNPACKED + 1)
            if not stream.eof and len(body) <= LARGEST_UNPACKED:
                raise EOFError
        elif encoding not in ("", "identity"):
            raise InputError("Content-Encoding must be gzip or deflate, if there is one.")
    except (OSError, EOFError, zlib.error):
        raise InputError(f"The body is not whole {encoding} data.") from None
    if len(body) > LARGEST_UNPACKED:
        raise TooLarge(f"A request may unpack to at most {LARGEST_UNPACKED >> 20} MiB.")
    return body


def parsed(body: bytes, media_type: str) -> TracesData:
    """`TracesData` has the same fields as the export request."""
    traces = TracesData()
    try:
        if media_type == PROTOBUF:
            traces.ParseFromString(body)
        else:
            document = json.loads(body, object_hook=_with_base64_ids)
            if not isinstance(document, dict):
                raise ValueError("it is not an object")
            ParseDict(document, traces, ignore_unknown_fields=True)
    except (DecodeError, ParseError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The body is not an OTLP trace request: {str(error)[:300]}") from None
    return traces


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""
    for name in _IDS:
        if isinstance(fields.get(name), str):
            try:
                fields[name] = b64encode(bytes.fromhex(fields[name])).decode()
            except ValueError:
                raise ValueError(f"a {name} is not in hex") from None
    return fields


# Spans as rows of a table of tool calls, by the GenAI and OpenInference conventions.
#
# A span that is no tool call is a row with no tool. It tells `db.readers.agents` whose a call is.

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


def store_spans(store: Engine, project: ProjectRecord, services: Mapping[str, Service]) -> None:
    """A collector may forward every service's spans. Those that are no agent's are passed over."""
    offered = [Batch(CALL_TABLE, name, service.rows) for name, service in services.items()]
    with reading(store) as connection:
        sent = [
            batch
            for batch in offered
            if services[batch.name].is_agent or find_file(connection, project.id, str(batch.path))
        ]
    if sent:
        # An exact retry takes no room. Any other repeat is left out when the rows are read.
        content = json.dumps([(batch.name, batch.records) for batch in sent])
        post(store, project, sent, f"otlp:{hashlib.sha256(content.encode()).hexdigest()}")
