"""Other servers: find out what kind one is, and keep one source for all its viewers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from db.errors import InputError, NotFound, SourceError
from rlboard.api.paths import V1
from rlboard.settings import Settings
from rlboard.sources.base import Source
from rlboard.sources.fccs import FccsSource
from rlboard.sources.http import HttpSource
from rlboard.sources.remote import Remote, checked_url

FCCS_PROJECT = "agent"
_FRESH_SECONDS = 5


@dataclass
class Server:
    remote: Remote
    _projects: tuple[str, ...] = ()
    _is_rlboard: bool = False
    _next_look: float = 0.0

    def __post_init__(self) -> None:
        self._source: Callable[[str, bool], Source] = lru_cache(20)(self._new_source)

    def projects(self) -> tuple[str, ...]:
        """The one that the server opened on comes first."""
        if time.monotonic() >= self._next_look:
            try:
                listed = self.remote.get(f"{V1}/projects", limit=10_000)
                self._projects, self._is_rlboard = tuple(listed["items"]), True
            except (NotFound, KeyError, TypeError):
                self._check_is_agent()
                self._projects, self._is_rlboard = (FCCS_PROJECT,), False
            self._next_look = time.monotonic() + _FRESH_SECONDS
        return self._projects

    def source(self, project: str) -> Source:
        self.projects()
        return self._source(project, self._is_rlboard)

    def is_loading(self, project: str) -> bool:
        try:
            source = self.source(project)
            return isinstance(source, HttpSource) and source.is_loading()
        except (InputError, SourceError):  # The page's own questions say what is wrong.
            return False

    def _new_source(self, project: str, is_rlboard: bool) -> Source:
        return HttpSource(self.remote, project) if is_rlboard else FccsSource(self.remote)

    def _check_is_agent(self) -> None:
        try:
            if isinstance(self.remote.get("/metrics")["metrics"], list):
                return
        except (InputError, KeyError, TypeError):
            pass
        raise SourceError(
            f"{self.remote.url} is neither rlboard nor an FCCS agent. Check the address."
        )


def server_at(url: str, settings: Settings) -> Server:
    url = checked_url(url)
    return _server(url, settings.api_token if url == settings.api_base_url.rstrip("/") else None)


@lru_cache(16)
def _server(url: str, token: str | None) -> Server:
    return Server(Remote(url, token))
