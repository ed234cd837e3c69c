"""Trying corrections on a source, before they are kept."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from db.decoding.corrections import Corrections
from db.decoding.disk import read_bytes
from db.decoding.table import Table
from db.errors import InputError
from db.ingest.changes import is_unclaimed
from db.ingest.editing import ArenaSettings
from db.ingest.posted import has_no_file
from db.readers.corrections_file import NAME, nearest, written
from db.readers.dataset import Dataset, called
from db.readers.registry import format_named, recognise, unrecognised
from db.readers.unnest import layouts, place_of
from db.store.files import FileRecord
from db.store.statements import corrections_of
from rl_core.reading import Reading
from rlboard.engine.project import Entry, Project
from rlboard.kinds.base import kind_of
from rlboard.kinds.project.inventory import AboutFile, is_table
from rlboard.render.redaction import without_hidden

_MOST_VALUES, _MOST_NOTES, _MOST_ALIKE = 200, 5, 500
#: The role whose values can be given a meaning, in each kind that has one.
_RESULTS = {"battles": "winner", "evals": "score", "calls": "success"}


R = TypeVar("R")


class _ForEditors(AboutFile[R]):
    def is_private(self, data: Project) -> bool:
        return True


@dataclass(frozen=True)
class Trial:
    """What some corrections make of a source. If it cannot be read, `error` says why."""

    corrections: Corrections
    kind: str | None = None
    #: What can be chosen: the columns, the places of records, and the values of the result.
    columns: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    #: After an error, as far as it got.
    reading: Reading | None = None
    #: The result, in a sentence.
    preview: str = ""
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class TryReading(_ForEditors[Trial]):
    """Read the source of the file at `path` with these corrections, or those in force if None."""

    corrections: Corrections | None = None

    def reads(self, entry: Entry) -> bool:
        return entry.home == self.path or Path(self.path).is_relative_to(entry.home)

    def answer(self, data: Project) -> Trial:
        record = self.record(data)
        said = corrections_of(record) if self.corrections is None else self.corrections
        table = data.table(record).corrected(said)
        trial = _choices(Trial(said, said.kind), table)
        try:
            dataset = _dataset(data, record, table)
            trial = replace(trial, kind=called(dataset.format.kind))
            trial = _read(trial, dataset)
        except InputError as error:
            trial = replace(trial, error=str(error), reading=error.reading)
        trial = replace(trial, values=_values(trial, table))
        if is_unclaimed(record):
            first = f"The file is not stored yet, so these are its first {len(table):,} rows only."
            trial = replace(trial, notes=(first, *trial.notes))
        shown = without_hidden(trial, ArenaSettings.of(record.mapping).models, ())
        return replace(shown, corrections=said)


def _layouts(table: Table) -> list[Table]:
    return list(layouts(table.corrected(replace(table.conventions.corrections, records=None))))


def _choices(trial: Trial, table: Table) -> Trial:
    every = _layouts(table)
    columns = dict.fromkeys(name for layout in every for name in layout.columns)
    places = tuple(filter(None, map(place_of, every))) if len(every) > 1 else ()
    return replace(trial, columns=tuple(columns), places=places)


def _dataset(data: Project, record: FileRecord, table: Table) -> Dataset:
    format = recognise(table)
    if record.format and record.home != record.path:
        format = format_named(record.format)
    if format is None:
        raise unrecognised(table)
    entry = next((e for e in data.entries(format.kind) if e.home == record.home), None)
    if entry and format.name == record.format:
        return data.dataset(entry).corrected(table.conventions.corrections)
    return Dataset(format, table.path, format.label(table.path), (table,))


def _read(trial: Trial, dataset: Dataset) -> Trial:
    result = dataset.read()
    columns = trial.columns
    if dataset.format.kind == "runs" and not dataset.format.is_general:
        metrics = (name for run in result.runs for name in (run.x_name, *run.metrics, *run.labels))
        columns = tuple(dict.fromkeys(metrics))
    return replace(
        trial,
        columns=columns,
        reading=dataset.reading_of(result),
        preview=kind_of(dataset.format.kind).preview(result),
        notes=(*result.notes, *map(str, result.skipped[:_MOST_NOTES])),
    )


def _values(trial: Trial, table: Table) -> tuple[str, ...]:
    """Those of the column that holds the result. The ones that were not understood come first."""
    role, known = _RESULTS.get(trial.kind or "", ""), trial.reading.means if trial.reading else {}
    found = trial.reading.columns.get(role) if trial.reading else None
    name = next(iter(trial.corrections.all_for(role)), found)
    for layout in _layouts(table) if name else ():
        if column := layout.find(str(name)):
            values = sorted(layout.codes(column)[1], key=lambda value: value in known)
            return tuple(values[:_MOST_VALUES])
    return ()


@dataclass(frozen=True)
class FilesAlike(_ForEditors[tuple[str, ...]]):
    """The other sources that have the columns of this one, or come from the same tool."""

    def reads(self, entry: Entry) -> bool:
        return False

    def answer(self, data: Project) -> tuple[str, ...]:
        record = self.record(data)
        ending = Path(self.path).suffix
        others = {
            file.home or file.path: file
            for file in data.files()
            if (file.home or file.path) != (record.home or record.path) and not file.removed
        }
        if not is_table(record):
            return tuple(home for home, file in others.items() if file.format == record.format)
        tables = [f for f in others.values() if is_table(f) and Path(f.path).suffix == ending]
        wanted, alike = _header(data, record), []
        for file in tables[:_MOST_ALIKE]:
            with suppress(InputError):
                alike += [file.path] if _header(data, file) == wanted else []
        return tuple(alike)


def _header(data: Project, record: FileRecord) -> set[str]:
    return set(next(layouts(data.table(record).corrected(Corrections()))).columns)


@dataclass(frozen=True)
class Offered:
    """An `rlboard.toml`, and where it belongs. The place is empty for an upload."""

    place: str
    text: str


@dataclass(frozen=True)
class CorrectionsFile(_ForEditors[Offered]):
    """What makes commands read the source at `path`, and those at `others`, with corrections."""

    corrections: Corrections
    others: tuple[str, ...] = ()

    def answer(self, data: Project) -> Offered:
        record = self.record(data)
        if has_no_file(record):
            return Offered("", written({glob.escape(Path(self.path).name): self.corrections}))
        homes = {record.home or record.path, *self.others}
        files = [file for file in data.files() if not has_no_file(file)]
        chosen = [Path(file.path) for file in files if (file.home or file.path) in homes]
        folder = Path(os.path.commonpath([path.parent for path in chosen]))
        place = nearest(folder) or folder / NAME
        before = read_bytes(place).decode("utf-8-sig", "replace") if place.is_file() else ""
        rest = [Path(file.path) for file in files if (file.home or file.path) not in homes]
        matches = dict.fromkeys(_patterns(chosen, rest, place.parent), self.corrections)
        return Offered(str(place), written(matches, before))


def _patterns(chosen: Sequence[Path], rest: Sequence[Path], folder: Path) -> list[str]:
    """Names that differ only in their numbers become one pattern, which later seeds fit too."""

    def within(paths: Sequence[Path]) -> list[str]:
        return [path.relative_to(folder).as_posix() for path in paths if folder in path.parents]

    others, patterns = within(rest), []
    for name in map(glob.escape, within(chosen)):
        wide = re.sub(r"\d+", "*", name)
        is_safe = len(chosen) > 1 and not any(fnmatchcase(other, wide) for other in others)
        patterns.append(wide if is_safe else name)
    return patterns
