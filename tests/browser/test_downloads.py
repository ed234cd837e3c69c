"""Downloads from pages that keep being drawn again."""

import sys

from playwright.sync_api import expect

from tests.report_pages import own_part, words, write_battles
from tests.serving import serving

FAILING_SERVER = """
import pathlib
from rlboard.cli.main import main
from rlboard.kinds.project.report import BuildReport

answer = BuildReport.answer

def refusing(question, data):
    if pathlib.Path("refuse").exists():
        raise ValueError("<i>votes.csv</i> is damaged.")
    return answer(question, data)

BuildReport.answer = refusing
main()
"""


def grow(tab, votes, battles):
    with votes.open("a") as file:
        file.write("bee,ant,model_a\n")
    tab.says(f"after {battles} battles")


def test_a_click_is_served_however_often_the_page_was_drawn_before_it_arrived(tab, tmp_path):
    votes = write_battles(tmp_path / "votes.csv", ("ant", "bee", 30), ("bee", "ant", 10))
    held = []
    with serving(tmp_path, votes) as server:
        tab.open(f"{server.url}/arena")
        tab.page.route("**/rlboard-downloads/*", lambda route: held.append(route))
        button = tab.page.get_by_role("button", name="Download CSV")
        with tab.page.expect_download(timeout=120_000) as started:
            button.click()
            for battles in (41, 42, 43):
                grow(tab, votes, battles)
            expect(button).to_be_disabled()
            held[0].continue_()
        assert started.value.suggested_filename == "leaderboard.csv"
        assert ",30,13," in started.value.path().read_text()
        expect(button).to_be_enabled()


def test_a_download_that_fails_says_why_and_can_be_tried_again(tab, tmp_path):
    votes = write_battles(tmp_path / "votes.csv", ("ant", "bee", 30), ("bee", "ant", 10))
    (tmp_path / "refuse").touch()
    with serving(tmp_path, votes, command=(sys.executable, "-c", FAILING_SERVER)) as server:
        tab.open(f"{server.url}/arena").page.get_by_role("button", name="Report (HTML)").click()
        tab.says("Not downloaded. <i>votes.csv</i> is damaged.")
        (tmp_path / "refuse").unlink()
        assert "after 40 battles" in words(own_part(tab.download("Report (HTML)")))
        expect(tab.main.get_by_text("Not downloaded.")).to_be_hidden()
