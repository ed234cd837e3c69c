"""`rlboard curve` on ten million points, against itself on one million.

`rlboard curve` from launch. These must agree: count, mean and best.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.cases.event_file import from_launch
from benchmarks.cases.large_arenas import MEGABYTES
from benchmarks.inputs.events import rewards, write_events
from benchmarks.measure import OURS, Row, agree, measure, within

#: Ten times the points, and the logarithm that ranking them costs.
_GROWTH = 12


def run(folder: Path) -> Iterator[Row]:
    yield _row("an event file", folder, write_events)
    yield _row("a CSV of 4 columns", folder, _write_csv)


def _row(what: str, folder: Path, write: Callable[[Path, int], Path]) -> Row:
    measured, gaps = [], []
    for points in (1_000_000, 10_000_000):
        path = write(folder, points)
        done = from_launch(measure(f"rlboard, {points:,}", OURS, "event_file.command", path))
        path.unlink()
        (shown,), written = done.answer["runs"], rewards(points).astype(float)
        wanted = {"points": points, "mean": written.mean(), "best": written.max()}
        gaps += [abs(shown[name] - value) for name, value in wanted.items()]
        measured.append(done)
    small, large = measured
    remark = agree("The count, mean and best of each and of its input", max(gaps), 1e-6)
    row = within(f"rlboard curve on {what}, 10M points", _GROWTH, large, small, remark)
    met = row.met and (large.megabytes or np.inf) < MEGABYTES
    return replace(row, target=f"{row.target}, under 2 GB", met=met)


def _write_csv(folder: Path, points: int) -> Path:
    rng, path = np.random.default_rng(0), folder / "run.csv"
    columns = {
        "step": np.arange(1, points + 1),
        "reward": rewards(points),
        "entropy": rng.normal(1, 0.05, points).round(4),
        "kl": rng.uniform(0, 0.02, points).round(5),
    }
    csv.write_csv(pa.table(columns), path)
    return path
