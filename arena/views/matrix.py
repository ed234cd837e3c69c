"""Every pair of models: what happened, and what the ratings predict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from arena.pairs import count_pairs
from arena.ranking import Ranking
from arena.scale import POINTS_PER_LOGIT
from rl_core.typing import FloatArray
from rl_core.wording import counted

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


def win_matrix(ranking: Ranking, models: Sequence[str] = (), top: int = 15) -> WinMatrix:
    """Of `models`, or else of the `top` best."""
    ranked = [model for model in ranking.board.models if model.rank is not None]
    shown = [model for model in ranked if model.name in models] if models else ranked[:top]
    pairs = count_pairs(ranking.battles)
    wins = np.zeros((pairs.size, pairs.size))
    wins[pairs.low, pairs.high], wins[pairs.high, pairs.low] = pairs.wins, pairs.losses
    codes = [ranking.battles.models.index(model.name) for model in shown]
    wins = wins[np.ix_(codes, codes)]
    total = np.where(wins + wins.T > 0, wins + wins.T, np.nan)
    rating = np.array([model.rating for model in shown])
    predicted = expit((rating[:, None] - rating) / POINTS_PER_LOGIT)
    np.fill_diagonal(predicted, np.nan)
    names = tuple(model.name for model in shown)
    return WinMatrix(names, _grid(wins / total), _grid(predicted), _grid(total))


def _grid(values: FloatArray) -> Grid:
    return tuple(tuple(None if np.isnan(v) else float(v) for v in row) for row in values)
