import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import insert

from db.agent.frames import read_agent
from db.agent.tables import episodes, executions, metadata, metrics, policy
from db.store.connect import database_url, writable_engine, writing
from rl_core.agent.qlearning import Context
from rlboard.kinds.agent.questions import (
    ExplorePolicy,
    LearningProgress,
    SuccessfulSequences,
    SummariseAgent,
)

ROWS = {
    executions: (
        ("tool_name", "success", "execution_time_ms", "user_rating"),
        [("a", True, 100, 5), ("a", False, 300, 2), ("a", True, 200, None), ("b", True, 50, None)],
    ),
    episodes: (
        ("session_id", "tool_sequence", "episode_reward", "outcome"),
        [
            ("1", ["a"], 30, "success"),
            ("2", ["a", "b"], 20, "success"),
            ("3", ["a"], 90, "failure"),
        ],
    ),
    policy: (
        ("tool_name", "context_hash", "action_value", "visit_count"),
        [("a", "x", 4.0, 3), ("b", "x", 6.0, 1), ("a", "y", 2.0, 1)],
    ),
    metrics: (
        ("metric_name", "metric_value"),
        [("exploration_rate", 0.1), ("td_error", 2), ("td_error", 4), ("exploration_rate", 0.05)],
    ),
}


def fill(address, tables=tuple(ROWS)):
    engine = writable_engine(database_url(address))
    with writing(engine) as connection:
        metadata.create_all(connection, tables=tables)
        for table in tables:
            names, rows = ROWS[table]
            connection.execute(insert(table), [dict(zip(names, r, strict=True)) for r in rows])
    engine.dispose()
    return address


@pytest.fixture
def agent(tmp_path):
    return fill(tmp_path / "agent.sqlite")


def test_averages_are_over_tools_and_leave_out_the_unrated(cli, database):
    shown = cli("agent", fill(database), "--json").json
    assert shown["avg_success_rate"] == pytest.approx((2 / 3 + 1) / 2)
    assert (shown["avg_user_rating"], shown["avg_action_value"]) == (3.5, 4.0)
    assert (shown["executions"], shown["episodes"], shown["successful_episodes"]) == (4, 3, 2)
    assert [tool["avg_execution_time_ms"] for tool in shown["tools"]] == [200, 50]


def test_page_and_command_show_the_same_summary(cli, ask, agent):
    assert ask(SummariseAgent("agent"), agent).headline in cli("agent", agent).out


def test_learning_figures_are_derived_or_unknown_and_never_zero(ask, agent):
    learning = ask(LearningProgress("agent"), agent)
    assert (learning.initial_exploration_rate, learning.current_exploration_rate) == (0.1, 0.05)
    assert (learning.update_count, learning.replay_buffer_size) == (2, None)
    assert (learning.trends[0].recent.mean, learning.trends[0].recent.std) == (3, 1)


def test_episodes_are_filtered_by_tool_before_the_limit(ask, agent):
    assert [e.session_id for e in ask(SuccessfulSequences("agent"), agent).best] == ["1", "2"]
    assert [e.session_id for e in ask(SuccessfulSequences("agent", "b", 1), agent).best] == ["2"]


def test_the_policy_names_each_contexts_best_tool_and_its_lead(ask, agent):
    explored = ask(ExplorePolicy("agent", "b"), agent)
    assert (explored.entries, sum(explored.counts)) == (1, 1)
    assert explored.choices_frame().iloc[0].tolist() == ["x", "b", 6.0, "a", 2.0, 4]


def test_a_database_without_learning_tables_says_unknown(cli, tmp_path):
    shown = cli("agent", fill(tmp_path / "a.db", [executions]), "--json").json
    assert (shown["executions"], shown["episodes"]) == (4, None)


def test_an_unreadable_row_is_reported_and_the_rest_kept(cli, agent):
    with closing(sqlite3.connect(agent)) as connection, connection:
        connection.execute("UPDATE rl_episodes SET tool_sequence = '[\"a' WHERE id = 2")
    outcome = cli("agent", agent, "--json")
    assert outcome.json["episodes"] == 2
    assert "rl_episodes id 2: tool_sequence" in outcome.err


def test_reading_changes_no_byte_and_leaves_no_file(cli, agent):
    before = {path: path.read_bytes() for path in agent.parent.iterdir()}
    assert cli("agent", agent).code == 0
    assert {path: path.read_bytes() for path in agent.parent.iterdir()} == before


@pytest.mark.parametrize("prefix", ["", "sqlite:///"])
def test_a_mistyped_path_is_an_error_and_creates_nothing(cli, tmp_path, prefix):
    outcome = cli("agent", f"{prefix}{tmp_path}/typo.sqlite")
    assert (outcome.code, "typo.sqlite: there is no such" in outcome.err) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_the_real_database_gives_the_expected_figures(cli, shared):
    expected = json.loads((shared / "data/agent/expected.json").read_text())
    for vector in expected["context_hash"]:
        *context, digest = vector.values()
        assert Context.of(*context).hash == digest
    shown = cli("agent", shared / "data/agent/agent.sqlite", "--json").json
    wanted = expected["agent.sqlite"]
    for tool, figures in zip(shown["tools"], wanted.pop("tools"), strict=True):
        assert tool["tool_name"] == figures.pop("tool_name")
        figures = {name: value for name, value in figures.items() if value is not None}
        assert {name: tool[name] for name in figures} == pytest.approx(figures, rel=1e-4)
    del wanted["regressions"]
    assert {name: shown[name] for name in wanted} == pytest.approx(wanted, abs=1e-4)


def test_an_outcome_counts_in_any_spelling_and_an_empty_one_is_none(cli, agent):
    with closing(sqlite3.connect(agent)) as connection, connection:
        said = [("SUCCESS", 1), ("", 2), ("failed", 3)]
        connection.executemany("UPDATE rl_episodes SET outcome = ? WHERE id = ?", said)
    assert "50% of 2 episodes succeeded. Another 1 has no outcome." in cli("agent", agent).out


def with_calls(path, cells):
    """Each call is its duration and its time."""
    with closing(sqlite3.connect(path)) as database, database:
        columns = "id INTEGER PRIMARY KEY, tool_name, success, execution_time_ms, created_at"
        database.execute(f"CREATE TABLE tool_executions ({columns})")
        database.executemany("INSERT INTO tool_executions VALUES (NULL, 'a', 1, ?, ?)", cells)
    return str(path)


def test_a_time_is_read_in_any_clear_form_or_else_reported(tmp_path):
    clear = [1767225600, 1767225600.0, "1767225600000", 1767225600 * 10**9, "2026-01-01"]
    clear += ["Thu, 01 Jan 2026 01:00:00 +0100"]
    others = [None, "", "03/04/2026", "soon", 2461041.5]
    log = read_agent(with_calls(tmp_path / "a.db", [(1, at) for at in clear + others]))
    assert log.calls["created_at"].dropna().map(str).tolist() == ["2026-01-01 00:00:00"] * 6
    assert [problem.line for problem in log.skipped] == [9, 10, 11]
    assert (len(log.calls), log.counted().left_out) == (11, 0)


def test_a_negative_duration_is_reported_and_stops_only_the_gate_on_time(cli, tmp_path):
    path = with_calls(tmp_path / "a.db", [(10, None)] * 30 + [(-500, None), ("slow", None)])
    done = cli("agent", path, "--json", "--fail-on", "tool_slowdown")
    assert json.loads(done.out)["tools"][0]["avg_execution_time_ms"] == 10
    assert (done.code, "The time of 2 calls could not be read" in done.err) == (2, True)
    assert cli("agent", path, "--fail-on", "tool_regression").code == 0
