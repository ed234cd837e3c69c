"""Which tool tends to follow which."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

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
