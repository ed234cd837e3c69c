"""What people would say of all the battles, from their votes on some and a judge's on all.

This is prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic, 2023,
"PPI++"). A pair's win rate is the people's, plus `trust` times how much the judge's rate on all of
the pair's battles differs from its rate on those that people saw. The judge's bias is in both of
its rates, so it cancels. It is done pair by pair, so people may judge some pairs more than others.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy

from arena.audit.evidence import Fit
from arena.audit.inference import ratio, reach
from arena.battles.compact import combined
from arena.battles.pairs import Pairs
from arena.errors import RankingError
from arena.fitting.bradley_terry import fit, gap_variance, only_first, win_chance
from arena.fitting.clusters import gram
from arena.people.matchups import Matchups
from rl_core.confidence import wilson
from rl_core.typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Estimates:
    """Strengths, which average 0, of the `members` that have both won and lost.

    `trust` is the weight that the helper got. `reach` is the number of standard errors to the end
    of a 95% interval.
    """

    members: BoolArray
    strength: FloatArray
    covariance: FloatArray
    reach: float
    trust: float


@dataclass(frozen=True, eq=False)
class PairRates:
    """For each pair, upper * models + lower: the upper one's win rate, on `count` matchups."""

    keys: IntArray
    count: FloatArray
    rate: FloatArray
    low: FloatArray
    high: FloatArray


class Correction:
    """`votes` and `helper` are each matchup's share for the upper model, NaN where there is none.

    With no helper, the results are those of the votes alone.
    """

    def __init__(
        self, found: Matchups, votes: FloatArray, helper: FloatArray | None = None
    ) -> None:
        self._size, self._prompt = len(found.models), found.prompt
        keys = combined(found.upper, self._size, found.lower)
        self._keys, self._pair = np.unique(keys, return_inverse=True)
        self._voted, self._votes = ~np.isnan(votes), np.nan_to_num(votes)
        self._count = self._by_pair(self._voted)
        helper = np.full(len(votes), np.nan) if helper is None else helper
        helped, said = ~np.isnan(helper), np.nan_to_num(helper)
        mean = ratio(self._by_pair(said), self._by_pair(helped))[self._pair]
        seen = ratio(self._by_pair(helped & self._voted), self._by_pair(helped))[self._pair]
        #: It sums to the luck of the draw in which battles people saw, as the judge measures it.
        self._luck = helped * (self._voted - seen) * (said - mean)

    def ratings(self) -> Estimates | None:
        """The corrected strengths. None if no two models have both won and lost."""
        wins = self._by_pair(self._votes)
        low, high = np.divmod(self._keys, self._size)
        plain = Fit.of(Pairs(self._size, low, high, wins, self._count - wins), np.zeros(self._size))
        if plain is None:
            return None
        used = (self._count > 0) & plain.members[low] & plain.members[high]
        luck = self._by_prompt(self._luck)[:, used] @ plain.pairs.design

        def surprise(fitted: Fit) -> "scipy.sparse.csr_array":
            chance = np.zeros(len(used))
            chance[used] = win_chance(fitted.pairs, fitted.strength)
            residual = self._voted * (self._votes - chance[self._pair])
            return scipy.sparse.csr_array(self._by_prompt(residual)[:, used] @ plain.pairs.design)

        # The weight that makes the ratings' summed variance least.
        squared = plain.bread @ plain.bread
        shared, noise = ((m.T @ luck).multiply(squared).sum() for m in (surprise(plain), luck))
        trust, fitted = (float(np.clip(shared / noise, 0, 1)) if noise > 1e-12 else 0.0), plain
        moved = trust * self._by_pair(self._luck)[used]
        pairs = replace(plain.pairs, wins=wins[used] - moved, losses=plain.pairs.losses + moved)
        with suppress(RankingError):  # With very few votes, a model may be left with no wins.
            fitted = Fit(plain.members, pairs, fit(pairs, plain.strength, only_first(pairs.size)))
        if fitted is plain:
            trust = 0.0
        chance, bread = win_chance(pairs, fitted.strength), fitted.bread
        # What the fit absorbs, as in `clusters.absorbed`. It also keeps a judge that has not yet
        # been seen to err from looking perfect.
        leverage = chance * (1 - chance) * gap_variance(bread)[pairs.low, pairs.high]
        unseen = pairs.laplacian(pairs.total * chance * (1 - chance) * leverage.clip(0, 1))
        meat = gram(scipy.sparse.csr_array(surprise(fitted) - trust * luck)) + unseen
        prompts = len(np.unique(self._prompt[self._voted]))
        if prompts < 2:  # The residuals of one prompt sum to nothing, so they show no variance.
            meat += pairs.laplacian(pairs.total * chance * (1 - chance))
        strength = fitted.strength - fitted.strength.mean()
        ends = float(reach(np.array(prompts - 1.0)))
        return Estimates(plain.members, strength, bread @ meat @ bread, ends, trust)

    def win_rates(self, trust: float = 0.0) -> PairRates:
        """With Wilson's interval for the number of independent votes that each rate is worth."""
        count = self._count
        plain = ratio(self._by_pair(self._votes), count)
        rate = (plain - trust * ratio(self._by_pair(self._luck), count)).clip(0, 1)
        moved = self._by_prompt(
            self._voted * (self._votes - plain[self._pair]) - trust * self._luck
        )
        spread = rate * (1 - rate)
        variance = ratio(np.asarray(moved.power(2).sum(axis=0)) + spread, count**2)
        worth = np.where(spread > 1e-9, ratio(spread, variance), count)
        prompts = np.asarray((self._by_prompt(self._voted) > 0).sum(axis=0))
        pull = ratio(reach(prompts - 1.0) ** 2, worth)
        return PairRates(self._keys, count, rate, *wilson(rate, pull))

    def _by_pair(self, value: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(self._pair, value, len(self._keys)).astype(float)

    def _by_prompt(self, value: FloatArray | BoolArray) -> "scipy.sparse.csr_array":
        """Prompts by pairs."""
        shape = (int(self._prompt.max(initial=0)) + 1, len(self._keys))
        return scipy.sparse.csr_array(
            (value.astype(float), (self._prompt, self._pair)), shape=shape
        )
