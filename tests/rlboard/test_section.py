"""One section says the same in every medium."""

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from arena.audit.report import audit
from arena.ranking.fit import fit_battles
from arena.ranking.planning import plan
from plots.theme import figure
from rl_core.finding import Finding
from rlboard.engine.project import from_json, to_json
from rlboard.kinds.arena.section import audit_section, plan_section
from rlboard.render.html import notebook_html, report_html
from rlboard.render.section import (
    Chapter,
    Chart,
    Figures,
    Findings,
    Notes,
    Report,
    Section,
    Table,
    Text,
)
from rlboard.render.terminal import print_section
from rlboard.render.text import markdown
from tests.arena.named import from_names
from tests.report_pages import own_part, words

BATTLES = from_names(["[b]x", "y", "y"], ["y", "[b]x", "[b]x"], [1, 1, 0], [50, 45, 5])
SCORES = pd.DataFrame({"Passed": [0.75, None], "Model": ["<b>ant", "bee"]})
WORDS = (
    Figures.of({"Items": "40", "Unknown": None}),
    Text("Scores", "heading"),
    Table.of_frame(SCORES, "scores", {"Passed": ".1%"}),
    Findings((Finding("few_items", "There are few.", advice="Add more."),)),
    Notes(("One was skipped.",)),
)
SECTION = Section(
    "Evals", "Ant leads.", (*WORDS, Chart.of("Bars", figure, 200, instead="No bars."))
)


def in_report(_):
    chapter = Chapter.of("Evals", [SECTION], ["How."]).drawn()
    assert from_json(Chapter, to_json(chapter)) == chapter
    return words(own_part(report_html(Report("", None, (chapter,), (), (), ())).decode()))


def in_terminal(capsys):
    print_section(SECTION)
    return "".join(capsys.readouterr())


@pytest.mark.parametrize(
    "show",
    [in_report, in_terminal, lambda _: words(notebook_html(SECTION)), lambda _: markdown(SECTION)],
)
def test_every_medium_says_all_of_it(show, capsys):
    shown = show(capsys)
    for said in ("Ant leads.", "40", "Scores", "75.0%", "bee", "There are few.", "Add more."):
        assert said in shown
    assert "One was skipped." in shown
    assert "Unknown" not in shown
    assert ("No bars." in shown) == (show is not in_report)


def test_a_page_keeps_the_figures_of_a_table_as_numbers():
    page = AppTest.from_string(
        "from dataclasses import replace\n"
        "from rlboard import shell\n"
        "from tests.rlboard.test_section import WORDS\n"
        "blocks = (*WORDS[:2], replace(WORDS[2], name=''), *WORDS[3:])\n"
        "shell.show_blocks(blocks)"
    ).run(timeout=30)
    assert page.dataframe[0].value["Passed"][0] == 75
    assert (page.metric[0].value, "There are few" in page.warning[0].value) == ("40", True)


def test_with_json_only_the_notes_are_said_beside_it(capsys):
    print_section(SECTION, {})
    assert tuple(capsys.readouterr()) == ("{}\n", "One was skipped.\n")


def test_a_concern_of_the_audit_comes_with_its_figures(capsys):
    print_section(audit_section(audit(BATTLES), with_figures=True))
    out = capsys.readouterr().out
    assert "First-position bias (warning): The first side won 95.0%" in out
    assert ["[b]x", "beat", "y", "11"] in [line.split() for line in out.splitlines()]


def test_the_plan_lists_pairs_and_neighbours(capsys):
    print_section(plan_section(plan(fit_battles(BATTLES), 60)))
    out = capsys.readouterr().out
    assert ["[b]x", "y", "60", "100"] in [line.split()[:4] for line in out.splitlines()]
    assert "Needs more battles" in out


@pytest.mark.parametrize("width", [40, 80, 120])
def test_a_terminal_shows_every_word_and_figure_whole(width, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "unknown")
    figures = tuple(f"{n},000,000" for n in range(100, 112))
    table = Table(("Rank", "Model", *["Tokens"] * 12), (("1", "new-model", *figures),), 2)
    print_section(Section("", "new-model leads. " * 12, (table,)))
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= width
    assert " ".join(lines).count("new-model leads.") == 12
    rows = [line.split() for line in lines if ",000" in line]
    assert {tuple(row[:2]) for row in rows} == {("1", "new-model")}
    assert tuple(figure for row in rows for figure in row[2:]) == figures


def test_the_checks_that_pass_are_sentences_and_no_table(capsys):
    print_section(audit_section(audit(BATTLES)))
    assert "\n  Self-preference (cannot be checked): This needs" in capsys.readouterr().out
