"""The sources that answer beside the data: one for a single question, and one for open pages."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from rlboard.engine.cache import Kept, Memo
from rlboard.engine.project import Question
from rlboard.engine.stored import StoredProject

R = TypeVar("R")


@dataclass(frozen=True)
class DirectSource:
    snapshot: Callable[[], StoredProject]
    memo: Memo

    def ask(self, question: Question[R]) -> R:
        if not question.kept:
            return self.snapshot().ask(question)
        return self.memo.get_without_waiting(*self.snapshot().recipe(question))

    def version(self, question: Question[Any]) -> str:
        key, version, _ = self.snapshot().recipe(question)
        kept = self.memo.peek(key)
        # A slow answer arrives some time after its data did.
        return f"{version}/{kept.version}" if kept and self.memo.is_slow(kept) else version

    def age(self, question: Question[Any]) -> float | None:
        key, version, _ = self.snapshot().recipe(question)
        kept = self.memo.peek(key)
        behind = kept is not None and kept.version != version and self.memo.is_slow(kept)
        return time.time() - kept.finished if kept and behind else None


#: A question is on an open page for this long after its version was last asked for.
_WATCHED_SECONDS = 10.0
_LATE_SECONDS = 1.5


class _Ready(NamedTuple):
    kept: Kept
    #: It stays while new data leaves the answer as it was, so that no page is drawn for nothing.
    version: str
    #: It is slow work, and a newer answer is on its way.
    behind: bool


class LiveSource:
    """Shared by all viewers of a project. What is not ready is answered as by `DirectSource`."""

    def __init__(self, snapshot: Callable[[], StoredProject], memo: Memo) -> None:
        self._direct = DirectSource(snapshot, memo)
        self._watched: dict[Question[Any], float] = {}
        self._ready: dict[Question[Any], _Ready] = {}
        self._catching_up_since: float | None = None
        self._forgotten = 0.0

    def ask(self, question: Question[R]) -> R:
        ready = self._ready.get(question)
        result: R = ready.kept.result() if ready else self._direct.ask(question)
        return result

    def version(self, question: Question[Any]) -> str:
        self._watched[question] = time.monotonic()
        ready = self._ready.get(question)
        return ready.version if ready else self._direct.version(question)

    def age(self, question: Question[Any]) -> float | None:
        ready, since = self._ready.get(question), self._catching_up_since
        if ready is None:
            return self._direct.age(question)
        if ready.behind:
            return time.time() - ready.kept.finished
        waited = time.monotonic() - since if since else 0.0
        return waited if waited > _LATE_SECONDS else None

    def forget(self) -> None:
        """A viewer changed the project, and must not be shown an answer from before that."""
        self._forgotten, self._ready = time.monotonic(), {}

    def catch_up(self) -> None:
        """Answer every watched question from one snapshot, then hand them all over at once."""
        self._catching_up_since = now = time.monotonic()
        for question, asked in self._watched.copy().items():
            if now - asked > _WATCHED_SECONDS:
                self._watched.pop(question, None)
        ready: dict[Question[Any], _Ready] = {}
        with suppress(Exception):  # Pages then ask for themselves, and show what is wrong.
            if questions := list(self._watched.copy()):
                snapshot = self._direct.snapshot()
                ready = {q: answer for q in questions if (answer := self._answer(snapshot, q))}
        self._ready = ready if self._forgotten < now else {}
        self._catching_up_since = None

    def _answer(self, snapshot: StoredProject, question: Question[Any]) -> _Ready | None:
        memo = self._direct.memo
        key, version, compute = snapshot.recipe(question)
        if memo.peek(key) is None:  # Its viewer is still waiting for it; nobody else should.
            return None
        with suppress(ValueError):  # It is kept, and raised on the page.
            memo.get_without_waiting(key, version, compute)
        if (kept := memo.peek(key)) is None:
            return None
        last = self._ready.get(question)
        same = last is not None and (last.kept is kept or _say_the_same(last.kept, kept))
        shown = last.version if last and same else str(kept.version)
        return _Ready(kept, shown, kept.version != version and memo.is_slow(kept))


def _say_the_same(first: Kept, second: Kept) -> bool:
    return bool(first.value == second.value) and str(first.error) == str(second.error)
