"""Choosing between what looks best and what is little known."""

import random
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """An exploration rate that decays with every selection."""

    initial: float = 0.1
    decay: float = 0.995
    floor: float = 0.01

    def rate(self, selections: int) -> float:
        return max(min(self.floor, self.initial), self.initial * self.decay**selections)


def epsilon_greedy(
    values: Mapping[str, float], rate: float, rng: random.Random
) -> tuple[str, bool]:
    """The tool, and whether it was picked to explore. Equal values are chosen among at random."""
    if rng.random() < rate:
        return rng.choice(list(values)), True
    best = max(values.values())
    return rng.choice([tool for tool, value in values.items() if value == best]), False
