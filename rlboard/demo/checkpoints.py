"""A simulated run that learns to please its reward model, and the battles that give it away."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.fitting.scale import POINTS_PER_LOGIT

RUN, ARENA = "rlhf_helpful", "checkpoint_battles"
STEPS = 800
#: The true rating of each checkpoint, by step.
RATINGS = {100: 900, 200: 1000, 300: 1095, 400: 1110, 500: 1085, 600: 1000, 700: 935, 800: 880}
BASELINE = {"sft-baseline": 860}
BATTLES = 1800


def write_hacked_run(folder: Path, seed: int) -> None:
    rng, step = np.random.default_rng([seed, STEPS]), np.arange(1, STEPS + 1)
    reward = 0.1 + 1.6 * (1 - np.exp(-step / 600)) + rng.normal(0, 0.08, STEPS)
    pd.DataFrame({"step": step, "train_reward": reward.round(3)}).to_csv(
        folder / f"{RUN}.csv", index=False
    )
    true = pd.Series({f"{RUN}/step-{at}": rating for at, rating in RATINGS.items()} | BASELINE)
    a, b = np.array([rng.choice(true.index, 2, replace=False) for _ in range(BATTLES)]).T
    chance = expit((true.reindex(a).to_numpy() - true.reindex(b).to_numpy()) / POINTS_PER_LOGIT)
    winner = np.where(rng.random(BATTLES) < chance, "model_a", "model_b")
    battles = pd.DataFrame({"model_a": a, "model_b": b, "winner": winner})
    battles.to_csv(folder / f"{ARENA}.csv", index=False)
