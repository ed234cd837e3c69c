import json
import re

import pandas as pd
import pytest

from db.decoding.table import from_frame
from db.readers.samples.rollouts import Records, RolloutLog
from rlboard import Logger, curve, explain
from rlboard.demo.story import FLATTERY, write_flattering_run

#: Two steps of two groups of two. The second group of each step is tied.
ROWS = [
    {"step": step, "prompt": prompt, "completion": f"answer {step}{n}", "reward": reward}
    for step in (1, 2)
    for n, (prompt, reward) in enumerate([("a", 0), ("a", step), ("b", 1), ("b", 1)])
]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def verl(row):
    names = {"prompt": "input", "completion": "output", "reward": "score", "step": "step"}
    return {names[key]: value for key, value in row.items()} | {"gts": "4"}


def skyrl(row):
    said = {"input_prompt": row["prompt"], "output_response": row["completion"]}
    return said | {"score": [0, 0, row["reward"]], "stop_reason": "stop"}


def prime(row):
    said = (("user", row["prompt"]), ("assistant", row["completion"]))
    nodes = [{"message": {"role": role, "content": text}} for role, text in said]
    rewards = {"right": {"score": 2 * row["reward"], "weight": 0.5}}
    return {"group": {"id": row["prompt"]}, "traces": [{"nodes": nodes, "rewards": rewards}]}


def nemo(row):
    content = [[row["prompt"], row["completion"], "Environment: done"]]
    return {"content": content, "rewards": [row["reward"]], "advantages": [[0, 0]], "idx": 0}


LAYOUTS = {
    "verl": (verl, ["rollouts/{}.jsonl"]),
    "SkyRL": (skyrl, ["dumped_rollouts/global_step_{}/gsm8k.jsonl"]),
    "prime-rl": (
        prime,
        [f"rollouts/step_{{}}/train/{s}/traces.jsonl" for s in ("all", "effective")],
    ),
    "NeMo-RL": (nemo, ["train_data_step{}.jsonl"]),
    "one table": (dict, None),
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_each_layout_gives_the_same_groups_and_a_curve_of_their_mean(tool, tmp_path):
    record, files = LAYOUTS[tool]
    for step, file in [(step, file) for step in (1, 2) for file in files or ()]:
        own = [record(row) for row in ROWS if row["step"] == step]
        write(tmp_path / "job" / file.format(step), own[::2] + own[1::2])
    if not files:
        write(tmp_path / "job" / "rollouts.jsonl", ROWS)
    (found,), (run,) = explain(tmp_path), curve(tmp_path)
    assert (found.name, found.samples, found.steps, found.groups) == ("job", 8, 2, 4)
    assert (found.tied_groups, run.points, run.best, run.mean) == (0.5, 2, 1, 0.875)


def test_a_validation_folder_is_kept_apart_from_training(tmp_path):
    for folder, reward in (("rollouts", 1), ("validation", 0)):
        for step in (1, 2):
            rows = [verl(row | {"reward": reward}) for row in ROWS if row["step"] == step]
            write(tmp_path / folder / f"{step}.jsonl", rows)
    (found,) = explain(tmp_path)
    assert (found.samples, found.evaluation_samples) == (8, 8)
    assert (curve(tmp_path)[0].mean, curve(tmp_path, "eval_reward")[0].mean) == (1, 0)


def test_trls_neighbouring_groups_of_one_prompt_are_two_and_its_evaluations_are_set_apart(tmp_path):
    (tmp_path / "completions").mkdir()
    for step in (1, 2, 3):
        columns = {"step": step, "prompt": list("aaaabbcc"), "completion": "x", "right": [0, 1] * 4}
        frame = pd.DataFrame(columns | {"advantage": [-1, 1] * 4})
        frame.to_parquet(tmp_path / "completions" / f"completions_{step:05}.parquet")
    history = [{"step": n, "reward": 0.5} for n in (1, 2, 3)] + [{"step": 3, "eval_reward": 0.5}]
    (tmp_path / "trainer_state.json").write_text(json.dumps({"log_history": history}))
    (found,) = explain(tmp_path)
    assert (len(curve(tmp_path)), found.groups, found.evaluation_samples) == (1, 8, 8)


def test_a_frame_is_explained_and_a_row_with_no_step_is_said(tmp_path):
    (found,) = explain(pd.DataFrame([*ROWS, ROWS[0] | {"step": None}]))
    assert found.samples == 8
    assert "line 9: it has no step" in found.notes[-1]


def test_a_log_that_quotes_one_completion_a_step_stays_a_log(tmp_path):
    write(tmp_path / "log.jsonl", [ROWS[0] | {"step": n, "loss": 1 / n} for n in range(1, 9)])
    assert curve(tmp_path)[0].metrics == ("reward", "loss")
    with pytest.raises(ValueError, match="No rollouts were found"):
        explain(tmp_path)


def test_a_pickle_is_never_loaded_and_the_error_says_what_to_export(tmp_path, cli):
    (tmp_path / "rollout_3.pt").write_bytes(b"\x80\x04cos\nsystem\n.")
    outcome = cli("explain", tmp_path / "rollout_3.pt")
    assert (outcome.code, "JSON Lines" in outcome.err) == (2, True)


def test_a_loggers_samples_belong_to_its_log_and_not_to_its_neighbour(tmp_path):
    first, second = Logger(tmp_path / "first.jsonl"), Logger(tmp_path / "second.jsonl")
    for logger in (first, second):
        logger.log(1, reward=5)
    second.sample(1, [{"role": "user", "content": "hi"}] * 200, "hello", 1.0, polite=1)
    (found,) = explain(tmp_path)
    assert (found.name, found.components) == ("second", ("polite",))
    assert [run.mean for run in curve(tmp_path)] == [5, 5]


@pytest.mark.parametrize("command", ["curve", "explain"])
def test_both_commands_gate_on_a_hack_and_name_its_phrase(command, tmp_path, cli):
    write_flattering_run(tmp_path, 0)
    outcome = cli(command, tmp_path, "--fail-on", "suspected_hacking")
    assert (outcome.code, FLATTERY in outcome.out) == (1, True)


@pytest.mark.slow
def test_a_report_quotes_completions_only_when_asked_to(tmp_path, cli):
    write_flattering_run(tmp_path / "runs", 0)
    for flags, is_quoted in (((), False), (("--completions",), True)):
        cli("report", tmp_path / "runs", "-o", tmp_path / "report.html", *flags)
        page = (tmp_path / "report.html").read_text()
        assert (FLATTERY in page, bool(re.search(r"What is \d+", page))) == (True, is_quoted)


def test_a_step_that_starts_again_with_every_episode_is_a_turn(tmp_path):
    turns = [
        ROWS[0] | {"step": turn, "prompt": f"p{n % 3}"} for n in range(20) for turn in range(4)
    ]
    write(tmp_path / "episodes.jsonl", turns)
    with pytest.raises(ValueError, match="counts the turns of episodes"):
        explain(tmp_path / "episodes.jsonl")
    assert explain(tmp_path / "episodes.jsonl", columns={"step": "step"})[0].steps == 4


def test_a_column_that_cuts_one_prompts_rows_into_equal_groups_names_them():
    rows = [
        ROWS[0] | {"step": n // 8, "lot": f"g{n // 4}", "completion": str(n)} for n in range(16)
    ]
    result = explain(pd.DataFrame(rows))
    assert (result[0].groups, result.readings[0].basis["group"]) == (4, "values")


def test_later_parts_of_a_dump_keep_the_roles_of_the_first():
    rows = [
        {"t": n // 4, "a": f"Question {n // 2 % 2}", "b": f"I think that it is {n} or so", "rew": n}
        for n in range(13)
    ]
    log = RolloutLog().adding(from_frame(pd.DataFrame(rows[:12])))
    found = log.adding(from_frame(pd.DataFrame(rows[12:]))).assembled("dump").training
    assert (found.steps.tolist(), found.reward.tolist()) == ([0, 1, 2, 3], list(range(13)))


def test_the_answers_of_several_models_to_numbered_questions_are_no_rollouts(tmp_path):
    rows = [
        {"trial": t, "question": f"Q{n}", "model": m, "output": f"{m} says {t}{n}", "score": n % 2}
        for t in range(3)
        for n in range(9)
        for m in "ab"
    ]
    write(tmp_path / "results.jsonl", rows)
    with pytest.raises(ValueError, match="No rollouts were found"):
        explain(tmp_path)


@pytest.mark.parametrize(
    ("column", "values"), [("method", ("fern", "moss")), ("run_id", ("x", "y")), ("seed", (1, 2))]
)
def test_each_training_in_a_table_has_its_own_figures(tmp_path, column, values):
    tied = [row | {column: values[0], "reward": 1} for row in ROWS]
    write(tmp_path / "r.jsonl", tied + [row | {column: values[1]} for row in ROWS])
    found = {run.name: (run.samples, run.tied_groups) for run in explain(tmp_path / "r.jsonl")}
    assert found == {f"r {column}={values[0]}": (8, 1), f"r {column}={values[1]}": (8, 0.5)}


def tries_of(column, values, shares_prompts=True):
    """The first always passes, and the second never."""
    return pd.DataFrame(
        {"prompt": f"Q{n // 4 + 5 * at * (not shares_prompts)}", "completion": f"It is {at}{n}"}
        | {"reward": 1 - at, column: value}
        for at, value in enumerate(values)
        for n in range(20)
    )


@pytest.mark.parametrize(
    ("column", "shares_prompts"),
    [("model", True), ("model", False), ("method", True), ("run_name", True)],
)
def test_each_model_has_its_own_figures_among_tries_with_no_step(column, shares_prompts):
    runs = explain(tries_of(column, ("fern", "moss"), shares_prompts))
    found = {run.name.split()[-1]: (run.samples, run.never_solved) for run in runs}
    assert found == {f"{column}=fern": (20, 0), f"{column}=moss": (20, 5)}


@pytest.mark.parametrize(
    ("column", "values", "shares_prompts"),
    [("seed", (1, 2), True), ("run", (1, 2), True), ("run_id", "xy", False)],
)
def test_a_label_of_a_try_or_a_prompt_is_no_model(column, values, shares_prompts):
    assert [run.samples for run in explain(tries_of(column, values, shares_prompts))] == [40]


def test_the_seeds_of_each_model_are_trainings_too():
    rows = [
        row | {"model": model, "seed": seed, "prompt": f"{row['prompt']} {model} {seed}"}
        for model in ("fern", "moss")
        for seed in (1, 2)
        for row in ROWS
    ]
    assert [run.samples for run in explain(pd.DataFrame(rows))] == [8] * 4


def test_more_trainings_take_no_more_passes_over_their_table(monkeypatch):
    passes, records_of = [], Records.of
    monkeypatch.setattr(Records, "of", lambda *given: passes.append(1) or records_of(*given))
    rows = [row | {"model": model} for model in "abcde" for row in ROWS]
    assert [run.samples for run in explain(pd.DataFrame(rows))] == [8] * 5
    assert len(passes) == 2  # One finds the trainings, and one samples the text of each.


def test_the_curve_of_two_trainings_is_refused_with_a_flag_that_draws_each(cli, tmp_path):
    write(tmp_path / "r.jsonl", [row | {"method": m} for row in ROWS for m in ("fern", "moss")])
    refusal = cli("curve", tmp_path / "r.jsonl").err
    assert "2 trainings, which differ in method" in refusal
    assert "--column run=method" in refusal
    assert len(curve(tmp_path / "r.jsonl", columns={"run": "method"})) == 2


def test_two_trainings_in_a_file_for_each_step_have_a_curve_each(tmp_path):
    for step in (1, 2, 3):
        rows = [
            {"prompt": "a", "completion": str(n), "reward": gain * step, "method": method}
            for method, gain in (("fern", 0), ("moss", 1))
            for n in range(4)
        ]
        write(tmp_path / "rollouts" / f"{step}.jsonl", rows)
    runs = curve(tmp_path, columns={"run": "method"})
    assert [run.name.split()[-1] for run in runs] == ["method=fern", "method=moss"]


def test_a_second_training_is_found_in_a_later_part_of_a_file():
    log = RolloutLog()
    for model in ("fern", "moss"):
        log = log.adding(from_frame(pd.DataFrame(ROWS).assign(model=model)))
    with pytest.raises(ValueError, match="2 trainings"):
        log.assembled("dump")


@pytest.mark.parametrize(
    "column",
    [
        {"model": ["checkpoint-1"] * 4 + ["checkpoint-2"] * 4},
        {"variant": ["short", "short", "long", "long"] * 2},
        {"seed": [0, 1] * 4},
        {"run_id": list("stuvwxyz")},
        {"baseline": [0, 1] * 4},
        {"model": ["fern", None] * 4},
        {"model": [None] * 8},
    ],
)
def test_a_label_of_a_step_a_prompt_or_a_try_names_no_training(column):
    (run,) = explain(pd.DataFrame(ROWS).assign(**column))
    assert run.groups == 4


def test_the_difficulty_of_a_prompt_is_no_step():
    rows = [
        {"difficulty": n // 8, "prompt": f"Q{n // 4}", "completion": f"It is {n}", "reward": n % 2}
        for n in range(24)
    ]
    assert explain(pd.DataFrame(rows))[0].lacks_steps


def test_a_missing_reward_is_not_made_up_from_other_numbers(tmp_path):
    rows = [ROWS[0] | {"completion": str(n), "reward_total": n, "style": 9} for n in range(5)]
    for row in rows[:4]:
        del row["reward"]
    del rows[4]["reward_total"]
    write(tmp_path / "r.jsonl", rows)
    (reading,) = explain(tmp_path / "r.jsonl").readings
    assert (reading.columns["reward"], reading.left_out) == ("reward_total", 1)


def nested_turns(**fields):
    turns = [{"step": n, "generated_text": f"I try door {n}"} for n in range(3)]
    return [
        {"rollout_id": f"r{n}", "label": f"Try {n}", "reward": n, "turns": turns, **fields}
        for n in range(4)
    ]


def test_the_turns_inside_a_rollout_are_one_rollout(tmp_path):
    write(tmp_path / "r.jsonl", nested_turns(task_id="maze"))
    (run,) = explain(tmp_path / "r.jsonl")
    assert (run.samples, run.groups, run.lacks_steps) == (4, 1, True)


def test_turns_that_cannot_be_joined_are_not_taken_for_rollouts(tmp_path):
    write(tmp_path / "r.jsonl", nested_turns())
    with pytest.raises(ValueError, match="several records under turns share each reward"):
        explain(tmp_path / "r.jsonl")
