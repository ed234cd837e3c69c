"""One process's batches on their way from the spool to the server.

One thread sends. Another syncs the spool, so that records reach the disk while a request hangs.
"""

import random
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from rlboard.client.batches import batch_in, halves_of
from rlboard.client.spool import Spool, key_of
from rlboard.client.transport import KeyInUse, NotNow, Refused, Server
from rlboard.logged_values import log

_SEND_SECONDS, _ADOPT_SECONDS = 1.0, 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class Outbox:
    def __init__(self, server: Server, folder: Path) -> None:
        self._server, self.spool = server, Spool(folder, self._warn)
        self._flushes: deque[threading.Event] = deque()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._said: set[str] = set()
        self._next_adoption, self._pause = 0.0, _FIRST_PAUSE
        self._jitter = random.Random()  # The job's own generator may be seeded.

    def start(self) -> None:
        for work in (self._keep_syncing, self._keep_sending):
            with suppress(RuntimeError):  # At exit no thread starts, but the spool is written.
                threading.Thread(target=work, name="rlboard", daemon=True).start()

    def flush(self, timeout: float) -> bool:
        self.spool.end_second()
        self.spool.sync()
        done = threading.Event()
        self._flushes.append(done)
        self._wake.set()
        return done.wait(timeout)

    def close(self, timeout: float) -> bool:
        try:
            done = self.flush(timeout)
        finally:
            self._closed.set()
            self._wake.set()
            self.spool.close()
        if lost := len(self.spool.unsaved):
            self._warn(f"batches that were neither sent nor saved are lost: {lost}")
        if (waiting := len(self.spool.waiting) - lost) > 0:
            self._warn(f"batches that wait in {self.spool.folder} for the next Client: {waiting}")
        return done

    def _keep_syncing(self) -> None:
        while not self._closed.wait(_SEND_SECONDS):
            self.spool.sync()

    def _keep_sending(self) -> None:
        while not self._closed.is_set():
            self._wake.clear()
            try:
                self._send_all()
            except (NotNow, OSError) as error:
                kept = f"Data is kept in {self.spool.folder} and will be sent again"
                self._warn(f"{error}. {kept}", str(error))
                hurried = self._wake.wait(self._pause * self._jitter.uniform(0.5, 1))
                self._pause = _FIRST_PAUSE if hurried else min(2 * self._pause, _LONGEST_PAUSE)
            else:
                self._wake.wait(_SEND_SECONDS)

    def _send_all(self) -> None:
        flushes, waiting = len(self._flushes), self.spool.waiting
        if flushes or time.monotonic() >= self._next_adoption:
            self._adopt()
        left = len(waiting)
        while left:
            halves = self._send(waiting[0])
            waiting.popleft()
            waiting.extendleft(reversed(halves))
            left += len(halves) - 1
        for _ in range(flushes):
            self._flushes.popleft().set()

    def _adopt(self) -> None:
        names = deque(self.spool.abandoned())
        while names:
            name = names.popleft()
            try:
                names.extendleft(reversed(self._send(name)))
            except OSError as error:  # Another user's files must not hold up this job's.
                self._warn(f"a batch that another job left cannot be read ({error})", "theirs")
        self._next_adoption = time.monotonic() + _ADOPT_SECONDS

    def _send(self, name: str) -> list[str]:
        """Returns the batches to send in its place, if the server refused a part of it."""
        if self._closed.is_set():
            raise NotNow("the client is closed")
        if (data := self.spool.take(name)) is None:
            return []
        if self.spool.is_being_split(name):
            return self.spool.split(name, halves_of(name, data))
        batch = None
        try:
            if batch := batch_in(name, data):
                self._server.send(key_of(name), batch)
        except (Refused, ValueError) as error:
            # One bad record must not take an hour's good ones with it.
            if batch and not isinstance(error, KeyInUse) and (halves := halves_of(name, data)):
                return self.spool.split(name, halves)
            try:
                aside = self.spool.set_aside(name, batch.body if batch else data)
                fate = f"is set aside as {aside}"
            except OSError as cause:
                fate = f"could not be set aside ({cause})"
                self.spool.unsaved.pop(name, None)
            log.warning("%s: a batch was refused (%s), and %s.", self._server.url, error, fate)
        else:
            self.spool.remove(name)
            self._pause = _FIRST_PAUSE
        return []

    def _warn(self, message: str, about: str | None = None) -> None:
        """Once for each cause. After closing, only `close` has anything to say."""
        if (about or message) not in self._said and not (about and self._closed.is_set()):
            self._said.add(about or message)
            log.warning("%s: %s.", self._server.url, message)
