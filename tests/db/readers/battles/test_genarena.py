import json
from math import log10

import pytest

from rlboard import rank

MILESTONE = "pk_logs/GenArena_20250101"


def write(folder, a, b, *winners):
    folder.mkdir(parents=True, exist_ok=True)
    records = [
        {"model_a": a, "model_b": b, "sample_index": i, "final_winner": winner}
        for i, winner in enumerate(winners)
    ]
    (folder / f"{a}_vs_{b}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))


@pytest.fixture
def tree(tmp_path):
    write(tmp_path / MILESTONE, "ash", "elm", "ash", "ash", "model_a", "elm")
    write(tmp_path / MILESTONE / "raw_outputs", "ash", "elm", "ash", "ash", "ash", "elm")
    write(tmp_path / ".pk_logs_rm/old_20240101", "ash", "gone", "gone")
    write(tmp_path / "pk_logs/Another_20250301", "elm", "fir", "fir", "fir", "elm")
    (tmp_path / MILESTONE / "elo_snapshot.json").write_text('{"elo": {"ash": 1200, "elm": 800}}')
    (tmp_path / "arena").mkdir()
    (tmp_path / "arena/state.json").write_text('{"models": {}, "total_battles": 0}')
    return tmp_path


@pytest.mark.parametrize("part", ["", "pk_logs"])
def test_a_tree_counts_each_battle_once_and_keeps_its_anchors(tree, part):
    board = rank(tree / part)
    assert (board.battles, board.skipped) == (7, 0)
    expected = {"ash": 1200, "fir": 800 + 400 * log10(2), "elm": 800}
    assert {model.name: model.rating for model in board.models} == pytest.approx(expected)
    assert not any("Not read" in note for note in board.notes)


def test_a_renamed_logs_folder_is_still_a_tree(tree):
    assert rank((tree / "pk_logs").rename(tree / "copy")).battles == 7


def test_a_bare_mapping_is_a_snapshot(tree):
    (tree / MILESTONE / "elo_snapshot.json").write_text('{"ash": 1111, "elm": 999}')
    assert rank(tree)["ash"].rating == pytest.approx(1111)


def test_a_damaged_snapshot_is_reported_refitted_and_left_alone(tree):
    snapshot = tree / MILESTONE / "elo_snapshot.json"
    snapshot.write_text('{"elo": {"ash": 12')
    board = rank(tree)
    assert board["ash"].rating == pytest.approx(1000 + 400 * log10(1.5))
    assert "elo_snapshot.json" in board.notes[0]
    assert snapshot.read_text() == '{"elo": {"ash": 12'


def test_unreadable_lines_and_files_without_verdicts_are_counted(tree):
    with (tree / MILESTONE / "ash_vs_elm.jsonl").open("a") as file:
        file.write('{"model_a": "ash", "mod\n')
    (tree / MILESTONE / "ash_vs_yew.jsonl").write_text('{"model_a": "ash", "model_b": "yew"}\n')
    board = rank(tree)
    assert (board.battles, [row.line for row in board.skipped_rows]) == (7, [5, 1])


def test_a_filter_refits_instead_of_showing_anchors_it_cannot_move(tree):
    board = rank(tree, where={"experiment": "GenArena_20250101"})
    assert board["ash"].rating == pytest.approx(1000 + 400 * log10(1.5))
    assert "fitted afresh" in board.notes[0]


def test_a_log_that_merely_sits_in_a_dated_folder_is_centred_as_usual(tmp_path):
    folder = tmp_path / "votes_20250101"
    write(folder, "ash", "elm", "ash", "ash", "ash", "elm")
    log = (folder / "ash_vs_elm.jsonl").rename(folder / "all.jsonl")
    assert rank(log)["ash"].rating == pytest.approx(1000 + 200 * log10(3))
