"""A leaderboard's cells as people read them, the same in a terminal and on a page."""

from arena.leaderboard import Standing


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
