"""What the checks share: who judged each battle, on which prompt, and the plain fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from arena.audit.inference import ratio
from arena.battles.compact import (
    Compact,
    as_codes,
    combined,
    grouped_blocks,
    per_row,
    picked,
    sums,
)
from arena.battles.log import LOSS, OUTCOMES, SECOND_SIDE, TIE, WIN, Battles
from arena.battles.pairs import Pairs, connect, count_pairs
from arena.fitting.bradley_terry import (
    fit,
    gap_variance,
    inverse_information,
    only_first,
    win_chance,
)
from arena.fitting.clusters import gram
from arena.fitting.scale import centre_covariance
from rl_core.typing import BoolArray, FloatArray, IntArray

# With fewer, a variance between prompts is a guess, and findings are about these prompts only.
MIN_PROMPTS = 8
MOST_JUDGES_TESTED = 2000
TOO_FEW_MODELS = "This needs two or more models that have each won and lost."


@dataclass(frozen=True, eq=False)
class Fit:
    """Exact strengths of the `members` of some pairs. `pairs` holds only those among them."""

    members: BoolArray
    pairs: Pairs
    strength: FloatArray

    @classmethod
    def of(cls, pairs: Pairs, start: FloatArray) -> "Fit | None":
        met = pairs.total > 0
        pairs = Pairs(
            pairs.size, pairs.low[met], pairs.high[met], pairs.wins[met], pairs.losses[met]
        )
        if not met.any():
            return None
        members = connect(pairs, np.zeros(pairs.size, dtype=bool)).core
        if not members.any():
            return None
        among = pairs.among(members)
        return cls(members, among, fit(among, start[members], only_first(among.size)))

    @cached_property
    def bread(self) -> FloatArray:
        """The covariance, were all battles independent, of strengths that average zero."""
        inverse = inverse_information(self.pairs, self.strength, only_first(self.pairs.size))
        return centre_covariance(inverse, self.strength, "mean")


@dataclass(frozen=True, eq=False)
class Rated:
    """The `rows` of the log among models with exact ratings. `outcome` is for the pair's low."""

    fit: Fit
    names: tuple[str, ...]
    rows: BoolArray
    pair: Compact
    outcome: Compact
    weight: FloatArray
    cluster: Compact

    def residual(self, rows: IntArray | slice) -> FloatArray:
        chance = win_chance(self.fit.pairs, self.fit.strength)
        return self.outcome[rows] - chance[self.pair[rows]]

    def recount(self, keep: BoolArray) -> Pairs:
        pairs = self.fit.pairs
        wins = sums(self.pair, self.weight, len(pairs.low), self.outcome * keep)
        losses = sums(self.pair, self.weight, len(pairs.low), (1 - self.outcome) * keep)
        return Pairs(pairs.size, pairs.low, pairs.high, wins, losses)

    def scores(self, group: Compact, size: int, rows: IntArray | slice) -> "scipy.sparse.csr_array":
        """Groups by models: a row's residual, added for its low model and taken from its high."""
        value, pairs = self.weight[rows] * self.residual(rows), self.fit.pairs
        keep = group[rows] >= 0
        places = (group[rows][keep], self.pair[rows][keep])
        cells = scipy.sparse.csr_array((value[keep], places), shape=(size, len(pairs.low)))
        return scipy.sparse.csr_array(cells @ pairs.design)

    @cached_property
    def gap_error(self) -> FloatArray:
        """Standard errors of all differences: clustered by prompt, where that is the wider."""
        bread, prompts = self.fit.bread, int(self.cluster.max()) + 1
        variance = gap_variance(bread)
        if prompts > 1:
            meat = np.zeros_like(bread)
            for rows in grouped_blocks(self.cluster):
                score = self.scores(self.cluster, prompts, rows)
                meat += gram(score[np.diff(score.indptr) > 0]) * prompts / (prompts - 1)
                lone = self.weight[rows] * self.residual(rows) ** 2 * (self.cluster[rows] < 0)
                meat += self.fit.pairs.laplacian(
                    sums(self.pair[rows], lone, len(self.fit.pairs.low))
                )
            variance = np.maximum(variance, gap_variance(bread @ meat @ bread))
        return np.sqrt(variance)


class JudgedBattles:
    """Codes are -1 where a row names no judge or prompt."""

    def __init__(self, battles: Battles) -> None:
        self.battles = battles
        self.judge, self.judges = self._codes("judge")
        self.prompt, prompts = self._codes("prompt")
        self.prompts = len(prompts)
        self.clustered = self.prompts >= MIN_PROMPTS
        self.cluster = self.prompt if self.clustered else _unknown(len(battles))

    def _codes(self, role: str) -> tuple[IntArray, tuple[str, ...]]:
        if role not in self.battles.roles:
            return _unknown(len(self.battles)), ()
        labels = self.battles.labels(self.battles.roles[role])
        return labels.codes, tuple(labels.values.tolist())

    def text(self, name: str) -> "pd.Series[Any] | None":
        """A column in lower case, however its heading is spelt."""
        for column in map(str, self.battles.columns):
            if "_".join(column.casefold().replace("-", " ").split()) == name:
                return self.battles.column(column).str.lower()
        return None

    def low_outcome(self, rows: IntArray | slice) -> Compact:
        return (self.battles.meetings.cell[rows] % OUTCOMES).astype(np.float32) / 2

    def matchups(self, wanted: BoolArray) -> Iterator[tuple[IntArray, IntArray]]:
        """The wanted rows that name a prompt, in blocks, with the number of each one's matchup.

        Rows of a block share a number where the same two models answered the same turn of a prompt.
        """
        battles, wanted = self.battles, wanted & (self.prompt >= 0)
        text = self.text("turn")
        turn = None if text is None else pd.factorize(text)[0]
        for block in grouped_blocks(np.add(self.prompt, battles.a, dtype=np.int32) + battles.b):
            rows = block[wanted[block]]
            key = joint_codes(self.prompt[rows], battles.meetings.cell[rows] // OUTCOMES)
            yield rows, key if turn is None else joint_codes(key, turn[rows])

    @cached_property
    def rated(self) -> Rated | None:
        battles = self.battles
        pairs = count_pairs(battles)
        fitted = Fit.of(pairs, np.zeros(pairs.size))
        if fitted is None:
            return None
        at = np.flatnonzero(fitted.members)
        rows = fitted.members[battles.a] & fitted.members[battles.b] & (battles.weight > 0)
        among = fitted.members[pairs.low] & fitted.members[pairs.high] & (pairs.total > 0)
        place = np.repeat(as_codes(np.cumsum(among) - 1, len(among)), OUTCOMES)
        return Rated(
            fitted,
            tuple(battles.models[i] for i in at),
            rows,
            picked(place[battles.meetings.cell], rows),
            picked(per_row(len(battles), self.low_outcome), rows),
            picked(battles.weight, rows),
            picked(self.cluster, rows),
        )


def _unknown(rows: int) -> Compact:
    """A code of -1 for each row, in no memory."""
    return np.broadcast_to(np.int16(-1), rows)


def joint_codes(first: Compact, second: Compact) -> IntArray:
    """One number for each combination of two codes."""
    return pd.factorize(combined(first, int(second.max(initial=0)) + 2, second))[0]


def one_each(index: IntArray, value: IntArray) -> IntArray:
    """By index, the value that all its rows share."""
    shared = np.zeros(index.max(initial=-1) + 1, dtype=np.intp)
    shared[index] = value
    return shared


def means(index: IntArray, value: FloatArray | BoolArray, weight: FloatArray) -> FloatArray:
    return ratio(sums(index, weight * value), sums(index, weight))


def busiest(count: FloatArray, least: float) -> IntArray:
    """The judges worth testing, most votes first."""
    order = np.argsort(-count.round(6), kind="stable")[:MOST_JUDGES_TESTED]
    return order[count[order] >= least]


def renumber(code: Compact, chosen: IntArray) -> Compact:
    """Each code's place among `chosen`, or -1."""
    place = np.full(max(code.max(initial=0), chosen.max(initial=0)) + 2, -1)
    place[chosen] = np.arange(len(chosen))
    return as_codes(place, len(chosen))[code]


def best_first(strength: FloatArray) -> IntArray:
    return np.argsort(-strength.round(7), kind="stable")


_FIRST = ("model_1", "model_a", "a", "1")
_SECOND = ("model_2", "model_b", "b", "2")


@dataclass(frozen=True, eq=False)
class Calls:
    """`row` is the row of the log that each comes from."""

    a: Compact
    b: Compact
    outcome: Compact
    weight: FloatArray
    row: Compact

    def select(self, keep: BoolArray) -> "Calls":
        return Calls(*(picked(values, keep) for values in vars(self).values()))


def as_logged(evidence: JudgedBattles) -> Calls:
    """With the side that was shown first as a."""
    battles = evidence.battles
    a, b, outcome = battles.a, battles.b, battles.outcome
    if "first" in battles.roles:
        swapped = (battles.column(battles.roles["first"]) == SECOND_SIDE).to_numpy()
        a, b = np.where(swapped, b, a), np.where(swapped, a, b)
        outcome = np.where(swapped, 1 - outcome, outcome)
    return Calls(a, b, outcome, battles.weight, np.arange(len(battles), dtype=np.int32))


def two_verdicts(evidence: JudgedBattles) -> Compact:
    """MT-Bench's two calls by rows, as outcomes for model_1; NaN where a row lacks them."""
    verdicts = np.full((2, len(evidence.battles)), np.nan, np.float32)
    sides = evidence.text("model_1"), evidence.text("model_2")
    for verdict, name in zip(verdicts, ("g1_winner", "g2_winner"), strict=True):
        said = evidence.text(name)
        if said is None:
            continue
        for words, outcome in ((_FIRST, WIN), (_SECOND, LOSS), (("tie", "draw"), TIE)):
            verdict[said.isin(words).to_numpy()] = outcome
        for side, outcome in zip(sides, (WIN, LOSS), strict=True):
            if side is not None:
                verdict[(said == side).to_numpy()] = outcome
    return verdicts


def positioned(evidence: JudgedBattles) -> tuple[Calls, str]:
    """The calls whose order is known, and why there are none if so."""
    logged, verdicts = as_logged(evidence), two_verdicts(evidence)
    twice = ~np.isnan(verdicts[0] + verdicts[1])
    merged = _filled(evidence, "final_winner") & _filled(evidence, "is_consistent")
    implied = _filled(evidence, "loser") & ~twice
    if (logged.outcome[implied] == LOSS).any():
        implied[:] = False
    single = logged.select(~(twice | merged | implied))
    if _sorted_by_name(single, evidence.battles.models):
        single = single.select(np.zeros(len(single.a), dtype=bool))
    why = "its sides are winner and loser" if implied.any() else "its sides are sorted by name"
    if not twice.any():
        return single, why
    parts = [single, *_both_calls(logged.select(twice), verdicts[:, twice])]
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Calls(*map(np.concatenate, columns)), why


def _filled(evidence: JudgedBattles, name: str) -> BoolArray:
    text = evidence.text(name)
    return np.zeros(len(evidence.battles), dtype=bool) if text is None else text.notna().to_numpy()


def _sorted_by_name(calls: Calls, models: tuple[str, ...]) -> bool:
    order = np.argsort([model.casefold() for model in models], kind="stable")
    folded = as_codes(np.argsort(order), len(order))
    return bool((calls.a < calls.b).all() or (folded[calls.a] < folded[calls.b]).all())


def _both_calls(rows: Calls, verdicts: FloatArray) -> tuple[Calls, Calls]:
    a, b = rows.a, rows.b
    # The user may have named model_2 as side a.
    if (abs(rows.outcome - verdicts[0]) == 1).any():
        a, b = b, a
    return (
        Calls(a, b, verdicts[0], rows.weight, rows.row),
        Calls(b, a, 1 - verdicts[1], rows.weight, rows.row),
    )
