from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.shell.viewer import Viewer

PAGE = Path(__file__).parents[2] / "pages" / "arena.py"


@pytest.fixture
def page(tmp_path, tmp_path_factory):
    (tmp_path / "chat.csv").write_text("winner,loser,count\nx,y,3\ny,x,1\nx,x,1\n")
    (tmp_path / "code.csv").write_text("winner,loser\nz,x\nx,z\n")
    store = open_store(f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db")
    workspace = Workspace(store, settle_seconds=0)
    project = workspace.open_paths([tmp_path], "test")
    workspace.ingest(project)
    app = AppTest.from_string(PAGE.read_text(encoding="utf-8"), default_timeout=30)
    app.session_state["viewer"] = Viewer(project.name, workspace.source(project.name))
    yield app.run()
    store.dispose()


def test_the_page_shows_one_arena_with_its_record_and_skipped_rows(page):
    first = page.dataframe[0].value.iloc[0]
    assert list(first[["Model", "Wins", "Losses", "Ties"]]) == ["x", 3, 1, 0]
    assert first["Rating"] == pytest.approx(1095.4, abs=0.1)
    assert "chat.csv, line 4: x is on both sides" in page.text[0].value


def test_arenas_merge_only_when_asked_to(page):
    assert set(page.selectbox("arena").select("code").run().dataframe[0].value.Model) == {"x", "z"}
    assert len(page.multiselect("with").select("chat").run().dataframe[0].value) == 3
