"""What runs for as long as the server does, whether or not a browser is open."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from db.store.connect import database_url, sqlite_path
from db.store.engine import open_store
from rlboard.access.policy import Access
from rlboard.cli.output import warn
from rlboard.priority import be_background
from rlboard.remarks import keep_reporting
from rlboard.service.rl import RLService
from rlboard.settings import Settings
from rlboard.sources.databases import WatchedDatabase
from rlboard.watch.watcher import Watcher
from rlboard.workspace import DEFAULT_PROJECT, DEMO_PROJECT, Workspace

OWN_AGENT = "agent in the store"


@dataclass(frozen=True)
class Launch:
    """What the command line asked for."""

    paths: Sequence[str] = ()
    project: str | None = None
    demo: bool = False
    no_auth: bool = False


class Runtime:
    def __init__(self, settings: Settings, launch: Launch) -> None:
        self.settings = settings
        self.access = Access.of(settings, launch.paths, launch.no_auth)
        store = open_store(settings.store)
        self.workspace = Workspace(store, report=warn, may_read=self.access.may_read)
        self.watcher = Watcher(self.workspace, settings, warn)
        self._stop, self._at_end = threading.Event(), ExitStack()
        self._starting = threading.Lock()
        self._service: RLService | None = None
        self._threads: dict[str, threading.Thread] = {}
        project = self.workspace.keep_open(launch.paths or settings.followed, launch.project)
        self.launch_project, self.given_agent = project.name, None
        if address := settings.database_url:
            self.given_agent = _agent_name(address)
            self.workspace.watch(project, WatchedDatabase(address, self.given_agent))
        own = WatchedDatabase(settings.store, OWN_AGENT, optional=True)
        self.workspace.watch(self.workspace.keep_open((), DEFAULT_PROJECT), own)
        self.first_project = DEMO_PROJECT if launch.demo else project.name

    def start(self) -> None:
        if self.first_project == DEMO_PROJECT:
            self.start_demo()
        self._spawn("remarks", partial(keep_reporting, self.workspace, self.launch_project, warn))
        self._spawn("ingest", self.workspace.keep_following)
        self._spawn("answers", self.workspace.keep_answering)
        self._spawn("watch", self.watcher.keep_watching)

    def start_demo(self) -> None:
        from rlboard.demo.simulation import Demo

        with self._starting:
            if "demo" not in self._threads:
                demo = Demo(self.workspace)
                self._at_end.callback(demo.remove)
                self._spawn("demo", demo.keep_growing)

    def service(self) -> RLService:
        """The learning service behind the API. Its tables are made in the store on first use."""
        with self._starting:
            settings = self.settings
            self._service = self._service or RLService.from_url(
                settings.store, enabled=settings.rl_enabled
            )
            return self._service

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads.values():
            thread.join(timeout=5)
        self._at_end.close()

    def _spawn(self, name: str, loop: Callable[[threading.Event], None]) -> None:
        def run() -> None:
            be_background()
            loop(self._stop)

        self._threads[name] = threading.Thread(target=run, name=name, daemon=True)
        self._threads[name].start()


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
