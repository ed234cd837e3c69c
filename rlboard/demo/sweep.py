"""A finished, simulated sweep: one learning rate really is better, and one only looks it."""

from pathlib import Path

import numpy as np

from rlboard.logger import Logger

#: Each experiment's learning rate, and the reward it levels off at.
_EXPERIMENTS = {"baseline": (3e-4, 200), "lower_lr": (1e-4, 245), "higher_lr": (1e-3, 206)}
_SEEDS, _UPDATES = 4, 100


def write_sweep(folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    progress = np.arange(1, _UPDATES + 1) / _UPDATES
    for name, (rate, level) in _EXPERIMENTS.items():
        for number in range(_SEEDS):
            config = {"algorithm": "ppo", "learning_rate": rate, "seed": number}
            logger = Logger(folder / "sweep" / name / f"{name}_seed{number}.jsonl", config)
            learned = 1 - np.exp(-progress * (4 + 3000 * rate))
            rewards = rng.normal(rng.normal(level, 8) * learned, 12)
            for update, reward in enumerate(rewards, 1):
                logger.log(2048 * update, reward=round(reward, 1))
