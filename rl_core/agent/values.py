"""What each tool is worth in a context, how sure that is, and when to try a little-known one."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import exp, expm1, log, sqrt
from typing import NamedTuple

from rl_core.agent.qlearning import Context

# A steady estimate of what a tool earns in one context.
#
# A Q-value at a learning rate of 0.3 remembers about six visits, too few to tell 90% from 80%.
# This is the mean of every reward since the tool last changed its behaviour.

#: Beyond this many visits the oldest fade, so that a slow drift is followed too.
MEMORY = 300
_RECENT = 24
#: The log-likelihood ratio that counts as a change: five failures running, for a 90% tool.
_CHANGE = 9.0


@dataclass(frozen=True)
class RunningMean:
    mean: float = 0.0
    #: The visits that the mean rests on.
    weight: int = 0
    lowest: float = 0.0
    highest: float = 0.0
    #: Oldest first.
    recent: tuple[float, ...] = ()

    def after(self, reward: float) -> "RunningMean":
        weight = min(self.weight + 1, MEMORY)
        return RunningMean(
            self.mean + (reward - self.mean) / weight,
            weight,
            min(self.lowest, reward) if self.weight else reward,
            max(self.highest, reward) if self.weight else reward,
            (*self.recent, reward)[-_RECENT:],
        )._since_change()

    def revised(self, age: int, old: float, new: float) -> "RunningMean":
        """With another reward for the visit that was followed by `age` others."""
        if age >= self.weight:
            return self
        recent = list(self.recent)
        if age < len(recent):
            recent[-1 - age] = new
        seen = recent if len(recent) == self.weight else [self.lowest, self.highest, new]
        mean = self.mean + (new - old) / self.weight
        return RunningMean(mean, self.weight, min(seen), max(seen), tuple(recent))

    def _since_change(self) -> "RunningMean":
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


#: How many of the latest Q-values with the same previous tool are borrowed from.
NEIGHBOURS = 1000
#: What a Q-value alone is worth: its learning rate has faded the earlier visits.
Q_MEMORY = 6
_POSITIONS = 12
_LEAST_LIKENESS = 0.1
_FILLER = re.compile(
    "a|an|and|are|can|could|do|for|i|in|is|it|me|my|of|on|our|please|the|this|to|would|you"
)
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")


class Experience(NamedTuple):
    """What one tool is worth in one context."""

    tool_name: str
    context_hash: str
    context: Context | None
    value: float
    #: The visits that `value` rests on.
    weight: float
    #: The worst and best that one visit has been worth.
    lowest: float
    highest: float
    #: All its visits, of which the older may have faded from `value`.
    visits: float = 0.0

    @classmethod
    def of_q_value(
        cls, tool: str, context_hash: str, context: Context | None, value: float, visits: float
    ) -> "Experience":
        weight = min(max(visits, 1), Q_MEMORY)
        return cls(tool, context_hash, context, value, weight, value, value, visits)


@dataclass(frozen=True)
class Pooled:
    """A tool's evidence at one level of the back-off."""

    #: "context", "similar" or "previous_tool".
    basis: str
    value: float
    visits: float
    #: `value` from 0, the worst seen at this level, to 1, the best.
    share: float
    #: How many visits it counts for.
    weight: float
    nearest: Context | None = None
    #: With those that have faded from `value`.
    all_visits: float = 0.0


@lru_cache(maxsize=256)
def relatives(context: Context) -> Mapping[str, Context]:
    """Near contexts by hash, which finds them even where only hashes were kept."""
    lengths = {*range(_POSITIONS), context.session_length} if context.previous_tool else {0}
    near = [
        replace(context, keywords=words, session_length=length)
        for words in (context.keywords, ())
        for length in sorted(lengths)
    ]
    return {other.hash: other for other in (*near, context)}


def own_evidence(rows: Iterable[Experience]) -> dict[str, Pooled]:
    return _pool("context", [(row, 1.0) for row in rows], float("inf"))


def borrowed_evidence(
    context: Context, query: str, rows: Sequence[Experience]
) -> dict[str, Pooled]:
    """From like requests after the same tool, and failing that from any request after it."""
    rows = [r for r in rows if r.context and r.context.previous_tool == context.previous_tool]
    others = {row.context.keywords for row in rows if row.context}
    likeness = _likeness(_stems((*context.keywords, query.lower())), others)
    likeness[context.keywords] = 1.0
    scored = [(row, likeness[row.context.keywords]) for row in rows if row.context]
    nearest = max((score for _, score in scored), default=0.0)
    # The fourth power lets the closest wording outvote many that only share a common word.
    alike = [(row, (score / nearest) ** 4) for row, score in scored if score >= _LEAST_LIKENESS]
    coarse = _pool("previous_tool", [(row, 1.0) for row in rows], 1.0)
    similar = _pool("similar", alike, 2 + 20 * nearest)
    return coarse | {tool: pooled for tool, pooled in similar.items() if pooled.weight >= 0.1}


def _pool(basis: str, rows: Sequence[tuple[Experience, float]], most: float) -> dict[str, Pooled]:
    # Zero is in the range, so that a lone failure is bad and a lone success good.
    lowest = min([0.0, *(row.lowest for row, _ in rows)])
    span = max([0.0, *(row.highest for row, _ in rows)]) - lowest
    by_tool = defaultdict(list)
    for row, closeness in rows:
        by_tool[row.tool_name].append((row, closeness))
    pooled = {}
    for tool, own in by_tool.items():
        weight = sum(row.weight * closeness for row, closeness in own)
        value = sum(row.value * row.weight * closeness for row, closeness in own) / weight
        share = min(1.0, max(0.0, (value - lowest) / span)) if span else 0.0
        closest, closeness = max(own, key=lambda pair: pair[1])
        visits, counted = sum(row.weight for row, _ in own), min(weight, most * closeness)
        every = sum(max(row.visits, row.weight) for row, _ in own)
        pooled[tool] = Pooled(basis, value, visits, share, counted, closest.context, every)
    return pooled


def _likeness(asked: frozenset[str], others: set[tuple[str, ...]]) -> dict[tuple[str, ...], float]:
    """The cosine between sets of words, with rare words counting for more."""
    stems = {keywords: _stems(keywords) for keywords in others}
    seen = Counter(word for words in stems.values() for word in words)
    weights = {word: log(1 + len(others) / count) ** 2 for word, count in seen.items()}
    size = _mass(asked, weights)
    return {
        keywords: _mass(asked & words, weights) / (sqrt(size * _mass(words, weights)) or 1.0)
        for keywords, words in stems.items()
    }


def _mass(words: frozenset[str], weights: Mapping[str, float]) -> float:
    return sum(weights.get(word, 0.5) for word in sorted(words))


@lru_cache(maxsize=4096)
def _stems(texts: tuple[str, ...]) -> frozenset[str]:
    words = (word for word in _WORD.findall(" ".join(texts)) if not _FILLER.fullmatch(word))
    return frozenset(re.sub(r"(?<=...)(ies|ing|ed|es|e|y|(?<!s)s)$", "", word) for word in words)


@dataclass
class Visit:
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
    rewards: RunningMean = field(default_factory=RunningMean)
    #: The part of the value that comes from later calls, without the pull of a start at zero.
    future: float = 0.0
    #: The logarithm of the weight that the first value still has in the present one.
    kept: float = 0.0

    def visit(self, step: Visit, future: float, rate: float) -> float:
        """Learn from a real visit. Returns the TD error."""
        if self.visits and not self.rewards.weight:  # Another program learned this value.
            mean = self.value - future
            self.rewards = RunningMean(mean, min(self.visits, Q_MEMORY), mean, mean)
        self.visits += 1
        step.visit, self.rewards = self.visits, self.rewards.after(step.reward)
        return self.learn(step, future, rate)

    def learn(self, step: Visit, future: float, rate: float) -> float:
        error = step.reward + future - self.value
        self.value += rate * error
        self.kept += log(max(1 - rate, 1e-300))
        self.future += rate / -expm1(self.kept) * (future - self.future)
        step.share, step.kept_at, step.future = self._share(step) + rate, self.kept, future
        return error

    def revise(self, step: Visit, reward: float, future: float) -> None:
        """Put the value where it would be, had the step been known like this all along."""
        share = self._share(step)
        self.value += share * (reward - step.reward + future - step.future)
        if self.kept and self.rewards.weight:
            self.future += share / -expm1(self.kept) * (future - step.future)
            self.rewards = self.rewards.revised(self.visits - step.visit, step.reward, reward)
        step.reward, step.future = reward, future

    def is_current(self, step: Visit) -> bool:
        """Whether a step is still worth replaying.

        False for a step from before the tool changed, which replay would only mislead with.
        """
        return self.visits - step.visit < self.rewards.weight

    def _share(self, step: Visit) -> float:
        return step.share * exp(min(0.0, self.kept - step.kept_at))


STRATEGIES = ("epsilon_greedy", "ucb", "thompson")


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
