"""A report on data that another server holds."""

import gc
import json
import time
import weakref

import pytest

from db.errors import SourceError
from db.store.engine import open_store
from rlboard.engine.settings import Settings
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.report import BuildReport
from rlboard.render.html import report_html
from rlboard.server import connection
from rlboard.server.remote import server_at
from tests.api.test_sources import mock, replaying
from tests.report_pages import own_part, words, write_battles
from tests.serving import serving


def test_a_download_may_take_longer_than_a_page_would_wait(monkeypatch):
    monkeypatch.setattr(connection, "DEADLINE_SECONDS", 0.01)
    with mock(lambda _: time.sleep(0.3) or (200, {}, "[1]")) as url:
        with connection.waiting(60):
            assert connection.Remote(url).get("/") == [1]
        with pytest.raises(SourceError, match="gave no answer"):
            connection.Remote(url).get("/")


def test_a_report_on_an_fccs_server_has_its_totals_and_not_its_address(shared):
    with replaying(json.loads((shared / "data/agent/api/running.json").read_text())) as url:
        report = server_at(url, Settings()).source("agent").ask(BuildReport())
    page = own_part(report_html(report).decode())
    assert "Calls 1,648" in words(page)
    assert "127.0.0.1" not in page


def test_a_report_that_was_downloaded_is_not_kept_in_memory(tmp_path):
    votes = write_battles(tmp_path / "votes.csv", ("ant", "bee", 30), ("bee", "ant", 10))
    workspace = Workspace(open_store(f"sqlite:///{tmp_path}/store.db"), settle_seconds=0)
    workspace.ingest(workspace.open_paths([votes], "test"))
    with serving(tmp_path / "server", votes, "--project", "test") as server:
        remote_source = server_at(server.url, Settings()).source("test")
        for source in (workspace.source("test"), workspace.snapshot("test"), remote_source):
            report = source.ask(BuildReport())
            assert "after 40 battles" in words(own_part(report_html(report).decode()))
            held = weakref.ref(report)
            del report
            gc.collect()
            assert held() is None
    workspace.store.dispose()
