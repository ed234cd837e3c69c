"""A sweep: runs of 100 metrics by 2,000 steps, as CSV files or as TensorBoard event files."""

import os
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.inputs.events import write_scalars

STEPS = 2_000
METRICS = ["reward", "entropy", "kl", "grad_norm", *(f"layer_{i:02}/act" for i in range(96))]
OVERLAID = METRICS[50]


def values(seed: int, first: int = 1, count: int = STEPS) -> np.ndarray:
    """Metrics by steps. The reward rises and levels off, and the rest are noise."""
    noise = np.random.default_rng([seed, first]).normal(1, 0.1, (len(METRICS), count))
    step = np.arange(first, first + count)
    noise[0] += step / (step + 500) - 1
    return noise.round(5)


def write_csv_sweep(folder: Path, runs: int) -> list[Path]:
    """The files are dated a day back, as those of finished runs are."""
    paths = [folder / f"run-{seed:04}" / "progress.csv" for seed in range(runs)]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        csv.write_csv(pa.table([np.arange(1, STEPS + 1), *values(seed)], ["step", *METRICS]), path)
        for written in (path, path.parent):
            os.utime(written, (time.time() - 86_400,) * 2)
    return paths


def append_step(path: Path, step: int) -> None:
    with path.open("a") as file:
        file.write(",".join(map(str, [step, *values(0, step, 1)[:, 0]])) + "\n")


def write_event_sweep(folder: Path, runs: int) -> None:
    for seed in range(runs):
        write_scalars(folder / f"run-{seed:04}", dict(zip(METRICS, values(seed), strict=True)))
