"""The Q-learning update (Watkins, 1989)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class QLearning:
    learning_rate: float = 0.3
    discount_factor: float = 0.95

    def td_error(self, value: float, reward: float, best_next: float | None) -> float:
        """`best_next` is the highest value in the next context, or None at an episode's end."""
        return reward + self.discount_factor * (best_next or 0.0) - value

    def updated(self, value: float, td_error: float) -> float:
        return value + self.learning_rate * td_error
