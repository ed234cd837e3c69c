"""Viewers' pages refresh in turn, so that a click never queues behind twenty of them."""

import threading
import time

import streamlit as st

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
