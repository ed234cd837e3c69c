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
        links = tab.page.get_by_test_id("stSidebarNav")
        expect(links.get_by_role("link", name="empty")).to_contain_text(
            ["Evals", "Arena", "Agent", "Policy"]
        )
        expect(links.get_by_role("link", name="empty")).to_have_count(4)
        links.get_by_role("link", name="Arena").press("Enter")
        tab.says("has nothing for this page")


def test_a_screen_reader_gets_the_name_of_a_run_as_it_is(server, tab):
    tab.open(f"{server.url}/training?tab=All+metrics").says("ticked runs")
    for name in ("seed_0", "seed_1"):
        expect(tab.main.get_by_role("checkbox", name=name, exact=True)).to_be_attached()
