import pytest

from db.readers.files import read_paths
from tests.binary_logs import events

LOG = [{"step": 1, "reward": 1}, {"step": 2, "reward": 2}]
JSON = '{"opt": {"lr": 3e-4}, "layers": [64, 64], "clip": true}'
YAML = "opt:\n  lr: 3e-4\nlayers:\n- 64\n- 64\nclip: true\n"
WANDB = """wandb_version: 1
_wandb: {value: {cli_version: 0.1}}
opt: {desc: null, value: {lr: 3e-4}}
layers: {value: [64, 64]}
clip: {value: true}
"""
EXPECTED = {"opt.lr": "3e-4", "layers": "[64, 64]", "clip": "true"}


@pytest.mark.parametrize("named", ["", "job", "job/log.jsonl"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".hydra/config.yaml", YAML),
        ("config.yaml", WANDB),
        ("params.json", JSON),
        ("config.json", JSON),
        ("log.config.json", JSON),
    ],
)
def test_settings_beside_a_log_are_its_config_and_no_run(put, logs, runs, named, file, text):
    put("job/log.jsonl", LOG)
    put(f"job/{file}", text)
    assert [run.config for run in runs(logs / named)] == [EXPECTED]


def test_the_most_particular_settings_win_and_stay_with_their_log(put, runs):
    put("a.jsonl", LOG)
    put("b.jsonl", LOG)
    put("other/c.jsonl", LOG)
    put("config.json", {"lr": 1, "sizes": [{"step": 1, "reward": 2}]})
    put("a.config.json", {"lr": 2})
    assert {run.name: run.config.get("lr") for run in runs()} == {"a": "2", "b": "1", "c": None}


def test_hydra_settings_reach_a_logger_folder_inside_the_job(put, runs):
    put("job/.hydra/config.yaml", YAML)
    log = put("job/tb/PPO_1/events.out.tfevents.1.h", events([1]))
    assert runs(log.parent)[0].config == EXPECTED


@pytest.mark.parametrize("text", ["a: [1", "- 1", "", "&a {b: *a}"])
def test_unreadable_settings_are_a_note_on_the_run(put, runs, text):
    put("log.jsonl", LOG)
    put("config.yaml", text)
    (run,) = runs()
    assert (run.config, "config.yaml: its settings are left out" in run.notes[0]) == ({}, True)


def test_yaml_tags_are_not_run_and_aliases_cannot_blow_up(put, runs):
    levels = [f"l{n}: &l{n} {{a: *l{n - 1}, b: *l{n - 1}}}\n" for n in range(1, 40)]
    put("config.yaml", "f: !!python/object/apply:len [abc]\nl0: &l0 1\n" + "".join(levels))
    config = runs(put("log.jsonl", LOG))[0].config
    assert (config["f"], len(config)) == ("[abc]", 5_000)


def test_settings_named_alone_say_what_they_are(put):
    (failure,) = read_paths([put("config.json", JSON)], "runs").failures
    assert "it holds settings" in failure


def test_settings_that_arrive_or_change_later_are_a_new_version_of_the_run(put, followed):
    poll = followed(put("log.jsonl", LOG))
    assert poll()[0].config == {}
    versions = {poll.entries[0].version}
    for rate in "12":
        put("log.config.json", {"lr": rate})
        assert poll()[0].config == {"lr": rate}
        versions.add(poll.entries[0].version)
    assert len(versions) == 3
