"""Tool calls under the names that other programs give their columns."""

import json

import pandas as pd
import pytest

WORKED = [True, True, True, False]


@pytest.mark.parametrize(
    "columns",
    [
        {"sessionId": "s", "toolName": "t", "success": WORKED, "executionTimeMs": 250},
        {"thread_id": "s", "tool": "t", "isError": [not w for w in WORKED], "duration_s": 0.25},
        {
            "run_id": "s",
            "tool": "t",
            "status": ["ok", "Completed", "success", "timeout"],
            "elapsed_ms": 250,
        },
        {
            "session": "s",
            "function_name": "t",
            "status": [200, 201, 200, 503],
            "latency_seconds": 0.25,
        },
    ],
)
def test_success_and_time_are_found(cli, tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "calls.csv", index=False)
    (tool,) = cli("agent", tmp_path / "calls.csv", "--json").json["tools"]
    assert (tool["total_calls"], tool["success_rate"], tool["avg_execution_time_ms"]) == (
        4,
        0.75,
        250,
    )


def test_a_time_with_no_unit_and_a_status_that_could_mean_either_are_not_guessed(cli, tmp_path):
    columns = {"session": "s", "tool": "t", "status": ["ok", "0", "running"], "duration": 3}
    pd.DataFrame(columns).to_csv(tmp_path / "calls.csv", index=False)
    outcome = cli("agent", tmp_path / "calls.csv", "--json")
    (tool,) = outcome.json["tools"]
    assert (tool["total_calls"], tool["avg_execution_time_ms"]) == (1, None)
    assert all(
        said in outcome.err for said in ("--column time_ms=", "line 3: status", "line 4: status")
    )


def test_calls_need_no_session_unless_they_could_be_a_training_log(cli, tmp_path):
    calls = pd.DataFrame({"tool_name": "t", "success": WORKED})
    calls.to_csv(tmp_path / "calls.csv", index=False)
    calls.assign(reward=[1, 2, 3, 6]).to_csv(tmp_path / "log.csv", index=False)
    outcome = cli("agent", tmp_path / "calls.csv", "--json")
    (tool,) = outcome.json["tools"]
    assert (tool["total_calls"], tool["success_rate"]) == (4, 0.75)
    assert "no column names a session" in outcome.err
    assert "line" not in outcome.err
    assert [run["mean"] for run in cli("curve", tmp_path, "--json").json["runs"]] == [3]


def events(kind, *more, **fields):
    return [{"event": kind, "tool": "t", **fields, **each} for each in more or [{}]]


LOGS = {
    "error beside ok": [
        {"tool": "t", "status": "ok", "error": e} for e in (None, "", False, "no!")
    ],
    "error alone": [{"tool": "t", "error": e} for e in (None, None, None, {"detail": "gone"})],
    "result alone": [{"tool": "t", "output": o} for o in ({"n": 1}, "a", [], {"isError": True})],
    "only failures are marked": [{"tool": "t"}] * 3 + [{"tool": "t", "is_error": True}],
    "exit codes": [{"tool": "t", "step": n, "exit_code": c} for n, c in enumerate((0, 0, 0, 2))],
    "outcome of each call": [{"tool": "t", "outcome": o} for o in ("ok", "ok", "ok", "error")],
    "an envelope": [{"type": "tool.result", "data": {"toolName": "t", "ok": w}} for w in WORKED],
    "starts and ends": [
        *events("tool_start") * 4,
        *events("tool_end") * 3,
        *events("tool_error", error="no"),
        {"event": "llm_call", "status": "ok", "session": "s"},
    ],
    "results by id": [
        *({"type": "tool_call", "name": "t", "call_id": n} for n in range(4)),
        *({"type": "tool_result", "call_id": n, "is_error": n == 3} for n in range(4)),
    ],
    "results in order": [
        row for w in WORKED for row in (*events("tool_call"), {"event": "tool_result", "ok": w})
    ],
    "a status in the result": [
        {"tool": {"name": "t"}, "result": {"status": "ok" if w else "failed"}} for w in WORKED
    ],
    "spans in a log's own words": [
        {"trace_id": "a", "type": "tool", "name": "t", "status": "ok" if w else "timeout"}
        for w in WORKED
    ],
    "two tools' spans": [
        *[{"traceId": "a", "type": "TOOL", "name": "t", "level": "DEFAULT"}] * 3,
        {"trace_id": "b", "span_kind": "TOOL", "name": "t", "status_code": "ERROR"},
    ],
    "statuses by id": [
        {"tool": "t", "call_id": n, "status": status}
        for n, last in enumerate(("ok", "ok", "ok", "tool_error"))
        for status in ("running", last)
    ],
    "a type that is no event": [
        *[{"type": "read", "tool": "t"}] * 3,
        {"type": "write", "tool": "t", "error": "gone"},
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_read_as_people_write_it(cli, tmp_path, name):
    (tmp_path / "log.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in LOGS[name]))
    (tool,) = cli("agent", tmp_path / "log.jsonl", "--json").json["tools"]
    assert (tool["tool_name"], tool["total_calls"], tool["success_rate"]) == ("t", 4, 0.75)


def test_a_call_with_no_result_is_pointed_out_and_a_log_with_no_verdicts_is_refused(cli, tmp_path):
    path = tmp_path / "log.csv"
    pd.DataFrame(events("tool_start") * 2 + events("tool_end", ok=True)).to_csv(path, index=False)
    assert "began and have no result: 1" in cli("agent", path).err
    pd.DataFrame(events("tool_call") * 2).to_csv(path, index=False)
    assert "nothing in it shows whether a call failed" in cli("agent", path).err


def test_a_version_of_each_tool_is_no_release(cli, tmp_path):
    columns = {"session": list("aabb"), "tool": list("xyxy"), "ok": WORKED, "version": [1, 2] * 2}
    pd.DataFrame(columns).to_csv(tmp_path / "calls.csv", index=False)
    outcome = cli("agent", tmp_path / "calls.csv", "--json")
    assert (outcome.json["releases"], "not taken for the release" in outcome.err) == ([], True)


@pytest.mark.parametrize(
    ("result", "rate"),
    [
        ("[Erro ao executar t: falta um argumento]", 0.5),
        ('["Erro interno ao consultar o banco"]', 0.5),
        ("Erreur : fichier absent", 0.5),
        ("错误\uff1a没有文件", 0.5),
        ("❌ Error: no such file", 0.5),
        ("[Error] no such file", 0.5),
        ({"status": "erro", "mensagem": "Nada"}, 0.5),
        ("Error handling: a guide", 1),
        ("Erros comuns ao programar", 1),
        (["Error: one", "Error: two"], 1),
    ],
)
def test_a_result_may_announce_an_error_in_a_tag_or_another_language(cli, tmp_path, result, rate):
    rows = ({"session": "s", "tool": "t", "output": output} for output in ("4", result))
    (tmp_path / "calls.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tool,) = cli("agent", tmp_path / "calls.jsonl", "--json").json["tools"]
    assert tool["success_rate"] == rate


def test_a_tools_events_may_name_it_in_a_field_of_any_name(cli, tmp_path):
    rows = []
    for n, tool in enumerate(["book_table", "book_table", "cancel_booking", "book_table"]):
        result = {"status": "success" if WORKED[n] else "error"}
        rows += [
            {"event_type": "classified", "payload": {"intent": tool, "reason": "low_confidence"}},
            {"event_type": "classified", "payload": {"intent": tool}},
            {"event_type": "tool_call", "payload": {"intent": tool, "fields": {"id": n}}},
            {"event_type": "tool_result", "payload": {"intent": tool, "result": result}},
        ]
    (tmp_path / "calls.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    outcome = cli("agent", tmp_path / "calls.jsonl", "--json")
    assert "have no result" not in outcome.err
    assert "calls: calls" in cli("describe", tmp_path / "calls.jsonl").out
    tools = outcome.json["tools"]
    rates = {t["tool_name"]: (t["total_calls"], round(t["success_rate"], 2)) for t in tools}
    assert rates == {"book_table": (3, 0.67), "cancel_booking": (1, 1)}


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_calls_whose_results_name_no_tool_have_not_hung(cli, tmp_path):
    def start(tool, hour):
        return {"event": "tool_start", "tool": tool, "ts": f"2025-01-01T{hour:02}:00:00"}

    def end(hour):
        return {"event": "tool_end", "output": "fine", "ts": f"2025-01-01T{hour:02}:00:01"}

    rows = [start("add", 1), start("edit", 1), end(1), end(1)]
    for hour in range(2, 6):
        rows += [start("read", hour), end(hour)]
    tools = cli("agent", write(tmp_path / "calls.jsonl", rows), "--json").json["tools"]
    assert {tool["tool_name"]: tool["success_rate"] for tool in tools} == {"read": 1}


def test_errors_of_other_events_do_not_show_that_calls_succeeded(cli, tmp_path):
    rows = [{"type": "tool_call", "tool": "read"}, {"type": "error", "error": "No account"}] * 4
    said = cli("agent", write(tmp_path / "calls.jsonl", rows)).out
    assert "does not say whether they succeeded" in said


@pytest.mark.parametrize("stray", ["search.", "Search", "sea rch"])
def test_a_tool_that_is_spelled_in_two_ways_is_pointed_out(cli, tmp_path, stray):
    rows = [{"tool": tool, "success": True} for tool in ("search", stray)]
    said = cli("agent", write(tmp_path / "calls.jsonl", rows))
    assert "count as different tools" in said.out + said.err
