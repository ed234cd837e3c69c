"""The store, its followers and the cache: one of these serves a whole process."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sqlalchemy import Engine

from db.errors import InputError, StoreError
from db.follower import Follower
from db.readers.files import absolute
from db.store.projects import Project, ensure_project, find_project, follow, list_projects
from rlboard.memo import Memo
from rlboard.sources.databases import WatchedDatabase
from rlboard.sources.direct import DirectSource
from rlboard.sources.snapshot import Snapshot

log = logging.getLogger("rlboard")

DEFAULT_PROJECT = "default"
DEMO_PROJECT = "demo (simulated)"
_POLL_SECONDS = 0.25


class Workspace:
    def __init__(
        self,
        store: Engine,
        settle_seconds: float = 0.5,
        report: Callable[[str], None] = log.warning,
    ) -> None:
        self.store = store
        #: Why nothing new is being stored, while that is so.
        self.trouble: str | None = None
        self._settle_seconds, self._report = settle_seconds, report
        self._memo = Memo()
        self._followers: dict[int, Follower] = {}
        self._databases: dict[str, list[WatchedDatabase]] = {}
        self._opened: set[str] = set()
        self._polled: set[str] = set()
        self._ingesting = threading.Lock()

    def open_paths(self, paths: Iterable[str | Path], name: str | None = None) -> Project:
        """Add paths to a named project, or open one that holds just these paths."""
        roots = [absolute(path) for path in paths]
        if name == DEMO_PROJECT:
            raise InputError("Real data is kept apart from the demo. Choose another project.")
        if name or not roots:
            project = ensure_project(self.store, name or DEFAULT_PROJECT)
        else:
            project = ensure_project(self.store, _name_for(roots), "paths")
        follow(self.store, project, roots)
        self._opened.add(project.name)
        return project

    def watch(self, project: Project, database: WatchedDatabase) -> None:
        self._databases.setdefault(project.name, []).append(database)

    def projects(self) -> list[Project]:
        return list_projects(self.store)

    def project(self, name: str) -> Project:
        project = find_project(self.store, name)
        if project is None:
            raise InputError(f"There is no project called {name!r}.")
        return project

    def source(self, name: str) -> DirectSource:
        self._opened.add(name)
        return DirectSource(lambda: self._snapshot(name), self._memo)

    def is_loading(self, name: str) -> bool:
        """Whether the project's files have yet to be looked at by this process."""
        return name not in self._polled and self.trouble is None

    def ingest(self, project: Project) -> None:
        with self._ingesting:
            if project.id not in self._followers:
                follower = Follower(self.store, project, self._settle_seconds, self._report)
                self._followers[project.id] = follower
            self._followers[project.id].poll()
            for database in self._databases.get(project.name, ()):
                database.poll(self._report)
            self._polled.add(project.name)

    def keep_following(self, stop: threading.Event) -> None:
        """Follow named projects always, and the others once they have been opened."""
        while not stop.is_set():
            try:
                for project in self.projects():
                    if project.origin == "named" or project.name in self._opened:
                        self.ingest(project)
                self.trouble = None
            except Exception as error:  # The loop outlives a full disk or a database restart.
                trouble = f"New data cannot be stored, and will be tried again. {error}"
                if trouble != self.trouble:
                    log.error(trouble, exc_info=not isinstance(error, StoreError))
                self.trouble = trouble
            stop.wait(_POLL_SECONDS)

    def _snapshot(self, name: str) -> Snapshot:
        project = self.project(name)
        databases = [seen for watched in self._databases.get(name, ()) if (seen := watched.seen)]
        version = str([project.revision, *(entry.version for entry, _ in databases)])
        return self._memo.get(
            project.id, version, lambda: Snapshot(self.store, project, self._memo, databases)
        )


def _name_for(roots: Sequence[Path]) -> str:
    """The same paths, in any order, always open the same project."""
    ordered = sorted(set(roots))
    digest = hashlib.sha256("\n".join(map(str, ordered)).encode(errors="replace")).hexdigest()
    more = f" +{len(ordered) - 1}" if len(ordered) > 1 else ""
    return f"{ordered[0].name}{more} ({digest[:6]})"
