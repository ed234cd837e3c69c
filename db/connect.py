"""Engines for the databases that rlboard writes to."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from db.errors import StoreError
from db.urls import shown, sqlite_path

_WAIT_SECONDS = 30
_NETWORK_FILE_SYSTEMS = (
    "nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "afs", "9p", "panfs", "wekafs",
    "fuse.sshfs", "fuse.glusterfs", "fuse.ceph", "fuse.gcsfuse", "fuse.s3fs", "fuse.juicefs",
    "fuse.rclone", "fuse.blobfuse", "glusterfs", "virtiofs", "vboxsf",
)  # fmt: skip
# Without keepalives, a query to a machine that has vanished would wait for hours.
_POSTGRESQL = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}

_DAMAGED = (
    "It is damaged, and was left as it is. Restore a backup, or move it away to start a new one: "
    "files that still exist can be read again, but what was uploaded or sent cannot."
)
_ADVICE = {
    "is locked": "Another program is writing to it. Close that program, or try again.",
    "disk is full|No space left|disk I/O error": (
        "Its disk is full, over a quota or failing. What was stored is kept. "
        "Free some space, and try again."
    ),
    "readonly database|read-only transaction|unable to open database": (
        "Check that you may write to it and to its folder, or set RLBOARD_STORE to another store."
    ),
    "malformed|not a database|unsupported file format|Could not decode": _DAMAGED,
}


class StoreBusy(StoreError):
    """The wait for the store ran out, and would do so again for whatever came next."""


def damaged(engine: Engine, what: str) -> StoreError:
    return StoreError(f"{shown(engine.url)}: {what}. {_DAMAGED}")


def writable_engine(url: URL) -> Engine:
    if url.drivername != "sqlite":
        defaults = {name: value for name, value in _POSTGRESQL.items() if name not in url.query}
        return create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=defaults)
    arguments = {"timeout": _WAIT_SECONDS, "check_same_thread": False, "isolation_level": None}
    path = sqlite_path(url)
    if path is None:  # In memory: one connection, which threads take turns with.
        return create_engine(
            url, poolclass=QueuePool, pool_size=1, max_overflow=0, connect_args=arguments
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"{path}: its folder cannot be created ({error.strerror}).") from None
    engine = create_engine(url.set(database=str(path)), connect_args=arguments, max_overflow=-1)
    wal = not on_network_file_system(path)
    event.listen(engine, "connect", lambda connection, _: _set_journal(connection, wal))
    return engine


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """A connection, with the database's complaints turned into `StoreError`."""
    try:
        with engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        advice = next((f". {_ADVICE[signs]}" for signs in _ADVICE if re.search(signs, cause)), "")
        kind = StoreBusy if "is locked" in cause else StoreError
        raise kind(f"{shown(engine.url)}: {cause}{advice}") from error
    except PoolTimeout as error:
        raise StoreBusy(f"{shown(engine.url)}: every connection is busy. Try again.") from error


@contextmanager
def writing(engine: Engine, lock: int | None = None) -> Iterator[Connection]:
    """A transaction. Those with the same `lock`, and all on SQLite, run one at a time."""
    with reading(engine) as connection, connection.begin():
        if engine.dialect.name == "sqlite":
            # Taking the write lock late would fail at once instead of waiting for it.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        elif lock is not None:
            connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": lock})
        yield connection


def on_network_file_system(path: Path, mounts: Path = Path("/proc/mounts")) -> bool:
    """There, SQLite's write-ahead log is unsafe: it relies on shared memory."""
    try:
        rows = [line.split() for line in mounts.read_text(errors="replace").splitlines()]
    except OSError:
        return str(path).startswith("\\\\")
    kinds = {Path(row[1].replace("\\040", " ")): row[2] for row in rows}
    nearest = next((folder for folder in path.resolve().parents if folder in kinds), None)
    return nearest is not None and kinds[nearest].startswith(_NETWORK_FILE_SYSTEMS)


def _set_journal(connection: Any, wal: bool) -> None:
    # Changing the journal ignores the busy timeout, so processes that start together must retry.
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode={'WAL' if wal else 'DELETE'}")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute(f"PRAGMA synchronous={'NORMAL' if wal else 'FULL'}")
    connection.execute("PRAGMA foreign_keys=ON")
