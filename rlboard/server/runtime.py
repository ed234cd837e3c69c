"""What runs for as long as the server does, whether or not a browser is open."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from db.errors import StoreError
from db.ingest.early_spans import EarlySpans
from db.store.connect import database_url, sqlite_path
from db.store.engine import open_store
from rlboard.engine.cache import SERVER_CACHE
from rlboard.engine.first_read import FirstRead
from rlboard.engine.settings import Settings
from rlboard.engine.workers import be_background
from rlboard.engine.workspace import DEFAULT_PROJECT, DEMO_PROJECT, WatchedDatabase, Workspace
from rlboard.kinds.project.inventory import TakeInventory
from rlboard.kinds.training.questions import ColoursSoFar
from rlboard.layout import code_version
from rlboard.render.terminal import warn
from rlboard.server.access import RIGHTS_HEADER, SIGN_OUT_FORM, Access, Rights
from rlboard.server.alerts import Watcher
from rlboard.server.paths import checked_url
from rlboard.shell import host

if TYPE_CHECKING:  # Most servers never use these, and start sooner without them.
    from rlboard.sdk.service.rl import RLService
    from rlboard.server.remote import Server

_MOST_PER_DATASET = 20
_FIRST_SECONDS, _LATER_SECONDS = 1.0, 60.0
#: Where many logs grow, a look is slow, and this many times as long passes before the next.
_REST = 20


def keep_reporting(
    workspace: Workspace, project: str, report: Callable[[str], None], stop: threading.Event
) -> None:
    """Apart from the ingest loop, since a reader can take seconds that new rows must not wait."""
    said: dict[str, set[str]] = {}
    pause = _FIRST_SECONDS
    while not stop.wait(pause):
        if workspace.is_loading(project):
            continue
        start = time.monotonic()
        with suppress(ValueError, StoreError):  # The ingest loop reports those.
            for dataset in workspace.snapshot(project).ask(TakeInventory()).datasets:
                known = said.setdefault(dataset.home, set())
                new = [remark for remark in dataset.remarks if remark not in known]
                known.update(new)
                for remark in new[:_MOST_PER_DATASET]:
                    report(remark)
                if len(new) > _MOST_PER_DATASET:
                    report(
                        f"{dataset.home}: there are more notes on it, which the Data page lists."
                    )
        pause = max(_LATER_SECONDS, _REST * (time.monotonic() - start))


OWN_AGENT = "agent in the store"


@dataclass(frozen=True)
class Launch:
    """What the command line asked for."""

    paths: Sequence[str] = ()
    project: str | None = None
    demo: bool = False
    no_auth: bool = False


class Runtime:
    def __init__(
        self, settings: Settings, launch: Launch, first_read: FirstRead | None = None
    ) -> None:
        code_version()  # It is read now, since an upgrade can replace the files under a server.
        self.settings = settings
        self.access = Access.of(settings, launch.paths, launch.no_auth)
        store = open_store(settings.store)
        SERVER_CACHE.resize(settings.cache_megabytes << 20)
        self.workspace = Workspace(
            store,
            report=warn,
            may_read=self.access.may_read,
            cache=SERVER_CACHE,
            conventions=settings.conventions,
        )
        self.early_spans = EarlySpans()
        self.watcher = Watcher(self.workspace, settings, warn)
        self._stop, self._at_end = threading.Event(), ExitStack()
        self._starting = threading.Lock()
        self._service: RLService | None = None
        self._threads: dict[str, threading.Thread] = {}
        project = self.workspace.keep_open(launch.paths or settings.followed, launch.project)
        self.launch_project, self.given_agent = project.name, None
        self._first_read = first_read
        if first_read:
            self.workspace.before_reading[project.name] = partial(first_read.wait, self._judge_runs)
            self._at_end.callback(first_read.stop)
        if address := settings.database_url:
            self.given_agent = _agent_name(address)
            self.workspace.watch(project, WatchedDatabase(address, self.given_agent))
        own = WatchedDatabase(settings.store, OWN_AGENT, optional=True)
        self.workspace.watch(self.workspace.keep_open((), DEFAULT_PROJECT), own)
        self.first_project = DEMO_PROJECT if launch.demo else project.name

    def _judge_runs(self) -> None:
        """Set the workers to judge those that are stored so far."""
        with suppress(ValueError, StoreError):  # Pages report those.
            self.workspace.snapshot(self.launch_project).ask(ColoursSoFar())

    @property
    def unread_bytes(self) -> int:
        """The size of the files that were found for the first project, until all are stored."""
        elsewhere = self._first_read.unread_bytes if self._first_read else 0
        return elsewhere or self.workspace.unread_bytes(self.workspace.project(self.first_project))

    @property
    def alert_trouble(self) -> str | None:
        return self.watcher.trouble

    @property
    def sign_out_form(self) -> str | None:
        return SIGN_OUT_FORM if self.access.tokens else None

    @property
    def listed_servers(self) -> Sequence[str]:
        return self.access.servers

    @property
    def is_shared(self) -> bool:
        return self.access.is_shared

    def may_write(self, headers: Mapping[str, str]) -> bool:
        return not self.access.tokens or Rights.WRITE in Rights(int(headers.get(RIGHTS_HEADER, 0)))

    def may_vote(self, headers: Mapping[str, str]) -> bool:
        """A rater both reads and writes, so neither of the lesser tokens will do."""
        return Rights(int(headers.get(RIGHTS_HEADER, 0))) == Rights.ALL

    def may_read(self, path: Path) -> bool:
        return self.access.may_read(path)

    def checked_address(self, url: str) -> str:
        url = checked_url(url)
        self.access.check_server(url)
        return url

    def server_at(self, url: str) -> "Server":
        from rlboard.server.remote import shared_server_at

        return shared_server_at(url, self.settings)

    def start(self) -> None:
        if self.first_project == DEMO_PROJECT:
            self.start_demo()
        self._spawn("remarks", partial(keep_reporting, self.workspace, self.launch_project, warn))
        self._spawn("ingest", self.workspace.keep_following)
        self._spawn("answers", self.workspace.keep_answering)
        self._spawn("watch", self.watcher.keep_watching)

    def start_demo(self) -> None:
        from rlboard.demo.story import Demo

        with self._starting:
            if "demo" not in self._threads:
                demo = Demo(self.workspace)
                self._at_end.callback(demo.remove)
                self._spawn("demo", demo.keep_growing)

    def service(self) -> "RLService":
        """The learning service behind the API. Its tables are made in the store on first use."""
        from rlboard.sdk.service.rl import RLService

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


def current() -> Runtime:
    """The one that was installed as the pages' host."""
    return cast(Runtime, host.current())


def _agent_name(address: str) -> str:
    url = database_url(address)
    path = sqlite_path(url)
    return f"{path.stem if path else url.database} (DATABASE_URL)"
