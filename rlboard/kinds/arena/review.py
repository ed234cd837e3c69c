"""A leaderboard together with its audit and its plan of what to run next."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from arena.audit.report import Audit, audit, everyone
from arena.battles.log import Battles
from arena.errors import RankingError
from arena.people.matchups import Matchups
from arena.people.validation import validate
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import RankOptions
from arena.ranking.planning import Plan, plan
from db.decoding.conventions import Conventions
from db.errors import InputError
from rlboard.engine.project import Logs, open_data
from rlboard.kinds.arena.answers import (
    answer_sets,
    benchmarks_with_answers,
    pool_of_battles,
    pool_of_benchmark,
    pool_of_tables,
)
from rlboard.kinds.arena.counting import tally
from rlboard.kinds.arena.people import Sheet, blind_sheet, sheet_of_pool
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
    """Audit the listed models.

    An audit names models and tests the top two, so it must not see those that are hidden.
    """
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
    """The blind sheet for one model judge, by default the busiest, or else of any battles."""
    battles, seed = _listed(ranking), options.intervals.seed
    if "judge" in battles.roles:
        found = listed_matchups(ranking, options)
        if results := [each for each in validate(found) if judge in (None, each.judge)]:
            return blind_sheet(found, results, seed)
    pool = pool_of_battles(battles)
    if not pool.prompts:
        raise RankingError(
            "a blind sheet needs both answers of each battle, in columns such as answer_a and "
            "answer_b, or else the votes of a model judge and of some people."
        )
    count = tally([battles], pool, options.people)
    return sheet_of_pool(pool, count.outlook, count.turnout, seed + len(count.votes))


def sheet_of_answers(source: Logs, conventions: Conventions, seed: int) -> Sheet | None:
    """From tables of answers or an evaluation's transcripts. None if the source has neither."""
    pools = []
    with suppress(InputError):
        data = open_data(source, "answers", conventions=conventions)
        pools = [pool_of_tables(data, entries) for entries in answer_sets(data)]
    if not any(pool.prompts for pool in pools):
        with suppress(InputError):
            data = open_data(source, "samples", conventions=conventions)
            pools = [pool_of_benchmark(data, name) for name in benchmarks_with_answers(data)]
    pools = [pool for pool in pools if pool.prompts]
    if len(pools) > 1:
        raise InputError(f"These are {len(pools)} sets of answers. Name the files of only one.")
    if not pools:
        return None
    count = tally([], pools[0], ())
    return sheet_of_pool(pools[0], count.outlook, count.turnout, seed)


def _listed(ranking: Ranking) -> Battles:
    battles, names = ranking.battles, {model.name for model in ranking.board.models}
    listed = np.array([name in names for name in battles.models], dtype=bool)
    return battles if listed.all() else battles.select(listed[battles.a] & listed[battles.b])
