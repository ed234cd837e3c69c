"""One viewer's source, and the refresh that reruns their page only when its data has changed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from db.errors import StoreError
from rlboard.engine.project import Question, Source

R = TypeVar("R")


@dataclass
class Viewer:
    project: str
    source: Source
    #: They may add to and change the project: it is this server's, and they have the right.
    can_edit: bool = False
    #: The guard lets their uploads through.
    can_upload: bool = False
    #: The source is another server.
    is_remote: bool = False
    #: The filters and controls of the page, which each table that is downloaded from it states.
    conditions: str = ""
    #: The questions on the page, and the version of the data each was answered from.
    asked: dict[Question[Any], str] = field(default_factory=dict)
    #: Whether some of the project's files have yet to be read.
    still_reading: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        #: As it was before any question was asked, since the reading may end in between.
        self.began_loading = self.still_reading()

    def is_behind(self) -> bool:
        return any(self._version(question) != shown for question, shown in self.asked.items())

    def ask(self, question: Question[R]) -> R:
        self.asked[question] = self._version(question)
        try:
            return self.source.ask(question)
        except StoreError:
            self.asked[question] = "failed"  # So that it is tried again, whatever the version.
            raise

    def age(self) -> float | None:
        try:
            ages = [self.source.age(question) for question in self.asked]
        except (ValueError, StoreError):
            return None  # The page says what is wrong.
        return max((age for age in ages if age is not None), default=None)

    def _version(self, question: Question[Any]) -> str:
        try:
            return self.source.version(question)
        except (ValueError, StoreError) as error:
            return str(error)  # So the page is drawn again when the trouble ends.


def viewer() -> Viewer:
    current: Viewer = st.session_state["viewer"]
    return current


def is_loading(now: bool = False) -> bool:
    """Whether the page's answers may come from only some of the files, or with `now` still do."""
    if "viewer" not in st.session_state:
        return False
    reading = viewer().still_reading() if now else viewer().began_loading
    # A slow answer from the time of reading is shown until the next one is ready.
    return reading or (st.session_state.get("was loading", False) and viewer().age() is not None)


def later(question: Question[R]) -> Callable[[], R]:
    """For a download, which is asked for only on a click, and outside the page's thread."""
    source = viewer().source
    return lambda: source.ask(question)


def ask(question: Question[R]) -> R:
    """The answer, kept live. If there is none, the page ends here with the reason."""
    return viewer().ask(question)


# Viewers' pages refresh in turn, so that a click never queues behind twenty of them.

#: A viewer who looks less often than this would lose too much by waiting for a turn.
_QUEUED_UP_TO_SECONDS = 1.0
#: One that has waited this long may go beside another, or it might always ask at a busy moment.
_OVERDUE_SECONDS = 2.5
#: A page that takes longer no longer holds up the others, nor does one that never finishes.
_TURN_SECONDS = 1.0
#: A viewer keeps its place for as long as it asks this often.
_ASKING_SECONDS = 2.0
#: Any in the first half of the queue may go. Waiting for the very first to ask would waste time.
_FRONT = 1 / 2
#: With this many waiting, their asking alone takes much of the server's time.
_CROWD = 6


class Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drawing: dict[object, float] = {}
        #: When each viewer first asked, and last.
        self._waiting: dict[object, tuple[float, float]] = {}

    def ask(self, viewer: object, now: float) -> bool:
        """Whether it may refresh now. If not, it asks again at its next look."""
        with self._lock:
            since = self._waiting.get(viewer, (now,))[0]
            waiting = self._waiting.items()
            self._waiting = {v: times for v, times in waiting if now - times[1] < _ASKING_SECONDS}
            self._drawing = {v: t for v, t in self._drawing.items() if now - t < _TURN_SECONDS}
            ahead = sum(first < since for first, _ in self._waiting.values())
            at_once = 2 if now - since >= _OVERDUE_SECONDS else 1
            if len(self._drawing) >= at_once or ahead > 1 + _FRONT * len(self._waiting):
                self._waiting[viewer] = (since, now)
                return False
            self._drawing[viewer] = now
            return True

    def start(self, viewer: object, now: float) -> None:
        """A click waits for no turn, but refreshes wait for it."""
        with self._lock:
            self._drawing[viewer] = now
            self._waiting.pop(viewer, None)

    @property
    def is_crowded(self) -> bool:
        return len(self._waiting) >= _CROWD

    def end(self, viewer: object) -> None:
        with self._lock:
            self._drawing.pop(viewer, None)


_turns = Turns()


def take_turn(interval: float | None) -> bool:
    return (interval or 0) > _QUEUED_UP_TO_SECONDS or _turns.ask(_token(), time.monotonic())


def paced(interval: float | None) -> float | None:
    """The seconds between a viewer's looks, given those that it chose."""
    return interval and max(interval, _QUEUED_UP_TO_SECONDS * _turns.is_crowded)


def start_turn() -> None:
    _turns.start(_token(), time.monotonic())


def end_turn() -> None:
    _turns.end(_token())


def _token() -> object:
    return st.session_state.setdefault("refresh turn", object())
