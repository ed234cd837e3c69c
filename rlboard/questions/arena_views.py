"""Questions behind the tabs of the Arena page."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from arena.battles.log import concat
from arena.ranking.leaderboard import Leaderboard, RankOptions
from arena.views.browser import Battle, BattlePage, Search, browse
from arena.views.groups import (
    Facet,
    History,
    SideBySide,
    date_range,
    facets,
    groups,
    history,
    side_by_side,
    steps,
)
from arena.views.head_to_head import Duel, WinMatrix, duel, win_matrix
from db.errors import InputError
from db.readers.battles.genarena import judge_texts
from db.readers.battles.layout import paired_columns
from db.readers.battles.tables import BattleLog
from rlboard.questions.arenas import AboutArena
from rlboard.questions.base import ProjectData
from rlboard.ranking import rank_logs
from rlboard.selection import narrowed


@dataclass(frozen=True)
class Choices:
    """What the battles can be filtered by, clustered by and controlled for."""

    facets: tuple[Facet, ...]
    dates: tuple[str, str] | None
    clusters: tuple[str, ...]
    controls: tuple[tuple[str, str], ...]
    models: tuple[str, ...]


@dataclass(frozen=True)
class ArenaChoices(AboutArena[Choices]):
    def answer(self, data: ProjectData) -> Choices:
        battles = concat([log.battles for log in self.logs(data).values()])
        clusters = tuple(battles.roles[r] for r in ("prompt", "judge") if r in battles.roles)
        controls = paired_columns(battles)
        return Choices(facets(battles), date_range(battles), clusters, controls, battles.models)


@dataclass(frozen=True)
class WinRates(AboutArena[WinMatrix]):
    models: tuple[str, ...] = ()

    def answer(self, data: ProjectData) -> WinMatrix:
        return win_matrix(self.ranking(data), self.models)


@dataclass(frozen=True)
class HeadToHead(AboutArena[Duel]):
    a: str
    b: str

    def answer(self, data: ProjectData) -> Duel:
        return duel(self.ranking(data), self.a, self.b)


@dataclass(frozen=True)
class RanksByGroup(AboutArena[SideBySide]):
    by: str
    top: int = 20

    def answer(self, data: ProjectData) -> SideBySide:
        ranking = self.ranking(data)
        parts = groups(ranking.battles, self.by, self.selection.options)
        boards = _boards(self.logs(data), parts)
        unranked = tuple(name for name in parts if name not in boards)
        return replace(side_by_side(ranking.board, boards, self.top), unranked=unranked)


@dataclass(frozen=True)
class RatingHistory(AboutArena[History]):
    models: tuple[str, ...]

    def answer(self, data: ProjectData) -> History:
        ranking, options = self.ranking(data), self.selection.options
        entries = [data.entry("battles", name) for name in self.selection.arenas]
        past = data.remember(
            ("history", options),
            entries,
            lambda: _boards(self.logs(data), steps(ranking.battles, options)),
        )
        return history(ranking.board, past, self.models)


@dataclass(frozen=True)
class BrowseBattles(AboutArena[BattlePage]):
    search: Search

    def answer(self, data: ProjectData) -> BattlePage:
        ranking = self.ranking(data)
        page = browse(ranking.battles, [model.name for model in ranking.board.models], self.search)
        return replace(page, battles=tuple(self._explained(data, each) for each in page.battles))

    def _explained(self, data: ProjectData, battle: Battle) -> Battle:
        if battle.reasons or "sample_index" not in battle.details:
            return battle
        details = battle.details
        key = (details.get("experiment", ""), battle.a, battle.b, details["sample_index"])
        said = (_judge_texts(data, name).get(key) for name in self.selection.arenas)
        return replace(battle, reasons=next(filter(None, said), ()))


def _judge_texts(data: ProjectData, name: str) -> dict[tuple[str, ...], tuple[str, ...]]:
    entry = data.entry("battles", name)
    return data.remember("judge texts", [entry], lambda: judge_texts(data.dataset(entry)))


def _boards(
    logs: Mapping[str, BattleLog], parts: Mapping[str, RankOptions]
) -> dict[str, Leaderboard]:
    """A dozen bootstraps would be slow, so these use the sandwich, which agrees with it."""
    boards, logs = {}, narrowed(logs, parts.values())
    for name, options in parts.items():
        quick = replace(options.intervals, method="sandwich")
        part = replace(options, intervals=quick, anchors=(), min_battles=0)
        # A part may be too small for the clustering or the controls that suit the whole.
        for attempt in (part, replace(part, intervals=replace(quick, cluster=None))):
            with suppress(InputError):
                boards[name] = rank_logs(logs, attempt)
                break
    return boards
