"""Are there pairs whose record one rating a model cannot explain, or circles of wins?"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.special import rel_entr

from arena.audit.check import MOST_FIGURES, Check, Figure, Legend, Topic, tidy
from arena.audit.evidence import TOO_FEW_MODELS, Evidence, Rated, best_first, circles
from arena.audit.inference import Rates, Sample, holm, tail
from arena.bradley_terry import gap_variance, win_chance
from rl_core.typing import FloatArray, IntArray
from rl_core.wording import counted

MIN_BATTLES = 10
SMALLEST_MISS = 0.05
# Beyond this a pair all but sets its own prediction.
MOST_LEVERAGE = 0.95
SHOWN_PAIRS, SHOWN_CYCLES = 10, 5
TOPIC = Topic(
    "misfit",
    "Badly fitted pairs and cycles",
    Legend("Pair", "Win rate of the first", "share", "Predicted by the ratings", "Battles"),
)

Cycle = tuple[str, ...]


def misfit(evidence: Evidence) -> tuple[Check, tuple[Cycle, ...]]:
    """In a cycle each model clearly beats the next, and the last beats the first."""
    if (rated := evidence.rated) is None:
        return TOPIC.unchecked(TOO_FEW_MODELS), ()
    pairs = rated.fit.pairs
    chance = win_chance(pairs, rated.fit.strength)
    information = pairs.total * chance * (1 - chance)
    leverage = information * gap_variance(rated.fit.bread)[pairs.low, pairs.high]
    at = np.flatnonzero((pairs.total >= MIN_BATTLES) & (leverage < MOST_LEVERAGE))
    if not len(at):
        return TOPIC.unchecked(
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
    return TOPIC.found(bool(flagged.any() or cycles), sentence, figures), cycles


def _pooled(rates: Rates) -> Rates:
    """A lopsided pair shows too little of how alike a prompt's battles are, so borrow from all."""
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
    divergence = rel_entr(rate, chance) + rel_entr(1 - rate, 1 - chance)
    return np.asarray(np.sqrt(2 * rates.effective[at] * divergence.clip(0, 1e3)))


def _figure(rated: Rated, rates: Rates, pair: int, chance: float, flagged: bool) -> Figure:
    """Told from the side of the model that did better than predicted."""
    a, b = rated.names[rated.fit.pairs.low[pair]], rated.names[rated.fit.pairs.high[pair]]
    rate, low, high = rates.interval(pair)
    if rate < tidy(chance):
        a, b, rate, low, high, chance = b, a, 1 - rate, 1 - high, 1 - low, 1 - chance
    numbers = tidy(rate), tidy(low), tidy(high), tidy(chance), tidy(rates.count[pair])
    return Figure(f"{a} against {b}", *numbers, flagged)


def _cycles(rated: Rated, rates: Rates, at: IntArray) -> tuple[Cycle, ...]:
    pairs = rated.fit.pairs
    z = _distance(rates, at, np.full(len(at), 0.5))
    clear = at[holm(2 * tail(z, rates.freedom[at]))]
    ahead = rates.value[clear] > 0.5
    winner = np.where(ahead, pairs.low[clear], pairs.high[clear])
    loser = np.where(ahead, pairs.high[clear], pairs.low[clear])
    circle = circles(winner, loser, pairs.size)
    graph = csr_array((np.ones(len(clear)), (winner, loser)), shape=(pairs.size, pairs.size))
    # Every cycle has a win against the order of the ratings.
    upset = rated.fit.strength[winner] <= rated.fit.strength[loser] + 1e-7
    found: dict[frozenset[int], Cycle] = {}
    for edge in np.flatnonzero(upset & (circle[winner] == circle[loser]))[: 4 * SHOWN_CYCLES]:
        start = int(loser[edge])
        before = shortest_path(graph, unweighted=True, indices=start, return_predecessors=True)[1]
        path = [int(winner[edge])]
        while path[0] != start:
            path.insert(0, int(before[path[0]]))
        least = path.index(min(path))
        found[frozenset(path)] = tuple(rated.names[i] for i in path[least:] + path[:least])
    return tuple(sorted(found.values(), key=lambda cycle: (len(cycle), cycle))[:SHOWN_CYCLES])


def _sentence(worst: Figure, flagged: int, tested: int, cycles: tuple[Cycle, ...]) -> str:
    text = f"None of the {counted(tested, 'pair')} tested is clearly at odds with the ratings."
    if flagged:
        text = (
            f"The ratings misjudge {flagged:,} of {counted(tested, 'pair')} tested. The clearest "
            f"is {worst.name}: {worst.value:.0%} won, {worst.reference:.0%} predicted."
        )
    if not cycles:
        return f"{text} No clear wins run in a circle."
    first, *rest = cycles[0]
    return f"{text} Wins run in a circle: {first} beats {', which beats '.join([*rest, first])}."
