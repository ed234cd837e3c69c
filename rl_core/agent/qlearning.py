"""The parts of Q-learning on tool calls: the state, the reward, the update and the replay."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

#: The FCCS agent's domain words. Another list gives other hashes.
KEYWORDS = (
    "dimension", "member", "account", "entity", "period", "scenario", "journal", "consolidation",
    "report", "data", "retrieve", "export", "import", "rule", "job", "status", "hierarchy",
    "balance", "currency",
)  # fmt: skip


@dataclass(frozen=True)
class Context:
    keywords: tuple[str, ...]
    #: Empty at the start of a session.
    previous_tool: str
    session_length: int

    @classmethod
    def of(
        cls,
        query: str | None,
        previous_tool: str | None = None,
        session_length: int = 0,
        vocabulary: Sequence[str] = KEYWORDS,
    ) -> "Context":
        """A query's first five words, and each word of `vocabulary` that occurs in it."""
        text = (query or "").lower()
        words = {*text.split()[:5], *(word for word in vocabulary if word in text)}
        return cls(tuple(sorted(words)), previous_tool or "", session_length)

    @property
    def hash(self) -> str:
        """The key of the context in `rl_policy`."""
        fields = {
            "keywords": self.keywords,
            "previous_tool": self.previous_tool,
            "session_length": self.session_length,
        }
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()

    def __str__(self) -> str:
        after = f"after {self.previous_tool}" if self.previous_tool else "no earlier call"
        words = f"[{', '.join(self.keywords)}], " if self.keywords else ""
        return f"{words}call {self.session_length + 1}, {after}"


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


# The Q-learning update (Watkins, 1989).


@dataclass(frozen=True)
class QLearning:
    learning_rate: float = 0.3
    discount_factor: float = 0.95

    def td_error(self, value: float, reward: float, best_next: float | None) -> float:
        """The step's target less the `value`.

        `best_next` is the highest value in the next context, or None at an episode's end.
        """
        return reward + self.discount_factor * (best_next or 0.0) - value

    def updated(self, value: float, td_error: float) -> float:
        return value + self.learning_rate * td_error


# Prioritised experience replay (Schaul et al., 2016), by the size of the reward.

EVERY = 10
_EXPONENT = 0.6


def draw_batch(rewards: ArrayLike, size: int, rng: np.random.Generator) -> list[int]:
    """Different positions in `rewards`, drawn by (abs(reward) + 1) to the power 0.6."""
    priorities = (np.abs(np.asarray(rewards, np.float64)) + 1) ** _EXPONENT
    drawn = rng.choice(len(priorities), size, replace=False, p=priorities / priorities.sum())
    return [int(position) for position in drawn]


_LENGTHS = (2, 3)
_LEAST_SEEN = 2


class Ngram(NamedTuple):
    seen: int
    avg_reward: float
    success_rate: float

    @property
    def score(self) -> float:
        """The FCCS agent's, so that its users' thresholds hold."""
        return 0.4 * self.avg_reward + 4 * self.success_rate + 0.02 * min(self.seen, 10)


def sequence_key(tools: Iterable[str]) -> str:
    return "->".join(tools)


def ngrams(tools: Sequence[str]) -> list[str]:
    return [sequence_key(tools[i : i + n]) for n in _LENGTHS for i in range(len(tools) - n + 1)]


def prefixes(recent: Sequence[str]) -> list[str]:
    return [sequence_key(recent[1 - n :]) for n in _LENGTHS if len(recent) >= n - 1]


def next_tools(
    recent: Sequence[str], tools: Iterable[str], seen: Mapping[str, Ngram]
) -> list[dict[str, Any]]:
    """The tools that have paid after `recent`, best first."""
    found: list[dict[str, Any]] = []
    for tool in dict.fromkeys(tools):
        matches = [(seen.get(sequence_key((start, tool))), start) for start in prefixes(recent)]
        usable = [(gram, start) for gram, start in matches if gram and gram.seen >= _LEAST_SEEN]
        if not usable:
            continue
        gram, start = max(usable, key=lambda match: match[0].score)
        reason = f"Followed {start} {gram.seen:,} times, with {gram.success_rate:.0%} success"
        if gram.score > 0:
            found.append({"tool_name": tool, "sequence_score": gram.score, "reason": reason})
    return sorted(found, key=lambda entry: -entry["sequence_score"])
