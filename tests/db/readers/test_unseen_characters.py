"""Names pasted from web pages and chats bring characters that cannot be seen."""

import json
import unicodedata

import pandas as pd
import pytest

from arena.battles.log import CodedColumn
from rlboard import rank

PADDING = ["\xa0", "\u202f", "\u3000", "\u200b", "\u200e", "\u2060", "\ufeff", "\xad", " \u200b "]


def write(path, header, rows):
    if path.suffix == ".jsonl":
        lines = [json.dumps(dict(zip(header, row, strict=True))) for row in rows]
    else:
        lines = [",".join(row) for row in (header, *rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["votes.csv", "votes.jsonl"])
@pytest.mark.parametrize("pad", PADDING, ids=ascii)
def test_they_are_trimmed_from_names_headers_and_verdicts(tmp_path, name, pad):
    rows = [
        ("x", "y", "model_a"),
        (f"x{pad}", f"{pad}y", f"{pad}model_b{pad}"),
        ("x", "y", f"x{pad}"),
    ]
    board = rank(write(tmp_path / name, ["model_a", f"{pad}model_b", f"winner{pad}"], rows))
    assert {model.name: model.wins for model in board.models} == {"x": 2, "y": 1}


@pytest.mark.parametrize("pad", PADDING, ids=ascii)
def test_they_are_trimmed_from_the_labels_that_battles_are_grouped_by(pad):
    assert list(CodedColumn.of(pd.Series(["code", f"{pad}code{pad}", pad])).values) == ["code"]


@pytest.mark.parametrize("pad", PADDING, ids=ascii)
def test_they_are_trimmed_from_steps_and_rewards(cli, tmp_path, pad):
    rows = [(f"{pad}{step}", f"{step}.5{pad}") for step in range(4)]
    path = write(tmp_path / "log.csv", [f"step{pad}", f"reward{pad}"], rows)
    (run,) = cli("curve", path, "--json").json["runs"]
    assert (run["x"], run["metric"], run["points"], run["mean"]) == ("step", "reward", 4, 2)


@pytest.mark.parametrize(
    "name", ["Café", "모델", "آفتاب", "கொடி", "\u212bngström", "\uf900"], ids=ascii
)
def test_every_normal_form_of_a_name_is_one_model(tmp_path, name):
    forms = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    rows = [(form, "y", "tie") for form in forms]
    board = rank(write(tmp_path / "votes.csv", ["model_a", "model_b", "winner"], rows))
    assert {model.name for model in board.models} == {forms[1], "y"}


@pytest.mark.parametrize(
    ("twin", "shown"),
    [
        ("big\xa0one", "big<U+00A0>one"),
        ("big \u200bone", "big <U+200B>one"),
        ("Big One", "Big One"),
    ],
    ids=ascii,
)
def test_models_and_tools_that_differ_inside_are_pointed_out_visibly(cli, tmp_path, twin, shown):
    names = ("big one", twin)
    votes = write(
        tmp_path / "v.csv", ["model_a", "model_b", "winner"], [(n, "y", "tie") for n in names]
    )
    calls = write(
        tmp_path / "c.csv", ["session_id", "tool_name", "success"], [("s", n, "1") for n in names]
    )
    for said in (" ".join(cli("rank", votes, "--json").json["notes"]), cli("agent", calls).err):
        assert "differ only in case, spacing, encoding or a dot" in said
        assert "big one" in said
        assert shown in said


def test_runs_that_differ_only_in_case_are_pointed_out(cli, tmp_path):
    path = write(tmp_path / "log.csv", ["run", "reward"], [("ppo", "1"), ("PPO", "2")])
    assert "count as different runs: PPO / ppo." in cli("curve", path).err
