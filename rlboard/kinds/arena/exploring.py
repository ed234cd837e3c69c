"""Questions that look behind a leaderboard: at pairs, groups, history and single battles."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, RankOptions
from arena.ranking.planning import Plan, plan
from arena.views.browser import Battle, BattlePage, Search, browse
from arena.views.groups import (
    RatingTracks,
    SideBySide,
    groups,
    history,
    side_by_side,
    steps,
)
from arena.views.head_to_head import Duel, WinMatrix, duel, win_matrix
from db.errors import InputError
from db.readers.battles.genarena import judge_texts
from db.readers.battles.tables import BattleLog
from rlboard.engine.project import Project
from rlboard.kinds.arena.logs import (
    in_turn,
)
from rlboard.kinds.arena.questions import AboutArena
from rlboard.kinds.arena.ranking import rank_logs
from rlboard.kinds.arena.selection import narrowed


@dataclass(frozen=True)
class WinRates(AboutArena[WinMatrix]):
    """The observed and predicted win rate of each pair of models."""

    models: tuple[str, ...] = ()

    def answer(self, data: Project) -> WinMatrix:
        return win_matrix(self.ranking(data), self.models)


@dataclass(frozen=True)
class HeadToHead(AboutArena[Duel]):
    """The difference between the ratings of two models."""

    a: str
    b: str

    def answer(self, data: Project) -> Duel:
        with self.with_rows(data) as ranking:
            found = duel(ranking, self.a, self.b)
        return self.publishable(data, found, (model.name for model in ranking.board.models))


@dataclass(frozen=True)
class RanksByGroup(AboutArena[SideBySide]):
    """The models' ranks for each value of a column."""

    by: str
    top: int = 20

    def answer(self, data: Project) -> SideBySide:
        with self.with_rows(data, dated=True) as ranking:
            parts, whole = groups(ranking.battles, self.by, self.options(data)), ranking.board
        del ranking  # Or its rows would be held beside those of each group.
        found = side_by_side(whole, list(parts), _rankings(self.logs(data), parts), self.top)
        return self.publishable(data, found, (model.name for model in whole.models))


@dataclass(frozen=True)
class RatingHistory(AboutArena[RatingTracks]):
    """The models' ratings after each experiment or date."""

    models: tuple[str, ...]

    def answer(self, data: Project) -> RatingTracks:
        options = self.options(data)

        def dated() -> dict[str, RankOptions]:
            with self.with_rows(data, dated=True) as ranking:
                return steps(ranking.battles, options)

        def boards() -> dict[str, Leaderboard]:
            return {name: part.board for name, part in _rankings(self.logs(data), dated())}

        past = data.remember(("history", options), self.entries(data), boards)
        board = self.ranking(data).board
        found = history(board, past, self.models)
        return self.publishable(data, found, (model.name for model in board.models))


@dataclass(frozen=True)
class BrowseBattles(AboutArena[BattlePage]):
    """A page of single battles, with their text."""

    search: Search

    def answer(self, data: Project) -> BattlePage:
        with self.with_rows(data) as ranking:
            listed = [model.name for model in ranking.board.models]
            page = browse(ranking.battles, listed, self.search)
        page = replace(page, battles=tuple(self._explained(data, each) for each in page.battles))
        return self.publishable(data, page, listed)

    def _explained(self, data: Project, battle: Battle) -> Battle:
        if battle.reasons or "sample_index" not in battle.details:
            return battle
        details = battle.details
        key = (details.get("experiment", ""), battle.a, battle.b, details["sample_index"])
        said = (_judge_texts(data, name).get(key) for name in self.selection.arenas)
        return replace(battle, reasons=next(filter(None, said), ()))


def _judge_texts(data: Project, name: str) -> dict[tuple[str, ...], tuple[str, ...]]:
    entry = data.entry("battles", name)
    return data.remember("judge texts", [entry], lambda: judge_texts(data.dataset(entry)))


def _rankings(
    logs: Mapping[str, BattleLog], parts: Mapping[str, RankOptions]
) -> Iterator[tuple[str, Ranking]]:
    """A ranking for each part that can be ranked.

    A dozen bootstraps would be slow, so these use the sandwich, which agrees with it.
    """
    logs = narrowed(logs, parts.values())
    for name, options in parts.items():
        quick = replace(options.intervals, method="sandwich")
        part = replace(options, intervals=quick, anchors=(), min_battles=0)
        # A part may be too small for the clustering or the controls that suit the whole.
        for attempt in (part, replace(part, intervals=replace(quick, cluster=None))):
            try:
                with in_turn(logs):
                    ranking = rank_logs(logs, attempt)
            except InputError:
                continue
            yield name, ranking
            break


@dataclass(frozen=True)
class ArenaPlan(AboutArena[Plan]):
    """The battles to run next, within a `budget`."""

    budget: int | None = None

    def answer(self, data: Project) -> Plan:
        return plan(self.ranking(data), self.budget)
