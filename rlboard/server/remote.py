"""Another server as a source: an rlboard, which is sent each question, or an FCCS agent."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError

from db.errors import InputError, NotFound, SourceError
from rlboard.engine.cache import SERVER_CACHE
from rlboard.engine.project import Question, Source, from_json, result_type, to_json
from rlboard.engine.settings import Settings
from rlboard.server.connection import DOWNLOAD_SECONDS, Remote, checked_url, waiting
from rlboard.server.fccs import FccsSource
from rlboard.server.paths import COMPLETE, JOBS, V1

# The source that asks another rlboard. Raw battles and whole series never cross the wire.

R = TypeVar("R")

_FRESH_SECONDS = 0.4


class HttpSource:
    def __init__(self, remote: Remote, project: str) -> None:
        self._remote, self._project = remote, project
        self._seen = (0.0, "", False, 0)

    def ask(self, question: Question[R]) -> R:
        if not question.kept:
            with waiting(DOWNLOAD_SECONDS):
                return self._fetch(question)
        return SERVER_CACHE.get(
            (self, question), self.version(question), lambda: self._fetch(question)
        )

    def version(self, question: Question[Any]) -> str:
        return str(self._look()[: 2 if question.waits else 3])

    def is_loading(self) -> bool:
        return self._look()[1]

    def age(self, question: Question[Any]) -> float | None:
        return None

    def _look(self) -> tuple[str, bool, int]:
        """The version of the project's data, whether it is still being read, and of its answers."""
        if time.monotonic() >= self._seen[0]:
            answer = self._remote.request("GET", f"{V1}/version", {"project": self._project})
            loading = answer.headers.get(COMPLETE) == "false"
            version, jobs = str(answer.json()["version"]), int(answer.headers.get(JOBS, 0))
            self._seen = (time.monotonic() + _FRESH_SECONDS, version, loading, jobs)
        return self._seen[1:]

    def _fetch(self, question: Question[R]) -> R:
        path, query = f"{V1}/ask/{type(question).__name__}", {"project": self._project}
        differs = f"{self._remote.url} runs another version of rlboard, which cannot show this."
        try:
            answer = self._remote.send("POST", path, query, to_json(question))
            result: R = from_json(result_type(type(question)), answer)
        except ValidationError:
            raise SourceError(differs) from None
        except NotFound as error:
            raise (NotFound(differs) if str(error) == "Not Found" else error) from None
        return result


FCCS_PROJECT = "agent"
_RECOGNISED_SECONDS = 5


@dataclass
class Server:
    remote: Remote
    _projects: tuple[str, ...] = ()
    _is_rlboard: bool = False
    _labels: tuple[float, dict[str, str]] = field(default_factory=lambda: (0.0, {}))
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
            self._next_look = time.monotonic() + _RECOGNISED_SECONDS
        return self._projects

    def labels(self) -> dict[str, str]:
        """What to call each project, by its name. An older server has names only."""
        names = self.projects()
        if self._is_rlboard and self._labels[0] != self._next_look:
            try:
                self._labels = (self._next_look, self.remote.get(f"{V1}/project-labels"))
            except NotFound:
                self._labels = (self._next_look, {})
        return {name: str(self._labels[1].get(name, name)) for name in names}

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
