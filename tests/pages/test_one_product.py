"""What all pages share: the project's label, the navigation and labels that are read aloud."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from rl_core.finding import Finding
from rlboard import shell
from rlboard.engine.labels import project_labels
from rlboard.kinds.base import Subject
from rlboard.kinds.project.inventory import EmptyPages
from rlboard.kinds.project.overview import Overview, Tracked
from rlboard.server.webhook import message
from tests.pages.test_choices import BATTLES, CALLS, RUN, board  # noqa: F401


@pytest.mark.parametrize(
    ("paths", "label"),
    [
        ("/w/runs", "runs"),
        ("/w/runs /w/battles.csv /w/agent.sqlite", "runs, battles.csv and agent.sqlite"),
        ("/w/s/a /w/s/b /w/s/c /w/s/d /w/s/e", "5 paths in s"),
        ("/w/a/log.csv /w/b/log.csv", "a/log.csv and b/log.csv"),
        ("", "team"),
    ],
)
def test_a_project_is_called_after_its_paths(paths, label):
    assert project_labels({"team": [Path(path) for path in paths.split()]}) == {"team": label}


def test_namesakes_are_told_apart_by_their_folders_and_a_given_name_stays():
    paths = {"1": [Path("/ann/runs")], "2": [Path("/bob/runs")], "runs": []}
    assert project_labels(paths) == {"1": "ann/runs", "2": "bob/runs", "runs": "runs"}
    assert project_labels({"1": [Path("/a")], "2": [Path("/a")]}) == {"1": "1", "2": "2"}


def test_the_sidebar_shows_the_label_and_the_link_keeps_the_name(board):  # noqa: F811
    name = board.workspace.open_paths([board.logs]).name
    app = board.open("data", project=name)
    assert app.selectbox("project").options == ["team", "default", "logs"]
    assert app.query_params["project"] == name != "logs"


def test_an_alert_says_the_label_and_links_by_the_name():
    found = Subject("training", "a", "", 1, 0).locate(Finding("collapse", "It fell."))
    alert = SimpleNamespace(finding=vars(found), resolved=None)
    first, *_, link = message("runs (6adce4)", [alert], "http://board", "runs").splitlines()
    assert first == "rlboard, project runs:"
    assert "project=runs+%286adce4%29" in link


def test_a_page_is_empty_until_the_project_has_data_for_it(board):  # noqa: F811
    def empty():
        return set(board.workspace.snapshot("team").ask(EmptyPages()))

    board.add("a.csv", RUN)
    assert empty() == {"compare", "evals", "arena", "agent", "policy"}
    for name, text in {"b.csv": RUN, "votes.csv": BATTLES, "calls.csv": CALLS}.items():
        board.add(name, text)
    assert empty() == {"evals"}


def test_the_data_table_begins_with_what_was_read_and_skipped(board):  # noqa: F811
    board.add("a.csv", RUN)
    assert board.open("data").dataframe[0].proto.column_order[:3] == ["Name", "Records", "Skipped"]


def test_the_table_of_runs_shows_findings_before_figures(board):  # noqa: F811
    board.add("a.csv", RUN)
    table = board.open("training", tab="Table").main.dataframe[0]
    assert list(table.value)[1:6] == ["Run", "Status", "Curve", "Findings", "Now"]


def test_the_table_of_pairs_begins_with_its_verdict_and_says_fixed_and_broke(board):  # noqa: F811
    rows = (f"{model},{item},{int(model == 'a')}\n" for model in "ab" for item in range(20))
    board.add("scores.csv", "model,item_id,correct\n" + "".join(rows))
    pairs = board.open("evals", baseline="b").dataframe[-1]
    assert pairs.proto.column_order[0] == "Beyond noise"
    assert pairs.value[["Ahead", "Beyond noise", "Fixed"]].to_numpy().tolist() == [
        ["a", "Yes", "20"]
    ]


@pytest.mark.parametrize("text", ["Mean Q-value", "ppo_lr0.1/seed_2", "pass^2", "Time (ms)"])
def test_an_ordinary_label_has_no_escape_marks(text):
    assert shell.label(text) == text


@pytest.mark.parametrize(
    "text", ["*a*", "_a_", "a _b_", "[a](b)", "www.a.org", "a@b.org", "1. a", ":red[a]", "a -- b"]
)
def test_a_label_that_markdown_would_change_is_escaped(text):
    assert shell.label(text).removeprefix("\u2060") == shell.plain(text) != text


def test_the_overview_keeps_the_findings_of_a_failed_run_together():
    def found(run, kind, severity, at):
        subject = Subject("training", run, "", 1, 0, id=run)
        return Tracked(subject.locate(Finding(kind, "", severity=severity, at=at)), "open")

    collapse, other = found("a", "collapse", "critical", 30), found("b", "kl_spike", "warning", 1)
    late, early = (
        found("a", "entropy_collapse", "warning", 40),
        found("a", "kl_spike", "warning", 9),
    )
    overview = Overview((), (collapse, other, late, early))
    assert overview.stories("open") == [[collapse, early, late], [other]]


@pytest.mark.parametrize(
    ("page", "tab"),
    [
        *(("arena", tab) for tab in ("Leaderboard", "Win rates", "History", "Judges", "Audit")),
        *(("policy", tab) for tab in ("Q-values", "Recommendations", "What if")),
        *(("training", tab) for tab in ("One run", "Table", "Charts")),
        ("agent", "Errors"),
    ],
)
def test_the_answer_comes_before_the_controls(board, page, tab):  # noqa: F811
    for name, text in {"a.csv": RUN, "v.csv": BATTLES, "c.csv": CALLS, "d.csv": CALLS}.items():
        board.add(name, text)
    first = next(
        element
        for element in board.open(page, tab=tab).main
        if element.type in ("selectbox", "multiselect", "text_input", "number_input")
        or (element.type == "html" and '"rlboard-answer"' in element.proto.body)
    )
    assert first.type == "html"


def test_data_added_under_a_label_joins_the_project_that_has_it(board, tmp_path):  # noqa: F811
    name = board.workspace.open_paths([board.logs]).name
    before = set(board.workspace.labels())
    (tmp_path / "more.csv").write_text(RUN)
    app = board.open("data")
    app.text_input("add-path").set_value(str(tmp_path / "more.csv"))
    app.text_input("add-project").set_value("logs")
    next(button for button in app.button if button.label == "Add").click().run()
    assert set(board.workspace.labels()) == before
    assert app.query_params["project"] == name
    assert list(app.dataframe[0].value["Name"]) == ["more"]


def test_long_errors_and_chains_do_not_push_their_counts_off_the_screen(board):  # noqa: F811
    board.add("calls.csv", CALLS)
    assert board.open("agent", tab="Errors").dataframe[0].proto.column_order[0] == "Calls"
    assert board.open("agent", tab="Sequences").dataframe[0].proto.column_order[0] == "Episodes"


def test_a_figure_among_dashes_gets_a_column_that_fits_it():
    app = AppTest.from_string(
        "from rlboard import shell\n"
        "from rlboard.render.section import Table\n"
        "rows = [('a', '92.0% (+29, better)'), *[('b', '-')] * 9]\n"
        "shell.show_blocks([Table(('Model', 'maths'), tuple(rows))])"
    ).run(timeout=30)
    columns = json.loads(app.dataframe[0].proto.columns)
    assert columns["maths"]["width"] > 120
    assert "Model" not in columns
