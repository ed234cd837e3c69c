"""An arena's battles in a project: read whole, or if the table is large, only as it grows."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from arena.fitting.intervals import count_prompts
from db.decoding.table import StartAgain
from db.errors import InputError
from db.ingest.editing import ArenaSettings, stored_columns
from db.readers.battles.growing import GrowingLog
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BATTLE_TABLE, BattleLog
from rl_core.finding import SkippedRow
from rlboard.engine.cache import give_back
from rlboard.engine.project import Entry, Project
from rlboard.kinds.arena.ranking import LISTED_ROWS

#: From this many battles on, work on all the rows is done in turn, as it takes memory for each.
_HUGE, _turn = 1_000_000, threading.Lock()


@dataclass(frozen=True)
class Contents:
    """What reading an arena found. `skipped_rows` are the first of those `skipped`."""

    models: tuple[str, ...]
    notes: tuple[str, ...]
    skipped_rows: tuple[SkippedRow, ...]
    skipped: int


def contents(data: Project, name: str) -> Contents:
    def read() -> Contents:
        log = counted_log(data, name) or battle_log(data, name)
        return Contents(log.battles.models, log.notes, log.skipped[:LISTED_ROWS], len(log.skipped))

    return data.derived(data.entry("battles", name), "contents", Contents, read)


def battle_log(data: Project, name: str) -> BattleLog:
    entry = data.entry("battles", name)

    def read() -> BattleLog:
        data.forget("battles", entry)  # Or the battles of before would be held beside these.
        if (growing := _growing(data, entry)) is None:
            return data.dataset(entry).read(_chosen(data, entry))  # type: ignore[no-any-return]
        with _turn if sum(map(len, growing.whole.stretches)) >= _HUGE else nullcontext():
            return growing.log()

    return data.remember("battles", [entry], read)


@contextmanager
def in_turn(logs: Mapping[str, BattleLog]) -> Iterator[None]:
    """For work on all the rows. Ask the project for nothing while in here."""
    is_huge = sum(len(log.battles) for log in logs.values()) >= _HUGE
    with _turn if is_huge else nullcontext():
        for log in logs.values() if is_huge else ():
            count_prompts(log.battles)  # Once for all filters, and its text is then given back.
            give_back()
        yield


def counted_log(data: Project, name: str) -> BattleLog | None:
    """A large table's battles as pair counts. None for an arena that is read whole."""
    growing = _growing(data, data.entry("battles", name))
    return growing.counted() if growing else None


def is_counted(data: Project, name: str) -> bool:
    """Whether `counted_log` would have only the latest battles to read."""
    entry = data.entry("battles", name)
    return data.carried(_chosen(data, entry), entry) is not None


def stored_settings(data: Project, names: Iterable[str]) -> ArenaSettings:
    """What is stored for these arenas, taken together."""
    homes = {entry.home for name in names if (entry := data.find("battles", name))}
    mappings = {f.home: f.mapping for f in data.files() if f.mapping and f.home in homes}
    each = [ArenaSettings.of(mapping) for mapping in mappings.values()]
    return ArenaSettings(
        tuple(dict.fromkeys(pattern for own in each for pattern in own.people)),
        tuple(dict.fromkeys(model for own in each for model in own.models)),
    )


def _chosen(data: Project, entry: Entry) -> Columns:
    return stored_columns(next((f.mapping for f in data.files() if f.path == entry.home), None))


def _growing(data: Project, entry: Entry) -> GrowingLog | None:
    def read(last: GrowingLog | None) -> GrowingLog | None:
        if entry.format == BATTLE_TABLE.name and len(stretches := data.stretches(entry)) > 1:
            with suppress(StartAgain, InputError):
                return GrowingLog.read(stretches, chosen, last)
        return None

    return data.carry(chosen := _chosen(data, entry), entry, read)
