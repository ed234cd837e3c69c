import io
import json
import sqlite3
import struct
import zipfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from db.ingest.editing import rename
from db.readers.files import read_paths
from db.store.alerts import set_muted
from db.store.engine import open_store
from db.store.files import Change, list_files, save
from rl_core.compare.runs import compare_runs
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.inventory import SourceNames
from rlboard.kinds.project.overview import MorningOverview
from tests.binary_logs import VERSION, event, events, record, simple, sized, tensor, wandb_file

EVENTS = "events.out.tfevents.1.h"


def monitor(env="Toy-v0", length=10):
    rows = "".join(f"{i},{length},{i}\n" for i in range(1, 21))
    return f'#{{"t_start": 1, "env_id": "{env}"}}\nr,l,t\n{rows}'


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def xs(run, metric=None):
    return run.metrics[metric or run.reward].x.tolist()


@pytest.mark.parametrize(("env", "length"), [("Toy-v0", 10), ("PongNoFrameskip-v4", 40)])
def test_a_jobs_logs_join_on_environment_steps(put, runs, logs, env, length):
    put("a/0.monitor.csv", monitor(env, length))
    put("a/evaluations.npz", saved(np.savez, timesteps=[100, 200], results=[[0, 2], [1, 3]]))
    put(f"a/tb/PPO_1/{EVENTS}", events([100, 200], "eval/mean_reward", lambda s: s / 100))
    (run,) = runs()
    assert (run.name, run.reward, xs(run)) == ("a", "r", list(range(10, 201, 10)))
    assert run.metrics[run.evaluation].y.tolist() == [1, 2]
    (folder,) = read_paths([logs], "runs").datasets
    assert xs(folder.read("episode").runs[0], run.evaluation) == [10, 20]
    (alone,) = read_paths([logs / "a/0.monitor.csv"], "runs").datasets
    assert (alone.read().runs[0].x_name, xs(alone.read("timesteps").runs[0])) == (
        "episode",
        xs(run),
    )


def test_logs_that_merely_share_a_folder_stay_apart(put, runs):
    for name in (f"tb/PPO_1/{EVENTS}", f"tb/PPO_2/{EVENTS}"):
        put(name, events(range(9)))
    put("monitor.csv", monitor())
    put("other.csv", "step,reward\n1,2\n2,3\n")
    assert len(runs()) == 4


def test_the_trainers_launches_join_its_state_and_the_longer_copy_is_kept(put, runs):
    history = [{"step": i, "reward": i} for i in range(1, 6)]
    put("out/checkpoint-5/trainer_state.json", {"global_step": 5, "log_history": history})
    args = event(0, tensor("args/text_summary", 7, 8, b'{"beta": 0.04}', "text"))
    put(f"out/runs/Jan01_10-00-00_h/{EVENTS}", args + events(range(1, 8), "train/reward"))
    put("out/runs/Jan02_10-00-00_h/events.out.tfevents.2.h", events(range(6, 10), "train/reward"))
    (run,) = runs()
    assert (list(run.metrics), xs(run), run.config["beta"]) == (["reward"], [*range(1, 10)], "0.04")


def test_sub_folders_of_lines_and_hparams_belong_to_their_writer(put, runs):
    put(f"a/{EVENTS}", VERSION)
    put(f"a/reward_train/{EVENTS}", events(range(5)))
    put(f"a/reward_eval/{EVENTS}", events(range(5)))
    entry = sized(1, sized(1, b"lr") + sized(2, b"\x11" + struct.pack("<d", 0.5)))
    start = sized(1, b"_hparams_/session_start_info") + sized(
        9, sized(1, sized(2, sized(3, entry)))
    )
    end = sized(1, b"_hparams_/session_end_info")
    put(f"a/17.5/{EVENTS}", event(0, start, end, simple("reward", 9)))
    (run,) = runs()
    assert (run.reward, run.evaluation, run.config) == (
        "reward/train",
        "reward/eval",
        {"lr": "0.5"},
    )


def test_a_purge_takes_back_every_tag_from_its_step(put, runs):
    put(EVENTS, events(range(9)) + events(range(9), "kl"))
    put("events.out.tfevents.2.h", record(b"\x10\x05" + sized(7, b"\x08\x01")) + events([5]))
    (run,) = runs()
    assert (xs(run), xs(run, "kl"), len(run.restarts)) == ([*range(6)], [*range(5)], 1)


def test_a_wandb_id_launched_twice_is_one_run_on_the_trainers_step(put, runs):
    for day, steps in ((1, (10, 20)), (2, (30, 40))):
        rows = [{"_step": i, "train/global_step": s, "reward": s} for i, s in enumerate(steps)]
        put(f"wandb/offline-run-2024010{day}_1-ab/run-ab.wandb", wandb_file(rows))
    (run,) = runs()
    assert (xs(run), run.restarts) == ([10, 20, 30, 40], ())


def test_settings_come_from_a_saved_model_and_rl_zoo_without_unpickling(put, runs):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as model:
        model.writestr("data", json.dumps({"gamma": 0.9, "lr_schedule": {":serialized:": "gA"}}))
        model.writestr("policy.pth", "")
    put("Toy-v0_1/ppo.zip", file.getvalue())
    put("Toy-v0_1/monitor.csv", monitor())
    ordered = "!!python/object/apply:collections.OrderedDict\n- - - algo\n    - ppo\n"
    put("Toy-v0_1/Toy-v0/args.yml", ordered)
    assert runs()[0].config == {"env_id": "Toy-v0", "gamma": "0.9", "algo": "ppo"}


def test_pickled_and_oversized_arrays_are_refused(put):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    huge = saved(np.lib.format.write_array_header_1_0, header)
    for data, why in ((saved(np.save, np.array([{}])), "pickled"), (huge, "limit")):
        assert why in read_paths([put("rewards.npy", data)], "runs").failures[0]


def test_a_database_of_another_kind_is_said_to_be_one(logs):
    with closing(sqlite3.connect(logs / "a.db")) as database:
        database.execute("CREATE TABLE t (a)")
    for path in (logs, logs / "a.db"):
        assert "a kind that rlboard does not read" in read_paths([path], "runs").failures[0]


@pytest.mark.parametrize("name", ["mlruns", "mlflow.db", "trackio"])
def test_a_trackers_runs_have_their_parameters(shared, runs, name):
    found = {
        run.name.split()[-1]: float(run.config["lr"])
        for run in runs(shared / "data/folders" / name)
    }
    assert found == {"fast": 1e-3, "slow": 1e-5}


@pytest.fixture
def served(tmp_path, logs):
    """served() starts a server anew on one store, and gives the store, project and source."""
    store = open_store(f"sqlite:///{tmp_path}/served.db")

    def start():
        workspace = Workspace(store, settle_seconds=0)
        workspace.ingest(project := workspace.open_paths([logs], "test"))
        return store, project, workspace.source("test")

    yield start
    store.dispose()


def test_a_mute_a_name_and_an_id_outlast_the_joining_of_their_log(put, served):
    path = put(f"a/tb/{EVENTS}", events(range(99), value=lambda s: s if s < 70 else np.nan))
    store, project, source = served()
    (before,) = source.ask(SourceNames("runs"))
    for tracked in (found := source.ask(MorningOverview()).findings):
        set_muted(store, project, tracked.finding.key, True)
    rename(store, project, str(path.parent), "mine")
    put("a/progress.csv", "time/total_timesteps,time/fps\n1,5\n2,6\n")
    source = served()[2]
    (after,) = source.ask(SourceNames("runs"))
    assert (after.name, after.former_ids) == ("mine", (before.id,))
    assert len(source.ask(MorningOverview()).having("muted")) == len(found) > 0


def test_a_trackers_database_that_was_stored_as_an_agents_is_read_again(shared, put, served):
    put("a.db", (shared / "data/folders/trackio/grpo.db").read_bytes())
    store, project, _ = served()
    (file,) = list_files(store, project.id)
    progress = {"stamp": file.progress["stamp"]}
    save(store, Change(replace(file, format="agent database", progress=progress)))
    assert len(served()[2].ask(SourceNames("runs"))) == 2


@pytest.mark.parametrize("row", ["{i},{v}.5,9", '{i},"{v}.5","9"', "{i};{v},5;9,25", "{i} {v}.5 9"])
def test_columns_with_no_header_are_a_step_and_a_reward(put, runs, row):
    put("rewards.csv", "".join(row.format(i=i, v=i % 3) + "\n" for i in range(1, 7)))
    (run,) = runs()
    assert (xs(run), run.metrics["reward"].y.tolist()) == ([*range(1, 7)], [1.5, 2.5, 0.5] * 2)
    assert "column 2 was taken as the reward" in run.notes[0]


def test_a_comparison_says_once_that_its_folders_were_joined(put, runs):
    for folder in ("a0", "a1", "b0", "b1"):
        rows = "".join(f"{i * 10},{i % 7}\n" for i in range(1, 31))
        put(f"{folder}/progress.csv", "time/total_timesteps,rollout/ep_rew_mean\n" + rows)
        put(f"{folder}/monitor.csv", '#{"t_start": 0}\nr,l,t\n' + "1,10,1\n2,10,2\n" * 15)
    found = runs()
    notes = compare_runs({"a": found[:2], "b": found[2:]}).notes
    (joined,) = (note for note in notes if "read as one run" in note)
    assert "3 more folders" in joined


def test_a_table_that_counts_epochs_from_zero_joins_its_event_files(put, runs):
    scalars = (event(step, simple("train/box_loss", 2.0**-step)) for step in range(1, 6))
    put(EVENTS, VERSION + b"".join(scalars))
    rows = "".join(f"{epoch},{2.0 ** -(epoch + 1)},0.1\n" for epoch in range(5))
    put("results.csv", "epoch,train/box_loss,lr/pg0\n" + rows)
    (run,) = runs()
    assert xs(run, "lr/pg0") == xs(run, "train/box_loss") == [1, 2, 3, 4, 5]
    assert any("counted from 1" in note for note in run.notes)
