"""Names, prompts and errors that look like markup show as they were written, everywhere."""

import csv
import io
import random

import pytest
from playwright.sync_api import expect

from tests.serving import serving

# Short enough that no chart shortens it. The second has what the first had no room for.
ODD = "=*a*<b>$x$\"'/..\\%{y}"
ODDER = "![i](http://localhost:1/i.png) <img src=//localhost:1/j> :red[r] :smile: www.a.example `c`"
# A transcript puts each speaker in bold itself.
BOLD = "b:not(.rlboard-turn > b, .rlboard-call > div > b, .rlboard-failed > b)"
MARKUP = f"img:not([src^='data:']), {BOLD}, em, code:text-is('c'), a[href*='example'], .katex"


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("text"), random.Random(0)
    logs = folder / "logs"
    logs.mkdir()
    write(
        logs / "$r$ *u* <i>.csv",
        ["run", "step", "reward", "task", "phase", f"rewards/{ODD}", ODDER],
        [
            (
                f"{name}{seed}",
                step,
                step + rng.random(),
                ODD if step % 2 else "x",
                ODD * (step > 9),
                step,
                "nan" if step > 20 else 1,
            )
            for name in (f"{ODD}_seed", "b_seed")
            for seed in range(2)
            for step in range(30)
        ],
    )
    write(
        logs / "votes.csv",
        [
            "date",
            "model_a",
            "model_b",
            "winner",
            "judge",
            "category",
            "prompt",
            "response_a",
            "reason",
        ],
        [
            (
                f"2024-01-0{1 + n % 4}",
                *sides,
                rng.choice([ODD, ODD, "y"]),
                rng.choice([ODD, "j"]),
                rng.choice([ODD, "c"]),
                *[ODDER] * 3,
            )
            for n in range(200)
            for sides in [rng.sample([ODD, "y"], 2)]
        ]
        + [("2024-01-01", ODD, "y", ODDER, "", "", "", "", "")],
    )
    write(
        logs / "calls.csv",
        ["session_id", "tool_name", "success", "error_message", "query", "outcome"],
        [
            (
                f"{ODD}{n}",
                tool,
                tool != ODD or n < 60,
                ODDER * (tool == ODD and n >= 60),
                ODD,
                "success" if n < 60 else "failure",
            )
            for n in range(100)
            for tool in (ODD, "t")
        ],
    )
    with serving(folder, logs) as server:
        yield server
        assert "Traceback" not in server.output


def check(tab, chart=None):
    tab.settle()
    if chart:
        expect(tab.chart(chart)).to_contain_text(ODD)
    else:
        tab.page.wait_for_function(
            "odd => document.querySelector('[data-testid=stMain]').textContent"
            ".replaceAll('\\u2060', '').includes(odd)",
            arg=ODD,
        )
    expect(tab.main.locator(MARKUP)).to_have_count(0)


VIEWS = {
    "training": {"One run": "split", "Table": None, "Charts": None},
    "agent": {
        "Tool performance": "success",
        "Errors": None,
        "Successful sequences": None,
        "Sessions": None,
    },
    "policy": {"Q-values": None, "Recommendations": "recommendations"},
}


@pytest.mark.parametrize("page", VIEWS)
def test_every_tab_shows_the_text_literally(tab, server, page):
    tab.open(f"{server.url}/{page}")
    for name, chart in VIEWS[page].items():
        button = tab.main.get_by_role("radio", name=name, exact=True)
        button.click()
        expect(button).to_be_checked()
        check(tab, chart)


def test_so_does_every_view_of_an_arena(tab, server):
    charts = {"Win rates": "win-rates", "Head to head": "gap", "By group": "groups"}
    for view in ("Leaderboard", "Battles", "Audit", "Next battles", *charts):
        check(tab.open(f"{server.url}/arena?tab={view}"), charts.get(view))
    check(tab.open(f"{server.url}/arena?tab=History"), "history")


def test_so_do_the_other_pages_and_no_download_holds_a_formula(tab, server):
    tab.open(server.url)
    check(tab)
    assert ODDER.replace("/", " ")[:4] in tab.main.inner_text().replace("\u2060", "")
    tab.open(f"{server.url}/compare")
    check(tab, "each-group")
    for page in ("arena", "agent"):
        tab.open(f"{server.url}/{page}")
        cells = [cell for row in csv.reader(io.StringIO(tab.download())) for cell in row]
        assert (f"'{ODD}" in cells, ODD in cells) == (True, False)
    tab.open(f"{server.url}/training?tab=One+run")
    with tab.page.expect_download() as started:
        tab.page.get_by_role("button", name="Download PNG").click()
    assert not set('/\\<>"') & set(started.value.suggested_filename)
    assert started.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_screen_reader_gets_the_names_without_escape_marks(tab, server):
    tab.open(f"{server.url}/training?tab=Charts")
    cells = tab.page.get_by_test_id("stSidebar").locator("td")
    expect(cells.filter(has_text=f"{ODD[-10:]}_seed")).to_have_count(2)
    assert not any("\u2060" in name for name in cells.all_text_contents())
