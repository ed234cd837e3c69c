"""A report in a browser with no network, and the button that downloads one."""

import pandas as pd
import pytest
import requests
from playwright.sync_api import expect

from rlboard.engine.workspace import DEMO_PROJECT
from tests.report_pages import fingerprints, own_part, words, write_battles, write_run
from tests.serving import eventually, serving

ODD = ["</script><img src=x>", "$a$ & $b$", "\"q\" 'r' <!--", "{{ 7 * 7 }} %{x}"]


@pytest.fixture
def offline(browser, cli, tmp_path):
    """Fails its test on any request but for the file, and on anything that the page blocks."""
    out, asked, faults = tmp_path / "out.html", [], []
    context = browser.new_context(offline=True, color_scheme="dark")
    context.on("request", lambda request: asked.append(request.url))
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def show(*arguments):
        assert cli("report", *arguments, "-o", out).code == 0
        page.goto(out.as_uri())
        return page

    yield show
    context.close()
    assert (asked, faults) == ([out.as_uri()], [])


def test_every_chart_of_the_real_data_is_drawn_offline_and_fits_a_phone(offline, shared):
    data = shared / "data"
    page = offline(data / "runs/grpo", data / "arena/qlora_genarena", data / "agent/agent.sqlite")
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    charts = page.locator(".chart").all()
    assert len(charts) > 10
    for chart in charts:
        chart.scroll_into_view_if_needed()
        expect(chart.locator(".main-svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert str(shared) not in page.content()


def test_users_text_stays_literal(offline, tmp_path):
    pairs = [(a, b, "model_a") for a in ODD for b in ODD if a != b]
    votes = tmp_path / "votes.csv"
    pd.DataFrame(pairs, columns=["model_a", "model_b", "winner"]).to_csv(votes, index=False)
    page = offline(votes, "--title", ODD[0])
    assert page.title() == page.locator("h1").inner_text() == ODD[0]
    names = page.locator("section tbody td:nth-child(2)").all_inner_texts()
    ticks = page.locator(".chart").first.locator(".ytick")
    expect(ticks).to_have_count(len(ODD))
    assert sorted(names) == sorted(ticks.all_text_contents()) == sorted(ODD)


def test_print_is_on_white_and_opens_what_has_findings(offline, tmp_path):
    for index in range(8):
        write_run(tmp_path / "runs" / f"run{index}.csv", collapse=True)
    page = offline(tmp_path / "runs")
    paper = "node => node._fullLayout?.paper_bgcolor"
    first, last = page.locator(".chart").first, page.locator(".chart").last
    assert eventually(lambda: first.evaluate(paper)) == "rgb(15, 18, 24)"
    expect(last).to_be_hidden()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(last.locator(".main-svg").first).to_be_visible()
    assert first.evaluate(paper) == last.evaluate(paper) in ("#fff", "rgb(255, 255, 255)")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(last).to_be_hidden()


def test_the_button_the_route_and_the_command_agree_on_a_log_that_grew(tab, cli, tmp_path):
    votes = write_battles(tmp_path / "data" / "votes.csv", ("ant", "bee", 30))
    write_run(votes.with_name("ppo.csv"))
    with serving(tmp_path / "server", votes.parent) as server:
        tab.open(f"{server.url}/arena?anchor=bee&at=500").says("after 30 battles")
        with votes.open("a") as log:
            log.write("bee,ant,model_a\n" * 10)
        tab.says("after 40 battles")
        clicked = own_part(tab.download("Report (HTML)"))
        routed = requests.get(f"{server.url}/api/v1/report", timeout=60).text
        absent = requests.get(f"{server.url}/api/v1/report?arena=other", timeout=60)
    assert "ant leads at 691 after 40 battles" in words(clicked)
    assert absent.status_code == 404
    cli("report", votes.parent, "-o", tmp_path / "out.html")
    written = fingerprints((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert fingerprints(routed) == written
    assert fingerprints(clicked) == {"votes": written["votes"]}


def test_a_report_of_the_demo_says_that_it_is_simulated(tab, tmp_path):
    with serving(tmp_path, "--demo") as server:
        clicked = tab.open(f"{server.url}/arena").download("Report (HTML)")
        routed = requests.get(f"{server.url}/api/v1/report", {"project": DEMO_PROJECT}, timeout=60)
    for page in (clicked, routed.text):
        assert "Simulated data: nothing here is real." in words(own_part(page))
