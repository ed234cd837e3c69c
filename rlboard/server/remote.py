"""Another server as a source: an rlboard, which is sent each question, or an FCCS agent."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from db.errors import InputError, NotFound, SourceError
from rlboard.engine.cache import SERVER_CACHE
from rlboard.engine.project import Question, Source, from_json, result_type, to_json
from rlboard.engine.settings import Settings
from rlboard.layout import code_version
from rlboard.server.connection import DOWNLOAD_SECONDS, Remote, waiting
from rlboard.server.fccs import FccsSource
from rlboard.server.paths import ASK, CODE_VERSION, JOBS, V1, checked_url

R = TypeVar("R")

_FRESH_SECONDS = 0.4


class _Status(NamedTuple):
    """What another rlboard says of a project."""

    version: str
    is_loading: bool
    #: How many background jobs have ended, each of which can add to an answer.
    jobs: int


class HttpSource:
    """Another rlboard, which is sent each question. Raw battles and whole series stay there."""

    def __init__(self, remote: Remote, project: str) -> None:
        self._remote, self._query = remote, {"project": project}
        self._last_status = _Status("", False, 0)
        self._next_look = 0.0

    def ask(self, question: Question[R]) -> R:
        version = self.version(question)  # This also refuses another version of rlboard.
        if not question.kept:
            with waiting(DOWNLOAD_SECONDS):
                return self._fetch(question)
        return SERVER_CACHE.get((self, question), version, lambda: self._fetch(question))

    def version(self, question: Question[Any]) -> str:
        status = self._status()
        return str((status.version, status.is_loading) if question.waits else status)

    def is_loading(self) -> bool:
        return self._status().is_loading

    def age(self, question: Question[Any]) -> float | None:
        return None

    def _status(self) -> _Status:
        if time.monotonic() >= self._next_look:
            answer = self._remote.request("GET", f"{V1}/version", self._query)
            if answer.headers.get(CODE_VERSION) != code_version():
                raise SourceError(
                    f"{self._remote.url} runs another version of rlboard, so its data cannot be "
                    "shown here. Open that address in a browser, or install one version on both."
                )
            said, jobs = answer.json(), int(answer.headers[JOBS])
            self._last_status = _Status(said["version"], not said["complete"], jobs)
            self._next_look = time.monotonic() + _FRESH_SECONDS
        return self._last_status

    def _fetch(self, question: Question[R]) -> R:
        kind = type(question)
        answer = self._remote.request("POST", ASK + kind.__name__, self._query, to_json(question))
        result: R = from_json(result_type(kind), answer.content)
        return result


FCCS_PROJECT = "agent"
_RECOGNISED_SECONDS = 5


@dataclass
class Server:
    remote: Remote
    #: What to call each project, by its name. The one that the server opened on comes first.
    _labels: dict[str, str] = field(default_factory=dict)
    _is_rlboard: bool = False
    _next_look: float = 0.0

    def __post_init__(self) -> None:
        self._source: Callable[[str, bool], Source] = lru_cache(20)(self._new_source)

    def projects(self) -> tuple[str, ...]:
        """The one that the server opened on comes first."""
        return tuple(self.labels())

    def labels(self) -> dict[str, str]:
        """What to call each project, by its name."""
        if time.monotonic() >= self._next_look:
            try:
                names = tuple(self.remote.get(f"{V1}/projects", limit=10_000)["items"])
            except (NotFound, KeyError, TypeError):
                self._check_is_agent()
                self._labels, self._is_rlboard = {FCCS_PROJECT: FCCS_PROJECT}, False
            else:
                labels = self.remote.get(f"{V1}/project-labels")
                self._labels = {name: str(labels.get(name, name)) for name in names}
                self._is_rlboard = True
            self._next_look = time.monotonic() + _RECOGNISED_SECONDS
        return self._labels

    def source(self, project: str) -> Source:
        self.labels()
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
    """For a command, whose answer must not rest on an earlier look at the server."""
    return Server(Remote(*_url_and_token(url, settings)))


def shared_server_at(url: str, settings: Settings) -> Server:
    """For pages, which share what the server said in the last few seconds."""
    return _shared_server(*_url_and_token(url, settings))


def _url_and_token(url: str, settings: Settings) -> tuple[str, str | None]:
    url = checked_url(url)
    return url, settings.api_token if url == settings.api_base_url.rstrip("/") else None


@lru_cache(16)
def _shared_server(url: str, token: str | None) -> Server:
    return Server(Remote(url, token))
