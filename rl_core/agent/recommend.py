"""Which tool to call next, how sure that is, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan, log1p
from typing import Any, NamedTuple

import numpy as np
import scipy

from rl_core.agent.log import AgentLog, known
from rl_core.agent.qlearning import KEYWORDS, Context
from rl_core.agent.values import (
    NEIGHBOURS,
    Experience,
    Pooled,
    borrowed_evidence,
    own_evidence,
    relatives,
)
from rl_core.wording import counted

# Finest near 0 and 1, where the beliefs about well-known tools are narrowest.
_GRID = (1 - np.cos(np.linspace(0, np.pi, 97))) / 2
_DOUBT = 0.9


class ToolRecord(NamedTuple):
    """A tool's calls in every context."""

    success_rate: float | None = None
    avg_rating: float | None = None
    total_calls: int = 0


@dataclass(frozen=True)
class Recommendation:
    tool_name: str
    #: The chance that it is the best of the tools offered, giving little-tried ones the benefit
    #: of the doubt. The confidences of one answer add up to 1.
    confidence: float
    reason: str
    #: The reward expected from this call on. None where nothing was learned.
    value: float | None
    success_rate: float | None
    avg_rating: float | None
    total_calls: int
    #: Where `value` comes from: "context", "similar", "previous_tool", or with no value
    #: "success_rate" or "untried".
    basis: str
    #: The visits that `value` rests on.
    visits: int


@dataclass(frozen=True)
class Belief:
    """A tool's worth as `wins` and `losses`: visits at the best and the worst value seen."""

    tool_name: str
    wins: float
    losses: float
    source: Pooled | None
    record: ToolRecord

    @property
    def share(self) -> float:
        return (self.wins + 1) / (self.wins + self.losses + 2)

    @property
    def visits_here(self) -> float:
        return self.source.visits if self.source and self.source.basis == "context" else 0.0


def beliefs(
    context_hash: str,
    context: Context | None,
    query: str,
    evidence: Sequence[Experience],
    records: Mapping[str, ToolRecord],
    tools: Sequence[str] | None = None,
    min_samples: int = 3,
) -> list[Belief]:
    """What is believed of each tool in a context.

    Borrowed evidence fades once the context has `min_samples` visits of its own.
    """
    own = own_evidence(row for row in evidence if row.context_hash == context_hash)
    others = [row for row in evidence if row.context_hash != context_hash]
    fading = 1 / (1 + (sum(p.visits for p in own.values()) / max(min_samples, 1)) ** 2)
    borrowed = borrowed_evidence(context, query, others) if context else {}
    found = []
    for tool in sorted({*records, *own, *borrowed}) if tools is None else dict.fromkeys(tools):
        record = records.get(tool, ToolRecord())
        parts = [(own[tool].share, own[tool].weight)] if tool in own else []
        if tool in borrowed:
            parts.append((borrowed[tool].share, borrowed[tool].weight * fading))
        elif record.success_rate is not None:
            parts.append((record.success_rate, fading * min(record.total_calls, 5) / 10))
        wins = sum(share * weight for share, weight in parts)
        losses = sum((1 - share) * weight for share, weight in parts)
        found.append(Belief(tool, wins, losses, own.get(tool) or borrowed.get(tool), record))
    return found


def recommend(held: Sequence[Belief]) -> tuple[Recommendation, ...]:
    """Most confident first."""
    if not held:
        return ()
    ranked = sorted(zip(_chances(held), held, strict=True), key=lambda p: (-p[0], -p[1].share))
    return tuple(
        Recommendation(
            belief.tool_name,
            chance,
            _reason(belief),
            belief.source.value if belief.source else None,
            *belief.record,
            basis=_basis(belief),
            visits=round(belief.source.visits) if belief.source else 0,
        )
        for chance, belief in ranked
    )


def recommend_from_log(
    log: AgentLog,
    query: str,
    previous_tool: str | None = None,
    session_length: int = 0,
    available_tools: Sequence[str] | None = None,
) -> tuple[Recommendation, ...]:
    """What the live service would recommend from the same tables."""
    vocabulary = KEYWORDS if log.keywords is None else log.keywords
    context = Context.of(query, previous_tool, session_length, vocabulary)
    totals = log.calls.groupby("tool_name").agg(
        rate=("success", "mean"), rating=("user_rating", "mean"), calls=("success", "size")
    )
    records = {
        str(tool): ToolRecord(known(rate), known(rating), int(calls))
        for tool, rate, rating, calls in totals.itertuples()
    }
    if available_tools is None and log.policy is not None:
        available_tools = sorted({*records, *log.policy["tool_name"].unique()})
    evidence, min_samples = _evidence(log, context), int(log.counters.get("min_samples", 3))
    return recommend(
        beliefs(context.hash, context, query, evidence, records, available_tools, min_samples)
    )


def _evidence(log: AgentLog, context: Context) -> list[Experience]:
    if log.policy is None:
        return []
    near, hashes = relatives(context), log.policy["context_hash"]
    step = {key: c for key, c in log.contexts.items() if c.previous_tool == context.previous_tool}
    latest = log.policy[hashes.isin(step)]
    if len(latest) > NEIGHBOURS:
        latest = latest.sort_values("last_updated", na_position="first").tail(NEIGHBOURS)
    rows = log.policy[hashes.isin(near) | log.policy.index.isin(latest.index)]
    readable = {**step, **near}
    return [_row_evidence(row, readable[str(row.context_hash)]) for row in rows.itertuples()]


def _row_evidence(row: Any, context: Context) -> Experience:
    key = (str(row.tool_name), str(row.context_hash), context)
    if isnan(getattr(row, "steady_value", np.nan)):
        return Experience.of_q_value(*key, float(row.action_value), float(row.visit_count))
    return Experience(
        *key,
        row.steady_value,
        row.steady_visits,
        row.lowest_value,
        row.highest_value,
        row.visit_count,
    )


def _chances(held: Sequence[Belief]) -> list[float]:
    # Imagined wins, growing slowly with experience, get an unlucky tool tried again. That lets
    # an agent follow the top recommendation with no exploration of its own.
    imagined = 1 + _DOUBT * log1p(sum(belief.visits_here for belief in held))
    wins, losses = np.array([(b.wins + imagined, b.losses + 1) for b in held]).T
    below = scipy.special.betainc(wins[:, None], losses[:, None], _GRID)
    middle = np.maximum((below[:, 1:] + below[:, :-1]) / 2, 1e-300)
    chances = (np.diff(below) / middle * middle.prod(axis=0)).sum(axis=1)
    return [round(float(chance), 6) for chance in chances / chances.sum()]


def _basis(belief: Belief) -> str:
    if belief.source:
        return belief.source.basis
    return "success_rate" if belief.record.total_calls else "untried"


def _reason(belief: Belief) -> str:
    source, (rate, _, calls) = belief.source, belief.record
    overall = f"{rate:.0%} of its {counted(calls, 'call')} succeeded" if rate is not None else ""
    if source is None:
        return f"Nothing learned for this context; {overall}" if overall else "Never tried"
    visits, every = round(source.visits), round(source.all_visits)
    latest = f"the latest {visits:,} of " if visits < every else ""
    worth = f"{source.value:z.1f} over {latest}{counted(every, 'visit')}"
    if source.basis == "context" or source.nearest is None:
        learned = f"Learned value {worth} in this context"
    elif source.basis == "similar":
        words = ", ".join(source.nearest.keywords)
        learned = f"Not tried in this context; its value is {worth} for requests with [{words}]"
    else:
        previous = source.nearest.previous_tool
        step = f"after {previous}" if previous else "as a first call"
        learned = f"Not tried in this context; its value is {worth} {step} in other requests"
    return f"{learned}; {overall}" if overall else learned
