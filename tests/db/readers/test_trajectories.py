"""Agents' trajectories, in each way that they are laid out in files."""

import json

import pytest

from db.decoding.decode import read_table
from rlboard.kinds.agent.questions import ShowSession, SummariseAgent
from rlboard.kinds.evals.questions import ItemTranscripts
from tests.trajectories import ASKED, CALLS, LISTS, anthropic, atif, openai, openhands, swe_agent


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    indent = None if path.suffix == ".jsonl" else 1
    path.write_text("".join(json.dumps(record, indent=indent) + "\n" for record in records))
    return path


def rates(summary):
    return {t["tool_name"]: (t["total_calls"], t["success_rate"]) for t in summary["tools"]}


THREE_SESSIONS = {"book": (6, 0.5), "search": (3, 1.0)}


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize("layout", ["rows", "nested", "files", "events"])
def test_every_layout_of_every_form_gives_the_same_tools(form, layout, cli, tmp_path):
    path = tmp_path / "logs"
    if layout == "rows":
        write(path / "all.jsonl", *({"id": n, "history": form()} for n in range(3)))
    elif layout == "nested":
        sessions = [{"id": n, "log": {"turns": form()}} for n in range(3)]
        path = write(path / "all.json", {"run": {"name": "x", "sessions": sessions}})
    elif layout == "files":
        for n in range(3):
            write(path / f"s{n}.json", form() if n else {"model": "m", "messages": form()})
    else:
        for n in range(3):
            write(path / f"s{n}.jsonl", *form())
    summary = cli("agent", path, "--json").json
    assert (rates(summary), summary["episodes"]) == (THREE_SESSIONS, 3)


def test_a_coding_agents_log_of_messages_is_read_past_its_other_records(cli, tmp_path):
    lines = [{"type": "summary", "summary": "Rooms"}]
    for session in "abc":
        lines += ({"type": m["role"], "sessionId": session, "message": m} for m in anthropic())
    summary = cli("agent", write(tmp_path / "log.jsonl", *lines), "--json").json
    assert (rates(summary), summary["episodes"]) == (THREE_SESSIONS, 3)


def test_swe_agent_has_a_task_a_time_and_an_ending_for_each_file(cli, tmp_path):
    for n, status in enumerate(["submitted", "submitted", "exit_cost"]):
        write(
            tmp_path / f"run/bug-{n}/bug-{n}.traj", swe_agent() | {"info": {"exit_status": status}}
        )
    summary = cli("agent", tmp_path / "run", "--json").json
    assert rates(summary) == THREE_SESSIONS
    assert summary["tools"][0]["median_time_ms"] == 500
    assert (summary["crashed_episodes"], summary["successful_episodes"]) == (1, None)


@pytest.mark.parametrize("lengths", [(1, 3, 5, 7), (7, 5, 3, 1)])
def test_a_log_of_requests_counts_each_call_once(cli, tmp_path, lengths):
    rows = [{"session_id": s, "messages": openai()[:n]} for s in "abc" for n in lengths]
    assert (
        rates(cli("agent", write(tmp_path / "log.jsonl", *rows), "--json").json) == THREE_SESSIONS
    )


def test_a_closing_call_counts_and_one_that_lost_its_result_is_left_out(cli, tmp_path):
    finish = {"role": "assistant", "tool_calls": [{"function": {"name": "finish"}}]}
    rows = [{"messages": [*openai(), finish]}, {"messages": openai()[:2]}]
    summary = cli("agent", write(tmp_path / "log.jsonl", *rows), "--json").json
    assert rates(summary) == {"book": (2, 0.5), "finish": (1, 1.0), "search": (1, 1.0)}
    assert summary["readings"][0]["left_out"] == 1


def test_the_order_of_tasks_in_a_file_is_no_regression_and_passes_no_gate(cli, tmp_path):
    rows = [{"messages": openai(CALLS[2:] if n < 150 else CALLS[1:2])} for n in range(300)]
    path = write(tmp_path / "log.jsonl", *rows)
    assert cli("agent", path, "--json").json["findings"] == []
    assert cli("agent", path, "--fail-on", "tool_regression").code == 2


def test_outcomes_come_from_a_flag_a_share_or_the_column_that_is_named(cli, tmp_path):
    rows = [{"id": n % 2, "reward": n / 3, "grade": n > 0, "messages": openai()} for n in range(4)]
    path = write(tmp_path / "log.jsonl", *rows)
    assert cli("agent", path, "--json").json["successful_episodes"] == 1
    stated = cli("agent", path, "--column", "outcome=grade", "--json").json
    assert (stated["successful_episodes"], stated["pass_k"]) == (3, [0.75, 0.5])
    write(path, *(row | {"reward": 7} for row in rows))
    assert cli("agent", path, "--json").json["successful_episodes"] is None


@pytest.fixture
def job(tmp_path):
    """One task is solved and failed. At another, the environment never started."""
    raised = {"exception_type": "EnvironmentStartTimeoutError", "exception_traceback": "File x"}
    trials = {"a__1": (1, CALLS), "a__2": (0, CALLS[1:2]), "b__1": (None, None)}
    for name, (reward, calls) in trials.items():
        folder = tmp_path / "job" / name
        result = {"task_name": name[0], "trial_name": name, "agent_info": {"name": "desk"}}
        judged = {"verifier_result": {"rewards": {"reward": reward}}}
        write(folder / "result.json", result | (judged if calls else {"exception_info": raised}))
        write(folder / "config.json", {})
        (folder / "agent").mkdir()
        (folder / "trial.log").touch()
        if calls:
            write(folder / "agent/trajectory.json", atif(calls))
    return tmp_path / "job"


def test_a_harbor_job_keeps_a_broken_trial_apart_in_the_command_and_the_store(job, cli, ask):
    printed, stored = cli("agent", job, "--json").json, ask(SummariseAgent("job"), job)
    assert (printed["episodes"], printed["executions"], printed["input_tokens"]) == (3, 4, 180)
    assert {g["outcome"]: g["episodes"] for g in printed["outcomes"]} == {
        "success": 1,
        "failure": 1,
    }
    assert stored.headline.startswith("50% of 2 episodes succeeded. Another 1 has no outcome.")
    failed = ask(ShowSession("job", "a__2"), job)
    assert (failed.others, failed.transcript.score) == ((("a__1", "success"),), 0)
    assert ask(ShowSession("job", "b__1"), job).transcript.stack == "File x"
    tries = ask(ItemTranscripts("Harbor", "desk", "a"), job)
    assert [(t.score, len(t.turns), t.turns[0].text) for t in tries] == [
        (1, 4, ASKED),
        (0, 2, ASKED),
    ]


@pytest.mark.parametrize("name", ["rows.jsonl", "nested.json", "events.jsonl"])
def test_a_session_is_fetched_whole_from_the_store(name, ask, tmp_path):
    rows = [
        {"session_id": "a", "history": openai()[:3]},
        {"session_id": "b", "history": openhands()},
    ]
    events = [{"session_id": row["session_id"]} | e for row in rows for e in row["history"]]
    records = {"rows.jsonl": rows, "nested.json": [{"x": {"y": rows}}], "events.jsonl": events}
    path = write(tmp_path / name, *records[name])
    shown = ask(ShowSession(path.stem, "b"), path).transcript
    assert [call.result for turn in shown.turns for call in turn.calls] == [c[2] for c in CALLS]
    assert len(shown.spans) == 3


def span(id, parent, name, start, end, **more):
    times = {
        "startTimeUnixNano": f"178000000{start}000000000",
        "endTimeUnixNano": f"178000000{end}000000000",
    }
    operation = {"key": "gen_ai.operation.name", "value": {"stringValue": name.split()[0]}}
    ids = {"traceId": "ab" * 16, "spanId": f"{id:016x}", "parentSpanId": f"{parent:016x}"}
    return ids | times | {"name": name, "attributes": [operation]} | more


@pytest.mark.parametrize("name", ["spans.jsonl", "spans.json"])
def test_otlp_in_a_file_gives_a_tree_of_spans_and_a_stack_trace(name, ask, tmp_path):
    stack = {"key": "exception.stacktrace", "value": {"stringValue": "File book.py"}}
    failed = {"status": {"code": 2}, "events": [{"name": "exception", "attributes": [stack]}]}
    spans = [
        span(3, 2, "execute_tool book", 2, 3, **failed),
        span(4, 1, "execute_tool search", 5, 6),
        span(2, 1, "invoke_agent helper", 1, 4),
        span(1, 0, "invoke_agent desk", 0, 9),
        span(5, 1, "execute_tool lost", 7, 8, spanId="not hex"),
    ]
    path = write(tmp_path / name, {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    summary = ask(SummariseAgent("spans"), path)
    assert (summary.executions, summary.success_rate, summary.skipped) == (2, 0.5, 1)
    shown = ask(ShowSession("spans", "ab" * 16), path).transcript
    assert [(s.name, s.depth, s.start_ms, s.failed) for s in shown.spans] == [
        ("invoke_agent desk", 0, 0, False),
        ("invoke_agent helper", 1, 1000, False),
        ("book", 2, 2000, True),
        ("search", 1, 5000, False),
    ]
    assert shown.stack == "File book.py"


@pytest.mark.parametrize("odd", ["plain", "é/\\u", "\ud83d", float("nan"), 1.5])
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_list_is_the_same_cell_in_a_long_line_and_in_a_short_one(odd, separators, tmp_path):
    listed = [{"role": "user", "content": 'a\n"b"', "more": [odd, None, True]}]
    lines = (json.dumps({"x": "x" * n, "m": listed}, separators=separators) for n in (1, 9000))
    (path := tmp_path / "log.jsonl").write_text("\n".join(lines) + "\n")
    expected = json.dumps(listed, ensure_ascii=False).replace("\ud83d", "\ufffd")
    assert read_table(path).cells["m"].to_pylist() == [expected] * 2


def test_lines_that_a_program_printed_before_its_events_are_skipped(cli, tmp_path):
    path = write(tmp_path / "log.jsonl", *openhands())
    path.write_text("Starting.\nSet TTY=1.\nLoading...\nReady.\n" + path.read_text() + "Bye.\n")
    assert cli("agent", path, "--json").json["executions"] == 3


def test_a_source_whose_calls_are_unknown_is_not_said_to_have_made_none(cli, job, tmp_path):
    for path in job.glob("*/agent/trajectory.json"):
        path.unlink()
    assert "none of its trials has" in cli("agent", job).err
    plain = span(1, 0, "GET /", 0, 1, attributes=[])
    path = write(tmp_path / "s.json", {"resourceSpans": [{"scopeSpans": [{"spans": [plain]}]}]})
    assert "none of its spans" in cli("agent", path).err
    plain["attributes"] = [{"key": "tool.name", "value": {"stringValue": "book"}}]
    write(path, {"resourceSpans": [{"scopeSpans": [{"spans": [plain]}]}]})
    assert rates(cli("agent", path, "--json").json) == {"book": (1, 1.0)}


def test_a_reply_that_is_only_a_tool_and_its_arguments_is_a_call(cli, tmp_path):
    messages = [{"role": "user", "content": "Begin."}]
    for result in ('{"room": 4}', '{"error": "No rooms"}'):
        messages += [
            {"role": "assistant", "content": '{"tool_name": "book", "arguments": {}}'},
            {"role": "user", "content": f"Result: {result}"},
        ]
    messages.append({"role": "assistant", "content": '{"name": "Ann", "room": 4}'})
    path = write(tmp_path / "log.jsonl", *({"conversation": messages} for _ in range(3)))
    assert rates(cli("agent", path, "--json").json) == {"book": (6, 0.5)}


@pytest.mark.parametrize("name", ["{}.json", "event-{:05}-ab12.json"])
def test_a_session_may_have_a_file_for_each_event(cli, ask, tmp_path, name):
    for session in "abc":
        folder = tmp_path / "sessions" / session
        for n, event in enumerate(openhands(), 7):
            write(folder / "events" / name.format(n), event)
        write(folder / "event_cache/0-25.json", openhands())
    summary = cli("agent", tmp_path / "sessions", "--json").json
    assert (rates(summary), summary["episodes"]) == (THREE_SESSIONS, 3)
    shown = ask(ShowSession("sessions", "b"), tmp_path)
    calls = [call for turn in shown.transcript.turns for call in turn.calls]
    assert [call.result is not None for call in calls] == [True] * 3


def test_sessions_without_a_time_stay_where_they_were_written(cli, tmp_path):
    sessions = []
    for n in range(200):
        has_failed = n % 10 == 0
        messages = openai([("search", {}, "timeout", has_failed)])
        sessions.append({"messages": messages, "created_at": None if has_failed else 1.78e9 + n})
    assert cli("agent", write(tmp_path / "a.jsonl", *sessions), "--json").json["findings"] == []


def test_requests_count_each_call_once_when_sessions_overlap_or_a_record_is_copied(cli, tmp_path):
    requests = [{"session_id": id, "messages": openai(CALLS[:n])} for n in (1, 2, 2) for id in "ab"]
    assert cli("agent", write(tmp_path / "a.jsonl", *requests), "--json").json["executions"] == 4


def test_a_step_that_is_like_the_last_still_counts(cli, tmp_path):
    steps = [{"session_id": "a", "messages": openai(CALLS[:1])[1:]}] * 3
    assert cli("agent", write(tmp_path / "a.jsonl", *steps), "--json").json["executions"] == 3


def test_the_version_of_a_gateway_in_a_file_of_spans_is_not_the_agents(cli, tmp_path):
    def service(name, version, *spans):
        said = {"service.name": name, "service.version": version}
        attributes = [{"key": key, "value": {"stringValue": said[key]}} for key in said]
        return {"resource": {"attributes": attributes}, "scopeSpans": [{"spans": spans}]}

    gateway = service("gateway", "7.0", span(1, 0, "POST /chat", 0, 9, attributes=[]))
    agent = service("bot", "1.4", span(2, 1, "execute_tool book", 1, 2))
    path = write(tmp_path / "spans.jsonl", {"resourceSpans": [gateway, agent]})
    assert [each["name"] for each in cli("agent", path, "--json").json["releases"]] == ["1.4"]
