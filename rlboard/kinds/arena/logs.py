"""An arena's battles in a project: read whole, or if the table is large, only as it grows."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from arena.battles.log import Battles
from arena.fitting.intervals import count_prompts
from arena.ranking.selection import renamed, shown_names
from db.decoding.corrections import NO_CORRECTIONS, Corrections
from db.decoding.table import StartAgain
from db.errors import InputError
from db.ingest.editing import ArenaSettings
from db.readers.battles.blind_sheet import BLIND_SHEET, was_drawn_from
from db.readers.battles.growing import GrowingLog
from db.readers.battles.tables import BATTLE_TABLE, BattleLog
from db.readers.battles.votes import VOTES
from db.store.statements import corrections_of
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rlboard.engine.cache import at_once, give_back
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
    reading: Reading | None


def contents(data: Project, name: str) -> Contents:
    def read() -> Contents:
        log = counted_log(data, name) or battle_log(data, name)
        first = log.skipped[:LISTED_ROWS]
        return Contents(log.battles.models, log.notes, first, len(log.skipped), log.reading)

    return data.derived(data.entry("battles", name), "contents", Contents, read)


def battle_log(data: Project, name: str) -> BattleLog:
    entry = data.entry("battles", name)

    def read() -> BattleLog:
        data.forget("battles", entry)  # Or the battles of before would be held beside these.
        growing = _growing(data, entry)
        if growing is None:
            return data.dataset(entry).read()  # type: ignore[no-any-return]
        with _turn if sum(map(len, growing.whole.stretches)) >= _HUGE else nullcontext():
            return growing.log(name)

    return data.remember("battles", [entry], read)


@contextmanager
def in_turn(logs: Mapping[str, BattleLog]) -> Iterator[None]:
    """For work on all the rows. Ask the project for nothing while in here."""
    if sum(len(log.battles) for log in logs.values()) < _HUGE:
        yield
        return
    with _turn:
        for log in logs.values():
            count_prompts(log.battles)  # Once for all filters, and its text is then given back.
            give_back()
        yield


def counted_log(data: Project, name: str) -> BattleLog | None:
    """A large table's battles as pair counts. None for an arena that is read whole."""
    growing = _growing(data, data.entry("battles", name))
    return growing.counted(name) if growing else None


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
        tuple(dict.fromkeys(sheet for own in each for sheet in own.sheets)),
    )


def is_sheet(entry: Entry) -> bool:
    """Whether it holds people's blind votes, from a sheet or from the voting page."""
    return entry.format in (BLIND_SHEET.name, VOTES.name)


def arenas(data: Project) -> list[Entry]:
    """Every dataset of battles, but for the blind sheets that belong to one of them."""
    owners = _owners(data)
    return [entry for entry in data.entries("battles") if not owners.get(entry.name)]


def with_sheets(data: Project, names: Sequence[str]) -> list[str]:
    """These arenas, and then their blind sheets, oldest first."""
    own = [sheet for sheet, owners in _owners(data).items() if not owners.isdisjoint(names)]
    return [*(name for name in names if name not in own), *own]


def _owners(data: Project) -> dict[str, set[str]]:
    """By blind sheet, the arenas that it was uploaded to, or else those it was drawn from."""
    entries = sorted(data.entries("battles"), key=lambda entry: entry.arrival)
    sheets, logs = list(filter(is_sheet, entries)), [e for e in entries if not is_sheet(e)]

    def find() -> dict[str, set[str]]:
        given = {log.name: stored_settings(data, [log.name]).sheets for log in logs}
        return {
            sheet.name: {log.name for log in logs if sheet.home in given[log.name]}
            or {log.name for log in logs if _holds_sheet(data, log.name, sheet)}
            for sheet in sheets
        }

    with at_once(False):
        return data.remember("owners", entries, find) if sheets else {}


def _holds_sheet(data: Project, arena: str, sheet: Entry) -> bool:
    if sheet.format == VOTES.name:  # Those on an eval's answers are an arena of their own.
        return False
    shown = shown_names(stored_settings(data, [arena]).models)
    try:
        votes = battle_log(data, sheet.name).battles
        return has_models_of(data, arena, votes) and was_drawn_from(
            renamed(votes, shown), renamed(battle_log(data, arena).battles, shown)
        )
    except InputError:
        return False


def has_models_of(data: Project, arena: str, sheet: Battles) -> bool:
    """Whether the arena has all the models of a sheet.

    A sheet has the models under the names that the arena showed when it was drawn.
    """
    shown, own = shown_names(stored_settings(data, [arena]).models), contents(data, arena).models
    return {*own, *(shown.get(name, name) for name in own)}.issuperset(sheet.models)


def _chosen(data: Project, entry: Entry) -> Corrections:
    own = (corrections_of(file) for file in data.files() if file.path == entry.home)
    return next(own, NO_CORRECTIONS)


def _growing(data: Project, entry: Entry) -> GrowingLog | None:
    def read(last: GrowingLog | None) -> GrowingLog | None:
        if entry.format == BATTLE_TABLE.name and len(stretches := data.stretches(entry)) > 1:
            with suppress(StartAgain, InputError):
                return GrowingLog.read(stretches, last)
        return None

    return data.carry(_chosen(data, entry), entry, read)
