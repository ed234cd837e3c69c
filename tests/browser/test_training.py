import csv
import io
import re

import pytest
from playwright.sync_api import expect

from rlboard.demo.story import DemoRuns, write_sweep
from rlboard.demo.trials import write_trials
from tests.serving import eventually, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    DemoRuns(folder / "logs", seed=7)
    write_sweep(folder / "logs", seed=7)
    with serving(folder, folder / "logs") as server:
        yield server
        assert "Traceback" not in server.output


def sidebar(tab):
    return tab.page.get_by_test_id("stSidebar")


def click_run(tab, row, x=16):
    """In the sidebar's table, whose boxes are at the left."""
    table = sidebar(tab).get_by_test_id("stDataFrame")
    expect(table).to_have_count(1)
    expect(table.get_by_test_id(f"glide-cell-2-{row}")).to_be_attached()
    tab.settle()
    table.hover(position={"x": x, "y": 50 + 30 * row})
    table.click(position={"x": x, "y": 50 + 30 * row}, delay=50)


def filter_runs(tab, words, count):
    box = tab.page.get_by_label("Filter the runs")
    box.fill(words)
    box.press("Enter")
    expect(sidebar(tab)).to_contain_text(f"{count} of")


def draws(tab, names, chart="metric-reward"):
    eventually(lambda: {trace["name"] for trace in tab.traces(chart)} == set(names))


def toggle_log_scale(tab):
    was_log = "log=true" in tab.page.url
    tab.main.get_by_role("button", name="Axes and smoothing").click()
    tab.page.get_by_text("Log scale", exact=True).click()
    tab.page.wait_for_url(lambda url: ("log=true" in url) != was_log)
    tab.page.locator("h1").click()
    tab.settle()


def test_a_run_opens_with_its_evidence_and_downloads(tab, server):
    tab.open(f"{server.url}/training?run=grpo_maths&log=true")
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


def test_runs_are_filtered_overlaid_and_compared_by_a_hyperparameter(tab, server):
    tab.open(f"{server.url}/training?tab=Table&words=seed&group=learning_rate")
    assert len(tab.traces("overlay")) == 12
    (conditions,) = {row["Conditions"] for row in csv.DictReader(io.StringIO(tab.download()))}
    assert conditions.endswith("with “seed”. Grouped by learning_rate.")
    tab.main.get_by_role("link", name="Compare these groups").click()
    tab.says("0.0001 is better than each of the other 2 groups")
    assert len(tab.traces("curves")) == 6


def test_ticks_outlast_a_filter_a_sort_another_control_and_a_reload(tab, server):
    tab.open(f"{server.url}/training")
    first = {trace["name"] for trace in tab.traces("metric-reward")}
    assert (len(first), "baseline_seed1" in first) == (6, False)
    filter_runs(tab, "baseline", 4)
    expect(sidebar(tab)).to_contain_text("The filter hides 6 ticked runs")
    click_run(tab, 1)
    ticked = {*first, "baseline_seed1"}
    draws(tab, ticked)
    sidebar(tab).get_by_role("button", name="Clear", exact=True).click()
    expect(sidebar(tab)).not_to_contain_text("Filtered")
    tab.settle()
    sidebar(tab).get_by_test_id("stDataFrame").click(position={"x": 100, "y": 16})  # Sorts by name.
    toggle_log_scale(tab)
    draws(tab, ticked)
    click_run(tab, 0)
    draws(tab, {*ticked, "baseline_seed0"})
    tab.page.reload()
    draws(tab, {*ticked, "baseline_seed0"})


def test_a_click_opens_a_run_in_its_colour_and_the_last_tick_can_be_removed(tab, server):
    colours = "node => node._fullData.map(trace => trace.line.color)"
    tab.open(f"{server.url}/training?tab=Charts&words=baseline&draw=baseline_seed2")
    (colour,) = tab.chart("metric-reward").evaluate(colours)
    expect(tab.chart("metric-reward").locator(".rlboard-line-name")).to_have_text("baseline_seed2")
    click_run(tab, 2, x=110)
    expect(tab.page.get_by_role("combobox", name="Run", exact=True)).to_have_value("baseline_seed2")
    assert colour in tab.chart("reward").evaluate(colours)
    click_run(tab, 2)
    tab.says("No run is ticked.")


def test_a_tick_stays_on_a_view_of_the_ticked_runs(tab, server):
    tab.open(f"{server.url}/training?tab=Media&words=baseline&draw=baseline_seed2")
    click_run(tab, 1)
    expect(tab.page).to_have_url(re.compile("draw=baseline_seed1"))
    assert "tab=Media" in tab.page.url


def test_charts_share_a_zoom_are_drawn_when_seen_and_can_be_pinned(tab, server):
    tab.page.set_viewport_size({"width": 1400, "height": 600})
    tab.open(f"{server.url}/training?tab=Charts&draw=curriculum")
    box, charts = tab.chart("metric-total_reward").bounding_box(), tab.page.locator("[data-chart]")
    assert not charts.last.locator(".main-svg").count()
    tab.page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 100)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 100, steps=5)
    tab.page.mouse.up()
    x_range = "node => node._fullLayout?.xaxis.range"
    eventually(lambda: charts.nth(1).evaluate(x_range)[0] > 50)
    zoomed = charts.first.evaluate(x_range)
    charts.last.scroll_into_view_if_needed()
    eventually(lambda: charts.last.evaluate(x_range) == zoomed)
    last = charts.last.get_attribute("data-chart")
    tab.main.get_by_role("button", name="Pin", exact=True).last.click()
    expect(charts.first).to_have_attribute("data-chart", last)
    tab.main.get_by_role("button", name="Unpin").scroll_into_view_if_needed()
    tab.chart(last).locator(".nsewdrag").dblclick(delay=50, force=True)
    eventually(lambda: (charts.nth(1).evaluate(x_range) or [99])[0] < 10)


def test_a_lone_chart_fills_the_page_and_names_its_lines_while_it_has_room(tab, server):
    tab.page.set_viewport_size({"width": 1400, "height": 860})
    tab.open(f"{server.url}/training?tab=Charts&draw=baseline_seed2&search=reward")
    chart = tab.chart("metric-reward")
    picture, names = chart.locator(".main-svg").first, chart.locator(".rlboard-line-name")
    eventually(lambda: picture.bounding_box()["width"] > 850)
    assert picture.bounding_box()["height"] > 500
    expect(names).to_have_text("baseline_seed2")
    tab.page.set_viewport_size({"width": 320, "height": 860})
    eventually(lambda: picture.bounding_box()["width"] < 320)
    expect(names).to_have_count(0)


@pytest.mark.parametrize(
    "query", ["training", "training?run=grpo_maths", "training?tab=Table", "compare"]
)
def test_the_proof_starts_in_the_top_quarter(tab, server, query):
    tab.page.set_viewport_size({"width": 1400, "height": 860})
    tab.open(f"{server.url}/{query}")
    proof = tab.main.locator("[data-testid=stCard], [data-chart], [data-testid=stDataFrame]").first
    tab.starts_above(proof, 215)


def test_a_tag_is_kept_and_filters_the_runs(tab, server):
    tab.open(f"{server.url}/training?run=curriculum")
    tab.main.get_by_text("Tags and note").click()
    tab.page.get_by_label("Tags, separated by commas").fill("keep, *mine*")
    tab.page.get_by_role("button", name="Save", exact=True).click()
    tab.says("*mine*")
    tab.open(f"{server.url}/training?tab=Table&tag=keep")
    expect(sidebar(tab)).to_contain_text("with tag keep")
    assert [trace["name"] for trace in tab.traces("overlay")] == ["curriculum"]


def test_a_picked_metric_draws_the_runs_that_have_it(tab, server):
    tab.open(f"{server.url}/training?tab=Table&metric=tp_rate")
    assert [trace["name"] for trace in tab.traces("overlay")] == ["curriculum"]


def test_a_filter_that_is_cleared_while_its_menu_is_closed_stays_cleared(tab, server):
    tab.open(f"{server.url}/training?tab=Table")
    for _ in range(2):
        sidebar(tab).get_by_role("button", name="Sort, filter").click()
        tab.choose("learning_rate", "0.001")
        expect(sidebar(tab)).to_contain_text("with learning_rate = 0.001")
        tab.page.locator("h1").click()
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
        sidebar(tab).get_by_role("button", name="Clear", exact=True).click()
        expect(sidebar(tab)).not_to_contain_text("Filtered")
        toggle_log_scale(tab)
        assert "only-" not in tab.page.url


def test_a_sweep_shows_what_matters_and_a_click_on_a_point_opens_its_run(tab, tmp_path):
    write_trials(tmp_path, 7)
    with serving(tmp_path, "trials") as own:
        tab.open(f"{own.url}/compare?by=learning_rate").says("trials of a sweep")
        tab.main.get_by_role("link", name="See which settings matter").click()
        tab.says("learning_rate matters most")
        chart = tab.chart("sweep-0")
        tab.starts_above(chart, 290)
        kept = re.search(r"Keep (trial_\d+)", tab.page.locator(".rlboard-answer").inner_text())[1]
        star = chart.locator(".scatterlayer .point").last.bounding_box()
        middle = star["x"] + star["width"] / 2, star["y"] + star["height"] / 2
        tab.page.mouse.move(*middle)
        expect(chart.locator(".hovertext")).to_contain_text(kept)
        tab.page.mouse.click(*middle, delay=100)
        expect(tab.page.get_by_role("combobox", name="Run", exact=True)).to_have_value(kept)
        expect(tab.page).to_have_url(re.compile(f"run={kept}"))
        tab.settle()
        tab.page.go_back()
        expect(tab.page).to_have_url(re.compile("tab=Sweep"))
        tab.says("learning_rate matters most")
