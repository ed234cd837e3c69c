"""Battles in, leaderboard out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena.anchors import Anchor, Anchors
from arena.battles import Battles
from arena.errors import RankingError
from arena.estimate import estimate
from arena.intervals import IntervalOptions, choose_method, count_prompts
from arena.leaderboard import Leaderboard, Standing
from arena.scale import POINTS_PER_LOGIT, Centring
from arena.standings import separations, standings, tally
from arena.typing import BoolArray, FloatArray
from arena.wording import headline, interval_notes, status_notes


@dataclass(frozen=True, eq=False)
class Ranking:
    """A leaderboard with what it was fitted on.

    `covariance` is of the ratings, in points squared, over `battles.models`; it is None without
    intervals. `board` may list fewer models than `battles` has, since some can be hidden.
    """

    board: Leaderboard
    battles: Battles
    covariance: FloatArray | None


def rank_battles(
    battles: Battles,
    options: IntervalOptions | None = None,
    *,
    centring: Centring = "mean",
    anchors: Mapping[str, Anchor] | None = None,
) -> Leaderboard:
    return fit_battles(battles, options, centring=centring, anchors=anchors).board


def fit_battles(
    battles: Battles,
    options: IntervalOptions | None = None,
    *,
    centring: Centring = "mean",
    anchors: Mapping[str, Anchor] | None = None,
) -> Ranking:
    """Rate and rank every model. Anchors, where there are any, replace the centring."""
    if not len(battles):
        raise RankingError("there are no battles to rank.")
    how = choose_method(battles, options or IntervalOptions())
    given = Anchors.of(battles.models, anchors or {})
    fitted = estimate(battles, given, centring, how)
    better = separations(fitted)
    models = standings(battles, fitted, better, given.fixed)
    total = tally(math.fsum(battles.weight))
    board = Leaderboard(
        headline=headline(models, _rivals(battles.models, models, better), total),
        battles=total,
        ci=how,
        notes=(*status_notes(models), *interval_notes(how, count_prompts(battles))),
        models=models,
    )
    covariance = None if fitted.spread is None else fitted.spread.covariance * POINTS_PER_LOGIT**2
    return Ranking(board, battles, covariance)


def _rivals(
    names: Sequence[str], models: Sequence[Standing], better: BoolArray | None
) -> list[str] | None:
    if better is None:
        return None
    code = {name: i for i, name in enumerate(names)}
    rated = [model.name for model in models if model.status == "ok"]
    return [name for name in rated[1:] if not better[code[rated[0]], code[name]]]
