"""A leaderboard as a document to publish."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from arena.ranking.leaderboard import Leaderboard, Standing
from arena.ranking.wording import (
    describe_intervals,
    interval_text,
    move_text,
    rank_range_text,
    status_text,
)
from db.genarena.rebuild import inert
from rl_core.wording import count_text


def leaderboard_json(board: Leaderboard) -> str:
    """What `rlboard rank --json` prints."""
    return json.dumps(asdict(board), indent=2, allow_nan=False)


def leaderboard_markdown(board: Leaderboard) -> str:
    columns = text_columns(board)
    rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    table = "\n".join(f"| {' | '.join(map(inert, row))} |" for row in rows)
    remarks = map(inert, (describe_intervals(board.ci), *board.notes))
    return "\n\n".join([inert(board.headline), table, *remarks]) + "\n"


def text_columns(board: Leaderboard) -> dict[str, list[str]]:
    """The table as text, by column, without the columns that would be empty."""
    models = board.models
    columns = {
        "Rank": [str(model.rank or "") for model in models],
        "Model": [model.name for model in models],
        "Organisation": [model.organisation or "" for model in models],
        "Rating": [f"{model.rating:.1f}" for model in models],
        "95% interval": [interval_text(model) for model in models],
        "Could rank": [rank_range_text(model) for model in models],
        "Without control": [_uncontrolled(model) for model in models],
        "Moved": [move_text(model) for model in models],
        "Wins": [count_text(model.wins) for model in models],
        "Losses": [count_text(model.losses) for model in models],
        "Ties": [count_text(model.ties) for model in models],
        "Status": [status_text(model) for model in models],
    }
    return {header: cells for header, cells in columns.items() if any(cells)}


def text_column_count(columns: Mapping[str, object]) -> int:
    """How many of the first of `text_columns` are names, which are aligned left."""
    return sum(header in columns for header in ("Rank", "Model", "Organisation"))


def _uncontrolled(model: Standing) -> str:
    if model.uncontrolled_rating is None:
        return ""
    rank = f" (rank {model.uncontrolled_rank})" if model.uncontrolled_rank else ""
    return f"{model.uncontrolled_rating:.1f}{rank}"
