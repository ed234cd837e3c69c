"""The long work that this process's threads are doing, for open pages to tell their readers."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rl_core.progress import listening
from rlboard.priority import give_way

READING_FILES, ANSWERING = "Reading files", "Working out the figures"


@dataclass
class _Work:
    project: str
    doing: str
    started: float = field(default_factory=time.monotonic)
    steps: tuple[str, ...] = ()

    def hear(self, steps: tuple[str, ...]) -> None:
        self.steps = steps
        give_way()


_by_thread: dict[int, _Work] = {}


@contextmanager
def working(project: str, doing: str) -> Iterator[None]:
    """Work begun within other work counts as part of that."""
    thread = threading.get_ident()
    if thread in _by_thread:
        yield
        return
    work = _by_thread[thread] = _Work(project, doing)
    try:
        with listening(work.hear):
            yield
    finally:
        del _by_thread[thread]


def underway(project: str, only: str | None = None, longer_than: float = 1.0) -> list[str]:
    """A line for each kind of work, with the share done where that is known."""
    now = time.monotonic()
    long = [
        work
        for work in _by_thread.copy().values()
        if work.project == project
        and only in (None, work.doing)
        and now - work.started >= longer_than
    ]
    # A thread that only waits for another's answer has no steps to tell of.
    long.sort(key=lambda work: (bool(work.steps), -work.started))
    return [
        ": ".join((f"{work.doing}, {now - work.started:.0f} s so far", *work.steps))
        for work in {work.doing: work for work in long}.values()
    ]
