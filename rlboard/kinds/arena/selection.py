"""Which battles count, and what sets a leaderboard's scale, with a note for each choice."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from arena.battles.log import Battles, concat
from arena.battles.overlap import without_copies
from arena.errors import RankingError
from arena.fitting.scale import Anchor, Experiment
from arena.fitting.style import Style
from arena.ranking.fit import Ranking, fit_battles
from arena.ranking.genarena import CENTRING_NOTE, milestone_anchors
from arena.ranking.leaderboard import RankOptions
from arena.ranking.selection import (
    describe_period,
    given_anchors,
    listing,
    organisations,
    renamed,
    shown_names,
    span,
    within,
)
from db.readers.battles.blind_sheet import latest_votes
from db.readers.battles.controls import read_style
from db.readers.battles.genarena import experiment_time
from db.readers.battles.tables import BattleLog
from rl_core.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Counted:
    """`merged` is set where aliases made one model of several."""

    battles: Battles
    style: Style | None
    merged: bool
    notes: tuple[str, ...]


def counted_once(logs: Mapping[str, BattleLog]) -> dict[str, BattleLog]:
    """Without the votes that a fuller blind sheet replaces, and the rows that two logs share."""
    if len(logs) < 2:
        return dict(logs)
    once = without_copies(
        {name: log.battles for name, log in logs.items() if not log.is_blind_sheet}
    )
    kept = {
        name: replace(logs[name], battles=battles, overlaps=once.notes)
        for name, battles in once.battles.items()
        if len(battles)
    }
    return kept | latest_votes({name: log for name, log in logs.items() if log.is_blind_sheet})


def select(logs: Sequence[BattleLog], options: RankOptions, dated: bool = False) -> Counted:
    """The battles that count under the options.

    Unless `dated`, a filter's battles have no times, whose copy would be a third of them.
    """
    battles = concat([log.battles for log in logs])
    shown, notes = shown_names(options.models), _unmatched_note(battles, options)
    merged = len({shown.get(name, name) for name in battles.models}) < len(battles.models)
    if options.where:
        battles = battles.where(options.where)
    if period := describe_period(options.since, options.until):
        notes.append(f"Only battles {period} count.")
        notes += _left_out(battles.weight[np.isnan(battles.time)].sum(), "with no readable date")
        battles = within(battles, options.since, options.until)
    if (options.where or period) and not dated:
        battles = battles.undated()
    named = renamed(battles, shown)
    if not len(named):
        raise RankingError("the aliases leave no battle between two different models.")
    if len(named) < len(battles):
        notes += _left_out(
            battles.weight.sum() - named.weight.sum(), "between aliases of one model"
        )
    if not options.controls:
        return Counted(named, None, merged, tuple(notes))
    style = read_style(named, options.controls)
    gaps = np.isnan(style.contrast)
    if gaps.any():
        lacking = " or ".join(
            " or ".join(style.columns[i]) for i in np.flatnonzero(gaps.any(axis=0))
        )
        keep = np.asarray(~gaps.any(axis=1))
        if not keep.any():
            raise RankingError(f"every battle lacks a number in {lacking}.")
        notes += _left_out(named.weight[~keep].sum(), f"with no number in {lacking}")
        named, style = named.select(keep), replace(style, contrast=style.contrast[keep])
    return Counted(named, style, merged, tuple(notes))


def narrowed(logs: Mapping[str, BattleLog], parts: Iterable[RankOptions]) -> dict[str, BattleLog]:
    """Without the columns that none of these rankings reads, whose text outweighs the battles."""
    asked: dict[str, None] = {}
    for options in parts:
        asked |= dict.fromkeys(column for column, _ in options.where)
        asked |= dict.fromkeys(column for pair in options.controls for column in pair)
        if options.intervals.cluster and options.intervals.cluster.casefold() != "none":
            asked[options.intervals.cluster] = None
    narrow, found = {}, set()
    for name, log in logs.items():
        kept = [column for role, column in log.battles.roles.items() if role != "time"]
        for column in asked:
            with suppress(RankingError):  # It may be a column of another of the logs.
                kept.append(log.battles.column_name(column))
                found.add(column)
        narrow[name] = replace(log, battles=log.battles.with_columns(kept))
    # The error for a column that no log has lists all those there are.
    return narrow if found == asked.keys() else dict(logs)


def _left_out(count: float, why: str) -> list[str]:
    return [f"Left out {counted(round(float(count), 6), 'battle')} {why}."] if count else []


def _unmatched_note(battles: Battles, options: RankOptions) -> list[str]:
    """A note on the models in the table that are in no battle.

    A misspelt name would leave a model unmerged, or published.
    """
    shown = shown_names(options.models)
    known = {*battles.models, *(shown[name] for name in battles.models if name in shown)}
    known |= {model.alias for model in options.models if model.alias and model.name in known}
    absent = [model for model in options.models if model.name not in known]
    names = [model.name for model in absent if not model.hidden]
    if hidden := len(absent) - len(names):
        names.insert(0, counted(hidden, "hidden model"))
    return [f"In the table of models but in no battle: {listed(names)}."] if names else []


AFRESH = (
    "All ratings were fitted afresh, because a milestone fixes ratings only when its own "
    "genarena folder is ranked alone and unchanged."
)


def fit_selection(logs: Sequence[BattleLog], chosen: Counted, options: RankOptions) -> Ranking:
    anchors, scale_notes = _anchors(logs, chosen, options)
    shown, listing_notes = listing(chosen.battles, options.models, options.min_battles)
    ranking = fit_battles(
        chosen.battles,
        options.intervals,
        centring="genarena" if all(log.experiments for log in logs) else "mean",
        anchors=anchors,
        style=chosen.style,
        listed=shown,
    )
    board, owner = ranking.board, organisations(options.models)
    models = tuple(replace(model, organisation=owner.get(model.name)) for model in board.models)
    if options.anchors:
        held = [f"{model.name} at {model.rating:g}" for model in models if model.fixed]
        held += ["a model not listed"] * (len(anchors) - len(held))
        scale_notes += [
            f"Anchored: {listed(held)}. The other models' intervals show how uncertain their "
            "distance from the anchor is."
        ]
    notes = (*chosen.notes, *scale_notes, *listing_notes, *board.notes)
    return replace(ranking, board=replace(board, models=models, notes=notes))


def _anchors(
    logs: Sequence[BattleLog], chosen: Counted, options: RankOptions
) -> tuple[dict[str, Anchor], list[str]]:
    experiments = [experiment for log in logs for experiment in log.experiments]
    has_milestone = any(experiment.is_milestone for experiment in experiments)
    if options.anchors:
        given = given_anchors(chosen.battles, options.anchors, shown_names(options.models))
        return given, ["The anchors given replace the milestone's."] if has_milestone else []
    altered = options.where or options.since or options.controls or chosen.merged
    if experiments and len(logs) == 1 and not altered:
        history = _history(experiments, options)
        anchors, notes = milestone_anchors(chosen.battles, history, options.intervals)
        return anchors, notes or [CENTRING_NOTE]
    return {}, [AFRESH] if has_milestone else []


def _history(experiments: Sequence[Experiment], options: RankOptions) -> tuple[Experiment, ...]:
    """The experiments as they stood on the day asked for, under the names shown."""
    shown = shown_names(options.models)
    end = np.inf if options.until is None else span(options.until)[1]
    return tuple(
        replace(
            experiment,
            snapshot={shown.get(name, name): a for name, a in experiment.snapshot.items()},
            status={shown.get(name, name): s for name, s in experiment.status.items()},
        )
        for experiment in experiments
        if options.until is None or experiment_time(experiment.name) < end
    )
