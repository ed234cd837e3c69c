"""Find where a project's files have moved to, so that a moved source stays one source.

A file has moved if it is gone from its path, and another path holds what was read from it.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path

from cachetools import LRUCache

from db.decoding import packing
from db.decoding.conventions import Conventions
from db.decoding.decode import read_table
from db.decoding.disk import is_database
from db.decoding.table import Table
from db.errors import InputError
from db.ingest.changes import Progress, Stored, begun_by, extends, follows_on
from db.ingest.rotation import may_be_set_aside
from db.readers.agents import AGENT_DATABASE
from db.readers.dataset import SETTINGS
from db.store.files import FileRecord
from rl_core.curves import names

#: So many bytes are not the same in two logs by chance, whatever they are.
_TELLING_BYTES = 1 << 20
_MOST_LOADED = 500


@dataclass(frozen=True)
class Moves:
    #: Each record that has moved, with its new path.
    paths: Sequence[tuple[FileRecord, str]]
    #: Those that are gone, and need not be looked for among the files that are known by now.
    missing: Sequence[FileRecord]


def find_moves(
    known: Mapping[str, FileRecord],
    changed: Collection[str],
    found: Collection[str],
    stored: Stored,
    conventions: Conventions,
) -> Moves:
    """`found` are the files that are followed now, and `changed` the paths that need a look."""
    now = {path: _status(path) for path in changed}
    fresh = [p for p in changed if now[p] and p in found and not _has_data(known.get(p))]
    held = [known[path] for path in changed if _has_data(known.get(path))]
    replaced = [record for record in held if _is_replaced(record, now[record.path])]
    missing = [r for r in held if _is_missing(r.path) and not r.progress.get("sought")]
    if not (fresh or replaced or missing):
        return Moves((), ())
    search = _Search(known, stored, conventions, [*fresh, *(r.path for r in replaced)])
    looked_at = (r for r in known.values() if r.gone or r.removed or r.path in now)
    gone = [record for record in looked_at if _has_data(record) and _is_missing(record.path)]
    search.by_inode([*gone, *replaced])
    search.by_content(gone, fresh)
    search.among_known(missing, [path for path in found if _has_data(known.get(path))])
    search.with_their_folders([*gone, *replaced])
    search.back_after_rotation()
    moved = [(known[old], new) for old, new in search.moved.items() if new != old]
    return Moves(moved, [r for r in missing if not _status(search.moved.get(r.path, r.path))])


def is_now_below(
    records: Iterable[FileRecord], old: Path, new: Path, stored: Stored, conventions: Conventions
) -> bool:
    """Whether most of the data that was at or below one path is now at or below another."""
    own = [r for r in records if _is_data(r) and not r.gone and Path(r.path).is_relative_to(old)]
    own = own or [r for r in records if _is_data(r) and Path(r.path).is_relative_to(old)]
    search = _Search({}, stored, conventions, [])
    there = sum(search.holds(r, str(new / Path(r.path).relative_to(old))) for r in own[:20])
    return 2 * there > len(own[:20])


class _Search:
    """Each step takes the records and the paths that the earlier ones left."""

    def __init__(
        self,
        known: Mapping[str, FileRecord],
        stored: Stored,
        conventions: Conventions,
        free: Iterable[str],
    ) -> None:
        self._known, self._stored, self._conventions = known, stored, conventions
        #: The paths that no record accounts for.
        self._free = dict.fromkeys(free)
        #: The new path of a record, by its old one.
        self.moved: dict[str, str] = {}
        self._loaded: LRUCache[int, Table] = LRUCache(_MOST_LOADED)
        self._status, self._table = cache(_status), lru_cache(1)(self._read)

    def by_inode(self, records: Sequence[FileRecord]) -> None:
        """A renamed file keeps its inode, but a new file can get that of a deleted one."""
        paths = {status.st_ino: p for p in self._free if (status := self._status(p))}
        for record in self._left(records):
            stamp = record.progress.get("stamp")
            path = paths.get(stamp[2]) if stamp else None
            if path in self._free and self._is_renamed(record, path):
                self._take(record, path)

    def by_content(self, records: Sequence[FileRecord], paths: Sequence[str]) -> None:
        """For a move to another disk, which makes a new file."""
        left = self._left(records)
        pairs = self._alike(left, [path for path in paths if path in self._free] if left else [])
        for record, path in pairs:
            is_open = record.path not in self.moved and path in self._free
            if is_open and (self._is_whole_copy(record, path) or self._is_telling(record)):
                self._take(record, path)

    def among_known(self, records: Sequence[FileRecord], paths: Sequence[str]) -> None:
        """For a copy that was read before its original went.

        Two files that were there together are one only if they are the same to the last byte. Of
        a record that is stored as gone, it is only known that the later files came later.
        """
        left = self._left(records)
        sizes = {record.progress["stamp"][0] for record in left if record.progress.get("stamp")}
        first = min((record.id for record in left if record.gone), default=None)
        near = [
            path
            for path in (paths if left else ())
            if path not in self._free and (status := self._status(path))
            if status.st_size in sizes or (first is not None and self._known[path].id > first)
        ]
        taken = set(self.moved.values())
        for record, path in self._alike(left, near):
            other = self._known[path]
            if record.path in self.moved or path in taken or other.removed:
                continue
            is_later = record.gone and other.id > record.id
            if (is_later or self._is_whole_copy(record, path)) and self._is_telling(record):
                self._take(record, path)
                taken.add(path)

    def with_their_folders(self, records: Sequence[FileRecord]) -> None:
        """Settings, files that were deleted or removed, and those that show too little to tell."""
        folders = dict(filter(None, (_moved_folder(*move) for move in self.moved.items())))
        taken = set(self.moved.values())
        for record in records if folders else ():
            old = next((f for f in Path(record.path).parents if f in folders), None)
            if old is None or record.path in self.moved:
                continue
            path = str(folders[old] / Path(record.path).relative_to(old))
            if path in taken:
                continue
            if self._status(path) is None:
                fits = path not in self._known and _is_missing(record.path)
            elif record.removed or not record.progress.get("size"):
                fits = path in self._free
            else:
                fits = bool(self._alike([record], [path]))
            if fits:
                self._take(record, path)
                taken.add(path)

    def back_after_rotation(self) -> None:
        """A log that was renamed aside has not moved, once its old path goes on from it."""
        for record in self._known.values():
            old = record.moved_from
            if old not in self._free or record.path in self.moved:
                continue
            if may_be_set_aside(Path(record.path), Path(old)) and self._follows_on(record, old):
                self._take(record, old)

    def holds(self, record: FileRecord, path: str) -> bool:
        is_alike = self._status(path) is not None and bool(self._alike([record], [path]))
        return is_alike and (self._is_untouched(record, path) or self._is_telling(record))

    def _left(self, records: Sequence[FileRecord]) -> list[FileRecord]:
        """Many runs have the same settings, so those move only with their folder."""
        return [record for record in records if _is_data(record) and record.path not in self.moved]

    def _take(self, record: FileRecord, path: str) -> None:
        self.moved[record.path] = path
        self._free.pop(path, None)

    def _is_renamed(self, record: FileRecord, path: str) -> bool:
        is_there = not _is_missing(record.path)
        is_aside = is_there and may_be_set_aside(Path(path), Path(record.path))
        if is_aside and self._follows_on(record, record.path) is not False:
            return False
        if record.format == AGENT_DATABASE.name:
            return is_database(Path(path))
        return self.holds(record, path)

    def _follows_on(self, record: FileRecord, path: str) -> bool | None:
        return follows_on(record, self._last(record), Path(path), self._conventions)

    def _alike(
        self, records: Sequence[FileRecord], paths: Sequence[str]
    ) -> list[tuple[FileRecord, str]]:
        """Each path that begins with what was read from a record, the likeliest pairs first."""
        by_name = defaultdict(list)
        for record in records:
            by_name[_name(record.path)].append(record)
        progress = [Progress(**record.progress) for record in records]
        pairs = []
        for path in paths:
            begun = [records[at] for at in begun_by(Path(path), progress)]
            # Packing a file, or writing it anew with more records, changes its bytes.
            near = records if len(records) == 1 else by_name[_name(path)]
            begun = begun or [record for record in near if self._has_records(record, path)]
            pairs += [(record, path) for record in begun]
        return sorted(pairs, key=self._likeness, reverse=True)

    def _likeness(self, pair: tuple[FileRecord, str]) -> tuple[bool, int, bool, int]:
        record, path = pair
        shared, size = _shared_parts(record.path, path), record.progress.get("size", 0)
        return self._is_whole_copy(*pair), shared, self._is_untouched(*pair), size

    def _has_records(self, record: FileRecord, path: str) -> bool:
        status, stamp = self._status(path), record.progress.get("stamp")
        is_same_inode = status and stamp and status.st_ino == stamp[2]
        if not is_same_inode and _name(path) != _name(record.path):
            return False
        if record.format == AGENT_DATABASE.name:  # Nothing of it is stored to compare.
            return self._is_whole_copy(record, path) and is_database(Path(path))
        is_written_whole = not _name(path).endswith((".csv", ".tsv", ".jsonl", ".log", ".out"))
        is_repacked = path.endswith(packing.ENDINGS) or record.path.endswith(packing.ENDINGS)
        is_appended_to = record.progress.get("cursor") is not None
        if not (is_repacked or (is_written_whole and not is_appended_to)):
            return False
        table = self._table(path)
        return table is not None and extends(self._last(record), table)

    def _is_untouched(self, record: FileRecord, path: str) -> bool:
        """Some copies keep only the seconds of a date."""
        status, stamp = self._status(path), record.progress.get("stamp")
        if status is None or not stamp or status.st_size != stamp[0]:
            return False
        return status.st_mtime_ns in (stamp[1], stamp[1] // 10**9 * 10**9)

    def _is_whole_copy(self, record: FileRecord, path: str) -> bool:
        status, stamp = self._status(path), record.progress.get("stamp")
        return status is not None and bool(stamp) and status.st_size == record.progress["stamp"][0]

    def _is_telling(self, record: FileRecord) -> bool:
        """Whether another log would not begin so by chance, as two that score only 0 do."""
        if record.progress.get("size", 0) > _TELLING_BYTES:
            return True
        table = self._last(record)
        clocks = {*names.x_candidates(table.columns), *names.time_columns(table.columns)}
        goal = names.training_reward(table.columns)
        columns = [goal] if goal else [name for name in table.columns if name not in clocks]
        return len(table) > 2 and any(len(table.codes(name)[1]) > 1 for name in columns)

    def _last(self, record: FileRecord) -> Table:
        if record.id not in self._loaded:
            try:
                table = self._stored(record, record.last_generation)
            except InputError:  # Its copy is damaged.
                table = Table(Path(record.path))
            self._loaded[record.id] = table
        return self._loaded[record.id]

    def _read(self, path: str) -> Table | None:
        with suppress(InputError):
            return read_table(Path(path), self._conventions)
        return None


def _status(path: str) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.stat(path) if os.path.isfile(path) else None  # noqa: PTH116
    return None


def _is_missing(path: str) -> bool:
    """A file that cannot be reached may well be there."""
    try:
        os.stat(path)  # noqa: PTH116
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _is_replaced(record: FileRecord, status: os.stat_result | None) -> bool:
    stamp = record.progress.get("stamp")
    return status is not None and stamp is not None and status.st_ino != stamp[2]


def _has_data(record: FileRecord | None) -> bool:
    return record is not None and (record.format is not None or record.removed)


def _is_data(record: FileRecord) -> bool:
    return record.format not in (None, SETTINGS.name)


def _name(path: str) -> str:
    return packing.unpacked_name(Path(path).name)


def _shared_parts(first: str, second: str) -> int:
    """How many of their last parts two paths share."""
    pairs = zip(Path(first).parts[::-1], Path(second).parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _moved_folder(old: str, new: str) -> tuple[Path, Path] | None:
    """The highest folder that a file's move shows to have moved, and where it is now."""
    folders = list(zip(Path(old).parents, Path(new).parents, strict=False))
    shown = folders[: _shared_parts(old, new)]
    return next((pair for pair in reversed(shown) if _is_missing(str(pair[0]))), None)
