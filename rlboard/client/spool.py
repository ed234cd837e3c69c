"""Batches on disk, from before they are first sent until the server has them.

A batch's name is its idempotency key, so it does no harm if two jobs send the same one. The lock
that a living job holds only spares the others that work.
"""

import hashlib
import json
import os
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rlboard.client.batches import Batch

_ENDING = ".batch"
_SILENT_SECONDS = 60


def spool_folder(url: str, root: str | os.PathLike[str] | None) -> Path:
    if root is None:
        state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
        root = Path(state or "~/.local/state", "rlboard", "spool")
    with suppress(RuntimeError):  # A container's user may have no home.
        root = Path(root).expanduser()
    return Path(root).absolute() / hashlib.sha256(url.encode()).hexdigest()[:16]


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._job = uuid.uuid4().hex
        self._last = 0
        self._lock: BinaryIO | None = None

    def new_key(self) -> str:
        """Keys sort in the order they were made, even if the clock is set back."""
        self._last = max(self._last + 1, time.time_ns())
        return f"{self._last:020}-{self._job}"

    def write(self, key: str, batch: Batch) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        if self._lock is None:
            self._lock = self._lock_path(self._job).open("wb", buffering=0)
            _take(self._lock)
        partial = self.folder / f"{key}.partial"
        try:
            with partial.open("wb", buffering=0) as file:
                data = json.dumps([batch.route, batch.project]).encode() + b"\n" + batch.body
                if file.write(data) != len(data):
                    raise OSError("the disk is full")
                os.fsync(file.fileno())
            partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)

    def read(self, key: str) -> Batch | None:
        """None if another job has sent it. A damaged one raises ValueError."""
        try:
            head, _, body = self._path(key).read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        match json.loads(head):
            case ["points" | "battles" as route, str() | None as project]:
                return Batch(route, project, body)
        raise ValueError("it is not a batch")

    def remove(self, key: str) -> None:
        with suppress(OSError):  # If it stays it is sent again, and stored once.
            self._path(key).unlink()

    def set_aside(self, key: str, batch: Batch | None) -> Path:
        """As the request's body, ready to be mended and posted."""
        path = self.folder / "refused" / f"{key}.json"
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if batch is None:
            self._path(key).replace(path)
        else:
            path.write_bytes(batch.body)
            self.remove(key)
        return path

    def abandoned(self) -> list[str]:
        """What jobs that have ended left behind, oldest first."""
        jobs = {_job_of(key) for key in self._names(_ENDING)} | set(self._names(".lock"))
        ended = {job for job in jobs - {self._job} if self._has_ended(job)}
        # Listed again, as a job may have written more just before it ended.
        return sorted(key for key in self._names(_ENDING) if _job_of(key) in ended)

    def release(self) -> None:
        """In a forked child this closes only the child's handle, and the parent keeps its lock."""
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.close()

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

    def _names(self, ending: str) -> list[str]:
        try:
            return [path.stem for path in self.folder.glob(f"*{ending}")]
        except OSError:
            return []

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}{_ENDING}"

    def _lock_path(self, job: str) -> Path:
        return self.folder / f"{job}.lock"


def _job_of(key: str) -> str:
    return key.partition("-")[2]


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
