"""What `rlboard.rank` returns: a leaderboard that shows itself, with its audit and its plan."""

from dataclasses import dataclass, replace

import numpy as np

from arena.audit.report import Audit, audit
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard
from arena.ranking.planning import Plan, plan
from arena.ranking.wording import describe_control, describe_intervals
from plots.leaderboard import rating_intervals
from plots.theme import PlotlyFigure
from rl_core.wording import counted
from rlboard.kinds.arena.section import leaderboard_section
from rlboard.render.section import Notes


@dataclass(frozen=True, eq=False, repr=False)
class ShownLeaderboard(Leaderboard):
    @property
    def remarks(self) -> tuple[str, ...]:
        """What is said under the table."""
        controls = map(describe_control, self.controls)
        return (describe_intervals(self.ci), *controls, *self.notes, *self._pointers())

    def _pointers(self) -> tuple[str, ...]:
        return ()

    def plot(self, top: int | None = None) -> PlotlyFigure:
        """The Arena page's chart of ratings and intervals: of all models, or of the `top` best."""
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
        from rlboard.render.html import notebook_html

        section = leaderboard_section(self)
        return notebook_html(section.followed_by(Notes(self._pointers())))


@dataclass(frozen=True, repr=False)
class ReviewedLeaderboard(ShownLeaderboard):
    """What was not asked for is None."""

    audit: Audit | None = None
    plan: Plan | None = None

    def _pointers(self) -> tuple[str, ...]:
        parts = {"audit": self.audit, "plan": self.plan}
        return tuple(f"See .{name}: {part.headline}" for name, part in parts.items() if part)


def review(ranking: Ranking, with_audit: bool, with_plan: bool) -> ReviewedLeaderboard:
    return ReviewedLeaderboard(
        **vars(ranking.board),
        audit=audit_listed(ranking) if with_audit else None,
        plan=plan(ranking) if with_plan else None,
    )


def audit_listed(ranking: Ranking) -> Audit:
    """An audit names models and tests the top two, so it must not see those that are hidden."""
    battles, names = ranking.battles, {model.name for model in ranking.board.models}
    listed = np.array([name in names for name in battles.models], dtype=bool)
    if listed.all():
        return audit(battles)
    found = audit(battles.select(listed[battles.a] & listed[battles.b]))
    return replace(found, notes=("Only battles between listed models are audited.", *found.notes))
