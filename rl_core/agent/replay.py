"""Prioritised experience replay (Schaul et al., 2016), by the size of the reward."""

import numpy as np
from numpy.typing import ArrayLike

EVERY = 10
_EXPONENT = 0.6


def draw_batch(rewards: ArrayLike, size: int, rng: np.random.Generator) -> list[int]:
    """Different positions in `rewards`, drawn by (abs(reward) + 1) to the power 0.6."""
    priorities = (np.abs(np.asarray(rewards, np.float64)) + 1) ** _EXPONENT
    drawn = rng.choice(len(priorities), size, replace=False, p=priorities / priorities.sum())
    return [int(position) for position in drawn]
