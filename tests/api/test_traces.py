import gzip
import json

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from tests.api.conftest import Api
from tests.serving import serving

JSON, PROTOBUF = "application/json", "application/x-protobuf"
AGENT = {"gen_ai.operation.name": "invoke_agent"}
ASKED = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "secret wish"}]}])


def run_agent(api, project, compression=Compression.NoCompression):
    """Each span is sent as it ends, so children come before their parents."""
    exporter = OTLPSpanExporter(
        f"{api.server.url}/v1/traces?project={project}",
        headers=api.headers,
        compression=compression,
    )
    provider = TracerProvider(resource=Resource({"service.name": "bot"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    start = provider.get_tracer("test").start_as_current_span
    about = AGENT | {"gen_ai.conversation.id": "c1", "gen_ai.input.messages": ASKED}
    find = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
    find |= {"gen_ai.tool.call.arguments": '{"q": "secret"}', "gen_ai.tool.call.result": "found"}
    book = {"openinference.span.kind": "TOOL", "tool.name": "book", "input.value": "secret seat"}
    with start("invoke_agent", attributes=about) as agent, start("plain"):
        with start("execute_tool find", attributes=find):
            pass
        with pytest.raises(ValueError, match="full"), start("tool", attributes=book):
            raise ValueError("full")
        agent.set_status(StatusCode.OK)
    provider.shutdown()


def session(api, project, name):
    answer = api.post(
        "/api/v1/ask/ShowSession", {"agent": "bot", "session_id": name}, project=project
    )
    assert answer.status_code == 200, answer.text
    return answer.json()


def span(number, parent=None, status=0, trace="ab", **attributes):
    return {
        "traceId": trace * 16,
        "spanId": f"{number:016X}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"execute_tool t{number}",
        "startTimeUnixNano": str(1_700_000_000_000_000_000 + number * 10**9),
        "endTimeUnixNano": 1_700_000_000_250_000_000 + number * 10**9,
        "status": {"code": status},
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        "aNewField": 1,
    }


def request(*spans, service="bot"):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


TOOL = {"gen_ai.operation.name": "execute_tool"}
SPANS = [
    span(1),
    span(2, 1, 1, **AGENT, **{"session.id": "a"}),
    span(3, 2, 2, **AGENT),
    span(4, 3, **TOOL, **{"error.type": "timeout"}),
    span(5, 2, **TOOL),
    span(6, 1, 1, **AGENT, **{"session.id": "b", "rlboard.outcome": "partial"}),
    span(7, 6, **TOOL),
    span(8, None, 2, "cd"),
    span(9, 8, 0, "cd", **TOOL),
    span(10, None, 1, "ef"),
]


@pytest.mark.parametrize("compression", list(Compression), ids=lambda each: each.value)
def test_the_sdks_spans_become_a_session_without_their_content(api, compression):
    run_agent(api, compression.value, compression)
    shown = session(api, compression.value, "c1")
    assert [(s["tool_name"], s["success"], s["error"]) for s in shown["steps"]] == [
        ("find", True, None),
        ("book", False, "ValueError: full"),
    ]
    assert (shown["outcome"], "secret" in json.dumps(shown)) == ("success", False)


def test_content_is_kept_if_the_operator_asks(tmp_path):
    with serving(tmp_path, RLBOARD_KEEP_TOOL_CONTENT="true", RLBOARD_TOKEN="t") as server:
        run_agent(Api(server, "t"), "p")
        steps = session(Api(server, "t"), "p", "c1")["steps"]
    assert [(s["query"], s["arguments"], s["result"]) for s in steps] == [
        ("secret wish", '{"q": "secret"}', "found"),
        ("secret wish", "secret seat", None),
    ]


@pytest.mark.parametrize(
    ("project", "requests"),
    [("whole", [SPANS, SPANS]), ("split", [SPANS[3:5], *([s] for s in SPANS[::-1]), SPANS[2:7]])],
)
def test_sessions_are_the_same_whatever_the_order_and_retries(api, project, requests):
    for spans in requests:
        answer = api.post("/v1/traces", request(*spans), project=project)
        assert (answer.status_code, answer.json()) == (200, {})
    shown = [session(api, project, name) for name in ("a", "b", "cd" * 16)]
    assert [([s["tool_name"] for s in one["steps"]], one["outcome"]) for one in shown] == [
        (["t4", "t5"], "success"),
        (["t7"], "partial"),
        (["t9"], "failure"),
    ]
    first = shown[0]["steps"][0]
    assert (first["error"], first["time_ms"]) == ("timeout", 250)
    assert first["created_at"].startswith("2023-11-14T22:13:24")
    assert (
        api.post("/api/v1/ask/FindSessions", {"agent": "bot"}, project=project).json()["total"] == 3
    )


def test_only_agents_are_listed_and_one_with_no_call_yet_can_be_read(api):
    api.post("/v1/traces", request(span(1), service="shop"), project="mixed")
    api.post("/v1/traces", request(span(1, 2, 1, **AGENT), span(2, 1)), project="mixed")
    assert api.get("/api/v1/agents", project="mixed")["items"] == ["bot"]
    assert api.get("/executions", project="mixed", agent="bot") == {"executions": []}


@pytest.mark.parametrize(
    ("kind", "encoding", "body", "status"),
    [
        (PROTOBUF, "", b"\x0a\xff", 422),
        (PROTOBUF, "gzip", gzip.compress(b"abc")[:-6], 422),
        (PROTOBUF, "gzip", gzip.compress(bytes(17 << 20), 1), 413),
        (JSON, "", b"[" * 100_000, 422),
        (JSON, "", b'{"resourceSpans": [3]}', 422),
        (JSON, "", json.dumps(request(SPANS[4], span(1, trace="zz"))), 422),
        (JSON, "", json.dumps(request(SPANS[4], span(1, trace="a"))), 422),
        (JSON, "", json.dumps(request(SPANS[4], service="a\0b")), 422),
    ],
    ids=["cut", "cut gzip", "unpacks too large", "deep", "shape", "not hex", "short id", "name"],
)
def test_a_bad_request_is_refused_in_its_own_type_and_stores_nothing(
    api, kind, encoding, body, status
):
    headers = {"Content-Type": kind, "Content-Encoding": encoding}
    answer = api.send("POST", "/v1/traces?project=never", headers, data=body)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, kind)
    assert "never" not in api.get("/api/v1/projects")["items"]
