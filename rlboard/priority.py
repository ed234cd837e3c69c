"""Background threads pause while a page is drawn.

A page gives up the interpreter with each element that it sends, and waits behind every busy thread
to get it back. So those threads would slow it by far more than their share.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: A thread pauses for at most this many times as long as it has worked, so it is never starved.
_PAUSE_PER_WORK = 3
_LONGEST_PAUSE_SECONDS = 0.2
#: A page that takes longer is probably waiting for one of those very threads.
_PRECEDENCE_SECONDS = 0.5

_drawn = threading.Condition()
#: When each thread began to draw its page.
_pages: dict[int, float] = {}
_background = threading.local()


@contextmanager
def drawing() -> Iterator[None]:
    _pages[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        with _drawn:
            del _pages[threading.get_ident()]
            _drawn.notify_all()


def be_background() -> None:
    """From now on, this thread may pause at `give_way`."""
    _background.credit, _background.worked = 0.0, time.thread_time()


def give_way() -> None:
    if not hasattr(_background, "credit") or _is_clear():
        return
    earned = _PAUSE_PER_WORK * (time.thread_time() - _background.worked)
    credit, start = min(_LONGEST_PAUSE_SECONDS, _background.credit + earned), time.monotonic()
    with _drawn:
        _drawn.wait_for(_is_clear, credit)
    _background.credit = credit - (time.monotonic() - start)
    _background.worked = time.thread_time()


def _is_clear() -> bool:
    return all(time.monotonic() - began > _PRECEDENCE_SECONDS for began in _pages.copy().values())
