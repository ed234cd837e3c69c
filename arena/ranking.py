"""Battles in, leaderboard out."""

import math
from collections.abc import Mapping, Sequence

from arena.anchors import Anchor, Anchors
from arena.battles import Battles
from arena.errors import RankingError
from arena.estimate import estimate
from arena.intervals import IntervalOptions, choose_method, count_prompts
from arena.leaderboard import Leaderboard, Standing
from arena.scale import Centring
from arena.standings import separations, standings, tally
from arena.typing import BoolArray
from arena.wording import headline, interval_notes, status_notes


def rank_battles(
    battles: Battles,
    options: IntervalOptions | None = None,
    *,
    centring: Centring = "mean",
    anchors: Mapping[str, Anchor] | None = None,
) -> Leaderboard:
    """Rate and rank every model. Anchors, where there are any, replace the centring."""
    if not len(battles):
        raise RankingError("there are no battles to rank.")
    how = choose_method(battles, options or IntervalOptions())
    given = Anchors.of(battles.models, anchors or {})
    fitted = estimate(battles, given, centring, how)
    better = separations(fitted)
    models = standings(battles, fitted, better, given.fixed)
    total = tally(math.fsum(battles.weight))
    return Leaderboard(
        headline=headline(models, _rivals(battles.models, models, better), total),
        battles=total,
        ci=how,
        notes=(*status_notes(models), *interval_notes(how, count_prompts(battles))),
        models=models,
    )


def _rivals(
    names: Sequence[str], models: Sequence[Standing], better: BoolArray | None
) -> list[str] | None:
    if better is None:
        return None
    code = {name: i for i, name in enumerate(names)}
    rated = [model.name for model in models if model.status == "ok"]
    return [name for name in rated[1:] if not better[code[rated[0]], code[name]]]
