"""A leaderboard's cells as people read them, the same in a terminal and on a page."""

import pandas as pd

from arena.leaderboard import Leaderboard, Standing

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
    """Figures stay numbers, so that they sort. Status appears only if some model has one."""
    frame = board.to_frame()[list(_HEADERS)].rename(columns=_HEADERS)
    status = [status_text(model) for model in board.models]
    if any(status):
        frame.insert(2, "Status", status)
    if any(model.organisation for model in board.models):
        frame.insert(2, "Organisation", [model.organisation or "" for model in board.models])
    if board.controls:
        frame["Rank without control"] = board.to_frame()["uncontrolled_rank"]
        frame["Rating without control"] = board.to_frame()["uncontrolled_rating"]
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
