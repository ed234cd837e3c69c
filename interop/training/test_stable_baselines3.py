from contextlib import redirect_stdout
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor, load_results
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

STEPS, REWARD = 2048, "rollout/ep_rew_mean"


def ppo(folder, rate=1e-3, seed=0):
    folder.mkdir(parents=True)
    env = Monitor(gymnasium.make("CartPole-v1"), str(folder))
    small = {"n_steps": 256, "batch_size": 128, "n_epochs": 4, "device": "cpu"}
    return PPO("MlpPolicy", env, rate, seed=seed, verbose=1, tensorboard_log=folder / "tb", **small)


def rewards_in_events(folder):
    return [e.value for e in EventAccumulator(str(folder / "tb/PPO_1")).Reload().Scalars(REWARD)]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = tmp_path_factory.mktemp("sb3")
    for name, rate in {"fast": 3e-3, "slow": 1e-6}.items():
        for seed in range(2):
            folder = root / "sweep" / name / f"seed{seed}"
            held_out = Monitor(gymnasium.make("CartPole-v1"))
            evaluation = EvalCallback(held_out, None, None, 1, 512, str(folder))
            with (root / f"{name}{seed}.out").open("w") as console, redirect_stdout(console):
                model = ppo(folder, rate, seed).learn(STEPS, evaluation)
                model.env.close()
                model.logger.close()
    return root / "sweep"


def test_a_seeds_monitor_events_and_evaluations_are_one_run(rlboard, sweep):
    runs = rlboard("curve", sweep)["runs"]
    assert len(runs) == 4
    assert all({REWARD, "eval/mean_reward"} <= {*run["metrics"]} for run in runs)


def test_each_file_alone_gives_the_librarys_own_figures(rlboard, sweep):
    folder = sweep / "fast/seed0"
    expected = {
        folder / "monitor.csv": load_results(str(folder))["r"],
        folder / "evaluations.npz": np.load(folder / "evaluations.npz")["results"].mean(axis=1),
        folder / "tb": rewards_in_events(folder),
        sweep.parent / "fast0.out": rewards_in_events(folder),
    }
    for path, values in expected.items():
        (run,) = rlboard("curve", path)["runs"]
        assert run["mean"] == pytest.approx(np.mean(values), rel=0.01), path


def test_the_readmes_comparison_counts_each_seed_once(rlboard, sweep):
    result = rlboard("compare", f"--group=new={sweep}/fast/*", f"--group=old={sweep}/slow/*")
    assert ([group["runs"] for group in result["groups"]], result["best"]) == ([2, 2], "new")


def test_seeds_group_by_the_learning_rate(rlboard, sweep):
    groups = rlboard("compare", sweep, "--by", "learning_rate")["groups"]
    assert {float(group["name"]): group["runs"] for group in groups} == {3e-3: 2, 1e-6: 2}


def test_monitors_compare_at_equal_environment_steps(rlboard, sweep):
    result = rlboard("compare", *sweep.glob("*/*/monitor.csv"))
    end = min(load_results(str(folder))["l"].sum() for folder in sweep.glob("*/*"))
    assert (result["x"], result["stretch"][1]) == ("timesteps", end)


def test_the_docs_snippet_logs_and_leaves_tensorboard_and_the_console_on(rlboard, snippet, capsys):
    model = ppo(Path("job"))
    snippet("docs/training.md", "stable_baselines3", model=model)
    model.logger.close()
    assert "ep_rew_mean" in capsys.readouterr().out
    (run,), rewards = rlboard("curve", "runs/ppo.jsonl")["runs"], rewards_in_events(Path("job"))
    assert (run["metric"], run["points"], run["outcome"]) == (REWARD, len(rewards), "learned")
    assert run["mean"] == pytest.approx(np.mean(rewards))
