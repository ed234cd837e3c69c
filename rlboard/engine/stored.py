"""One project at one moment, as questions see it."""

import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Engine

from db.decoding.table import Table
from db.errors import NotFound
from db.readers.dataset import (
    SETTINGS,
    Dataset,
    Format,
    Kind,
    copies,
    distinct_names,
    long_name,
    settings_of,
)
from db.readers.registry import format_named
from db.store.alerts import AlertHistory, load_history
from db.store.chunks import Recent
from db.store.files import FileRecord, count_records, list_files, load_tables
from db.store.projects import ProjectRecord
from rlboard.engine.cache import Memo
from rlboard.engine.project import Entry, Question
from rlboard.engine.workers import ANSWERING, working

# Changes to a dataset that came to light after its version was last seen to move.
#
# They are facts about a database, so all projects of the process share them.

_by_home: Counter[str] = Counter()
_lock = threading.Lock()


def outdate(entry: Entry) -> None:
    """Every answer that read it is worked out again when next asked for."""
    with _lock:
        _by_home[entry.home] += 1


def corrections_to(entry: Entry) -> int:
    return _by_home[entry.home]


def all_corrections() -> int:
    with _lock:
        return _by_home.total()


T = TypeVar("T")

_MOST_VERSIONS = 2000


@dataclass(frozen=True)
class _Stored:
    """The files behind a `Dataset`."""

    tables: list[FileRecord]
    settings: list[FileRecord]
    has_copy: bool


class StoredProject:
    """Implements `ProjectData`. `databases` are datasets that are queried and never stored."""

    def __init__(
        self,
        store: Engine,
        project: ProjectRecord,
        memo: Memo,
        databases: Sequence[tuple[Entry, Dataset]] = (),
        recent: Recent | None = None,
    ) -> None:
        self._store, self._project, self._memo = store, project, memo
        self._recent = recent
        self._versions: dict[Question[Any], str] = {}
        self._files = list_files(store, project.id)
        self._records = _by_dataset(self._files)
        self._listing = _digest(
            f"{r.path} {r.format} {r.error} {r.alias} {r.removed}" for r in self._files
        )
        self._databases = dict(databases)
        every = sorted([*self._records, *self._databases], key=lambda entry: entry.name)
        self._entries = {(entry.kind, entry.name): entry for entry in every}

    def entries(self, kind: Kind) -> Sequence[Entry]:
        return [entry for entry in self._entries.values() if entry.kind == kind]

    def entry(self, kind: Kind, name: str) -> Entry:
        if (kind, name) not in self._entries:
            raise NotFound(f"The project {self._project.name} holds nothing called {name!r}.")
        return self._entries[kind, name]

    def dataset(self, entry: Entry) -> Dataset:
        if entry in self._databases:
            return self._databases[entry]
        stored = self._records[entry]
        return Dataset(
            format_named(entry.format),
            Path(entry.home),
            entry.name,
            load_tables(self._store, stored.tables, self._recent),
            load_tables(self._store, stored.settings),
            stored.has_copy,
        )

    def sizes(self, entry: Entry) -> Sequence[int]:
        if entry in self._databases:
            return [len(table) for table in self._databases[entry].tables]
        return count_records(self._store, self._records[entry].tables)

    def remember(self, key: Hashable, entries: Sequence[Entry], compute: Callable[[], T]) -> T:
        homes = tuple(entry.home for entry in entries)
        return self._memo.get((self._project.id, key, homes), _version(entries), compute)

    def carry(self, key: Hashable, entry: Entry, step: Callable[[T | None], T]) -> T:
        def compute() -> T:
            kept = self._memo.peek((self._project.id, key, (entry.home,)))
            return step(kept.value if kept else None)

        return self.remember(key, [entry], compute)

    def ask(self, question: Question[T]) -> T:
        return self._memo.get(*self.recipe(question)) if question.kept else self._answer(question)

    def table(self, record: FileRecord) -> Table:
        return load_tables(self._store, [replace(record, mapping=None)])[0]

    def files(self) -> Sequence[FileRecord]:
        return self._files

    def ledger(self) -> AlertHistory:
        return load_history(self._store, self._project)

    def recipe(self, question: Question[T]) -> tuple[Hashable, str, Callable[[], T]]:
        """The cache key of an answer, the version of the data behind it, and how to get it."""
        return (self._project.id, question), self._version(question), lambda: self._answer(question)

    def _answer(self, question: Question[T]) -> T:
        with working(self._project.name, ANSWERING):
            return question.answer(self)

    def _version(self, question: Question[Any]) -> str:
        if (version := self._versions.get(question)) is None:
            if len(self._versions) > _MOST_VERSIONS:
                self._versions.clear()
            version = _version(filter(question.reads, self._entries.values()))
            version += "" if question.kind else f".{self._listing}"
            version += f".{self._project.revision}" if question.reads_ledger else ""
            self._versions[question] = version
        return version


def _by_dataset(files: Sequence[FileRecord]) -> dict[Entry, _Stored]:
    settings = {Path(r.path): r for r in files if r.format == SETTINGS.name and not r.gone}
    groups: dict[tuple[Format, Path], list[FileRecord]] = defaultdict(list)
    # A file that appears later must not bring back part of a dataset that was removed.
    removed = {record.home for record in files if record.removed}
    for record in files:
        if record.format not in (None, SETTINGS.name) and record.home not in (None, *removed):
            groups[format_named(str(record.format)), Path(str(record.home))].append(record)
    twice = copies(groups)
    groups = {key: records for key, records in groups.items() if key not in twice}
    labels: dict[Kind, dict[Path, str]] = defaultdict(dict)
    for (format, home), records in groups.items():
        labels[format.kind][home] = next(
            (r.alias for r in records if r.alias), str(records[0].label)
        )
    names = {kind: distinct_names(of_kind) for kind, of_kind in labels.items()}
    datasets = {}
    for (format, home), records in groups.items():
        # A file taken out of a folder stops counting; a dataset that vanishes whole is kept.
        live = sorted([r for r in records if not r.gone] or records, key=lambda r: Path(r.path))
        beside = settings_of((Path(r.path) for r in live if format.kind == "runs"), settings)
        version = _digest(f"{record.id}.{record.revision}" for record in live + beside)
        modified = max(record.modified for record in live)
        name = names[format.kind][home]
        own = (str(records[0].label), labels[format.kind][home])
        long_names = tuple(long_name(home, label) for label in dict.fromkeys(own))
        arrival = min(record.id for record in records)
        entry = Entry(
            name, format.kind, format.name, str(home), version, modified, long_names, arrival
        )
        datasets[entry] = _Stored(live, beside, has_copy=home in twice.values())
    return datasets


def _version(entries: Iterable[Entry]) -> str:
    return _digest(f"{entry.name}:{entry.version}:{corrections_to(entry)}" for entry in entries)


def _digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()
