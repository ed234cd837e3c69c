"""Rebuild a genarena tree that has no snapshots yet, by the function that both packages name."""

import importlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.job import best_of


def from_logs(module: str, logs: str, times: int) -> tuple[float, Any]:
    rebuild = importlib.import_module(module).rebuild_state_from_logs
    with tempfile.TemporaryDirectory() as folder:
        copies = [shutil.copytree(logs, f"{folder}/{i}/pk_logs") for i in range(times)]
        seconds, state = best_of(times, lambda: rebuild(copies.pop()))
        snapshots = len(list(Path(folder, "0").rglob("elo_snapshot.json")))
    return seconds, {"snapshots": snapshots, "models": state.to_dict()["models"]}
