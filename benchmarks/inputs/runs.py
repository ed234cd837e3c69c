"""Training logs: a noisy reward that rises and levels off, and two other metrics."""

from pathlib import Path

import numpy as np

HEADER = "step,reward,entropy,kl\n"


def rows(first: int, count: int, seed: int = 0) -> str:
    random = np.random.default_rng([seed, first])
    step = np.arange(first, first + count)
    reward = step / (step + 500) + random.normal(0, 0.1, count)
    columns = zip(step, reward, random.normal(1, 0.05, count), random.random(count), strict=True)
    return "".join(f"{s},{r:.5f},{e:.4f},{k / 50:.5f}\n" for s, r, e, k in columns)


def write_run(path: Path, count: int, seed: int = 0) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(HEADER + rows(1, count, seed))
    return path


def append(path: Path, first: int, count: int) -> None:
    text = rows(first, count)
    with path.open("a") as file:
        file.write(text)
