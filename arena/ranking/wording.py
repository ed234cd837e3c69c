"""A leaderboard's headline, notes and cells, in the words that people read."""

from collections.abc import Sequence

import pandas as pd

from arena.fitting.intervals import MIN_PROMPTS, IntervalMethod
from arena.fitting.scale import POINTS_PER_LOGIT
from arena.ranking.leaderboard import Coefficient, Leaderboard, Standing
from rl_core.wording import counted, listed

FEW_BATTLES = 10


def headline(
    models: Sequence[Standing],
    battles: float,
    rivals: Sequence[str] | None = None,
    close: Sequence[str] = (),
) -> str:
    """The sentence that says who leads.

    `rivals` are the `ok` models not clearly below the first of them; None without intervals.
    `close` are those over which its lead would not hold under repeated looks.
    """
    after = f"after {counted(battles, 'battle')}"
    rated = [model for model in models if model.status == "ok"]
    level = first_place(models)
    if not rated:
        claim = f"{listed(level)} are level" if len(level) > 1 else f"{models[0].name} is ahead"
        return f"{claim} {after}, but every rating is still provisional."
    leader = rated[0]
    above = [model.name for model in models[: models.index(leader)]]
    if above and leader.losses > leader.wins:
        first = [model.name for model in models if model.rank == models[0].rank]
        if len(first) > 1:
            return f"{listed(first)} are level {after}, but their ratings are still provisional."
        return f"{first[0]} is ahead {after}, but its rating is still provisional."
    if len(level) > 1:
        claim = f"{listed(level)} are level at {leader.rating:.0f} {after}"
    else:
        claim = f"{leader.name} leads at {leader.rating:.0f} {after}{_margin(rated, rivals, close)}"
    if above:
        claim = f"Leaving aside {listed(above)} (provisional), {claim}"
    return claim + "."


def first_place(models: Sequence[Standing]) -> list[str]:
    """The best of the exactly rated models, or else of all. Several are level."""
    rated = [model for model in models if model.status == "ok"] or models
    return [model.name for model in rated if model.rank == rated[0].rank]


def _margin(rated: Sequence[Standing], rivals: Sequence[str] | None, close: Sequence[str]) -> str:
    if rivals:
        return f", but cannot yet be told apart from {listed(rivals)}"
    if rivals is None or len(rated) == 1:
        return ""
    if close:
        return f", but its lead over {listed(close)} is still too narrow to call final"
    others = f" and {counted(len(rated) - 2, 'other')}" if len(rated) > 2 else ""
    return f", clearly ahead of {rated[1].name}{others}"


def explain_overlap(models: Sequence[Standing]) -> str:
    """Why the leader's rank is firmer or looser than its interval suggests, if it is."""
    rated = [model for model in models if model.status == "ok"]
    uppers = [model.ci_upper for model in rated[1:] if model.ci_upper is not None]
    if not uppers or rated[0].ci_lower is None or len(rated) < len(models):
        return ""
    overlaps, is_firm = rated[0].ci_lower <= max(uppers), rated[0].rank_worst == 1
    if overlaps and is_firm:
        return "The top intervals overlap, but the gap between two ratings is surer than that."
    if not overlaps and not is_firm:
        return (
            "The top intervals do not overlap, but a rank needs more: it must hold for all pairs "
            "at once."
        )
    return ""


def status_notes(models: Sequence[Standing]) -> list[str]:
    provisional = [model for model in models if model.status == "provisional"]
    unbeaten = [model.name for model in provisional if not model.losses + model.ties]
    winless = [model.name for model in provisional if not model.wins + model.ties]
    others = [model.name for model in provisional if model.name not in {*unbeaten, *winless}]
    apart = [model.name for model in models if model.status == "disconnected"]
    thin = [m.name for m in models if m.status == "ok" and m.wins + m.losses + m.ties < FEW_BATTLES]
    kinds = [
        (unbeaten, "Provisional: {} never lost, so the battles set no upper limit on the rating."),
        (
            winless,
            "Provisional: {} never won, so the battles set no lower limit on the rating. "
            "Such a model is placed last.",
        ),
        (
            others,
            "Provisional: for {}, there are not both wins and losses against the ranked models, "
            "even through others, so the rating is a weak guess.",
        ),
        (
            apart,
            "Disconnected: {} never met the ranked models, even through others. "
            "Their ratings compare only within their own group.",
        ),
        (thin, f"Fewer than {FEW_BATTLES} battles: {{}}. Expect such a rating to move a lot."),
    ]
    return [note.format(listed(names)) for names, note in kinds if names]


def rare_note(count: int) -> list[str]:
    note = (
        f"{count:,} models were seen too rarely to be placed. Their own rank ranges show that. "
        "The rank range of every other model assumes that any of them rated below its interval "
        "really is weaker."
    )
    return [note] if count else []


def interval_notes(how: IntervalMethod, prompts: int) -> list[str]:
    if how.method == "none":
        return []
    if how.clusters is not None:
        if how.clusters >= MIN_PROMPTS:
            return []
        return [f"{how.cluster} has only {how.clusters} values, so the intervals are rough."]
    caveat = "the intervals treat every battle as independent and ignore prompt effects"
    if not prompts:
        return [f"The log names no prompts, so {caveat}."]
    if prompts < MIN_PROMPTS:
        few = f"With only {counted(prompts, 'prompt')} ({MIN_PROMPTS} are needed to resample them)"
        ranks = " The ranks allow for them." if prompts > 1 else ""
        return [f"{few}, {caveat}.{ranks}"]
    return [f"As asked, {caveat}. They may be too narrow."]


def describe_control(control: Coefficient) -> str:
    """Say what a trait is worth in points.

    Twice as much on one side is a contrast of (2 - 1) / (2 + 1).
    """
    pair, points = f"{control.column_a} against {control.column_b}", POINTS_PER_LOGIT / 3
    worth = f"{pair}: twice as much as the other side is worth {control.value * points:+.0f} points"
    lower, upper = control.ci_lower, control.ci_upper
    if lower is None or upper is None:
        return f"{worth} (coefficient {control.value:.2f})."
    doubt = ", which could be chance" if lower <= 0 <= upper else ""
    interval = f"95% interval {lower * points:+.0f} to {upper * points:+.0f}"
    return f"{worth} ({interval}; coefficient {control.value:.2f}){doubt}."


def describe_intervals(how: IntervalMethod) -> str:
    if how.method == "none":
        return "No intervals were computed."
    source = f"{how.rounds:,} bootstrap rounds" if how.rounds else "the sandwich estimator"
    if how.clusters is None:
        return f"95% intervals from {source}."
    unit = "prompt" if how.by_prompt else how.cluster
    return (
        f"95% intervals from {source}, with battles grouped by {unit} ({how.clusters:,} of them)."
    )


_HEADERS = {
    "rank": "Rank",
    "name": "Model",
    "rating": "Rating",
    "ci_lower": "95% low",
    "ci_upper": "95% high",
    "rank_best": "Best rank",
    "rank_worst": "Worst rank",
    "tier": "Tier",
    "wins": "Wins",
    "losses": "Losses",
    "ties": "Ties",
}


def readable_frame(board: Leaderboard) -> pd.DataFrame:
    """The leaderboard as a table.

    Figures stay numbers, so that they sort. Status appears only if some model has one.
    """
    every = board.to_frame()
    frame = every[list(_HEADERS)].rename(columns=_HEADERS)
    status = [status_text(model) for model in board.models]
    if any(status):
        frame.insert(2, "Status", status)
    if any(model.organisation for model in board.models):
        frame.insert(2, "Organisation", [model.organisation or "" for model in board.models])
    if board.controls:
        frame["Rank without control"] = every["uncontrolled_rank"]
        frame["Rating without control"] = every["uncontrolled_rating"]
    return frame


def interval_text(model: Standing) -> str:
    return bounds_text(model.ci_lower, model.ci_upper)


def bounds_text(lower: float | None, upper: float | None) -> str:
    if lower is not None:
        return f"{lower:.0f} or more" if upper is None else f"{lower:.0f} to {upper:.0f}"
    return "" if upper is None else f"{upper:.0f} or less"


def rank_range_text(model: Standing) -> str:
    if model.rank_best == model.rank_worst:
        return str(model.rank_best or "")
    return f"{model.rank_best} to {model.rank_worst}"


def move_text(model: Standing) -> str:
    """What style control did to the model's rank."""
    if model.rank is None or model.uncontrolled_rank in (None, model.rank):
        return ""
    places = (model.uncontrolled_rank or 0) - model.rank
    return f"up {places}" if places > 0 else f"down {-places}"


def status_text(model: Standing) -> str:
    if model.status == "disconnected":
        return f"disconnected, group {model.group}"
    if model.status == "provisional":
        return model.status
    return "fixed" if model.fixed else ""
