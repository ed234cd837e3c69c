"""A store that is filled from the dump in the `FIXTURE` folder of the test's module."""

import sqlite3
from contextlib import closing

import psycopg2
import pytest

from tests.promises.api_thread import answering


@pytest.fixture
def logs(tmp_path):
    """Where the store believes that its files are. It starts empty."""
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def store(database, logs, request):
    kind = database.partition(":")[0]
    dump = (request.module.FIXTURE / f"{kind}.sql").read_text("utf-8")
    dump = dump.replace("/simulated/logs", str(logs))
    if kind == "sqlite":
        with closing(sqlite3.connect(database.removeprefix("sqlite:///"))) as connection:
            connection.executescript(dump)
    else:
        with closing(psycopg2.connect(database)) as connection, connection:
            connection.cursor().execute(dump)
    return database


@pytest.fixture
def board(store):
    with answering(store) as board:
        yield board
