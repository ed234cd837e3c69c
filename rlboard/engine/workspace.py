"""The store, its followers and the cache: one of these serves a whole process."""

import hashlib
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Engine

from db.agent.foreign import fingerprint
from db.decoding.conventions import UNSTATED, Conventions
from db.errors import InputError, NotFound, StoreError
from db.ingest.correcting import recognise_again
from db.ingest.follower import Follower
from db.ingest.relocating import take_over_moved
from db.readers.agents import AGENT_DATABASE, database_at
from db.readers.dataset import Dataset
from db.readers.files import absolute
from db.remote.mirror import Copies, Mirror, mirror_of
from db.store.alerts import set_muted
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
from rlboard.engine.cache import Cache, give_back
from rlboard.engine.labels import project_labels
from rlboard.engine.project import Entry, corrections, digest
from rlboard.engine.sources import LocalSource
from rlboard.engine.stored import StoredProject
from rlboard.engine.workers import READING_FILES, be_background, holding, working
from rlboard.layout import code_version

_RETRY_SECONDS, _OPTIONAL_RETRY_SECONDS = 15, 3


class WatchedDatabase:
    """An agent's database that a setting names. Its address, a secret, is never stored."""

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
            pause = _OPTIONAL_RETRY_SECONDS if self._optional else _RETRY_SECONDS
            self._next_look = time.monotonic() + pause
        self._answers = self._optional or not failure
        if (self.seen and self.seen[0].version == version) or (failure and self._optional):
            return
        if failure:
            report(failure)
        entry = Entry(self._name, "agent", AGENT_DATABASE.name, self._home, version, time.time())
        self.seen = (entry, database_at(self._address, self._name))


log = logging.getLogger("rlboard")

DEFAULT_PROJECT = "default"
DEMO_PROJECT = "demo (simulated)"
_POLL_SECONDS, _ANSWER_SECONDS = 0.25, 0.05
#: When no project has changed for the first, files are looked at only as often as the second.
_QUIET_SECONDS, _QUIET_POLL_SECONDS = 10.0, 0.75


class Workspace:
    def __init__(
        self,
        store: Engine,
        settle_seconds: float = 0.5,
        report: Callable[[str], None] = log.warning,
        may_read: Callable[[Path], bool] = lambda _: True,
        cache: Cache | None = None,
        conventions: Conventions = UNSTATED,
    ) -> None:
        self.store, self.conventions = store, conventions
        #: The demo's files are on one machine, so each process stores its own.
        self.demo_store: Engine | None = None
        #: Folders that rlboard writes itself, and may read whatever `may_read` says.
        self.own_folders: list[Path] = []
        #: By project, what the first look at its files waits for.
        self.before_reading: dict[str, Callable[[], None]] = {}
        self._allowed = may_read
        #: The projects whose files were last looked at.
        self.followed: list[ProjectRecord] = []
        self._settle_seconds, self._report = settle_seconds, report
        self.cache = cache or Cache()
        self._sources: dict[str, LocalSource] = {}
        #: Each project as it was last seen, with its version.
        self._latest: dict[str, tuple[str, StoredProject]] = {}
        self._seeing: dict[str, threading.RLock] = defaultdict(threading.RLock)
        self._followers: dict[int, Follower] = {}
        self._databases: dict[str, list[WatchedDatabase]] = {}
        self._reported: dict[Mirror, str | None] = {}
        self._opened: set[str] = set()
        self._kept: dict[str, tuple[Sequence[str], str | None]] = {}
        self._polled: dict[str, float] = {}
        self._polled_roots: dict[str, list[Path]] = {}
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
        roots = []
        for path in paths:
            mirror_of(path)  # It keeps an address's credentials, which the store must not.
            roots.append(absolute(path))
        for text in (*map(str, roots), name or ""):
            if storable(text) != text:
                raise InputError(f"{storable(text)}: this name is not valid UTF-8. Rename it.")
        if name == DEMO_PROJECT:
            raise InputError("Real data is kept apart from the demo. Choose another project.")
        if name or not roots:
            project = ensure_project(self.store, name or DEFAULT_PROJECT)
        else:
            if find_project(self.store, _name_for(roots)) is None:
                take_over_moved(self.store, _name_for(roots), roots, self.conventions)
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

    def labels(self) -> dict[str, str]:
        """What to call each project, by its name."""
        return project_labels(
            {p.name: self._paths(p) if p.origin == "paths" else () for p in self.projects()}
        )

    def _paths(self, project: ProjectRecord) -> list[Path]:
        load = partial(followed, self.store_of(project.name), project)
        return self.cache.get((self, project.id, "paths"), project.revision, load)

    def project(self, name: str) -> ProjectRecord:
        project = find_project(self.store_of(name), name)
        if project is None and name in self._kept:
            return self.open_paths(*self._kept[name])
        if project is None:
            raise NotFound(f"There is no project called {name!r}.")
        return project

    def source(self, name: str) -> LocalSource:
        """For open pages. `keep_answering` keeps it current."""
        return self._sources.setdefault(name, LocalSource(lambda: self.snapshot(name)))

    def keep_answering(self, stop: threading.Event) -> None:
        while not stop.is_set():
            start = time.thread_time()
            is_watched = any([source.catch_up() for source in self._sources.copy().values()])  # noqa: C419
            # Pages are drawn in the pauses.
            rest = max(_ANSWER_SECONDS, min(0.75, 3 * (time.thread_time() - start)))
            stop.wait(rest if is_watched else _POLL_SECONDS)

    def is_loading(self, name: str) -> bool:
        """Whether some of the project's files or databases have yet to be looked at."""
        try:
            return name not in self._troubles and not self.is_complete(name)
        except (NotFound, StoreError):  # Asking it anything says why.
            return False

    def is_complete(self, name: str) -> bool:
        """Whether answers cover all of its data. Ask before the question, and not after."""
        return self._is_complete(self.project(name))

    def unread_bytes(self, project: ProjectRecord) -> int:
        follower = self._followers.get(project.id)
        return follower.unread_bytes if follower else 0

    def _is_complete(self, project: ProjectRecord) -> bool:
        name, follower = project.name, self._followers.get(project.id)
        roots = self._paths(project)
        has_read = follower.has_read(roots) if follower else not roots
        has_looked = name in self._polled or name not in self._databases
        return has_read and has_looked and name not in self._troubles

    def polled_at(self, name: str) -> float:
        """All that was written to the project's files before this time has been read."""
        return self._polled[name]

    def mute(self, name: str, key: str, muted: bool) -> None:
        set_muted(self.store_of(name), self.project(name), key, muted)
        self.source(name).forget()

    def ingest(self, project: ProjectRecord, thorough: bool = True) -> None:
        """Unless `thorough`, it trusts the dates of files and folders that were seen before."""
        self._ingest(project, thorough, listed=None)

    def _ingest(self, project: ProjectRecord, thorough: bool, listed: ProjectRecord | None) -> None:
        """`listed` is the project's record, if that has only just been loaded."""
        with self._ingesting[project.id], working(project.name, READING_FILES):
            if wait := self.before_reading.pop(project.name, None):
                wait()
                listed = None
            if project.id not in self._followers:
                store = self.store_of(project.name)
                recognise_again(store, project, code_version())
                follower = Follower(
                    store,
                    project,
                    self._settle_seconds,
                    self._report,
                    self._may_read,
                    self.conventions,
                )
                self._followers[project.id] = follower
            start = time.time()
            self._poll_mirrors(listed or self.project(project.name), thorough)
            try:
                self._followers[project.id].poll(thorough, listed)
            finally:
                self.look_at_databases(project.name)
            self._polled[project.name] = start
            give_back(time.time() - start)
        if latest := self._latest.get(project.name):
            latest[1].tidy()
            latest[1].save_settled()

    def _poll_mirrors(self, project: ProjectRecord, wait: bool) -> None:
        roots = self._polled_roots[project.name] = self._paths(project)
        for mirror in filter(None, map(mirror_of, roots)):
            if self._may_read(mirror.address.copy):
                mirror.poll(wait)
            if mirror.trouble and mirror.trouble != self._reported.get(mirror):
                self._report(mirror.trouble)
            self._reported[mirror] = mirror.trouble

    def copies(self, name: str) -> Copies:
        return Copies.of(self._polled_roots.get(name, ()))

    def look_at_databases(self, name: str, now: bool = False) -> None:
        for database in self._databases.get(name, ()):
            database.poll(self._report, now)

    def keep_following(self, stop: threading.Event) -> None:
        changed = time.monotonic()
        while not stop.is_set():
            start, before = time.monotonic(), self.followed
            self.follow_once(patience=1.0)
            if self.followed != before or self._troubles:
                changed = time.monotonic()
            shortest = _QUIET_POLL_SECONDS if start - changed > _QUIET_SECONDS else _POLL_SECONDS
            # Hundreds of files are looked at less often, and many thousands get half a core.
            took = time.monotonic() - start
            stop.wait(max(shortest, min(0.55, 120 * took), min(1.0, took)))

    def follow_once(self, patience: float | None = None) -> None:
        """Follow named projects always, and the others once they have been opened.

        One that takes over `patience` seconds goes on while the others have their turn.
        """
        wanted, start = [], time.monotonic()
        with self._noting_trouble(None):
            listed = self.projects()
            pruned = self._kept.keys() - {project.name for project in listed}
            listed += map(self.project, pruned)
            wanted = [p for p in listed if p.origin == "named" or p.name in self._opened]
            for name in self._troubles.keys() - {None, *(project.name for project in wanted)}:
                del self._troubles[name]
        for project in wanted:
            if project.name not in self._threads or not self._threads[project.name].is_alive():
                is_fresh = time.monotonic() - start < _ANSWER_SECONDS
                arguments = (project, not patience, project if patience and is_fresh else None)
                thread = threading.Thread(target=self._follow, args=arguments, daemon=True)
                self._threads[project.name] = thread
                thread.start()
                thread.join(patience)
        self.followed = [
            p for p in wanted if p.name in self._polled and p.name not in self._troubles
        ]

    def _follow(self, project: ProjectRecord, thorough: bool, listed: ProjectRecord | None) -> None:
        be_background()
        with self._noting_trouble(project.name):
            self._ingest(project, thorough, listed)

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
        return self._version(self.project(name), self._seen(name))

    def snapshot(self, name: str) -> StoredProject:
        """The project as it is now."""
        with holding(self._seeing[name]):
            # Files that are read between these lines are in it, and it does not yet say so.
            complete = self._is_complete(self.project(name))
            record, seen = self.project(name), self._seen(name)
            version = f"{self._version(record, seen)}{complete}"
            known, project = self._latest.get(name, (None, None))
            if project is None or known != version:
                project = StoredProject(
                    self.store_of(name), record, self.cache, self, seen, project, self.conventions
                )
                project.complete = complete
                self._latest[name] = (version, project)
            return project

    def _version(self, project: ProjectRecord, seen: Sequence[tuple[Entry, Dataset]]) -> str:
        self._opened.add(project.name)
        return digest(project.id, project.revision, corrections(), *(e.version for e, _ in seen))

    def store_of(self, name: str) -> Engine:
        return self.demo_store if self.demo_store and name == DEMO_PROJECT else self.store

    def _may_read(self, path: Path) -> bool:
        return self._allowed(path) or any(map(path.is_relative_to, self.own_folders))

    def _seen(self, name: str) -> list[tuple[Entry, Dataset]]:
        return [seen for watched in self._databases.get(name, ()) if (seen := watched.seen)]


def _name_for(roots: Sequence[Path]) -> str:
    """The same paths, in any order, always open the same project."""
    ordered = sorted(set(roots))
    code = hashlib.sha256("\n".join(map(str, ordered)).encode(errors="replace")).hexdigest()
    more = f" +{len(ordered) - 1}" if len(ordered) > 1 else ""
    return f"{ordered[0].name}{more} ({code[:6]})"
