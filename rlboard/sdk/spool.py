"""Records on disk, from the moment they are logged until the server has them.

Each record is appended to the open batch of its run or arena. A batch ends when it is full or is
first sent, so what is logged during an outage merges into few requests without being copied.

A batch's name is its idempotency key, and its content is fixed before it is first sent, so it does
no harm if two jobs send the same one. The lock that a living job holds spares the others that work.
"""

import hashlib
import os
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rlboard.sdk.transport import END, RECORDS, WHOLE, Stream, config_file, first_line

_MOST_RECORDS, _MOST_KEYS = 10_000, 5_000
_MOST_BYTES = 900_000  # nginx refuses more than 1 MiB unless it is told otherwise.
_MOST_UNSAVED = 64 << 20
_MOST_OPEN_FILES = 16
_SILENT_SECONDS = 60
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


def spool_folder(url: str, root: str | os.PathLike[str] | None) -> Path:
    if root is None:
        state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
        root = Path(state or "~/.local/state", "rlboard", "spool")
    with suppress(RuntimeError):  # A container's user may have no home.
        root = Path(root).expanduser()
    return Path(root).absolute() / hashlib.sha256(url.encode()).hexdigest()[:16]


@dataclass
class _OpenBatch:
    name: str
    size: int
    keys: set[str]
    #: When the latest second's records began.
    second: float
    records: int = 1
    file: BinaryIO | None = None

    def close(self) -> None:
        file, self.file = self.file, None
        if file is not None:
            with suppress(OSError):
                file.close()


class Spool:
    """One job's part of a spool folder. Batches go by their file names."""

    def __init__(self, folder: Path, warn: Callable[[str, str], None]) -> None:
        self.folder, self._warn = folder, warn
        #: This job's batches, oldest first.
        self.waiting: deque[str] = deque()
        #: Those that could not be written.
        self.unsaved: dict[str, BytesIO] = {}
        self._open: dict[Stream, _OpenBatch] = {}
        self._unsynced: set[str] = set()
        self._writing = threading.RLock()
        self._job = uuid.uuid4().hex
        self._last = 0
        self._lock: BinaryIO | None = None

    def add(self, stream: Stream, record: str, keys: Collection[str]) -> None:
        """Add a record. Once this returns, the operating system has the record."""
        line = record.encode() + b"\n"
        with self._writing:
            # Taken out meanwhile, so that a signal handler that logs or closes leaves it alone.
            batch = self._open.pop(stream, None)
            if batch is None or not self._append(batch, line, keys):
                if batch is not None:
                    batch.close()
                name, data = self._new_name(RECORDS), first_line(*stream) + line
                if not self._start(name, data):
                    return
                batch = _OpenBatch(name, len(data), set(keys), time.monotonic())
            if self._open.setdefault(stream, batch) is not batch:
                batch.close()

    def add_config(self, run: Stream, config: str) -> None:
        with self._writing:
            self._start(self._new_name(WHOLE), config_file(run, config))

    def end_second(self) -> None:
        """What is logged next is not set aside together with what was logged so far."""
        for batch in self._open.copy().values():
            batch.second = -1.0

    def sync(self) -> None:
        """Make what was logged outlast the machine too, and show that this job is alive."""
        while self._unsynced:
            with suppress(OSError, KeyError), self._appending(self._unsynced.pop()) as file:
                os.fsync(file.fileno())
        with suppress(OSError):
            os.utime(self._lock_path(self._job))

    def take(self, name: str) -> bytes | None:
        """End a batch and return its file's content, or None if another job has sent it."""
        # A signal handler that waits for this may have interrupted `add`. Then `END` is enough.
        if self._writing.acquire(timeout=1):
            for stream in [s for s, batch in self._open.items() if batch.name == name]:
                self._open.pop(stream).close()
            self._writing.release()
        if held := self.unsaved.get(name):
            held.write(END if name.endswith(RECORDS) else b"")
            return held.getvalue()
        with suppress(OSError), self._appending(name) as file:
            file.write(END if name.endswith(RECORDS) else b"")
            os.fsync(file.fileno())
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def remove(self, name: str) -> None:
        self.unsaved.pop(name, None)
        with suppress(OSError):  # If it stays it is sent again, and stored once.
            (self.folder / name).unlink()

    def split(self, name: str, halves: list[bytes]) -> list[str]:
        """Replace a batch by its halves. Doing so again gives the same names the same content."""
        files = {_half_of(name, side): data for side, data in enumerate(halves)}
        try:
            for half, data in files.items():
                self._write(half, data, sync=True)
            self.remove(name)
        except OSError:  # If the whole is on disk it stays, and the next job splits it again.
            self.unsaved.pop(name, None)
            self.unsaved |= {half: _in_memory(data) for half, data in files.items()}
        return list(files)

    def is_being_split(self, name: str) -> bool:
        return name not in self.unsaved and (self.folder / _half_of(name, 0)).exists()

    def set_aside(self, name: str, body: bytes) -> Path:
        path = (self.folder / "refused" / name).with_suffix(".json")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.write_bytes(body)
        self.remove(name)
        return path

    def abandoned(self) -> list[str]:
        """What jobs that have ended left behind, oldest first."""
        jobs = {_job_of(name) for name in self._names(WHOLE, RECORDS, ".lock")}
        ended = {job for job in jobs - {self._job} if self._has_ended(job)}
        # Listed again, as a job may have written more just before it ended.
        return sorted(name for name in self._names(WHOLE, RECORDS) if _job_of(name) in ended)

    def close(self) -> None:
        with self._writing:
            self.release()
        self.sync()

    def release(self) -> None:
        """Close the files and the lock.

        In a forked child this closes only the child's handles, and the parent keeps its lock.
        """
        while self._open:
            self._open.popitem()[1].close()
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.close()

    def _append(self, batch: _OpenBatch, line: bytes, keys: Collection[str]) -> bool:
        """Add a record to an open batch.

        False if the record is not in the batch, which then takes no more.
        """
        now = time.monotonic()
        if now - batch.second >= 1:
            batch.second, line = now, b"\n" + line
        batch.keys.update(keys)
        batch.size += len(line)
        batch.records += 1
        if batch.size > _MOST_BYTES or batch.records > _MOST_RECORDS:
            return False
        if len(batch.keys) > _MOST_KEYS:
            return False
        try:
            file = batch.file or self.unsaved.get(batch.name) or self._reopen(batch)
            # If the file is longer than this job made it, then a sender has appended `END`.
            appended = file.write(line) == len(line) and file.tell() == batch.size
        except OSError:
            return False
        self._unsynced.add(batch.name)
        return appended

    def _reopen(self, batch: _OpenBatch) -> BinaryIO:
        others = [other for other in self._open.copy().values() if other.file]
        if len(others) >= _MOST_OPEN_FILES:
            others[0].close()
        batch.file = self._appending(batch.name)
        return batch.file

    def _appending(self, name: str) -> BinaryIO:
        """Unlike mode "a", this never brings back a file that was sent and removed."""
        return os.fdopen(os.open(self.folder / name, _APPEND), "ab", buffering=0)

    def _new_name(self, ending: str) -> str:
        """A name for a new batch.

        Names sort in the order they were made, even if the clock is set back.
        """
        self._last = max(self._last + 1, time.time_ns())
        return f"{self._last:020}-{self._job}{ending}"

    def _start(self, name: str, data: bytes) -> bool:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if self._lock is None:
                self._lock = self._lock_path(self._job).open("wb", buffering=0)
                _take(self._lock)
            self._write(name, data, sync=False)
            self._unsynced.add(name)
        except OSError as error:
            self._warn(f"batches wait in memory, as the spool cannot be written ({error})", "disk")
            if sum(held.tell() for held in self.unsaved.copy().values()) >= _MOST_UNSAVED:
                self._warn("too much is waiting in memory, so records are lost", "memory")
                return False
            self.unsaved[name] = _in_memory(data)
        self.waiting.append(name)
        return True

    def _write(self, name: str, data: bytes, sync: bool) -> None:
        partial = self.folder / f"{name}.{self._job}.partial"
        try:
            with partial.open("wb", buffering=0) as file:
                if file.write(data) != len(data):
                    raise OSError("the disk is full")
                if sync:
                    os.fsync(file.fileno())
            partial.replace(self.folder / name)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise

    def _has_ended(self, job: str) -> bool:
        path = self._lock_path(job)
        try:
            with path.open("r+b", buffering=0) as file:
                taken = _take(file)
            if taken is None:
                taken = time.time() - path.stat().st_mtime > _SILENT_SECONDS
            if taken:
                path.unlink()
        except OSError:
            return True
        return taken

    def _names(self, *endings: str) -> list[str]:
        try:
            return [path.name for path in self.folder.iterdir() if path.suffix in endings]
        except OSError:
            return []

    def _lock_path(self, job: str) -> Path:
        return self.folder / f"{job}.lock"


def key_of(name: str) -> str:
    return name.rpartition(".")[0]


def _job_of(name: str) -> str:
    return key_of(name).rpartition("-")[2]


def _half_of(name: str, side: int) -> str:
    """The name of one half of a batch. It sorts after the whole, and before the next batch."""
    return name.replace("-", f".{side}-", 1)


def _in_memory(data: bytes) -> BytesIO:
    held = BytesIO()
    held.write(data)
    return held


def _take(file: BinaryIO) -> bool | None:
    """Whether the lock was free, or None where there are no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True
