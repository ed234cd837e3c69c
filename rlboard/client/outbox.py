"""One process's records on their way: from memory to the spool, and on to the server.

Each leg has a thread, so that records still reach the disk while a request hangs.
"""

import random
import threading
import time
from collections import deque
from contextlib import suppress

from rlboard.client.batches import Batch, Record, batches_of
from rlboard.client.spool import Spool
from rlboard.client.transport import NotNow, Refused, Server
from rlboard.logged_values import log

_SAVE_SECONDS, _ADOPT_SECONDS = 1.0, 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_MOST_UNSAVED = 64 << 20


class Outbox:
    def __init__(self, server: Server, spool: Spool, project: str | None) -> None:
        self._server, self.spool, self._project = server, spool, project
        self.records: deque[Record] = deque()
        #: Each batch's key, and the batch itself if it could not be saved.
        self._queue: deque[tuple[str, Batch | None]] = deque()
        self._unsaved: dict[str, int] = {}
        self._flushes: deque[threading.Event] = deque()
        self._saving = threading.RLock()
        self._wake, self._closed = threading.Event(), threading.Event()
        self._said: set[str] = set()
        self._next_adoption = 0.0
        self._jitter = random.Random()  # The job's own generator may be seeded.

    def start(self) -> None:
        for work in (self._keep_saving, self._keep_sending):
            with suppress(RuntimeError):  # At exit no thread starts, but `close` still saves.
                threading.Thread(target=work, name="rlboard", daemon=True).start()

    def add(self, batch: Batch) -> None:
        with self._saving:
            key = self.spool.new_key()
            try:
                self.spool.write(key, batch)
            except OSError as error:
                self._hold(key, batch, error)
            else:
                self._queue.append((key, None))

    def flush(self, timeout: float) -> bool:
        self._save()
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
            with self._saving:
                self.spool.release()
        if self._unsaved:
            self._warn(f"batches that were neither sent nor saved are lost: {len(self._unsaved)}")
        if waiting := len(self._queue) - len(self._unsaved):
            self._warn(f"batches that wait in {self.spool.folder} for the next Client: {waiting}")
        return done

    def _hold(self, key: str, batch: Batch, error: OSError) -> None:
        self._warn(f"batches wait in memory, as the spool cannot be written ({error})", "disk")
        if sum(self._unsaved.copy().values()) < _MOST_UNSAVED:
            self._unsaved[key] = len(batch.body)
            self._queue.append((key, batch))
        else:
            self._warn("too much is waiting in memory, so records are lost")

    def _save(self) -> None:
        with self._saving:
            taken = [self.records.popleft() for _ in range(len(self.records))]
            for batch in batches_of(self._project, taken):
                self.add(batch)

    def _keep_saving(self) -> None:
        while not self._closed.wait(_SAVE_SECONDS):
            self._save()

    def _keep_sending(self) -> None:
        pause = _FIRST_PAUSE
        while not self._closed.is_set():
            self._wake.clear()
            try:
                self._send_all()
            except (NotNow, OSError) as error:
                kept = f"Data is kept in {self.spool.folder} and will be sent again"
                self._warn(f"{error}. {kept}", str(error))
                hurried = self._wake.wait(pause * self._jitter.uniform(0.5, 1))
                pause = _FIRST_PAUSE if hurried else min(2 * pause, _LONGEST_PAUSE)
            else:
                pause = _FIRST_PAUSE
                self._wake.wait(_SAVE_SECONDS)

    def _send_all(self) -> None:
        flushes = len(self._flushes)
        if flushes or time.monotonic() >= self._next_adoption:
            self._adopt()
        for _ in range(len(self._queue)):
            self._send(*self._queue[0])
            self._unsaved.pop(self._queue.popleft()[0], None)
        for _ in range(flushes):
            self._flushes.popleft().set()

    def _adopt(self) -> None:
        for key in self.spool.abandoned():
            try:
                self._send(key, None)
            except OSError as error:  # Another user's files must not hold up this job's.
                self._warn(f"a batch that another job left cannot be read ({error})", "theirs")
        self._next_adoption = time.monotonic() + _ADOPT_SECONDS

    def _send(self, key: str, batch: Batch | None) -> None:
        if self._closed.is_set():
            raise NotNow("the client is closed")
        try:
            if batch := batch or self.spool.read(key):
                self._server.send(key, batch)
        except (Refused, ValueError) as error:
            try:
                fate = f"is set aside as {self.spool.set_aside(key, batch)}"
            except OSError as cause:
                fate = f"could not be set aside ({cause})"
            log.warning("%s: a batch was refused (%s), and %s.", self._server.url, error, fate)
        else:
            self.spool.remove(key)

    def _warn(self, message: str, about: str | None = None) -> None:
        """Once for each cause. After closing, only `close` has anything to say."""
        if (about or message) not in self._said and not (about and self._closed.is_set()):
            self._said.add(about or message)
            log.warning("%s: %s.", self._server.url, message)
