"""Does one voter move a rating by more than its margin of error?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from arena.audit.check import Check, Figure, Legend, Topic, tidy
from arena.audit.evidence import TOO_FEW_MODELS, Evidence, Fit, Rated, best_first, busiest, renumber
from arena.audit.inference import Sample, ratio, reach, sums
from arena.scale import POINTS_PER_LOGIT
from rl_core.confidence import ALPHA, Z
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted

REFITS, REFITS_WHEN_LARGE = 8, 3
MANY_MODELS, MANY_ROWS = 300, 300_000
TOPIC = Topic(
    "influence",
    "One voter's influence",
    Legend("Voter and model", "Points moved", "points", "Most that chance explains", "Votes"),
)


@dataclass(frozen=True)
class _Effect:
    """What a voter does to the model it moves most. `shift` and `limit` are in points."""

    voter: str
    votes: float
    model: str
    shift: float
    limit: float
    leader: str

    @property
    def excess(self) -> float:
        return tidy(abs(self.shift) / self.limit)


def voter_influence(evidence: Evidence) -> Check:
    if not evidence.judges:
        return TOPIC.lacks("judge")
    if (rated := evidence.rated) is None:
        return TOPIC.unchecked(TOO_FEW_MODELS)
    voter = evidence.judge[rated.rows]
    votes = sums(voter + 1, rated.weight, len(evidence.judges) + 1)[1:]
    tested = busiest(votes, 1e-9)
    if len(tested) < 2:
        return TOPIC.unchecked("There is only one judge, so no others to compare with.")
    critical = float(-ndtri(ALPHA / (2 * len(tested) * len(rated.names))))
    suspects = tested[_suspects(rated, renumber(voter, tested), len(tested), critical)]
    refitted = (_without(rated, voter == j, evidence.judges[j], critical) for j in suspects)
    effects = sorted(filter(None, refitted), key=lambda effect: (-effect.excess, effect.voter))
    if not effects:
        return TOPIC.unchecked("Without any one of the voters, no model has a rating.")
    figures = [
        Figure(
            f"{e.voter} {'lifts' if e.shift > 0 else 'lowers'} {e.model}",
            tidy(abs(e.shift)),
            reference=tidy(e.limit),
            count=tidy(e.votes),
            flagged=e.excess > 1,
        )
        for e in effects
    ]
    return TOPIC.found(effects[0].excess > 1, _sentence(rated, effects), figures)


def _sentence(rated: Rated, effects: list[_Effect]) -> str:
    worst, leader = effects[0], rated.names[best_first(rated.fit.strength)[0]]
    moved = (
        f"{worst.voter} ({counted(worst.votes, 'vote')}, {worst.votes / rated.weight.sum():.1%} "
        f"of all) {'lifts' if worst.shift > 0 else 'lowers'} {worst.model} by "
        f"{abs(worst.shift):.0f} points, where chance explains up to {worst.limit:.0f}."
    )
    opening = "Voter" if worst.excess > 1 else "No voter has outsized influence. At the most, voter"
    upset = next((effect for effect in effects if effect.leader != leader), None)
    ending = f" Without {upset.voter}, {upset.leader} would lead." if upset else ""
    return f"{opening} {moved}{ending}"


def _suspects(rated: Rated, voter: IntArray, voters: int, critical: float) -> IntArray:
    """The voters to refit without, by one Newton step for all of them at once."""
    bread = rated.fit.bread
    shift = rated.by_model(voter, voters, rated.weight * rated.residual) @ bread
    fought = _fought(rated, voter + 1, voters + 1)
    share = (fought[1:] / fought.sum(axis=0)).clip(0, 0.99)
    limit = np.sqrt(np.diag(bread) * (1 - share)) * np.maximum(Z, critical * np.sqrt(share))
    large = len(rated.names) > MANY_MODELS or len(voter) > MANY_ROWS
    most = REFITS_WHEN_LARGE if large else REFITS
    return best_first((abs(shift) / limit).max(axis=1))[:most]


def _fought(rated: Rated, group: IntArray, groups: int) -> FloatArray:
    pairs, cells = rated.fit.pairs, groups * len(rated.names)
    low, high = (group * pairs.size + side[rated.pair] for side in (pairs.low, pairs.high))
    return (sums(low, rated.weight, cells) + sums(high, rated.weight, cells)).reshape(groups, -1)


def _without(rated: Rated, own: BoolArray, voter: str, critical: float) -> _Effect | None:
    refit = Fit.of(rated.recount(~own), rated.fit.strength)
    if refit is None:
        return None
    at = np.flatnonzero(refit.members)
    shift = rated.fit.strength[at] - refit.strength
    shift -= shift.mean()
    fought = _fought(rated, own.astype(np.intp), 2)[:, at]
    # A voter like any other, with a share s of a model's battles, moves it by about sqrt(s)
    # standard errors of the fit without them.
    allowed = np.maximum(Z, critical * np.sqrt(ratio(fought[1], fought.sum(axis=0))))
    model = int(best_first(abs(shift) / (allowed * np.sqrt(np.diag(refit.bread))))[0])
    limit = allowed[model] * _error(rated, refit, ~own, model)
    return _Effect(
        voter,
        tidy(rated.weight[own].sum()),
        rated.names[at[model]],
        POINTS_PER_LOGIT * float(shift[model]),
        POINTS_PER_LOGIT * float(limit),
        rated.names[at[best_first(refit.strength)[0]]],
    )


def _error(rated: Rated, refit: Fit, kept: BoolArray, model: int) -> float:
    """One model's standard error in the refit, allowing for shared prompts."""
    low, high = rated.fit.pairs.low[rated.pair], rated.fit.pairs.high[rated.pair]
    rows = kept & refit.members[low] & refit.members[high]
    code = np.cumsum(refit.members) - 1
    low, high, lever = code[low[rows]], code[high[rows]], refit.bread[model]
    residual = rated.outcome[rows] - expit(refit.strength[low] - refit.strength[high])
    sample = Sample.whole(rated.weight[rows], rated.cluster[rows])
    variance, freedom = sample.scatter((lever[low] - lever[high]) * residual)
    return float(np.sqrt(max(variance[0], lever[model])) * reach(freedom)[0] / Z)
