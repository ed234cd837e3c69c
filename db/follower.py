"""Keep one project in the store up to date with its files.

It polls, because change events do not arrive on network file systems.
"""

import logging
import stat
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from sqlalchemy import Engine

from db.decoding.decode import unreadable
from db.decoding.table import Table
from db.errors import InputError, StoreError
from db.ingest import Progress, read_change, stamp_of
from db.posted import has_no_file
from db.readers.files import find_files, is_incidental, no_files
from db.store.files import Change, FileRecord, list_files, load_tables, save
from db.store.projects import Project, followed

log = logging.getLogger("rlboard")

_CHECK_ALL_SECONDS = 30


class Follower:
    def __init__(
        self,
        store: Engine,
        project: Project,
        settle_seconds: float,
        report: Callable[[str], None],
        may_read: Callable[[Path], bool] = lambda _: True,
    ) -> None:
        self._store, self._project = store, project
        self._settle_seconds, self._report = settle_seconds, report
        self._may_read = may_read
        self._stamps: dict[str, tuple[list[int], float]] = {}
        self._checked: dict[str, float] = {}
        self._reported: dict[str, str | None] = {}

    def poll(self) -> None:
        """Read whatever is new. A file that cannot be read is reported, and the rest still load."""
        records = list_files(self._store, self._project.id)
        known = {record.path: record for record in records if not has_no_file(record)}
        found: dict[str, None] = {}
        roots = followed(self._store, self._project)
        for root in roots:
            found |= dict.fromkeys(
                map(str, list(find_files(root) if self._may_read(root) else ()) or [root])
            )
        for path in found | known:
            if path in known and known[path].removed:
                continue
            record = known.get(path) or FileRecord(self._project.id, path)
            change = self._look(record, wanted=path in found)
            if change is not None and change.table is not None:
                change = _excused(change, named=Path(path) in roots)
            if change is not None and (change.table is not None or change.record != record):
                record = save(self._store, change) or record
            if record.error and not record.passed_over and record.error != self._reported.get(path):
                self._report(record.error)
            self._reported[path] = record.error

    def _look(self, record: FileRecord, wanted: bool) -> Change | None:
        path = Path(record.path)
        if not self._may_read(path):
            outside = f"{path}: it lies outside the paths that this shared server was given."
            # What the operator imported from elsewhere stays on show, and is no longer followed.
            return None if record.format else Change(replace(record, error=outside))
        try:
            status = path.stat()
        except OSError as error:
            return _missing(record, error, wanted)
        if stat.S_ISDIR(status.st_mode):  # Its files have records of their own.
            message = str(no_files(path)) if wanted else None
            return Change(replace(record, error=message, gone=not wanted))
        if not stat.S_ISREG(status.st_mode):
            return Change(replace(record, error=f"{path}: a pipe or device cannot be followed."))
        stamp, before = stamp_of(path, status), Progress(**record.progress)
        still = self._is_still(record.path, stamp, status.st_mtime)
        now = time.monotonic()
        overdue = now - self._checked.setdefault(record.path, now) > _CHECK_ALL_SECONDS
        check_all = before.unchecked and overdue
        # A reader may have been installed or mended since the file last failed.
        retry = record.error is not None and record.path not in self._reported
        if stamp == before.stamp and not (
            retry or record.gone or check_all or (before.waiting and still)
        ):
            return None
        if check_all:
            self._checked[record.path] = now
        return self._read(record, stamp, still, check_all)

    def _read(
        self, record: FileRecord, stamp: list[int], still: bool, check_all: bool
    ) -> Change | None:
        try:
            change = read_change(record, stamp, still, check_all, self._stored)
        except InputError as error:
            message = str(error)
        except StoreError:
            raise
        except Exception as error:  # One odd file must not stop the others.
            log.exception("Reading %s failed.", record.path)
            message = f"{record.path}: rlboard failed to read it ({type(error).__name__}: {error})."
        else:
            # Half of a file that is being written often looks like no format at all.
            return change if still or not change.record.error else None
        progress = replace(Progress(**record.progress), stamp=stamp, waiting=False, unchecked=False)
        failed = replace(record, error=message, progress=asdict(progress), gone=False)
        return Change(replace(failed, passed_over=False)) if still else None

    def _stored(self, record: FileRecord) -> Table:
        return load_tables(self._store, [replace(record, mapping=None)])[0]

    def _is_still(self, path: str, stamp: list[int], modified: float) -> bool:
        now = time.monotonic()
        if self._stamps.get(path, (None,))[0] != stamp:
            self._stamps[path] = (stamp, now)
        # Another machine's clock may be off, so a file's own time counts only when long past.
        return now - self._stamps[path][1] >= self._settle_seconds or time.time() - modified > 60


def _excused(change: Change, named: bool) -> Change:
    record = change.record
    passed_over = record.format is None and not named and is_incidental(Path(record.path))
    return replace(change, record=replace(record, passed_over=passed_over))


def _missing(record: FileRecord, error: OSError, wanted: bool) -> Change:
    path = Path(record.path)
    message: str | None = str(unreadable(path, error)) if wanted else None
    if record.format and record.home == record.path:
        message = f"{path}: it is no longer there. What was read from it is still shown."
    return Change(replace(record, error=message, gone=True))
