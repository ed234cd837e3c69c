"""A project in the store: its datasets at one moment, and the layer that is derived from them."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, count
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine

from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.table import Table
from db.errors import DamagedCopy, StoreError
from db.ingest.changes import first_records, is_unclaimed
from db.ingest.tidying import drop_repeated_histories, merge_small_chunks
from db.readers.dataset import (
    SETTINGS,
    Dataset,
    Format,
    Kind,
    distinct_names,
    is_upload,
    long_name,
    models_among,
)
from db.readers.files import dataset_of, settings_for
from db.readers.jobs import Job, jobs_of
from db.readers.registry import format_named
from db.readers.runs.trainers import TRAINER_STATE
from db.store import derived
from db.store.alerts import AlertHistory, load_history, update_history
from db.store.chunks import Loaded
from db.store.files import FileRecord, count_records, identities, list_files, load_tables
from db.store.projects import ProjectRecord, followed
from db.store.scanning import StoredStretch, stretches
from rlboard.engine.cache import Cache, at_once
from rlboard.engine.project import Entry, Project, digest, from_json, outdate, to_json
from rlboard.engine.workers import give_way
from rlboard.layout import code_version

T = TypeVar("T")

#: A dataset that changed within this time is growing, so what is derived from it is saved later.
SETTLE_SECONDS = 30.0
#: An evaluation may take this long over one item, so until then more results may come.
PAUSE_SECONDS = 300.0

#: What decides the datasets that some files form, their names, and what users have said of them.
_place = attrgetter(
    "id", "format", "home", "label", "alias", "gone", "removed", "error", "known_as", "mapping"
)


@dataclass(frozen=True)
class _Files:
    """Those behind a `Dataset`."""

    tables: list[FileRecord]
    settings: list[FileRecord]
    #: Which of its logs each file belongs to, by id.
    job: Job[int]


@dataclass
class Growth:
    """What one process has seen of a project's datasets growing."""

    #: By home, when the dataset last changed after it had first been seen.
    changed: dict[str, float] = field(default_factory=dict)
    #: By home and name, the job that saves what was derived while it grew.
    unsaved: dict[tuple[str, str], Callable[[], None]] = field(default_factory=dict)
    #: By home, the datasets for which an answer has counted on more to come.
    awaited: dict[str, Entry] = field(default_factory=dict)

    #: The homes of the datasets that have grown since their small chunks were last merged.
    scattered: set[str] = field(default_factory=set)
    #: By home, the dates of a Trainer's checkpoints when their repeats were last dropped.
    checkpoints: dict[str, list[float]] = field(default_factory=dict)

    def is_growing(self, home: str, within: float | None = None) -> bool:
        silence = time.monotonic() - self.changed.get(home, -inf)
        return silence < (SETTLE_SECONDS if within is None else within)


class StoredProject(Project):
    def __init__(
        self,
        store: Engine,
        record: ProjectRecord,
        cache: Cache,
        scope: Hashable = None,
        databases: Sequence[tuple[Entry, Dataset]] = (),
        before: "StoredProject | None" = None,
        conventions: Conventions = UNSTATED,
    ) -> None:
        """`databases` are queried and never stored. What is as it was `before` is not made anew."""
        super().__init__(record.name, dict(databases), cache, (scope, record.id))
        self._store, self._record, self._revision = store, record, str(record.revision)
        self._conventions = conventions
        before = before if before and before._record.id == record.id else None
        self.growth: Growth = before.growth if before else Growth()
        self._files: list[FileRecord] = list_files(
            store, record.id, before._files if before else ()
        )
        self._stored: dict[Entry, _Files]
        self._named: set[str] = set(map(str, followed(store, record)))
        is_placed = before and list(map(_place, self._files)) == list(map(_place, before._files))
        if before and is_placed and self._named == before._named:
            newer = zip(before._files, self._files, strict=True)
            grown = {new.id: new for old, new in newer if new is not old}
            self._stored = dict(_grown(*pair, grown) for pair in before._stored.items())
            self._listing = before._listing
        else:
            self._stored, self._listing = (
                _by_dataset(self._files, self._named),
                digest(*map(_place, self._files), *sorted(self._named)),
            )
        self._list(sorted([*self._stored, *self._datasets], key=attrgetter("name")))
        # While files are first read, a dataset also changes as its old files come in.
        oldest = time.time() - PAUSE_SECONDS if before and not before.complete else -inf
        for key, last in before._by_name.items() if before else ():
            modified = self._by_name.get(key, last).modified
            if modified != last.modified and modified > oldest:
                self.growth.changed[last.home] = time.monotonic()
                self.growth.scattered.add(last.home)

    def dataset(self, entry: Entry) -> Dataset:
        if (files := self._stored.get(entry)) is None:
            return super().dataset(entry)
        # Of a dataset that grows, the chunks stay in the cache, so that only new ones are loaded.
        loaded = Loaded(None)
        if self.growth.is_growing(entry.home):
            kept = self.cache.peek(self._key("chunks", [entry]))
            loaded = Loaded(kept.value if kept else None)
        tables = tuple(map(self._under_settings, load_tables(self._store, files.tables, loaded)))
        self.forget("chunks", entry)
        if self.growth.is_growing(entry.home):
            self.remember("chunks", [entry], lambda: loaded.now)
        settings = load_tables(self._store, files.settings) if files.settings else ()
        by_id = {record.id: table for record, table in zip(files.tables, tables, strict=True)}
        give_way()
        return dataset_of(files.job, entry.name, settings, by_id.get)

    def _under_settings(self, table: Table) -> Table:
        return table.under(self._conventions.stating(table.conventions.corrections))

    def paths(self, entry: Entry) -> Sequence[Path]:
        files = self._stored.get(entry)
        return [Path(record.path) for record in files.tables] if files else super().paths(entry)

    def sizes(self, entry: Entry) -> Sequence[int]:
        files = self._stored.get(entry)
        return count_records(self._store, files.tables) if files else super().sizes(entry)

    def stretches(self, entry: Entry) -> Sequence[StoredStretch]:
        def listed(
            last: dict[object, list[StoredStretch]] | None,
        ) -> dict[object, list[StoredStretch]]:
            return {
                (key := (file.id, file.revision)): (last or {}).get(key)
                or stretches(self._store, file, self._conventions)
                for file in sorted(self._stored[entry].tables, key=attrgetter("id"))
            }

        by_file = self.carry("stretches", entry, listed) if entry in self._stored else {}
        return [stretch for own in by_file.values() for stretch in own]

    def is_growing(self, entry: Entry) -> bool:
        if is_upload(Path(entry.home)) or not self.growth.is_growing(entry.home, PAUSE_SECONDS):
            return False
        self.growth.awaited[entry.home] = entry
        return True

    def expect_more_of_recent_files(self) -> None:
        """Count what was written lately as growing, though this process did not see it grow."""
        for entry in self._stored:
            age = max(0.0, time.time() - entry.modified)
            self.growth.changed.setdefault(entry.home, time.monotonic() - age)

    def followed(self) -> Sequence[str]:
        return sorted(self._named)

    def files(self) -> Sequence[FileRecord]:
        return self._files

    def table(self, record: FileRecord) -> Table:
        if is_unclaimed(record):
            return first_records(record)
        return self._under_settings(load_tables(self._store, [record])[0])

    def history(self) -> AlertHistory:
        with at_once(False):
            load = partial(load_history, self._store, self._record)
            return self.cache.get((self._scope, "history"), self._revision, load)

    def update_history(self, step: Callable[[AlertHistory], AlertHistory]) -> AlertHistory:
        return update_history(self._store, self._record, step)

    def derived(
        self,
        entry: Entry,
        name: str,
        kind: type[T],
        compute: Callable[[], T],
        blobs: Callable[[], Mapping[str, bytes]] = dict,
    ) -> T:
        def save(value: T) -> None:
            with suppress(ValueError, StoreError):  # Not all text is JSON. It is only a shortcut.
                written = to_json(value, kind)
                if from_json(kind, written) == value:  # A NaN would come back as None.
                    self.save_blobs(entry, {name: written, **blobs()})

        def load() -> T:
            if (blob := self.load_blob(entry, name)) is not None:
                return from_json(kind, blob)  # type: ignore[no-any-return]
            value = compute()
            if self.growth.is_growing(entry.home):
                self.growth.unsaved[entry.home, name] = partial(save, value)
            else:
                self.growth.unsaved.pop((entry.home, name), None)
                save(value)
            return value

        return super().derived(entry, name, kind, load if entry in self._stored else compute)

    def save_settled(self) -> None:
        """Have a worker save what was derived from datasets that have since stopped growing."""
        for home in list(self.growth.awaited):
            if not self.growth.is_growing(home, PAUSE_SECONDS):
                outdate(self.growth.awaited.pop(home))
        for key in list(self.growth.unsaved):
            if not self.growth.is_growing(key[0]) and (job := self.growth.unsaved.pop(key, None)):
                self.cache.workers.submit((self._scope, "saving"), key, job, rests=True)

    def tidy(self) -> None:
        """Merge the pieces of the logs that are now still, and drop what checkpoints repeat."""
        jobs: list[tuple[Callable[[Engine, int, str], None], str]] = []
        for home in list(self.growth.scattered):
            if not self.growth.is_growing(home, PAUSE_SECONDS):
                self.growth.scattered.discard(home)
                jobs += ((merge_small_chunks, own) for own in self._homes_in(home))
        for home, dates in self._checkpoints.items():
            if len(dates) > 1 and self.growth.checkpoints.get(home) != dates:
                self.growth.checkpoints[home] = dates
                jobs.append((drop_repeated_histories, home))
        for job, home in jobs:
            with suppress(DamagedCopy, StoreError):  # It then only takes more space.
                job(self._store, self._record.id, home)

    def _homes_in(self, home: str) -> set[str]:
        """A run's folder holds several logs, each with a home of its own."""
        own = (files for entry, files in self._stored.items() if entry.home == home)
        return {str(record.home) for files in own for record in files.tables}

    @cached_property
    def _checkpoints(self) -> dict[str, list[float]]:
        dates = defaultdict(list)
        for record in self._files:
            if record.format == TRAINER_STATE.name:
                dates[str(record.home)].append(record.modified)
        return dates

    def load_blob(self, entry: Entry, name: str) -> bytes | None:
        if entry not in self._stored:
            return None
        return derived.load(self._store, self._stored[entry].tables[0], self._stamp(entry), name)

    def save_blobs(self, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        if entry in self._stored:
            with suppress(StoreError):  # A store that is full or read-only still answers.
                derived.save(self._store, self._stored[entry].tables, self._stamp(entry), blobs)

    def _stamp(self, entry: Entry) -> str:
        options = (self._conventions.decimal, self._conventions.day_first)
        copies = [log.has_copy for log in self._stored[entry].job.logs]
        return digest(entry.name, entry.version, copies, options, code_version())


def _grown(entry: Entry, files: _Files, grown: Mapping[int, FileRecord]) -> tuple[Entry, _Files]:
    if not any(record.id in grown for record in (*files.tables, *files.settings)):
        return entry, files
    tables, settings = ([grown.get(r.id, r) for r in rs] for rs in (files.tables, files.settings))
    version, modified = _version(tables + settings), max(record.modified for record in tables)
    return replace(entry, version=version, modified=modified), _Files(tables, settings, files.job)


def _version(files: Sequence[FileRecord]) -> str:
    return digest(*(f"{record.id}.{record.revision}" for record in files))


def _by_dataset(files: Sequence[FileRecord], named: set[str]) -> dict[Entry, _Files]:
    ever = {Path(r.path): r for r in files if r.format == SETTINGS.name}
    settings = {path: record for path, record in ever.items() if not record.gone}
    groups: dict[tuple[Format, Path], list[int]] = defaultdict(list)
    by_id, alone, models = {r.id: r for r in files}, set[Path](), models_among(settings)
    models_ever = models_among(ever)
    # A file that appears later must not bring back part of a dataset that was removed.
    removed = {record.home for record in files if record.removed}
    for record in files:
        if record.format not in (None, SETTINGS.name) and record.home not in (None, *removed):
            groups[format_named(str(record.format)), Path(str(record.home))].append(record.id)
            if record.path in named:
                alone.add(Path(str(record.home)))
    homes = {
        job: {home: [by_id[i] for i in ids] for log in job.logs for home, ids in log.files.items()}
        for job in jobs_of(groups, alone)
    }
    labels: dict[Kind, dict[Path, str]] = defaultdict(dict)
    for job, parts in homes.items():
        aliases = (r.alias for records in parts.values() for r in records if r.alias)
        labels[job.kind][job.place] = next(aliases, _label(job, parts))
    arrivals = {job.place: min(r.id for rs in p.values() for r in rs) for job, p in homes.items()}
    labels = {kind: _numbering_uploads(of_kind, arrivals) for kind, of_kind in labels.items()}
    names = {kind: distinct_names(of_kind) for kind, of_kind in labels.items()}
    datasets = {}
    for job, parts in homes.items():
        live = [record for records in parts.values() for record in _counting(records)]
        # A run that was deleted keeps the settings that were deleted with it.
        near = (ever, models_ever) if all(record.gone for record in live) else (settings, models)
        beside = settings_for(job, (Path(r.path) for r in live), *near)
        known_as = {
            str(home): tuple(identities(records))
            for home, records in parts.items()
            if any(record.known_as for record in records)
        }
        kind = job.kind
        own = dict.fromkeys((_label(job, parts), labels[kind][job.place]))
        entry = Entry(
            names[kind][job.place],
            kind,
            job.format.name,
            str(job.home),
            _version(live + beside),
            max(record.modified for record in live),
            (*(long_name(job.place, label) for label in own), *_former_names(job, known_as)),
            min(record.id for records in parts.values() for record in records),
            tuple(_alone(*part) for part in parts.items() if len(parts) > 1),
            str(job.owner or ""),
            tuple(known_as.items()),
        )
        datasets[entry] = _Files(live, beside, job)
    return datasets


def _former_names(job: Job[int], known_as: Mapping[str, Sequence[str]]) -> list[str]:
    """The long names that it had before its files moved."""
    homes = [Path(name) for name in known_as.get(str(job.home), ())]
    if job.folder is None:
        return [long_name(home, job.logs[0].format.label(home)) for home in homes]
    depth = len(job.home.parts) - len(job.folder.parts)
    return [Path(*home.parts[: len(home.parts) - depth]).as_posix() for home in homes]


def _numbering_uploads(labels: Mapping[Path, str], arrivals: Mapping[Path, int]) -> dict[Path, str]:
    """Namesakes are told apart by their folders, but an upload's folder is a hash."""
    uploads = sorted(filter(is_upload, labels), key=arrivals.__getitem__)
    numbered = {home: label for home, label in labels.items() if not is_upload(home)}
    for home in uploads:
        taken, names = set(numbered.values()), (f"{labels[home]} ({n})" for n in count(2))
        numbered[home] = next(name for name in chain([labels[home]], names) if name not in taken)
    return numbered


def _label(job: Job[int], parts: Mapping[Path, list[FileRecord]]) -> str:
    return job.folder.name if job.folder else str(parts[job.home][0].label)


def _counting(records: list[FileRecord]) -> list[FileRecord]:
    """A file taken out of a folder stops counting; a log that vanishes whole is kept."""
    return sorted([r for r in records if not r.gone] or records, key=lambda r: Path(r.path))


def _alone(home: Path, records: list[FileRecord]) -> tuple[str, tuple[str, ...]]:
    labels = dict.fromkeys([str(records[0].label), *(r.alias for r in records if r.alias)])
    return str(home), tuple(long_name(home, label) for label in labels)
