"""The ranks of the same models in several groups of battles."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from arena.leaderboard import Leaderboard, Standing
from rl_core.wording import listed

ALL = "All battles"


@dataclass(frozen=True)
class Group:
    name: str
    battles: int | float
    #: In the order of `SideBySide.models`; None where a model has no rank in this group.
    standings: tuple[Standing | None, ...]
    leader: str | None
    #: The overall leader is clearly not the best here.
    upset: bool


@dataclass(frozen=True)
class SideBySide:
    models: tuple[str, ...]
    #: All battles first.
    groups: tuple[Group, ...]
    #: Groups whose battles give no ranking with the chosen options.
    unranked: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        whole, *parts = self.groups
        upsets = [f"{group.leader} in {group.name}" for group in parts if group.upset]
        others = [group.name for group in parts if group.leader != whole.leader]
        if upsets:
            return f"{whole.leader} leads overall, but is clearly behind {listed(upsets)}."
        if others:
            return (
                f"{whole.leader} leads overall. It is not first in {listed(others)}, "
                "but no group shows clearly that it is behind."
            )
        return f"{whole.leader} leads overall and in each of the {len(parts)} groups."

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (group.name, m.name, m.rank, m.rank_best, m.rank_worst, m.rating)
            for group in self.groups
            for m in filter(None, group.standings)
        ]
        titles = ["Group", "Model", "Rank", "Best rank", "Worst rank", "Rating"]
        return pd.DataFrame(rows, columns=titles)


def side_by_side(whole: Leaderboard, parts: Mapping[str, Leaderboard], top: int) -> SideBySide:
    """Ranks and not ratings: a group that lacks some models has a scale of its own."""
    models = tuple(model.name for model in whole.models if model.rank is not None)[:top]
    leader = _leader(whole)
    named = [(ALL, whole), *parts.items()]
    return SideBySide(models, tuple(_group(name, board, models, leader) for name, board in named))


def _group(name: str, board: Leaderboard, models: tuple[str, ...], overall: str | None) -> Group:
    ranked = {model.name: model for model in board.models if model.rank is not None}
    best_rank = ranked[overall].rank_best if overall in ranked else None
    standings = tuple(ranked.get(model) for model in models)
    return Group(name, board.battles, standings, _leader(board), (best_rank or 1) > 1)


def _leader(board: Leaderboard) -> str | None:
    rated = [model for model in board.models if model.status == "ok"] or board.models
    return rated[0].name if rated else None
