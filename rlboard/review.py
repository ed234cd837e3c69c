"""A leaderboard together with its audit and its plan of what to run next."""

from dataclasses import dataclass, replace

import numpy as np

from arena.audit.report import Audit, audit
from arena.leaderboard import Leaderboard
from arena.planning import Plan, plan
from arena.ranking import Ranking


@dataclass(frozen=True)
class ReviewedLeaderboard(Leaderboard):
    """What was not asked for is None."""

    audit: Audit | None = None
    plan: Plan | None = None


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
