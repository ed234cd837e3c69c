import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from db.agent.frames import read_agent
from db.agent.tables import metadata
from db.store.connect import database_url, writable_engine, writing
from rl_core.agent.qlearning import Context
from rl_core.agent.recommend import recommend_from_log

WRITER = """
import os, sys
from rlboard import RLService
rl = RLService.from_url(sys.argv[1], learning_rate=0.01, batch_size=0)
print(flush=True)
sys.stdin.read()
for turn in range(40):
    with rl.session("same") as session:
        session.record(session.recommend(["a"]), True)
        session.rate(5)
os._exit(0)
"""


@pytest.mark.slow
def test_four_processes_lose_no_call_and_no_update(database, open_service):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, database], **pipes) for _ in "1234"]
    for writer in writers:
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 4
    log = read_agent(database)
    (cell,) = log.policy.itertuples()
    assert (len(log.calls), len(log.episodes), cell.visit_count) == (160, 160, 160)
    assert cell.action_value == pytest.approx(14 * (1 - 0.99**160))
    assert (log.counters["update_count"], log.counters["total_selections"]) == (160, 160)
    assert log.counters["exploration_rate"] == pytest.approx(0.1 * 0.995**160)
    (found,) = open_service(database).get_tool_recommendations("same")
    assert found["metrics"] == {"success_rate": 1, "avg_rating": 5, "total_calls": 160}


@pytest.mark.slow
def test_counters_settings_and_the_replay_buffer_survive_a_restart(database, open_service):
    first = open_service(database, learning_rate=0.5, batch_size=8, replay_buffer_size=8)
    first.tool_selector.select_tool("c", ["a"])
    for _ in range(9):
        first.update_policy("s", "a", "c", 1)
    second = open_service(database)
    assert second.get_learning_stats() == first.get_learning_stats()
    second.update_policy("s", "a", "c", 1)
    assert second.metrics_tracker.get_metric_summary("batch_avg_td_error")["count"] == 1
    assert read_agent(database).counters == {
        "exploration_rate": pytest.approx(0.0995), "initial_exploration_rate": 0.1,
        "total_selections": 1, "update_count": 10, "replay_buffer_size": 8,
        "learning_rate": 0.5, "discount_factor": 0.95, "min_samples": 3,
    }  # fmt: skip


def test_two_replicas_share_a_session_and_close_it_once(database, open_service):
    one, other = open_service(database), open_service(database)
    one.record_call("s", "a", True, None, "find it")
    other.record_call("s", "b", False, 1000)
    closed, again = one.finalize_session("s", "partial"), other.finalize_session("s", "success")
    assert (closed["tool_sequence"], closed["episode_reward"]) == (["a", "b"], pytest.approx(4.9))
    assert again == closed | {"already_finalized": True} != closed
    one.record_call("s", "c", True, None)
    assert other.finalize_session("s")["tool_sequence"] == ["c"]
    assert Context(("find", "it"), "a", 1) in read_agent(database).contexts.values()


@pytest.fixture
def fccs(tmp_path):
    """Only the FCCS agent's tables, with its roll-up missing a tool."""
    path, key = tmp_path / "fccs.db", Context.of("get data").hash
    engine = writable_engine(database_url(path))
    with writing(engine) as connection:
        theirs = [t for name, t in metadata.tables.items() if not name.startswith("rlboard")]
        metadata.create_all(connection, tables=theirs)
        for statement in (
            "tool_executions (session_id, tool_name, success, created_at) "
            "VALUES ('old', 'a', 1, '2025-01-01 10:00:00')",
            "rl_episodes VALUES (1, 'old', 10, '[\"a\"]', 'success', '2025-01-01 10:01:00')",
            f"rl_policy VALUES (1, 'a', '{key}', 2, 9, NULL), (2, 'b', '{key}', 8, 9, NULL)",
            "rl_metrics VALUES (1, NULL, 'td_error', 1, NULL), "
            "(2, NULL, 'exploration_rate', 0.04, NULL)",
        ):
            connection.exec_driver_sql(f"INSERT INTO {statement}")
    engine.dispose()
    return path


def layout(path):
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT sql FROM sqlite_master WHERE tbl_name NOT LIKE 'rlboard%' ORDER BY name"
        return connection.execute(query).fetchall()


def test_hashes_alone_are_enough_to_recommend(fccs):
    first, _ = recommend_from_log(read_agent(str(fccs)), "Get  data")
    assert (first.tool_name, first.value, first.basis) == ("b", 8, "context")


def test_an_fccs_database_keeps_its_layout_and_carries_on(fccs, open_service, q_values):
    before, rl = layout(fccs), open_service(fccs)
    assert rl.finalize_session("old")["already_finalized"]
    rl.record_call("new", "b", True, None, "get data")
    assert q_values(rl)["b", Context.of("get data").hash] == (pytest.approx(8.6), 10)
    stats = rl.get_learning_stats()
    assert stats["update_count"] == 2
    assert stats["exploration_stats"]["current_exploration_rate"] == 0.04
    assert [r["metrics"]["total_calls"] for r in rl.get_tool_recommendations("get data")] == [1, 1]
    assert layout(fccs) == before


@pytest.mark.slow
def test_a_database_that_the_fccs_agent_wrote_carries_on(shared, tmp_path, open_service):
    path = shutil.copyfile(shared / "data/agent/agent.sqlite", tmp_path / "agent.sqlite")
    before, rl = layout(path), open_service(path)
    for _ in range(40):
        with rl.session("export data") as session:
            session.record("export_data_slice", True, 900)
    log = read_agent(str(path))
    assert (len(log.calls), len(log.episodes), layout(path)) == (1688, 740, before)
