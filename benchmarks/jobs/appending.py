"""A followed log that grows, with no browser."""

import time
from pathlib import Path
from statistics import mean, median

from benchmarks.inputs.runs import append, write_run
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.training.questions import RunChart

#: Enough for small chunks to be merged, and for the whole file to be compared with what was read.
_APPENDS = 40


def store(folder: str, size: int) -> tuple[float, dict[str, float]]:
    log = write_run(Path(folder, "run.csv"), size)
    workspace = Workspace(open_store(f"sqlite:///{folder}/store.db"), settle_seconds=0)
    project = workspace.open_paths([log])
    workspace.ingest(project)
    storing, analysing = [], []
    for first in range(size + 1, size + 100 * _APPENDS, 100):
        append(log, first, 100)
        start = time.perf_counter()
        workspace.ingest(project)
        stored = time.perf_counter()
        view = workspace.snapshot(project.name).ask(RunChart("run"))
        storing.append(stored - start)
        analysing.append(time.perf_counter() - stored)
    lost = abs(size + 100 * _APPENDS - view.summary.points)
    return mean(storing), {"lost": lost, "analysis": median(analysing)}
