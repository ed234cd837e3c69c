"""A run gets a verdict only if its rows are moments of one training and its metric is a goal."""

import json

import numpy as np
import pandas as pd
import pytest

from rlboard import curve

COUNT = np.arange(60)
NOISE = np.random.default_rng(0).normal(0, 0.03, 60)
UP = np.minimum(1, COUNT / 30) + NOISE
LOG = pd.DataFrame({"step": COUNT, "reward": UP})


def frame(**columns):
    return pd.DataFrame(columns)


def outcomes(runs):
    return [(run.name, run.points, run.outcome) for run in runs]


@pytest.mark.parametrize(
    ("columns", "why"),
    [
        ({"step": COUNT, "percent": COUNT / 0.6}, "only counts up"),
        ({"episode": COUNT, "cumulative_reward": np.cumsum(UP + 1)}, "only counts up"),
        ({"episode": COUNT, "wins": np.cumsum(NOISE > 0)}, "only counts up"),
        ({"episode": COUNT, "moves": 20 - 10 * UP}, "whether higher or lower is better"),
        ({"epoch": COUNT, "loss_a": 2 - UP, "loss_b": 1 + UP}, "Either loss_a or loss_b"),
        ({"seed": COUNT, "final_reward": UP}, "table of runs"),
        ({"trial": COUNT, "lr": np.exp(NOISE), "val_acc": UP}, "table of runs"),
        ({"model": [f"m{n}" for n in COUNT], "episodes": COUNT, "reward": UP}, "table of runs"),
        ({"algorithm": COUNT // 30, "task": COUNT % 30, "score": UP}, "table of runs"),
        ({"people": COUNT**2}, "Nothing shows"),
        ({"step": COUNT % 5, "reward": UP}, "turns of episodes"),
        ({"episode": np.sqrt(2 * COUNT).astype(int), "reward": UP}, "a single turn"),
        ({"episode": np.maximum(COUNT, 20), "reward": UP}, "launches that ended there"),
    ],
)
def test_what_shows_no_training_is_described_and_not_judged(columns, why):
    (run,) = curve(frame(**columns))
    assert (run.outcome, run.is_judged, why in run.story) == ("unknown", False, True)
    assert "began near" in run.story


@pytest.mark.parametrize(
    ("columns", "metric"),
    [
        ({"num_loss_tokens": 900 + COUNT % 7, "train_nll": 2 - UP}, "train_nll"),
        ({"wall": COUNT * 3.1, "decay": 0.9**COUNT, "squared_error": 2 - UP}, "squared_error"),
        ({"wins": np.cumsum(NOISE > 0), "win_rate": UP}, "win_rate"),
        ({"reward": NOISE, "Self-play/ELO": 1200 + 400 * UP}, "Self-play/ELO"),
        ({"reward/mean": UP, "reward/f": NOISE, "reward/accuracy": NOISE}, "reward/mean"),
    ],
)
def test_the_goal_is_found_among_clocks_counts_and_parts(columns, metric):
    (run,) = curve(frame(step=COUNT, **columns))
    assert (run.metric, run.outcome) == (metric, "learned")


def test_the_doubt_of_a_direction_ends_with_the_command_that_settles_it(cli, tmp_path):
    frame(episode=COUNT, moves=20 - 10 * UP).to_csv(tmp_path / "maze.csv", index=False)
    outcome = cli("curve", tmp_path / "maze.csv")
    assert outcome.err.rstrip().endswith("maze.csv --lower-is-better")
    assert cli("curve", tmp_path / "maze.csv", "--lower-is-better").out.startswith("Learned")


@pytest.mark.parametrize("rows", [8, 60])
def test_a_gate_does_not_pass_a_run_that_is_not_judged(cli, tmp_path, rows):
    frame(episode=COUNT, moves=UP)[:rows].to_csv(tmp_path / "maze.csv", index=False)
    assert cli("curve", tmp_path / "maze.csv", "--fail-on", "collapse").code == 2


def test_a_gate_passes_a_young_run_that_has_yet_to_end_an_episode(cli, tmp_path):
    frame(step=COUNT, value_loss=UP)[:3].to_csv(tmp_path / "log.csv", index=False)
    assert cli("curve", tmp_path / "log.csv", "--fail-on", "collapse").code == 0


@pytest.mark.parametrize(("second", "outcome"), [(UP - 0.5, "learned"), (NOISE, "collapsed")])
def test_a_harder_lesson_is_no_collapse_if_the_reward_climbs_again(second, outcome):
    reward = np.r_[2 * UP, second / 2]
    (run,) = curve(frame(step=range(120), reward=reward, lesson=np.repeat([1, 2], 60)))
    assert (run.outcome, run.points) == (outcome, 120)
    assert "dropped when lesson 2 began at step 60" in run.story


def test_a_validation_loss_that_doubles_is_mentioned_beside_an_accuracy_that_holds():
    loss = 0.5 + np.abs(COUNT - 20) / 60
    (run,) = curve(frame(epoch=COUNT, val_accuracy=UP, val_loss=loss))
    assert "val loss rose from 0.5" in run.story
    assert "overfitting" not in curve(frame(epoch=COUNT, val_accuracy=UP, val_loss=2 - UP))[0].story


def as_table(passes):
    return pd.concat(passes).to_csv(index=False), "log.csv"


def as_named_values(passes):
    return pd.concat(passes).melt("step", var_name="metric").to_csv(index=False), "log.csv"


def as_printed(passes):
    rows = pd.concat(passes).itertuples()
    return "".join(f"step {row.step} reward {row.reward:.3f} lr 0.1\n" for row in rows), "log.out"


@pytest.mark.parametrize("written", [as_table, as_named_values, as_printed])
@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        ([LOG, LOG[:3]], [("log launch=1", 60, "learned"), ("log launch=2", 3, "unknown")]),
        ([LOG[:25], LOG], [("log", 60, "learned")]),
        (
            [LOG, LOG[:2], LOG.assign(reward=-UP)],
            [("log launch=1", 60, "learned"), ("log launch=2", 60, "worse")],
        ),
    ],
)
def test_a_launch_is_a_run_of_its_own_until_it_overtakes_the_last(put, written, passes, expected):
    text, name = written(passes)
    assert outcomes(curve(put(name, text))) == expected


def test_trainings_on_irregular_steps_that_end_a_little_apart_are_two():
    steps = np.r_[100 * COUNT + 17, 100 * COUNT + 60]
    runs = curve(frame(timesteps=steps, reward=np.r_[UP, -UP]))
    assert [run.outcome for run in runs] == ["learned", "worse"]


def test_launches_keep_their_names_along_any_axis_and_the_first_keeps_its_id(put, runs):
    put("log.csv", as_table([LOG, LOG[:9]])[0])
    found = [(run.name, run.part, run.closed) for run in runs(x="record")]
    assert found == [("log launch=1", "", True), ("log launch=2", "launch=2", None)]


def test_batches_that_start_again_with_each_epoch_are_one_run():
    (run,) = curve(frame(epoch=COUNT // 20, batch=COUNT % 20, loss=2 - UP))
    assert (run.points, run.outcome, run.story.endswith("of 59.")) == (60, "learned", True)


def test_variants_that_go_on_in_later_rounds_are_a_run_each():
    first = [LOG[:10].assign(variant=f"v{n}", round=1) for n in range(9)]
    runs = curve(pd.concat([*first, LOG[10:].assign(variant="v3", round=2)]))
    assert ({run.x for run in runs}, [run.points for run in runs]) == (
        {"step"},
        [10] * 3 + [60] + [10] * 5,
    )


def test_tasks_that_share_their_steps_stay_parts_of_one_run():
    both = pd.concat([LOG.assign(task="a"), LOG.assign(task="b")]).sort_values("step")
    assert outcomes(curve(both)) == [("frame", 120, "learned")]


BOTH = [("log key=a", 60, "learned"), ("log key=b", 60, "worse")]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"a": {"lr": 1, "rewards": list(UP)}, "b": {"lr": 2, "rewards": list(-UP)}}, BOTH),
        ({"a": LOG.to_dict("records"), "b": LOG.assign(reward=-UP).to_dict("records")}, BOTH),
        ({"result": {"history": {"returns": list(UP)}}}, [("log", 60, "learned")]),
    ],
)
def test_nested_runs_are_found_in_a_folder(put, logs, document, expected):
    put("log.json", document)
    assert outcomes(curve(logs)) == expected


@pytest.mark.parametrize("lists", [[list(UP), list(-UP)], {"a": list(UP), "b": list(-UP)}])
def test_bare_lists_are_what_their_file_is_named(put, logs, lists):
    put("rewards.json", json.dumps(lists))
    assert [run.outcome for run in curve(logs)] == ["learned", "worse"]


def test_like_lists_in_one_line_are_a_run_each(put):
    line = {"a": LOG.to_dict("records"), "b": LOG.assign(reward=-UP).to_dict("records")}
    assert outcomes(curve(put("log.jsonl", line))) == BOTH


def test_numbers_of_a_parent_are_settings_and_not_metrics(put, runs):
    parents = [
        {"tag": t, "rank": n, "peak_reward": 1, "rewards": list(UP)} for n, t in enumerate("ab")
    ]
    put("log.json", {"runs": parents})
    first, second = runs()
    assert (list(first.metrics), second.config["rank"]) == (["rewards"], "1")


def test_lists_under_train_and_val_are_one_run_with_an_evaluation(put, runs):
    held_out = [{"step": 10 * n, "accuracy": n / 5} for n in range(6)]
    put("log.json", {"train": LOG.assign(lr=0.1).to_dict("records"), "val": held_out})
    (run,) = runs()
    assert (run.reward, run.evaluation) == ("reward", "val/accuracy")
    assert run.metrics["val/accuracy"].x.tolist() == [0, 10, 20, 30, 40, 50]


def test_summaries_tests_demos_and_samples_in_a_folder_are_no_runs(put, logs):
    put("train.csv", LOG.to_csv(index=False))
    put("all.csv", frame(name=list("abcdef"), steps=30, reward=UP[:6]).to_csv(index=False))
    put("test_episodes.csv", frame(episode=COUNT, reward=NOISE).to_csv(index=False))
    summed = frame(episode=COUNT, total_reward=NOISE, mean_reward=NOISE.mean())
    put("results.csv", summed.to_csv(index=False))
    put("walk.log", "".join(f"step {n % 8 + 1} look reward={n % 3}\n" for n in range(32)))
    put("texts.jsonl", [{"step": n, "tokens": 512 * n, "text": "Once"} for n in range(30)])
    assert [run.name for run in curve(logs)] == ["train"]


def test_a_run_that_failed_or_learned_is_kept_whatever_it_is_called(put, logs):
    put("results.csv", frame(episode=COUNT, reward=NOISE).to_csv(index=False))
    put("test_3.csv", frame(episode=COUNT, reward=UP).to_csv(index=False))
    assert outcomes(curve(logs)) == [("results", 60, "no_gain"), ("test_3", 60, "learned")]


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3\nKeyError: no such data\n'


@pytest.mark.parametrize("before", ["", "lr: 0.1\nshard: 2\nlr: 0.1\nshard: 2\nloss_scale: 8\n"])
def test_a_job_that_died_before_its_first_step_says_so(cli, put, logs, before):
    put("good.csv", LOG.to_csv(index=False))
    put("slurm-7.out", before + TRACEBACK)
    outcome = cli("curve", logs, "--fail-on", "collapse")
    assert "slurm-7.out: the job died before its first step. KeyError: no such data" in outcome.err
    assert outcome.code == 2


def test_a_job_that_died_later_is_judged_with_a_note(put):
    (run,) = curve(put("a.log", as_printed([LOG])[0] + TRACEBACK))
    assert (run.outcome, run.notes[-1].endswith("KeyError: no such data")) == ("learned", True)


def test_a_line_that_recalls_the_best_epoch_is_no_new_value(put):
    lines = "".join(f"Epoch {n} Acc: 0.{90 - n}\n" for n in range(12))
    (run,) = curve(put("job.out", lines + "Best Epoch 0 Acc: 0.90\n"))
    assert (run.points, run.findings) == (12, ())


def test_a_loss_that_is_named_among_bare_numbers_is_the_metric(put):
    epochs = (f"1\t0.5\n2\t0.7\n3\t0.2\nmean loss after {n} epochs is {9 - n}\n" for n in range(6))
    (run,) = curve(put("job.out", "".join(epochs)))
    assert (run.x, run.metric, run.points, run.best) == ("epoch", "mean loss", 6, 4)


@pytest.mark.parametrize(
    ("x", "metric", "y"),
    [("步数", "平均奖励", UP), ("轮次", "验证准确率", UP), ("epoch", "训练损失", -UP)],
)
def test_chinese_names_say_what_a_column_is(x, metric, y):
    (run,) = curve(frame(**{x: COUNT, "学习率": NOISE, metric: y}))
    assert (run.metric, run.outcome) == (metric, "learned")


def test_episodes_that_last_to_their_limit_are_no_truncated_completions():
    length = np.minimum(20 + 10 * COUNT, 200)
    (run,) = curve(frame(episode=COUNT, reward=length, length=length, reward_variance=NOISE**2))
    assert (run.outcome, list(run.findings)) == ("learned", [])


def test_a_summary_of_results_is_not_described_as_a_run(cli, tmp_path):
    (tmp_path / "r.csv").write_text("model,accuracy\nfern,0.5\nmoss,0.6\nreed,0.4\nsedge,0.7\n")
    said = cli("describe", tmp_path / "r.csv").out
    assert "r: not recognised" in said
    assert "a row is a result and not a step" in said
