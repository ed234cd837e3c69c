"""Battles in, leaderboard out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.battles.log import Battles
from arena.errors import RankingError
from arena.fitting.estimate import estimate
from arena.fitting.intervals import IntervalOptions, choose_method, count_prompts
from arena.fitting.scale import POINTS_PER_LOGIT, Anchor, Anchors, Centring
from arena.fitting.style import Style, estimate_with_style
from arena.ranking.leaderboard import Leaderboard, Standing
from arena.ranking.standings import rarely_seen, separations, standings, tally
from arena.ranking.wording import headline, interval_notes, rare_note, status_notes
from rl_core.typing import BoolArray, FloatArray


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
    style: Style | None = None,
    listed: BoolArray | None = None,
) -> Ranking:
    """Rate every model, and rank those `listed`. Anchors, if any, replace the centring."""
    if not len(battles):
        raise RankingError("there are no battles to rank.")
    options, anchors = options or IntervalOptions(), anchors or {}
    if style and options.method == "auto":
        # With covariates each bootstrap round is a pass over all battles, not over pair counts.
        options = replace(options, method="sandwich")
    how, given = choose_method(battles, options), Anchors.of(battles.models, anchors)
    shown = np.ones(len(battles.models), dtype=bool) if listed is None else listed
    if style:
        fitted, controls = estimate_with_style(battles, style, given, centring, how)
    else:
        fitted, controls = estimate(battles, given, centring, how), ()
    if not (shown & fitted.links.main).any():
        raise RankingError("none of the models left to list ever met the ranked ones.")
    rare = rarely_seen(battles, shown & fitted.links.main)
    better = separations(fitted, shown, rare)
    models = standings(battles, fitted, better, given.fixed, shown, rare)
    # The trip through log odds would change an anchor's last digits.
    models = tuple(
        replace(m, rating=float(anchors[m.name].rating)) if m.fixed else m for m in models
    )
    if style:
        plain = fit_battles(
            battles, IntervalOptions("none"), centring=centring, anchors=anchors, listed=shown
        )
        models = _beside(models, plain.board.models)
    total = tally(battles.meetings.counts.sum())
    board = Leaderboard(
        headline=headline(models, _rivals(battles.models, models, better), total),
        battles=total,
        ci=how,
        notes=(
            *status_notes(models),
            *rare_note(0 if better is None else int(rare.sum())),
            *interval_notes(how, count_prompts(battles)),
        ),
        models=models,
        controls=controls,
    )
    covariance = None if fitted.spread is None else fitted.spread.covariance * POINTS_PER_LOGIT**2
    return Ranking(board, battles, covariance)


def _beside(models: Sequence[Standing], uncontrolled: Sequence[Standing]) -> tuple[Standing, ...]:
    plain = {model.name: model for model in uncontrolled}
    return tuple(
        replace(m, uncontrolled_rank=plain[m.name].rank, uncontrolled_rating=plain[m.name].rating)
        for m in models
    )


def _rivals(
    names: Sequence[str], models: Sequence[Standing], better: BoolArray | None
) -> list[str] | None:
    if better is None:
        return None
    code = {name: i for i, name in enumerate(names)}
    rated = [model.name for model in models if model.status == "ok"]
    return [name for name in rated[1:] if not better[code[rated[0]], code[name]]]
