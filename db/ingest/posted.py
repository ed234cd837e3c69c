"""Data that is sent to the store and has no file: batches over HTTP, and uploads.

Each stream is a record among the project's files, under a path that no real file can have.
"""

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import time
from typing import Any
from urllib.parse import quote

from sqlalchemy import Connection, Engine, insert, select

from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.decode import decode
from db.decoding.json_text import from_records
from db.decoding.secrets import without_secrets
from db.decoding.settings import OWN_ENDING
from db.decoding.table import Table
from db.errors import Conflict, StoreError
from db.ingest.changes import Progress, recognised
from db.readers.dataset import UPLOADED, Format
from db.store.connect import reading, writing
from db.store.files import Change, FileRecord, apply, find_file
from db.store.projects import ProjectRecord
from db.store.schema import batches, files

POSTED = "posted:"


@dataclass(frozen=True)
class Batch:
    """Records to add to the run, arena or agent called `name`."""

    format: Format
    name: str
    records: Sequence[Mapping[str, Any]]
    #: A run's hyperparameters, which replace those sent before.
    config: Mapping[str, Any] | None = None

    @property
    def path(self) -> Path:
        return Path(f"{POSTED}{self.format.kind}", f"{quote(self.name, safe='')}.jsonl")

    def table(self) -> Table:
        return without_secrets(from_records(self.path, self.records, {"syntax": "posted"}))


def has_no_file(record: FileRecord) -> bool:
    return record.path.startswith((POSTED, UPLOADED))


def post(
    store: Engine, project: ProjectRecord, sent: Sequence[Batch], key: str | None = None
) -> bool:
    """Store all the batches or none. False if `key` shows that they are stored already."""
    tables = [batch.table() for batch in sent]
    with writing(store, lock=project.id) as connection:
        if key is not None and not _is_new(connection, project, key, sent):
            return False
        for batch, table in zip(sent, tables, strict=True):
            if len(table):
                _append(connection, project, batch, table)
            if batch.config is not None:
                path = batch.path.with_name(batch.path.stem + OWN_ENDING)
                _put(connection, project, decode(path, json.dumps(batch.config).encode()).whole())
    return True


def overwrite(store: Engine, project: ProjectRecord, batch: Batch) -> None:
    """The batch takes the place of all that was sent under its name."""
    with writing(store, lock=project.id) as connection:
        record = _named(_stream(connection, project, batch.path), batch)
        progress = {"records": len(batch.records)}
        record = replace(record, removed=False, error=None, progress=progress)
        apply(connection, Change(record, batch.table(), from_top=True))


def upload(
    store: Engine,
    project: ProjectRecord,
    name: str,
    data: bytes,
    conventions: Conventions = UNSTATED,
) -> Table:
    """An upload is known by its content: the same bytes under another name are the same file.

    They are stored again only to mend a damaged copy, or under another encoding or sheet.
    """
    key = UPLOADED + hashlib.sha256(data).hexdigest()[:16]
    same = (files.c.project_id == project.id) & files.c.path.startswith(key)
    with reading(store) as connection:
        known = connection.execute(select(files.c.path, files.c.progress).where(same)).first()
    path = Path(known.path) if known else Path(key, safe_file_name(name))
    before = Progress(**known.progress) if known else Progress()
    conventions = conventions.for_stored(path, before.decoding)
    table = decode(path, data, conventions).whole()
    again = known is not None and (before.damaged or before.is_restated(path, conventions))
    with writing(store, lock=project.id) as connection:
        if _is_new(connection, project, key, ()) or again:
            progress = {"size": len(data), "decoding": conventions.decoding}
            _put(connection, project, table, progress, again)
    return table


def safe_file_name(name: str) -> str:
    return re.sub(r"[^\w .()+=@-]", "_", name).lstrip(". ")[-100:] or "upload"


def _is_new(
    connection: Connection, project: ProjectRecord, key: str, sent: Sequence[Batch]
) -> bool:
    content = json.dumps([(str(b.path), b.records, b.config) for b in sent], sort_keys=True)
    digest = hashlib.sha256(content.encode()).hexdigest()
    # A job may post millions of batches, so the row of each is kept short. Older rows are whole.
    short = b64encode(hashlib.sha256(key.encode()).digest()[:9]).decode()
    same = (batches.c.project_id == project.id) & batches.c.key.in_([short, key])
    known = connection.scalar(select(batches.c.digest).where(same))
    if known is None:
        row = {"key": short if sent else key, "digest": digest[:8], "received": int(time())}
        connection.execute(insert(batches).values(project_id=project.id, **row))
    elif not digest.startswith(known):
        raise Conflict("This idempotency key was already used for a different batch.")
    return known is None


def _append(connection: Connection, project: ProjectRecord, batch: Batch, table: Table) -> None:
    record = _stream(connection, project, batch.path)
    before = record.progress.get("records", 0)
    record = replace(_named(record, batch), progress={"records": before + len(table)})
    apply(connection, Change(record, replace(table, lines=table.lines + before)))


def _named(record: FileRecord, batch: Batch) -> FileRecord:
    return replace(record, format=batch.format.name, home=record.path, label=batch.name)


def _put(
    connection: Connection,
    project: ProjectRecord,
    table: Table,
    progress: Mapping[str, Any] | None = None,
    keeps_old: bool = False,
) -> None:
    record = replace(_stream(connection, project, table.path), progress=progress or {"size": 0})
    apply(connection, Change(recognised(record, table), table, from_top=True, keeps_old=keeps_old))


def _stream(connection: Connection, project: ProjectRecord, path: Path) -> FileRecord:
    record = find_file(connection, project.id, str(path)) or FileRecord(project.id, str(path))
    return replace(record, modified=time())


def keep_database(folder: Path, name: str, data: bytes) -> Path:
    """Save an uploaded database. SQLite can only open a file, so these alone go in a folder."""
    home = folder / hashlib.sha256(data).hexdigest()[:16]
    if kept := next(home.glob("[!.]*"), None):
        return kept
    path = home / safe_file_name(name)
    try:
        home.mkdir(parents=True, exist_ok=True)
        (home / ".partial").write_bytes(data)
        (home / ".partial").replace(path)
    except OSError as error:
        raise StoreError(f"{name} cannot be saved in {folder} ({error.strerror}).") from None
    return path
