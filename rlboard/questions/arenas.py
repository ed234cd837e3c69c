"""Questions about battles. Each battle file, and each genarena tree, is an arena."""

from dataclasses import dataclass, replace
from typing import TypeVar

from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, RankOptions
from db.errors import InputError
from db.ingest.editing import stored_columns
from db.readers.battles.tables import BattleLog
from rlboard.questions.base import Entry, ProjectData, Question
from rlboard.ranking import fit_logs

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

    def logs(self, data: ProjectData) -> dict[str, BattleLog]:
        if not self.selection.arenas:
            raise InputError("Pick at least one arena.")
        return {name: battle_log(data, name) for name in self.selection.arenas}

    def ranking(self, data: ProjectData) -> Ranking:
        entries = [data.entry("battles", name) for name in self.selection.arenas]
        options = self.selection.options
        return data.remember(options, entries, lambda: fit_logs(self.logs(data), options))


@dataclass(frozen=True)
class ArenaNames(Question[dict[str, str]]):
    """The project's arenas and the path of each, without reading them."""

    kind = "battles"

    def answer(self, data: ProjectData) -> dict[str, str]:
        return {entry.name: entry.home for entry in data.entries("battles")}


@dataclass(frozen=True)
class ArenaLeaderboard(AboutArena[Leaderboard]):
    def answer(self, data: ProjectData) -> Leaderboard:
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

    def answer(self, data: ProjectData) -> tuple[ArenaSummary, ...]:
        return tuple(_summary(data, entry.name) for entry in data.entries("battles"))


def battle_log(data: ProjectData, name: str) -> BattleLog:
    entry = data.entry("battles", name)

    def read() -> BattleLog:
        mapping = next((file.mapping for file in data.files() if file.path == entry.home), None)
        log: BattleLog = data.dataset(entry).read(stored_columns(mapping))
        return log

    return data.remember(("battles", name), [entry], read)


def _summary(data: ProjectData, name: str) -> ArenaSummary:
    try:
        board = data.ask(ArenaLeaderboard(Selection((name,))))
    except ValueError as error:
        return ArenaSummary(name, str(error), failed=True)
    return ArenaSummary(name, board.headline, board.battles, len(board.models), board.skipped)
