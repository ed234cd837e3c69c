"""What runs for as long as the server does, whether or not a browser is open."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from db.store.engine import open_store
from db.urls import database_url, sqlite_path
from rlboard.cli.output import warn
from rlboard.settings import Settings
from rlboard.sources.databases import WatchedDatabase
from rlboard.workspace import DEFAULT_PROJECT, DEMO_PROJECT, Workspace


@dataclass(frozen=True)
class Launch:
    """What the command line asked for."""

    paths: Sequence[str] = ()
    project: str | None = None
    demo: bool = False


class Runtime:
    def __init__(self, settings: Settings, launch: Launch) -> None:
        self.settings = settings
        self.workspace = Workspace(open_store(settings.store), report=warn)
        self._stop = threading.Event()
        self._demo_lock = threading.Lock()
        self._threads: dict[str, threading.Thread] = {}
        project = self.workspace.open_paths(launch.paths or settings.followed, launch.project)
        if settings.database_url:
            database = WatchedDatabase(settings.database_url, _agent_name(settings.database_url))
            self.workspace.watch(project, database)
        else:
            own = WatchedDatabase(settings.store, "agent in the store", optional=True)
            self.workspace.watch(self.workspace.open_paths((), DEFAULT_PROJECT), own)
        self.first_project = DEMO_PROJECT if launch.demo else project.name

    def start(self) -> None:
        if self.first_project == DEMO_PROJECT:
            self.start_demo()
        self._spawn("ingest", threading.Thread(target=self._follow))

    def start_demo(self) -> None:
        from rlboard.demo.simulation import Demo

        with self._demo_lock:
            if "demo" not in self._threads:
                demo = Demo(self.workspace)
                self._spawn("demo", threading.Thread(target=demo.keep_growing, args=[self._stop]))

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads.values():
            thread.join(timeout=5)

    def _follow(self) -> None:
        self.workspace.keep_following(self._stop)

    def _spawn(self, name: str, thread: threading.Thread) -> None:
        thread.name, thread.daemon = name, True
        self._threads[name] = thread
        thread.start()


_running: list[Runtime] = []


def install(runtime: Runtime) -> None:
    """Make it the one that pages use."""
    _running[:] = [runtime]


def installed() -> Runtime | None:
    return _running[0] if _running else None


def current() -> Runtime:
    return _running[0]


def _agent_name(address: str) -> str:
    url = database_url(address)
    path = sqlite_path(url)
    return f"{path.stem if path else url.database} (DATABASE_URL)"
