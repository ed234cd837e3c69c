"""What is known of each tool in a context, borrowing from coarser contexts while it is new."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log, sqrt
from typing import NamedTuple

from rl_core.agent.context import Context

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


class Evidence(NamedTuple):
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

    @classmethod
    def of_q_value(
        cls, tool: str, context_hash: str, context: Context | None, value: float, visits: float
    ) -> "Evidence":
        return cls(tool, context_hash, context, value, min(max(visits, 1), Q_MEMORY), value, value)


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


def own_evidence(rows: Iterable[Evidence]) -> dict[str, Pooled]:
    return _pool("context", [(row, 1.0) for row in rows], float("inf"))


def borrowed_evidence(context: Context, query: str, rows: Sequence[Evidence]) -> dict[str, Pooled]:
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


def _pool(basis: str, rows: Sequence[tuple[Evidence, float]], most: float) -> dict[str, Pooled]:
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
        pooled[tool] = Pooled(basis, value, visits, share, counted, closest.context)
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
