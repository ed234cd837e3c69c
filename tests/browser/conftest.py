import re
import shutil
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable
from tests.serving import eventually

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        # No request can leave this machine. Intercepting each one would turn off the cache.
        local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        arguments = [*quiet, local, "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=path, args=arguments)


class Tab:
    """A browser tab that is read as a user would read it."""

    def __init__(self, page):
        self.page = page
        self.main = page.get_by_test_id("stMain")

    def open(self, url):
        self.page.goto(url)
        self.settle()
        return self

    def settle(self):
        expect(self.page.locator("h1")).to_be_visible()
        expect(self.page.locator("[data-test-script-state=notRunning]")).to_be_attached()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def go(self, title):
        """By the navigation at the top."""
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
        expect(self.page).to_have_title(f"{title} · rlboard")
        self.settle()

    def says(self, text):
        """Until a run of the script ends, what it replaces is still on the page."""
        expect(self.main).to_contain_text(text)
        expect(self.page.locator("[data-test-script-state=notRunning]")).to_be_attached()

    def figure(self, label):
        """The value of the first headline number with this label."""
        named = self.page.get_by_test_id("stMetricLabel").get_by_text(label, exact=True)
        metric = self.page.get_by_test_id("stMetric").filter(has=named)
        return metric.first.get_by_test_id("stMetricValue")

    def chart(self, name):
        chart = self.page.locator(f'[data-chart="{name}"]')
        expect(chart.locator(".main-svg").first).to_be_visible()
        return chart

    def starts_above(self, part, pixels):
        """Charts are mounted after the script has ended, so the page may still be moving."""
        eventually(lambda: (part.bounding_box() or {"y": pixels})["y"] < pixels)

    def traces(self, name):
        """What Plotly drew, with arrays decoded."""
        return self.chart(name).evaluate(
            """node => node._fullData.map(trace => ({
                name: trace.name, type: trace.type,
                x: Array.from(trace.x ?? []), y: Array.from(trace.y ?? []),
            }))"""
        )

    def cells(self):
        """The rows in sight of the first table, as a screen reader gets them."""
        rows = self.main.get_by_test_id("stDataFrame").first.locator("tbody tr")
        expect(rows.first).to_be_attached()
        return rows.evaluate_all("all => all.map(row => [...row.cells].map(c => c.textContent))")

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label).first
        listed = self.page.get_by_role("option", name=option, exact=True)
        # The list closes if the page scrolls or moves while it is open, as it does for a user.
        for _ in range(5):
            box.click()
            box.fill(option)
            with suppress(PlaywrightTimeout):
                listed.click(timeout=5000)
                return
            box.press("Escape")
        pytest.fail(f"{label} does not offer {option}")

    def upload(self, file):
        """Returns when the file has arrived and the page knows that."""
        uploader = self.page.get_by_test_id("stFileUploader").last
        with self.page.expect_file_chooser() as choosing:
            uploader.get_by_role("button", name="Upload").last.click()
        with self.page.expect_response(lambda answer: answer.request.method == "PUT"):
            choosing.value.set_files(file)
        expect(uploader.get_by_role("button", name=re.compile("^Remove "))).to_be_visible()
        self.settle()

    def download(self, label="Download CSV", index=0):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=label).nth(index).click()
        return started.value.path().read_text(encoding="utf-8-sig")


@pytest.fixture
def tab(browser):
    """Fails its test on a script error, or on any request that would leave this machine."""
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.set_default_timeout(30_000)
    faults = []

    def note_if_foreign(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            faults.append(request.url)

    context.on("request", note_if_foreign)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("websocket", note_if_foreign)
    yield Tab(page)
    exceptions = page.get_by_test_id("stException").count()
    context.close()
    assert not faults
    assert not exceptions
