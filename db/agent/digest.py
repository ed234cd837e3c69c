"""A SHA-256 of everything in an agent's tables, the columns that rlboard never reads included."""

import hashlib

from db.agent.foreign import read_only
from db.agent.tables import episodes, executions, metrics, policy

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
    """PostgreSQL's binary cells would be written as their address in memory."""
    return bytes(cell) if isinstance(cell, memoryview) else cell
