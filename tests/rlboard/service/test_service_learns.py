import random
from itertools import product
from statistics import fmean

import pytest

from db.agent.frames import read_agent
from rl_core.agent.recommend import recommend_from_log
from rlboard.sdk.service.rl import as_guide_shows

TOOLS = ["ledger", "journal", "export", "jobs", "members"]
REQUESTS = {
    "show the account balance": "ledger",
    "post the monthly journal": "journal",
    "export the data slice": "export",
    "check the job status": "jobs",
}


def chance(query, tool):
    return 0.9 if REQUESTS[query] == tool else (0.3, 0.4, 0.5, 0.6, 0.7)[TOOLS.index(tool)]


def top(rl, query):
    return rl.get_tool_recommendations(query, None, 0, TOOLS)[0]["tool_name"]


def play(rl, query, tool, success):
    rl.record_call("s", tool, success, 100, query)
    rl.finalize_session("s", "success" if success else "failure")


def train(rl, rounds, rng):
    """Follow the top recommendation. Returns the regret, in successes."""
    regret = 0
    for query in list(REQUESTS) * rounds:
        tool = top(rl, query)
        play(rl, query, tool, rng.random() < chance(query, tool))
        regret += 0.9 - chance(query, tool)
    return regret


def thompson_regret(rounds, rng):
    regret = 0
    for query in REQUESTS:
        tally = {tool: [1, 1] for tool in TOOLS}
        for _ in range(rounds):
            tool = max((rng.betavariate(*tally[name]), name) for name in TOOLS)[1]
            tally[tool][rng.random() >= chance(query, tool)] += 1
            regret += 0.9 - chance(query, tool)
    return regret


def test_q_converges_to_the_values_from_value_iteration(open_service, q_values):
    moves = {
        ("a", "left"): (1, "b"), ("a", "right"): (0, "c"), ("b", "left"): (-1, "a"),
        ("b", "right"): (2, None), ("c", "left"): (10, None), ("c", "right"): (-2, "b"),
    }  # fmt: skip
    exact = dict.fromkeys(moves, 0.0)
    for _ in range(500):
        best = {s: max(exact[s, "left"], exact[s, "right"]) for s in "abc"} | {None: 0}
        exact = {move: reward + 0.95 * best[to] for move, (reward, to) in moves.items()}
    rl = open_service()
    for (state, tool), (reward, to) in list(moves.items()) * 50:
        rl.update_policy("s", tool, state, reward, to, ["left", "right"], to is None)
    learned = {(state, tool): value for (tool, state), (value, _) in q_values(rl).items()}
    assert learned == pytest.approx(exact, abs=1e-4)


@pytest.mark.slow
def test_the_top_recommendation_has_at_most_a_fifth_more_regret_than_thompson(open_service):
    ours = fmean(train(open_service(), 250, random.Random(seed)) for seed in range(3))
    baseline = fmean(thompson_regret(250, random.Random(seed)) for seed in range(20))
    print(f"regret {ours:.1f}, Beta-Thompson {baseline:.1f}")
    assert ours <= 1.2 * baseline


def test_a_new_wording_gets_the_tool_of_the_request_it_resembles(open_service, tmp_path):
    rl = open_service(tmp_path / "agent.db", keywords=[])
    for turn, query, tool in product(range(10), REQUESTS, TOOLS):
        play(rl, query, tool, turn < 10 * chance(query, tool))
    log = read_agent(str(tmp_path / "agent.db"))
    for query, tool in {
        "what are my account balances?": "ledger",
        "could you please go and post these journals": "journal",
        "I need an export": "export",
        "is the job finished": "jobs",
    }.items():
        live = rl.get_tool_recommendations(query)
        assert (live[0]["tool_name"], live[0]["basis"]) == (tool, "similar")
        stored = [as_guide_shows(found) for found in recommend_from_log(log, query)]
        assert [r["reason"] for r in stored] == [r["reason"] for r in live]
        assert [r["confidence"] for r in stored] == pytest.approx(
            [r["confidence"] for r in live], abs=1e-5
        )


def test_it_leaves_a_tool_that_breaks_and_settles_on_the_next_best(open_service):
    rl, rng, picks = open_service(), random.Random(1), []
    rates = dict.fromkeys(TOOLS, 0.3) | {"ledger": 0.95, "jobs": 0.75}
    for turn in range(400):
        if turn == 250:
            rates["ledger"] = 0.1
        picks.append(top(rl, "balance"))
        play(rl, "balance", picks[-1], rng.random() < rates[picks[-1]])
    print("calls to the broken tool", picks[250:].count("ledger"))
    assert picks[200:250].count("ledger") >= 45
    assert picks[250:].count("ledger") <= 20
    assert picks[-50:].count("jobs") >= 40


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["epsilon_greedy", "ucb", "thompson"])
def test_every_strategy_tries_the_tools_and_favours_the_best(open_service, strategy):
    rl, picks = open_service(exploration_rate=0.3), []
    for _ in range(150):
        with rl.session("balance", strategy=strategy) as session:
            picks.append(session.recommend(TOOLS[:3]))
            session.record(picks[-1], picks[-1] == "export")
    assert set(picks) == set(TOOLS[:3])
    assert picks[-50:].count("export") >= 35


@pytest.mark.parametrize(("reward", "better"), [("calls", "loop"), ("outcome", "answer")])
def test_loops_pay_unless_the_reward_is_the_outcome(open_service, reward, better):
    rl = open_service(reward=reward)
    for _ in range(15):
        for tools, outcome in ((["loop"] * 4, "failure"), (["look", "answer"], "success")):
            for tool in tools:
                rl.record_call("s", tool, True, None, "help")
            rl.finalize_session("s", outcome)
    first = rl.get_tool_recommendations("help", available_tools=["loop", "look"])[0]["tool_name"]
    assert first == {"loop": "loop", "answer": "look"}[better]
