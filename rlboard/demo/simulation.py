"""The demo writes ordinary files into a temporary folder, and they are followed like any others."""

import tempfile
import threading
from pathlib import Path

from db.store.projects import delete_project, ensure_project, find_project, follow
from rlboard.demo.agent import DemoAgent
from rlboard.demo.battles import DemoBattles
from rlboard.demo.runs import DemoRuns
from rlboard.demo.sweep import write_sweep
from rlboard.workspace import DEMO_PROJECT, Workspace

_SEED = 7
_MOST_STEPS = 12 * 3600  # A forgotten demo must not fill the disk.


def write_story(folder: Path) -> tuple[DemoRuns, DemoBattles, DemoAgent]:
    """Write the story so far, and return the parts that can go on."""
    write_sweep(folder, _SEED)
    return DemoRuns(folder, _SEED), DemoBattles(folder, _SEED), DemoAgent(folder, _SEED)


class Demo:
    def __init__(self, workspace: Workspace) -> None:
        """Starts the story afresh, in place of any earlier demo in the store."""
        self._folder = tempfile.TemporaryDirectory(
            prefix="rlboard-demo-", ignore_cleanup_errors=True
        )
        folder = Path(self._folder.name)
        self._parts = write_story(folder)
        if earlier := find_project(workspace.store, DEMO_PROJECT):
            delete_project(workspace.store, earlier)
        project = ensure_project(workspace.store, DEMO_PROJECT, "demo")
        workspace.own_folders.append(folder)
        follow(workspace.store, project, [folder])
        workspace.ingest(project)

    def keep_growing(self, stop: threading.Event) -> None:
        with self._folder:
            for _ in range(_MOST_STEPS):
                if stop.wait(1):
                    break
                for part in self._parts:
                    part.step()
            stop.wait()
