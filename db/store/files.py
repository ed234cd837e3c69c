"""What the store knows of each file, and the one transaction that changes it."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, insert, select, update

from db.decoding.table import Table
from db.errors import DamagedCopy, StoreError
from db.store import chunks
from db.store.connect import damaged, reading, writing
from db.store.projects import touch
from db.store.schema import files, projects
from db.store.statements import corrections_of

_MOST_BY_ID = 900


@dataclass(frozen=True)
class FileRecord:
    project_id: int
    path: str
    #: Both are 0 until the record is first saved.
    id: int = 0
    revision: int = 0
    #: The format's name, and the dataset the file belongs to; None if no format matched.
    format: str | None = None
    home: str | None = None
    label: str | None = None
    #: What the user has said of it: see `db.store.statements` and `ArenaSettings`.
    mapping: Mapping[str, Any] | None = None
    #: A change that is not an append starts a generation. Those before the first are superseded.
    generation: int = 0
    first_generation: int = 0
    modified: float = 0.0
    #: How far the file has been read; see `db.ingest.changes`.
    progress: Mapping[str, Any] = field(default_factory=dict)
    #: Why the file cannot be read now. What was read before stays.
    error: str | None = None
    #: It was only found in a folder and holds no data, so `error` is no cause for a warning.
    passed_over: bool = False
    gone: bool = False
    #: The name that the user gave its dataset.
    alias: str | None = None
    #: The user took it out of the project, so it is not read again.
    removed: bool = False
    #: What the ids of its dataset are made from in place of `home`, once files have moved.
    known_as: Sequence[str] | None = None
    #: The path that it had before its last move.
    moved_from: str | None = None

    @property
    def last_generation(self) -> range:
        return range(self.generation, self.generation + 1)

    def kept(self, key: str) -> Any:
        """What `mapping` holds under a key, or an empty dict."""
        return (self.mapping or {}).get(key) or {}

    def keeping(self, key: str, value: object) -> "FileRecord":
        """With this under a key of `mapping`. An empty value takes the key away."""
        mapping = {name: own for name, own in (self.mapping or {}).items() if name != key}
        if value:
            mapping[key] = value
        return replace(self, mapping=mapping or None)


def identities(records: Sequence[FileRecord]) -> Sequence[str]:
    """Those of the dataset with these files. Any after the first were other datasets' before."""
    oldest = min(records, key=attrgetter("id"))
    return oldest.known_as or [str(oldest.home)]


@dataclass(frozen=True)
class Change:
    record: FileRecord
    #: Records to add to the record's generation, and the unsettled ones that follow them.
    table: Table | None = None
    tail: Table | None = None
    #: `table` starts at the top of the file, so it stands in for the generation's chunks.
    from_top: bool = False
    #: The whole of the generation before, as found in the file it was rotated to.
    completed: Table | None = None
    #: The generation before is superseded, while those that it continued still count.
    corrects: bool = False
    #: What the generation held is superseded, and not dropped.
    keeps_old: bool = False
    #: The ids of damaged chunks, which stop counting.
    set_aside: tuple[int, ...] = ()
    #: Records between `table` and `tail`, which would take too much memory unpacked.
    more: list[chunks.Packed] = field(default_factory=list)


def list_files(
    store: Engine, project_id: int, known: Sequence[FileRecord] = ()
) -> list[FileRecord]:
    """In order of path. Those `known` that have not changed are not loaded again."""
    query = select(files).where(files.c.project_id == project_id)
    same = {(record.id, record.revision): record for record in known}
    records: list[FileRecord] = []
    with reading(store) as connection:
        if same:
            now = connection.execute(query.with_only_columns(files.c.id, files.c.revision)).all()
            if len(changed := [key[0] for key in now if key not in same]) < _MOST_BY_ID:
                records = [same[key] for key in map(tuple, now) if key in same]
                query = query.where(files.c.id.in_(changed))
        try:
            records += (FileRecord(**row) for row in connection.execute(query).mappings())
        except json.JSONDecodeError as error:
            raise damaged(store, "its list of files cannot be read") from error
    return sorted(records, key=attrgetter("path"))


def load_generations(store: Engine, record: FileRecord, which: range) -> Table:
    with reading(store) as connection:
        return chunks.load(connection, record.id, Path(record.path), which)


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases the stand-ins for undecodable bytes."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def load_tables(
    store: Engine, records: Sequence[FileRecord], loaded: chunks.Loaded | None = None
) -> tuple[Table, ...]:
    """A damaged copy is marked as such, so that whoever follows its file reads that again."""
    try:
        with reading(store) as connection:
            return tuple(load_table(connection, record, loaded) for record in records)
    except DamagedCopy as error:
        with suppress(StoreError):  # A store that takes no mark would take no new copy either.
            _mark_damaged(store, records[0].project_id, error)
        raise


def count_records(store: Engine, records: Sequence[FileRecord]) -> list[int]:
    with reading(store) as connection:
        return [chunks.count_records(connection, record.id) for record in records]


def _mark_damaged(store: Engine, project_id: int, error: DamagedCopy) -> None:
    with writing(store, lock=project_id) as connection:
        record = find_file(connection, project_id, str(error.path))
        if record and not record.progress.get("damaged"):
            progress = {**record.progress, "damaged": True, "stamp": None}
            marked = replace(record, progress=progress, error=str(error), passed_over=False)
            apply(connection, Change(marked))


def load_table(
    connection: Connection, record: FileRecord, loaded: chunks.Loaded | None = None
) -> Table:
    table = chunks.load(connection, record.id, Path(record.path), loaded=loaded)
    if note := record.progress.get("mended"):
        table = replace(table, notes=(*table.notes, note))
    return table.corrected(corrections_of(record))


def files_at(connection: Connection, project_id: int, home: str) -> list[FileRecord]:
    """The files of the dataset at `home`, or the one file with that path."""
    there = (files.c.home == home) | (files.c.path == home)
    rows = connection.execute(select(files).where(files.c.project_id == project_id, there))
    return [FileRecord(**row) for row in rows.mappings()]


def find_file(connection: Connection, project_id: int, path: str) -> FileRecord | None:
    same = select(files).filter_by(project_id=project_id, path=path)
    row = connection.execute(same).mappings().first()
    return FileRecord(**row) if row else None


def save(store: Engine, change: Change) -> FileRecord | None:
    """Commit chunks and offset together. None if another process saved or pruned it first."""
    project = select(projects.c.id).where(projects.c.id == change.record.project_id)
    with writing(store, lock=change.record.project_id) as connection:
        return None if connection.scalar(project) is None else apply(connection, change)


def apply(connection: Connection, change: Change) -> FileRecord | None:
    """As `save`, in a transaction that already holds the project's lock."""
    record = _claim(connection, change.record)
    if record is None:
        return None
    if change.set_aside:
        chunks.set_aside(connection, change.set_aside, record.first_generation)
    if change.keeps_old:
        chunks.supersede(connection, record.id, record.generation, record.first_generation)
    if change.corrects:
        chunks.supersede(connection, record.id, record.generation - 1, record.first_generation)
    if change.completed is not None:
        earlier = (connection, record.id, record.generation - 1)
        chunks.drop(*earlier, only_tail=False)
        chunks.add(*earlier, change.completed, tail=False)
    if change.table is not None:
        place = (connection, record.id, record.generation)
        chunks.drop(*place, only_tail=not change.from_top)
        if change.from_top or len(change.table) or change.table.skipped:
            chunks.add(*place, change.table, tail=False)
            chunks.compact(*place, Path(record.path))
        chunks.add(*place, change.more, tail=False)
        if change.tail is not None:
            chunks.add(*place, change.tail, tail=True)
    touch(connection, record.project_id)
    return record


def _claim(connection: Connection, record: FileRecord) -> FileRecord | None:
    same = (files.c.project_id == record.project_id) & (files.c.path == record.path)
    if (connection.scalar(select(files.c.revision).where(same)) or 0) != record.revision:
        return None
    error, label = (text and storable(text) for text in (record.error, record.label))
    record = replace(record, error=error, label=label)
    values = asdict(record) | {"revision": record.revision + 1}
    del values["id"]
    statement = update(files).where(same) if record.revision else insert(files)
    file_id = connection.execute(statement.values(values).returning(files.c.id)).scalar_one()
    return replace(record, id=file_id, revision=record.revision + 1)
