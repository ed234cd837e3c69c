"""A leaderboard as a document to publish, and as the result that Python shows."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from arena.ranking.leaderboard import Leaderboard, Standing
from arena.ranking.wording import (
    describe_control,
    describe_intervals,
    interval_text,
    move_text,
    rank_range_text,
    status_text,
)
from db.genarena.rebuild import inert
from rl_core.wording import count_text, counted
from rlboard.render.html import result_html

if TYPE_CHECKING:
    import plotly.graph_objects as go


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


# What `rlboard.rank` returns. Plotly is imported only when something is drawn.


@dataclass(frozen=True, eq=False, repr=False)
class ShownLeaderboard(Leaderboard):
    @property
    def remarks(self) -> tuple[str, ...]:
        """What is said under the table."""
        return (describe_intervals(self.ci), *map(describe_control, self.controls), *self.notes)

    def plot(self, top: int | None = None) -> "go.Figure":
        """The Arena page's chart of ratings and intervals: of all models, or of the `top` best."""
        from plots.leaderboard import rating_intervals

        if top is not None and top < 1:
            raise ValueError(f"top is the number of models to draw, and cannot be {top}.")
        return rating_intervals(self, top)

    def __eq__(self, other: object) -> bool:
        """A dataclass would differ from the plain `Leaderboard` with the same figures."""
        return vars(self) == vars(other) if isinstance(other, Leaderboard) else NotImplemented

    __hash__ = Leaderboard.__hash__

    def __repr__(self) -> str:
        return f"<Leaderboard of {counted(len(self.models), 'model')}: {self.headline}>"

    def _repr_html_(self) -> str:
        pass  # GONE

        columns = text_columns(self)
        return result_html(self.headline, columns, text_column_count(columns), self.remarks)
