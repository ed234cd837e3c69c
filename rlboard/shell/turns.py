"""Viewers' pages refresh one at a time, so that a click never queues behind twenty of them."""

import threading
import time

import streamlit as st

#: A page that takes longer no longer holds up the others, nor does one that never finishes.
_TURN_SECONDS = 1.0
#: Others give way to a viewer who has waited this much longer, as long as it keeps asking.
_OVERDUE_SECONDS, _ASKING_SECONDS = 1.5, 1.0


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
            overdue = any(first < since - _OVERDUE_SECONDS for first, _ in self._waiting.values())
            if self._drawing or overdue:
                self._waiting[viewer] = (since, now)
                return False
            self._drawing[viewer] = now
            return True

    def start(self, viewer: object, now: float) -> None:
        """A click waits for no turn, but refreshes wait for it."""
        with self._lock:
            self._drawing[viewer] = now
            self._waiting.pop(viewer, None)

    def end(self, viewer: object) -> None:
        with self._lock:
            self._drawing.pop(viewer, None)


_turns = Turns()


def take_turn() -> bool:
    return _turns.ask(_token(), time.monotonic())


def start_turn() -> None:
    _turns.start(_token(), time.monotonic())


def end_turn() -> None:
    _turns.end(_token())


def _token() -> object:
    return st.session_state.setdefault("refresh turn", object())
