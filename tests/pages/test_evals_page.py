"""What a newer model broke is never called fixed."""

import json

import pytest

from rl_core.samples.newer import newer_of
from tests.eval_files import NEW, OLD, inspect_log
from tests.pages.test_choices import answer, board  # noqa: F401
from tests.report_pages import own_part, words


def results(better, worse):
    """The better one alone solves 12 items, and the worse one alone solves item 0."""
    models = ((better, NEW), (worse, OLD))
    rows = (f"{name},{item},{p}\n" for name, passes in models for item, p in enumerate(passes))
    return "model,item_id,correct\n" + "".join(rows)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("bot-v1.9", "bot-v1.10"),
        ("run/step-900", "run/step-2k"),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-11-20"),
        ("lab/old", "lab/tuned"),
        ("large", "new-model"),
    ],
)
def test_names_say_which_model_is_newer(older, newer):
    for a, b in ((older, newer), (newer, older)):
        assert newer_of(a, b, None, ("", "")).name == newer
        assert newer_of(a, b, newer, ("", "")).name == older


@pytest.mark.parametrize(
    ("a", "b", "days"),
    [
        ("llama-8b", "llama-70b", ("", "")),
        ("seed1", "seed2", ("", "")),
        ("bert-base", "bert-large", ("", "")),
        ("ant-v1", "bee-v2", ("", "")),
        ("ant", "bee", ("2026-01-01", "2026-01-01")),
        ("gpt-5", "gpt-4", ("2026-01-01", "2026-02-01")),
    ],
)
def test_sizes_seeds_and_late_runs_of_old_models_say_nothing(a, b, days):
    assert newer_of(a, b, None, days) is None


@pytest.mark.parametrize(
    ("better", "worse", "baseline"), [("bot-v1", "bot-v2", None), ("ant", "bee", "ant")]
)
def test_a_regression_is_broken_in_every_medium(board, cli, tmp_path, better, worse, baseline):  # noqa: F811
    board.add("sums.csv", results(better, worse))
    query, flags = ({"baseline": baseline}, ["--baseline", baseline]) if baseline else ({}, [])
    page = board.open("evals", **query)
    pairs = page.dataframe[-1].value[["Newer", "Fixed", "Broke"]]
    assert pairs.to_numpy().tolist() == [[worse, "1", "12"]]
    texts = [cli("score", board.logs, *flags, *more).out for more in ([], ["--markdown"])]
    if baseline is None:
        cli("report", board.logs, "-o", tmp_path / "out.html")
        texts.append(words(own_part((tmp_path / "out.html").read_text(encoding="utf-8"))))
    for text in (answer(page), *texts):
        assert f"{worse} broke 12 items and fixed 1." in text
    flips = board.open("evals", tab="Flipped items", **query)
    assert f"{worse} fixed 1 item and broke 12." in answer(flips)
    assert flips.main.get("button_group")[1].value == f"{worse} broke"
    assert len(flips.dataframe[0].value) == 12
    (pair,) = cli("score", board.logs, *flags, "--json").json["benchmarks"][0]["pairs"]
    assert (pair["a"], pair["gained"], pair["lost"]) == (better, 12, 1)


def test_the_dates_of_the_logs_say_which_is_newer(board):  # noqa: F811
    for model, passes, day in (("ant", NEW, "2026-03-01"), ("bee", OLD, "2026-04-01")):
        log = inspect_log(model, passes, created=f"{day}T10:00:00+00:00")
        board.add(f"{model}.json", json.dumps(log))
    shown = answer(board.open("evals", tab="Flipped items"))
    assert "bee fixed 1 item and broke 12." in shown
    assert "going by the dates of the logs" in shown


def test_where_nothing_says_which_is_newer_the_words_are_neutral(board, cli):  # noqa: F811
    board.add("sums.csv", results("ant", "bee"))
    flips = board.open("evals", tab="Flipped items", items="bee did better")
    assert flips.main.get("button_group")[1].value == "bee did better"
    assert list(flips.dataframe[0].value["Item"]) == ["0"]
    for text in (answer(flips), cli("score", board.logs).out):
        assert "12 items" in text
        assert not {"fixed", "broke"} & set(text.lower().split())


def test_the_flips_of_a_history_open_on_its_regression(board):  # noqa: F811
    recovered = "".join(f"bot-v3,{item},{passed}\n" for item, passed in enumerate(NEW))
    board.add("sums.csv", results("bot-v1", "bot-v2") + recovered)
    shown = answer(board.open("evals", tab="Flipped items"))
    assert "bot-v2 fixed 1 item and broke 12." in shown
