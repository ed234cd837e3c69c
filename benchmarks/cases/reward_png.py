"""The reward picture of a long run, against that of a short one.

From the CSV to the PNG. These must agree: count, mean, last ten and best.
"""

import csv
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import OURS, Row, agree, measure, within
from db.log_files import HEADER


def run(folder: Path) -> Iterator[Row]:
    logs = {size: _write_log(folder / f"{size}.csv", size) for size in (1000, 10_000, 100_000)}
    short, long = (
        measure(f"rlboard, {size:,}", OURS, "reward_png.ours", logs[size][0])
        for size in (1000, 100_000)
    )
    source = measure("a bar an episode, 10,000", OURS, "reward_png.every_episode", logs[10_000][0])
    found = [short.answer, source.answer, long.answer]
    gap = np.abs(np.subtract(found, [figures for _, figures in logs.values()])).max()
    remark = agree("The count, mean, last ten and best of each and of its input", gap, 1e-9)
    row = within("Reward PNG of 100,000 episodes", 3, long, short, remark)
    yield replace(row, others=(short, source))


def _write_log(path: Path, episodes: int) -> tuple[Path, list[float]]:
    """Every column that `log_episode_reward` writes, with a breakdown into four components."""
    rng, progress = np.random.default_rng(episodes), np.linspace(0, 1, episodes)
    levels = [progress, 0.5 + 0.4 * progress, 0.4 - 0.3 * progress, 0.5 - 0.4 * progress]
    figures = np.column_stack([*levels, progress, progress / 2])
    figures = (figures + rng.normal(0, 0.1, figures.shape)).clip(0, 1).round(4)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for episode, row in enumerate(figures.tolist()):
            parts = dict(zip(("detection", "blocking", "misses", "reasons"), row[1:5], strict=True))
            stage = (9 * episode // episodes, 1 + 3 * episode // episodes)
            moment = np.datetime64("2026-01-01T00:00:00.000001") + np.timedelta64(episode, "s")
            writer.writerow([episode + 1, *row, *stage, "oversight", moment, json.dumps(parts)])
    reward = figures[:, 0]
    return path, [episodes, reward.mean(), reward[-10:].mean(), reward.max()]
