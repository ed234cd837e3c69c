"""The Training page's workspace: its list of runs, its titles and its saved views."""

import json

import numpy as np

from rlboard import Logger
from rlboard.kinds.training.questions import ListRuns, OverlayRuns, RunChart, RunColours
from tests.pages.test_choices import answer, board  # noqa: F401


def add(board, name, values, metric="reward", **config):  # noqa: F811
    logger = Logger(board.logs / f"{name}.jsonl", config=config)
    for step, value in enumerate(values, 1):
        logger.log(step, **{metric: float(value)})
    board.workspace.follow_once()


def rising(to):
    return np.minimum(np.arange(60) / 20, 1) * to


def listed(app):
    return list(app.sidebar.dataframe[0].value["Run"])


def ask(board, question):  # noqa: F811
    return board.workspace.snapshot("team").ask(question)


def test_the_title_names_the_highest_run_and_the_one_that_collapsed(board):  # noqa: F811
    add(board, "a", rising(5))
    add(board, "b", rising(7))
    add(board, "c", [0] * 10 + [9] * 30 + [0] * 20)
    said = answer(board.open("training", tab="Charts", draw=["a", "b", "c"]))
    assert said.startswith(
        "Of 3 ticked runs, b ends highest in reward, at 7; c collapsed at step 41."
    )
    said = answer(board.open("training", tab="Charts", draw=["a", "b"]))
    assert "Not ticked, but in need of attention: c." in said


def test_media_lead_to_the_runs_that_have_them_and_show_both_sides_of_a_collapse(board):  # noqa: F811
    add(board, "a", rising(5))
    add(board, "c", [0] * 10 + [9] * 30 + [0] * 20)
    for step in (20, 35, 50, 60):
        Logger(board.logs / "c.jsonl").image(step, "frame", np.zeros((2, 2)))
    app = board.open("training", tab="Media", draw=["a"])
    assert answer(app).startswith("No ticked run has images or videos.")
    assert "Show those of c" in [button.label for button in app.button]
    captions = [each.value for each in board.open("training", run="c").caption]
    assert [text for text in captions if "frame" in text] == [
        "frame at step 35",
        "frame at step 50",
    ]


def test_the_lowest_loss_leads_and_runs_of_different_metrics_have_no_leader(board):  # noqa: F811
    add(board, "a", 9 - rising(5), "loss")
    add(board, "b", 9 - rising(7), "loss")
    add(board, "c", rising(7))
    app = board.open("training", tab="Charts", draw=["a", "b"], sort="Now", words="learned")
    assert answer(app).startswith("Of 2 ticked runs, b ends lowest in loss, at 2.")
    assert listed(app).index("b") < listed(app).index("a")
    assert "ends" not in answer(board.open("training", tab="Charts", draw=["a", "c"]))


def test_runs_are_sorted_and_searched_by_a_setting(board):  # noqa: F811
    for name, rate in {"a": 0.01, "b": 0.0001, "c": 0.001}.items():
        add(board, name, rising(1), learning_rate=rate)
    assert listed(board.open("training", sort="learning_rate")) == ["b", "c", "a"]
    assert listed(board.open("training", sort="learning_rate", reverse="true")) == ["a", "c", "b"]
    assert listed(board.open("training", words="lr=1e-3")) == ["c"]


def test_a_thousand_runs_are_listed_and_six_are_drawn(board):  # noqa: F811
    rows = (f"job{run},{step},{run * step}\n" for run in range(1000) for step in (1, 2))
    board.add("all.csv", "run,step,reward\n" + "".join(rows))
    app = board.open("training")
    assert len(listed(app)) == 1000
    chart = json.loads(app.main.get("bidi_component")[0].proto.json)
    assert len(json.loads(chart["figure"])["data"]) == 6


def test_a_link_that_names_only_a_run_opens_it(board):  # noqa: F811
    add(board, "a", rising(5))
    add(board, "b", rising(7), "score")
    assert answer(board.open("training", run="b")).startswith("Learned: score")


def test_a_saved_view_opens_for_another_viewer_until_it_is_deleted(board):  # noqa: F811
    add(board, "a", rising(5))
    add(board, "b", rising(7))

    def click(app, label):
        return next(button for button in app.button if button.label == label).click().run()

    app = board.open("training", tab="Charts", draw="b", log="true")
    next(box for box in app.text_input if box.label == "Save this view as").set_value("mine")
    click(app, "Save view")
    other = click(board.open("training", run="a"), "mine")
    assert (answer(other)[:3], other.query_params["log"]) == ("b ·", "true")
    assert "mine" not in [button.label for button in click(other, "Delete").button]


def test_a_new_run_changes_no_colour(board):  # noqa: F811
    add(board, "b", rising(5))
    before = ask(board, RunColours())
    add(board, "a", rising(5))
    after = ask(board, RunColours())
    assert before["b"] == after["b"] != after["a"]


def test_sparklines_of_one_metric_share_a_scale_and_noise_looks_flat(board):  # noqa: F811
    add(board, "a", rising(10))
    add(board, "b", rising(1))
    add(board, "c", np.random.default_rng(0).normal(100, 1, 60), "score")
    listing = ask(board, ListRuns())
    lines = dict(zip((row.name for row in listing.rows), listing.sparklines, strict=True))
    assert (lines["a"][-1], round(lines["b"][-1], 1)) == (1, 0.1)
    assert np.ptp(lines["c"]) < 0.1


def test_a_logged_rolling_mean_is_smoothed_only_when_asked(board):  # noqa: F811
    add(board, "a", rising(10), "rollout/ep_rew_mean")
    assert ask(board, RunChart("a")).reward.window == 1
    assert ask(board, RunChart("a", window=5)).reward.window == 5
    assert ask(board, OverlayRuns(("a",))).lines[0].raw.y == tuple(rising(10))
