"""What the loggers share. Standard library only: this runs inside training loops."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

_threads = [threading.Lock()]
if sys.platform != "win32":
    # A worker forked while another thread was logging would inherit a lock that nobody frees.
    os.register_at_fork(after_in_child=lambda: _threads.__setitem__(0, threading.Lock()))


@contextmanager
def appending(path: Path) -> Iterator[BinaryIO]:
    """The file, to this thread of this process alone. It is opened anew, so it may be rotated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _threads[0], path.open("a+b", buffering=0) as file, _locked(file):
        yield file


def builtin(value: Any) -> Any:
    """NumPy and tensor values as Python's own, at any depth."""
    if isinstance(value, Mapping):
        return {str(builtin(key)): builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [builtin(item) for item in value]
    for method in ("item", "tolist", "__float__"):
        if hasattr(value, method) and type(value) not in (int, float, bool):
            with suppress(Exception):
                return getattr(value, method)()
    return value


@contextmanager
def _locked(file: BinaryIO) -> Iterator[None]:
    if sys.platform == "win32":
        import msvcrt

        # Windows locks keep readers out too, so lock a byte far beyond the data.
        file.seek(1 << 30)
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
        try:
            yield
        finally:
            file.seek(1 << 30)
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        # Some cluster file systems have no locks. One write in append mode is the next best.
        with suppress(OSError):
            fcntl.lockf(file, fcntl.LOCK_EX)
        yield  # Closing the file releases the lock.
