import pytest
from streamlit.testing.v1 import AppTest

from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.shell.viewer import Viewer

SCRIPT = """
from pages.tabs.battles import show_{} as show
from rlboard.kinds.arena.questions import Selection
show(Selection(("chat",)))
"""


@pytest.fixture
def tab(tmp_path, tmp_path_factory):
    rows = "x,y,model_a,50\ny,x,model_a,45\ny,x,model_b,5\n"
    (tmp_path / "chat.csv").write_text(f"model_a,model_b,winner,count\n{rows}")
    store = open_store(f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db")
    workspace = Workspace(store, settle_seconds=0)
    project = workspace.open_paths([tmp_path], "test")
    workspace.ingest(project)

    def run(name):
        app = AppTest.from_string(SCRIPT.format(name), default_timeout=30)
        app.session_state["viewer"] = Viewer(project.name, workspace.source(project.name))
        return app.run()

    yield run
    store.dispose()


def test_the_audit_puts_concerns_first_and_tables_their_figures(tab):
    page = tab("audit")
    assert "[Concern] **First-position bias**" in page.markdown[0].value
    assert "[Cannot be checked]" in page.markdown[-1].value
    assert page.dataframe[0].value["First wins, as counted"][0] == 95


def test_the_plan_shares_out_the_budget_given(tab):
    page = tab("next_battles").number_input("budget").set_value(250).run()
    assert list(page.dataframe[0].value.iloc[0, :4]) == ["x", "y", 250, 100]
