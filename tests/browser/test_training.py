import re

import pytest
from playwright.sync_api import expect

from rlboard.demo import DemoRuns, write_sweep
from tests.serving import eventually, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    DemoRuns(folder / "logs", seed=7)
    write_sweep(folder / "logs", seed=7)
    with serving(folder, folder / "logs") as server:
        yield server
        assert "Traceback" not in server.output


def test_the_page_opens_on_the_run_that_broke_with_its_evidence_and_downloads(tab, server):
    tab.open(f"{server.url}/training?log=true")
    tab.says("Collapsed: reward fell")
    expect(tab.chart("reward")).to_contain_text("Collapse")
    assert tab.chart("reward").evaluate("node => node._fullLayout.yaxis.type") == "log"
    assert len(tab.download().splitlines()) == 341
    with tab.page.expect_download() as started:
        tab.page.get_by_role("button", name="Download PNG").click()
    assert started.value.path().read_bytes().startswith(b"\x89PNG")
    tab.choose("Run", "curriculum")
    assert len(tab.traces("split")) == 3
    assert tab.traces("drivers")
    tab.main.get_by_text("All metrics").click()
    assert tab.traces("metric-tp_rate")


def test_runs_are_filtered_overlaid_and_compared_by_a_hyperparameter(tab, server):
    tab.open(f"{server.url}/training?tab=All+runs&words=seed&group=learning_rate")
    assert len(tab.traces("overlay")) == 12
    tab.main.get_by_role("link", name="Compare these groups").click()
    tab.says("0.0001 is better than each of the other 2 groups")
    assert len(tab.traces("curves")) == 6


def test_the_grid_overlays_the_ticked_runs_and_begins_with_the_reward(tab, server):
    tab.open(f"{server.url}/training?tab=All+metrics&words=seed")
    first = tab.page.locator("[data-chart]").first
    expect(first).to_have_attribute("data-chart", re.compile("reward|rew_mean"))
    tab.says("12 of")
    tab.says("The 8 ticked runs")
    ticked = tab.page.get_by_role("checkbox", checked=True)
    tab.main.get_by_test_id("stCheckbox").filter(has=ticked).first.locator("label").click()
    tab.says("The 7 ticked runs")
    eventually(lambda: len(tab.traces(first.get_attribute("data-chart"))) == 7)


def test_a_tag_is_kept_and_filters_the_runs(tab, server):
    tab.open(f"{server.url}/training?run=curriculum")
    tab.main.get_by_text("Tags and note").click()
    tab.page.get_by_label("Tags, separated by commas").fill("keep, *mine*")
    tab.page.get_by_role("button", name="Save").click()
    tab.says("*mine*")
    tab.open(f"{server.url}/training?tab=All+runs&tag=keep")
    tab.says("with tag keep")
    assert [trace["name"] for trace in tab.traces("overlay")] == ["curriculum"]
    tab.main.get_by_role("button", name="Clear", exact=True).click()
    expect(tab.main).not_to_contain_text("Filtered")


def test_a_picked_metric_draws_the_runs_that_have_it(tab, server):
    tab.open(f"{server.url}/training?tab=All+runs&metric=tp_rate")
    assert [trace["name"] for trace in tab.traces("overlay")] == ["curriculum"]


def test_a_filter_that_is_cleared_while_its_menu_is_closed_stays_cleared(tab, server):
    tab.open(f"{server.url}/training?tab=All+runs")
    for _ in range(2):
        tab.main.get_by_role("button", name="Hyperparameters").click()
        tab.choose("learning_rate", "0.001")
        tab.says("with learning_rate = 0.001")
        tab.page.locator("h1").click()
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
        tab.main.get_by_role("button", name="Clear", exact=True).click()
        expect(tab.main).not_to_contain_text("Filtered")
        was_log = "log=true" in tab.page.url
        # The controls have moved up, and their old copies stay until the page is drawn.
        expect(tab.main.get_by_text("Log scale")).to_have_count(1)
        tab.main.get_by_text("Log scale").click()
        tab.page.wait_for_url(lambda url, was_log=was_log: ("log=true" in url) != was_log)
        tab.settle()
        assert "only-" not in tab.page.url
