"""Work out what has changed in one file: an append, a rotation, a rewrite or a damaged copy."""

import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from db.decoding import console, databases, events, inspect_log, saved_model, wandb_file
from db.decoding.conventions import UNSTATED, Conventions, Decoding
from db.decoding.corrections import IGNORE, NO_CORRECTIONS
from db.decoding.decode import decode, decode_more, read_head, read_pieces, read_table
from db.decoding.disk import is_database, read_before, read_bytes
from db.decoding.table import Cursor, Piece, StartAgain, Table
from db.errors import InputError
from db.ingest.rotation import continues, decode_log, is_log, may_be_set_aside, set_aside_part
from db.readers.agents import AGENT_DATABASE
from db.readers.registry import (
    NOT_RECOGNISED,
    OTHER_DATABASE,
    are_meant_for,
    claim,
    recognise,
    unrecognised,
)
from db.readers.samples.inspect_logs import INSPECT
from db.readers.samples.tools import SWE_BENCH
from db.store import chunks
from db.store.connect import reading
from db.store.files import Change, FileRecord
from db.store.statements import corrections_of, statement, stating
from rl_core.wording import counted


def extends(old: Table, new: Table) -> bool:
    """Whether a file that was written anew starts with every record that it held."""
    if not 0 < len(old) <= len(new) or not set(old.columns) <= set(new.columns):
        return False
    return bool(new.cells.select(old.columns).slice(0, len(old)).equals(old.cells))


#: Loads what the store holds of some generations of a file.
Stored = Callable[[FileRecord, range], Table]

_WINDOW = 4096
#: An append to a larger file checks only its last bytes at once, and the rest when asked to.
_CHECKED_WHOLE = 4 << 20
#: Raise it, and widen `is_outdated`, when a decoder learns to take more from a file.
_DECODERS = 2
#: What an event file is, such as a line of `add_scalars`, shows only after its first records.
_TELLING_RECORDS = 20
_MOST_PARTS = 100


@dataclass(frozen=True)
class Progress:
    #: Size, modification time and inode when the file was last read.
    stamp: list[int] | None = None
    #: How many bytes were read for good, their CRC-32, and that of the last few of them.
    size: int = 0
    checksum: int = 0
    end_checksum: int = 0
    cursor: dict[str, Any] | None = None
    #: In place of those, for a tracker's database: its `databases.Place`.
    place: dict[str, Any] | None = None
    #: A last line with no line end was held back until the file is still.
    waiting: bool = False
    #: The file grew, and the bytes before that have not been compared since.
    unchecked: bool = False
    decoding: Decoding = (None, None)
    #: Its copy in the store failed a checksum, and it has yet to be read again.
    damaged: bool = False
    #: The note that it was read again for that reason.
    mended: str | None = None
    #: The version of the decoders that read it.
    decoders: int = 0
    #: The size and CRC-32 of each earlier part of a log that was rotated.
    parts: list[list[int]] = field(default_factory=list)
    #: It is gone, and none of the files that were known then is a copy of it.
    sought: bool = False
    #: Nothing of it was stored, since it was only found in a folder and no format claimed it.
    unclaimed: bool = False
    #: It is no file, and stands for so many: see `db.ingest.crowds`.
    crowd: int = 0

    def is_restated(self, path: Path, conventions: Conventions) -> bool:
        """Whether it would now be decoded otherwise. A file with a cursor is UTF-8 or binary."""
        now = conventions.for_stored(path, self.decoding)
        return self.cursor is None and now.decoding != list(self.decoding)


def is_outdated(record: FileRecord) -> bool:
    """Whether an earlier release stored it, and took less from it than is taken now."""
    version = record.progress.get("decoders", 0)
    if version < 2 and record.format in (INSPECT.name, SWE_BENCH.name):
        return True
    if version >= 1:
        return False
    syntax = (record.progress.get("cursor") or {}).get("syntax")
    is_printed = console.has_log_name(record.path) or record.path.endswith(".txt")
    is_binary = syntax in (events.SYNTAX, wandb_file.SYNTAX)
    return (
        is_binary or record.format == AGENT_DATABASE.name or (is_printed and not record.generation)
    )


def stamp_of(path: Path, status: os.stat_result) -> list[int]:
    stamp = [status.st_size, status.st_mtime_ns, status.st_ino]
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".json", ".jsonl"):
        try:  # SQLite commits to a file beside the database.
            log = path.with_name(f"{path.name}-wal").stat()
        except OSError:
            return stamp
        stamp += [log.st_size, log.st_mtime_ns] if log.st_size else []
    return stamp


def read_change(
    record: FileRecord,
    stamp: list[int],
    still: bool,
    check_all: bool,
    stored: Stored,
    conventions: Conventions,
    afresh: bool = False,
    named: bool = True,
) -> Change:
    """Raises `InputError` if the file cannot be read. `still`: nobody seems to be writing it.

    Nothing is taken from a new file that the user has not `named`, until a format claims it.
    """
    path, before = Path(record.path), Progress(**record.progress)
    conventions = conventions.for_stored(path, before.decoding)
    is_strict = not named and record.format is None
    looked_at = replace(before, stamp=stamp, waiting=False, decoding=conventions.decoding)
    if corrections_of(record).kind == IGNORE and record.format is None:
        return unclaimed(record, looked_at, why_unclaimed(record, Table(path)))
    head = read_head(path, conventions) if is_strict else None
    if head is not None and not _is_claimed(record, head):
        return unclaimed(record, looked_at, NOT_RECOGNISED)
    cursor = Cursor(**before.cursor) if before.cursor else None
    is_young = cursor and cursor.syntax == events.SYNTAX and cursor.line < _TELLING_RECORDS
    start = replace(before, cursor=None) if afresh or is_young or is_outdated(record) else before
    if afresh or before.is_restated(path, conventions):
        start = replace(start, place=None)
    change = _read(record, start, stamp, still, check_all, stored, conventions)
    if is_strict and head is None and change.table is not None:
        table = Piece(change.table, tail=change.tail).whole()
        if not _is_claimed(record, table):
            why = why_unclaimed(record, table)
            return unclaimed(record, replace(looked_at, waiting=not still), why)
    new = change.record
    mended = before.mended if new.first_generation == record.first_generation else None
    how = {"decoding": conventions.decoding, "mended": mended, "decoders": _DECODERS}
    new = replace(new, progress={**new.progress, **how, "parts": _parts(record, before, new)})
    if (
        change.table is not None
        and before.is_restated(path, conventions)
        and new.generation == record.generation
    ):
        old = stored(record, record.last_generation)
        change = replace(
            change, keeps_old=not extends(old, Piece(change.table, tail=change.tail).whole())
        )
    return replace(change, record=new)


def _parts(old: FileRecord, before: Progress, new: FileRecord) -> list[list[int]]:
    if new.first_generation != old.first_generation:
        return []
    if new.generation == old.generation:
        return before.parts
    return [*before.parts, [before.size, before.checksum]][-_MOST_PARTS:]


def is_earlier_part(path: Path, log: FileRecord) -> bool:
    """Whether a file holds records that the store has from before the log was rotated."""
    if not may_be_set_aside(path, Path(log.path)):
        return False
    with suppress(InputError, OSError):
        size, parts = path.stat().st_size, log.progress.get("parts", ())
        return any(0 < own <= size and _checksum(path, own) == crc for own, crc in parts)
    return False


def begun_by(path: Path, reads: Sequence[Progress]) -> list[int]:
    """The places among `reads` of those whose bytes the file begins with."""
    with suppress(InputError, OSError):
        size = path.stat().st_size
        ends = sorted({each.size for each in reads if 0 < each.size <= size})
        windows = map(zlib.crc32, read_before(path, ends, _WINDOW) if ends else ())
        last = dict(zip(ends, windows, strict=True))
        checksum = cache(partial(_checksum, path))
        return [
            at
            for at, each in enumerate(reads)
            if last.get(each.size) == each.end_checksum and checksum(each.size) == each.checksum
        ]
    return []


def follows_on(record: FileRecord, old: Table, path: Path, conventions: Conventions) -> bool | None:
    """Whether the file at `path` continues the record's log. None if it is too early to say."""
    if not is_log(record, old):
        return False
    try:
        new = decode_log(replace(old, path=path), read_bytes(path), conventions).whole()
        return extends(old, new) or continues(old, new, set_aside=True)
    except InputError:
        return None


def _is_claimed(record: FileRecord, table: Table) -> bool:
    return claim(table.corrected(corrections_of(_with_fitting_flags(record, table)))) is not None


def why_unclaimed(record: FileRecord, table: Table) -> str:
    stated = corrections_of(record)
    if stated.kind == IGNORE:
        return f"not read, as {stated.origin} says to ignore it."
    return OTHER_DATABASE if table.meta.get("syntax") == "sqlite" else NOT_RECOGNISED


def unclaimed(record: FileRecord, progress: Progress, why: str) -> Change:
    modified = max(progress.stamp[1::3]) / 1e9 if progress.stamp else record.modified
    progress = replace(progress, unchecked=False, unclaimed=why != OTHER_DATABASE)
    record = replace(record, progress=asdict(progress), modified=modified)
    return Change(replace(record, error=f"{record.path}: {why}", passed_over=True, gone=False))


def is_unclaimed(record: FileRecord) -> bool:
    return record.passed_over and bool(record.error and record.progress.get("unclaimed"))


def first_records(record: FileRecord) -> Table:
    """Those of an unclaimed file, from the file itself."""
    path = Path(record.path)
    conventions = UNSTATED.for_stored(path, Progress(**record.progress).decoding)
    head = read_head(path, conventions)
    return read_table(path, conventions) if head is None else head


def _read(
    record: FileRecord,
    before: Progress,
    stamp: list[int],
    still: bool,
    check_all: bool,
    stored: Stored,
    conventions: Conventions,
) -> Change:
    path = Path(record.path)
    record = replace(record, modified=max(stamp[1::3]) / 1e9, gone=False)
    if is_database(path):
        return _from_database(record, before, stamp, check_all)
    if saved_model.is_model(path) or inspect_log.is_log(path):
        table = read_table(path)
        record = replace(recognised(record, table), progress=asdict(Progress(stamp)))
        return Change(record, table, from_top=True)
    is_new = not (before.size or record.generation)
    if is_new or (before.cursor and record.format):
        with suppress(StartAgain):
            return _in_pieces(record, Progress() if is_new else before, stamp, still)
    if before.cursor and record.format:
        with suppress(StartAgain):
            return _appended(record, before, stamp, still, check_all)
    return _from_top(record, before, stamp, still, stored, conventions)


def _from_database(
    record: FileRecord, before: Progress, stamp: list[int], check_all: bool
) -> Change:
    path, check_all = Path(record.path), check_all or stamp[0] <= _CHECKED_WHOLE
    if before.place and record.format:
        with suppress(StartAgain):
            piece, place = databases.resume(path, databases.Place(**before.place), check_all)
            progress = Progress(
                stamp, place=asdict(place) if place else None, unchecked=not check_all
            )
            return _change(replace(record, error=None), progress, piece, True, from_top=False)
    piece, place = databases.resume(path, databases.Place(), check_all)
    progress = Progress(stamp, place=asdict(place) if place else None)
    return _change(recognised(record, piece.whole()), progress, piece, True, from_top=True)


def _in_pieces(record: FileRecord, before: Progress, stamp: list[int], still: bool) -> Change:
    """A large new file or addition. All but its first piece is held packed until it is saved."""
    path, cursor = Path(record.path), Cursor(**before.cursor) if before.cursor else None
    pieces = read_pieces(path, stamp[0], cursor)
    first, read = last, _ = next(pieces)
    if cursor and _checksum(path, before.size) != before.checksum:
        raise StartAgain
    record = replace(record, error=None) if cursor else recognised(record, first.table)
    size, checksum, more = before.size + len(read), zlib.crc32(read, before.checksum), []
    for last, read in pieces:
        if not cursor and not set(last.table.columns) <= set(first.table.columns):
            raise StartAgain  # A late column may make it another format.
        size, checksum = size + len(read), zlib.crc32(read, checksum)
        more += chunks.packed(last.table)
    end = zlib.crc32(read_bytes(path, max(0, size - _WINDOW), min(size, _WINDOW)))
    piece, progress = replace(last, table=first.table), Progress(stamp, size, checksum, end)
    return replace(_change(record, progress, piece, still, from_top=not cursor), more=more)


def _appended(
    record: FileRecord, before: Progress, stamp: list[int], still: bool, check_all: bool
) -> Change:
    path, cursor = Path(record.path), Cursor(**before.cursor or {})
    grew = before.stamp is not None and stamp[0] > before.stamp[0] and stamp[2] == before.stamp[2]
    check_all = check_all or before.size <= _CHECKED_WHOLE or not (grew or stamp == before.stamp)
    start = max(0, before.size - _WINDOW)
    data = read_bytes(path, start)
    seen, new = data[: before.size - start], data[before.size - start :]
    if start + len(seen) < before.size or zlib.crc32(seen) != before.end_checksum:
        raise StartAgain
    if check_all and _checksum(path, before.size) != before.checksum:
        raise StartAgain
    piece = decode_more(path, new, cursor)
    size = piece.cursor.offset if piece.cursor else before.size
    progress = Progress(
        stamp,
        size,
        zlib.crc32(new[: size - before.size], before.checksum),
        zlib.crc32(data[: size - start][-_WINDOW:]),
        unchecked=not check_all,
    )
    return _change(replace(record, error=None), progress, piece, still, from_top=False)


def _from_top(
    record: FileRecord,
    before: Progress,
    stamp: list[int],
    still: bool,
    stored: Stored,
    conventions: Conventions,
) -> Change:
    path = Path(record.path)
    data = read_bytes(path)
    earlier = range(record.first_generation, record.generation)
    if len(data) >= before.size and zlib.crc32(memoryview(data)[: before.size]) == before.checksum:
        # A log that was rotated may go on under the header of its earlier part.
        header = _last_header(record, stored) if earlier and data.strip() else None
        piece = (
            decode(path, data, conventions)
            if header is None
            else decode_log(header, data, conventions)
        )
        return _whole(record, data, piece, stamp, still)
    old = stored(record, record.last_generation)
    was_log = is_log(record, old)
    piece = decode_log(old, data, conventions) if was_log else decode(path, data, conventions)
    new = piece.whole()
    if extends(old, new):  # Keeping every draft would cost the square of the file's size.
        return _whole(record, data, piece, stamp, still)
    record = replace(record, generation=record.generation + 1)
    if was_log:
        aside = set_aside_part(path, before.size, before.checksum, conventions)
        if continues(aside or old, new, aside is not None):
            return replace(_whole(record, data, piece, stamp, still), completed=aside)
        if earlier and continues(stored(record, earlier), new, set_aside=False):
            return replace(_whole(record, data, piece, stamp, still), corrects=True)
    return _whole(replace(record, first_generation=record.generation), data, piece, stamp, still)


def _last_header(record: FileRecord, stored: Stored) -> Table | None:
    """The newest part of a rotated log that the store has records of."""
    newest_first = range(record.generation, record.first_generation - 1, -1)
    parts = (stored(record, range(number, number + 1)) for number in newest_first)
    return next(filter(len, parts), None)


def _whole(record: FileRecord, data: bytes, piece: Piece, stamp: list[int], still: bool) -> Change:
    size = piece.cursor.offset if piece.cursor else len(data)
    read = memoryview(data)[:size]
    progress = Progress(stamp, size, zlib.crc32(read), zlib.crc32(read[-_WINDOW:]))
    return _change(recognised(record, piece.whole()), progress, piece, still, from_top=True)


def _change(
    record: FileRecord, progress: Progress, piece: Piece, still: bool, from_top: bool
) -> Change:
    waiting = piece.tail is not None and not still
    cursor = asdict(piece.cursor) if piece.cursor else None
    record = replace(record, progress=asdict(replace(progress, cursor=cursor, waiting=waiting)))
    return Change(record, piece.table, None if waiting else piece.tail, from_top)


def _with_fitting_flags(record: FileRecord, table: Table) -> FileRecord:
    flags = statement(record, "flags")
    if flags and not are_meant_for(table, flags, statement(record, "file")):
        return stating(record, "flags", NO_CORRECTIONS)
    return record


def recognised(record: FileRecord, table: Table) -> FileRecord:
    record = replace(_with_fitting_flags(record, table), passed_over=False)
    table = table.corrected(corrections_of(record))
    if table.conventions.corrections.kind == IGNORE:
        error = f"{record.path}: {why_unclaimed(record, table)}"
        return replace(record, format=None, home=None, label=None, error=error, passed_over=True)
    format = recognise(table)
    if format is None:
        return replace(record, format=None, home=None, label=None, error=str(unrecognised(table)))
    home = format.home(table.path)
    return replace(record, format=format.name, home=str(home), label=format.label(home), error=None)


def _checksum(path: Path, size: int) -> int:
    checksum, block = 0, 8 << 20
    for offset in range(0, size, block):
        checksum = zlib.crc32(read_bytes(path, offset, min(block, size - offset)), checksum)
    return checksum


# Read a file again whose copy in the store is damaged. The damaged chunks are kept, set aside.


def read_again(
    store: Engine, record: FileRecord, stamp: list[int], still: bool, conventions: Conventions
) -> Change:
    with reading(store) as connection:
        damaged = chunks.damaged_among(connection, record.id, record.first_generation)
    numbers = tuple(chunk.id for chunk in damaged)
    sound = partial(_sound, store, numbers)
    change = read_change(record, stamp, still, True, sound, conventions, afresh=True)
    if not damaged:  # Another process was quicker.
        return change
    # A log that was rotated holds only its newest generation.
    counting = range(change.record.first_generation, change.record.generation)
    if change.completed is not None:
        counting = counting[:-1]
    note = "its copy in the store was damaged, so it was read again."
    if lost := sum(chunk.records for chunk in damaged if chunk.generation in counting):
        note += f" Left out, as the file no longer has them: {counted(lost, 'earlier record')}."
    progress = {**change.record.progress, "mended": f"{note} Check the store's disk."}
    return replace(change, record=replace(change.record, progress=progress), set_aside=numbers)


def _sound(store: Engine, without: tuple[int, ...], record: FileRecord, which: range) -> Table:
    with reading(store) as connection:
        return chunks.load(connection, record.id, Path(record.path), which, without=without)
