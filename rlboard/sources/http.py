"""The source that asks another rlboard. Raw battles and whole series never cross the wire."""

import time
from typing import Any, TypeVar

from pydantic import ValidationError

from db.errors import NotFound, SourceError
from rlboard.api.paths import COMPLETE, V1
from rlboard.memo import Memo
from rlboard.questions.base import Question
from rlboard.questions.wire import from_json, result_type, to_json
from rlboard.sources.remote import Remote

R = TypeVar("R")

_FRESH_SECONDS = 0.4


class HttpSource:
    def __init__(self, remote: Remote, project: str) -> None:
        self._remote, self._project = remote, project
        self._memo = Memo(most=200)
        self._seen = (0.0, "", False)

    def ask(self, question: Question[R]) -> R:
        if not question.kept:
            return self._fetch(question)
        return self._memo.get(question, self.version(question), lambda: self._fetch(question))

    def version(self, question: Question[Any]) -> str:
        return str(self._look())

    def is_loading(self) -> bool:
        return self._look()[1]

    def age(self, question: Question[Any]) -> float | None:
        return None

    def _look(self) -> tuple[str, bool]:
        """The version of the project's data, and whether the server is still reading it."""
        if time.monotonic() >= self._seen[0]:
            answer = self._remote.request("GET", f"{V1}/version", {"project": self._project})
            loading = answer.headers.get(COMPLETE) == "false"
            self._seen = (time.monotonic() + _FRESH_SECONDS, str(answer.json()["version"]), loading)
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
