"""Questions about battles. Each battle file, and each genarena tree, is an arena."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from arena.audit.report import Audit
from arena.battles.log import concat
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, RankOptions
from arena.ranking.planning import Plan, plan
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
from db.ingest.editing import stored_columns
from db.readers.battles.genarena import judge_texts
from db.readers.battles.layout import paired_columns
from db.readers.battles.tables import BattleLog
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.arena.ranking import fit_logs, rank_logs
from rlboard.kinds.arena.review import audit_listed
from rlboard.kinds.arena.selection import narrowed

R = TypeVar("R")


@dataclass(frozen=True)
class Selection:
    """The battles of the arenas named, and of no others, and how to rank them."""

    arenas: tuple[str, ...]
    options: RankOptions = RankOptions()  # noqa: RUF009

    def but(self, **options: object) -> "Selection":
        return replace(self, options=replace(self.options, **options))  # type: ignore[arg-type]


@dataclass(frozen=True)
class AboutArena(Question[R]):
    kind = "battles"

    selection: Selection

    def reads(self, entry: Entry) -> bool:
        return entry.kind == "battles" and entry.name in self.selection.arenas

    def logs(self, data: Project) -> dict[str, BattleLog]:
        if not self.selection.arenas:
            raise InputError("Pick at least one arena.")
        return {name: battle_log(data, name) for name in self.selection.arenas}

    def ranking(self, data: Project) -> Ranking:
        entries = [data.entry("battles", name) for name in self.selection.arenas]
        options = self.selection.options
        return data.remember(options, entries, lambda: fit_logs(self.logs(data), options))


@dataclass(frozen=True)
class ArenaNames(Question[dict[str, str]]):
    """The project's arenas and the path of each, without reading them."""

    kind = "battles"

    def answer(self, data: Project) -> dict[str, str]:
        return {entry.name: entry.home for entry in data.entries("battles")}


@dataclass(frozen=True)
class ArenaLeaderboard(AboutArena[Leaderboard]):
    def answer(self, data: Project) -> Leaderboard:
        return self.ranking(data).board


@dataclass(frozen=True)
class ArenaSummary:
    """For an arena that cannot be ranked, `failed` is set and `headline` says why."""

    name: str
    headline: str
    battles: int | float = 0
    models: int = 0
    skipped: int = 0
    failed: bool = False


@dataclass(frozen=True)
class ArenaSummaries(Question[tuple[ArenaSummary, ...]]):
    """Every arena in a sentence, each ranked on its own."""

    kind = "battles"

    def answer(self, data: Project) -> tuple[ArenaSummary, ...]:
        return tuple(_summary(data, entry.name) for entry in data.entries("battles"))


def battle_log(data: Project, name: str) -> BattleLog:
    entry = data.entry("battles", name)

    def read() -> BattleLog:
        mapping = next((file.mapping for file in data.files() if file.path == entry.home), None)
        log: BattleLog = data.dataset(entry).read(stored_columns(mapping))
        return log

    return data.remember(("battles", name), [entry], read)


def _summary(data: Project, name: str) -> ArenaSummary:
    try:
        board = data.ask(ArenaLeaderboard(Selection((name,))))
    except ValueError as error:
        return ArenaSummary(name, str(error), failed=True)
    return ArenaSummary(name, board.headline, board.battles, len(board.models), board.skipped)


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
    def answer(self, data: Project) -> Choices:
        battles = concat([log.battles for log in self.logs(data).values()])
        clusters = tuple(battles.roles[r] for r in ("prompt", "judge") if r in battles.roles)
        controls = paired_columns(battles)
        return Choices(facets(battles), date_range(battles), clusters, controls, battles.models)


@dataclass(frozen=True)
class WinRates(AboutArena[WinMatrix]):
    models: tuple[str, ...] = ()

    def answer(self, data: Project) -> WinMatrix:
        return win_matrix(self.ranking(data), self.models)


@dataclass(frozen=True)
class HeadToHead(AboutArena[Duel]):
    a: str
    b: str

    def answer(self, data: Project) -> Duel:
        return duel(self.ranking(data), self.a, self.b)


@dataclass(frozen=True)
class RanksByGroup(AboutArena[SideBySide]):
    by: str
    top: int = 20

    def answer(self, data: Project) -> SideBySide:
        ranking = self.ranking(data)
        parts = groups(ranking.battles, self.by, self.selection.options)
        boards = _boards(self.logs(data), parts)
        unranked = tuple(name for name in parts if name not in boards)
        return replace(side_by_side(ranking.board, boards, self.top), unranked=unranked)


@dataclass(frozen=True)
class RatingHistory(AboutArena[History]):
    models: tuple[str, ...]

    def answer(self, data: Project) -> History:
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

    def answer(self, data: Project) -> BattlePage:
        ranking = self.ranking(data)
        page = browse(ranking.battles, [model.name for model in ranking.board.models], self.search)
        return replace(page, battles=tuple(self._explained(data, each) for each in page.battles))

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


@dataclass(frozen=True)
class ArenaAudit(AboutArena[Audit]):
    def answer(self, data: Project) -> Audit:
        return audit_listed(self.ranking(data))


@dataclass(frozen=True)
class ArenaPlan(AboutArena[Plan]):
    budget: int | None = None

    def answer(self, data: Project) -> Plan:
        return plan(self.ranking(data), self.budget)
