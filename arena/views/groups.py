"""Ratings within parts of a log: by the values of a column, and as they stood over time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pandas as pd

from arena.battles.compact import blocks, sums
from arena.battles.log import Battles, as_text
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, RankOptions, Standing
from arena.ranking.wording import first_place
from rl_core.confidence import bonferroni
from rl_core.wording import listed

DATE = "Date"
MOST_VALUES = 500
MOST_GROUPS = 12
_ROLES = ("category", "judge", "experiment")
_PERIODS = ("D", "W", "M", "Q", "Y")


@dataclass(frozen=True)
class Facet:
    title: str
    column: str
    #: Those with the most battles first.
    values: tuple[str, ...]


def facets(battles: Battles) -> tuple[Facet, ...]:
    """Category, judge and experiment, then any other column of a few words, such as a language."""
    titles = {battles.roles[role]: role.capitalize() for role in _ROLES if role in battles.roles}
    others = [str(column) for column in battles.columns if column not in battles.roles.values()]
    sample = pd.concat(battles.cells(others, battles.spread(2000)))
    for column in others:
        if _is_label(battles, column, as_text(sample[column].dropna())):
            titles[column] = column.replace("_", " ").capitalize()
    found = (Facet(title, column, _values(battles, column)) for column, title in titles.items())
    return tuple(facet for facet in found if len(facet.values) > 1)


def date_range(battles: Battles) -> tuple[str, str] | None:
    days = _days(battles).strftime("%Y-%m-%d")
    return (days[0], days[-1]) if len(days) else None


def _days(battles: Battles) -> pd.DatetimeIndex:
    """Those that have a battle, in order."""
    found = [pd.unique(battles.time[rows] // 86_400) for rows in blocks(len(battles))]
    return pd.to_datetime(np.unique(np.concatenate(found)), unit="D").dropna()


def groups(battles: Battles, by: str, options: RankOptions) -> dict[str, RankOptions]:
    """The options that pick out each group of `by`: a column, or `DATE`."""
    if by == DATE:
        return {
            label: replace(options, since=max(first, options.since or ""), until=last)
            for label, first, last in periods(battles, MOST_GROUPS // 2)
        }
    others = tuple(pair for pair in options.where if pair[0] != by)
    return {
        value: replace(options, where=(*others, (by, value)))
        for value in _values(battles, by)[:MOST_GROUPS]
    }


def periods(battles: Battles, most: int) -> list[tuple[str, str, str]]:
    """The finest calendar periods, of which `most` hold all battles: label, first and last day."""
    days = _days(battles)
    for unit in _PERIODS:
        spans = days.to_period(unit).unique()
        if len(spans) <= most:
            break
    return [
        (
            f"Week of {span.start_time:%Y-%m-%d}" if unit == "W" else str(span),
            f"{span.start_time:%Y-%m-%d}",
            f"{min(span.end_time, days[-1]):%Y-%m-%d}",
        )
        for span in spans[-most:]
    ]


def _values(battles: Battles, column: str) -> tuple[str, ...]:
    labels = battles.labels(column)
    totals = pd.Series(sums(labels.codes + 1, battles.weight)[1:], labels.values)
    return tuple(totals.sort_values(ascending=False, kind="stable").index[:MOST_VALUES])


def _is_label(battles: Battles, column: str, sample: "pd.Series[str]") -> bool:
    values = pd.Series(sample.unique())
    # Sides and verdicts are what is being ranked, not groups.
    about_result = any(
        word in column.casefold() for word in ("win", "verdict", "vote", "consistent")
    )
    return bool(
        not about_result
        and 1 < len(values) <= min(100, len(sample) // 10)
        and values.str.len().max() <= 60
        and not values.isin([*battles.models, "tie"]).any()
        and pd.to_numeric(values, errors="coerce").isna().all()
    )


ALL = "All battles"


@dataclass(frozen=True)
class GroupRanking:
    name: str
    battles: int | float
    #: In the order of `SideBySide.models`; None where a model has no rank in this group.
    standings: tuple[Standing | None, ...]
    #: None where the best are level.
    leader: str | None
    #: The best of the models that are clearly ahead of the overall leader here.
    upset_by: str | None = None


@dataclass(frozen=True)
class SideBySide:
    models: tuple[str, ...]
    #: All battles first.
    groups: tuple[GroupRanking, ...]
    #: Groups whose battles give no ranking with the chosen options.
    unranked: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        whole, *parts = self.groups
        if whole.leader is None:
            led = [f"{group.leader} in {group.name}" for group in parts if group.leader]
            if not led:
                return "No model leads overall, or in any group."
            return f"No model leads overall. First are {listed(led)}."
        upsets = [f"{g.upset_by} in {g.name}" for g in parts if g.upset_by]
        others = [group.name for group in parts if group.leader != whole.leader]
        if upsets:
            return f"{whole.leader} leads overall, but is clearly behind {listed(upsets)}."
        if others:
            return (
                f"{whole.leader} leads overall. It does not lead in {listed(others)}, "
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


def side_by_side(
    whole: Leaderboard, names: Sequence[str], parts: Iterable[tuple[str, Ranking]], top: int
) -> SideBySide:
    """The top models' ranks in each group. `parts` has those of the `names` that can be ranked.

    Ranks and not ratings: a group that lacks some models has a scale of its own.
    """
    models = tuple(model.name for model in whole.models if model.rank is not None)[:top]
    leader = _leader(whole.models)
    found = {
        name: _group(name, part.board, models, _clearly_ahead(part, leader, len(names)))
        for name, part in parts
    }
    unranked = tuple(name for name in names if name not in found)
    return SideBySide(models, (_group(ALL, whole, models, None), *found.values()), unranked)


def _group(
    name: str, board: Leaderboard, models: tuple[str, ...], upset_by: str | None
) -> GroupRanking:
    ranked = {model.name: model for model in board.models if model.rank is not None}
    standings = tuple(ranked.get(model) for model in models)
    return GroupRanking(name, board.battles, standings, _leader(board.models), upset_by)


def _clearly_ahead(part: Ranking, leader: str | None, groups: int) -> str | None:
    """The best model that is ahead of `leader`, allowing for every rival in so many groups."""
    ranked = [model for model in part.board.models if model.rank is not None]
    own = next((model for model in ranked if model.name == leader), None)
    if own is None or (own.rank_best or 1) == 1:
        return None
    errors = POINTS_PER_LOGIT * np.sqrt(part.gap_variance(part.codes(ranked))[ranked.index(own)])
    bar = bonferroni(groups * (len(ranked) - 1))
    gaps = np.array([model.rating for model in ranked]) - own.rating
    return next((ranked[at].name for at in np.flatnonzero(gaps > bar * errors)), None)


def _leader(models: Sequence[Standing]) -> str | None:
    best = first_place(models)
    return best[0] if len(best) == 1 else None


MOST_STEPS = 16


@dataclass(frozen=True)
class Track:
    """One model's rating and interval at each step; None before it had a finite one."""

    model: str
    rating: tuple[float | None, ...]
    lower: tuple[float | None, ...]
    upper: tuple[float | None, ...]


@dataclass(frozen=True)
class RatingTracks:
    steps: tuple[str, ...]
    battles: tuple[int | float, ...]
    #: Empty at a step where the best were level.
    leaders: tuple[str, ...]
    tracks: tuple[Track, ...]
    #: Whether another model could be first at the last step.
    is_close: bool = False

    @property
    def headline(self) -> str:
        if len(self.steps) < 2:
            return "A history needs battles from several dates or experiments."
        leader = self.leaders[-1]
        if not leader:
            return "No model leads: the best are level."
        others = [i for i, name in enumerate(self.leaders) if name != leader]
        doubt = " Its lead is within the noise." if self.is_close else ""
        if not others:
            return f"{leader} has led throughout.{doubt}"
        since, before = self.steps[others[-1] + 1], self.leaders[others[-1]]
        return f"{leader} has led since {since}, after {before or 'a tie for first place'}.{doubt}"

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
    ends = days if len(days) > 2 else _moments(battles)
    return {end: replace(options, until=end) for end in ends}


def history(
    now: Leaderboard, past: Mapping[str, Leaderboard], models: tuple[str, ...]
) -> RatingTracks:
    """The models' ratings at each past step.

    Each step is shifted onto today's scale, so that a new model does not move the others.
    """
    today = {model.name: model.rating for model in now.models if model.status == "ok"}
    figures = {name: list[tuple[float | None, ...]]() for name in models if name in today}
    counts, leaders, is_close = {}, [], False
    for label, board in past.items():
        rated = [model for model in board.models if model.status == "ok" and model.name in today]
        if not rated:
            continue
        shift = fmean(today[model.name] - model.rating for model in rated)
        then = {model.name: (model.rating, model.ci_lower, model.ci_upper) for model in rated}
        for name, rows in figures.items():
            row = then.get(name, (None, None, None))
            rows.append(tuple(None if value is None else value + shift for value in row))
        counts[label] = board.battles
        leaders.append(_leader(rated) or "")
        is_close = any(model.rank_best == 1 for model in rated[1:])
    tracks = tuple(Track(name, *zip(*rows, strict=True)) for name, rows in figures.items() if rows)
    return RatingTracks(tuple(counts), tuple(counts.values()), tuple(leaders), tracks, is_close)


def _experiments(battles: Battles, options: RankOptions) -> dict[str, RankOptions]:
    column = battles.roles["experiment"]
    labels = battles.labels(column)
    ends = pd.Series(battles.time).groupby(labels.codes, sort=False).max().drop(-1, errors="ignore")
    ends.index = labels.values[ends.index.to_numpy()]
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
