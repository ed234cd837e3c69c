"""Questions about battles. Each battle file, and each genarena tree, is an arena."""

from dataclasses import dataclass

from arena.intervals import IntervalOptions
from arena.leaderboard import Leaderboard
from arena.options import RankOptions
from db.errors import InputError
from db.readers.battles.log import BattleLog
from rlboard.questions.base import Entry, ProjectData, Question
from rlboard.ranking import rank_logs


@dataclass(frozen=True)
class ArenaNames(Question[tuple[str, ...]]):
    """The project's arenas, without reading them."""

    kind = "battles"

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(entry.name for entry in data.entries("battles"))


@dataclass(frozen=True)
class ArenaLeaderboard(Question[Leaderboard]):
    """One leaderboard from the battles of the arenas named, and of no others."""

    kind = "battles"

    arenas: tuple[str, ...]
    intervals: IntervalOptions = IntervalOptions()  # noqa: RUF009
    where: tuple[tuple[str, str], ...] = ()

    def reads(self, entry: Entry) -> bool:
        return entry.kind == "battles" and entry.name in self.arenas

    def answer(self, data: ProjectData) -> Leaderboard:
        if not self.arenas:
            raise InputError("Pick at least one arena.")
        logs = {name: battle_log(data, name) for name in self.arenas}
        return rank_logs(logs, RankOptions(self.intervals, self.where))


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
    log: BattleLog = data.remember(("battles", name), [entry], lambda: data.dataset(entry).read())
    return log


def _summary(data: ProjectData, name: str) -> ArenaSummary:
    try:
        board = data.ask(ArenaLeaderboard((name,)))
    except ValueError as error:
        return ArenaSummary(name, str(error), failed=True)
    return ArenaSummary(name, board.headline, board.battles, len(board.models), board.skipped)
