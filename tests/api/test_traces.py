import gzip
import json
import random
import time

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from db.ingest.early_spans import EarlySpans
from tests.api.conftest import Api
from tests.serving import eventually, serving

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
    assert (shown["outcome"], shown["raised"], "secret" in json.dumps(shown)) == (
        None,
        False,
        False,
    )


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
        (["t4", "t5"], None),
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
        (PROTOBUF, "", b"\x0a\xff", 400),
        (PROTOBUF, "gzip", gzip.compress(b"abc")[:-6], 400),
        (PROTOBUF, "gzip", gzip.compress(bytes(65 << 20), 1), 413),
        (JSON, "", b"[" * 100_000, 400),
        (JSON, "", b'{"resourceSpans": [3]}', 400),
    ],
    ids=["cut", "cut gzip", "unpacks too large", "deep", "shape"],
)
def test_a_bad_request_is_refused_in_its_own_type_and_stores_nothing(
    api, kind, encoding, body, status
):
    headers = {"Content-Type": kind, "Content-Encoding": encoding}
    answer = api.send("POST", "/v1/traces?project=never", headers, data=body)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, kind)
    assert "never" not in api.get("/api/v1/projects")["items"]


@pytest.mark.parametrize(
    "bad",
    [
        request(span(1, trace="zz")),
        request(span(1, trace="a")),
        request(span(1) | {"startTimeUnixNano": "noon"}),
        request(3),
        request(span(1), service="a\0b"),
    ],
    ids=["not hex", "short id", "time", "shape", "name"],
)
def test_a_bad_span_is_rejected_and_its_batch_is_kept(api, bad):
    body = {"resourceSpans": bad["resourceSpans"] + request(SPANS[4])["resourceSpans"]}
    answer = api.post("/v1/traces", body, project="partly")
    said = answer.json()["partialSuccess"]
    assert (answer.status_code, said["rejectedSpans"], bool(said["errorMessage"])) == (
        200,
        "1",
        True,
    )
    assert len(api.get("/executions", project="partly", agent="bot")["executions"]) == 1


def test_an_outcome_that_cannot_be_read_is_a_warning_in_the_requests_own_type(api):
    traces = TracesData()
    sent = traces.resource_spans.add().scope_spans.add().spans.add()
    sent.trace_id, sent.span_id = b"t" * 16, b"s" * 8
    sent.attributes.add(key="rlboard.outcome").value.string_value = "great"
    headers = {"Content-Type": PROTOBUF}
    answer = api.send("POST", "/v1/traces?project=odd", headers, data=traces.SerializeToString())
    said = ExportTraceServiceResponse.FromString(answer.content).partial_success
    assert (said.rejected_spans, "rlboard.outcome" in said.error_message) == (0, True)


def summary(api, project, agent="bot"):
    answer = api.post("/api/v1/ask/SummariseAgent", {"agent": agent}, project=project)
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.mark.parametrize(
    ("name", "tools", "endings", "usage"),
    [
        ("pydantic_ai", {"find_order": (7, 7), "refund": (4, 7)}, (10, 2, 8), (22, 22_000, 1100)),
        ("langgraph", {"find_order": (7, 7), "refund": (4, 7)}, (10, 2, 8), (22, 22_000, 1100)),
        ("mcp", {"refund": (7, 10)}, (10, 0, 10), None),
        ("openai_agents_crashes", None, (5, 5, 0), None),
    ],
)
def test_real_frameworks_spans_give_what_really_happened(api, shared, name, tools, endings, usage):
    body = (shared / "data/traces" / f"{name}.otlp.pb.gz").read_bytes()
    headers = {"Content-Type": PROTOBUF, "Content-Encoding": "gzip"}
    assert api.send("POST", f"/v1/traces?project={name}", headers, data=body).status_code == 200
    shown = summary(api, name, *api.get("/api/v1/agents", project=name)["items"])
    calls = {
        t["tool_name"]: (round(t["success_rate"] * t["total_calls"]), t["total_calls"])
        for t in shown["tools"]
    }
    assert tools in (None, calls)
    assert (shown["episodes"], shown["crashed_episodes"], shown["unjudged_episodes"]) == endings
    assert usage in (None, (shown["model_calls"], shown["input_tokens"], shown["output_tokens"]))
    (release,) = shown["releases"]
    assert release["success_rate"] == shown["successful_episodes"] == (None if endings[2] else 0)
    assert shown["findings"] == []


def test_a_call_with_spans_in_two_services_counts_once_with_its_caller(api):
    refund = TOOL | {"gen_ai.tool.name": "refund"}
    served = refund | {"mcp.method.name": "tools/call", "error.type": "tool_error"}
    server = request(span(4, 3, **served), span(5, 4, **TOOL), service="a server")
    api.post("/v1/traces", server, project="apart")
    assert summary(api, "apart", "a server")["executions"] == 2
    api.post(
        "/v1/traces", request(span(1, **AGENT), span(2, 1, **refund), span(3, 2)), project="apart"
    )
    steps = session(api, "apart", "ab" * 16)["steps"]
    assert [(s["tool_name"], s["success"]) for s in steps] == [("refund", False), ("t5", True)]
    idle = summary(api, "apart", "a server")
    assert (idle["executions"], idle["episodes"], idle["callers"]) == (0, 0, ["bot"])
    assert api.get("/api/v1/agents", project="apart")["items"] == ["bot", "a server"]


def test_outcomes_and_ratings_can_be_posted_later(api):
    own = {"project": "later", "agent": "bot"}
    api.post("/v1/traces", request(*SPANS[:3], *SPANS[4:]), project="later")
    ids = {call["tool_name"]: call["id"] for call in api.get("/executions", **own)["executions"]}
    api.post("/v1/traces", request(SPANS[3]), project="later")  # It began before all the others.
    answers = [
        api.post("/feedback", {"execution_id": ids["t7"], "rating": 2}, **own),
        api.post("/sessions/a/feedback", {"rating": 5}, **own),
        api.post("/sessions/a/finalize", outcome="failure", **own),
        api.post("/sessions/a/finalize", key="once", outcome="success", **own),
        api.post("/sessions/typo/finalize", **own),
        api.post("/feedback", {"execution_id": 99, "rating": 2}, **own),
        api.post("/sessions/a/finalize", key="once", outcome="partial", **own),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 200, 404, 404, 409]
    first, second = (session(api, "later", name) for name in "ab")
    assert (first["outcome"], [step["rating"] for step in first["steps"]]) == ("success", [None, 5])
    assert second["steps"][0]["rating"] == 2


def test_the_command_chooses_a_project_and_an_agent_and_compares_two(api, cli):
    for service, outcome in (("new", "failure"), ("old", "success")):
        stated = AGENT | {"rlboard.outcome": outcome}
        spans = (span(1, trace=f"{n:02x}", **stated) for n in range(1, 31))
        api.post("/v1/traces", request(*spans, service=service), project="two")
    gate = ("agent", api.server.url, "--project", "two", "--fail-on", "release_regression")
    assert "--agent" in cli(*gate).err
    worse = cli(*gate, "--agent", "new", "--baseline", "old")
    assert (worse.code, "new is worse than old" in worse.out) == (1, True)
    assert cli(*gate, "--agent", "old", "--baseline", "new").code == 0


def largest_request():
    """As many bytes as the standard exporter sends at once, which do not pack."""
    traces, rng = TracesData(), random.Random(0)
    spans = traces.resource_spans.add().scope_spans.add().spans
    for _ in range(64):
        sent = spans.add(trace_id=rng.randbytes(16), span_id=rng.randbytes(8), name="find")
        sent.attributes.add(key="gen_ai.operation.name").value.string_value = "execute_tool"
        sent.attributes.add(key="picture").value.bytes_value = rng.randbytes((1 << 20) - 200)
    sent.attributes[-1].value.bytes_value += rng.randbytes((64 << 20) - traces.ByteSize())
    return traces.SerializeToString()


@pytest.mark.slow
def test_a_request_of_64_mib_is_stored_packed_or_not(api):
    body = largest_request()
    assert len(body) == 64 << 20
    for encoding, data in (("identity", body), ("gzip", gzip.compress(body, 0))):
        headers = {"Content-Type": PROTOBUF, "Content-Encoding": encoding}
        answer = api.send("POST", f"/v1/traces?project=large {encoding}", headers, data=data)
        assert answer.status_code == 200
        assert summary(api, f"large {encoding}", "unknown_service")["executions"] == 64


@pytest.mark.slow
def test_a_collectors_batch_of_many_spans_and_services_is_stored(api):
    traces = TracesData()
    for service in range(300):
        group = traces.resource_spans.add()
        group.resource.attributes.add(key="service.name").value.string_value = f"s{service}"
        spans = group.scope_spans.add().spans
        for number in range(1, 181):
            sent = spans.add(trace_id=b"t" * 16, span_id=number.to_bytes(8), name="find")
    sent.attributes.add(key="gen_ai.operation.name").value.string_value = "execute_tool"
    headers, body = {"Content-Type": PROTOBUF}, traces.SerializeToString()
    assert api.send("POST", "/v1/traces?project=all", headers, data=body).status_code == 200
    assert api.get("/api/v1/agents", project="all")["items"] == ["s299"]


def test_spans_that_come_before_a_services_first_agent_span_are_kept(api):
    root = span(1, status=2) | {"endTimeUnixNano": 1_700_000_009 * 10**9}
    api.post("/v1/traces", request(root), project="early")
    api.post("/v1/traces", request(span(2, 1)), project="early")
    assert api.get("/api/v1/agents", project="early")["items"] == []
    api.post("/v1/traces", request(span(3, 2, **TOOL)), project="early")
    assert session(api, "early", "ab" * 16)["outcome"] == "failure"


def test_a_busy_service_does_not_push_out_a_quiet_ones_early_spans(monkeypatch):
    monkeypatch.setattr("db.ingest.early_spans._MOST_SPANS", 10)
    early = EarlySpans()
    early.keep({"quiet": [{"n": 0}]})
    early.keep({"busy": [{"n": number} for number in range(100)]})
    assert [len(early.take(name)) for name in ("quiet", "busy", "busy")] == [1, 9, 0]
    early.keep({"quiet": [{"n": 0}]})
    monkeypatch.setattr("db.ingest.early_spans._SECONDS", -1)
    early.keep({})
    assert early.take("quiet") == []


@pytest.mark.slow
def test_a_session_fails_as_its_silence_lasts_and_until_its_end_arrives(api):
    ended = [span(1, trace=f"{n:02x}", **AGENT, **{"rlboard.outcome": "ok"}) for n in (1, 2, 3)]
    heard = time.time_ns() - 598 * 10**9
    call = span(2, 1, **TOOL) | {"startTimeUnixNano": heard, "endTimeUnixNano": heard}
    api.post("/v1/traces", request(*ended, call), project="killed")
    eventually(lambda: summary(api, "killed")["unended_episodes"] == 1)
    assert [summary(api, "killed")[key] for key in ("episodes", "successful_episodes")] == [4, 3]
    api.post("/v1/traces", request(ended[0] | {"traceId": "ab" * 16}), project="killed")
    assert summary(api, "killed")["successful_episodes"] == 4


def test_a_gate_does_not_pass_on_outcomes_that_could_not_be_read(api, cli):
    assert "has no project" in cli("agent", api.server.url, "--project", "unread").err
    for service in ("new", "old"):
        stated = AGENT | {"rlboard.outcome": "great"}
        spans = (span(1, trace=f"{n:02x}", **stated) for n in range(1, 31))
        api.post("/v1/traces", request(*spans, service=service), project="unread")
    choice = ("--project", "unread", "--agent", "new", "--baseline", "old")
    outcome = cli("agent", api.server.url, *choice, "--fail-on", "release_regression")
    assert (outcome.code, "60 episodes could not be read" in outcome.err) == (2, True)


PRIVATE = "Ada Byron's card 4242 4242 4242 4242 (security code 456) was refused"
RETURNED = [
    (json.dumps({"error": PRIVATE}), "The tool returned an error."),
    (json.dumps({"error": {"type": "card_declined", "code": 402, "message": PRIVATE}}),
     ": card_declined, error code 402."),
    (json.dumps({"isError": True, "content": [{"type": "text", "text": f"HTTP 503: {PRIVATE}"}]}),
     ": error code 503."),
    (json.dumps({"success": False, "user": {"type": "Ada", "code": 456}}), "an error."),
    (f"PaymentError: {PRIVATE}", ": PaymentError."),
    ("Error: status code 4242 4242 4242 4242 of Ada", "an error."),
]  # fmt: skip


def test_with_content_off_a_returned_error_keeps_only_its_kind_and_code(api):
    calls = [
        span(number, 99, **TOOL, **{"gen_ai.tool.call.result": result})
        for number, (result, _) in enumerate(RETURNED, 1)
    ]
    copied = span(20, 99, **TOOL, **{"error.type": "tool_error"})
    raised = span(21, 99, **TOOL)
    calls.append(copied | {"status": {"code": 2, "message": PRIVATE}})
    calls.append(raised | {"status": {"code": 2, "message": "No 4242424242424242 for a@b.org"}})
    api.post("/v1/traces", request(*calls), project="private")
    errors = [step["error"] for step in session(api, "private", "ab" * 16)["steps"]]
    endings = [*(ending for _, ending in RETURNED), "an error.", "No # for #"]
    assert [error[-len(end) :] for error, end in zip(errors, endings, strict=True)] == endings
    assert not any(secret in str(errors) for secret in ("Ada", "4242", "456"))
