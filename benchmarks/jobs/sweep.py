"""The parts of the sweep's cases that need no server."""

import statistics
import time
from pathlib import Path


def arrow_read(folder: str) -> tuple[float, int]:
    """In processor seconds."""
    from pyarrow import csv

    start = time.process_time()
    rows = sum(len(csv.read_csv(path)) for path in Path(folder).glob("*/*.csv"))
    return time.process_time() - start, rows


def append_one(store: str, folder: str, times: int) -> tuple[float, int]:
    """The median processor seconds from a new row to a new Overview, and the runs that changed."""
    from benchmarks.inputs.sweeps import STEPS, append_step
    from db.store.engine import open_store
    from rlboard.engine.workspace import Workspace
    from rlboard.kinds.project.overview import MorningOverview

    workspace = Workspace(open_store(store), settle_seconds=0)
    project = workspace.open_paths([folder])
    workspace.ingest(project)
    before = workspace.snapshot(project.name).ask(MorningOverview()).subjects
    seconds = []
    for step in range(STEPS + 1, STEPS + 1 + times):
        append_step(Path(folder, "run-0000", "progress.csv"), step)
        start = time.process_time()
        workspace.ingest(project, thorough=False)
        after = workspace.snapshot(project.name).ask(MorningOverview()).subjects
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), len(
        {s.subject.size for s in after} - {before[0].subject.size}
    )
