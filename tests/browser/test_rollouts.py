from playwright.sync_api import expect

from rlboard import Logger
from rlboard.demo import FLATTERY, write_flattering_run
from tests.serving import serving


def test_a_finding_leads_to_its_phrase_and_the_phrase_to_the_completions(tab, tmp_path):
    write_flattering_run(tmp_path / "runs", 0)
    markup = f"{FLATTERY} <img src=x onerror=alert(1)> **bold**"
    Logger(tmp_path / "runs" / "grpo_sums.jsonl").sample(61, "Last?", markup, 2)
    with serving(tmp_path, "runs") as server:
        tab.open(server.url).main.get_by_role("link", name="Suspected hacking").click()
        tab.main.get_by_role("button", name="Read completions with").first.click()
        tab.says(markup)
        tab.says("of the same prompt, it earns")
        tab.main.get_by_role("button", name="Follow this prompt").nth(1).click()
        tab.says("of one prompt")
        tab.open(f"{server.url}/training?tab=Rollouts&view=Groups").says("1 group at step 61")
        point = tab.chart("steps").locator(".point").nth(19).bounding_box()
        tab.page.mouse.move(point["x"] + 2, point["y"] + 2)
        expect(tab.chart("steps").locator(".hovertext")).to_be_visible()  # Plotly clicks on this.
        tab.page.mouse.click(point["x"] + 2, point["y"] + 2, delay=100)
        tab.says("4 groups at step 20")
        expect(tab.page.get_by_label("Step", exact=True)).to_have_value("20")
        assert "step=20" in tab.page.url
