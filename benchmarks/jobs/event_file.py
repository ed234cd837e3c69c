"""Each imports inside its job, since the time counts from the launch of the process."""

import io
import json
from contextlib import redirect_stdout, suppress
from typing import Any

_PATIENCE_SECONDS = 120


def ours(folder: str) -> tuple[float, list[float]]:
    """The extremes are those of the line that is drawn."""
    from rl_core.curves.lens import Lens
    from rlboard.kinds.training.curves import judge

    (view,) = judge(folder).views(Lens())
    drawn = [value for value in view.reward.raw.y if value is not None]
    return 0.0, [view.summary.points, min(drawn), max(drawn)]


def tensorboard(folder: str, tag: str) -> tuple[float, list[float]]:
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(folder, size_guidance={"scalars": 0}).Reload()
    values = [event.value for event in events.Scalars(tag)]
    return 0.0, [len(values), min(values), max(values)]


def tensorboard_server(folder: str, tag: str, points: int) -> tuple[float, list[float]]:
    """Its loader in Rust, and the request that its chart makes. Megabytes end the answer."""
    import subprocess
    import sys
    import time
    from urllib.request import ProxyHandler, build_opener

    from benchmarks.job import peak_megabytes

    options = ["--load_fast=true", f"--samples_per_plugin=scalars={points}", "--host=127.0.0.1"]
    launch = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--port=0", *options]
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    with subprocess.Popen(launch, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stderr or () if "http://127.0.0.1:" in line)
            api = f"http://{ready.partition('http://')[2].partition('/')[0]}/data/plugin/scalars"
            series: list[list[float]] = []
            while len(series) < points and time.perf_counter() < start + _PATIENCE_SECONDS:
                time.sleep(0.05)
                if json.load(opener.open(f"{api}/tags")):
                    series = json.load(opener.open(f"{api}/scalars?run=.&tag={tag}"))
            values = [value for _, _, value in series]
            answer = [len(values), min(values), max(values)]
            return time.perf_counter() - start, [*answer, peak_megabytes(server.pid)]
        finally:
            server.terminate()


def command(path: str) -> tuple[float, Any]:
    from rlboard.cli.main import main

    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main(["curve", path, "--json"])
    return 0.0, json.loads(printed.getvalue())
