"""One viewer's source, and the refresh that reruns their page only when its data has changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from db.errors import StoreError
from rlboard.questions.base import Question
from rlboard.sources.base import Source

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


def may_upload() -> bool:
    return viewer().can_upload


def later(question: Question[R]) -> Callable[[], R]:
    """For a download, which is asked for only on a click, and outside the page's thread."""
    source = viewer().source
    return lambda: source.ask(question)


def ask(question: Question[R]) -> R:
    """The answer, kept live. If there is none, the page ends here with the reason."""
    return viewer().ask(question)
