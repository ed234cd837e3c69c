"""The demo writes ordinary files into a temporary folder, and they are followed like any others."""

import tempfile
import threading
from pathlib import Path

from db.store.engine import open_store
from db.store.projects import add_demo_project, follow
from rlboard.demo.agent import DemoAgent
from rlboard.demo.battles import DemoBattles
from rlboard.demo.runs import DemoRuns, write_hacked_run, write_sweep
from rlboard.engine.workspace import DEMO_PROJECT, Workspace

_SEED = 7
_MOST_STEPS = 12 * 3600  # A forgotten demo must not fill the disk.


def write_story(folder: Path) -> tuple[DemoRuns, DemoBattles, DemoAgent]:
    """Write the story so far, and return the parts that can go on."""
    write_sweep(folder, _SEED)
    write_hacked_run(folder, _SEED)
    return DemoRuns(folder, _SEED), DemoBattles(folder, _SEED), DemoAgent(folder, _SEED)


class Demo:
    def __init__(self, workspace: Workspace) -> None:
        """Starts the story afresh, in a store of its own that no other server shares."""
        self._folder = tempfile.TemporaryDirectory(
            prefix="rlboard-demo-", ignore_cleanup_errors=True
        )
        folder = Path(self._folder.name, "demo")
        folder.mkdir()
        self._parts = write_story(folder)
        store = open_store(str(folder.with_name("store.db")))
        project = add_demo_project(store, DEMO_PROJECT)
        follow(store, project, [folder])
        workspace.own_folders.append(folder)
        workspace.demo_store = store
        workspace.ingest(project)

    def keep_growing(self, stop: threading.Event) -> None:
        for _ in range(_MOST_STEPS):
            if stop.wait(1):
                break
            for part in self._parts:
                part.step()

    def remove(self) -> None:
        """Only once nothing follows its files, which would all be reported missing."""
        self._folder.cleanup()
