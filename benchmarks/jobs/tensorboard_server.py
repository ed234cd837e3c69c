"""TensorBoard's server, with its loader in Rust, asked as its chart asks."""

import json
import subprocess
import sys
import time
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.job import peak_megabytes

_PATIENCE_SECONDS = 300


def series(folder: str, tag: str, runs: int, points: int) -> tuple[float, dict[str, object]]:
    """From its launch until every run has all its points. The runs are in order of name."""
    options = ["--load_fast=true", f"--samples_per_plugin=scalars={points}", "--host=127.0.0.1"]
    launch = [sys.executable, "-m", "tensorboard.main", "--logdir", folder, "--port=0", *options]
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    with subprocess.Popen(launch, stderr=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stderr or () if "http://127.0.0.1:" in line)
            api = f"http://{ready.partition('http://')[2].partition('/')[0]}/data/plugin/scalars"
            whole: dict[str, list[float]] = {}
            while len(whole) < runs and time.perf_counter() < start + _PATIENCE_SECONDS:
                time.sleep(0.05)
                for run in json.load(opener.open(f"{api}/tags")).keys() - whole.keys():
                    query = urlencode({"run": run, "tag": tag})
                    found = json.load(opener.open(f"{api}/scalars?{query}"))
                    if len(found) == points:
                        whole[run] = [value for _, _, value in found]
            seconds, each = time.perf_counter() - start, [whole[run] for run in sorted(whole)]
            return seconds, {
                "extremes": [[len(values), min(values), max(values)] for values in each],
                "last": [values[-1] for values in each],
                "megabytes": peak_megabytes(server.pid),
            }
        finally:
            server.terminate()
