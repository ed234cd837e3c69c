import json

import pytest
from scipy.stats import trim_mean

from db.decoding.decode import read_table
from db.readers.files import read_paths
from db.readers.registry import recognise
from rlboard import compare


def scores(path):
    return read_paths([path], "scores").datasets[0].read()


def test_unusable_and_repeated_scores_are_reported(tmp_path):
    rows = "A,NA,01,1.5\nA,pong,1,oops\nA,pong,2,nan\n,pong,3,1\nA,NA,01,2\n"
    (path := tmp_path / "s.csv").write_text("Algorithm,Game,Seed,Score\n" + rows)
    table = scores(path)
    assert table.frame.to_numpy().tolist() == [["A", "NA", "01", 1.5], ["A", "NA", "01", 2]]
    assert [problem.line for problem in table.skipped] == [3, 4, 5]
    assert "the first on line 6" in table.notes[0]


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
    with pytest.raises(ValueError, match="its column Score, and not by loss"):
        compare(with_losses, metric="loss")


def test_an_empty_filter_does_not_keep_everything(with_losses):
    with pytest.raises(ValueError, match="no value for task"):
        compare(with_losses, where={"task": []})
