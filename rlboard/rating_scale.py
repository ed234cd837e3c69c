"""What sets a leaderboard's scale: the user's anchors, a genarena milestone, or the average."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arena.fitting.scale import Anchor, Experiment
from arena.ranking.fit import Ranking, fit_battles
from arena.ranking.genarena import CENTRING_NOTE, milestone_anchors
from arena.ranking.leaderboard import RankOptions
from arena.ranking.selection import given_anchors, listing, organisations, shown_names, span
from db.readers.battles.genarena import experiment_time
from db.readers.battles.tables import BattleLog
from rl_core.wording import listed
from rlboard.selection import Counted

AFRESH = "A milestone fixes ratings only for its own tree as it is, so all were fitted afresh."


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
        scale_notes += [f"Anchored: {listed(held)}. Intervals are of the distance from there."]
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
