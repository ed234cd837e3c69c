import re

from playwright.sync_api import expect

from tests.serving import serving


def test_a_table_of_calls_gets_a_policy_recommendations_and_a_what_if(tab, tmp_path):
    rows = [f"a{n},answer,true,success\n" + f"b{n},think,true,failure\n" * 3 for n in range(30)]
    (tmp_path / "calls.csv").write_text("session_id,tool_name,success,outcome\n" + "".join(rows))
    with serving(tmp_path, "calls.csv", RL_ENABLED="false") as server:
        tab.open(f"{server.url}/policy")
        tab.says("just the previous tool and the position")
        tab.says("Learning is switched off")
        tab.main.get_by_text("Recommendations").click()
        tab.says("It would call think")
        tab.page.get_by_label("Calls so far").fill("2")
        tab.page.keyboard.press("Enter")
        expect(tab.page).to_have_url(re.compile("calls=2"))
        tab.choose("Previous tool", "think")
        expect(tab.page).to_have_url(re.compile("(?=.*after=think).*calls=2"))
        expect(tab.page.get_by_label("Calls so far")).to_have_value("2")
        tab.main.get_by_text("What if").click()
        tab.says("would stay the same")
        tab.page.get_by_label("Episode solved", exact=True).fill("20")
        tab.page.keyboard.press("Enter")
        tab.says("would change in 1 of 1")
        assert tab.traces("shifts")
