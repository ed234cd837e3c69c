"""An agent's database, open for writing.

Statements go straight to the driver: a call and its update take a dozen of them, inside a lock
that every writer shares, and building each with SQLAlchemy costs more than running it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, inspect

from db.agent.tables import LONGEST_SEQUENCE_KEY, metadata
from db.errors import Conflict, StoreError
from db.store.connect import database_url, reading, shown, store_error, writable_engine, writing

_LOCK = 0x726C_0A01

Answer = TypeVar("Answer")


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Sql:
    """Statements with `?` for their parameters, on SQLite or PostgreSQL."""

    def __init__(self, cursor: Any, sqlite: bool, now: datetime) -> None:
        self._cursor, self._sqlite = cursor, sqlite
        self.now = now.isoformat(" ", "microseconds")

    def run(self, statement: str, *values: Any) -> None:
        self._cursor.execute(self._native(statement), values)

    def many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._cursor.executemany(self._native(statement), list(rows))

    def rows(self, statement: str, *values: Any) -> list[Any]:
        self.run(statement, *values)
        return list(self._cursor.fetchall())

    def first(self, statement: str, *values: Any) -> Any:
        return next(iter(self.rows(statement, *values)), None)

    def insert(self, statement: str, *values: Any) -> int:
        """Insert a row, and return its id."""
        if not self._sqlite:
            return int(self.first(f"{statement} RETURNING id", *values)[0])
        self.run(statement, *values)
        return int(self._cursor.lastrowid)

    def json_list_has(self, column: str) -> str:
        """A condition with one parameter, the text to look for."""
        if self._sqlite:
            return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = ?)"
        return f"CAST({column} AS jsonb) @> jsonb_build_array(CAST(? AS text))"

    def sequence_key(self, key: str) -> str:
        """As it is stored. Only SQLite ignores the column's length; elsewhere a hash ends it."""
        if self._sqlite or len(key) <= LONGEST_SEQUENCE_KEY:
            return key
        digest = _digest(key)
        return key[: LONGEST_SEQUENCE_KEY - len(digest)] + digest

    def _native(self, statement: str) -> str:
        return statement if self._sqlite else statement.replace("?", "%s")


class AgentDatabase:
    def __init__(self, address: str | Path, clock: Callable[[], datetime] = utc_now) -> None:
        """Creates the tables that are missing, and alters none."""
        self.url, self._clock = database_url(address), clock
        self._engine = writable_engine(self.url)
        with writing(self._engine, _LOCK) as connection:
            self._check_layout(connection)
            metadata.create_all(connection)

    @contextmanager
    def read(self) -> Iterator[Sql]:
        with reading(self._engine) as connection, self._sql(connection) as sql:
            yield sql

    @contextmanager
    def write(self) -> Iterator[Sql]:
        """One writer at a time, across processes. Committed on leaving."""
        with writing(self._engine, _LOCK) as connection, self._sql(connection) as sql:
            yield sql

    def write_once(self, key: str | None, request: Any, work: Callable[[Sql], Answer]) -> Answer:
        """Do `work` in one transaction. If `key` was used before, return what it returned then."""
        if key is None:
            with self.write() as sql:
                return work(sql)
        digest = _digest(json.dumps(request, sort_keys=True))
        with self.write() as sql:
            known = sql.first(
                "SELECT digest, answer FROM rlboard_agent_requests WHERE key = ?", key
            )
            if known and known[0] != digest:
                raise Conflict("This idempotency key was already used for a different request.")
            answer: Answer = json.loads(known[1]) if known else work(sql)
            if not known:
                sql.run(
                    """INSERT INTO rlboard_agent_requests (key, digest, answer, received)
                    VALUES (?, ?, ?, ?)""",
                    key,
                    digest,
                    json.dumps(answer),
                    sql.now,
                )
            return answer

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _sql(self, connection: Connection) -> Iterator[Sql]:
        cursor = connection.connection.cursor()
        try:
            yield Sql(cursor, self.url.drivername == "sqlite", self._clock())
        except connection.dialect.loaded_dbapi.Error as error:
            raise store_error(self._engine.url, error) from error
        finally:
            cursor.close()

    def _check_layout(self, connection: Connection) -> None:
        found = inspect(connection)
        for name in sorted(metadata.tables.keys() & set(found.get_table_names())):
            present = {column["name"] for column in found.get_columns(name)}
            if missing := [c.name for c in metadata.tables[name].c if c.name not in present]:
                raise StoreError(
                    f"{shown(self.url)}: the table {name} has no column {missing[0]}, so the "
                    "agent service cannot write to it. Use another database."
                )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def marks(count: int) -> str:
    return ", ".join("?" * count)


def from_json(stored: str | None) -> Any:
    return None if stored is None else json.loads(stored)


def iso(stored: datetime | str | None) -> str | None:
    moment = datetime.fromisoformat(stored) if isinstance(stored, str) else stored
    return moment.isoformat() if moment else None
