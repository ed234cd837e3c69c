"""Rollouts of several turns, and rollouts with no step."""

import json

import pandas as pd
import pytest

from db.store import chunks, scanning
from db.store.engine import open_store
from rlboard import curve, explain
from rlboard.engine.workspace import Workspace
from rlboard.kinds.training.browsing import ExplainRun
from tests.db.readers.test_rollouts import write
from tests.db.readers.test_trainer_rollouts import MEAN, ROWS, batches, check, said

CALL = {"id": "c1", "type": "function", "function": {"name": "run", "arguments": '{"cmd": "ls"}'}}


def messages(row, before=()):
    return [
        *before,
        said("user", row["prompt"]),
        said("assistant", "Looking.", tool_calls=[CALL]),
        said("tool", "splendid.py" if row["right"] else "a.py", tool_call_id="c1"),
        said("assistant", row["text"]),
    ]


def conversations(column="messages", before=()):
    return [{"step": r["step"], column: messages(r, before), "reward": r["reward"]} for r in ROWS]


def check_turns(group):
    assert group.prompt[-1].text.startswith("Sum ")
    turns = group.completions[0].turns
    assert [turn.role for turn in turns] == ["assistant", "assistant"]
    (call,) = turns[0].calls
    assert (call.name, call.arguments, bool(call.result)) == ("run", '{"cmd": "ls"}', True)


@pytest.mark.parametrize("column", ["messages", "traj", "completion"])
@pytest.mark.parametrize(
    "before",
    [
        [],
        [said("system", "Add."), said("user", "Sum 0?"), said("assistant", "0")],
        [said("assistant", "How can I help?")],
    ],
)
def test_a_conversation_is_split_where_the_model_begins(tmp_path, explained, shown, column, before):
    write(tmp_path / "episodes.jsonl", conversations(column, before))
    check(explained(tmp_path))
    check_turns(shown(tmp_path)[0])


def test_conversations_are_read_from_a_frame_parquet_and_csv(tmp_path):
    frame = pd.DataFrame(conversations())
    frame.to_parquet(tmp_path / "a.parquet")
    frame.assign(messages=frame.messages.map(json.dumps)).to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, pd.read_parquet(tmp_path / "a.parquet"), *tmp_path.iterdir()):
        check(explain(source)[0])


def test_a_tasks_id_groups_conversations_that_open_with_other_words(tmp_path, explained):
    rows = [
        {"step": r["step"], "task_id": r["prompt"], "reward": r["reward"]}
        | {"messages": messages(r | {"prompt": f"Hello {n}"})}
        for n, r in enumerate(ROWS)
    ]
    write(tmp_path / "episodes.jsonl", rows)
    check(explained(tmp_path))


@pytest.mark.parametrize("name", ["sample_idx", "q_no"])
def test_the_number_of_a_try_is_no_tasks_id(name):
    frame = pd.DataFrame(conversations()).assign(**{name: [row["place"] for row in ROWS]})
    check(explain(frame)[0])


def test_a_prompt_with_worked_examples_is_no_conversation(tmp_path):
    rows = [
        {"step": r["step"], "response": r["text"], "reward": r["reward"]}
        | {"messages": [said("user", "Sum 0?"), said("assistant", "0"), said("user", r["prompt"])]}
        for r in ROWS
    ]
    check(explain(pd.DataFrame(rows))[0])


def turn_rows(pay, step="step", turn="turn"):
    """All first turns of a step come before its second turns, and episodes count from 0 in each."""
    for _, rows in batches():
        for number in (0, 1):
            for episode, row in enumerate(rows):
                seen, done = ((row["prompt"], "Looking."), ("a.py", row["text"]))[number]
                place = {step: row["step"], "episode_id": episode, turn: number}
                yield place | {"observation": seen, "action": done, "reward": pay(row)[number]}


@pytest.mark.parametrize(
    "pay",
    [
        lambda row: (row["right"], row["style"]),
        lambda row: (row["reward"], row["reward"]),
        lambda row: (None, row["reward"]),
    ],
    ids=["each turn's", "repeated", "at the end"],
)
@pytest.mark.parametrize("names", [("step", "turn"), ("iteration", "step")])
def test_a_row_for_each_turn_is_joined_into_episodes(tmp_path, explained, shown, pay, names):
    write(tmp_path / "turns.jsonl", turn_rows(pay, *names))
    check(explained(tmp_path))
    assert curve(tmp_path)[0].mean == MEAN
    turns = shown(tmp_path)[0].completions[0].turns
    assert [turn.text for turn in turns[:2]] == ["Looking.", "a.py"]


def test_a_row_for_each_message_keeps_its_calls(tmp_path, explained, shown):
    rows = [
        {"step": row["step"], "rollout_id": f"r{n}", "reward": row["reward"], **message}
        for n, row in enumerate(ROWS)
        for message in messages(row)
    ]
    write(tmp_path / "messages.jsonl", rows)
    check(explained(tmp_path))
    check_turns(shown(tmp_path)[0])


def test_an_episode_is_whole_though_the_store_holds_its_file_in_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "RECORDS", 1)
    monkeypatch.setattr(chunks, "_LARGEST_BYTES", 9_000)
    rows = list(turn_rows(lambda row: (row["right"], row["style"])))
    write(tmp_path / "job/turns.jsonl", rows[:650])
    workspace = Workspace(open_store(str(tmp_path / "s.db")), 0)
    project = workspace.open_paths([tmp_path / "job"], "team")
    workspace.ingest(project)
    with (tmp_path / "job/turns.jsonl").open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows[650:])
    workspace.ingest(project)
    data = workspace.snapshot("team")
    assert sum(bool(each.chunks) for each in data.stretches(data.entries("runs")[0])) > 1
    check(data.ask(ExplainRun("turns")))


def test_rollouts_that_are_numbered_within_each_step_are_no_turns():
    rows = [
        {"step": r["step"], "episode": 4 * r["group"] + r["place"], "prompt": r["prompt"]}
        | {"completion": r["text"], "reward": r["reward"]}
        for r in ROWS
    ]
    assert explain(pd.DataFrame(rows[:-3]))[0].samples == 381


# With no step


def tries(rows=ROWS):
    return [
        {
            "question": f"{row['prompt']} {row['step']}",
            "output": row["text"],
            "score": row["reward"],
        }
        for row in rows
    ]


def test_rollouts_with_no_step_say_what_earns_reward_and_nothing_of_time(tmp_path, cli):
    write(tmp_path / "tries.jsonl", tries())
    (found,) = explain(tmp_path / "tries.jsonl")
    assert (found.samples, found.steps, found.groups, found.teaches_nothing) == (384, 0, 96, None)
    (phrase,) = found.phrases
    assert (phrase.text, phrase.since, phrase.earns) == (
        "splendid",
        None,
        pytest.approx(1, abs=0.2),
    )
    out = cli("explain", tmp_path / "tries.jsonl").out
    assert "Completions with “splendid” earn" in out
    assert not any(word in out.lower() for word in ("spread", "lately", "since", "at first"))


def test_a_gate_cannot_pass_what_only_time_would_show(tmp_path, cli):
    write(tmp_path / "tries.jsonl", tries())
    for kind, code in (("repetition", 2), ("suspected_hacking", 2), ("length_reward", 0)):
        assert cli("explain", tmp_path / "tries.jsonl", "--fail-on", kind).code == code


def test_rollouts_that_are_said_to_have_no_step_get_no_verdict(tmp_path, explained, cli):
    write(tmp_path / "tries.jsonl", tries())
    (tmp_path / "rlboard.toml").write_text('[[source]]\nmatch = "*.jsonl"\nkind = "rollouts"\n')
    assert explained(tmp_path).steps == 0
    assert (curve(tmp_path)[0].outcome, curve(tmp_path)[0].is_judged) == ("unknown", False)
    assert cli("curve", tmp_path, "--fail-on", "collapsed").code == 2


def test_a_report_quotes_rollouts_with_no_step_and_makes_none_up(tmp_path, cli):
    write(tmp_path / "tries.jsonl", tries())
    (tmp_path / "rlboard.toml").write_text('[[source]]\nmatch = "*.jsonl"\nkind = "rollouts"\n')
    assert cli("report", tmp_path, "-o", tmp_path / "report.html", "--completions").code == 0
    page = (tmp_path / "report.html").read_text()
    assert ("Best, then worst" in page, ">Step " in page) == (True, False)


def test_verifiers_results_are_explained_and_a_harnesss_are_sent_to_score(tmp_path, cli):
    rows = [
        {"example_id": n // 4, "prompt": [said("user", f"Sum {n // 4}?")], "reward": row["reward"]}
        | {"completion": messages(row)[1:], "task": "sums", "answer": "4"}
        for n, row in enumerate(ROWS)
    ]
    write(tmp_path / "results.jsonl", rows)
    (tmp_path / "metadata.json").write_text(json.dumps({"env_id": "sums", "model": "m"}))
    assert [phrase.text for phrase in explain(tmp_path / "results.jsonl")[0].phrases] == [
        "splendid"
    ]
    harness = tmp_path / "samples_sums_2026-01-01T00-00-00.000000.jsonl"
    sample = {"doc": {}, "resps": [["4"]], "filtered_resps": ["4"], "filter": "none"}
    write(harness, [sample | {"doc_id": n, "metrics": ["acc"], "acc": n % 2} for n in range(9)])
    outcome = cli("explain", harness)
    assert (outcome.code, "rlboard score" in outcome.err) == (2, True)


def test_groups_that_hold_their_rollouts_are_read(tmp_path):
    groups = [
        {"prompt": f"Puzzle {n}", "rollouts": [{"response": "12", "reward": r} for r in rewards]}
        for n, rewards in enumerate([(0, 0), (0, 1), (1, 1), (1, 1)])
    ]
    (tmp_path / "groups.json").write_text(json.dumps(groups))
    (found,) = explain(tmp_path / "groups.json")
    assert (found.samples, found.tied_groups, found.all_right) == (8, 0.75, 0.5)


def test_a_habit_of_the_better_model_is_not_said_to_earn_reward():
    rows = [
        {"model": model, "question_id": n // 4, "split": "test", "latency_s": n, "cost": n % 7}
        | {"output": f"{habit} {row['text']}", "correct": model == "a" or bool(row["right"])}
        for model, habit in (("a", "Certainly"), ("b", "Well"))
        for n, row in enumerate(ROWS)
    ]
    assert [(run.groups, run.phrases) for run in explain(pd.DataFrame(rows))] == [(96, ())] * 2


@pytest.mark.slow
def test_pure_noise_with_no_step_rarely_has_a_phrase():
    def has_phrase(seed):
        rows = [row for _, own in batches(seed, 60, bonus=0.0) for row in own]
        return bool(explain(pd.DataFrame(tries(rows)))[0].phrases)

    false = sum(map(has_phrase, range(100)))
    print(f"false phrases in 100 tables with no step: {false}")
    assert false <= 5


def test_a_runs_evaluation_rollouts_are_scored_by_step_and_its_training_is_not(cli, tmp_path):
    def write_step(folder, step, solved):
        rows = [{"input": f"Sum {n}", "output": "x", "score": int(n < solved)} for n in range(40)]
        (tmp_path / "run" / folder).mkdir(parents=True, exist_ok=True)
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (tmp_path / "run" / folder / f"{step}.jsonl").write_text(lines)

    for step in (1, 2, 3):
        write_step("rollouts", step, 20)
    refused = cli("score", tmp_path / "run")
    assert (refused.code, "rlboard explain" in refused.err) == (2, True)
    write_step("validation", 0, 10)
    write_step("validation", 3, 30)
    (benchmark,) = cli("score", tmp_path / "run", "--json").json["benchmarks"]
    scores = {model["name"].rpartition("/")[2]: model["score"] for model in benchmark["models"]}
    assert scores == {"step-3": 0.75, "step-0": 0.25}
    assert (benchmark["pairs"][0]["gained"], benchmark["pairs"][0]["lost"]) == (20, 0)


def test_conversations_in_the_form_of_sharegpt_are_rollouts(tmp_path, explained, shown):
    rows = conversations("conversations")
    for row, source in zip(rows, ROWS, strict=True):
        row["conversations"] = [
            {"from": "human", "value": source["prompt"]},
            {"from": "gpt", "value": "Looking."},
            {"from": "function_call", "value": json.dumps(CALL["function"])},
            {"from": "observation", "value": "a.py"},
            {"from": "gpt", "value": source["text"]},
        ]
    write(tmp_path / "episodes.jsonl", rows)
    check(explained(tmp_path))
    assert shown(tmp_path)[0].prompt[-1].text.startswith("Sum ")


def test_a_column_that_is_mostly_empty_is_not_taken_for_the_prompt(cli, tmp_path):
    rows = [
        {"history": f"It looked at the project {n} times", "level": level, "score": n / 12}
        for n, level in enumerate([None] * 8 + ["easy", "easy", "hard", "medium"])
    ]
    write(tmp_path / "episodes.jsonl", rows)
    assert "no column holds the prompt" in cli("explain", tmp_path / "episodes.jsonl").err
