"""The jobs of the case on rollouts."""

import json
import statistics
import tempfile
import time
from pathlib import Path


def plain_read(folder: str) -> tuple[float, int]:
    start, count = time.perf_counter(), 0
    for path in Path(folder).iterdir():
        with path.open() as file:
            count += len(list(map(json.loads, file)))
    return time.perf_counter() - start, count


def explain(folder: str) -> tuple[float, tuple[int, str]]:
    from rlboard.kinds.training import explaining

    start = time.perf_counter()
    (run,) = explaining.explain(folder)
    return time.perf_counter() - start, (run.samples, run.phrases[0].text)


def grow(folder: str, steps: int) -> tuple[float, float]:
    """The median seconds from a new step to its explanation, and to open a step's groups."""
    from benchmarks.cases.rollouts import write_steps
    from db.store.engine import open_store
    from rlboard.engine.workspace import Workspace
    from rlboard.kinds.training.browsing import ExplainRun, RolloutGroups

    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(open_store(f"{scratch}/store.db"), settle_seconds=0)
        workspace.ingest(project := workspace.open_paths([folder]))
        name, opened, grown = Path(folder).name, [], []
        workspace.snapshot(project.name).ask(ExplainRun(name))
        for page in range(1, 12):
            start = time.perf_counter()
            workspace.snapshot(project.name).ask(RolloutGroups(name, steps=(1, 1), page=page))
            opened.append(time.perf_counter() - start)
        for step in range(steps + 1, steps + 4):
            write_steps(Path(folder), range(step, step + 1))
            start = time.perf_counter()
            workspace.ingest(project, thorough=False)
            workspace.snapshot(project.name).ask(ExplainRun(name))
            grown.append(time.perf_counter() - start)
    return statistics.median(grown), statistics.median(opened)
