"""What was read, what was skipped, and why."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

from db.decoding.corrections import NO_CORRECTIONS
from db.decoding.secrets import without_secrets
from db.errors import DamagedCopy, InputError
from db.ingest.changes import is_unclaimed
from db.ingest.editing import ArenaSettings, undecided_uploads
from db.readers.dataset import SETTINGS, Kind, is_upload
from db.readers.registry import format_named
from db.readers.unnest import layouts
from db.remote.address import with_addresses
from db.remote.mirror import Copies
from db.store.files import FileRecord
from db.store.statements import SAID, corrections_of, statement
from rl_core.reading import Reading
from rl_core.wording import counted, listed
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.base import Named, Remarks, every_kind, kind_of
from rlboard.render.redaction import without_hidden

R = TypeVar("R")

_MOST_LISTED = 500


@dataclass(frozen=True)
class DatasetReport:
    name: str
    area: str
    format: str
    home: str
    files: int
    #: None for a database, which is queried in place.
    records: int | None
    skipped: int
    modified: float
    #: What was assumed, then the first of the skipped records.
    remarks: tuple[str, ...]
    reading: Reading | None = None
    #: Whether it cannot be read, for the reason in its first remark.
    is_refused: bool = False


@dataclass(frozen=True)
class Inventory:
    datasets: tuple[DatasetReport, ...]
    failures: tuple[str, ...]
    passed_over: tuple[str, ...]
    #: The same in short: a reason is given only where it is not the usual one.
    unused: tuple[str, ...] = ()
    #: One of those can stand for many files.
    unused_files: int = 0

    @property
    def headline(self) -> str:
        skipped = sum(dataset.skipped for dataset in self.datasets)
        files = sum(dataset.files for dataset in self.datasets)
        parts = [f"Following {counted(files, 'file')}."]
        parts.append(f"Records skipped: {skipped:,}." if skipped else "No record was skipped.")
        if unread := len(self.failures) + sum(each.is_refused for each in self.datasets):
            parts.append(f"Files that could not be read: {unread:,}.")
        if self.passed_over:
            parts.append(f"Files that were not recognised: {self.unused_files:,}.")
        return " ".join(parts)

    def outcome(self, path: str) -> str:
        """What became of a file or folder that was added."""
        name = Path(path).name
        found = [each for each in self.datasets if _overlap(each.home, path)]
        if not found:
            return f"{name} was added, but nothing in it has been recognised."
        if len(found) > 1:
            pages = listed(sorted({each.area for each in found}), 8)
            return f"{name} was added, with {len(found):,} sources. See {pages}."
        (dataset,) = found
        if dataset.is_refused:
            return f"{name} was added, but cannot be read: {dataset.remarks[0]}"
        held = dataset.reading.summary if dataset.reading else ""
        said = f"{name} was read as {held or dataset.format}, and is on the {dataset.area} page."
        if dataset.skipped:
            said += f" Records skipped: {dataset.skipped:,}."
        return said

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (d.name, d.area, d.format, d.files, d.records, d.skipped, d.modified, _place(d.home))
            for d in self.datasets
        ]
        headers = ["Name", "Page", "Format", "Files", "Records", "Skipped", "Changed (UTC)", "Path"]
        frame = pd.DataFrame(rows, columns=headers).astype({"Records": "Int64"})
        frame["Read as"] = [d.reading.summary if d.reading else None for d in self.datasets]
        frame["Changed (UTC)"] = pd.to_datetime(frame["Changed (UTC)"].round(), unit="s")
        return frame


def _overlap(first: str, second: str) -> bool:
    """Whether one of two paths is, or lies in, the other."""
    return Path(first).is_relative_to(second) or Path(second).is_relative_to(first)


def _place(home: str) -> str:
    return f"{Path(home).name} (uploaded)" if is_upload(Path(home)) else with_addresses(home)


def file_titles(files: Sequence["FileInfo"], paths: Iterable[str]) -> dict[str, str]:
    """What to call each path in a list. Uploads of one name are numbered in order of arrival."""
    arrival = {file.path: file.arrival for file in files}
    titles, seen = {}, Counter[str]()
    for path in sorted(paths, key=lambda path: arrival.get(path, 0)):
        seen[title := _place(path)] += 1
        titles[path] = title if seen[title] == 1 else f"{title} ({seen[title]})"
    return titles


class _AboutFiles(Question[R]):
    """A question about the list of files, whose answer no dataset's records change."""

    def reads(self, entry: Entry) -> bool:
        return False


@dataclass(frozen=True)
class Failures(_AboutFiles[tuple[str, ...]]):
    """The reason for each file that cannot be read."""

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(
            with_addresses(record.error)
            for record in data.files()
            if record.error and not record.passed_over
        )


@dataclass(frozen=True)
class CopiesAt(_AboutFiles[Copies]):
    """Those of the project's addresses. They age though no data changes, hence the `moment`."""

    kept = False

    moment: int = 0

    def answer(self, data: Project) -> Copies:
        return Copies.of(data.followed())


@dataclass(frozen=True)
class UndecidedUploads(_AboutFiles[tuple[str, ...]]):
    """The uploads of which nobody has said whether they replace an older one of the same name."""

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(undecided_uploads(data.files()))


@dataclass(frozen=True)
class TakeInventory(Question[Inventory]):
    """What was read, skipped and assumed: of everything, or `within` some files and folders."""

    within: tuple[str, ...] = ()

    def answer(self, data: Project) -> Inventory:
        reports, damaged = [], []
        for entry in (entry for kind in _listed() for entry in data.entries(kind)):
            try:
                reports += [_report(data, entry)] if self._holds(entry.home) else []
            except DamagedCopy as error:
                damaged.append(str(error))
        faulty = [file for file in data.files() if file.error and self._holds(file.path)]
        failures = (str(file.error) for file in faulty if not file.passed_over)
        unused = [file for file in faulty if file.passed_over]
        return Inventory(
            tuple(reports),
            tuple(dict.fromkeys((*failures, *damaged))),
            tuple(str(file.error) for file in unused),
            tuple(map(_in_short, unused)),
            sum(file.progress.get("crowd") or 1 for file in unused),
        )

    def _holds(self, home: str) -> bool:
        return not self.within or any(_overlap(home, path) for path in self.within)


def _in_short(file: FileRecord) -> str:
    return file.path if is_unclaimed(file) and not corrections_of(file) else str(file.error)


@dataclass(frozen=True)
class Readings(Question[tuple[Reading, ...]]):
    """How some datasets of one kind were read."""

    of: Kind
    names: tuple[str, ...]

    def reads(self, entry: Entry) -> bool:
        return entry.kind == self.of and entry.name in self.names

    def answer(self, data: Project) -> tuple[Reading, ...]:
        return readings_of(data, filter(self.reads, data.entries(self.of)))


@dataclass(frozen=True)
class HomeOf(_AboutFiles[str]):
    """The file or folder of one dataset."""

    of: Kind
    name: str

    def answer(self, data: Project) -> str:
        return data.entry(self.of, self.name).home


def readings_of(data: Project, entries: Iterable[Entry]) -> tuple[Reading, ...]:
    readings = []
    for entry in entries:
        with suppress(DamagedCopy):  # It is among the failures.
            readings.append(_report(data, entry).reading)
    return tuple(filter(None, readings))


def _listed() -> list[Kind]:
    """What a dataset can hold. Those that are on the Overview come first."""
    kinds = sorted(every_kind(), key=lambda kind: not kind.selector)
    return [*(kind.formats[0] for kind in kinds), *(f for kind in kinds for f in kind.formats[1:])]


@dataclass(frozen=True)
class SourceNames(Question[tuple[Named, ...]]):
    """The runs, arenas, agents or score tables of a project, oldest first."""

    of: Kind

    def reads(self, entry: Entry) -> bool:
        return entry.kind == self.of

    def answer(self, data: Project) -> tuple[Named, ...]:
        entries = sorted(data.entries(self.of), key=lambda entry: entry.arrival)
        return tuple(named for e in entries for named in kind_of(e.kind).parts(data, e))


@dataclass(frozen=True)
class EmptyPages(Question[tuple[str, ...]]):
    """The pages for which the project has no data."""

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(
            page
            for kind in every_kind()
            if not any(data.entries(of) for of in _listed() if of in kind.formats)
            and not kind.borrows(data)
            for page in kind.pages
        )


def _report(data: Project, entry: Entry) -> DatasetReport:
    def read() -> DatasetReport:
        sizes = data.sizes(entry)
        kind, is_refused = kind_of(entry.kind), False
        try:
            notes, skipped, count, reading = kind.remarks(data, entry)
        except ValueError as error:
            notes, skipped, count, reading = Remarks((str(error),), data.dataset(entry).skipped)
            is_refused = True
        return DatasetReport(
            entry.name,
            kind.page.title(),
            entry.format,
            entry.home,
            len(sizes),
            reading.rows if reading and reading.records else sum(sizes) or None,
            len(skipped) if count is None else count,
            entry.modified,
            (*notes, *map(str, skipped[:_MOST_LISTED])),
            reading,
            is_refused,
        )

    return data.remember("report", [entry], read)


@dataclass(frozen=True)
class FileInfo:
    path: str
    #: Its dataset's path, or its own if it belongs to none.
    home: str
    alias: str | None
    removed: bool
    #: The user can correct how it is read.
    can_map: bool
    #: The name of its format, or None if no format matched.
    format: str | None = None
    #: Higher for a file that came to the project later.
    arrival: int = 0


def is_table(file: FileRecord) -> bool:
    """Whether it is a table by itself, whose columns a user can give a meaning."""
    has_records = file.progress.get("size") or is_unclaimed(file)
    return bool(has_records) and file.home in (None, file.path) and file.format != SETTINGS.name


def _is_of_a_tool(file: FileRecord) -> bool:
    """Whether it is one of several files of a run or an evaluation."""
    is_stored = file.progress.get("size") and file.format
    return bool(is_stored) and format_named(str(file.format)).kind in ("runs", "samples")


@dataclass(frozen=True)
class ListFiles(_AboutFiles[tuple[FileInfo, ...]]):
    """The project's files. Those that no format matched come first."""

    def answer(self, data: Project) -> tuple[FileInfo, ...]:
        files = (
            f
            for f in data.files()
            if f.format != SETTINGS.name and (f.format or f.error or f.removed)
        )
        return tuple(
            FileInfo(
                file.path,
                file.home or file.path,
                file.alias,
                file.removed,
                is_table(file) or _is_of_a_tool(file),
                file.format,
                file.id,
            )
            for file in sorted(files, key=lambda file: file.format is not None)
        )


@dataclass(frozen=True)
class Preview:
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    mapped: bool

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=list(self.columns))


@dataclass(frozen=True)
class AboutFile(Question[R]):
    path: str

    def reads(self, entry: Entry) -> bool:
        return entry.home == self.path

    def record(self, data: Project) -> FileRecord:
        record = next((file for file in data.files() if file.path == self.path), None)
        if record is None:
            raise InputError(f"{self.path} is not in this project.")
        return record

    def is_private(self, data: Project) -> bool:
        """A file that no format matched can hold anything, such as a password."""
        return self.record(data).format is None


@dataclass(frozen=True)
class PreviewFile(AboutFile[Preview]):
    """A file's columns and first rows. For an unrecognised file, it needs the full token."""

    def answer(self, data: Project) -> Preview:
        record = self.record(data)
        is_mapped = bool(statement(record, SAID))
        try:
            table = next(layouts(data.table(record).corrected(NO_CORRECTIONS)))
        except InputError:  # A damaged copy or a file that has gone must still be removable.
            return Preview((), (), is_mapped)
        head = without_secrets(table.head(5000), is_all_settings=True)
        written = {column: tuple(head.text(column).to_pylist()) for column in table.columns}
        cells = without_hidden(written, ArenaSettings.of(record.mapping).models, ())
        rows = zip(*(text[:5] for text in cells.values()), strict=True)
        return Preview(tuple(cells), tuple(rows), is_mapped)
