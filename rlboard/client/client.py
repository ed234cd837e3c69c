"""What a job calls."""

import atexit
import math
import os
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from db.errors import InputError
from db.log_files import builtin
from rlboard.client.batches import Stream
from rlboard.client.outbox import Outbox
from rlboard.client.spool import spool_folder
from rlboard.client.transport import Server
from rlboard.logged_values import Encoder, point

_outboxes: dict["Client", Outbox] = {}
_opening = threading.RLock()


class Client:
    """Sends metrics and battles to the rlboard at `url`, in the background.

    `run` defaults to the script's name, the time and a random ending. `config` is a mapping,
    dataclass or argparse namespace. What the server has not confirmed waits below `spool`, where
    the next Client for the same `url` finds it. `timeout` is the longest wait, in seconds, of
    `flush`, `close` and the process's exit.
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
        self._server = Server(url, token)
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
        if record["step"] is not None and (number := _number(record["step"])) is None:
            # The server would refuse the whole batch for it.
            self._encoder.warn_once("/step", "a step that is no finite number is sent as step_")
            record |= {"step": None, "step_": record["step"]}
        elif record["step"] is not None:
            record["step"] = number
        self._add(self._points, record)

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
    """All start to send before any is waited for, and they share the wait."""
    clients, start = list(_outboxes), time.monotonic()
    for client in clients:
        client.flush(0)
    for client in clients:
        client.close(max(0, start + client.timeout - time.monotonic()))


def _leave_to_parent() -> None:
    """A forked child has none of the threads, and must not send the parent's records again."""
    global _opening
    _opening = threading.RLock()
    while _outboxes:
        _outboxes.popitem()[1].spool.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_to_parent)
