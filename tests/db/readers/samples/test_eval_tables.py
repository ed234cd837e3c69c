"""Plain tables of results, as people write them, and the tables that only look like them."""

import json

import pandas as pd
import pytest

from db.decoding.decode import read_table
from db.readers.registry import claim
from rlboard import score
from tests.eval_files import NEW, OLD, write

ROWS = [(m, n, p) for m, passes in (("old", OLD), ("new", NEW)) for n, p in enumerate(passes)]
PAIRS = list(enumerate(zip(OLD, NEW, strict=True)))


def table(header, rows):
    return "\n".join([header, *rows, ""])


def scores(board):
    return {b.name: {m.name: round(m.score, 3) for m in b.models} for b in board.benchmarks}


SHAPES = {
    "long": table("model,question,score", (f"{m},{n},{p}" for m, n, p in ROWS)),
    "words": table(
        "Model;Test Case;Result", (f"{m};t{n};{['FAIL', 'Pass'][p]}" for m, n, p in ROWS)
    ),
    "row ids": table(
        "id,llm,prompt,is_correct,latency",
        (f"{m}{n},{m},Q{n},{bool(p)},{n}.5" for m, n, p in ROWS),
    ),
    "right choice": table("model,id,correct,acc", (f"{m},{n},{n % 4},{p}" for m, n, p in ROWS)),
    "variants": table("variant,task_id,passed", (f"{m},{n},{p}" for m, n, p in ROWS)),
    "ids by subject": table(
        "model,subject,id,correct", (f"{m},s{n // 5},{n % 5},{p}" for m, n, p in ROWS)
    ),
    "steps taken": table("model,task_id,steps,success", (f"{m},{n},{n},{p}" for m, n, p in ROWS)),
    "wide": table("question,old,new", (f"{n},{a},{b}" for n, (a, b) in PAIRS)),
    "wide with more": table(
        "id,topic,difficulty,old,new",
        [*(f"{n},t{n % 2},{n % 2},{'❌✅'[a]},{'❌✅'[b]}" for n, (a, b) in PAIRS), "Total,,,8,19"],
    ),
    "wide with endings": table(
        "id,old_answer,old_correct,new_answer,new_correct,new_tokens",
        (f"{n},5,{a},6,{b},9" for n, (a, b) in PAIRS),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_is_read_with_no_flags_when_found_in_a_folder(shape, tmp_path):
    write(tmp_path / "sums.csv", SHAPES[shape])
    board = score(tmp_path)
    assert scores(board) == {"sums": {"new": 0.95, "old": 0.4}}
    assert (board.benchmarks[0].items, board.benchmarks[0].is_share) == (20, True)


OTHERS = {
    "customers": table(
        "id,name,age,balance,score", (f"{n},N{n},3{n},{n}00,7{n}" for n in range(9))
    ),
    "flags": table("id,is_active,newsletter", (f"{n},{n % 2},1" for n in range(9))),
    "cars": table("id,model,score", (f"{n},M{n % 3},{n}" for n in range(9))),
    "forum": table("question_id,title,score", (f"{n},T{n},{n * 7}" for n in range(9))),
    "jobs": table("task_id,status", (f"{n},{['failed', 'success'][n % 2]}" for n in range(9))),
    "episodes": table("episode,task_id,success,reward", (f"{n},{n % 25},1,{n}" for n in range(99))),
    "steps": table("step,model,task,score", (f"{n // 2},m,t{n % 2},0.{n}" for n in range(40))),
    "leaderboard": table("model,task,score", (f"m{n % 3},t{n // 3},0.{n}1" for n in range(9))),
    "seeds": table("algorithm,task,seed,score", (f"{m},{n},0,{p}" for m, n, p in ROWS)),
    "battles": table("question_id,model_a,model_b,winner,score", ["1,a,b,tie,1", "2,a,b,tie,0"]),
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_table_is_not_claimed(name, tmp_path):
    format = claim(read_table(write(tmp_path / f"{name}.csv", OTHERS[name])))
    assert format is None or format.kind != "samples"


def test_columns_on_different_scales_are_no_models():
    with pytest.raises(ValueError, match="how each item scored"):
        score(pd.DataFrame({"id": range(5), "age": range(30, 35), "balance": range(900, 905)}))


def test_several_metrics_of_one_model_are_no_models():
    frame = pd.DataFrame({"question": list("abc"), "faithfulness": 0.5, "answer_relevancy": 0.9})
    (benchmark,) = score(frame).benchmarks
    assert (len(benchmark.models), len(benchmark.metrics)) == (1, 2)


def test_unusual_columns_are_named():
    frame = pd.DataFrame(ROWS, columns=["who", "what", "how"])
    with pytest.raises(ValueError, match="--column score=how"):
        score(frame)
    assert scores(score(frame, model="who", item="what", score="how"))["frame"]["old"] == 0.4


def test_words_that_may_mean_failure_are_not_left_out_of_a_score():
    frame = pd.DataFrame({"id": range(6), "result": ["pass", "bad syntax"] * 3})
    assert score(frame).benchmarks[0].models[0].score == 0.5


def test_models_with_different_items_are_compared_on_those_they_share():
    frame = pd.DataFrame(ROWS[:-5], columns=["model", "id", "score"]).astype({"score": object})
    frame.loc[0, "score"] = "error"
    (benchmark,) = score(frame).benchmarks
    assert [(m.items, m.missing, m.errors) for m in benchmark.models] == [(15, 5, 0), (19, 1, 1)]
    assert "the 14 items that both have" in benchmark.headline


@pytest.mark.parametrize(
    "layout",
    [
        "{model}/{task}",
        "{task}/{model}",
        "{model}_{task}",
        "{task}/{model}/results",
        "{model}/{task}/results",
    ],
)
def test_a_folder_of_models_and_tasks_becomes_benchmarks_by_task(layout, tmp_path):
    for task, flip in (("sums", 0), ("spelling", 1)):
        for model, passes in (("old", OLD), ("new", NEW)):
            rows = (f"{n},{p ^ flip}" for n, p in enumerate(passes))
            write(
                tmp_path / f"{layout.format(model=model, task=task)}.csv", table("id,correct", rows)
            )
    wanted = {"sums": {"new": 0.95, "old": 0.4}, "spelling": {"old": 0.6, "new": 0.05}}
    assert scores(score(tmp_path)) == wanted


def test_equal_ids_of_different_questions_are_not_paired(tmp_path):
    for name in "ab":
        rows = (f"{n},{name} asks {n},1" for n in range(9))
        write(tmp_path / f"{name}.csv", table("id,question,correct", rows))
    assert [b.pairs for b in score(tmp_path).benchmarks] == [(), ()]
    assert score(tmp_path, item="id").benchmarks[0].pairs[0].items == 9


def test_files_that_each_show_little_are_results_if_they_share_items(tmp_path):
    for name, level in (("a", 3), ("b", 4)):
        write(tmp_path / f"{name}.csv", table("id,score", (f"{n},{level}" for n in range(9))))
    assert list(scores(score(tmp_path)).values()) == [{"b": 4, "a": 3}]


def test_a_lone_answer_column_may_be_the_models_and_parts_no_files(tmp_path):
    for name, level in (("a", 3), ("b", 4)):
        rows = [{"case": n, "answer": f"{name}{n}", "judge_score": level} for n in range(9)]
        write(tmp_path / f"{name}.json", rows)
    assert list(scores(score(tmp_path)).values()) == [{"b": 4, "a": 3}]


def test_lists_of_records_side_by_side_are_models(tmp_path):
    rows = [{"id": n, "correct": True} for n in range(5)]
    board = score(write(tmp_path / "both.json", {"old": rows, "new": rows}))
    assert scores(board) == {"both": {"old": 1, "new": 1}}


def test_a_total_is_no_model_and_one_that_has_barely_begun_does_not_lead():
    rows = [*ROWS, ("next", 0, 1), ("Total", 380, 27)]
    board = score(pd.DataFrame(rows, columns=["model", "id", "score"]))
    assert list(scores(board)["frame"]) == ["next", "new", "old"]
    assert board.headline.startswith("new beats old")


def test_an_empty_column_of_a_model_is_mentioned():
    board = score(pd.DataFrame({"id": range(20), "old": OLD, "new": NEW, "gpt-9": None}))
    assert "no model is read from gpt-9" in " ".join(board.notes)


def test_a_category_under_which_each_id_keeps_its_target_is_what_is_compared(tmp_path):
    rows = (f"{n},{m},{'ABCD'[n % 4]},{p}" for m, n, p in ROWS)
    (tmp_path / "r.csv").write_text(table("id,prompt_category,gold_answer,is_correct", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"old": 0.4, "new": 0.95}}


def test_ids_whose_targets_differ_between_subjects_are_other_items(tmp_path):
    rows = (f"{n},{m},{m}{n % 4},{p}" for m, n, p in ROWS)
    (tmp_path / "r.csv").write_text(table("id,subject,gold_answer,is_correct", rows))
    assert list(scores(score(tmp_path / "r.csv"))["r"].values()) == [0.675]


def test_a_long_list_of_accuracies_is_a_summary(cli, tmp_path):
    rows = (f"setup_{n},0.{n + 11},0.{n + 41}" for n in range(28))
    (tmp_path / "r.csv").write_text(table("NAME,F1,ACC", rows))
    assert "it looks like a summary" in cli("score", tmp_path / "r.csv").err


def test_a_count_of_failures_gives_way_to_the_results_that_it_sums_up(tmp_path):
    runs = [
        {"model": model, "failures": 0, "cases": [{"id": n, "score": own} for n in range(4)]}
        for model, own in [("old", 0.25), ("new", 0.75)] * 5
    ]
    pd.DataFrame(runs).to_json(tmp_path / "r.jsonl", orient="records", lines=True)
    assert scores(score(tmp_path / "r.jsonl")) == {"r": {"old": 0.25, "new": 0.75}}


def test_the_turns_of_episodes_are_no_checkpoints(tmp_path):
    rows = (f"t{n % 6},{turn + 1},Go,0.5" for n in range(60) for turn in range(2 + n % 5))
    (tmp_path / "r.csv").write_text(table("task_id,step,completion,reward", rows))
    assert list(scores(score(tmp_path / "r.csv"))["r"].values()) == [0.5]


@pytest.mark.parametrize(
    "text",
    [
        table("test_id,status,steps", (f"{n},PASS,{5 + 5 * (n > 3)}" for n in range(5))),
        table(
            "scenario_id,strategy,metric,score,detail",
            (
                f"{n},{m},{metric},0.{n + 1},{m} got {n} of the facts right on {metric}"
                for n in range(9)
                for m in ("naive", "advanced")
                for metric in ("recall", "tone", "clarity")
            ),
        ),
    ],
)
def test_neither_an_items_number_nor_its_steps_are_steps_of_training(cli, tmp_path, text):
    (tmp_path / "r.csv").write_text(text)
    assert "r: evals" in cli("describe", tmp_path / "r.csv").out


def test_precision_and_recall_at_k_are_not_ranked_against_each_other(tmp_path):
    rows = (f"q{n},{a / 5},{a},{b / 5},{b}" for n, (a, b) in PAIRS)
    (tmp_path / "r.csv").write_text(table("id,bm25_p@5,bm25_r@5,dense_p@5,dense_r@5", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"bm25": 0.08, "dense": 0.19}}


def test_the_hits_of_one_search_are_not_claimed_as_results(tmp_path):
    rows = (f"k-NN,Passage {n},0.{n + 1}" for n in range(4))
    (tmp_path / "r.csv").write_text(table("query,output,score", rows))
    found = claim(read_table(tmp_path / "r.csv"))
    assert found is None or found.kind != "samples"


def test_the_reading_says_how_many_results_have_no_score(tmp_path):
    rows = "".join(f"q{n},{'' if n < 3 else n % 2}\n" for n in range(20))
    (path := tmp_path / "sums.csv").write_text(f"question_id,correct\n{rows}")
    (reading,) = score(path).readings
    assert reading.summary == "20 results on 20 items, scored by correct (3 without a score)"


@pytest.mark.parametrize("columns", ["pass@1,pass@10", "top1_acc,top5_acc"])
def test_one_metric_at_several_k_is_one_model(tmp_path, columns):
    rows = (f"q{n},{a},{b}" for n, (a, b) in PAIRS)
    (tmp_path / "r.csv").write_text(table(f"task_id,{columns}", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"r": 0.4}}


def test_every_metric_of_a_column_for_each_model_can_be_chosen(cli, tmp_path):
    rows = (f"q{n},{a / 5},{a},{b / 5},{b}" for n, (a, b) in PAIRS)
    (tmp_path / "r.csv").write_text(table("id,bm25_p@5,bm25_r@5,dense_p@5,dense_r@5", rows))
    assert "also have r@5" in cli("score", tmp_path / "r.csv").out
    assert "95.0%" in cli("score", tmp_path / "r.csv", "--score", "r@5").out


def test_columns_that_end_in_one_metric_are_all_models_and_keep_its_direction(tmp_path):
    rows = (f"{n},{4 + a},{2 + b},1" for n, (a, b) in PAIRS)
    header = "id,Random Placement,Baseline Placement,Greedy Placement"
    (tmp_path / "r.csv").write_text(table(header, rows))
    (benchmark,) = score(tmp_path / "r.csv").benchmarks
    assert [model.name for model in benchmark.models] == ["Greedy", "Baseline", "Random"]


def test_that_an_answer_could_be_parsed_is_no_score(cli, tmp_path):
    rows = (f"{m},{n},True" for m, n, _ in ROWS)
    (tmp_path / "r.csv").write_text(table("model,case_id,parse_ok", rows))
    assert "cannot tell which column says how each" in cli("score", tmp_path / "r.csv").err


def test_a_grade_that_never_changes_gives_way_to_the_judges_other_grades(tmp_path):
    rows = (f"{m},{n},5,{3 + p}" for m, n, p in ROWS)
    (tmp_path / "r.csv").write_text(table("model,id,judge/coherence,judge/tone", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"old": 3.4, "new": 3.95}}


def test_a_win_rate_in_one_word_is_a_score(tmp_path):
    rows = (f"{m},{n},{p / 2}" for m, n, p in ROWS)
    (tmp_path / "r.csv").write_text(table("model,id,winrate", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"old": 0.2, "new": 0.475}}


def test_two_judges_of_one_answer_are_not_two_models(tmp_path):
    rows = (f"q{n},Answer {n},{a},{b}" for n, (a, b) in PAIRS)
    (tmp_path / "r.csv").write_text(table("id,response,fern_7b_relevance,moss_9b_relevance", rows))
    assert scores(score(tmp_path / "r.csv")) == {"r": {"r": 0.4}}


def test_a_check_that_few_items_have_is_not_their_score():
    frame = pd.DataFrame({"id": range(9), "correct_unit": [True] * 4 + [None] * 5})
    with pytest.raises(ValueError, match="correct_unit is empty in most rows"):
        score(frame)


@pytest.mark.parametrize("key", ["citations", "retrieved_chunks"])
def test_the_scores_of_retrieved_texts_are_not_the_answers(tmp_path, key):
    texts = [{"page": 1, "score": 0.9}, {"page": 2, "score": 0.4}]
    frame = pd.DataFrame([{"id": n, "response": f"It is {n}", key: texts} for n in range(9)])
    frame.to_json(tmp_path / "r.jsonl", orient="records", lines=True)
    with pytest.raises(ValueError, match="how each item scored"):
        score(tmp_path / "r.jsonl")


def graded_twice(first, second, passes=16):
    """Of 20 items, the `first` column passes 4."""
    return pd.DataFrame(
        {"question_id": n, first: int(n < 4), second: int(n < passes)} for n in range(20)
    )


@pytest.mark.parametrize("final", ["final_correct", "overall_pass", "is_final_answer_correct"])
def test_a_final_verdict_comes_before_a_comparison_of_strings(final):
    (benchmark,) = score(graded_twice("exact_match", final)).benchmarks
    assert (benchmark.metric, benchmark.models[0].score) == (final, 0.8)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("exact_match", "judge_correct"),
        ("correct", "final_correct"),
        ("passed", "exact_match"),
        ("scores/fern/score", "scores/moss/score"),
    ],
)
def test_the_answer_itself_names_a_column_that_disagrees(first, second, cli, tmp_path):
    graded_twice(first, second).to_csv(tmp_path / "r.csv", index=False)
    said = cli("score", tmp_path / "r.csv")
    assert f"goes by {first}, which passes 20% of the results in r.csv, but {second}" in said.out
    assert "passes 80% and disagrees on 12 of 20" in said.out
    assert f"--column score={second}" in said.err
    assert "disagrees" not in cli("score", tmp_path / "r.csv", "--score", first).out


@pytest.mark.parametrize(("second", "passes"), [("format_correct", 16), ("judge_correct", 5)])
def test_a_check_of_something_else_or_one_that_agrees_is_no_rival(second, passes):
    assert "disagrees" not in score(graded_twice("correct", second, passes)).headline


@pytest.mark.parametrize(
    ("item", "count", "total"),
    [("question_id", "n_correct", "n_samples"), ("i", "num_correct", "k")],
)
def test_a_count_of_passes_is_a_share_of_its_tries(item, count, total):
    rows = [
        {"model": model, item: n, count: most * (n % 2), total: 8}
        for model, most in (("old", 4), ("new", 8))
        for n in range(30)
    ]
    assert list(scores(score(pd.DataFrame(rows))).values()) == [{"old": 0.25, "new": 0.5}]


@pytest.mark.parametrize(
    "columns",
    [
        {"question_id": range(30)},
        {"question_id": range(30), "k": 2},
        {"subject": [f"s{n}" for n in range(30)], "n_total": range(10, 40)},
    ],
)
def test_a_count_without_the_tries_of_each_item_is_refused(columns):
    with pytest.raises(ValueError, match="n_correct is a count") as refusal:
        score(pd.DataFrame(columns).assign(n_correct=[0, 3, 5] * 10))
    assert list(refusal.value.flags) == ["--column", "score=n_correct"]


def test_the_tries_may_be_a_setting_of_the_file_but_its_number_of_items_is_none(tmp_path):
    rows = [{"i": n, "extracted": "7", "n_correct": [0, 4][n % 2]} for n in range(30)]
    (tmp_path / "r.json").write_text(json.dumps({"n_samples": 30, "k": 4, "results": rows}))
    assert score(tmp_path / "r.json").benchmarks[0].models[0].score == 0.5


def test_a_count_of_passes_for_each_model_is_no_result_of_an_item():
    with pytest.raises(ValueError, match="which item"):
        score(pd.DataFrame({"model": ["old", "new"], "n_correct": [40, 60], "n_total": 100}))


def test_agreeing_may_be_good_or_bad_so_it_is_a_score_only_when_named():
    rows = pd.DataFrame({"idx": range(20), "agree": [True, True, True, False] * 5})
    with pytest.raises(ValueError, match="agreeing can be good or bad"):
        score(rows)
    assert score(rows, score="agree").benchmarks[0].models[0].score == 0.75


@pytest.mark.parametrize("blank", ["model", "question"])
def test_rows_with_no_name_are_neither_repeats_nor_items(blank):
    frame = pd.DataFrame(ROWS, columns=["model", "question", "score"]).astype({"question": str})
    frame["subject"] = [f"s{n % 2}" for _, n, _ in ROWS]
    unnamed = frame[frame["question"].isin(["0", "1", "2"])].assign(**{blank: ""})
    board = score(pd.concat([frame, unnamed]))
    assert (board.readings[0].doubts, board.readings[0].left_out) == ((), 6)
    assert board.benchmarks[0].items == len(OLD)
