from dataclasses import replace

import pytest

from rl_core.agent.offline import NO_CONTEXTS, Recipe
from rl_core.agent.qlearning import REWARDS, QLearning, RewardWeights
from rlboard import RLService
from rlboard.kinds.agent.questions import (
    CurrentRecipe,
    ExplorePolicy,
    Recommend,
    ReplayWith,
    SummariseAgent,
)


def calls(folder, header, rows):
    path = folder / "calls.csv"
    path.write_text("\n".join([f"session_id,tool_name,success,{header}", *rows]) + "\n")
    return path


def test_a_table_of_calls_gives_the_values_worked_out_by_hand(ask, tmp_path):
    path = calls(tmp_path, "outcome", ["s,find,true,success", "s,send,false,success"])
    policy = ask(ExplorePolicy("calls"), path)
    send = 0.3 * -5
    values = {entry.tool_name: entry.action_value for entry in policy.top}
    assert values == pytest.approx({"send": send, "find": 0.3 * (10 + 0.95 * send)})
    assert (policy.seen_once, policy.top[1].context) == (2, "call 2, after find")
    assert NO_CONTEXTS in policy.notes


def test_queries_in_the_log_become_contexts_and_decide_the_recommendation(ask, tmp_path):
    right = {"refund order": "refund", "track parcel": "track"}
    rows = [
        f"{query}{tool}{n},{tool},{tool == best},{query}"
        for n in range(20)
        for query, best in right.items()
        for tool in right.values()
    ]
    path = calls(tmp_path, "query", rows)
    assert NO_CONTEXTS not in ask(ExplorePolicy("calls"), path).notes
    for query, best in right.items():
        assert ask(Recommend("calls", query), path)[0].tool_name == best


@pytest.fixture
def loops_pay(tmp_path):
    """Going in circles fails, but earns more than answering at once."""
    solved = [f"a{n},answer,true,success" for n in range(30)]
    circling = [f"b{n},think,true,failure" for n in range(30) for _ in range(3)]
    return calls(tmp_path, "outcome", solved + circling)


def test_the_same_settings_change_nothing(ask, loops_pay):
    result = ask(ReplayWith("calls"), loops_pay)
    assert (result.contested, result.changed, result.failed) == (1, 0, (30, 30))


def test_rewarding_the_outcome_changes_the_choice_and_not_the_file(ask, loops_pay):
    before = loops_pay.read_bytes()
    result = ask(ReplayWith("calls", Recipe(outcome=20)), loops_pay)
    assert [(switch.before, switch.after) for switch in result.switches] == [("think", "answer")]
    assert (result.solved, result.failed, result.share_of_calls) == ((10, 30), (30, 10), 0.5)
    assert loops_pay.read_bytes() == before


def test_without_discount_a_value_is_just_the_calls_own_reward(ask, loops_pay):
    recipe = Recipe(replace(RewardWeights(), success=4), QLearning(1.0, 0.0))
    assert {shift.after for shift in ask(ReplayWith("calls", recipe), loops_pay).shifts} == {4}


def test_import_copies_a_table_into_the_store_and_says_what_it_read(cli, loops_pay):
    (dataset,) = cli("import", loops_pay, "--json").json["datasets"]
    assert (dataset["area"], dataset["records"]) == ("Agent", 120)
    assert "120" in cli("import", loops_pay).out
    assert cli("import", loops_pay.with_name("typo.csv")).code == 2


@pytest.fixture
def paid_by_outcome(tmp_path):
    service = RLService.from_url(f"sqlite:///{tmp_path}/bot.sqlite", reward="outcome")
    for n in range(12):
        with service.session("refund") as session:
            for _ in range(n % 4):
                session.record("think", True, 100)
            session.close("failure" if n % 3 else "success")
    yield service, tmp_path / "bot.sqlite"
    service.close()


def test_what_if_starts_from_the_stored_reward_and_agrees_with_outcomes(ask, paid_by_outcome):
    path = paid_by_outcome[1]
    now = ask(CurrentRecipe("bot"), path)
    result, summary = ask(ReplayWith("bot", now), path), ask(SummariseAgent("bot"), path)
    recorded = [group.mean_reward for group in summary.outcomes]
    assert (now.weights, result.notes) == (REWARDS["outcome"], ())
    assert [result.solved[0], result.failed[0]] == pytest.approx(recorded)
    assert recorded == pytest.approx([10 - 1.5 * 0.11, -5 - 1.5 * 0.11])


def test_what_if_says_why_it_differs_from_the_recorded_rewards(ask, paid_by_outcome):
    service, path = paid_by_outcome
    service.log_episode("by hand", ["think"], 500.0, "success")
    assert "Outcomes tab shows what the agent recorded" in ask(ReplayWith("bot"), path).notes[0]


def test_a_recommendation_names_the_visits_that_the_q_values_show(ask, loops_pay):
    assert "the latest 6 of 30 visits" in ask(Recommend("calls"), loops_pay)[0].reason


def test_an_agent_whose_sessions_called_no_tool_has_an_empty_policy(ask, tmp_path):
    path = calls(tmp_path, "outcome", ["s,,,failure"])
    assert (ask(ExplorePolicy("calls"), path).top, ask(Recommend("calls"), path)) == ((), ())
