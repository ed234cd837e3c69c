"""Background work: who does it, how it gives way to pages, and how far it is."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rl_core.progress import at_breaks, listening

# Background threads pause while a page is drawn.
#
# A page gives up the interpreter with each element that it sends, and waits behind every busy
# thread to get it back. So those threads would slow it by far more than their share.

#: A thread pauses for at most this many times as long as it has worked, so it is never starved.
_PAUSE_PER_WORK = 3
_LONGEST_PAUSE_SECONDS = 0.2
#: A page that takes longer has its own long work, which they need not wait for.
_PRECEDENCE_SECONDS = 0.5
#: A page is sent a message at a time. It has all gone once none has followed for this long.
_SENDING_SECONDS = 0.008

_drawn = threading.Condition()
#: When each thread began to draw its page.
_pages: dict[int, float] = {}
_background = threading.local()
_sending_until = 0.0


def sending() -> None:
    """More of a page is likely to be sent at once."""
    global _sending_until
    _sending_until = time.monotonic() + _SENDING_SECONDS


@contextmanager
def drawing() -> Iterator[None]:
    """A part that is drawn within a page counts as that page."""
    if threading.get_ident() in _pages:
        yield
        return
    _pages[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        sending()
        with _drawn:
            del _pages[threading.get_ident()]
            _drawn.notify_all()


@contextmanager
def holding(lock: "threading.RLock") -> Iterator[None]:
    """Whoever holds the lock that a page waits for must not pause for that page."""
    if not lock.acquire(blocking=False):
        with _drawn:
            began = _pages.pop(threading.get_ident(), None)
            _drawn.notify_all()
        lock.acquire()
        if began is not None:
            _pages[threading.get_ident()] = began
    try:
        yield
    finally:
        lock.release()


def be_background() -> None:
    """From now on, this thread may pause at `give_way`."""
    _background.credit, _background.worked = 0.0, time.thread_time()
    at_breaks.set(give_way)


def give_way() -> None:
    if not hasattr(_background, "credit") or _is_clear():
        return
    earned = _PAUSE_PER_WORK * (time.thread_time() - _background.worked)
    credit, start = min(_LONGEST_PAUSE_SECONDS, _background.credit + earned), time.monotonic()
    _pause(credit)
    _background.credit = credit - (time.monotonic() - start)
    _background.worked = time.thread_time()


def after_pages() -> None:
    """For work that is done for a program, which minds a short wait less than a viewer does."""
    if not _is_clear():
        _pause(_LONGEST_PAUSE_SECONDS)


def _pause(most_seconds: float) -> None:
    end = time.monotonic() + most_seconds
    while not _is_clear() and (left := end - time.monotonic()) > 0:
        with _drawn:
            _drawn.wait_for(_are_drawn, left)
        time.sleep(max(0.0, min(end, _sending_until) - time.monotonic()))


def _is_clear() -> bool:
    return time.monotonic() >= _sending_until and _are_drawn()


def _are_drawn() -> bool:
    return all(time.monotonic() - began > _PRECEDENCE_SECONDS for began in _pages.copy().values())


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


class Workers:
    """Does jobs in order, with a thread for each lane, so that a slow arena holds up no run."""

    def __init__(self) -> None:
        #: How many jobs have ended.
        self.finished = 0
        self._lanes: dict[Hashable, dict[Hashable, tuple[Callable[[], None], float, bool]]] = {}
        self._changed = threading.Condition()

    def submit(self, lane: Hashable, key: Hashable, job: Callable[[], None], rests: bool) -> None:
        """It takes the place of a job with its key. If it `rests`, it takes half a core at most."""
        with self._changed:
            if lane not in self._lanes:
                self._lanes[lane] = {}
                threading.Thread(target=self._work, args=(lane,), daemon=True).start()
            jobs = self._lanes[lane]
            jobs[key] = (job, jobs[key][1] if key in jobs else time.monotonic(), rests)

    def delay(self) -> float:
        """For how many seconds the oldest job has waited or run."""
        with self._changed:
            firsts = [next(iter(jobs.values()))[1] for jobs in self._lanes.values() if jobs]
        return time.monotonic() - min(firsts) if firsts else 0.0

    def wait(self, seconds: float | None = None) -> None:
        """Until there is no job."""
        with self._changed:
            self._changed.wait_for(lambda: not any(self._lanes.values()), seconds)

    def _work(self, lane: Hashable) -> None:
        be_background()
        while True:
            with self._changed:
                jobs = self._lanes[lane]
                if not jobs:
                    del self._lanes[lane]
                    return
                key, (job, _, rests) = next(iter(jobs.items()))
            start = time.thread_time()
            try:
                job()
            finally:
                with self._changed:
                    # One that took its place meanwhile goes to the back of the line.
                    newer, _, newer_rests = jobs.pop(key)
                    if newer is not job:
                        jobs[key] = (newer, time.monotonic(), newer_rests)
                    self.finished += 1
                    self._changed.notify_all()
            if rests:
                time.sleep(min(1.0, time.thread_time() - start))
