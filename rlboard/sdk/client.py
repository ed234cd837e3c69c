"""What a job calls."""

import atexit
import math
import os
import random
import sys
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from db.errors import InputError
from db.log_files import builtin
from rlboard.sdk.logger import Encoder, log, point, rollout
from rlboard.sdk.spool import Spool, key_of, spool_folder
from rlboard.sdk.transport import (
    Destination,
    KeyInUse,
    NotNow,
    Refused,
    Stream,
    batch_in,
    halves_of,
)

# One process's batches on their way from the spool to the server.
#
# One thread sends. Another syncs the spool, so that records reach the disk while a request hangs.

_SEND_SECONDS, _ADOPT_SECONDS = 1.0, 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0


class Outbox:
    def __init__(self, server: Destination, folder: Path) -> None:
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
        waiting = len(self.spool.waiting) - lost
        if waiting > 0:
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
                asked = self._server.pause * self._jitter.uniform(0.8, 1.2)
                self._wake.wait(max(_SEND_SECONDS, asked))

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
        """Send one batch.

        Returns the batches to send in its place, if the server refused a part of it.
        """
        if self._closed.is_set():
            raise NotNow("the client is closed")
        data = self.spool.take(name)
        if data is None:
            return []
        if self.spool.is_being_split(name):
            return self.spool.split(name, halves_of(name, data))
        batch = None
        try:
            if batch := batch_in(name, data):
                self._server.send(key_of(name), batch)
        except (Refused, ValueError) as error:
            # One bad record must not take an hour's good ones with it.
            halves = halves_of(name, data) if batch and not isinstance(error, KeyInUse) else []
            if halves:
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


_outboxes: dict["Client", Outbox] = {}
_opening = threading.RLock()


class Client:
    """Sends metrics, rollouts and battles to the rlboard at `url`, in the background.

    `project` defaults to the one that the server opened on. `run` defaults to the script's name,
    the time and a random ending, so name it to resume a run. `config` is a mapping, dataclass or
    argparse namespace. `spool` is a folder in which data waits until the server has confirmed it,
    and where the next Client for the same `url` finds it; in a container, put it on a volume.
    `timeout` is the longest wait, in seconds, of `flush`, `close` and the process's exit.

    A `with` block closes it. Warnings go to the `rlboard` logger.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        project: str | None = None,
        run: str | None = None,
        config: Any = None,
        spool: str | os.PathLike[str] | None = None,
        timeout: float = 10.0,
    ) -> None:
        self._server = Destination(url, token)
        self.project = None if project is None else _name("project", project)
        self.run = _name("run", _default_run() if run is None else run)
        self.spool = spool_folder(self._server.url, spool)
        self.timeout = timeout
        self._encoder = Encoder(self._server.url)
        self._points = Stream("points", self.project, self.run)
        outbox = self._outbox()
        if config is not None:
            outbox.spool.add_config(self._points, self._encoder.config(config))

    def log(self, step: Any = None, /, **metrics: Any) -> None:
        """Record metrics at a step, as `Logger.log` does. It never raises.

        The record is in the spool when this returns, and is sent in the background.
        """
        record = point(step, metrics)
        given = record["step"]
        record["step"] = None if given is None else _number(given)
        if given is not None and record["step"] is None:
            # The server would refuse the whole batch for it.
            self._encoder.warn_once("/step", "a step that is no finite number is sent as step_")
            record["step_"] = given
        self._add(self._points, record)

    def sample(self, step: Any, prompt: Any, completion: Any, reward: Any, **parts: Any) -> None:
        """Record one rollout of the run, as `Logger.sample` does. It never raises."""
        number = _number(step)
        if number is None:  # The server would refuse the whole batch for it.
            self._encoder.warn_once("/sample", "a sample whose step is no finite number is dropped")
            return
        record = rollout(number, prompt, completion, _number(reward), parts)
        self._add(Stream("samples", self.project, self.run), record)

    def battle(
        self, model_a: str, model_b: str, winner: str, *, arena: str = "arena", **columns: Any
    ) -> None:
        """Record a battle. `winner` is model_a, model_b, tie or a model's name."""
        sides = {"model_a": str(model_a), "model_b": str(model_b), "winner": str(winner)}
        record = {**sides, "timestamp": round(time.time(), 3), **columns}
        self._add(Stream("battles", self.project, str(arena)), record)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until the server has what was logged. False if some is still to be sent."""
        return self._outbox().flush(self.timeout if timeout is None else timeout)

    def close(self, timeout: float | None = None) -> bool:
        """As `flush`, and then leave the rest to the next Client. Logging again reopens it."""
        outbox = _outboxes.pop(self, None)
        return outbox is None or outbox.close(self.timeout if timeout is None else timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add(self, stream: Stream, record: dict[str, Any]) -> None:
        self._outbox().spool.add(stream, self._encoder.record(record), record)

    def _outbox(self) -> Outbox:
        if outbox := _outboxes.get(self):
            return outbox
        with _opening:
            if self not in _outboxes:
                _outboxes[self] = Outbox(self._server, self.spool)
                _outboxes[self].start()
                # Workers of multiprocessing end without running `atexit`.
                if workers := sys.modules.get("multiprocessing.util"):
                    workers.Finalize(None, _close_all, exitpriority=0)
            return _outboxes[self]


def _number(step: Any) -> int | float | None:
    with suppress(Exception):  # The value's own methods can raise anything.
        plain = builtin(step)
        number = int(plain) if isinstance(plain, int) else float(plain)
        return number if math.isfinite(number) else None
    return None


def _name(kind: str, given: object) -> str:
    name = str(given).strip()
    if not 0 < len(name) <= 255 or min(name) < " ":
        raise InputError(f"The {kind}'s name must be 1 to 255 characters, on one line.")
    return name


def _default_run() -> str:
    script = Path(next(iter(sys.argv), "")).stem[:100].strip("-_")
    script = script if len(script) > 1 and script.isprintable() else "run"
    return f"{script}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


@atexit.register
def _close_all() -> None:
    """Close every client. All start to send before any is waited for, and they share the wait."""
    clients, start = list(_outboxes), time.monotonic()
    for client in clients:
        client.flush(0)
    for client in clients:
        client.close(max(0, start + client.timeout - time.monotonic()))


def _leave_to_parent() -> None:
    """Drop the parent's outboxes after a fork.

    A forked child has none of the threads, and must not send the parent's records again.
    """
    global _opening
    _opening = threading.RLock()
    while _outboxes:
        _outboxes.popitem()[1].spool.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_to_parent)
