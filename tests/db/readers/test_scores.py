import json

import pandas as pd
import pytest
from scipy.stats import trim_mean

from db.decoding.decode import read_table
from db.readers.files import read_paths
from db.readers.registry import recognise
from rlboard import compare
from rlboard.engine.project import open_data
from rlboard.kinds.compare.questions import CompareRuns


def scores(path):
    return read_paths([path], "scores").datasets[0].read()


def test_unusable_and_repeated_scores_are_reported(tmp_path):
    rows = "A,NA,01,1.5\nA,pong,1,oops\nA,pong,2,nan\n,pong,3,1\nA,NA,01,2\n"
    (path := tmp_path / "s.csv").write_text("Algorithm,Game,Seed,Score\n" + rows)
    table = scores(path)
    assert table.frame.dropna().to_numpy().tolist() == [
        ["A", "NA", "01", 1.5],
        ["A", "NA", "01", 2],
    ]
    assert [problem.line for problem in table.skipped] == [5]
    assert "oops" in table.notes[0]
    assert "the first on line 6" in table.notes[1]


@pytest.mark.parametrize(
    ("rows", "kind"), [("A,t,0,1,9\nA,t,1,2,8", "scores"), ("A,t,0,1,1\nA,t,0,2,2", "runs")]
)
def test_scores_at_several_steps_are_curves(tmp_path, rows, kind):
    (path := tmp_path / "s.csv").write_text(f"algorithm,task,seed,score,step\n{rows}\n")
    assert recognise(read_table(path)).kind == kind


def test_the_real_score_table_gives_the_expected_means(shared):
    expected = json.loads((shared / "data/runs/expected.json").read_text())["atari100k/scores.csv"]
    groups = scores(shared / "data/runs/atari100k/scores.csv").frame.groupby("algorithm")
    assert {name: trim_mean(g["score"], 0.25) for name, g in groups} == pytest.approx(
        expected["iqm"]
    )


@pytest.fixture
def with_losses(tmp_path):
    (tmp_path / "s.csv").write_text("algorithm,task,seed,Score,loss\nA,t,0,2,9\nB,t,0,1,3\n")
    return tmp_path / "s.csv"


def test_another_metric_is_not_answered_with_the_score(with_losses):
    assert compare(with_losses, metric="score").best == "A"
    by_loss = compare(with_losses, metric="loss", rounds=100)
    assert (by_loss.metric, by_loss.best) == ("loss", "B")
    with pytest.raises(ValueError, match="no column 'cost'"):
        compare(with_losses, metric="cost")


def losses():
    """A has the lower loss on every task but the last."""
    rows = [
        (name, f"t{task}", seed, loss + seed / 100)
        for name, own in (("A", [1] * 7 + [4]), ("B", [2] * 8))
        for task, loss in enumerate(own)
        for seed in range(3)
    ]
    return pd.DataFrame(rows, columns=["algorithm", "task", "seed", "loss"])


@pytest.mark.parametrize(
    ("frame", "metric"),
    [
        (losses(), None),
        (losses(), "loss"),
        (losses().rename(columns={"algorithm": "model", "task": "dataset"}), "loss"),
        (losses().query("seed == 0").drop(columns="seed"), "loss"),
        (losses().assign(steps=lambda frame: 1000 * frame["task"].str[1:].astype(int)), None),
    ],
)
def test_final_scores_of_any_name_are_not_judged_by_the_last_task(tmp_path, frame, metric):
    frame.to_csv(tmp_path / "final.csv", index=False)
    found = compare(tmp_path / "final.csv", metric=metric, rounds=100)
    assert (found.best, found.better, found.x) == ("A", "lower", None)


def test_the_page_does_not_take_tasks_for_steps(tmp_path):
    losses().to_csv(tmp_path / "final.csv", index=False)
    with pytest.raises(ValueError, match="a row is a task"):
        CompareRuns(metric="loss").answer(open_data(tmp_path / "final.csv", "runs"))


def test_an_empty_filter_does_not_keep_everything(with_losses):
    with pytest.raises(ValueError, match="no value for task"):
        compare(with_losses, where={"task": []})


def equals():
    """Two algorithms with the very same scores, of which the middle half average 3.5."""
    rows = [(name, task, seed, task) for name in "AB" for task in range(8) for seed in range(4)]
    return pd.DataFrame(rows, columns=["algorithm", "task", "seed", "score"])


def test_losing_a_run_on_a_hard_task_wins_nothing():
    found = compare(equals().iloc[1:], rounds=100)
    assert [group.iqm for group in found.groups] == pytest.approx([3.5, 3.5])
    assert found.pairs[0].winner is None


def test_rows_of_one_seed_are_no_further_seeds():
    one_seed = losses().query("seed == 0")
    found = compare(pd.concat([one_seed.rename(columns={"loss": "score"})] * 3), rounds=100)
    assert (found.groups[0].runs, found.pairs[0].winner) == (8, None)


def test_another_grouping_is_not_answered_with_the_algorithms(with_losses):
    assert compare(with_losses, by="algorithm", rounds=100).best == "A"
    with pytest.raises(ValueError, match="grouped only by its column algorithm"):
        compare(with_losses, by="task")


def with_lost_seeds(lost, tasks="xy"):
    """B scores 1 more than A, but its first `lost` seeds of 6 have no score."""
    rows = [
        (name, task, seed, None if name == "B" and seed < lost else level + seed / 100)
        for name, level in (("A", 2), ("B", 3))
        for task in tasks
        for seed in range(6)
    ]
    return pd.DataFrame(rows, columns=["algorithm", "task", "seed", "score"])


@pytest.mark.parametrize("written", ["NaN", "", "inf"])
@pytest.mark.parametrize("has_tasks", [True, False])
def test_an_algorithm_does_not_win_by_the_seeds_that_survived(tmp_path, written, has_tasks):
    frame = with_lost_seeds(3, "x")
    frame = frame if has_tasks else frame.drop(columns="task")
    frame.to_csv(tmp_path / "s.csv", index=False, na_rep=written)
    found = compare(tmp_path / "s.csv", rounds=100)
    assert (found.best[-1], found.pairs[0].winner) == ("A", None)
    assert "3 of 6 seeds of" in found.headline


def test_an_algorithm_with_no_score_at_all_loses():
    found = compare(with_lost_seeds(6), rounds=100)
    assert found.headline.startswith("A is better than B. 12 of 12 seeds of B diverged.")
    assert "Diverged" in found.to_markdown()


def test_a_seed_lost_on_a_task_that_is_left_out_costs_no_win():
    frame = pd.concat([with_lost_seeds(0), with_lost_seeds(3, "z").query("algorithm == 'B'")])
    assert compare(frame, rounds=100).pairs[0].winner == "B"


@pytest.mark.parametrize("task", ["level", "task_id"])
def test_tasks_under_another_header_are_refused_with_advice_that_works(task):
    frame = losses().set_axis(["learner", task, "seed", "loss"], axis=1)
    if task == "task_id":
        frame[task] = frame[task].str[1:].astype(int)
    with pytest.raises(ValueError, match=f"one row for each {task}"):
        compare(frame, metric="loss")
    assert compare(frame, metric="loss", x="record").best.endswith("B")
    assert compare(frame.set_axis(losses().columns, axis=1), rounds=100).best == "A"
