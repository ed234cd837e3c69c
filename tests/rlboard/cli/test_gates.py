"""A gate passes only what it has examined, and no winner comes from errors, slips or peeking."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from db.decoding.corrections import Corrections
from db.store.engine import open_store
from rlboard import score
from rlboard.engine import stored
from rlboard.engine.workspace import Workspace
from rlboard.kinds.evals.questions import ScoreBenchmark
from rlboard.kinds.project.trying import TryReading
from tests.eval_files import NEW, OLD, inspect_log, write

GATE = ("--baseline", "old", "--fail-on", "worse")
EVEN = [1, 1, 0, 1] * 50


def results(benchmark="sums", column="result", **models):
    rows = [
        {"benchmark": benchmark, "model": model, "question": f"q{n}", column: value}
        for model, values in models.items()
        for n, value in enumerate(values)
    ]
    return pd.DataFrame(rows)


@pytest.fixture
def gate(cli, tmp_path):
    def run(frame, *flags):
        frame.to_csv(tmp_path / "results.csv", index=False)
        return cli("score", tmp_path / "results.csv", *GATE, *flags)

    return run


def words(passes):
    return ["pass" if passed else "fail" for passed in passes]


def write_run(path, steps=100, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    reward = np.linspace(0, 1, steps) + np.random.default_rng(0).normal(0, 0.02, steps)
    pd.DataFrame({"step": range(steps), "reward": reward, **columns}).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("lacking", ["old", "new"])
def test_a_benchmark_that_either_model_lacks_does_not_pass_unless_it_was_meant(lacking, gate):
    has = {"old": EVEN, "new": EVEN}
    frame = pd.concat([results(**has), results("words", **has | {lacking: []})])
    done = gate(frame)
    assert (done.code, f"{lacking} has no results on words" in done.err) == (2, True)
    assert gate(frame, "--allow-partial").code == 0


@pytest.mark.parametrize("rest", [[], [None] * 150, ["pending"] * 150])
def test_an_unfinished_model_does_not_pass_unless_it_is_already_clearly_worse(rest, gate):
    assert gate(results(old=words(EVEN), new=words(EVEN[:50]) + rest)).code == 2
    assert gate(results(old=words(EVEN), new=words(EVEN[:50]) + rest), "--allow-partial").code == 0
    assert gate(results(old=words(EVEN), new=["fail"] * 50 + rest)).code == 1


def test_a_few_missing_items_pass(gate):
    done = gate(results(old=EVEN, new=EVEN[:-4]), "--json")
    assert (done.code, done.json["benchmarks"][0]["finished"]) == (0, True)


def test_too_few_items_to_show_any_loss_do_not_pass(gate):
    assert gate(results(old=[1] * 5, new=[0] * 5)).code == 2
    assert gate(results(old=[1] * 6, new=[0] * 6)).code == 1


@pytest.mark.parametrize("status", ["started", "cancelled", "error"])
def test_a_log_that_its_tool_calls_unfinished_does_not_pass(status, tmp_path, cli):
    write(tmp_path / "a.json", inspect_log("old", OLD))
    write(tmp_path / "b.json", inspect_log("new", OLD) | {"status": status})
    done = cli("score", tmp_path, *GATE, "--json")
    assert (done.code, done.json["benchmarks"][0]["finished"]) == (2, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how a file is open")
def test_a_file_that_is_open_for_writing_is_unfinished(tmp_path):
    path = tmp_path / "results.csv"
    results(old=OLD, new=NEW).to_csv(path, index=False)
    with path.open("a"):
        assert not score(path).benchmarks[0].finished
    with path.open():
        assert score(path).benchmarks[0].finished


def test_the_dashboard_calls_a_growing_file_unfinished_until_it_has_been_still(
    tmp_path, monkeypatch
):
    path = tmp_path / "results.csv"
    rows = results(old=EVEN, new=EVEN).sort_values("question")
    rows[:200].to_csv(path, index=False)
    workspace = Workspace(open_store(f"sqlite:///{tmp_path}/store.db"), settle_seconds=0)
    project = workspace.open_paths([path], "test")

    def is_finished():
        workspace.ingest(project)
        return workspace.snapshot("test").ask(ScoreBenchmark("sums")).finished

    assert is_finished()
    rows[200:].to_csv(path, mode="a", header=False, index=False)
    assert not is_finished()
    monkeypatch.setattr(stored, "PAUSE_SECONDS", 0)
    assert is_finished()


def test_results_that_cannot_be_read_do_not_pass(gate):
    done = gate(results(old=words(EVEN), new=["meh", "meh", *words(EVEN[2:])]))
    assert (done.code, "2 results of new on sums could not be read" in done.err) == (2, True)


def test_a_damaged_log_in_a_folder_does_not_pass_but_a_readme_does(tmp_path, cli):
    for model in ("old", "new"):
        write(tmp_path / f"{model}.json", inspect_log(model, OLD))
    write(tmp_path / "README.txt", "These are the results.\n")
    write(tmp_path / "prices.csv", "fruit,price\napple,3\npear,4\n")
    assert cli("score", tmp_path, *GATE).code == 0
    write(tmp_path / "newer.eval", "PK\x03\x04 and no more")
    assert cli("score", tmp_path, *GATE).code == 2
    assert cli("score", tmp_path).code == 0


def test_a_table_like_the_others_whose_words_are_unknown_does_not_pass(tmp_path, cli):
    for model, said in (("old", words(EVEN)), ("mid", words(EVEN)), ("new", ["so-so"] * 200)):
        frame = pd.DataFrame({"question_id": range(200), "correct": said})
        frame.to_csv(tmp_path / f"{model}.csv", index=False)
    assert cli("score", tmp_path, *GATE).code == 2


@pytest.mark.parametrize("command", ["curve", "explain", "compare", "score", "import"])
@pytest.mark.parametrize("absent", ["absent.csv", "absent"])
def test_a_named_path_that_is_absent_is_exit_2(command, absent, tmp_path, cli):
    paths = [write_run(tmp_path / f"{name}.csv") for name in ("a_seed0", "b_seed0")]
    if command == "score":
        paths = [write(tmp_path / "log.json", inspect_log("old", OLD))]
    if command == "explain":
        rows = [
            {"step": n // 4, "prompt": "p", "completion": f"c{n}", "reward": n} for n in range(8)
        ]
        paths = [write(tmp_path / "rollouts.jsonl", rows)]
    assert cli(command, *paths).code == 0
    done = cli(command, *paths, tmp_path / absent)
    assert (done.code, absent in done.err) == (2, True)


def test_absent_results_of_checkpoints_are_exit_2(tmp_path, cli):
    run = write_run(tmp_path / "grpo.csv")
    path = tmp_path / "sums.csv"
    results(**{"grpo/step-10": OLD, "grpo/step-90": NEW}).to_csv(path, index=False)
    assert cli("curve", run, "--evals", path).code == 0
    assert cli("curve", run, "--evals", path, "--evals", tmp_path / "absent.csv").code == 2


@pytest.mark.parametrize("kind", ["kl_spike", "suspected_hacking", "repetition"])
def test_a_check_that_cannot_run_passes_only_a_young_run(kind, tmp_path, cli):
    assert cli("curve", write_run(tmp_path / "young.csv", 3), "--fail-on", kind).code == 0
    done = cli("curve", write_run(tmp_path / "old.csv"), "--fail-on", f"collapse,{kind}")
    assert (done.code, f"--fail-on {kind} cannot trip for old" in done.err) == (2, True)


def test_allow_partial_judges_the_runs_that_have_the_columns(tmp_path, cli):
    gate = ("--fail-on", "kl_spike", "--allow-partial")
    write_run(tmp_path / "plain.csv")
    assert cli("curve", tmp_path, *gate).code == 2
    write_run(tmp_path / "full.csv", kl=0.01)
    assert (cli("curve", tmp_path, *gate).code, cli("curve", tmp_path, *gate[:2]).code) == (0, 2)


def test_a_run_that_is_not_judged_or_half_unreadable_does_not_pass(tmp_path, cli):
    guessed = tmp_path / "guessed.csv"
    pd.DataFrame({"step": range(50), "entropy": np.linspace(1, 0.5, 50)}).to_csv(guessed)
    assert cli("curve", guessed, "--fail-on", "collapse").code == 2
    lines = [json.dumps({"step": n, "reward": n}) for n in range(50)]
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text("\n".join(lines + [line[:-1] for line in lines[:10]]) + "\n")
    assert cli("curve", damaged, "--fail-on", "collapse").code == 2


@pytest.mark.slow
@pytest.mark.parametrize(("fail_on", "code"), [("collapse", 0), ("learned", 1)])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_leaves_the_exit_code_as_it_is(fail_on, code, flags, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["curve", write_run(tmp_path / "run.csv"), "--fail-on", fail_on, *flags]
    done = subprocess.run([sys.executable, "-m", "rlboard", *command], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == code


@pytest.mark.parametrize("error", ["timeout", "ERROR", "rate_limit_error"])
def test_a_model_that_errors_on_the_hard_items_does_not_win_or_lead(error, gate):
    old = words([1, 0] * 40 + [1, 1, 0, 0] * 30)
    new = [error] * 80 + words([1, 1, 1, 0] * 30)
    done = gate(results(old=old, new=new), "--json")
    (benchmark,) = done.json["benchmarks"]
    assert (benchmark["pairs"][0]["winner"], benchmark["models"][0]["name"]) == (None, "old")
    assert done.code == 2


def test_errors_that_were_scored_as_failures_do_not_make_the_other_model_win():
    frame = results(old=[0] * 60 + EVEN[60:], new=EVEN)
    assert score(frame).benchmarks[0].pairs[0].winner == "new"
    frame["error"] = ["No connection"] * 60 + [""] * 340
    assert score(frame).benchmarks[0].pairs[0].winner is None


def test_a_win_that_holds_however_errors_are_counted_stands(gate):
    frame = results(old=["timeout"] * 10 + ["pass"] * 190, new=words(EVEN))
    assert gate(frame).code == 1


def test_a_gate_does_not_pass_when_most_items_errored_for_both(gate):
    both = ["timeout"] * 120 + words(EVEN[120:])
    assert gate(results(old=both, new=both)).code == 2


@pytest.mark.parametrize(
    ("low", "high", "slip"),
    [
        (1, 10, 2024),
        (1, 10, 85),
        (1, 10, -999),
        (1, 10, -1),
        (1, 5, 45),
        (0, 1, 100),
        (0, 100, 1e6),
    ],
)
def test_one_grade_far_off_its_scale_is_left_out_and_said(low, high, slip):
    rng = np.random.default_rng(0)
    strong, weak = (low + rng.binomial(high - low, share, 60) for share in (0.8, 0.4))
    models = {"strong": strong.astype(float), "weak": weak.astype(float)}
    slipped = "weak" if slip > 0 else "strong"
    models[slipped][7] = slip
    (benchmark,) = score(results(column="score", **models)).benchmarks
    assert (benchmark.models[0].name, benchmark.pairs[0].winner) == ("strong", "strong")
    assert benchmark.model(slipped).score == pytest.approx(np.delete(models[slipped], 7).mean())
    assert f"{slip:g} on q7" in benchmark.headline


@pytest.mark.parametrize(("old", "new"), [(1, 50), (100, 1)])
def test_shares_are_not_gated_against_percentages(gate, old, new):
    shares = np.linspace(0.1, 0.9, 40)
    frame = results(column="score", old=old * shares, new=new * shares)
    done = gate(frame, "--allow-partial")
    assert (done.code, "different scales" in done.err) == (2, True)
    assert gate(pd.concat([frame, results("words", "score", old=[1] * 40, new=[0] * 40)])).code == 1


def test_a_latency_that_falls_under_a_second_is_no_other_scale(gate):
    seconds = np.linspace(0.1, 0.9, 40)
    frame = results(column="latency", old=20 * seconds, new=seconds)
    assert gate(frame, "--score", "latency").code == 0


@pytest.mark.parametrize(
    ("penalties", "benchmarks", "code"), [([-10] * 9, 1, 2), ([-10] * 3, 4, 2), ([-10], 1, 0)]
)
def test_a_loss_among_the_grades_left_out_does_not_pass(gate, penalties, benchmarks, code):
    frames = []
    for n in range(benchmarks):
        new = np.array(EVEN)
        new[40 * n : 40 * n + len(penalties)] = penalties
        frames.append(results(f"task{n}", "reward", old=EVEN, new=new))
    assert gate(pd.concat(frames)).code == code


def test_a_grader_that_often_fails_with_minus_one_does_not_reorder_the_models():
    frame = results(column="score", strong=[-1, 8, 9] * 20, weak=[6, 7] * 30)
    assert [model.score for model in score(frame).benchmarks[0].models] == [8.5, 6.5]


@pytest.mark.parametrize(
    ("column", "draw"),
    [
        ("reward", lambda rng: rng.choice([-5, 10], 100)),
        ("latency", lambda rng: rng.lognormal(0, 1.5, 100)),
        ("reward", lambda rng: rng.lognormal(1, 1.5, 100)),
        ("reward", lambda rng: rng.choice([-1, 0, 1], 100, p=[0.02, 0.48, 0.5])),
        ("score", lambda rng: rng.choice([1, 7, 8, 9, 10], 100, p=[0.02, *[0.245] * 4])),
        ("score", lambda rng: rng.choice([1, 2, 3, 9], 100, p=[0.33, 0.33, 0.32, 0.02])),
        ("score", lambda rng: rng.normal(0.5, 0.25, 100)),
    ],
)
def test_rare_values_and_long_tails_are_kept(column, draw):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        frame = results(column=column, old=draw(rng), new=draw(rng))
        assert not any(m.off_scale for m in score(frame, score=column).benchmarks[0].models)


def test_a_loss_spread_thinly_over_many_benchmarks_trips_the_gate(gate):
    old, new = np.array([[1] * 9 + [0] * 5 + EVEN[:86], [0] * 9 + [1] * 5 + EVEN[:86]])
    orders = (np.random.default_rng(seed).permutation(100) for seed in range(30))
    frames = [results(f"task{n}", old=old[at], new=new[at]) for n, at in enumerate(orders)]
    assert gate(frames[0]).code == 0
    done = gate(pd.concat(frames))
    assert (done.code, "over all the benchmarks together" in done.out) == (1, True)


def with_passages(benchmark, passages):
    """The new model fails all 40 items, which the old one passes."""
    frame = results(benchmark, old=[1] * 40, new=[0] * 40)
    return frame.assign(passage=[f"{benchmark}-{n % passages}" for n in range(40)] * 2)


def test_the_clusters_of_different_files_stay_apart(tmp_path):
    for name in ("sums", "words", "dates"):
        with_passages(name, 4).to_csv(tmp_path / f"{name}.csv", index=False)
    # Twelve passages all fall, which is a chance of 2 in 2 ** 12.
    assert score(tmp_path, cluster="passage", baseline="old").standings[0].overall == "worse"


def test_too_few_clusters_to_show_any_loss_do_not_pass(gate):
    done = gate(with_passages("sums", 5), "--cluster", "passage")
    assert (done.code, "too few clusters" in done.err) == (2, True)
    assert gate(with_passages("sums", 6), "--cluster", "passage").code == 1
    # Items with one id are one cluster too.
    same_ids = [results(name, old=[1] * 5, new=[0] * 5) for name in ("sums", "words")]
    assert gate(pd.concat(same_ids)).code == 2


def test_a_report_judges_categories_by_the_stated_clusters(cli, tmp_path):
    frame = results(old=[1] * 40 + [0] * 40, new=[0] * 40 + [1] * 40)
    frame["category"] = (["code"] * 40 + ["prose"] * 40) * 2
    frame["passage"] = [f"p{n // 20}" for n in range(80)] * 2
    frame.to_csv(tmp_path / "results.csv", index=False)
    target = tmp_path / "report.html"
    cli("report", tmp_path / "results.csv", "--column", "cluster=passage", "-o", target)
    assert "No single category shows a clear difference" in target.read_text()


def test_an_errored_sample_costs_the_most_that_was_seen_and_not_a_whole_unit():
    frame = results(column="cost", old=[0.02, 0.01] * 50, new=[None] * 3 + [0.005] * 97)
    frame["error"] = np.where(frame["cost"].isna(), "timeout", "")
    pair = score(frame, score="cost").benchmarks[0].pairs[0]
    assert pair.winner == "new"
    assert pair.with_errors_failed == pytest.approx((3 * 0.02 + 97 * 0.005) / 100 - 0.015)


def test_a_model_with_most_of_its_tries_unscored_does_not_pass(gate):
    tries = [results(old=EVEN, new=EVEN), *[results(old=EVEN, new=[None] * 200)] * 2]
    frame = pd.concat(own.assign(trial=n) for n, own in enumerate(tries))
    done = gate(frame)
    assert (done.code, "400 samples of new on sums have no score" in done.err) == (2, True)
    assert gate(frame, "--allow-partial").code == 0


def test_a_preview_uses_the_chosen_clusters_or_says_why_it_cannot(ask, tmp_path):
    path = tmp_path / "results.csv"
    with_passages("sums", 4).assign(turn=range(80)).to_csv(path, index=False)
    by_passage, by_turn = (
        ask(TryReading(str(path), Corrections().with_columns(cluster=column)), path)
        for column in ("passage", "turn")
    )
    assert by_passage.preview.startswith("No winner")
    assert "turn cannot make clusters" in by_turn.error
