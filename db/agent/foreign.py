"""Read someone else's agent database without changing a byte, and tell when it has changed."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from db.agent.tables import counters, episodes, executions, metrics, policy
from db.decoding.disk import has_write_ahead_log, is_database, read_bytes, read_only_uri
from db.errors import InputError
from db.store.connect import database_url, shown, sqlite_path

_WAIT_SECONDS = 4


@contextmanager
def read_only(address: str, any_tables: bool = False) -> Iterator[tuple[Connection, set[str]]]:
    """A connection that sees one moment, and the names of the tables, which must be an agent's."""
    url = database_url(address)
    try:
        with _engine(url).connect() as connection:
            if url.drivername == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
            names = set(inspect(connection).get_table_names())
            if executions.name not in names and not any_tables:
                raise InputError(
                    f"{shown(url)}: it is not an agent's database: it has no table "
                    f"{executions.name}. If the agent has never run, start it once."
                )
            yield connection, names
    except DBAPIError as error:
        cause = " ".join(str(error.orig).split())
        raise InputError(f"{shown(url)}: the database cannot be read ({cause}).") from None


def _engine(url: URL) -> Engine:
    if url.drivername != "sqlite":
        from db.store.watchdog import watched_engine  # SQLite needs no driver to be imported.

        return watched_engine(
            url,
            poolclass=NullPool,
            isolation_level="REPEATABLE READ",
            execution_options={"postgresql_readonly": True},
        )
    path = sqlite_path(url)
    if path is None:
        raise InputError(f"{shown(url)}: an in-memory database cannot be opened from outside.")
    uri = _read_only_uri(path)
    connect = partial(sqlite3.connect, uri, uri=True, timeout=_WAIT_SECONDS)
    return create_engine("sqlite://", creator=connect, poolclass=NullPool)


def _read_only_uri(path: Path) -> str:
    if not is_database(path):
        found = "not a SQLite database" if read_bytes(path, 0, 1) else "empty"
        raise InputError(f"{path}: it is {found}.")
    # Even to read, SQLite creates two files beside a write-ahead database that nobody has open.
    idle = not Path(f"{path.resolve()}-wal").exists() and has_write_ahead_log(path)
    return read_only_uri(path, "immutable=1" if idle else "")


#: Two writes within one tick of a file system's clock leave the same time.
_COARSEST_TICK_SECONDS = 2
_RECENT_CALLS = 1000
_TABLES = (executions, episodes, metrics, policy)


def fingerprint(address: str) -> str:
    """A text that changes with the database.

    Differs at once after a new row or a recent call's rating, and soon after any other write.
    """
    path = sqlite_path(database_url(address))
    with read_only(address) as (connection, names):
        present = [table for table in _TABLES if table.name in names]
        newest = [connection.scalar(select(func.max(table.c.id))) for table in present]
        recent = select(executions.c.user_rating).order_by(executions.c.id.desc())
        ratings = connection.scalars(recent.limit(_RECENT_CALLS)).all()
        watched = [table.name for table in (*_TABLES, counters) if table.name in names]
        writes = _file_stamps(path) if path else _write_counts(connection, watched)
    return str([newest, hashlib.sha256(str(ratings).encode()).hexdigest()[:16], writes])


def _file_stamps(path: Path) -> list[Any]:
    stamps = []
    for file in (path, Path(f"{path.resolve()}-wal")):
        with suppress(OSError):
            status = file.stat()
            if status.st_size:
                settled = abs(time.time() - status.st_mtime) > _COARSEST_TICK_SECONDS
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns, settled))
    return stamps


def _write_counts(connection: Connection, tables: list[str]) -> list[Any]:
    """The counts of writes to these tables.

    PostgreSQL counts a table's writes within about ten seconds of their commit.
    """
    query = """SELECT relkind = 'r' AND NOT pg_is_in_recovery()
        AND CAST(current_setting('track_counts') AS boolean), oid, relfilenode,
        pg_stat_get_tuples_inserted(oid), pg_stat_get_tuples_updated(oid),
        pg_stat_get_tuples_deleted(oid)
        FROM pg_class WHERE relname = ANY(:tables) AND pg_table_is_visible(oid) ORDER BY oid"""
    counts = connection.execute(text(query), {"tables": tables}).all()
    if all(is_counted for is_counted, *_ in counts):
        return list(map(tuple, counts))
    # A replica counts nothing, so there a write anywhere on the server has to do.
    return [connection.scalar(text("SELECT CAST(txid_current_snapshot() AS text)"))]


_ROWS_AT_ONCE = 5000


def digest_rows(address: str) -> tuple[int, bytes]:
    """How many rows there are, and their digest."""
    digest, count = hashlib.sha256(), 0
    with read_only(address) as (connection, names):
        streaming = connection.execution_options(stream_results=True)
        for table in (executions, episodes, policy, metrics):
            if table.name in names:
                found = streaming.exec_driver_sql(f"SELECT * FROM {table.name} ORDER BY id")
                digest.update(ascii([table.name, *found.keys()]).encode())
                for rows in found.partitions(_ROWS_AT_ONCE):
                    digest.update("".join(ascii(tuple(map(_value, row))) for row in rows).encode())
                    count += len(rows)
    return count, digest.digest()


def _value(cell: object) -> object:
    """A cell as it is digested.

    PostgreSQL's binary cells would be written as their address in memory.
    """
    return bytes(cell) if isinstance(cell, memoryview) else cell
