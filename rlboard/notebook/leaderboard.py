"""What `rlboard.rank` returns. Plotly is imported only when something is drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from arena.ranking.leaderboard import Leaderboard
from arena.ranking.wording import describe_control, describe_intervals
from rl_core.wording import counted
from rlboard.notebook.markup import result_html

if TYPE_CHECKING:
    import plotly.graph_objects as go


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
        from rlboard.exports import text_column_count, text_columns

        columns = text_columns(self)
        return result_html(self.headline, columns, text_column_count(columns), self.remarks)
