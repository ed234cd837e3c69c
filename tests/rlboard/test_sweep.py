import json
import sqlite3

import numpy as np
import pandas as pd
import pytest

from rlboard import Logger, compare, curve, sweep
from rlboard.kinds.training.sweeping import JudgeSweep
from tests.rl_core.sweeps.simulated import rates

RATES = np.geomspace(1e-5, 1e-1, 20)


def level(rate):
    return 100 - 20 * (np.log10(rate) + 3) ** 2


def write_trial(folder, name, config, result, steps=20, evaluated=True):
    logger = Logger(folder / f"{name}.jsonl", config)
    for step in range(1, steps + 1):
        figures = {"reward": step * (1 + 0.01 * (step % 3))}
        if evaluated and step % 5 == 0:
            figures["eval/reward"] = result - 4 * (20 - step)
        logger.log(step, **figures)


@pytest.fixture
def trials(tmp_path):
    rng = np.random.default_rng(0)
    for number, rate in enumerate(RATES):
        config = {"lr": rate, "gamma": rng.choice([0.9, 0.99]), "seed": number, "hub_token": "abc"}
        config["out"] = f"results/{number}"
        write_trial(tmp_path / "runs", f"trial_{number}", config, level(rate) + rng.normal(0, 3))
    return tmp_path / "runs"


def write_study(path, rows, direction="MAXIMIZE"):
    """The tables of Optuna 5.1 that hold trials. A row is a state, a value, lr and its reports."""
    drawn = {"name": "FloatDistribution", "attributes": {"low": 1e-5, "high": 0.1, "log": True}}
    chosen = {"name": "CategoricalDistribution", "attributes": {"choices": ["adam", None]}}
    with sqlite3.connect(path) as db:
        db.executescript(
            """CREATE TABLE studies (study_id, study_name);
            CREATE TABLE study_directions (direction, study_id, objective);
            CREATE TABLE trials (trial_id, number, study_id, state);
            CREATE TABLE trial_params (param_id, trial_id, param_name, param_value,
                distribution_json);
            CREATE TABLE trial_values (trial_id, objective, value, value_type);
            CREATE TABLE trial_intermediate_values (trial_id, step, intermediate_value);
            INSERT INTO studies VALUES (1, 'mine');"""
        )
        db.execute("INSERT INTO study_directions VALUES (?, 1, 0)", [direction])
        for number, (state, value, rate, reports) in enumerate(rows):
            db.execute("INSERT INTO trials VALUES (?, ?, 1, ?)", [number + 1, number, state])
            params = [("lr", rate, json.dumps(drawn)), ("opt", number % 2, json.dumps(chosen))]
            db.executemany(f"INSERT INTO trial_params VALUES (0, {number + 1}, ?, ?, ?)", params)
            db.executemany(
                f"INSERT INTO trial_intermediate_values VALUES ({number + 1}, ?, ?)", reports
            )
            if value is not None:
                db.execute(
                    "INSERT INTO trial_values VALUES (?, 0, ?, 'FINITE')", [number + 1, value]
                )
    db.close()
    return path


@pytest.mark.slow
def test_an_idle_setting_is_seldom_named_and_one_worth_five_times_the_noise_is_found():
    assert rates(150, effect=0)["any"] <= 0.05
    found = rates(150)
    assert found["found"] >= 0.85
    assert found["false"] <= 0.05
    assert found["kept"] >= 0.9


def test_the_rate_matters_around_its_best_and_a_seed_or_a_path_is_no_setting(trials, cli, ask):
    found = json.loads(cli("sweep", trials, "--json").out)
    assert (found["metric"], found["better"]) == ("eval/reward", "higher")
    rate, gamma = found["settings"]
    assert (rate["name"], rate["matters"], rate["scale"]) == ("lr", True, "log")
    assert 5e-5 < rate["best_range"][0] < 1e-3 < rate["best_range"][1] < 2e-2
    assert (gamma["name"], gamma["matters"], gamma["best_range"]) == ("gamma", False, None)
    results = [trial["result"] for trial in found["trials"]]
    assert results == sorted(results, reverse=True)
    tied = [trial["settings"]["lr"] for trial in found["trials"] if trial["tied_with_best"]]
    assert len(tied) > 1
    assert min(map(level, tied)) > 80
    assert found["keep"] == found["rerun"][0] == found["trials"][0]["name"]
    assert found["expected"] <= results[0]
    assert found["headline"].startswith("lr matters most, and is best between")
    assert ask(JudgeSweep(), trials).headline == found["headline"]


def test_a_diverged_trial_counts_as_the_worst_and_one_on_another_task_is_left_out(trials):
    write_trial(trials, "boom", {"lr": 0.5, "gamma": 0.9}, 0, 4, evaluated=False)
    for step in range(5, 21):
        Logger(trials / "boom.jsonl").log(step, reward=float("nan"))
    write_trial(trials, "other", {"lr": 0.5, "env": "Pong-v0"}, 9000)
    found = sweep(trials)
    last = found.trials[-1]
    assert (last.name, last.result, last.state) == ("boom", None, "diverged")
    assert "other" not in {trial.name for trial in found.trials}
    assert any("another task" in note and "other" in note for note in found.notes)


def test_reruns_measure_the_noise_and_count_as_one_trial(tmp_path):
    rng = np.random.default_rng(1)
    for rate in (1e-4, 1e-3, 1e-2, 1e-1):
        for seed in range(4):
            config = {"lr": rate, "seed": seed}
            write_trial(tmp_path, f"{rate}_{seed}", config, level(rate) + rng.normal(0, 2))
    found = sweep(tmp_path)
    assert (found.is_noise_measured, found.rerun) == (True, ())
    assert 1 < found.noise < 3.5
    assert {t.settings["lr"] for t in found.trials if t.tied_with_best} == {1e-3}
    low, high = found.settings[0].best_range
    assert low <= 1e-3 <= high < 1e-1


def test_optuna_gives_runs_their_settings_and_states(tmp_path, cli):
    rows = [("COMPLETE", level(rate), rate, []) for rate in RATES]
    rows += [("PRUNED", 35, 1e-3, []), ("FAIL", None, 0.09, []), ("RUNNING", None, 1e-3, [])]
    write_study(tmp_path / "optuna.db", rows)
    for number, (state, value, *_) in enumerate(rows[:21]):
        write_trial(tmp_path, f"trial_{number}", None, value, 20 if state == "COMPLETE" else 5)
    found = sweep(tmp_path)
    trials = {trial.name: trial for trial in found.trials}
    assert (found.metric, len(trials)) == ("eval/reward", 22)
    assert trials["trial_1"].settings == {"lr": pytest.approx(RATES[1]), "opt": "None"}
    assert (trials["trial_20"].state, trials["trial_21"].state) == ("pruned", "failed")
    assert "rlboard sweep" in cli("curve", tmp_path / "optuna.db").err


def test_the_step_at_which_a_trial_was_pruned_is_not_taken_for_its_result(tmp_path):
    rng, rows = np.random.default_rng(2), []
    for number, rate in enumerate(RATES):
        loss = 200 - level(rate) + rng.normal(0, 5)
        reports = [(0, loss + 1000), (9, loss)]
        is_pruned = number % 3 == 1
        rows.append(
            ("PRUNED", loss + 1000, rate, reports[:1])
            if is_pruned
            else ("COMPLETE", loss, rate, reports)
        )
    found = sweep(write_study(tmp_path / "study.db", rows, "MINIMIZE"))
    assert (found.metric, found.better) == ("value", "lower")
    assert [(own.name, own.matters) for own in found.settings] == [("lr", True), ("opt", False)]


def frame_of_trials():
    rng = np.random.default_rng(3)
    optimiser = rng.choice(["adam", "sgd", "rmsprop"], 40)
    rate = 10 ** rng.uniform(-5, -1, 40)
    loss = 3 - level(rate) / 100 + 0.5 * (optimiser == "sgd") + rng.normal(0, 0.05, 40)
    return pd.DataFrame(
        {
            "name": [f"run-{n}" for n in range(40)],
            "lr": rate,
            "final_lr": rate / 10,
            "optimiser": optimiser,
            "warmup": np.where(rng.random(40) < 0.5, np.nan, rng.integers(1, 99, 40)),
            "val_loss": loss,
            "train_loss": loss - 0.1,
            "runtime": 100 * loss,
        }
    )


def test_a_table_has_categories_gaps_and_other_results_that_are_no_settings(tmp_path, cli):
    frame = frame_of_trials()
    found = sweep(frame)
    settings = {own.name: own for own in found.settings}
    assert (found.metric, found.better) == ("val_loss", "lower")
    assert set(settings) == {"lr", "final_lr", "optimiser", "warmup"}
    assert {settings["lr"].matters, settings["final_lr"].matters} == {True, None}
    assert (settings["optimiser"].best_values, settings["warmup"].matters) == (
        ("adam", "rmsprop"),
        False,
    )
    typed = pd.concat([frame, pd.DataFrame({"name": ["Total"], "val_loss": [99]})])
    typed.iloc[30:, 3] = typed["optimiser"].iloc[30:].str.upper()
    typed.to_csv(tmp_path / "trials.csv", sep=";", decimal=",")
    assert (
        json.loads(cli("sweep", tmp_path / "trials.csv", "--json").out)["headline"]
        == found.headline
    )
    assert list(found.to_frame()["Trial"]) == list(frame.sort_values("val_loss")["name"])
    assert "| Setting" in found.to_markdown()
    assert {trace.name for trace in found.plot().data} >= {"Keep", "Behind"}
    assert found.plot("lr").layout.xaxis.type == "log"


def random_search(seed, name="lr"):
    rng = np.random.default_rng(seed)
    rate = 10 ** rng.uniform(-5, -1, 24)
    reward = level(rate) + rng.normal(0, 5, 24)
    return pd.DataFrame({name: rate, "gamma": rng.choice([0.9, 0.99], 24), "reward": reward})


@pytest.mark.parametrize("name", ["final_kl", "train_seconds", "val_perplexity", "best_epoch"])
def test_a_column_named_like_a_result_is_no_setting(name):
    frame = random_search(0)
    found = sweep(frame.assign(**{name: frame["reward"].round()}), "reward")
    assert found.headline == sweep(frame).headline
    assert any("seem measured" in note and name in note for note in found.notes)


@pytest.mark.parametrize("name", ["zeta", "converged"])
def test_a_column_that_may_have_been_measured_is_not_said_to_matter(name, tmp_path, cli):
    frame = random_search(0).assign(lr=np.geomspace(1e-5, 1e-1, 24))
    frame[name] = np.sqrt(frame["reward"]) if name == "zeta" else frame["reward"] > 80
    frame.to_csv(tmp_path / "trials.csv", index=False)
    done = cli("sweep", tmp_path / "trials.csv", "--json")
    assert done.json["doubtful"] == [name]
    assert done.json["headline"].startswith(f"The result goes with {name}, which may have been")
    assert name not in {own["name"] for own in done.json["settings"]}
    assert f"--setting {name}" in done.err
    named = cli("sweep", tmp_path / "trials.csv", "--setting", "lr", "--setting", name)
    assert named.out.startswith(f"{name} matters most")
    assert "goes with" not in sweep(frame, settings=["lr", "gamma"]).headline
    with pytest.raises(ValueError, match="No setting is called 'typo'"):
        sweep(frame, settings=["typo"])


@pytest.mark.parametrize("name", ["zeta", "kl_coef", "clip_range"])
def test_a_drawn_setting_is_known_by_its_values(name):
    assert sweep(random_search(1, name)).headline.startswith(f"{name} matters most")


def test_a_measure_beside_a_grid_does_not_split_its_seeds():
    rng, rate = np.random.default_rng(4), np.repeat([1e-4, 1e-3, 1e-2], 4)
    columns = {"xi": rate, "zeta": rng.random(12), "reward": level(rate) + rng.normal(0, 2, 12)}
    found = sweep(pd.DataFrame(columns))
    assert ([own.name for own in found.settings], found.is_noise_measured) == (["xi"], True)


def test_a_result_that_is_repeated_in_every_row_of_its_run_is_no_setting():
    trials = random_search(0).rename_axis("run").reset_index().eval("final_kl = reward / 900")
    rows = trials.merge(pd.DataFrame({"step": range(1, 13)}), how="cross")
    found = sweep(rows.eval("reward = reward * step / 12"))
    assert [own.name for own in found.settings] == ["lr", "gamma"]


def test_a_few_exploded_losses_hide_no_effect():
    frame = frame_of_trials().drop(columns=["final_lr", "train_loss", "runtime"])
    frame.loc[frame["lr"].nlargest(3).index, "val_loss"] = [1e9, 1e4, 1e6]
    found = sweep(frame)
    assert (found.settings[0].name, found.settings[0].matters) == ("lr", True)
    assert found.noise < 0.5


def test_curves_in_one_frame_take_their_constant_columns_as_settings():
    rows = [
        {"run": f"r{number}", "lr": rate, "step": step, "reward": level(rate) * step / 12}
        for number, rate in enumerate(RATES)
        for step in range(1, 13)
    ]
    assert [(own.name, own.matters) for own in sweep(pd.DataFrame(rows)).settings] == [("lr", True)]


def test_what_is_no_sweep_is_refused_with_the_command_that_fits(tmp_path, cli):
    for seed in range(4):
        write_trial(tmp_path, f"seed{seed}", {"lr": 0.1, "seed": seed}, seed)
    for path, command in ((tmp_path, "compare"), (tmp_path / "seed0.jsonl", "curve")):
        done = cli("sweep", path)
        assert (done.code, f"Try: rlboard {command}" in done.err) == (2, True)


def test_compare_leads_to_the_sweep_and_calls_no_other_settings_spread_seed_noise(trials, cli):
    done = cli("compare", trials, "--by", "lr")
    assert (done.code, "trials of a sweep" in done.out, "rlboard sweep" in done.err) == (
        0,
        True,
        True,
    )
    by_gamma = compare(trials, by="gamma", metric="eval/reward")
    assert "also differ in lr, so they are not seed noise" in by_gamma.method
    assert "seed" not in by_gamma.headline


def test_a_run_gives_its_settings_with_secrets_masked(trials):
    settings = curve(trials)["trial_0"].settings
    assert (float(settings["lr"]), settings["seed"]) == (1e-5, "0")
    assert "abc" not in settings["hub_token"]


@pytest.mark.parametrize(("failed", "rate"), [(1, 0.01), (2, 0.001)])
def test_settings_under_which_most_seeds_fail_are_not_kept_and_any_failure_is_said(failed, rate):
    rows = [
        (lr, seed, None if lr == 0.01 and seed < failed else reward + seed / 100)
        for lr, reward in ((0.0001, 1), (0.001, 2), (0.01, 9))
        for seed in range(3)
    ]
    found = sweep(pd.DataFrame(rows, columns=["lr", "seed", "reward"]))
    assert next(t for t in found.trials if t.name == found.keep).settings == {"lr": rate}
    assert f"{failed} of the 3 seeds with its settings failed" in found.headline


def test_a_text_setting_may_differ_in_every_trial():
    names = ["adam", "sgd", "lion", "adamw", "rmsprop", "adagrad"]
    frame = pd.DataFrame({"optimizer": names, "reward": [3, 1, 6, 4, 2, 5]})
    assert sweep(frame).trials[0].settings == {"optimizer": "lion"}
    frame = frame.rename(columns={"optimizer": "rule"})
    with pytest.raises(ValueError, match="may be names or measures: rule"):
        sweep(frame)
    assert sweep(frame, settings=["rule"]).trials[0].settings == {"rule": "lion"}
    assert "like names: rule" in sweep(frame.assign(lr=[0.1, 0.01, 0.001] * 2)).notes[0]


def test_an_effect_is_not_credited_to_the_rate_alone_if_each_trial_has_its_own_optimizer():
    frame = pd.DataFrame({"optimizer": list("abcdefghijklmnopqrst"), "lr": RATES})
    assert (
        "may instead be optimizer"
        in sweep(frame.assign(reward=level(RATES) + np.arange(20) % 2)).headline
    )


def test_a_table_of_trials_on_two_tasks_is_judged_on_one():
    pong = random_search(0).assign(env="Pong")
    frame = pd.concat([pong, random_search(1)[:9].eval("reward = 100 * reward").assign(env="Ant")])
    alone = sweep(pong).headline
    assert sweep(frame).headline == f"Only the trials on Pong are judged. {alone}"
    assert len(sweep(frame, settings=["lr"]).trials) == 24
    assert sweep(frame, settings=["lr", "env"]).headline.startswith("env matters most")
    assert len(sweep(pong.assign(task_id=range(24))).trials) == 24
    with pytest.raises(ValueError, match="on different tasks"):
        sweep(frame[22:26])
