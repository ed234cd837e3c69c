"""Append to the files that rlboard's loggers write. Standard library only: it runs in jobs."""

import csv
import io
import json
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

# What the loggers share. Standard library only: this runs inside training loops.

#: How the name of a file of rollouts ends, before `.jsonl`.
SAMPLES_ENDING = ".samples"

# Re-entrant, since a signal handler may log while its own thread is writing.
_threads = [threading.RLock()]
if sys.platform != "win32":
    # A worker forked while another thread was logging would inherit a lock that nobody frees.
    os.register_at_fork(after_in_child=lambda: _threads.__setitem__(0, threading.RLock()))


#: The ending of the folder beside a log that holds its images and videos.
MEDIA_FOLDER = ".media"
#: All that is ever shown. None of these can hold a script.
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
    ".gif": "image/gif",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}
VIDEO_ENDINGS = (".gif", ".mp4", ".webm")
#: By ending, where a file shows that it is of that format, and how.
_SIGNATURES = {
    ".png": (0, b"\x89PNG"),
    ".jpg": (0, b"\xff\xd8\xff"),
    ".webp": (8, b"WEBPVP8"),
    ".gif": (0, b"GIF8"),
    ".mp4": (4, b"ftyp"),
    ".webm": (0, b"\x1aE\xdf\xa3"),
}


def media_ending(data: bytes) -> str | None:
    """That of the image or video which begins with these bytes."""
    found = (ending for ending, (at, mark) in _SIGNATURES.items() if data.startswith(mark, at))
    return next(found, None)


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
    if hasattr(value, "recordmask") and value.size == 1 and value.recordmask.all():
        return None  # NumPy's `item` would give the number that the mask hides.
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


# Appending to the reward CSV. Standard library only: this runs inside training loops.

logger = logging.getLogger("rlboard")

ZERO_BY_DEFAULT = ("tp_rate", "fp_rate", "fn_rate", "exp_accuracy", "terminal_bonus", "milestones")
HEADER = (
    *("episode", "total_reward", *ZERO_BY_DEFAULT),
    *("phase", "task_id", "timestamp", "breakdown_json"),
)
_LONGEST_LINE = 1 << 16


def log_episode_reward(
    csv_path: str | Path,
    episode: int,
    total_reward: float | None = None,
    tp_rate: float = 0.0,
    fp_rate: float = 0.0,
    fn_rate: float = 0.0,
    exp_accuracy: float = 0.0,
    terminal_bonus: float = 0.0,
    milestones: int = 0,
    phase: int = 1,
    task_id: str = "basic_oversight",
    breakdown: Mapping[str, Any] | None = None,
    *,
    reward: float | None = None,
) -> None:
    """Append one episode to the CSV log, creating the file and its folder if need be.

    `reward` is another name for `total_reward`. Figures are rounded to four decimals, and may be
    NumPy or tensor scalars. Several processes can log to one file.
    """
    if (total_reward is None) == (reward is None):
        raise TypeError("log_episode_reward() takes one of total_reward and reward")
    earned = reward if total_reward is None else total_reward
    figures = (earned, tp_rate, fp_rate, fn_rate, exp_accuracy, terminal_bonus)
    cells = (
        builtin(episode),
        *map(_rounded, figures),
        builtin(milestones),
        builtin(phase),
        task_id,
        datetime.now().isoformat(),
        _as_json(breakdown),
    )
    _append(Path(csv_path), dict(zip(HEADER, cells, strict=True)))


def _append(path: Path, row: dict[str, Any]) -> None:
    with appending(path) as file:
        if file.seek(0, os.SEEK_END):
            header = _header_of(file)
            text = _closing_of_torn_row(file) + _line([row.get(name, "") for name in header])
        else:
            text = _line(HEADER) + _line(row.values())
        file.write(text.encode("utf-8", "backslashreplace"))


def _header_of(file: BinaryIO) -> tuple[str, ...]:
    """The file's own order of columns, if someone has moved or added some."""
    file.seek(0)
    first = file.read(4096).decode("utf-8-sig", "replace").splitlines()[:1]
    found = tuple(next(csv.reader(first), ()))
    return found if set(HEADER) <= set(found) else HEADER


def _closing_of_torn_row(file: BinaryIO) -> str:
    """What ends a row that a killed job left half written, so that it swallows no other."""
    size = file.seek(-1, os.SEEK_END) + 1
    if file.read(1) == b"\n":
        return ""
    file.seek(max(0, size - _LONGEST_LINE))
    torn = file.read().rpartition(b"\n")[2]
    return '"' * (torn.count(b'"') % 2) + "\r\n"


def _line(cells: Any) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def _rounded(value: Any) -> Any:
    """A value that is no number is written as it is, for the reader to report."""
    value = builtin(value)
    return round(value, 4) if isinstance(value, int | float) else value


def _as_json(breakdown: Any) -> str:
    try:
        plain = builtin(breakdown)
        return json.dumps(plain, default=str) if plain else ""
    except (ValueError, TypeError, RecursionError) as error:
        logger.warning("The reward breakdown is left out, as it cannot be written: %s", error)
        return ""
