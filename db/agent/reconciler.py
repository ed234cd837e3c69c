"""Look for changes to a mirror's old rows, in the background."""

import threading
import time
from collections.abc import Callable

from db.agent.mirror import Mirror, Place, mirror
from db.errors import InputError

#: After a scan it rests this many times as long, so a busy agent costs a fifth of a core at most.
_REST = 4
#: Lets the answer that waits on a refresh be worked out first.
_DELAY_SECONDS = 0.5


class Reconciler:
    """Every refresh that took blocks on trust is followed by a scan that starts after it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stale: set[Place] = set()
        self._waiting: tuple[Mirror, Callable[[], None]] | None = None
        self._running = False

    def refresh(
        self, address: str, previous: Mirror | None, ask_again: Callable[[], None]
    ) -> Mirror:
        """`ask_again` is called, from another thread, if the result turns out to be behind."""
        with self._lock:
            stale, self._stale = self._stale, set()
        fresh = mirror(address, previous, stale)
        with self._lock:
            self._waiting = (fresh, ask_again) if fresh.unchecked else None
            if self._waiting and not self._running:
                self._running = True
                threading.Thread(target=self._scan_while_asked, daemon=True).start()
        return fresh

    def _scan_while_asked(self) -> None:
        time.sleep(_DELAY_SECONDS)
        while waiting := self._next():
            start = time.monotonic()
            try:
                self._scan(*waiting)
            except BaseException:
                self._running = False
                raise
            time.sleep(max(_DELAY_SECONDS, _REST * (time.monotonic() - start)))

    def _next(self) -> tuple[Mirror, Callable[[], None]] | None:
        with self._lock:
            waiting, self._waiting = self._waiting, None
            self._running = waiting is not None
        return waiting

    def _scan(self, scanned: Mirror, ask_again: Callable[[], None]) -> None:
        try:
            stale = scanned.stale()
        except InputError:  # The next refresh shows the error, or is followed by another scan.
            ask_again()
            return
        if stale:
            with self._lock:
                self._stale |= stale
            ask_again()
