"""The question that joins arenas to runs."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from db.errors import InputError
from db.ingest.posted import POSTED
from db.readers.checkpoints import CheckpointTable
from rlboard.checkpoints import Arena, Links, link
from rlboard.questions.arenas import ArenaLeaderboard, Selection, battle_log
from rlboard.questions.base import Entry, ProjectData, Question
from rlboard.questions.names import SourceNames, find_by_name
from rlboard.questions.run_logs import every_run

#: The kinds of data that a run's findings rest on.
LINKED = ("runs", "battles", "checkpoints")


@dataclass(frozen=True)
class RatedCheckpoints(Question[Links]):
    """The runs whose checkpoints are models in an arena, and how those are rated."""

    def reads(self, entry: Entry) -> bool:
        return entry.kind in LINKED

    def answer(self, data: ProjectData) -> Links:
        arenas, problems = [], []
        given: dict[str, tuple[str, float] | None] = {}
        for entry in data.entries("battles") if data.entries("runs") else ():
            with suppress(ValueError):  # The Arena page says why.
                models = battle_log(data, entry.name).battles.models
                fit = partial(ArenaLeaderboard(Selection((entry.name,))).ranking, data)
                arenas.append(Arena(entry.name, Path(entry.home), models, fit))
        # Where two tables disagree, the one changed last stands.
        for entry in sorted(data.entries("checkpoints"), key=lambda entry: entry.modified):
            try:
                table = _table(data, entry)
            except InputError as error:
                problems.append(str(error))
            else:
                saved_by_page = entry.home.startswith(POSTED)
                given |= _following_renames(data, table) if saved_by_page else table.models
                problems += map(str, table.skipped)
        links = link([(run, Path(entry.home)) for entry, run in every_run(data)], arenas, given)
        return replace(links, notes=(*problems, *links.notes))


@dataclass(frozen=True)
class ArenaModels(Question[tuple[str, ...]]):
    """The names of an arena's models, without fitting them."""

    kind = "battles"

    arena: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("battles", self.arena)

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(sorted(battle_log(data, self.arena).battles.models))


def _following_renames(
    data: ProjectData, table: CheckpointTable
) -> dict[str, tuple[str, float] | None]:
    """The Training page saves a run's checkpoints under the name that it had then."""
    runs = data.ask(SourceNames("runs"))
    names = {place[0] for place in table.models.values() if place}
    now = {name: run.name if (run := find_by_name(runs, name)) else name for name in names}
    return {model: place and (now[place[0]], place[1]) for model, place in table.models.items()}


def _table(data: ProjectData, entry: Entry) -> CheckpointTable:
    table: CheckpointTable = data.remember("table", [entry], lambda: data.dataset(entry).read())
    return table
