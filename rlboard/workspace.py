"""The store, its followers and the cache: one of these serves a whole process."""

import hashlib
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine

from db.errors import InputError, NotFound, StoreError
from db.follower import Follower
from db.readers.dataset import Dataset
from db.readers.files import absolute
from db.store.chunks import Recent
from db.store.files import storable
from db.store.ledger import set_muted
from db.store.projects import Project, ensure_project, find_project, follow, list_projects
from rlboard.memo import Memo
from rlboard.memory import give_back
from rlboard.questions.base import Entry
from rlboard.sources.corrections import all_corrections
from rlboard.sources.databases import WatchedDatabase
from rlboard.sources.direct import DirectSource
from rlboard.sources.live import LiveSource
from rlboard.sources.snapshot import Snapshot
from rlboard.underway import READING_FILES, working

log = logging.getLogger("rlboard")

DEFAULT_PROJECT = "default"
DEMO_PROJECT = "demo (simulated)"
_POLL_SECONDS, _ANSWER_SECONDS = 0.25, 0.05


class Workspace:
    def __init__(
        self,
        store: Engine,
        settle_seconds: float = 0.5,
        report: Callable[[str], None] = log.warning,
        may_read: Callable[[Path], bool] = lambda _: True,
    ) -> None:
        self.store = store
        #: The demo's files are on one machine, so each process stores its own.
        self.demo_store: Engine | None = None
        #: Folders that rlboard writes itself, and may read whatever `may_read` says.
        self.own_folders: list[Path] = []
        self._allowed = may_read
        #: Why nothing new is being stored, while that is so.
        self.trouble: str | None = None
        #: The projects whose files were last looked at.
        self.followed: list[Project] = []
        self._settle_seconds, self._report = settle_seconds, report
        self._memo = Memo()
        self._recent: dict[Engine, Recent] = defaultdict(Recent)
        self._live: dict[str, LiveSource] = {}
        self._followers: dict[int, Follower] = {}
        self._databases: dict[str, list[WatchedDatabase]] = {}
        self._opened: set[str] = set()
        self._kept: dict[str, tuple[Sequence[str], str | None]] = {}
        self._polled: dict[str, float] = {}
        self._ingesting = threading.Lock()

    def open_paths(self, paths: Iterable[str | Path], name: str | None = None) -> Project:
        """Add paths to a named project, or open one that holds just these paths."""
        roots = [absolute(path) for path in paths]
        for text in (*map(str, roots), name or ""):
            if storable(text) != text:
                raise InputError(f"{storable(text)}: this name is not valid UTF-8. Rename it.")
        if name == DEMO_PROJECT:
            raise InputError("Real data is kept apart from the demo. Choose another project.")
        if name or not roots:
            project = ensure_project(self.store, name or DEFAULT_PROJECT)
        else:
            project = ensure_project(self.store, _name_for(roots), "paths")
        if roots:
            follow(self.store, project, roots)
        self._opened.add(project.name)
        return project

    def keep_open(self, paths: Sequence[str], name: str | None) -> Project:
        """As `open_paths`, for a project that must come back if it is pruned."""
        project = self.open_paths(paths, name)
        self._kept.setdefault(project.name, (paths, name))
        return project

    def watch(self, project: Project, database: WatchedDatabase) -> None:
        self._databases.setdefault(project.name, []).append(database)

    def projects(self) -> list[Project]:
        real = [project for project in list_projects(self.store) if project.origin != "demo"]
        return real + (list_projects(self.demo_store) if self.demo_store else [])

    def project(self, name: str) -> Project:
        project = find_project(self.store_of(name), name)
        if project is None and name in self._kept:
            return self.open_paths(*self._kept[name])
        if project is None:
            raise NotFound(f"There is no project called {name!r}.")
        return project

    def source(self, name: str) -> DirectSource:
        return DirectSource(lambda: self.snapshot(name), self._memo)

    def live_source(self, name: str) -> LiveSource:
        """For open pages. `keep_answering` keeps it current."""
        return self._live.setdefault(name, LiveSource(lambda: self.snapshot(name), self._memo))

    def keep_answering(self, stop: threading.Event) -> None:
        while not stop.is_set():
            start = time.monotonic()
            for source in self._live.copy().values():
                source.catch_up()
            # Pages are drawn in the pauses.
            stop.wait(max(_ANSWER_SECONDS, min(0.75, 2 * (time.monotonic() - start))))

    def is_loading(self, name: str) -> bool:
        """Whether the project's files have yet to be looked at by this process."""
        return name not in self._polled and self.trouble is None

    def polled_at(self, name: str) -> float:
        """All that was written to the project's files before this time has been read."""
        return self._polled[name]

    def mute(self, name: str, key: str, muted: bool) -> None:
        set_muted(self.store_of(name), self.project(name), key, muted)
        self.live_source(name).forget()

    def ingest(self, project: Project) -> None:
        with self._ingesting, working(project.name, READING_FILES):
            if project.id not in self._followers:
                store = self.store_of(project.name)
                follower = Follower(
                    store, project, self._settle_seconds, self._report, self._may_read
                )
                self._followers[project.id] = follower
            start = time.time()
            try:
                self._followers[project.id].poll()
            finally:
                self.look_at_databases(project.name)
            self._polled[project.name] = start
            give_back(time.time() - start)

    def look_at_databases(self, name: str, now: bool = False) -> None:
        for database in self._databases.get(name, ()):
            database.poll(self._report, now)

    def keep_following(self, stop: threading.Event) -> None:
        while not stop.is_set():
            start = time.monotonic()
            self.follow_once()
            # A tree of many thousands of files must not take a whole core from the pages.
            stop.wait(max(_POLL_SECONDS, min(1.0, time.monotonic() - start)))

    def follow_once(self) -> None:
        """Follow named projects always, and the others once they have been opened."""
        errors: list[Exception] = []
        followed = []
        with _gathering(errors):
            listed = self.projects()
            for name in self._kept.keys() - {project.name for project in listed}:
                with _gathering(errors):  # It was pruned.
                    listed.append(self.project(name))
            for project in listed:
                if project.origin == "named" or project.name in self._opened:
                    with _gathering(errors):
                        self.ingest(project)
                        followed.append(project)
        trouble = None
        if errors:
            trouble = storable(f"New data cannot be stored, and will be tried again. {errors[0]}")
            if trouble != self.trouble:
                log.error(trouble, exc_info=not isinstance(errors[0], StoreError) and errors[0])
        self.trouble, self.followed = trouble, followed

    def version(self, name: str) -> str:
        """Different whenever any of the project's data is."""
        project, seen = self.project(name), self._seen(name)
        self._opened.add(name)
        parts = [project.id, project.revision, all_corrections(), *(e.version for e, _ in seen)]
        return hashlib.sha256(str(parts).encode()).hexdigest()[:16]

    def snapshot(self, name: str) -> Snapshot:
        def take() -> Snapshot:
            store, project = self.store_of(name), self.project(name)
            return Snapshot(store, project, self._memo, self._seen(name), self._recent[store])

        return self._memo.get(name, self.version(name), take)

    def store_of(self, name: str) -> Engine:
        return self.demo_store if self.demo_store and name == DEMO_PROJECT else self.store

    def _may_read(self, path: Path) -> bool:
        return self._allowed(path) or any(map(path.is_relative_to, self.own_folders))

    def _seen(self, name: str) -> list[tuple[Entry, Dataset]]:
        return [seen for watched in self._databases.get(name, ()) if (seen := watched.seen)]


@contextmanager
def _gathering(errors: list[Exception]) -> Iterator[None]:
    """Following outlives a full disk, a database restart, and any one project's trouble."""
    try:
        yield
    except Exception as error:
        errors.append(error)


def _name_for(roots: Sequence[Path]) -> str:
    """The same paths, in any order, always open the same project."""
    ordered = sorted(set(roots))
    digest = hashlib.sha256("\n".join(map(str, ordered)).encode(errors="replace")).hexdigest()
    more = f" +{len(ordered) - 1}" if len(ordered) > 1 else ""
    return f"{ordered[0].name}{more} ({digest[:6]})"
