"""A leaderboard together with its audit and its plan of what to run next."""

from dataclasses import dataclass, replace

import numpy as np

from arena.audit.report import Audit, audit
from arena.ranking.fit import Ranking
from arena.ranking.planning import Plan, plan
from rlboard.kinds.arena.section import ShownLeaderboard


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
