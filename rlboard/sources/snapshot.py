"""One project at one moment, as questions see it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Engine

from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Kind, distinct_names
from db.readers.registry import format_named
from db.store.files import FileRecord, list_files, load_tables
from db.store.projects import Project
from rlboard.memo import Memo
from rlboard.questions.base import Entry, Question

T = TypeVar("T")


class Snapshot:
    """Implements `ProjectData`. `databases` are datasets that are queried and never stored."""

    def __init__(
        self,
        store: Engine,
        project: Project,
        memo: Memo,
        databases: Sequence[tuple[Entry, Dataset]] = (),
    ) -> None:
        self._store, self._project, self._memo = store, project, memo
        self._files = list_files(store, project.id)
        self._records = _by_dataset(self._files)
        self._listing = _digest(f"{r.path} {r.format} {r.error}" for r in self._files)
        self._databases = dict(databases)
        every = sorted([*self._records, *self._databases], key=lambda entry: entry.name)
        self._entries = {(entry.kind, entry.name): entry for entry in every}

    def entries(self, kind: Kind) -> Sequence[Entry]:
        return [entry for entry in self._entries.values() if entry.kind == kind]

    def entry(self, kind: Kind, name: str) -> Entry:
        if (kind, name) not in self._entries:
            raise InputError(f"The project {self._project.name} holds nothing called {name!r}.")
        return self._entries[kind, name]

    def dataset(self, entry: Entry) -> Dataset:
        if entry in self._databases:
            return self._databases[entry]
        tables = load_tables(self._store, self._records[entry])
        return Dataset(format_named(entry.format), Path(entry.home), entry.name, tables)

    def remember(self, key: Hashable, entries: Sequence[Entry], compute: Callable[[], T]) -> T:
        homes = tuple(entry.home for entry in entries)
        return self._memo.get((self._project.id, key, homes), _version(entries), compute)

    def ask(self, question: Question[T]) -> T:
        return self._memo.get(*self.recipe(question))

    def table(self, record: FileRecord) -> Table:
        return load_tables(self._store, [record])[0]

    def files(self) -> Sequence[FileRecord]:
        return self._files

    def recipe(self, question: Question[T]) -> tuple[Hashable, str, Callable[[], T]]:
        """The cache key of an answer, the version of the data behind it, and how to get it."""
        return (self._project.id, question), self._version(question), lambda: question.answer(self)

    def _version(self, question: Question[Any]) -> str:
        version = _version(filter(question.reads, self._entries.values()))
        return version if question.kind else f"{version}.{self._listing}"


def _by_dataset(files: Sequence[FileRecord]) -> dict[Entry, list[FileRecord]]:
    groups: dict[Kind, dict[Path, list[FileRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in files:
        if record.format and record.home:
            groups[format_named(record.format).kind][Path(record.home)].append(record)
    datasets = {}
    for kind, homes in groups.items():
        names = distinct_names({home: str(records[0].label) for home, records in homes.items()})
        for home, records in homes.items():
            # A file taken out of a folder stops counting; a dataset that vanishes whole is kept.
            live = [record for record in records if not record.gone] or records
            version = _digest(f"{record.id}.{record.revision}" for record in live)
            modified = max(record.modified for record in live)
            entry = Entry(names[home], kind, str(live[0].format), str(home), version, modified)
            datasets[entry] = sorted(live, key=lambda record: Path(record.path))
    return datasets


def _version(entries: Iterable[Entry]) -> str:
    return _digest(f"{entry.name}:{entry.version}" for entry in entries)


def _digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()
