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


def tensorboard_server(folder: str, tag: str, runs: int, points: int) -> tuple[float, list[float]]:
    """Its loader in Rust, and the requests that its chart makes. Gives each run's last value."""
    import json
    import subprocess
    import sys
    from urllib.request import ProxyHandler, build_opener

    options = ["--load_fast=true", f"--samples_per_plugin=scalars={points}", "--host=127.0.0.1"]
    launch = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--port=0", *options]
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    with subprocess.Popen(launch, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stderr or () if "http://127.0.0.1:" in line)
            api = f"http://{ready.partition('http://')[2].partition('/')[0]}/data/plugin/scalars"
            last: dict[str, float] = {}
            while len(last) < runs and time.perf_counter() < start + 300:
                time.sleep(0.1)
                for run in json.load(opener.open(f"{api}/tags")).keys() - last.keys():
                    series = json.load(opener.open(f"{api}/scalars?run={run}&tag={tag}"))
                    last |= {run: series[-1][2]} if len(series) == points else {}
            return time.perf_counter() - start, [last[run] for run in sorted(last)]
        finally:
            server.terminate()
