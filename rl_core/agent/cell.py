"""One entry of the Q-table, and the steps that it learns from."""

from dataclasses import dataclass, field
from math import exp, expm1, log

from rl_core.agent.backoff import Q_MEMORY
from rl_core.agent.estimate import Estimate


@dataclass
class Step:
    """One real visit."""

    id: int
    execution_id: int | None
    tool_name: str
    context_hash: str
    reward: float
    #: None at an episode's end.
    next_context_hash: str | None
    #: The tools on offer in the next context, as JSON. None for all.
    next_tools: str | None = None
    #: The rating that `reward` includes.
    rating: int | None = None
    per_star: float = 0.0
    #: The discounted value of the next context, as last used.
    future: float = 0.0
    #: This step's weight in the Q-value, when the cell's `kept` stood at `kept_at`.
    share: float = 0.0
    kept_at: float = 0.0
    visit: int = 0


@dataclass
class Cell:
    value: float = 0.0
    visits: int = 0
    rewards: Estimate = field(default_factory=Estimate)
    #: The part of the value that comes from later calls, without the pull of a start at zero.
    future: float = 0.0
    #: The logarithm of the weight that the first value still has in the present one.
    kept: float = 0.0

    def visit(self, step: Step, future: float, rate: float) -> float:
        """Learn from a real visit. Returns the TD error."""
        if self.visits and not self.rewards.weight:  # Another program learned this value.
            mean = self.value - future
            self.rewards = Estimate(mean, min(self.visits, Q_MEMORY), mean, mean)
        self.visits += 1
        step.visit, self.rewards = self.visits, self.rewards.after(step.reward)
        return self.learn(step, future, rate)

    def learn(self, step: Step, future: float, rate: float) -> float:
        error = step.reward + future - self.value
        self.value += rate * error
        self.kept += log(max(1 - rate, 1e-300))
        self.future += rate / -expm1(self.kept) * (future - self.future)
        step.share, step.kept_at, step.future = self._share(step) + rate, self.kept, future
        return error

    def revise(self, step: Step, reward: float, future: float) -> None:
        """Put the value where it would be, had the step been known like this all along."""
        share = self._share(step)
        self.value += share * (reward - step.reward + future - step.future)
        if self.kept and self.rewards.weight:
            self.future += share / -expm1(self.kept) * (future - step.future)
            self.rewards = self.rewards.revised(self.visits - step.visit, step.reward, reward)
        step.reward, step.future = reward, future

    def is_current(self, step: Step) -> bool:
        """False for a step from before the tool changed, which replay would only mislead with."""
        return self.visits - step.visit < self.rewards.weight

    def _share(self, step: Step) -> float:
        return step.share * exp(min(0.0, self.kept - step.kept_at))
