"""A second process that stores a new project's files, while the server starts and judges them.

It is only a head start. What it leaves undone or fails at, the server does and reports.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from db.remote.address import is_address
from db.store.connect import database_url, sqlite_path
from db.store.engine import open_store
from db.store.projects import ProjectRecord
from rl_core.progress import listening, relay
from rlboard.engine.settings import Settings
from rlboard.engine.workspace import Workspace

_PAUSE_SECONDS = 0.1


class FirstRead:
    def __init__(self, workspace: Workspace, project: ProjectRecord) -> None:
        #: The size of the files that it has found, until all are stored.
        self.unread_bytes = 0
        workspace.store.dispose()  # A connection must not be in two processes.
        context = multiprocessing.get_context("fork")
        self._news, teller = context.Pipe(duplex=False)
        arguments = (workspace, project, teller)
        self._process = context.Process(target=self._read, args=arguments, daemon=True)
        self._process.start()
        teller.close()

    def wait(self, meanwhile: Callable[[], None]) -> None:
        """Until the process ends. `meanwhile` is called whenever it has got further."""
        with suppress(EOFError), self._news:
            while True:
                self.unread_bytes, steps = self._news.recv()
                if not self._news.poll():
                    relay(steps)
                    meanwhile()
                    self._process.join(_PAUSE_SECONDS)
        self.unread_bytes = 0
        self._process.join()

    def stop(self) -> None:
        self._process.terminate()

    def _read(self, workspace: Workspace, project: ProjectRecord, teller: Connection) -> None:
        self._news.close()  # So that telling fails, and ends this, once the server has gone.
        told: tuple[str, ...] = ()

        def tell(steps: tuple[str, ...]) -> None:
            nonlocal told
            if steps != told:
                told = steps
                try:
                    teller.send((workspace.unread_bytes(project), steps))
                except OSError:
                    os._exit(0)

        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C ends it without a word.
        logging.disable()
        with suppress(Exception), listening(tell):
            workspace.ingest(project, thorough=False)


def start_first_read(
    settings: Settings, paths: Sequence[str], name: str | None, may_read: Callable[[Path], bool]
) -> FirstRead | None:
    """Only for local files and a local store, and where forking is safe."""
    is_local = (
        paths and not any(map(is_address, paths)) and sqlite_path(database_url(settings.store))
    )
    if not is_local or sys.platform != "linux" or threading.active_count() > 1:
        return None
    store = open_store(settings.store)
    workspace = Workspace(store, may_read=may_read, conventions=settings.conventions)
    project = workspace.open_paths(paths, name)
    if project.readers:  # It was followed before, so little is new.
        store.dispose()
        return None
    with suppress(OSError):  # There is no room for another process.
        return FirstRead(workspace, project)
    return None
