"""Choosing between what looks best and what is little known."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from math import log, sqrt

STRATEGIES = ("epsilon_greedy", "ucb", "thompson")


@dataclass(frozen=True)
class Schedule:
    """An exploration rate that decays with every selection."""

    initial: float = 0.1
    decay: float = 0.995
    floor: float = 0.01

    def rate(self, selections: int) -> float:
        return max(min(self.floor, self.initial), self.initial * self.decay**selections)

    def after(self, rate: float) -> float:
        return max(min(self.floor, self.initial), rate * self.decay)


def epsilon_greedy(
    values: Mapping[str, float], rate: float, rng: random.Random
) -> tuple[str, bool]:
    """The tool, and whether it was picked to explore. Equal values are chosen among at random."""
    if rng.random() < rate:
        return rng.choice(list(values)), True
    best = max(values.values())
    return rng.choice([tool for tool, value in values.items() if value == best]), False


def upper_bounds(
    shares: Mapping[str, float], visits: Mapping[str, float], c: float
) -> dict[str, float]:
    """UCB1 (Auer, Cesa-Bianchi and Fischer, 2002), for values between 0 and 1."""
    total = log(1 + sum(visits.values()))
    return {tool: share + c * sqrt(total / (1 + visits[tool])) for tool, share in shares.items()}


def thompson(tallies: Mapping[str, tuple[float, float]], rng: random.Random) -> str:
    """The tool with the highest draw from the Beta belief that its wins and losses give."""
    return max(tallies, key=lambda tool: rng.betavariate(*(1 + n for n in tallies[tool])))
