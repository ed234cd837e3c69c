"""Read a file's bytes, unless it is a SQLite database, and tell whether it is being written.

Closing any descriptor of a SQLite file drops every lock that the process holds on it. The next
program to close the database then deletes its write-ahead log, and later commits are lost. So only
SQLite opens such a file, even to learn whether it is one.
"""

import os
import re
import select
import sqlite3
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path, PurePath
from typing import BinaryIO

from db.decoding import limits
from db.errors import InputError

SQLITE_MAGIC = b"SQLite format 3\0"
_BESIDE_DATABASE = re.compile(r"(.+)-(wal|shm|journal)")
_PIPE_SECONDS = 2
_SMALLEST_PAGE = 512


def read_bytes(path: Path, offset: int = 0, size: int = -1) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISFIFO(status.st_mode):
            return _read_pipe(path)
        if stat.S_ISCHR(status.st_mode):
            raise InputError(f"{path}: it is a device, not a file.")
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            return b""  # It may be a database that is being created.
        _leave_to_sqlite(path)
        if size < 0:
            limits.check_size(path, status.st_size, limits.FILE_BYTES)
        with limits.within_memory(path), path.open("rb") as file:
            file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise unreadable(path, error) from None


def read_small(path: str, size: int) -> bytes:
    """A regular file of a known size. Few such need SQLite's word: a database has whole pages."""
    if size % _SMALLEST_PAGE == 0:
        return read_bytes(Path(path))
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(size)


def read_before(path: Path, ends: Sequence[int], size: int) -> list[bytes]:
    """So many bytes before each of these places in a regular file."""
    _leave_to_sqlite(path)
    parts = []
    with path.open("rb") as file:
        for end in ends:
            file.seek(max(0, end - size))
            parts.append(file.read(min(end, size)))
    return parts


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path}: there is no such file or folder.")
    return InputError(f"{path}: it cannot be read ({error.strerror or error}).")


def is_database(path: Path) -> bool:
    """A damaged database counts as one. SQLite would take a file of under two bytes for one."""
    try:
        status = path.stat()
    except OSError:
        return False
    if not stat.S_ISREG(status.st_mode) or status.st_size < 2:
        return False
    return _opens(path.absolute(), (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=16)
def _opens(path: Path, _state: tuple[int, ...]) -> bool:
    """Reading a file asks this twice, and each look costs more than reading a small file."""
    return _complaint(path, "immutable=1") not in ("SQLITE_NOTADB", "SQLITE_CANTOPEN")


def has_write_ahead_log(database: Path) -> bool:
    """Whether it is in that mode. Such a database, and no other, cannot be opened without locks."""
    return _complaint(database, "nolock=1") == "SQLITE_CANTOPEN"


def read_only_uri(database: PurePath, option: str = "") -> str:
    uri = database.as_uri()
    if not uri.startswith("file:///"):  # SQLite wants a UNC path's server as part of the path.
        uri = f"file://{uri.removeprefix('file:')}"
    return f"{uri}?mode=ro{option and '&'}{option}"


def _complaint(path: Path, option: str) -> str | None:
    try:
        with closing(sqlite3.connect(read_only_uri(path.absolute(), option), uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname
    return None


def _leave_to_sqlite(path: Path) -> None:
    beside = _BESIDE_DATABASE.fullmatch(os.path.realpath(path) if path.is_symlink() else str(path))
    if is_database(path) or (beside is not None and is_database(Path(beside[1]))):
        raise InputError(f"{path}: it is part of a SQLite database, and is not read as a file.")


def _read_pipe(path: Path) -> bytes:
    """Such as `<(zcat log.gz)`. A plain open would wait for ever if no program writes to it."""
    pipe: BinaryIO
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as pipe:
        select.select([pipe], [], [], _PIPE_SECONDS)
        os.set_blocking(pipe.fileno(), True)
        with limits.within_memory(path):
            data = pipe.read()
    if not data:
        raise InputError(f"{path}: it is a pipe, and no program wrote anything to it.")
    return data


#: A file that has been left alone for longer is not asked after.
_LATELY_SECONDS = 600


def being_written(paths: Iterable[Path], since: float) -> set[Path]:
    """The files that changed after `since`, or that a program here has open and wrote lately."""
    now = time.time()
    changed = {path: path.stat().st_mtime for path in paths if os.path.isfile(path)}
    found = {path for path, at in changed.items() if since < at <= now}
    lately = {
        str(path.resolve()): path for path, at in changed.items() if now - at < _LATELY_SECONDS
    }
    if lately:
        import psutil

        for process in psutil.process_iter(["open_files"]):
            for file in process.info["open_files"] or ():
                if file.path in lately and getattr(file, "mode", "r") != "r":
                    found.add(lately[file.path])
    return found
