import pytest
from playwright.sync_api import expect

from rlboard.demo import DemoRuns, write_sweep
from tests.serving import serving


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
    tab.says("grpo_maths has collapsed")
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
