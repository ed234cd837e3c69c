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
    return frame


def interval_text(model: Standing) -> str:
    lower, upper = model.ci_lower, model.ci_upper
    if lower is not None:
        return f"{lower:.0f} or more" if upper is None else f"{lower:.0f} to {upper:.0f}"
    return "" if upper is None else f"{upper:.0f} or less"


def rank_range_text(model: Standing) -> str:
    if model.rank_best == model.rank_worst:
        return str(model.rank_best or "")
    return f"{model.rank_best} to {model.rank_worst}"


def status_text(model: Standing) -> str:
    if model.status == "disconnected":
        return f"disconnected, group {model.group}"
    if model.status == "provisional":
        return model.status
    return "fixed" if model.fixed else ""


def count_text(count: float) -> str:
    return f"{count:,.0f}" if count == round(count) else f"{count:,.1f}"
