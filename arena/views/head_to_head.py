"""Two models head to head, and every pair: what happened, and what the ratings predict."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
import scipy

from arena.battles.log import LOSS, TIE, WIN, Battles
from arena.battles.pairs import count_pairs
from arena.errors import RankingError
from arena.fitting.looks import bar
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Standing
from arena.ranking.standings import tally
from rl_core.confidence import Z
from rl_core.typing import FloatArray
from rl_core.wording import counted


@dataclass(frozen=True)
class Record:
    """The first model's results against the second, in all their battles or in one category."""

    group: str
    wins: int | float
    losses: int | float
    ties: int | float


@dataclass(frozen=True)
class Duel:
    a: Standing
    b: Standing
    records: tuple[Record, ...]
    #: a's rating less b's, and a's chance to win a battle. None if no battles link the two.
    gap: float | None = None
    win_chance: float | None = None
    #: The gap's 95% interval, and the chance that it is above 0. None unless both are well rated.
    gap_lower: float | None = None
    gap_upper: float | None = None
    chance_better: float | None = None

    @property
    def headline(self) -> str:
        if self.gap is None:
            return f"No chain of battles links {self.a.name} and {self.b.name} to the ranking."
        if round(self.gap) == 0:
            return f"{self.a.name} and {self.b.name} are level."
        ahead, behind = (self.a, self.b) if self.gap >= 0 else (self.b, self.a)
        lead = f"{ahead.name} is rated {abs(self.gap):.0f} points above {behind.name}"
        if self.chance_better is None or self.gap_lower is None or self.gap_upper is None:
            provisional = "provisional" in (self.a.status, self.b.status)
            return f"{lead}, but one rating is provisional." if provisional else f"{lead}."
        chance = chance_text(max(self.chance_better, 1 - self.chance_better))
        error = (self.gap_upper - self.gap) / Z / POINTS_PER_LOGIT
        if abs(self.gap) / POINTS_PER_LOGIT > bar(error**2) * error:
            return f"{lead}. The chance that it is really better is {chance}."
        said = f"{lead}, which could be noise. The chance that it is really better is {chance}."
        if self.gap_lower > 0 or self.gap_upper < 0:
            said += (
                " The 95% interval leaves out zero, but a lead needs more than that to hold while "
                "battles keep coming in."
            )
        return said

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            map(astuple, self.records), columns=["Battles", "Wins", "Losses", "Ties"]
        )


def chance_text(chance: float) -> str:
    return "over 99.9%" if chance > 0.999 else "under 0.1%" if chance < 0.001 else f"{chance:.1%}"


def duel(ranking: Ranking, a: str, b: str) -> Duel:
    """The gap uses all battles, through common opponents too, and the ratings' covariance."""
    listed = {model.name: model for model in ranking.board.models}
    if a == b or a not in listed or b not in listed:
        raise RankingError("Pick two different models from the leaderboard.")
    first, second = listed[a], listed[b]
    codes = ranking.codes((first, second))
    records = _records(ranking.battles, *codes)
    if first.group != second.group:
        return Duel(first, second, records)
    gap = first.rating - second.rating
    win_chance = float(scipy.special.expit(gap / POINTS_PER_LOGIT))
    if ranking.covariance is None or {first.status, second.status} != {"ok"}:
        return Duel(first, second, records, gap, win_chance)
    error = POINTS_PER_LOGIT * math.sqrt(max(ranking.gap_variance(codes)[0, 1], 1e-16))
    better = float(scipy.special.ndtr(gap / error))
    return Duel(first, second, records, gap, win_chance, gap - Z * error, gap + Z * error, better)


def _records(battles: Battles, i: int, j: int) -> tuple[Record, ...]:
    met = ((battles.a == i) & (battles.b == j)) | ((battles.a == j) & (battles.b == i))
    outcome = np.where(battles.a[met] == i, battles.outcome[met], 1 - battles.outcome[met])
    weight = battles.weight[met]
    groups = [("All", np.ones(len(weight), dtype=bool))]
    if "category" in battles.roles and met.any():
        category = battles.select(met).column(battles.roles["category"])
        groups += [
            (name, (category == name).to_numpy()) for name in sorted(category.dropna().unique())
        ]
    return tuple(
        Record(name, *(tally(weight[rows & (outcome == kind)].sum()) for kind in (WIN, LOSS, TIE)))
        for name, rows in groups
    )


_BEST_FEW = 15

Grid = tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class WinMatrix:
    """[i][j] is about model i against model j, with a tie as half a win. Best models first."""

    models: tuple[str, ...]
    observed: Grid
    predicted: Grid
    battles: Grid

    @property
    def headline(self) -> str:
        pairs = self.to_frame().dropna()
        every = len(self.models) * (len(self.models) - 1) // 2
        if pairs.empty:
            return "None of these models has met another of them."
        gap = np.average((pairs["Observed"] - pairs["Predicted"]).abs(), weights=pairs["Battles"])
        return (
            f"{len(pairs):,} of {counted(every, 'pair')} have met. Their win rates are on average "
            f"{100 * gap:.1f} percentage points from what the ratings predict."
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (a, b, self.battles[i][j] or 0, self.observed[i][j], self.predicted[i][j])
            for i, a in enumerate(self.models)
            for j, b in enumerate(self.models)
            if i < j
        ]
        frame = pd.DataFrame(rows, columns=["Model", "Against", "Battles", "Observed", "Predicted"])
        return frame.astype({"Observed": float, "Predicted": float})


def win_matrix(ranking: Ranking, models: Sequence[str] = ()) -> WinMatrix:
    """Of `models`, or else of the best few."""
    ranked = [model for model in ranking.board.models if model.rank is not None]
    shown = [model for model in ranked if model.name in models] if models else ranked[:_BEST_FEW]
    pairs = count_pairs(ranking.battles)
    wins = np.zeros((pairs.size, pairs.size))
    wins[pairs.low, pairs.high], wins[pairs.high, pairs.low] = pairs.wins, pairs.losses
    codes = ranking.codes(shown)
    wins = wins[np.ix_(codes, codes)]
    total = np.where(wins + wins.T > 0, wins + wins.T, np.nan)
    rating = np.array([model.rating for model in shown])
    predicted = scipy.special.expit((rating[:, None] - rating) / POINTS_PER_LOGIT)
    np.fill_diagonal(predicted, np.nan)
    names = tuple(model.name for model in shown)
    return WinMatrix(names, _grid(wins / total), _grid(predicted), _grid(total))


def _grid(values: FloatArray) -> Grid:
    return tuple(tuple(None if np.isnan(v) else float(v) for v in row) for row in values)
