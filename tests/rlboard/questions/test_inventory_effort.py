from db.store.engine import open_store
from rlboard.engine.stored import StoredProject
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.inventory import TakeInventory
from rlboard.kinds.project.overview import Survey
from tests.report_pages import write_battles, write_run


def test_the_inventory_counts_what_is_current_and_loads_nothing_again(tmp_path, monkeypatch):
    logs = tmp_path / "logs"
    write_run(logs / "ppo.csv")
    workspace = Workspace(open_store(f"sqlite:///{tmp_path}/store.db"), settle_seconds=0)
    project = workspace.open_paths([logs], "test")
    for wins in (("ant", "bee", 30), ("bee", "ant", 12)):  # The second file supersedes the first.
        write_battles(logs / "votes.csv", wins, ("ant", "bee", 5))
        workspace.ingest(project)
    workspace.snapshot("test").ask(Survey())
    monkeypatch.delattr(StoredProject, "dataset")
    inventory = workspace.snapshot("test").ask(TakeInventory())
    assert {each.name: each.records for each in inventory.datasets} == {"ppo": 100, "votes": 17}
    workspace.store.dispose()
