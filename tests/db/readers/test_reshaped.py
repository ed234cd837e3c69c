"""The shape of a file, and the names of its columns, never change an answer without a refusal."""

import json
import random

import pandas as pd
import pytest

from db.decoding.table import from_frame
from db.errors import InputError
from db.readers.files import read_paths
from db.readers.registry import GENERAL
from db.readers.unnest import layouts
from rlboard import rank, score

MODELS = ["ash", "elm", "fir", "oak"]
TOOLS = {"look_up": 0.9, "sendMail": 0.5, "files.read": 0.7}


def results(rng):
    verdicts = rng.choice([("pass", "fail"), ("Correct", "Wrong"), ("solved", "unsolved")])
    return [
        {"model": model, "question_id": f"p{n}", "result": verdicts[rng.random() > rate]}
        for model, rate in zip(MODELS, (0.9, 0.6, 0.3), strict=False)
        for n in range(30)
    ]


def battles(rng):
    pairs = (rng.sample(MODELS, 2) for _ in range(90))
    return [
        {"prompt_id": f"p{n % 30}", "model_a": a, "model_b": b, "winner": rng.choice([a, b, "tie"])}
        for n, (a, b) in enumerate(pairs)
    ]


def calls(rng):
    return [
        {"session_id": f"s{n}", "tool": tool, "status": "ok" if rng.random() < rate else "error"}
        for n in range(20)
        for tool, rate in TOOLS.items()
    ]


def scored(path):
    (benchmark,) = score(path).benchmarks
    return benchmark.items, {model.name: model.score for model in benchmark.models}


def ranked(path):
    return {model.name: (model.wins, model.ties) for model in rank(path, ci="none").models}


def called(path):
    found = read_paths([path], "agent", GENERAL["calls"])
    log = found.datasets[0].read()
    return len(log.episodes), log.calls.groupby("tool_name")["success"].mean().to_dict()


def renamed(rows, rng):
    """Some columns get names that say nothing, all are reordered, and an idle one is added."""
    names = {name: rng.choice([name, f"field{rng.randrange(10**6)}"]) for name in rows[0]}
    order = rng.sample(list(names), len(names))
    idle = rng.choice([rng.random, lambda: "x", lambda: rng.randrange(10**6)])
    changed = [{names[name]: row[name] for name in order} | {"extra": idle()} for row in rows]
    return changed, names[next(iter(names))]


def saved(rows, key, folder, rng):
    groups = {}
    for row in rows:
        groups.setdefault(row[key], []).append({k: v for k, v in row.items() if k != key})
    parents = [{key: name, "children": own} for name, own in groups.items()]
    shapes = [
        ("csv", pd.DataFrame(rows).to_csv(index=False)),
        ("json", json.dumps({"v": 1, "out": {"data": rows}})),
        ("json", json.dumps(groups)),
        ("json", json.dumps({name: {"n": len(own), "rows": own} for name, own in groups.items()})),
        ("json", json.dumps({"groups": parents})),
        ("jsonl", "\n".join(map(json.dumps, parents))),
    ]
    ending, text = rng.choice(shapes)
    (path := folder / f"shaped.{ending}").write_text(text)
    return path


@pytest.mark.parametrize(
    ("make", "answer"), [(results, scored), (battles, ranked), (calls, called)]
)
def test_another_shape_gives_the_same_answer_or_a_refusal(make, answer, tmp_path):
    refused = 0
    for seed in range(40):
        rng = random.Random(seed)
        rows = make(rng)
        pd.DataFrame(rows).to_csv(plain := tmp_path / "plain.csv", index=False)
        expected = answer(plain)
        try:
            assert answer(saved(*renamed(rows, rng), tmp_path, rng)) == expected, seed
        except InputError:
            refused += 1
    assert refused <= 4


def write(folder, document, name="results.json"):
    (folder / name).write_text(json.dumps(document))
    return folder / name


def passes(count, of=20, **more):
    return [{"id": f"q{n}", "correct": n < count, **more} for n in range(of)]


def test_keys_are_models_whatever_else_their_records_or_the_document_hold(tmp_path):
    nested = {"short": passes(5, usage={"tokens": 3}), "long": passes(15, usage={"tokens": 9})}
    assert scored(write(tmp_path, nested)) == (20, {"long": 0.75, "short": 0.25})
    parents = {name: {"accuracy": 0.5, "details": rows} for name, rows in nested.items()}
    beside = {"n": 20, "gain": 0.5, "when": "today", **parents}
    assert scored(write(tmp_path, beside)) == (20, {"long": 0.75, "short": 0.25})


def test_no_name_of_a_model_is_better_evidence_than_another(tmp_path):
    for first, second in (("llama", "qwen"), ("falcon", "nemotron")):
        frame = pd.DataFrame({"id": range(30), first: [1, 0, 0] * 10, second: [1, 1, 0] * 10})
        (folder := tmp_path / first).mkdir()
        frame.to_csv(folder / "table.csv", index=False)
        assert scored(folder) == (30, pytest.approx({second: 2 / 3, first: 1 / 3}))


def test_flags_about_one_answer_are_not_models(tmp_path):
    rows = [{"id": n, "tone_ok": n > 1, "facts_ok": n > 4, "latency_s": 1.5} for n in range(10)]
    assert scored(write(tmp_path, rows, "one.json")) == (10, {"one": 0.8})


def test_beside_one_word_that_passes_the_others_fail_and_that_is_said(tmp_path):
    words = ["correct", "made_up", "correct", "evasive"] * 5
    board = score(pd.DataFrame({"id": range(20), "category": words}))
    assert board.benchmarks[0].models[0].score == 0.5
    assert "'made_up' and 'evasive' count as failed" in board.readings[0].doubts[0].message


def test_a_class_of_words_beside_pass_and_fail_is_refused_until_it_has_a_meaning():
    frame = pd.DataFrame({"id": range(21), "grade": ["pass", "fail", "meh"] * 7})
    with pytest.raises(ValueError, match="--means meh=fail"):
        score(frame)
    assert score(frame, means={"meh": "skip"}).benchmarks[0].models[0].score == 0.5
    assert score(frame, means={"meh": "pass"}).benchmarks[0].models[0].score == pytest.approx(2 / 3)


def test_a_constant_score_beside_a_verdict_that_varies_is_a_doubt():
    frame = pd.DataFrame({"id": range(20), "score": 1, "passed": [True, False] * 10})
    with pytest.raises(ValueError, match="--column score=passed"):
        score(frame)


def test_a_summary_and_a_training_log_are_not_scored():
    with pytest.raises(ValueError, match="looks like a summary"):
        score(pd.DataFrame({"name": list("abcd"), "accuracy": [0.1, 0.4, 0.3, 0.9]}))
    with pytest.raises(ValueError, match="rlboard curve"):
        score(pd.DataFrame({"step": range(50), "reward": [n / 7 for n in range(50)]}))


def test_a_pass_with_an_error_and_no_answer_is_no_pass():
    rows = passes(20, output="fine", error="")
    for row in rows[:10]:
        row |= {"output": "", "error": "503"}
    model = score(pd.DataFrame(rows)).benchmarks[0].models[0]
    assert (model.items, model.errors) == (10, 10)


@pytest.mark.parametrize(
    "columns",
    [
        {"botA": "x", "botB": "y", "scoreA": [9, 9, 1], "scoreB": 5, "winner": [1, 1, 2]},
        {"ai_first": "x", "ai_second": "y", "first_mark": list("RBR"), "winner": list("RBB")},
        {"plan_a_name": "x", "plan_b_name": "y", "winner": ["Plan A", "Plan A", "Plan B"]},
    ],
)
def test_other_columns_show_what_a_verdict_means(columns):
    frame = pd.concat([pd.DataFrame(columns)] * 5)
    sides = dict(zip("ab", columns, strict=False))
    assert rank(frame, columns=sides, ci="none")["x"].wins == 10


def test_calls_with_no_verdict_are_counted_and_never_called_a_success(cli, tmp_path):
    rows = [{"ts": f"2026-01-01T00:00:{n:02}", "tool": "grep", "args": "x"} for n in range(30)]
    path = write(tmp_path, rows)
    summary = cli("agent", path, "--json").json
    assert (summary["executions"], summary["success_rate"]) == (30, None)
    assert summary["tools"][0]["success_rate"] is None
    assert "does not say whether they succeeded" in cli("agent", path).out
    assert cli("agent", path, "--fail-on", "tool_regression").code == 2


def test_a_predicted_and_a_true_class_come_before_a_score_of_something_else():
    classes = {"expected_type": list("abab") * 5, "predicted_type": list("abaa") * 5}
    frame = pd.DataFrame({"id": range(20), **classes, "top_score": 0.5})
    assert score(frame).benchmarks[0].models[0].score == 0.75


def test_a_count_of_passes_is_not_the_score():
    counts = {"case": [f"c{n}" for n in range(20)], "passed": [2, 4] * 10, "total": 4}
    assert (
        score(pd.DataFrame(counts | {"passRate": [0.5, 1] * 10})).readings[0].columns["score"]
        == "passRate"
    )
    with pytest.raises(ValueError, match="how each item scored"):
        score(pd.DataFrame(counts))


def test_byes_are_no_battles_and_two_winners_are_the_sides():
    games = {"player": list("xyxy") * 5, "opponent": ["y", "x", "null", "BYE"] * 5}
    board = rank(pd.DataFrame(games | {"winner": list("xxxy") * 5}), a="player", b="opponent")
    assert (board.battles, board.skipped) == (10, 10)
    board = rank(pd.DataFrame({"id": range(9), "winner": ["base", "tuned", "tuned"] * 3}))
    assert (board["tuned"].wins, board["base"].wins) == (6, 3)


def test_a_word_may_stand_among_numbers_that_have_no_header(cli, tmp_path):
    (path := tmp_path / "log.txt").write_text("".join(f"{n} train {9 / n}\n" for n in range(1, 60)))
    (run,) = cli("curve", path, "--lower-is-better", "--json").json["runs"]
    assert (run["points"], run["outcome"]) == (59, "learned")


def test_a_metric_beside_each_models_answer_is_a_column_a_model():
    answers = {"id": range(20), "zeta_pred": "a", "eta_pred": "b"}
    frame = pd.DataFrame(answers | {"zeta_rougeL": [0.1, 0.3] * 10, "eta_rougeL": [0.5, 0.7] * 10})
    models = score(frame).benchmarks[0].models
    assert {m.name: m.score for m in models} == pytest.approx({"zeta": 0.2, "eta": 0.6})


def test_a_parents_count_gives_way_to_its_childrens_results(tmp_path):
    def tries(method):
        return [{"try": n, "correct": n < 3, "parse_method": method[n % 2]} for n in range(4)]

    rows = [{"qid": n, "n_correct": 3, "tries": tries("xx" if n else "xy")} for n in range(20)]
    (model,) = score(write(tmp_path, rows)).benchmarks[0].models
    assert model.score == 0.75


@pytest.mark.parametrize(
    "result",
    [{"winner": list("AABD")}, {"winner": list("AABT")}, {"score": ["3-1", "2:0", "0 - 4", "1–1"]}],
)
def test_a_draw_may_be_one_letter_and_two_scores_one_cell(result):
    frame = pd.concat([pd.DataFrame({"model_a": "x", "model_b": "y", **result})] * 5)
    first = rank(frame, ci="none")["x"]
    assert (first.wins, first.losses, first.ties) == (10, 5, 5)


def test_a_few_labels_over_many_answers_are_offered_as_the_models():
    frame = pd.DataFrame({"kind": ["plain", "steps"] * 20, "output": "x", "score": [1, 4] * 20})
    with pytest.raises(InputError) as refusal:
        score(frame)
    assert refusal.value.flags == ("--column", "model=kind")
    assert len(score(frame, columns={"model": "kind"}).benchmarks[0].models) == 2


@pytest.mark.parametrize("kind", [float, str])
def test_keyed_columns_of_different_types_are_read_as_one(kind):
    scores = {"scores/ash/score": [1, 0], "scores/elm/score": [kind(0.5), kind(1)]}
    _, melted = layouts(from_frame(pd.DataFrame(scores)))
    assert melted.text("scores key").to_pylist() == ["ash", "elm", "ash", "elm"]
    assert melted.numbers("score").values.tolist() == [1, 0.5, 0, 1]
