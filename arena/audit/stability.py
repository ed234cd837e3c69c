"""Would the order change with a few votes or without ties, and do the ratings fit every pair?"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from arena.audit.check import MOST_FIGURES, Check, CheckFigure, Legend, Topic, tidy
from arena.audit.evidence import TOO_FEW_MODELS, Fit, JudgedBattles, Rated, best_first
from arena.audit.inference import Rates, Sample, tail
from arena.battles.compact import combined, picked, sums
from arena.battles.log import LOSS, TIE, WIN
from arena.battles.pairs import Pairs, circles, win_graph
from arena.fitting.bradley_terry import (
    fit,
    gap_variance,
    inverse_information,
    only_first,
    win_chance,
)
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.ranking.standings import SAME, ranks
from rl_core.confidence import Z, bonferroni
from rl_core.samples.paired import holm
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted

# How few votes decide first place? (After Broderick, Giordano and Meager, 2020.)
#
# Votes are ranked by their influence on the gap between the top two and removed in batches, with
# a refit after each. The count is therefore achieved, and an upper bound on the fewest possible.

HANDFUL = 5
MAX_ROUNDS = 80
LARGE = 300
# A trace of a tie keeps the fit finite once a model has no wins, or no losses, left.
TRACE = 1e-4
_OUTCOMES = np.array([LOSS, TIE, WIN])
FRAGILITY = Topic("fragility", "Votes that decide first place", Legend("Result", "Votes", "whole"))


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
        strength = fit(pairs, self.strength, only_first(pairs.size))
        return _State(table, pairs, strength, self.top, max(SAME, 10 * trace))


def fragility(evidence: JudgedBattles) -> tuple[Check, int | None]:
    rated = evidence.rated
    if rated is None:
        return FRAGILITY.unchecked(TOO_FEW_MODELS), None
    first, second = best_first(rated.fit.strength)[:2].tolist()
    cell = combined(rated.pair, 3, (2 * rated.outcome).astype(np.int8))
    votes = sums(cell, rated.weight, 3 * len(rated.fit.pairs.low)).reshape(-1, 3).round(9)
    start = _State(votes, rated.fit.pairs, rated.fit.strength, (first, second))
    leader, rival = rated.names[first], rated.names[second]
    noise = bool(start.gap < Z * rated.gap_error[first, second])
    lead = (
        f"The lead of {counted(round(POINTS_PER_LOGIT * abs(start.gap)), 'point')} is "
        f"{'within' if noise else 'beyond'} the noise."
    )
    if start.gap <= SAME:
        lead = "The two are level, so no model leads."
    end = _search(start)
    if end is None:
        sentence = f"No removal of votes was found that puts {rival} above {leader}. {lead}"
        return FRAGILITY.found(noise, sentence), None
    removed = votes - end.votes
    count = int(np.ceil(tidy(removed.sum())))
    total = counted(tidy(evidence.battles.weight.sum()), "vote")
    sentence = (
        f"Removing {count:,} of {total} puts {rival} above {leader}, confirmed by refitting. {lead}"
    )
    return FRAGILITY.found(noise or count <= HANDFUL, sentence, _figures(rated, removed)), count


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
    bread = inverse_information(pairs, state.strength, only_first(pairs.size))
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


def _figures(rated: Rated, removed: FloatArray) -> list[CheckFigure]:
    figures = []
    for pair, outcome in np.argwhere(removed > 1e-6):
        low, high = rated.names[rated.fit.pairs.low[pair]], rated.names[rated.fit.pairs.high[pair]]
        name = (f"{high} beat {low}", f"{low} tied with {high}", f"{low} beat {high}")[outcome]
        figures.append(CheckFigure(name, tidy(removed[pair, outcome])))
    return sorted(figures, key=lambda figure: -figure.value)


MIN_BATTLES = 10
SMALLEST_MISS = 0.05
# Beyond this a pair all but sets its own prediction.
MOST_LEVERAGE = 0.95
SHOWN_PAIRS, SHOWN_CYCLES = 10, 5
MISFIT = Topic(
    "misfit",
    "Badly fitted pairs and cycles",
    Legend("Pair", "Win rate of the first", "share", "Predicted by the ratings", "Battles"),
)

Cycle = tuple[str, ...]


def misfit(evidence: JudgedBattles) -> tuple[Check, tuple[Cycle, ...]]:
    """In a cycle each model clearly beats the next, and the last beats the first."""
    rated = evidence.rated
    if rated is None:
        return MISFIT.unchecked(TOO_FEW_MODELS), ()
    pairs = rated.fit.pairs
    chance = win_chance(pairs, rated.fit.strength)
    information = pairs.total * chance * (1 - chance)
    leverage = information * gap_variance(rated.fit.bread)[pairs.low, pairs.high]
    at = np.flatnonzero((pairs.total >= MIN_BATTLES) & (leverage < MOST_LEVERAGE))
    if not len(at):
        return MISFIT.unchecked(
            f"This needs pairs that met {MIN_BATTLES} times or more and also met other models."
        ), ()
    rates = Rates.of(Sample(rated.weight, rated.cluster, rated.pair, len(chance)), rated.outcome)
    rates = _pooled(rates)
    z = _distance(rates, at, chance[at]) / np.sqrt(1 - leverage[at])
    p = 2 * tail(z, rates.freedom[at])
    flagged = holm(p) & (abs(rates.value - chance)[at] >= SMALLEST_MISS)
    order = best_first(-np.log(p + 1e-300) + 1e3 * flagged)
    figures = [
        _figure(rated, rates, at[i], chance[at[i]], bool(flagged[i]))
        for i in order[: min(max(SHOWN_PAIRS, flagged.sum()), MOST_FIGURES)]
    ]
    cycles = _cycles(rated, rates, at)
    sentence = _sentence(figures[0], int(flagged.sum()), len(at), cycles)
    return MISFIT.found(bool(flagged.any() or cycles), sentence, figures), cycles


def _pooled(rates: Rates) -> Rates:
    """The rates, with effective counts that allow for how alike a prompt's battles are overall.

    A lopsided pair shows too little of how alike a prompt's battles are, so borrow from all.
    """
    crowd = rates.count / (rates.freedom + 1) - 1
    spread = rates.count * rates.value * (1 - rates.value)
    if spread @ crowd < 1e-6:
        return rates
    alike = np.clip(spread @ (rates.count / rates.effective - 1) / (spread @ crowd), 0, 1)
    worth = rates.count / (1 + alike * crowd.clip(0))
    return replace(rates, effective=np.minimum(rates.effective, worth))


def _distance(rates: Rates, at: IntArray, chance: FloatArray) -> FloatArray:
    """The root deviance, which stays close to normal for lopsided pairs."""
    rate = rates.value[at].clip(0, 1)
    divergence = scipy.special.rel_entr(rate, chance) + scipy.special.rel_entr(1 - rate, 1 - chance)
    return np.asarray(np.sqrt(2 * rates.effective[at] * divergence.clip(0, 1e3)))


def _figure(rated: Rated, rates: Rates, pair: int, chance: float, flagged: bool) -> CheckFigure:
    """Told from the side of the model that did better than predicted."""
    a, b = rated.names[rated.fit.pairs.low[pair]], rated.names[rated.fit.pairs.high[pair]]
    rate, low, high = rates.interval(pair)
    if rate < tidy(chance):
        a, b, rate, low, high, chance = b, a, 1 - rate, 1 - high, 1 - low, 1 - chance
    return CheckFigure(
        f"{a} against {b}",
        tidy(rate),
        tidy(low),
        tidy(high),
        tidy(chance),
        tidy(rates.count[pair]),
        flagged,
    )


def _cycles(rated: Rated, rates: Rates, at: IntArray) -> tuple[Cycle, ...]:
    pairs = rated.fit.pairs
    z = _distance(rates, at, np.full(len(at), 0.5))
    clear = at[holm(2 * tail(z, rates.freedom[at]))]
    ahead = rates.value[clear] > 0.5
    winner = np.where(ahead, pairs.low[clear], pairs.high[clear])
    loser = np.where(ahead, pairs.high[clear], pairs.low[clear])
    circle = circles(winner, loser, pairs.size)
    graph = win_graph(winner, loser, pairs.size)
    # Every cycle has a win against the order of the ratings.
    upset = rated.fit.strength[winner] <= rated.fit.strength[loser] + 1e-7
    found: dict[frozenset[int], Cycle] = {}
    for edge in np.flatnonzero(upset & (circle[winner] == circle[loser]))[: 4 * SHOWN_CYCLES]:
        from scipy.sparse.csgraph import shortest_path  # It is slow to import, and seldom needed.

        start = int(loser[edge])
        before = shortest_path(graph, unweighted=True, indices=start, return_predecessors=True)[1]
        path = [int(winner[edge])]
        while path[0] != start:
            path.insert(0, int(before[path[0]]))
        least = path.index(min(path))
        found[frozenset(path)] = tuple(rated.names[i] for i in path[least:] + path[:least])
    return tuple(sorted(found.values(), key=lambda cycle: (len(cycle), cycle))[:SHOWN_CYCLES])


def _sentence(worst: CheckFigure, flagged: int, tested: int, cycles: tuple[Cycle, ...]) -> str:
    text = f"None of the {counted(tested, 'pair')} tested is clearly at odds with the ratings."
    if flagged:
        text = (
            f"The ratings misjudge {flagged:,} of {counted(tested, 'pair')} tested. The clearest "
            f"is {worst.name}: {worst.value:.0%} won, {worst.reference:.0%} predicted."
        )
    if not cycles:
        return f"{text} There is no cycle of clear wins, such as A over B, B over C and C over A."
    first, *rest = cycles[0]
    return f"{text} The wins form a cycle: {first} beats {', which beats '.join([*rest, first])}."


TIES = Topic("ties", "Dropping ties", Legend("Model", "Rank without ties", "whole", "With ties"))


def tie_rule(evidence: JudgedBattles) -> Check:
    rated = evidence.rated
    if rated is None:
        return TIES.unchecked(TOO_FEW_MODELS)
    tied = rated.outcome == TIE
    if not tied.any():
        return TIES.found(False, "There are no ties among the rated models.")
    refit = Fit.of(rated.recount(~tied), rated.fit.strength)
    if refit is None:
        return TIES.unchecked("Without the ties, no model has a rating.")
    at = np.flatnonzero(refit.members)
    names, strength = [rated.names[i] for i in at], rated.fit.strength[at]
    before, after = ranks(strength), ranks(refit.strength)
    upset = _upsets(strength, refit.strength, rated.gap_error[np.ix_(at, at)])
    flagged = np.asarray((upset | upset.T).any(axis=0))
    share = picked(rated.weight, tied).sum() / rated.weight.sum()
    sentence = f"Dropping the ties ({share:.1%} of battles) {_moves(abs(before - after).tolist())}"
    old, new = best_first(strength)[0], best_first(refit.strength)[0]
    if after[old] > 1 and before[new] > 1:
        flagged[[old, new]] = True
        sentence += f" {names[new]} would lead in place of {names[old]}."
    if upset.any():
        above, below = np.argwhere(upset)[0]
        sentence += f" {names[above]}, now clearly above {names[below]}, would fall below it."
    elif (before != after).any() and not flagged.any():
        sentence += " The leader stays, and only models too close to tell apart trade places."
    if lost := len(rated.names) - len(at):
        sentence += f" {counted(lost, 'model')} would lose an exact rating; the ranks omit them."
    figures = [
        CheckFigure(names[i], float(after[i]), reference=float(before[i]), flagged=bool(flagged[i]))
        for i in best_first(strength)
        if before[i] != after[i]
    ]
    return TIES.found(bool(flagged.any()), sentence, figures)


def _upsets(before: FloatArray, after: FloatArray, error: FloatArray) -> BoolArray:
    """[i, j]: i was clearly above j, and is now below."""
    critical = bonferroni(len(before) * (len(before) - 1) / 2)
    clear = before[:, None] - before > critical * error
    return clear & (after[:, None] < after - SAME)


def _moves(places: list[int]) -> str:
    if not any(places):
        return "leaves the order as it is."
    moved = len(places) - places.count(0)
    return f"moves {moved:,} of {len(places):,} models, by at most {counted(max(places), 'place')}."
