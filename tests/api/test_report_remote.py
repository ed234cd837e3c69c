"""A report on data that another server holds."""

import json
import time

import pytest

from db.errors import SourceError
from rlboard.questions.reports import BuildReport
from rlboard.report.page import report_html
from rlboard.settings import Settings
from rlboard.sources import remote
from rlboard.sources.servers import server_at
from tests.api.test_sources import mock, replaying
from tests.report_pages import own_part, words


def test_a_download_may_take_longer_than_a_page_would_wait(monkeypatch):
    monkeypatch.setattr(remote, "DEADLINE_SECONDS", 0.01)
    with mock(lambda _: time.sleep(0.3) or (200, {}, "[1]")) as url:
        with remote.waiting(60):
            assert remote.Remote(url).get("/") == [1]
        with pytest.raises(SourceError, match="gave no answer"):
            remote.Remote(url).get("/")


def test_a_report_on_an_fccs_server_has_its_totals_and_not_its_address(shared):
    with replaying(json.loads((shared / "data/agent/api/running.json").read_text())) as url:
        report = server_at(url, Settings()).source("agent").ask(BuildReport())
    page = own_part(report_html(report).decode())
    assert "Calls 1,648" in words(page)
    assert "127.0.0.1" not in page
