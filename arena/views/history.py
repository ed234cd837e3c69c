"""Ratings as they stood after each experiment, or at each date."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pandas as pd

from arena.battles import Battles
from arena.leaderboard import Leaderboard
from arena.options import RankOptions
from arena.views.facets import periods

MOST_STEPS = 16


@dataclass(frozen=True)
class Track:
    """One model's rating and interval at each step; None before it had a finite one."""

    model: str
    rating: tuple[float | None, ...]
    lower: tuple[float | None, ...]
    upper: tuple[float | None, ...]


@dataclass(frozen=True)
class History:
    steps: tuple[str, ...]
    battles: tuple[int | float, ...]
    leaders: tuple[str, ...]
    tracks: tuple[Track, ...]

    @property
    def headline(self) -> str:
        if len(self.steps) < 2:
            return "A history needs battles from several dates or experiments."
        leader = self.leaders[-1]
        others = [i for i, name in enumerate(self.leaders) if name != leader]
        if not others:
            return f"{leader} has led throughout."
        before = others[-1]
        return f"{leader} has led since {self.steps[before + 1]}, after {self.leaders[before]}."

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (step, self.battles[i], track.model, track.rating[i], track.lower[i], track.upper[i])
            for i, step in enumerate(self.steps)
            for track in self.tracks
            if track.rating[i] is not None
        ]
        titles = ["Up to", "Battles so far", "Model", "Rating", "95% low", "95% high"]
        return pd.DataFrame(rows, columns=titles)


def steps(battles: Battles, options: RankOptions) -> dict[str, RankOptions]:
    """The options that pick out all the battles up to each step."""
    if "experiment" in battles.roles:
        found = _experiments(battles, options)
        if len(found) > 1:
            return dict(list(found.items())[-MOST_STEPS:])
    days = [last for _, _, last in periods(battles, MOST_STEPS)]
    return {
        end: replace(options, until=end) for end in (days if len(days) > 2 else _moments(battles))
    }


def history(now: Leaderboard, past: Mapping[str, Leaderboard], models: tuple[str, ...]) -> History:
    """Each step is shifted onto today's scale, so that a new model does not move the others."""
    today = {model.name: model.rating for model in now.models if model.status == "ok"}
    cells: list[dict[str, list[float | None]]] = []
    kept = {}
    for label, board in past.items():
        rated = [model for model in board.models if model.status == "ok" and model.name in today]
        if rated:
            shift = fmean(today[model.name] - model.rating for model in rated)
            figures = {m.name: (m.rating, m.ci_lower, m.ci_upper) for m in rated}
            cells.append(
                {n: [None if v is None else v + shift for v in row] for n, row in figures.items()}
            )
            kept[label] = (board.battles, rated[0].name)
    tracks = tuple(
        Track(
            name,
            *(tuple(step[name][i] if name in step else None for step in cells) for i in range(3)),
        )
        for name in models
        if name in today
    )
    counts, leaders = tuple(k[0] for k in kept.values()), tuple(k[1] for k in kept.values())
    return History(tuple(kept), counts, leaders, tracks)


def _experiments(battles: Battles, options: RankOptions) -> dict[str, RankOptions]:
    column = battles.roles["experiment"]
    ends = pd.Series(battles.time).groupby(battles.column(column).to_numpy(), sort=False).max()
    if ends.notna().all():
        # By date, which keeps a tree's milestones in force. Experiments of one date share a step.
        return {
            ", ".join(sorted(same.index)): replace(options, until=_iso(same.iloc[0]))
            for _, same in ends.groupby(ends)
        }
    others = tuple(pair for pair in options.where if pair[0] != column)
    return {
        name: replace(options, where=(*others, *((column, past) for past in ends.index[: i + 1])))
        for i, name in enumerate(ends.index)
    }


def _moments(battles: Battles) -> list[str]:
    known = battles.time[~np.isnan(battles.time)]
    ends = np.quantile(known, np.arange(1, 9) / 8, method="higher") if len(known) else ()
    return [_iso(end) for end in ends]


def _iso(seconds: float) -> str:
    return str(np.datetime64(int(np.ceil(seconds)), "s"))
