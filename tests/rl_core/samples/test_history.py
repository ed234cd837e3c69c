import json

import numpy as np
import pandas as pd
import pytest

from rl_core.samples.history import item_story, open_regressions
from rl_core.samples.judging import judge
from rl_core.samples.newer import lineages
from rlboard import score
from rlboard.kinds.project.overview import MorningOverview
from tests.rl_core.samples.simulated_versions import false_alarms, scores_of, stopping


def solving(count, items=60):
    return np.arange(items) < count


@pytest.mark.parametrize(
    "names",
    [
        "m-v1.9 m-v1.10 m-v2",
        "model-1.9 model-1.10 model-1.10.1",
        "0.9.1 0.10.0 1.0.0",
        "app-v2.0-alpha app-v2.0-rc2 app-v2.0-rc10 app-v2.0",
        "run/step-900 run/step-1k run/step-10000",
        "gpt-2024-05-13 gpt-2024-11-20 gpt-2025-01-01",
        "llama-3.1-8b llama-3.2-8b",
    ],
)
def test_versions_come_in_their_own_order(names):
    assert lineages(sorted(names.split(), reverse=True)) == [names.split()]


@pytest.mark.parametrize(
    "names",
    [
        "qwen-1.5b qwen-7.6b",
        "temp-1.0 temp-1.5",
        "lr0.1 lr0.3",
        "m-seed1 m-seed2",
        "a-v1 b-v2",
        "x=1.5 x=2.5",
    ],
)
def test_sizes_settings_seeds_and_other_models_are_no_versions(names):
    assert lineages(names.split()) == []


def test_a_regression_lasts_until_a_later_version_recovers():
    rows = [solving(n) for n in (40, 45, 31, 32, 46)]
    (broken,) = open_regressions(judge(scores_of(rows[:4])))
    assert (broken.model, broken.previous, broken.verdict) == ("m-v3", "m-v2", "worse")
    assert (broken.broke, broken.fixed) == (tuple(f"q{n}" for n in range(31, 45)), ())
    assert broken.difference == pytest.approx(-14 / 60)
    assert broken.ci_lower < broken.difference < broken.ci_upper < 0
    assert "m-v4, has not made up" in judge(scores_of(rows[:4])).headline
    recovered = judge(scores_of(rows))
    assert (open_regressions(recovered), recovered.history[1].recovered_in) == ([], "m-v5")


def test_a_slow_slide_is_worse_than_the_best_so_far():
    result = judge(scores_of([solving(n) for n in (55, 51, 47, 43, 39)]))
    assert {change.verdict for change in result.history} == {"unclear"}
    (slid,) = open_regressions(result)
    assert (slid.worse_than, "slipped over several" in result.headline) == ("m-v1", True)


def test_where_lower_is_better_a_rise_breaks_items():
    result = judge(scores_of([solving(5), solving(30)], lower_is_better=True))
    assert (result.history[0].verdict, len(result.history[0].broke)) == ("worse", 25)


def test_an_item_has_the_version_that_broke_it_and_whether_it_was_flaky():
    result = judge(scores_of([[1, 1, 1], [1, 0, 1], [1, 1, 1], [0, 0, 1]]))
    assert item_story(result, "q0") == "m-v4 broke it. It had not been flaky."
    assert item_story(result, "q1").startswith(
        "m-v2 broke it, then m-v3 fixed it, then m-v4 broke it. It is flaky"
    )
    assert (item_story(result, "q2"), result.history[-1].flaky) == ("", ("q1",))


@pytest.mark.slow
@pytest.mark.parametrize("is_graded", [False, True])
def test_at_most_5_percent_of_histories_of_ten_equal_versions_have_a_regression(is_graded):
    assert false_alarms(1000, is_graded) <= 0.05


def write(path, counts):
    rows = [
        (model, f"q{item}", int(passed))
        for model, count in counts.items()
        for item, passed in enumerate(solving(count))
    ]
    pd.DataFrame(rows, columns=["model", "item", "correct"]).to_csv(path, index=False)
    return path


def test_the_overview_has_the_regression_until_it_is_mended(tmp_path, ask):
    counts = {"m-v1.10": 31, "m-v1.9": 45}
    (found,) = ask(MorningOverview(), write(tmp_path / "a.csv", counts)).findings
    assert (found.finding.kind, found.finding.query["version"]) == ("eval_regression", "m-v1.10")
    assert "q3" not in found.finding.message
    assert not ask(MorningOverview(), write(tmp_path / "b.csv", counts | {"m-v1.11": 45})).findings


def test_any_names_are_a_history_when_told_in_the_order_given(tmp_path, cli):
    path = write(tmp_path / "a.csv", {"zebra": 45, "ant": 31, "moth": 31})
    assert score(path).benchmarks[0].history == ()
    (found,) = json.loads(cli("score", path, "--history", "--json").out)["benchmarks"]
    steps = [(each["previous"], each["model"], each["verdict"]) for each in found["history"]]
    assert steps == [("zebra", "ant", "worse"), ("ant", "moth", "unclear")]


def test_a_pull_request_names_the_items_that_broke_against_the_baseline(tmp_path, cli):
    path = write(tmp_path / "a.csv", {"main": 45, "mine": 43})
    assert (
        "mine broke 2 items: q43, q44." in cli("score", path, "--baseline=main", "--markdown").out
    )
    assert score(path, baseline="main").benchmarks[0].against_baseline[0].broke == ("q43", "q44")


def running(gained, lost, done):
    old = np.arange(500) < lost
    new = np.where(
        np.arange(500) < done, (np.arange(500) >= lost) & (np.arange(500) < lost + gained), np.nan
    )
    return judge(scores_of([old, new], ["old", "new"]))


def test_a_running_evaluation_says_whether_it_can_be_stopped():
    assert "settled now" in running(30, 2, 100).headline
    assert "The 100 items left are very unlikely" in running(40, 40, 400).headline
    going = running(18, 6, 100)
    assert (going.pairs[0].stopping, "more items would settle it" in going.headline) == (
        "continue",
        True,
    )
    times = 1 + going.pairs[0].more_items / 100
    assert running(round(18 * times), round(6 * times), round(100 * times)).pairs[0].winner == "new"
    assert judge(scores_of([solving(9), solving(20)])).pairs[0].stopping is None


@pytest.mark.slow
def test_stopping_saves_most_items_at_a_wide_gap_and_seldom_gives_up_on_a_winner():
    assert stopping(30, 0.25)["saved"] > 0.7
    assert stopping(60, 0.1)["given up"] <= 0.05


def test_scores_on_different_items_are_not_set_against_each_other():
    # The last version ran only the easy half, so its 70% is above the others' 50%.
    passes = {"m-v1": solving(100, 200), "m-v2": solving(100, 200), "m-v3": solving(70, 100)}
    rows = [(name, f"q{n}", int(x)) for name, own in passes.items() for n, x in enumerate(own)]
    headline = score(pd.DataFrame(rows, columns=["model", "item", "score"])).headline
    assert headline.startswith("m-v3 is worse than m-v2")
    assert "with a gap of 30 points on shared items" in headline
