"""Agent databases that are named by a setting, and so are not among a project's files."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from db.agent.foreign import fingerprint
from db.decoding.table import Table
from db.errors import InputError
from db.readers.agent_database import AGENT_DATABASE
from db.readers.dataset import Dataset
from db.store.connect import database_url, shown
from rlboard.questions.base import Entry

_RETRY_SECONDS = 15


class WatchedDatabase:
    """Its address may hold a password, so it is kept in memory and never in the store."""

    def __init__(self, address: str, name: str, optional: bool = False) -> None:
        """An `optional` database is listed only once it has an agent's tables."""
        self.seen: tuple[Entry, Dataset] | None = None
        self._address, self._name, self._optional = address, name, optional
        self._home = shown(database_url(address))
        self._next_look, self._answers = 0.0, True
        self._looking = threading.Lock()

    def poll(self, report: Callable[[str], None], now: bool = False) -> None:
        """`now` looks even if it is not yet time, unless the database was unreachable."""
        with self._looking:
            if time.monotonic() >= self._next_look or (now and self._answers):
                self._look(report)

    def _look(self, report: Callable[[str], None]) -> None:
        failure = None
        try:
            version = fingerprint(self._address)
            self._next_look = time.monotonic() + 0.7
        except InputError as error:
            version = failure = str(error)
            self._next_look = time.monotonic() + (1 if self._optional else _RETRY_SECONDS)
        self._answers = self._optional or not failure
        if (self.seen and self.seen[0].version == version) or (failure and self._optional):
            return
        if failure:
            report(failure)
        home = Path(self._home)
        table = Table(home, meta={"address": self._address})
        entry = Entry(self._name, "agent", AGENT_DATABASE.name, self._home, version, time.time())
        self.seen = (entry, Dataset(AGENT_DATABASE, home, self._name, (table,)))
