"""What one tool call earns."""

from dataclasses import dataclass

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
