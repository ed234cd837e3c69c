"""How few votes decide first place? (After Broderick, Giordano and Meager, 2020.)

Votes are ranked by their influence on the gap between the top two and removed in batches, with
a refit after each. The count is therefore achieved, and an upper bound on the fewest possible.
"""

from dataclasses import dataclass, replace

import numpy as np

from arena.audit.check import Check, Figure, Legend, Topic, tidy
from arena.audit.evidence import TOO_FEW_MODELS, Evidence, Rated, best_first, circles, first_of
from arena.audit.inference import sums
from arena.battles import LOSS, TIE, WIN
from arena.bradley_terry import fit, gap_variance, inverse_information, win_chance
from arena.pairs import Pairs
from arena.ranks import SAME
from arena.scale import POINTS_PER_LOGIT
from rl_core.confidence import Z
from rl_core.typing import FloatArray, IntArray
from rl_core.wording import counted

HANDFUL = 5
MAX_ROUNDS = 80
LARGE = 300
# A trace of a tie keeps the fit finite once a model has no wins, or no losses, left.
TRACE = 1e-4
_OUTCOMES = np.array([LOSS, TIE, WIN])
TOPIC = Topic("fragility", "Votes that decide first place", Legend("Result", "Votes", "whole"))


@dataclass(frozen=True, eq=False)
class _State:
    """`votes` is pairs by outcomes for the low model: those that have not been removed."""

    votes: FloatArray
    pairs: Pairs
    strength: FloatArray
    top: tuple[int, int]
    level: float = SAME

    @property
    def gap(self) -> float:
        return float(self.strength[self.top[0]] - self.strength[self.top[1]])

    @property
    def swapped(self) -> bool:
        return self.gap < -self.level

    def without(self, order: IntArray, count: int) -> "_State":
        """Refitted without the first `count` votes of the cells in `order`."""
        votes = self.votes.flatten()
        votes[order] = np.clip(np.cumsum(votes[order]) - count, 0, votes[order])
        table = votes.reshape(-1, 3)
        wins, losses, pairs = table @ _OUTCOMES, table @ (1 - _OUTCOMES), self.pairs
        winner = np.append(pairs.low[wins > 0], pairs.high[losses > 0])
        loser = np.append(pairs.high[wins > 0], pairs.low[losses > 0])
        trace = TRACE if circles(winner, loser, pairs.size).any() else 0
        pairs = replace(pairs, wins=wins + trace, losses=losses + trace)
        strength = fit(pairs, self.strength, first_of(pairs.size))
        return _State(table, pairs, strength, self.top, max(SAME, 10 * trace))


def fragility(evidence: Evidence) -> tuple[Check, int | None]:
    if (rated := evidence.rated) is None:
        return TOPIC.unchecked(TOO_FEW_MODELS), None
    first, second = best_first(rated.fit.strength)[:2].tolist()
    cell = 3 * rated.pair + (2 * rated.outcome).astype(np.intp)
    votes = sums(cell, rated.weight, 3 * len(rated.fit.pairs.low)).reshape(-1, 3).round(9)
    start = _State(votes, rated.fit.pairs, rated.fit.strength, (first, second))
    leader, rival = rated.names[first], rated.names[second]
    noise = bool(start.gap < Z * rated.gap_error[first, second])
    lead = (
        f"The lead of {counted(round(POINTS_PER_LOGIT * abs(start.gap)), 'point')} is "
        f"{'within' if noise else 'beyond'} the noise."
    )
    if (end := _search(start)) is None:
        sentence = f"No removal of votes was found that puts {rival} above {leader}. {lead}"
        return TOPIC.found(noise, sentence), None
    removed = votes - end.votes
    count = int(np.ceil(tidy(removed.sum())))
    total = counted(tidy(evidence.battles.weight.sum()), "vote")
    sentence = (
        f"Removing {count:,} of {total} puts {rival} above {leader}, confirmed by refitting. {lead}"
    )
    return TOPIC.found(noise or count <= HANDFUL, sentence, _figures(rated, removed)), count


def _search(state: _State) -> _State | None:
    stride = 0.5 if state.pairs.size <= LARGE else 0.85
    for _ in range(MAX_ROUNDS):
        order, effect = _most_influential(state)
        if not len(order):
            return None
        votes = state.votes.ravel()[order]
        needed = np.interp(
            state.gap, np.append(0, np.cumsum(votes * effect)), np.append(0, np.cumsum(votes))
        )
        count = max(1, int(stride * tidy(needed)))
        after = state.without(order, count)
        if after.swapped:
            return _fewest(state, order, count, after)
        state = after
    return None


def _most_influential(state: _State) -> tuple[IntArray, FloatArray]:
    """The cells where removing a vote narrows the gap, and by how much, largest first."""
    pairs = state.pairs
    bread = inverse_information(pairs, state.strength, first_of(pairs.size))
    chance = win_chance(pairs, state.strength)
    lever = bread[state.top[0]] - bread[state.top[1]]
    leverage = chance * (1 - chance) * gap_variance(bread)[pairs.low, pairs.high]
    pull = (lever[pairs.low] - lever[pairs.high]) / (1 - leverage.clip(0, 0.9))
    effect = (pull[:, None] * (_OUTCOMES - chance[:, None])).ravel()
    useful = np.flatnonzero((state.votes.ravel() > 0) & (effect > 1e-15))
    order = useful[best_first(np.log(effect[useful]))]
    return order, effect[order]


def _fewest(state: _State, order: IntArray, enough: int, best: _State) -> _State:
    too_few = 0
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        trial = state.without(order, middle)
        if trial.swapped:
            enough, best = middle, trial
        else:
            too_few = middle
    return best


def _figures(rated: Rated, removed: FloatArray) -> list[Figure]:
    figures = []
    for pair, outcome in np.argwhere(removed > 1e-6):
        low, high = rated.names[rated.fit.pairs.low[pair]], rated.names[rated.fit.pairs.high[pair]]
        name = (f"{high} beat {low}", f"{low} tied with {high}", f"{low} beat {high}")[outcome]
        figures.append(Figure(name, tidy(removed[pair, outcome])))
    return sorted(figures, key=lambda figure: -figure.value)
