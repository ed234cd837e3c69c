"""Tool calls under the names that other programs give their columns."""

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
    assert all(said in outcome.err for said in ("duration_ms", "line 3: status", "line 4: status"))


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
