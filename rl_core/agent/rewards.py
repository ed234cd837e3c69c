"""What one tool call earns."""

from dataclasses import dataclass

OUTCOMES = ("success", "partial", "failure")
_FAST = 0.8


@dataclass(frozen=True)
class RewardWeights:
    success: float = 10.0
    failure: float = -5.0
    #: For each star above or below three.
    per_star: float = 2.0
    per_second: float = -0.1
    #: For taking under 80% of the tool's usual time.
    fast_bonus: float = 2.0
    #: Paid to an episode's last call, by its outcome.
    solved: float = 0.0
    partly_solved: float = 0.0
    unsolved: float = 0.0

    def of_outcome(self, outcome: str) -> float:
        return (self.solved, self.partly_solved, self.unsolved)[OUTCOMES.index(outcome)]

    def of_call(
        self,
        success: bool,
        time_ms: float | None = None,
        usual_ms: float | None = None,
        rating: float | None = None,
    ) -> float:
        reward = self.success if success else self.failure
        if rating is not None:
            reward += self.per_star * (rating - 3)
        if time_ms:
            reward += self.per_second * time_ms / 1000
            if usual_ms and time_ms < _FAST * usual_ms:
                reward += self.fast_bonus
        return reward


REWARDS = {
    "calls": RewardWeights(),
    # Every call costs a little and only the outcome pays, so a loop cannot earn anything.
    "outcome": RewardWeights(-0.1, -1.0, fast_bonus=0, solved=10, partly_solved=5, unsolved=-5),
}
