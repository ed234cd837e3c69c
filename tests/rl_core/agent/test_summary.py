from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from rl_core.agent.changes import tool_history
from rl_core.agent.episodes import successful_sequences
from rl_core.agent.failures import errors_of, find_loops
from rl_core.agent.log import COLUMNS, AgentLog, Period
from rl_core.agent.sessions import find_sessions, session_of
from rl_core.agent.summary import summarise
from tests.agent_calls import calls_of


def with_episodes(outcomes, **columns):
    given = {"outcome": outcomes, "tool_sequence": [("t",)] * len(outcomes), **columns}
    episodes = pd.DataFrame(dict.fromkeys(COLUMNS["episodes"]) | given)
    return AgentLog(calls_of([True]), episodes)


def sessions(*spelled):
    """Each letter is a call, and a capital is one that failed."""
    letters = "".join(spelled)
    ids = [f"s{i}" for i, session in enumerate(spelled) for _ in session]
    return AgentLog(calls_of([c.islower() for c in letters], list(letters.lower()), session=ids))


def test_a_tool_has_a_wilson_interval_a_median_and_a_95th_percentile():
    (tool,) = summarise(AgentLog(calls_of([1, 1, 1, 1, 0] * 2, ms=np.arange(1.0, 11)))).tools
    assert (tool.success_lower, tool.success_upper) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert (tool.median_time_ms, tool.p95_time_ms) == pytest.approx((5.5, 9.55))


def test_the_headline_names_the_tool_that_broke_before_one_that_was_always_poor():
    calls = calls_of([0, 1] * 100 + [1] * 200 + [0] * 20, ["poor"] * 200 + ["broke"] * 220)
    assert summarise(AgentLog(calls)).headline.startswith("broke has been failing more since")


def test_a_range_cuts_the_figures_but_does_not_hide_an_older_fault():
    log = AgentLog(calls_of([True] * 1500 + [False] * 200))
    hour = summarise(log, Period(hours=1))
    assert (hour.executions, hour.findings[0].before) == (61, 1)
    first_day = summarise(log, Period(first="2026-01-01", last="2026-01-01"))
    assert (first_day.executions, first_day.findings) == (1440, ())
    assert summarise(log, Period(first="2027-01-01")).executions == 0


def test_pass_k_is_the_chance_that_k_tries_all_succeed():
    outcomes = ["success"] * 5 + ["failure"]
    summary = summarise(with_episodes(outcomes, task_id=list("aaabbb")))
    assert summary.pass_k == pytest.approx((5 / 6, (1 + 1 / 3) / 2, 1 / 2))
    assert summarise(with_episodes(outcomes, task_id=list("abcdef"))).pass_k is None


@pytest.mark.parametrize(("extra", "kinds"), [(20, ["reward_misaligned"]), (0.5, []), (-20, [])])
def test_reward_is_misaligned_when_failures_clearly_earn_more(extra, kinds):
    rewards = np.tile(np.arange(20.0), 2) + np.repeat([0, extra], 20)
    log = with_episodes(["success"] * 20 + ["failure"] * 20, episode_reward=rewards)
    assert [finding.kind for finding in summarise(log).findings] == kinds


def test_a_list_of_only_successes_or_no_outcomes_gives_no_success_rate():
    assert "%" not in summarise(with_episodes(["success"] * 9)).headline
    assert summarise(with_episodes([None] * 9)).successful_episodes is None


def test_errors_that_differ_in_numbers_and_ids_are_one_group():
    messages = [
        "Job 12 of ann_77 took 3.5s",
        "Job 123e4567-e89b-abcd-a456-426614174000 of bo@example.org took 1,200ms",
        "Not found",
        None,
    ]
    errors = errors_of(AgentLog(calls_of([False] * 4, error_message=messages)))
    counts = {group.message: group.calls for group in errors.groups}
    assert counts == {"Job # of # took #": 2, "Not found": 1, "": 1}
    assert errors.groups[0].example == messages[1]


def test_a_loop_is_three_rounds_within_one_session():
    found = find_loops(sessions("xAAAa", "ababab", "bababa", "cc", "cdcd", "xyzxyzxyz"))
    loops = {p.tools: (p.sessions, p.calls, p.failed_calls, p.most_rounds) for p in found.loops}
    assert loops == {("a",): (1, 4, 3, 4), ("a", "b"): (2, 12, 0, 3), tuple("xyz"): (1, 9, 0, 3)}
    assert (found.looping, found.sessions) == (4, 6)


def test_the_flow_counts_sessions_from_step_to_step_without_an_episode_table():
    flow = successful_sequences(sessions("ab", "ab", "a")).flow
    names = [node.name or node.kind for node in flow.nodes]
    links = {(names[a], names[b]): count for a, b, count in flow.links}
    assert links == {("a", "b"): 2, ("b", "end"): 2, ("a", "end"): 1}


def test_any_session_is_found_by_id_and_shown_in_order():
    log = sessions("a", "aBc", *["a"] * 1200)
    assert find_sessions(log, "s1").ids[0] == "s1"
    assert find_sessions(log, failing=True).ids == ("s1",)
    steps = [(step.tool_name, step.success) for step in session_of(log, "s1").steps]
    assert steps == [("a", True), ("b", False), ("c", True)]
    with pytest.raises(ValueError, match="no session 'typo'"):
        session_of(log, "typo")


@pytest.mark.parametrize("calls", [0, 30])
@pytest.mark.parametrize("episodes", [None, 0, 2])
@pytest.mark.parametrize("nothing", [None, np.nan])
def test_columns_that_are_all_empty_give_answers_without_them(calls, episodes, nothing):
    empty = ("session_id", "error_message", "execution_time_ms", "created_at", "user_rating")
    frame = calls_of([True, False] * 15).assign(**dict.fromkeys(empty, nothing)).head(calls)
    ended = None if episodes is None else with_episodes(["success"] * 2).episodes.head(episodes)
    log = AgentLog(frame, ended)
    summary = summarise(log, Period(hours=1))
    assert (summary.executions, summary.first_call, summary.findings) == (calls, None, ())
    assert "Mean rating" not in summary.to_frame()
    assert len(errors_of(AgentLog(frame)).to_frame()) == (calls > 0)
    assert not tool_history(frame, "t", ()).is_timed
    assert (find_loops(log).loops, find_sessions(log, "x").ids) == ((), ())
    assert len(successful_sequences(log, "t").best_frame()) == (episodes or 0)


def test_each_tools_figures_are_those_of_a_plain_group_by():
    rng = np.random.default_rng(0)
    calls = calls_of(rng.random(500) < 0.8).assign(
        tool_name=rng.choice(list("dcba"), 500),
        execution_time_ms=np.where(rng.random(500) < 0.2, np.nan, rng.lognormal(4, 1, 500)),
        user_rating=rng.choice([np.nan, 1, 5], 500),
    )
    tools = summarise(AgentLog(calls)).tools
    for tool, (name, own) in zip(tools, calls.groupby("tool_name"), strict=True):
        ms, stars = own["execution_time_ms"], own["user_rating"]
        assert (tool.tool_name, tool.total_calls) == (name, len(own))
        assert (tool.success_rate, *astuple(tool)[-4:]) == pytest.approx(
            (own["success"].mean(), ms.mean(), stars.mean(), ms.median(), ms.quantile(0.95))
        )


def test_reversed_dates_are_named_as_reversed():
    summary = summarise(AgentLog(calls_of([True])), Period(first="2026-02-01", last="2026-01-01"))
    assert summary.notes[0].startswith("The dates are reversed")
