"""Battles in, leaderboard out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.battles.log import Battles
from arena.errors import RankingError
from arena.fitting.bradley_terry import gap_variance
from arena.fitting.estimate import Estimate, estimate
from arena.fitting.intervals import IntervalMethod, IntervalOptions, choose_method, count_prompts
from arena.fitting.looks import is_settled
from arena.fitting.scale import POINTS_PER_LOGIT, Anchor, Anchors, Centring
from arena.fitting.style import Style, estimate_with_style
from arena.ranking.leaderboard import Coefficient, Leaderboard, Standing
from arena.ranking.standings import rarely_seen, separations, standings, tally
from arena.ranking.wording import headline, interval_notes, rare_note, status_notes
from rl_core.typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Ranking:
    """A leaderboard with what it was fitted on.

    `covariance` is of the ratings, in points squared, over `battles.models`; it is None without
    intervals. `board` may list fewer models than `battles` has, since some can be hidden.
    `by_prompt` is the covariance by prompt, where the prompts are too few for the intervals.
    """

    board: Leaderboard
    battles: Battles
    covariance: FloatArray | None
    by_prompt: FloatArray | None = None

    def codes(self, models: Iterable[Standing]) -> IntArray:
        """The places of some models in `battles.models`."""
        return np.array([self.battles.models.index(model.name) for model in models], np.intp)

    def gap_variance(self, among: IntArray) -> FloatArray:
        """Of the gaps in log odds between some models, by whichever covariance is the wider."""
        known = (each for each in (self.covariance, self.by_prompt) if each is not None)
        variances = [gap_variance(each[np.ix_(among, among)]) for each in known]
        return np.asarray(np.max(variances, axis=0) / POINTS_PER_LOGIT**2)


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

    def fitted_by(method: IntervalMethod) -> tuple[Estimate, tuple[Coefficient, ...]]:
        if style:
            return estimate_with_style(battles, style, given, centring, method)
        return estimate(battles, given, centring, method), ()

    fitted, controls = fitted_by(how)
    if not (shown & fitted.links.main).any():
        raise RankingError("none of the models left to list ever met the ranked ones.")
    rare = rarely_seen(battles, shown & fitted.links.main)
    better = separations(fitted, shown, rare)
    by_prompt, prompts = None, count_prompts(battles)
    if better is not None and not (options.cluster or how.cluster) and prompts > 1:
        # Prompts too few for steady intervals must still keep repeated votes from deciding a rank.
        few = IntervalMethod("sandwich", battles.roles["prompt"], prompts, by_prompt=True)
        by_prompt = fitted_by(few)[0]
        better = better & np.asarray(separations(by_prompt, shown, rare))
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
        headline=headline(models, total),
        battles=total,
        ci=how,
        notes=(
            *status_notes(models),
            *rare_note(0 if better is None else int(rare.sum())),
            *interval_notes(how, prompts),
        ),
        models=models,
        controls=controls,
    )
    ranking = Ranking(board, battles, _covariance(fitted), _covariance(by_prompt))
    if better is None:
        return ranking
    return replace(ranking, board=replace(board, headline=_tested_headline(ranking, better)))


def _covariance(fitted: Estimate | None) -> FloatArray | None:
    if fitted is None or fitted.spread is None:
        return None
    return fitted.spread.covariance * POINTS_PER_LOGIT**2


def _beside(models: Sequence[Standing], uncontrolled: Sequence[Standing]) -> tuple[Standing, ...]:
    plain = {model.name: model for model in uncontrolled}
    return tuple(
        replace(m, uncontrolled_rank=plain[m.name].rank, uncontrolled_rating=plain[m.name].rating)
        for m in models
    )


def _tested_headline(ranking: Ranking, better: BoolArray) -> str:
    board = ranking.board
    rated = [model for model in board.models if model.status == "ok"]
    if not rated:
        return board.headline
    at = ranking.codes(rated)
    settled = settled_below(ranking, rated[0].name)
    rivals = [rated[i].name for i in range(1, len(rated)) if not better[at[0], at[i]]]
    close = [model.name for model in rated[1:] if model.name not in settled]
    return headline(board.models, board.battles, rivals, close)


def settled_below(ranking: Ranking, name: str) -> set[str]:
    """The exactly rated models over which this one's lead holds under repeated looks."""
    rated = [model for model in ranking.board.models if model.status == "ok"]
    names = [model.name for model in rated]
    if name not in names:
        return set()
    own = names.index(name)
    gaps = (rated[own].rating - np.array([model.rating for model in rated])) / POINTS_PER_LOGIT
    variance = ranking.gap_variance(ranking.codes(rated))[own]
    return {names[at] for at in np.flatnonzero(is_settled(gaps, variance, len(rated)))}
