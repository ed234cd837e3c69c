"""A steady estimate of what a tool earns in one context.

A Q-value at a learning rate of 0.3 remembers about six visits, too few to tell 90% from 80%.
This is the mean of every reward since the tool last changed its behaviour.
"""

from dataclasses import dataclass, replace
from math import log

#: Beyond this many visits the oldest fade, so that a slow drift is followed too.
MEMORY = 300
_RECENT = 24
#: The log-likelihood ratio that counts as a change: five failures running, for a 90% tool.
_CHANGE = 9.0


@dataclass(frozen=True)
class Estimate:
    mean: float = 0.0
    #: The visits that the mean rests on.
    weight: int = 0
    lowest: float = 0.0
    highest: float = 0.0
    #: Oldest first.
    recent: tuple[float, ...] = ()

    def after(self, reward: float) -> "Estimate":
        weight = min(self.weight + 1, MEMORY)
        return Estimate(
            self.mean + (reward - self.mean) / weight,
            weight,
            min(self.lowest, reward) if self.weight else reward,
            max(self.highest, reward) if self.weight else reward,
            (*self.recent, reward)[-_RECENT:],
        )._since_change()

    def revised(self, age: int, old: float, new: float) -> "Estimate":
        """With another reward for the visit that was followed by `age` others."""
        if age >= self.weight:
            return self
        recent = list(self.recent)
        if age < len(recent):
            recent[-1 - age] = new
        seen = recent if len(recent) == self.weight else [self.lowest, self.highest, new]
        mean = self.mean + (new - old) / self.weight
        return Estimate(mean, self.weight, min(seen), max(seen), tuple(recent))

    def _since_change(self) -> "Estimate":
        """A Bernoulli likelihood-ratio test for a change among the recent rewards."""
        span = self.highest - self.lowest
        if span <= 0:
            return self
        total = self.weight * (self.mean - self.lowest) / span
        best, length, late = _fit(total, self.weight) + _CHANGE, 0, 0.0
        for count, reward in enumerate(self.recent[::-1][: self.weight - 1], 1):
            late += (reward - self.lowest) / span
            fit = _fit(late, count) + _fit(total - late, self.weight - count)
            if fit > best:
                best, length = fit, count
        if not length:
            return self
        kept = self.recent[-length:]
        return replace(self, mean=sum(kept) / length, weight=length, recent=kept)


def _fit(successes: float, count: int) -> float:
    share = successes / count
    if not 0 < share < 1:
        return 0.0
    return count * (share * log(share) + (1 - share) * log(1 - share))
