import asyncio
import json
import math
from contextlib import suppress
from types import SimpleNamespace

import pytest

import rlboard
from db.agent.frames import read_agent
from db.errors import InputError, StoreError
from rlboard import UnknownExecutionError, UnknownSessionError


def log(rl, tool="a", success=True, time_ms=1000, session="s"):
    return rl.feedback_service.log_execution(session, tool, {}, None, success, None, time_ms)


def test_the_guides_calls_answer_in_its_shapes(database):
    feedback = rlboard.init_feedback_service(database)
    rl = rlboard.init_rl_service(feedback, database)
    assert (rlboard.get_feedback_service(), rlboard.get_rl_service()) == (feedback, rl)
    key = rl.tool_selector.create_context_hash("get data", None, 0)
    assert rl.tool_selector.select_tool(key, ["a"])[0] == "a"
    for reward in (2, 4):
        log(rl)
        rl.update_policy("s", "a", key, reward)
    (newest, _) = feedback.get_recent_executions("a")
    assert newest.pop("created_at")[10] == "T"
    assert newest == {
        "id": 2, "session_id": "s", "tool_name": "a", "success": True,
        "execution_time_ms": 1000, "user_rating": None,
    }  # fmt: skip
    stats = json.loads(json.dumps(rl.get_learning_stats()))
    assert (stats["update_count"], stats["replay_buffer_size"]) == (2, 2)
    assert stats["reward_stats"] == {
        "count": 2,
        "mean": 3,
        "std": 1,
        "min": 2,
        "max": 4,
        "latest": 4,
    }
    assert stats["exploration_stats"] == {
        "current_exploration_rate": pytest.approx(0.0995), "initial_exploration_rate": 0.1,
        "total_selections": 1, "tool_selection_counts": {"a": 1},
    }  # fmt: skip
    error = rl.metrics_tracker.get_recent_metrics("td_error")[0]
    assert (error["value"], error["extra_data"]) == (pytest.approx(3.4), {"tool": "a"})
    (found,) = rl.get_tool_recommendations(user_query="get data")
    assert found["metrics"] == {"success_rate": 1, "avg_rating": None, "total_calls": 2}
    assert "3.0 over 2 visits in this context" in found["reason"]
    assert list(read_agent(database).calls["context_hash"]) == [key, key]
    rl.close()


def test_the_reward_is_the_guides_formula(rl):
    log(rl, time_ms=3500)
    fast = log(rl, time_ms=500)
    rl.feedback_service.add_user_feedback(fast, 5)
    assert rl.calculate_reward(fast) == pytest.approx(10 + 4 - 0.05 + 2)
    slow = {"tool_name": "a", "success": False, "execution_time_ms": 2000, "user_rating": 1}
    assert (
        rl.calculate_reward(slow)
        == rl.calculate_reward(SimpleNamespace(**slow))
        == pytest.approx(-9.2)
    )


def test_an_unrated_call_or_tool_is_not_zero_stars(rl):
    log(rl), log(rl, "b")
    rl.feedback_service.add_user_feedback(log(rl), 4)
    assert [m["avg_user_rating"] for m in rl.feedback_service.get_tool_metrics()] == [4, None]


def test_the_value_learned_in_the_context_decides_over_the_overall_record(rl):
    for _ in range(10):
        log(rl, "a"), log(rl, "b", success=False)
    key = rl.tool_selector.create_context_hash("report")
    for _ in range(5):
        rl.update_policy("other", "a", key, 2)
        rl.update_policy("other", "b", key, 9)
    first, second = rl.get_tool_recommendations("report")
    assert (first["tool_name"], first["confidence"] + second["confidence"]) == (
        "b",
        pytest.approx(1),
    )
    assert rl.get_tool_confidence("b", key) == first["confidence"] > 0.9


def test_a_rating_reaches_the_q_value_once_and_a_new_one_replaces_it(rl, q_values):
    call = log(rl)
    rl.update_policy("s", "a", "c", 10)
    for rating, reward in ((5, 14), (5, 14), (1, 6)):
        rl.feedback_service.add_user_feedback(call, rating)
        assert q_values(rl)["a", "c"] == (pytest.approx(0.3 * reward), 1)


def test_a_late_rating_leaves_the_value_that_a_prompt_one_would_have(open_service, q_values):
    rl = open_service()
    first, _ = log(rl), log(rl)
    rl.update_policy("s", "a", "c", 10, execution_id=first)
    rl.update_policy("s", "a", "c", -5)
    rl.feedback_service.add_user_feedback(first, 1)
    assert q_values(rl)["a", "c"][0] == pytest.approx(0.7 * 0.3 * 6 + 0.3 * -5)
    with pytest.raises(InputError, match="already updated"):
        rl.update_policy("s", "a", "c", 10, execution_id=first)


def test_an_episodes_end_has_no_future_value(rl, q_values):
    rl.update_policy("s", "a", "next", 10)
    rl.update_policy("s", "a", "goes on", 1, "next")
    rl.update_policy("s", "a", "ends", 1, "next", is_terminal=True)
    values = q_values(rl)
    assert values["a", "goes on"][0] == pytest.approx(0.3 * (1 + 0.95 * 3))
    assert values["a", "ends"][0] == pytest.approx(0.3)


def test_finalizing_takes_back_the_future_of_the_last_call(rl, q_values):
    selector = rl.tool_selector
    rl.update_policy("other", "b", selector.create_context_hash("q", "a", 1), 10)
    rl.record_call("s", "a", True, None, "q")
    cell = ("a", selector.create_context_hash("q"))
    assert q_values(rl)[cell][0] == pytest.approx(0.3 * (10 + 0.95 * 3))
    rl.finalize_session("s")
    assert q_values(rl)[cell] == (pytest.approx(3), 1)


def test_replay_moves_the_value_but_adds_no_visit(rl, q_values):
    for _ in range(40):
        rl.update_policy("s", "a", f"c{_ % 20}", 10)
    values = q_values(rl).values()
    assert {visits for _, visits in values} == {2}
    assert sum(math.log(1 - value / 10, 0.7) for value, _ in values) == pytest.approx(40 + 32)


def test_episodes_are_filtered_by_tool_before_the_limit(rl):
    for reward in range(10):
        rl.log_episode("s", ["é%"] if reward < 2 else ["é%x"], reward)
    rl.log_episode("s", ["é%"], 99, "failure")
    assert [e["episode_reward"] for e in rl.get_successful_sequences("é%", limit=1)] == [1]


def test_the_tool_that_paid_after_the_recent_ones_is_recommended(rl):
    for _ in range(2):
        rl.log_episode("s", ["a", "b", "c"], 30)
        rl.log_episode("s", ["b", "d"], 4, "partial")
    found = rl.get_sequence_recommendations(["a", "b"], ["d", "c", "e"])
    scores = [(entry["tool_name"], entry["sequence_score"]) for entry in found]
    assert scores == [("c", pytest.approx(4 + 4 + 0.04)), ("d", pytest.approx(0.8 + 0.04))]


def test_a_database_error_is_reported(rl):
    with rl.feedback_service.database.write() as sql:
        sql.run("DROP TABLE rl_metrics")
    for call in (rl.get_learning_stats, lambda: rl.record_call("s", "a", True, 1)):
        with pytest.raises(StoreError, match="rl_metrics"):
            call()
    assert rl.feedback_service.get_recent_executions() == []


def test_bad_input_is_refused_and_stores_nothing(rl):
    call, rate = log(rl), rl.feedback_service.add_user_feedback
    for rating in (0, 6, 4.5, "5", True, None):
        with pytest.raises(InputError, match="1 to 5"):
            rate(call, rating)
    for unknown in (99, 2**40, 2**70):
        with pytest.raises(UnknownExecutionError, match=str(unknown)):
            rate(unknown, 3)
    with pytest.raises(InputError, match="negative"):
        log(rl, time_ms=-1)
    for reward in (math.nan, math.inf):
        with pytest.raises(InputError, match="finite"):
            rl.update_policy("s", "a", "c", reward)
        with pytest.raises(InputError, match="finite"):
            rl.log_episode("s", ["a"], reward)
    with pytest.raises(UnknownSessionError):
        rl.finalize_session("nobody")
    with pytest.raises(InputError, match="success, partial, failure"):
        rl.finalize_session("s", "done")
    assert [c["user_rating"] for c in rl.feedback_service.get_recent_executions()] == [None]
    assert rl.get_learning_stats()["update_count"] == 0


@pytest.mark.parametrize(
    "setting", [{"learning_rate": 2}, {"reward": "luck"}, {"ucb_c": math.nan}, {"rate": 1}]
)
def test_a_bad_setting_is_refused_by_name(open_service, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        open_service(**setting)


def test_whatever_a_tool_returns_can_be_logged(rl):
    odd = {(1, 2): math.nan, "set": {1}, "nul": "\0"}
    rl.record_call("s", "a", False, 1, "q\0 100%?", "bad\0\ud800", arguments=odd, result=object())
    assert len(rl.feedback_service.get_recent_executions()) == 1


def test_a_session_times_records_rates_and_closes(open_service, tmp_path):
    rl = open_service(tmp_path / "agent.db")
    with suppress(ZeroDivisionError), rl.session("divide") as session:
        assert asyncio.run(session.acall("wait", asyncio.sleep, 0.01, "done")) == "done"
        session.rate(5)
        session.call("divide", divmod, 1, 0)
        pytest.fail("The tool's exception was swallowed.")
    stored = read_agent(str(tmp_path / "agent.db"))
    assert list(stored.calls["success"]) == [True, False]
    assert stored.calls["execution_time_ms"][0] >= 9
    assert stored.calls["error_message"][1].startswith("ZeroDivisionError")
    (episode,) = stored.episodes.itertuples()
    assert (episode.tool_sequence, episode.outcome) == (("wait", "divide"), "failure")
    assert episode.episode_reward == pytest.approx(14 - 5, abs=0.5)


def test_switched_off_it_logs_but_learns_nothing(open_service, monkeypatch, q_values):
    monkeypatch.setenv("RL_ENABLED", "false")
    rl = open_service()
    with rl.session("q") as session:
        session.record(session.recommend(["a"]), True)
        session.rate(5)
    rl.update_policy("s", "a", "c", 1)
    assert (rl.enabled, q_values(rl), rl.metrics_tracker.get_recent_metrics()) == (False, {}, [])
    assert rl.get_successful_sequences()[0]["episode_reward"] == 14


def test_the_keyword_list_is_a_setting(open_service, monkeypatch):
    monkeypatch.setenv("RL_KEYWORDS", "Invoice, refund")
    selector = open_service().tool_selector
    context = selector.remembered(selector.create_context_hash("a b c d e INVOICES data"))
    assert context.keywords == (*"abcde", "invoice")


def test_context_hashes_match_the_fccs_agents(open_service, shared):
    selector = open_service().tool_selector
    for case in json.loads((shared / "data/agent/expected.json").read_text())["context_hash"]:
        expected = case.pop("hash")
        assert selector.create_context_hash(**case) == expected
