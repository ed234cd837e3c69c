import html
import json
import os
import shutil
from math import log10
from pathlib import Path

import pytest

from rlboard import ArenaState, ModelStats, load_state, rank, rebuild_state_from_logs, save_state

STATE = ArenaState({"é": ModelStats(1010.5, 3, 1, 0, 990.0, 1030.0), "y": ModelStats()}, 4)
MILESTONE = "GenArena_20240201"


def write(folder, a, b, *winners, name=None):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / (name or f"{a}_vs_{b}.jsonl")).open("a") as file:
        for winner in winners:
            print(json.dumps({"model_a": a, "model_b": b, "final_winner": winner}), file=file)


def snapshot(folder):
    return json.loads((folder / "elo_snapshot.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def logs(tmp_path):
    logs = tmp_path / "pk_logs"
    write(logs / "zero_20240101", "x", "y", "x", "x", "y")
    write(logs / MILESTONE, "x", "y", "x")
    write(logs / "after_20240301", "x", "y", "y", "y")
    write(logs / "after_20240301", "y", "z", "z", "z", "y")
    write(logs / "after_20240301" / "raw_outputs", "y", "z", "z")
    write(tmp_path / ".pk_logs_rm" / "after_20240301", "gone", "z", "z")
    return logs


def test_a_saved_state_has_genarenas_layout_and_loads_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_state("state.json") == ArenaState()
    save_state(STATE, "state.json")
    record = {"elo": 1010.5, "wins": 3, "losses": 1, "ties": 0, "ci_lower": 990, "ci_upper": 1030}
    assert json.loads(Path("state.json").read_bytes()) == {
        "models": {"é": record, "y": {"elo": 1000, "wins": 0, "losses": 0, "ties": 0}},
        "total_battles": 4,
        "last_updated": STATE.last_updated,
    }
    assert load_state("state.json") == STATE


@pytest.mark.parametrize(
    "damage",
    [
        b'{"models": {"x"',
        b"[]",
        b'{"models": []}',
        b'{"models": {"x": {"elo": NaN}}}',
        b'{"models": {"x": {"wins": "3"}}}',
        b'{"other": 1}',
        b"\xff\x00\x80",
    ],
)
def test_a_damaged_state_is_an_error_and_nothing_is_written(cli, logs, damage):
    path = logs.parent / "arena" / "state.json"
    path.parent.mkdir()
    path.write_bytes(damage)
    before = contents(logs.parent)
    for action in (load_state, lambda path: save_state(STATE, path)):
        with pytest.raises(ValueError, match=r"state\.json"):
            action(path)
    result = cli("rebuild", logs)
    assert (result.code, "state.json" in result.err) == (2, True)
    assert contents(logs.parent) == before


def test_a_save_that_fails_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    save_state(STATE, tmp_path / "state.json")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="not a finite number"):
        save_state(ArenaState({"x": ModelStats(float("nan"))}), tmp_path / "state.json")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"state\.json.*No space"):
        save_state(ArenaState(), tmp_path / "state.json")
    assert contents(tmp_path) == before


def test_a_save_keeps_a_link_and_the_files_permissions(tmp_path):
    (tmp_path / "real.json").touch(0o600)
    (tmp_path / "state.json").symlink_to("real.json")
    save_state(STATE, tmp_path / "state.json")
    assert load_state(tmp_path / "real.json") == STATE
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600


def test_a_milestone_fixes_ratings_with_its_intervals_and_a_newer_model_is_fitted(logs):
    state, fixed = rebuild_state_from_logs(str(logs)), snapshot(logs / MILESTONE)
    assert fixed["elo"] == pytest.approx({"x": 1000 + 400 * log10(1.5), "y": 1000 - 400 * log10(2)})
    x = state.models["x"]
    assert (x.elo, x.wins, x.losses, state.total_battles) == (fixed["elo"]["x"], 3, 3, 9)
    assert x.ci_width == pytest.approx(fixed["ci_width"]["x"])
    assert x.ci_width > 10
    assert state.get_elo("z") == pytest.approx(1000)
    assert not (logs.parent / "arena").exists()


def test_a_snapshot_has_genarenas_keys_and_counts_all_battles_so_far(logs):
    rebuild_state_from_logs(logs)
    last = snapshot(logs / "after_20240301")
    assert " ".join(last) == (
        "exp_name generated_at params model_count battle_count elo "
        "ci_lower ci_upper ci_width std num_bootstrap"
    )
    assert last["params"] == {"scale": 400, "base": 10, "init_rating": 1000}
    assert (last["exp_name"], last["model_count"], last["battle_count"]) == ("after_20240301", 3, 9)
    assert last["elo"]["x"] == pytest.approx(last["elo"]["y"])


def test_the_command_gives_the_same_ratings_on_every_run_and_as_rank_does(cli, logs):
    ranked = {model.name: model.rating for model in rank(logs).models}
    first = cli("rebuild", logs.parent, "--json").json
    second = cli("rebuild", logs, "--json").json
    assert (len(first["written"]), len(second["written"])) == (7, 1)
    assert first["models"] == second["models"]
    saved = load_state(logs.parent / "arena" / "state.json")
    assert {name: stats.elo for name, stats in saved.models.items()} == pytest.approx(ranked)


def test_added_battles_refresh_snapshots_but_never_a_complete_milestone(logs):
    rebuild_state_from_logs(logs)
    fixed = snapshot(logs / MILESTONE)
    write(logs / "zero_20240101", "x", "y", "y")
    (logs / MILESTONE / "README.md").unlink()
    rebuild_state_from_logs(logs)
    assert snapshot(logs / MILESTONE) == fixed
    assert "after 4 battles" in (logs / MILESTONE / "README.md").read_text()
    assert snapshot(logs / "after_20240301")["battle_count"] == 10
    assert "| x | 1000 |" in (logs / "zero_20240101" / "README.md").read_text()


def test_an_incomplete_milestone_is_refitted_and_the_old_file_kept(logs):
    (logs / MILESTONE / "elo_snapshot.json").write_text('{"x": 1500}')
    with pytest.warns(UserWarning, match="old1"):
        rebuild_state_from_logs(logs)
    assert set(snapshot(logs / MILESTONE)["elo"]) == {"x", "y"}
    assert (logs / MILESTONE / "elo_snapshot.json.old1").read_text() == '{"x": 1500}'


def test_a_filtered_rebuild_writes_nothing(logs):
    before = contents(logs.parent)
    state = rebuild_state_from_logs(logs, models=["y", "z", "idle"])
    assert (set(state.models), state.total_battles) == ({"y", "z", "idle"}, 3)
    assert state.get_elo("z") - state.get_elo("y") == pytest.approx(400 * log10(2))
    assert contents(logs.parent) == before


def test_side_words_and_names_in_another_case_count_in_record_and_rating(tmp_path):
    write(tmp_path / "e_20240101", "GPT", "gpt", "gpt", "gpt", "model_b", "model_a")
    state = rebuild_state_from_logs(tmp_path)
    assert state.models["gpt"].wins == 3
    assert state.get_elo("gpt") - state.get_elo("GPT") == pytest.approx(400 * log10(3))


def test_unusable_lines_are_reported_in_their_own_file_and_are_not_ties(cli, logs):
    write(logs / "after_20240301", "y", "z", "nobody", None)
    with (logs / "zero_20240101" / "x_vs_y.jsonl").open("a") as file:
        file.write('{"model_a": \n')
    with pytest.warns(
        UserWarning, match=r"(?s)3 lines.*y_vs_z.jsonl, line 4.*x_vs_y.jsonl, line 4"
    ):
        state = rebuild_state_from_logs(logs)
    assert (state.total_battles, state.models["z"].ties) == (9, 0)
    assert "y_vs_z.jsonl, line 5" in cli("rebuild", logs).err


def test_every_line_of_a_log_with_no_json_is_counted(cli, logs):
    (logs / MILESTONE / "p_vs_q.jsonl").write_text("out of memory\nkilled\n")
    assert cli("rebuild", logs, "--json").json["skipped"] == 2


def test_a_model_that_never_won_is_last_and_no_milestone_fixes_it(logs):
    write(logs / MILESTONE, "w", "x", "x")
    state = rebuild_state_from_logs(logs)
    assert min(state.models, key=state.get_elo) == "w"
    assert state.models["w"].ci_lower is None
    assert "provisional" in (logs / MILESTONE / "README.md").read_text()
    assert (rank(logs)["w"].status, rank(logs)["w"].fixed) == ("provisional", False)


def test_a_fit_that_does_not_converge_says_so(logs, monkeypatch):
    monkeypatch.setattr("arena.fitting.bradley_terry.MAX_STEPS", 1)
    with pytest.raises(ValueError, match="did not converge"):
        rebuild_state_from_logs(logs)


def test_a_name_is_text_in_the_readme(tmp_path):
    name = "<b>[a](http://x.y)|*c*\n# `d` _e_"
    write(tmp_path / "e_20240101", name, "llama_3-8b", name, "tie", name="log.jsonl")
    rebuild_state_from_logs(tmp_path)
    rows = (tmp_path / "e_20240101" / "README.md").read_text().splitlines()[-2:]
    first, second = (row.split("|")[2].strip() for row in rows)
    assert (html.unescape(first), second) == (name, "llama_3-8b")
    assert not any(markup in first for markup in [*"<>[]*`_", "://"])


@pytest.mark.parametrize("name", ["notes", "e_20241399"])
def test_an_undated_experiment_is_an_error(logs, name):
    (logs / name).mkdir()
    with pytest.raises(ValueError, match=f"{name}.*_yyyymmdd"):
        rebuild_state_from_logs(logs)


def test_no_logs_are_an_empty_state_in_python_and_an_error_for_the_command(cli, tmp_path):
    (tmp_path / "empty" / "e_20240101").mkdir(parents=True)
    for name in ("missing", "empty"):
        assert rebuild_state_from_logs(tmp_path / name).models == {}
        assert cli("rebuild", tmp_path / name).code == 2
    assert not contents(tmp_path)


def test_until_uses_the_milestone_of_that_day_and_an_alias_keeps_its_anchor(logs, tmp_path):
    (logs / MILESTONE / "elo_snapshot.json").write_text('{"x": 1500, "y": 1400}')
    (tmp_path / "models.csv").write_text("model,alias\nx,Ex\n")
    early = rank(logs, until="2024-01-31")
    assert (early.battles, early["x"].fixed) == (3, False)
    assert rank(logs, until="2024-02-01", models=tmp_path / "models.csv")["Ex"].rating == 1500
    assert not rank(logs, since="2024-02-01")["x"].fixed


def test_a_tree_that_genarena_wrote_loads_and_rebuilds_to_its_numbers(cli, shared, tmp_path):
    home = shared / "data" / "arena"
    tree = shutil.copytree(home / "qlora_genarena", tmp_path / "t", copy_function=shutil.copyfile)
    for folder in (tree, *filter(Path.is_dir, tree.rglob("*"))):
        folder.chmod(0o755)
    path = tree / "arena" / "state.json"
    theirs, before = load_state(path), contents(tree / "pk_logs")
    assert theirs.to_dict() == json.loads(path.read_text())
    assert cli("rebuild", tree / "pk_logs").code == 0
    assert contents(tree / "pk_logs") == before
    expected = json.loads((home / "expected.json").read_text())["qlora_genarena"]["ratings"]
    for name, stats in load_state(path).models.items():
        assert stats.elo == pytest.approx(expected[name], abs=0.1)
        assert stats.win_rate == theirs.models[name].win_rate
