"""A leaderboard together with its audit and its plan of what to run next."""

from dataclasses import dataclass, replace

import numpy as np

from arena.audit.report import Audit, audit, everyone
from arena.battles.log import Battles
from arena.people.matchups import Matchups
from arena.people.validation import validate
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import RankOptions
from arena.ranking.planning import Plan, plan
from rlboard.kinds.arena.people import Sheet, blind_sheet
from rlboard.kinds.arena.section import ShownLeaderboard
from rlboard.render.redaction import without_hidden


@dataclass(frozen=True, repr=False)
class ReviewedLeaderboard(ShownLeaderboard):
    """What was not asked for is None."""

    audit: Audit | None = None
    plan: Plan | None = None

    def _pointers(self) -> tuple[str, ...]:
        parts = {"audit": self.audit, "plan": self.plan}
        return tuple(f"See .{name}: {part.headline}" for name, part in parts.items() if part)


def review(
    ranking: Ranking, options: RankOptions, with_audit: bool, with_plan: bool
) -> ReviewedLeaderboard:
    return ReviewedLeaderboard(
        **vars(ranking.board),
        audit=audit_listed(ranking, options) if with_audit else None,
        plan=plan(ranking) if with_plan else None,
    )


def audit_listed(ranking: Ranking, options: RankOptions) -> Audit:
    """An audit names models and tests the top two, so it must not see those that are hidden."""
    battles = _listed(ranking)
    found = audit(battles, options.people)
    if battles is not ranking.battles:
        found = replace(
            found, notes=("Only battles between listed models are audited.", *found.notes)
        )
    return without_hidden(found, options.models, battles.models)  # A judge may be one of them.


def listed_matchups(ranking: Ranking, options: RankOptions) -> Matchups:
    battles = _listed(ranking)
    return Matchups.of(battles, everyone(battles), options.people)


def sheet_for(ranking: Ranking, options: RankOptions, judge: str | None = None) -> Sheet:
    """The blind sheet for one model judge, by default the busiest."""
    found = listed_matchups(ranking, options)
    results = [each for each in validate(found) if judge in (None, each.judge)]
    return blind_sheet(found, results, options.intervals.seed)


def _listed(ranking: Ranking) -> Battles:
    battles, names = ranking.battles, {model.name for model in ranking.board.models}
    listed = np.array([name in names for name in battles.models], dtype=bool)
    return battles if listed.all() else battles.select(listed[battles.a] & listed[battles.b])
