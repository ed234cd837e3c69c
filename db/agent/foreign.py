"""Open someone else's agent database without changing a byte of it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from db.agent.tables import executions
from db.connect import KEEPALIVES
from db.decoding.disk import has_write_ahead_log, is_database, read_bytes, read_only_uri
from db.errors import InputError
from db.urls import database_url, shown, sqlite_path

_WAIT_SECONDS = 4


@contextmanager
def read_only(address: str) -> Iterator[tuple[Connection, set[str]]]:
    """A connection that sees one moment, and the names of the tables."""
    url = database_url(address)
    try:
        with _engine(url).connect() as connection:
            if url.drivername == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
            names = set(inspect(connection).get_table_names())
            if executions.name not in names:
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
        return create_engine(
            url,
            poolclass=NullPool,
            isolation_level="REPEATABLE READ",
            execution_options={"postgresql_readonly": True},
            connect_args={**KEEPALIVES, "connect_timeout": _WAIT_SECONDS},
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
