"""Whether people's votes have settled the leader, and which pair would help most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from arena.battles.log import TIE, Battles
from arena.fitting.bradley_terry import (
    fit_with_imagined_tie,
    gap_variance,
)
from arena.fitting.intervals import IntervalOptions
from arena.fitting.looks import bar, is_settled, pair_count
from arena.ranking.fit import fit_battles, settled_below
from rl_core.typing import BoolArray, FloatArray, IntArray

#: The share of pairs that are drawn evenly, so that every model's rating keeps improving.
#: With fewer, neighbours meet so often that the ratings spread too far, and intervals miss.
EVEN_SHARE = 0.6
#: Below this share of the bar by the quick fit, the leaderboard is not fitted to check.
_NEARLY = 0.85


@dataclass(frozen=True, eq=False)
class Outlook:
    """A quick fit in log odds, which is finite from the first vote on.

    `leader` is set once it is settled, by a test that holds however often one looks.
    """

    models: tuple[str, ...]
    strength: FloatArray
    covariance: FloatArray
    #: [i, j]: i's direct battles alone settle that it is ahead of j.
    beats: BoolArray
    leader: str | None = None

    def margins(self, strength: FloatArray) -> FloatArray:
        """[i, j]: i's lead over j as a share of what would settle it."""
        variance = gap_variance(self.covariance).clip(1e-12)
        needed = bar(variance, pair_count(len(self.models))) * np.sqrt(variance)
        return np.where(self.beats, np.inf, (strength[:, None] - strength) / needed)


def assess(models: Sequence[str], votes: Battles) -> Outlook:
    """Fit the votes so far, and see whether the leader is settled.

    `votes` are among the two or more `models`, and name their prompts.
    """
    size = len(models)
    code = np.array([models.index(name) for name in votes.models], dtype=np.intp)
    a, b = code[votes.a], code[votes.b]
    wins = np.zeros((size, size))
    np.add.at(wins, (a, b), votes.weight * votes.outcome)
    np.add.at(wins, (b, a), votes.weight * (1 - votes.outcome))
    strength, covariance = fit_with_imagined_tie(wins)
    # A tie varies less than a win or a loss.
    chance = scipy.special.expit(strength[a] - strength[b])
    tied, of_coins = votes.weight @ (votes.outcome == TIE), votes.weight @ (chance - chance**2)
    noise = 1 - tied / (4 * of_coins + 4)
    covariance *= max(noise, 0.1)
    outlook = Outlook(tuple(models), strength, covariance, _beats(size, a, b, votes))
    return replace(outlook, leader=_settled_leader(outlook, votes))


def _beats(size: int, a: IntArray, b: IntArray, votes: Battles) -> BoolArray:
    """Which leads are settled by direct battles alone.

    A model that hardly ever loses has no firm rating, but its share of the wins is firm. Each
    prompt counts once for a pair, and is taken to vary as much as a coin, which is the most.
    """
    lead, count = np.zeros((size, size)), np.zeros((size, size))
    if len(votes):
        prompt = votes.labels(votes.roles["prompt"]).codes.astype(np.intp) + 1
        pair = np.minimum(a, b) * size + np.maximum(a, b)
        keys, group = np.unique(prompt * size**2 + pair, return_inverse=True)
        own = np.where(a < b, votes.outcome - 0.5, 0.5 - votes.outcome)
        means = np.bincount(group, votes.weight * own) / np.bincount(group, votes.weight)
        np.add.at(lead, np.divmod(keys % size**2, size), means)
        np.add.at(count, np.divmod(keys % size**2, size), 1)
    count = np.maximum(count + count.T, 1)
    return is_settled(4 * (lead - lead.T) / count, 4 / count, size)


def _settled_leader(outlook: Outlook, votes: Battles) -> str | None:
    """The leader, if it is settled.

    Each rival must be behind by their direct battles, or by the leaderboard's own test.
    """
    top = int(outlook.strength.argmax())
    if np.delete(outlook.margins(outlook.strength)[top], top).min() < _NEARLY:
        return None
    leader = outlook.models[top]
    rivals = {name for at, name in enumerate(outlook.models) if not outlook.beats[top, at]}
    rivals.remove(leader)
    # The sandwich is quick, so most looks need no bootstrap.
    for options in (IntervalOptions("sandwich"), IntervalOptions()):
        if rivals and not rivals <= settled_below(fit_battles(votes, options), leader):
            return None
    return leader


def pairs_in_order(outlook: Outlook, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Every pair, the most useful first: top-two sampling (Russo, 2016), going down the table.

    After the two models whose order is most in doubt come the pairs that say most of their gap.
    """
    low, high = np.triu_indices(len(outlook.models), 1)
    if rng.random() < EVEN_SHARE:
        order = rng.permutation(len(low))
    else:
        upper, lower = _in_doubt(outlook, rng)
        along = outlook.covariance[upper] - outlook.covariance[lower]
        chance = scipy.special.expit(outlook.strength[low] - outlook.strength[high])
        gain = (along[low] - along[high]) ** 2 * chance * (1 - chance)
        gain[(low == min(upper, lower)) & (high == max(upper, lower))] = np.inf
        order = np.argsort(-gain, kind="stable")
    return ((outlook.models[low[at]], outlook.models[high[at]]) for at in order)


def _in_doubt(outlook: Outlook, rng: np.random.Generator) -> tuple[int, int]:
    """The highest model whose place is open and its nearest rival, among strengths that fit."""
    centred = np.eye(len(outlook.models)) - 1 / len(outlook.models)
    error = np.sqrt(np.diag(centred @ outlook.covariance @ centred).clip(0))
    drawn = rng.normal(outlook.strength, error)
    order = np.argsort(-drawn)
    if outlook.leader:
        is_open = np.triu(outlook.margins(outlook.strength)[np.ix_(order, order)] < 1, 1)
        is_open[0] = False
        order = order[int(is_open.any(axis=1).argmax()) :]
    margins = outlook.margins(drawn)[order[0], order[1:]]
    return int(order[0]), int(order[1 + margins.argmin()])
