import pytest
from playwright.sync_api import expect

from tests.serving import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("product")
    for name in ("seed_0.csv", "seed_1.csv"):
        (folder / name).write_text("step,reward\n1,1\n2,2\n")
    with serving(folder, folder / "seed_0.csv", folder / "seed_1.csv") as server:
        yield server


def test_api_mode_shows_the_label_and_marks_the_empty_pages(server, tab, tmp_path):
    with serving(tmp_path, API_BASE_URL=server.url) as laptop:
        tab.open(f"{laptop.url}/?source=API")
        project = tab.page.get_by_role("combobox", name="Project")
        expect(project).to_have_value("seed_0.csv and seed_1.csv")
        links = tab.page.get_by_test_id("stHeader")
        expect(links.get_by_role("link", name="empty")).to_contain_text(
            ["Evals", "Arena", "Agent", "Policy"]
        )
        expect(links.get_by_role("link", name="empty")).to_have_count(4)
        links.get_by_role("link", name="Arena").press("Enter")
        tab.says("has nothing for this page")


def test_a_screen_reader_gets_the_name_of_a_run_as_it_is(server, tab):
    tab.open(f"{server.url}/training?tab=Charts")
    table = tab.page.get_by_test_id("stSidebar").get_by_test_id("stDataFrame")
    for name in ("seed_0", "seed_1"):
        expect(table.locator("td").get_by_text(name, exact=True)).to_be_attached()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowded")
    (logs := folder / "logs").mkdir()
    rows = (
        f"BipedalWalkerHardcore-v3_{n},{step},{n * step}\n" for n in range(50) for step in (1, 2)
    )
    (logs / "runs.csv").write_text("run,step,reward\n" + "".join(rows))
    pairs = [(a, b) for a in range(12) for b in range(12) if a != b]
    rows = (f"m{a},m{b},c{group}\n" for a, b in pairs for group in range(11))
    (logs / "votes.csv").write_text("winner,loser,category\n" + "".join(rows))
    with serving(folder, logs) as server:
        yield server


def test_the_legend_of_fifty_runs_leaves_the_chart_its_room(crowded, tab):
    tab.page.set_viewport_size({"width": 800, "height": 1000})
    tab.open(f"{crowded.url}/training?tab=Table").says("50 runs")
    assert len(tab.traces("overlay")) == 50
    whole = tab.chart("overlay").bounding_box()
    curves = tab.chart("overlay").locator(".nsewdrag").bounding_box()
    assert curves["width"] > 0.8 * whole["width"]
    assert curves["height"] > 0.6 * whole["height"]


def test_the_ranks_of_many_groups_do_not_run_into_each_other(crowded, tab):
    tab.page.set_viewport_size({"width": 800, "height": 1000})
    tab.open(f"{crowded.url}/arena?tab=By+group")
    labels = tab.chart("groups").locator(".heatmap-label")
    expect(labels).to_have_count(12 * 12)
    first, second = (labels.nth(index).bounding_box() for index in (0, 1))
    assert first["x"] + first["width"] < second["x"]


def tab_to(tab, target):
    """Press Tab until the focus is there."""
    expect(target).to_be_attached()
    for _ in range(60):
        tab.page.keyboard.press("Tab")
        if target.evaluate("node => node.contains(document.activeElement)"):
            return target
    pytest.fail("Tab does not reach it")


def test_the_focus_shows_on_links_toolbars_and_switches(server, tab):
    tab.open(f"{server.url}/training?tab=Table").chart("overlay")
    for target in (
        tab.page.get_by_role("link", name="Compare"),
        tab.main.get_by_role("button", name="Search"),
    ):
        expect(tab_to(tab, target)).to_have_css("outline-style", "solid")
    tab_to(tab, tab.main.get_by_role("button", name="Search"))
    expect(tab.main.get_by_test_id("stElementToolbar")).to_have_css("opacity", "1")
    tab.main.get_by_role("button", name="Axes and smoothing").press("Enter")
    switch = tab.page.get_by_test_id("stCheckbox")
    expect(tab_to(tab, switch)).to_have_css("outline-style", "solid")


def test_a_download_by_keyboard_keeps_the_focus(server, tab):
    tab.open(f"{server.url}/")
    button = tab_to(tab, tab.main.get_by_role("button", name="Report (HTML)"))
    with tab.page.expect_download():
        tab.page.keyboard.press("Enter")
    expect(button).to_be_enabled()
    expect(button).to_be_focused()


def test_tab_goes_round_an_open_menu_and_escape_leaves_it(crowded, tab):
    tab.open(f"{crowded.url}/arena")
    keys, button = tab.page.keyboard, tab.page.get_by_role("button", name="Method")
    button.press("Enter")
    first = tab.page.get_by_role("button", name="Help for Intervals")
    last = tab.page.get_by_role("combobox", name="Cluster by")
    for widget in (first, last):  # Each kind of widget loads its own script.
        expect(widget).to_be_visible()
    for _ in range(2):
        keys.press("Tab")
        expect(first).to_be_focused()
        tab_to(tab, last)
        keys.press("Tab")
        expect(button).to_be_focused()
    keys.press("Escape")
    expect(last).to_have_count(0)
    keys.press("Tab")
    expect(tab.page.get_by_role("button", name="Publishing")).to_be_focused()


def test_every_column_of_the_win_rates_has_its_name(tab, tmp_path):
    names = [f"a-model-with-a-long-name-{number}" for number in range(5)]
    rows = (f"{a},{b}\n" for a in names for b in names if a != b)
    (tmp_path / "votes.csv").write_text("winner,loser\n" + "".join(rows))
    tab.page.set_viewport_size({"width": 800, "height": 1000})
    with serving(tmp_path, tmp_path / "votes.csv") as server:
        chart = tab.open(f"{server.url}/arena?tab=Win+rates").chart("win-rates")
        box = chart.bounding_box()
        expect(chart.locator(".xtick text")).to_have_count(5)
        for label in chart.locator(".xtick text").all():
            expect(label).to_be_visible()
            place = label.bounding_box()
            assert place["x"] + place["width"] <= box["x"] + box["width"]
