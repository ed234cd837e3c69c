"""Questions about arenas and their ratings. Each battle file or genarena tree is an arena."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from arena.battles.log import concat
from arena.fitting.intervals import IntervalOptions
from arena.ranking.fit import Ranking
from arena.ranking.leaderboard import Leaderboard, RankOptions
from arena.ranking.selection import shown_names
from arena.views.groups import (
    Facet,
    date_range,
    facets,
)
from db.errors import InputError
from db.ingest.editing import ArenaSettings
from db.readers.battles.controls import paired_columns
from db.readers.battles.tables import BattleLog
from rlboard.engine.cache import NotReady, at_once
from rlboard.engine.project import Entry, Project, Question, result_type
from rlboard.kinds.arena.logs import (
    arenas,
    battle_log,
    counted_log,
    in_turn,
    is_counted,
    is_sheet,
    stored_settings,
    with_sheets,
)
from rlboard.kinds.arena.ranking import fit_logs
from rlboard.kinds.arena.selection import counted_once, select
from rlboard.render.redaction import hidden_names, without_hidden

R = TypeVar("R")
T = TypeVar("T")

#: From this many records on, pages do not wait for the intervals or the audit of new battles.
MANY_BATTLES = 100_000


@dataclass(frozen=True)
class Selection:
    """The battles of the arenas named, and of no others, and how to rank them."""

    arenas: tuple[str, ...]
    options: RankOptions = RankOptions()  # noqa: RUF009

    def but(self, **options: object) -> "Selection":
        return replace(self, options=replace(self.options, **options))  # type: ignore[arg-type]

    def with_stored(self, data: Project) -> "Selection":
        """With the people and the table of models that are stored for its arenas."""
        stored, own = stored_settings(data, self.arenas), self.options
        return self.but(
            people=tuple(dict.fromkeys((*stored.people, *own.people))),
            models=tuple(dict.fromkeys((*stored.models, *own.models))),
        )


@dataclass(frozen=True)
class AboutArena(Question[R]):
    kind = "battles"

    selection: Selection

    def reads(self, entry: Entry) -> bool:
        return entry.kind == "battles" and (entry.name in self.selection.arenas or is_sheet(entry))

    def logs(self, data: Project) -> dict[str, BattleLog]:
        if not self.selection.arenas:
            raise InputError("Pick at least one arena.")
        entries = self.entries(data)
        if len(entries) == 1:
            return {entries[0].name: battle_log(data, entries[0].name)}
        logs = {entry.name: battle_log(data, entry.name) for entry in entries}
        return data.remember("pooled", entries, lambda: counted_once(logs))

    def options(self, data: Project) -> RankOptions:
        return self.selection.with_stored(data).options

    def publishable(self, data: Project, answer: T, listed: Iterable[str]) -> T:
        """The answer without the names of hidden models, which a judge or a cell may have."""
        return without_hidden(answer, self.options(data).models, listed)

    def entries(self, data: Project) -> list[Entry]:
        return [data.entry("battles", name) for name in with_sheets(data, self.selection.arenas)]

    def needs_only_counts(self, data: Project) -> bool:
        """Whether its ratings follow from one arena's pair counts."""
        asked = self.selection.options
        by_row = asked.where or asked.since or asked.until or asked.controls
        return len(self.entries(data)) == 1 and not by_row

    def is_heavy(self, data: Project) -> bool:
        sizes = (sum(data.sizes(entry)) for entry in data.entries("battles") if self.reads(entry))
        return sum(sizes) >= MANY_BATTLES

    def ranking(self, data: Project) -> Ranking:
        """Its battles are only pair counts, so that no filter keeps a copy of the rows."""
        selection, options = self.selection, self.options(data)

        def fit() -> Ranking:
            is_quick = self.needs_only_counts(data) and options.intervals.method == "none"
            counted = counted_log(data, selection.arenas[0]) if is_quick else None
            if counted:
                return fit_logs({selection.arenas[0]: counted}, options)
            logs = self.logs(data)
            with in_turn(logs):
                ranking = fit_logs(logs, options)
                return replace(ranking, battles=ranking.battles.counted())

        return data.remember(options, self.entries(data), fit)

    @contextmanager
    def with_rows(self, data: Project, dated: bool = False) -> Iterator[Ranking]:
        """The ranking with the battles that count. Ask the project for nothing while in here."""
        ranking, logs = self.ranking(data), self.logs(data)
        with in_turn(logs):
            chosen = select([logs[name] for name in sorted(logs)], self.options(data), dated)
            yield replace(ranking, battles=chosen.battles)

    def stored(self, data: Project, compute: Callable[[], R]) -> R:
        """The answer for one arena with no options outlasts a restart."""
        if len(self.entries(data)) != 1 or self.selection.options != RankOptions():
            return compute()
        kind: type[R] = result_type(type(self))
        return data.derived(self.entries(data)[0], type(self).__name__, kind, compute)


@dataclass(frozen=True)
class ArenaNames(Question[dict[str, str]]):
    """The project's arenas and the path of each, without ranking them."""

    kind = "battles"

    def answer(self, data: Project) -> dict[str, str]:
        return {entry.name: entry.home for entry in arenas(data)}


@dataclass(frozen=True)
class LargestArena(Question[str | None]):
    """The one to open first, since a stray file of a few rows can pass for an arena."""

    kind = "battles"

    def answer(self, data: Project) -> str | None:
        sizes = {entry.name: sum(data.sizes(entry)) for entry in arenas(data)}
        return max(sizes, key=sizes.__getitem__, default=None)


@dataclass(frozen=True)
class ArenaLeaderboard(AboutArena[Leaderboard]):
    """What `rlboard rank` gives for the selected arenas and options."""

    def answer(self, data: Project) -> Leaderboard:
        return self.stored(data, lambda: self.ranking(data).board)


@dataclass(frozen=True)
class LatestRatings:
    """While a large arena's intervals are being worked out. At other times both are None."""

    #: From all the battles, with no intervals.
    now: Leaderboard | None = None
    #: The last leaderboard that had intervals, if there was one.
    earlier: Leaderboard | None = None


@dataclass(frozen=True)
class RatingsSoFar(AboutArena[LatestRatings]):
    """Ratings that count the latest battles at once. Their intervals follow in the background."""

    waits = False

    def answer(self, data: Project) -> LatestRatings:
        selection = self.selection
        is_quick = self.needs_only_counts(data) and is_counted(data, selection.arenas[0])
        if not (is_quick and self.is_heavy(data)) or is_current(data, ArenaLeaderboard(selection)):
            return LatestRatings()
        with at_once(False):
            plain = selection.but(intervals=IntervalOptions("none"))
            now = ArenaLeaderboard(plain).ranking(data).board
        with suppress(NotReady, ValueError):
            return LatestRatings(now, data.ask(ArenaLeaderboard(selection)))
        return LatestRatings(now)


def is_current(data: Project, question: Question[Any]) -> bool:
    key, version, *_ = data.recipe(question)
    kept = data.cache.peek(key)
    return kept is not None and kept.version == version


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
        return tuple(_summary(data, entry.name) for entry in arenas(data))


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
    """What the selected battles can be filtered by."""

    def answer(self, data: Project) -> Choices:
        return self.stored(data, lambda: self._choices(data))

    def _choices(self, data: Project) -> Choices:
        battles = concat([log.battles for log in self.logs(data).values()])
        clusters = tuple(battles.roles[r] for r in ("prompt", "judge") if r in battles.roles)
        controls = paired_columns(battles)
        options = self.options(data)
        hidden = hidden_names(options.models)
        models = tuple(model for model in battles.models if model not in hidden)
        listed = (*models, *(set(shown_names(options.models).values()) - hidden))
        shown = []
        for facet in facets(battles):
            # A value that names a hidden model is left out, since no filter could use it masked.
            masked = self.publishable(data, facet.values, listed)
            shown.append(replace(facet, values=tuple(v for v in facet.values if v in masked)))
        return Choices(tuple(shown), date_range(battles), clusters, controls, models)


@dataclass(frozen=True)
class StoredSettings(AboutArena[ArenaSettings]):
    """Which judges are stored as people, and the stored table of models without the hidden ones."""

    def answer(self, data: Project) -> ArenaSettings:
        stored = stored_settings(data, self.selection.arenas)
        hidden = hidden_names(stored.models)
        return replace(stored, models=tuple(m for m in stored.models if m.name not in hidden))
