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

from db.agent.foreign import fingerprint
from db.decoding.table import Table
from db.errors import InputError, NotFound, StoreError
from db.ingest.follower import Follower
from db.readers.agent_database import AGENT_DATABASE
from db.readers.dataset import Dataset
from db.readers.files import absolute
from db.store.alerts import set_muted
from db.store.chunks import Recent
from db.store.connect import database_url, shown
from db.store.files import storable
from db.store.projects import (
    ProjectRecord,
    ensure_project,
    find_project,
    follow,
    followed,
    list_projects,
)
from rlboard.engine.cache import Memo, give_back
from rlboard.engine.project import Entry
from rlboard.engine.sources import DirectSource, LiveSource
from rlboard.engine.stored import StoredProject, all_corrections
from rlboard.engine.workers import READING_FILES, be_background, working

# Agent databases that are named by a setting, and so are not among a project's files.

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
        #: The projects whose files were last looked at.
        self.followed: list[ProjectRecord] = []
        self._settle_seconds, self._report = settle_seconds, report
        self._memo = Memo()
        self._recent: dict[Engine, Recent] = defaultdict(Recent)
        self._live: dict[str, LiveSource] = {}
        self._followers: dict[int, Follower] = {}
        self._databases: dict[str, list[WatchedDatabase]] = {}
        self._opened: set[str] = set()
        self._kept: dict[str, tuple[Sequence[str], str | None]] = {}
        self._polled: dict[str, float] = {}
        self._ingesting: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._threads: dict[str, threading.Thread] = {}
        #: By project, and under None for the store as a whole.
        self._troubles: dict[str | None, str] = {}

    @property
    def trouble(self) -> str | None:
        """Why new data is not being stored, while that is so."""
        return next(iter(self._troubles.copy().values()), None)

    def open_paths(self, paths: Iterable[str | Path], name: str | None = None) -> ProjectRecord:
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

    def keep_open(self, paths: Sequence[str], name: str | None) -> ProjectRecord:
        """As `open_paths`, for a project that must come back if it is pruned."""
        project = self.open_paths(paths, name)
        self._kept.setdefault(project.name, (paths, name))
        return project

    def watch(self, project: ProjectRecord, database: WatchedDatabase) -> None:
        self._databases.setdefault(project.name, []).append(database)

    def projects(self) -> list[ProjectRecord]:
        real = [project for project in list_projects(self.store) if project.origin != "demo"]
        return real + (list_projects(self.demo_store) if self.demo_store else [])

    def project(self, name: str) -> ProjectRecord:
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
        """Whether some of the project's files or databases have yet to be looked at."""
        if name in self._troubles:
            return False
        try:
            return not self.is_complete(name)
        except (NotFound, StoreError):  # Asking it anything says why.
            return False

    def is_complete(self, name: str) -> bool:
        """Whether answers cover all of its data. Ask before the question, and not after."""
        project = self.project(name)
        roots, follower = followed(self.store_of(name), project), self._followers.get(project.id)
        has_read = follower.has_read(roots) if follower else not roots
        has_looked = name in self._polled or name not in self._databases
        return has_read and has_looked and name not in self._troubles

    def polled_at(self, name: str) -> float:
        """All that was written to the project's files before this time has been read."""
        return self._polled[name]

    def mute(self, name: str, key: str, muted: bool) -> None:
        set_muted(self.store_of(name), self.project(name), key, muted)
        self.live_source(name).forget()

    def ingest(self, project: ProjectRecord) -> None:
        with self._ingesting[project.id], working(project.name, READING_FILES):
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
            self.follow_once(patience=1.0)
            # A tree of many thousands of files must not take a whole core from the pages.
            stop.wait(max(_POLL_SECONDS, min(1.0, time.monotonic() - start)))

    def follow_once(self, patience: float | None = None) -> None:
        """Follow named projects always, and the others once they have been opened.

        One that takes over `patience` seconds goes on while the others have their turn.
        """
        wanted = []
        with self._noting_trouble(None):
            listed = self.projects()
            pruned = self._kept.keys() - {project.name for project in listed}
            listed += map(self.project, pruned)
            wanted = [p for p in listed if p.origin == "named" or p.name in self._opened]
            for name in self._troubles.keys() - {None, *(project.name for project in wanted)}:
                del self._troubles[name]
        for project in wanted:
            if project.name not in self._threads or not self._threads[project.name].is_alive():
                thread = threading.Thread(target=self._follow, args=(project,), daemon=True)
                self._threads[project.name] = thread
                thread.start()
                thread.join(patience)
        self.followed = [
            p for p in wanted if p.name in self._polled and p.name not in self._troubles
        ]

    def _follow(self, project: ProjectRecord) -> None:
        be_background()
        with self._noting_trouble(project.name):
            self.ingest(project)

    @contextmanager
    def _noting_trouble(self, name: str | None) -> Iterator[None]:
        """Following outlives a full disk, a database restart, and any one project's trouble."""
        try:
            yield
        except Exception as error:
            trouble = storable(f"New data cannot be stored, and will be tried again. {error}")
            if trouble not in self._troubles.copy().values():
                log.error(trouble, exc_info=not isinstance(error, StoreError))
            self._troubles[name] = trouble
        else:
            self._troubles.pop(name, None)

    def version(self, name: str) -> str:
        """Different whenever any of the project's data is."""
        project, seen = self.project(name), self._seen(name)
        self._opened.add(name)
        parts = [project.id, project.revision, all_corrections(), *(e.version for e, _ in seen)]
        return hashlib.sha256(str(parts).encode()).hexdigest()[:16]

    def snapshot(self, name: str) -> StoredProject:
        def take() -> StoredProject:
            store, project = self.store_of(name), self.project(name)
            return StoredProject(store, project, self._memo, self._seen(name), self._recent[store])

        return self._memo.get(name, self.version(name), take)

    def store_of(self, name: str) -> Engine:
        return self.demo_store if self.demo_store and name == DEMO_PROJECT else self.store

    def _may_read(self, path: Path) -> bool:
        return self._allowed(path) or any(map(path.is_relative_to, self.own_folders))

    def _seen(self, name: str) -> list[tuple[Entry, Dataset]]:
        return [seen for watched in self._databases.get(name, ()) if (seen := watched.seen)]


def _name_for(roots: Sequence[Path]) -> str:
    """The same paths, in any order, always open the same project."""
    ordered = sorted(set(roots))
    digest = hashlib.sha256("\n".join(map(str, ordered)).encode(errors="replace")).hexdigest()
    more = f" +{len(ordered) - 1}" if len(ordered) > 1 else ""
    return f"{ordered[0].name}{more} ({digest[:6]})"
