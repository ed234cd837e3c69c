"""Whether an agent's database may have changed, at a cost that does not grow with it."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select, text

from db.agent.foreign import read_only
from db.agent.tables import counters, episodes, executions, metrics, policy
from db.urls import database_url, sqlite_path

#: Two writes within one tick of a file system's clock leave the same time.
_COARSEST_TICK_SECONDS = 2
_RECENT_CALLS = 1000
_TABLES = (executions, episodes, metrics, policy)


def fingerprint(address: str) -> str:
    """Differs at once after a new row or a recent call's rating, and soon after any other write."""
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
            if (status := file.stat()).st_size:
                settled = abs(time.time() - status.st_mtime) > _COARSEST_TICK_SECONDS
                stamps.append((status.st_ino, status.st_size, status.st_mtime_ns, settled))
    return stamps


def _write_counts(connection: Connection, tables: list[str]) -> list[Any]:
    """PostgreSQL counts a table's writes within about ten seconds of their commit."""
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
