import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rl_core.compare.naming import without_seed
from rl_core.compare.runs import welch
from rlboard import Logger, compare
from rlboard.kinds.compare.questions import CompareRuns, CompareScores, RunGroups


def write(path, level, steps=100, metric="reward"):
    """The last tenth of 100 steps averages level + 95.5."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{step},{level + step}\n" for step in range(1, steps + 1))
    path.write_text(f"step,{metric}\n{rows}")


@pytest.fixture
def sweep(tmp_path):
    for group, levels in {"new": (10, 12, 17), "old": (0, 1, 3)}.items():
        for seed, level in enumerate(levels):
            write(tmp_path / group / f"{group}_seed{seed}.csv", level)
    return tmp_path


def test_the_command_gives_welchs_interval_over_each_runs_last_tenth(cli, sweep):
    groups = ["--group", f"a={sweep}/new/*.csv", "--group", f"b={sweep}/old"]
    shown = cli("compare", *groups, "--json").json
    expected = stats.ttest_ind([10, 12, 17], [0, 1, 3], equal_var=False).confidence_interval()
    (pair,) = shown["pairs"]
    assert (pair["ci_lower"], pair["ci_upper"]) == pytest.approx(tuple(expected))
    assert (pair["winner"], shown["groups"][0]["runs"], shown["groups"][0]["mean"]) == (
        "a",
        3,
        108.5,
    )
    assert "a is better than b" in cli("compare", *groups).out


@pytest.mark.parametrize("how", [{}, {"by": "folder"}, {"groups": {"new": "new*", "old": "old*"}}])
def test_name_folder_and_pattern_find_the_same_groups(sweep, how):
    assert [(g.name, g.runs) for g in compare(sweep, **how).groups] == [("new", 3), ("old", 3)]


def test_runs_group_by_a_hyperparameter_or_a_column(tmp_path):
    rows = [(lr, seed, 1, lr + seed) for lr in (1, 20) for seed in range(3)]
    for lr, seed, step, reward in rows:
        Logger(tmp_path / f"{lr}-{seed}.jsonl", {"opt": {"lr": lr}}).log(step, reward=reward)
    for logs in (tmp_path, pd.DataFrame(rows, columns=["lr", "seed", "step", "reward"])):
        assert [(g.name, g.mean) for g in compare(logs, by="lr").groups] == [("1", 2), ("20", 21)]


def test_a_run_that_died_is_named_and_cuts_nobody_short(sweep):
    write(sweep / "old/old_seed9.csv", 0, steps=20)
    result = compare(sweep)
    assert (result.groups[1].runs, result.groups[1].died_early) == (3, ("old_seed9",))
    assert (result.groups[0].mean, "old_seed9 (step 20)" in result.notes[0]) == (108.5, True)


def test_a_group_with_a_smaller_budget_or_a_given_x_sets_the_range(sweep):
    assert compare(sweep, at=50).groups[0].mean == 13 + 48
    for seed in range(3):
        write(sweep / f"old/old_seed{seed}.csv", seed, steps=50)
    assert compare(sweep).groups[0].mean == 13 + 48


@pytest.mark.parametrize(("at", "end"), [(None, 100), (50, 50)])
def test_the_method_names_no_step_that_was_never_logged(sweep, at, end):
    assert (
        f"averaged over the last tenth of the way to step {end}. " in compare(sweep, at=at).method
    )


def test_one_seed_a_side_gets_no_winner_and_a_lower_loss_wins(tmp_path):
    for name, level in {"a_1": 0, "b_1": 900}.items():
        write(tmp_path / f"{name}.csv", level, metric="loss")
    assert compare(tmp_path).pairs[0].winner is None
    for name, level in {"a_2": 1, "b_2": 901}.items():
        write(tmp_path / f"{name}.csv", level, metric="loss")
    assert compare(tmp_path).pairs[0].winner == "a"


@pytest.mark.parametrize(
    ("groups", "cause"),
    [(["a=*/none*", "b=old"], "No file or folder matches"), (["a=old", "b=old/*0.csv"], "in both")],
)
def test_bad_groups_are_an_error_with_the_cause(cli, sweep, monkeypatch, groups, cause):
    monkeypatch.chdir(sweep)
    outcome = cli("compare", *(f"--group={group}" for group in groups))
    assert (outcome.code, cause in outcome.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "spread"), [(2, 1), (2, 2), (5, 1)])
def test_equal_groups_of_three_seeds_rarely_get_a_winner(groups, spread):
    rng, pairs = np.random.default_rng(0), [(i, j) for i in range(groups) for j in range(i)]
    draws = rng.normal(size=(4000 // len(pairs) * (1 + (groups > 2)), groups, 3))
    draws[:, 0] *= spread
    wins = [
        any(welch(("a", "b"), d[i], d[j], len(pairs), 1).winner for i, j in pairs) for d in draws
    ]
    assert np.mean(wins) <= 0.06


def test_the_seeds_asked_for_match_the_textbook_for_one_standard_deviation():
    seeds = np.array([-1.0, 0, 1])
    assert 3 + welch(("a", "b"), seeds + 1, seeds, 1, 1).more_seeds == 17


@pytest.mark.parametrize("name", ["ppo_seed3", "ppo/s3", "ppo-3", "ppo seed=3", "seed_3/ppo"])
def test_a_seed_is_dropped_from_a_name(name):
    assert without_seed(name) == "ppo"


def score_table(rng, shift, tasks=8, seeds=3):
    level = rng.normal(size=tasks)
    rows = [
        (name, f"t{task}", seed, level[task] + gain + rng.normal())
        for name, gain in (("a", shift), ("b", 0))
        for task in range(tasks)
        for seed in range(seeds)
    ]
    return pd.DataFrame(rows, columns=["algorithm", "task", "seed", "score"])


def test_scores_agree_with_scipys_trimmed_mean_and_mann_whitney():
    table = score_table(np.random.default_rng(0), shift=2).round(0)
    a, b = (rows["score"].to_numpy().reshape(8, 3) for _, rows in table.groupby("algorithm"))
    result = compare(table)
    assert result.groups[0].iqm == pytest.approx(stats.trim_mean(a, 0.25, axis=None))
    chance = stats.mannwhitneyu(a, b, axis=1).statistic.mean() / 9
    assert (result.pairs[0].probability_of_improvement, result.pairs[0].winner) == (
        pytest.approx(chance),
        "a",
    )
    profile = result.groups[0].curve
    assert profile.y == pytest.approx([(a > level).mean() for level in profile.x])


@pytest.mark.slow
def test_equal_algorithms_rarely_get_a_winner_on_a_score_table():
    rng = np.random.default_rng(1)
    wins = [compare(score_table(rng, 0), rounds=200).pairs[0].winner for _ in range(150)]
    assert sum(map(bool, wins)) <= 9


def test_the_page_asks_what_the_command_answers(ask, sweep, tmp_path_factory):
    assert ask(CompareRuns(), sweep) == compare(sweep)
    assert all(group.suggested for group in ask(RunGroups(), sweep))
    scores = tmp_path_factory.mktemp("scores") / "scores.csv"
    score_table(np.random.default_rng(0), 1).to_csv(scores, index=False)
    assert ask(CompareScores("scores"), scores) == compare(scores)


def test_the_real_score_table_gives_the_expected_iqm(cli, shared):
    expected = json.loads((shared / "data/runs/expected.json").read_text())["atari100k/scores.csv"]
    groups = cli("compare", shared / "data/runs/atari100k/scores.csv", "--json").json["groups"]
    assert {group["name"]: group["iqm"] for group in groups} == pytest.approx(expected["iqm"])


def test_a_guessed_column_is_compared_only_when_it_is_named(ask, tmp_path):
    for group, level in {"north": 50, "south": 0}.items():
        for seed in range(3):
            rows = "".join(f"{group}{seed}town{i},{level + seed + i % 3}\n" for i in range(30))
            (tmp_path / f"{group}_seed{seed}.csv").write_text(f"place,rain\n{rows}")
    files = sorted(tmp_path.iterdir())
    for asking in (lambda: compare(files), lambda: ask(CompareRuns(), *files)):
        with pytest.raises(ValueError, match="north_seed0 cannot be compared"):
            asking()
    assert compare(tmp_path, metric="rain").pairs[0].winner == "north"


def test_the_page_names_a_stand_in_for_the_reward_and_what_was_skipped(ask, tmp_path):
    for name in ("a_seed0", "b_seed0"):
        write(tmp_path / f"{name}.csv", 0.5, metric="cost")
    with (tmp_path / "b_seed0.csv").open("a") as log:
        log.write("101,oops\n")
    stand_in, bad_cell = ask(CompareRuns(), tmp_path).notes
    assert "cost is used, with lower as better" in stand_in
    assert "line 102" in bad_cell


@pytest.mark.parametrize(
    ("evaluations", "said"),
    [
        ((1, 2, 3), "But the evaluation clearly favours old: 11 against 2 on eval_reward."),
        ((5, 10, 15), "leans the other way, within its noise, to old: 11 against 10"),
        ((20, 21, 22), None),
    ],
)
def test_an_evaluation_that_leans_the_other_way_is_mentioned(evaluations, said, tmp_path):
    groups = {
        "new": zip((10, 11, 12), evaluations, strict=True),
        "old": ((0, 10), (1, 11), (2, 12)),
    }
    for group, seeds in groups.items():
        for seed, (level, held_out) in enumerate(seeds):
            frame = pd.DataFrame({"step": range(100), "reward": level, "eval_reward": held_out})
            frame.to_csv(tmp_path / f"{group}_seed{seed}.csv", index=False)
    headline = compare(tmp_path).headline
    assert headline.startswith("new is better than old")
    assert said in headline if said else "evaluation" not in headline


@pytest.mark.parametrize("rows", [100, 90])
def test_a_copy_of_a_run_is_no_further_seed(rows, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("a_seed0", "a_seed1", "b_seed0", "b_seed1"):
        frame = pd.DataFrame({"step": range(100), "reward": rng.normal(size=100)})
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    frame[:rows].to_csv(tmp_path / "b_seed2.csv", index=False)
    result = compare(tmp_path)
    assert [group.runs for group in result.groups] == [2, 2]
    assert "b_seed2 has the very same values as b_seed1, so it counts once." in result.notes
