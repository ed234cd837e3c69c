"""A user's changes to what a project holds: names, columns and removal. No file is touched."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, delete

from db.decoding.conventions import UNSTATED
from db.decoding.disk import unreadable
from db.decoding.table import Table
from db.errors import InputError, NotFound
from db.ingest.changes import Progress, is_unclaimed, read_change, recognised, stamp_of, unclaimed
from db.ingest.posted import UPLOADED, has_no_file
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.dataset import Dataset, Format
from db.readers.registry import claim
from db.store.chunks import load as load_chunks
from db.store.connect import writing
from db.store.files import RENAMES, Change, FileRecord, apply, files_at, load_table
from db.store.projects import ProjectRecord, followed, touch
from db.store.schema import batches, chunks, derived, files


def map_battles(store: Engine, project: ProjectRecord, path: str, columns: Columns) -> None:
    """Keep `columns` for a file, if they give any battle."""
    _map(store, project, path, BATTLE_TABLE, asdict(columns), lambda data: data.read(columns))


def map_names(
    store: Engine, project: ProjectRecord, path: str, format: Format, renames: Mapping[str, str]
) -> None:
    """Read a file as `format`, with some columns under the names that it knows."""
    _map(store, project, path, format, {RENAMES: dict(renames)}, Dataset.read)


def forget_mapping(store: Engine, project: ProjectRecord, path: str) -> None:
    """A file that only the mapping brought into the store leaves it again."""
    is_named = Path(path) in followed(store, project)
    with _editing(store, project, path) as (connection, (record, *_)):
        record = replace(record, mapping=None)
        table = load_table(connection, record)
        is_only_copy = has_no_file(record) or record.gone or record.generation > 0
        if is_named or is_only_copy or claim(table):
            apply(connection, Change(recognised(record, table)))
        else:
            _empty(connection, record)
            bare = replace(record, format=None, home=None, label=None)
            apply(
                connection, unclaimed(bare, Progress(decoding=Progress(**record.progress).decoding))
            )


def stored_columns(mapping: Mapping[str, Any] | None) -> Columns:
    given = dict(mapping or {})
    if given.get("scores"):
        given["scores"] = tuple(given["scores"])
    return Columns(**given)


def rename(store: Engine, project: ProjectRecord, home: str, name: str) -> None:
    """An empty name goes back to the file's own."""
    with _editing(store, project, home) as (connection, records):
        for record in records:
            apply(connection, Change(replace(record, alias=" ".join(name.split()) or None)))


def remove(store: Engine, project: ProjectRecord, home: str) -> None:
    """Delete what was read. A file on disk leaves a mark, so that it is not read again."""
    with _editing(store, project, home) as (connection, records):
        for record in records:
            _empty(connection, record)
            if has_no_file(record):
                _forget(connection, record)
            else:
                mark = FileRecord(project.id, record.path, record.id, record.revision, home=home)
                apply(connection, Change(replace(mark, removed=True)))


def restore(store: Engine, project: ProjectRecord, home: str) -> None:
    """Have the files that were removed read again."""
    with _editing(store, project, home) as (connection, records):
        for record in records:
            if record.removed:
                _forget(connection, record)


def _empty(connection: Connection, record: FileRecord) -> None:
    for table in (chunks, derived):
        connection.execute(delete(table).where(table.c.file_id == record.id))


def _forget(connection: Connection, record: FileRecord) -> None:
    connection.execute(delete(files).where(files.c.id == record.id))
    if record.path.startswith(UPLOADED):  # So that it can be uploaded again.
        same = batches.c.key == str(Path(record.path).parent)
        connection.execute(delete(batches).where(same, batches.c.project_id == record.project_id))
    touch(connection, record.project_id)


def _map(
    store: Engine,
    project: ProjectRecord,
    path: str,
    format: Format,
    mapping: Mapping[str, Any],
    try_reading: Callable[[Dataset], object],
) -> None:
    with _editing(store, project, path) as (connection, (record, *_)):
        label, is_unread = format.label(Path(path)), is_unclaimed(record)
        record = replace(record, format=format.name, home=path, label=label, mapping=mapping)
        if is_unread:
            record = apply(connection, _read_whole(connection, record)) or record
        table = load_table(connection, record)
        if not len(table):
            raise InputError(f"{path}: it holds no records.")
        try_reading(Dataset(format, Path(path), label, (table,)))
        apply(connection, Change(replace(record, error=None, passed_over=False)))


def _read_whole(connection: Connection, record: FileRecord) -> Change:
    path = Path(record.path)
    try:
        stamp = stamp_of(path, path.stat())
    except OSError as error:
        raise unreadable(path, error) from None

    def stored(record: FileRecord, which: range) -> Table:
        return load_chunks(connection, record.id, path, which)

    return read_change(record, stamp, True, True, stored, UNSTATED, afresh=True)


@contextmanager
def _editing(
    store: Engine, project: ProjectRecord, home: str
) -> Iterator[tuple[Connection, list[FileRecord]]]:
    with writing(store, lock=project.id) as connection:
        records = files_at(connection, project.id, home)
        if not records:
            raise NotFound(f"{home} is not among the files of the project {project.name}.")
        yield connection, records
