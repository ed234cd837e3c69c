"""How each file is read, with no store in between, and how to keep that beside the files."""

import glob
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from db.decoding.conventions import Conventions
from db.decoding.corrections import ROLES, Corrections
from db.decoding.disk import read_bytes
from db.errors import Failure, InputError
from db.readers.corrections_file import NAME, nearest, written
from db.readers.dataset import Dataset, file_label
from db.readers.files import absolute, read_paths
from db.readers.registry import claim
from db.readers.runs.any_log import ANY_LOG
from db.remote.mirror import fetched
from rl_core.reading import Doubt, Reading, check_obeyed, read_as
from rl_core.wording import listed

_BASES = {
    "stated": "as stated",
    "format": "as its format has it",
    "values": "by its values",
    "name": "by its name",
    "default": "for lack of another",
}


class Source(NamedTuple):
    home: Path
    reading: Reading
    #: None for a file that could not be read.
    dataset: Dataset | None = None


def describe_files(paths: Sequence[Path], conventions: Conventions) -> list[Source]:
    roots = list(map(fetched, paths))
    if missing := [root for root in roots if not root.exists()]:
        raise InputError(f"{missing[0]}: there is no such file or folder.")
    found = read_paths(roots, None, conventions=conventions.meant_for(roots))
    sources = [*map(_described, found.datasets), *map(_unread, found.failures)]
    if any(source.dataset for source in sources):
        check_obeyed(conventions.corrections.columns, [source.reading for source in sources])
    return sorted(sources, key=lambda source: (source.reading.kind is None, source.home))


def _described(dataset: Dataset) -> Source:
    try:
        reading = dataset.reading_of(dataset.read())
    except InputError as error:
        doubts = _unread(dataset.failure(error)).reading.doubts
        unread = replace(error.reading or Reading(""), doubts=doubts)
        return Source(dataset.home, dataset.format.named(unread, dataset.name))
    # Any table of numbers can be drawn, which does not make a summary of results a run.
    if dataset.format is ANY_LOG and reading.doubts and not claim(dataset.tables[0]):
        return Source(dataset.home, Reading(dataset.name, doubts=reading.doubts))
    return Source(dataset.home, reading, dataset)


def _unread(failure: Failure) -> Source:
    home = failure.sources[0]
    return Source(home, Reading(file_label(home), doubts=(Doubt(str(failure), failure.flags),)))


def details(reading: Reading) -> Iterator[str]:
    """All of a reading but its doubts, as lines."""
    holds = f"{reading.kind} ({reading.format})" if reading.kind else "not recognised"
    yield f"{reading.name}: {holds}"
    if line := read_as([reading]):
        yield f"  {line}"
    if reading.records:
        yield f"  records: {reading.records}"
    for role, column in reading.columns.items():
        yield f"  {role}: {column} ({_BASES[reading.basis[role]]})"
    if reading.better:
        yield f"  better: {reading.better}"
    for meaning in dict.fromkeys(reading.means.values()):
        values = [repr(value) for value, own in reading.means.items() if own == meaning]
        yield f"  means {meaning}: {listed(values, 8)}"


def save_readings(sources: Sequence[Source], paths: Sequence[Path]) -> list[Path]:
    """Each goes into the `rlboard.toml` that applies to it, or a new one where it was named."""
    folders = [root if root.is_dir() else root.parent for root in map(absolute, paths)]
    by_file: dict[Path, dict[str, Corrections]] = defaultdict(dict)
    for source in sources:
        if source.dataset and (corrections := _to_keep(source.dataset, source.reading)):
            for table in source.dataset.tables:
                named = min((f for f in folders if f in table.path.parents), key=str)
                file = nearest(table.path.parent) or named / NAME
                match = glob.escape(table.path.relative_to(file.parent).as_posix())
                by_file[file][match] = corrections
    if not by_file:
        raise InputError("Nothing was saved, as no file was read in a way that could be stated.")
    from db.genarena import write_bytes

    for file, own in by_file.items():
        before = read_bytes(file).decode("utf-8-sig") if file.exists() else ""
        write_bytes(file, written(own, before).encode())
    return list(by_file)


def _to_keep(dataset: Dataset, reading: Reading) -> Corrections:
    """What was stated, and for a table of no known tool, what was found."""
    stated = replace(dataset.corrections, origin="", is_loose=False)
    if not dataset.format.is_general or reading.kind not in ROLES:
        return stated
    found = Corrections(reading.kind, reading.records)
    # A doubt is the user's to settle, and not every reading is a plain choice of columns.
    if not reading.doubts and _reads_alike(dataset, stated.over(as_stated(reading)), reading):
        found = as_stated(reading)
    return stated.over(found)


def as_stated(reading: Reading) -> Corrections:
    roles = ROLES.get(reading.kind or "", {})
    columns = tuple(
        (role, name)
        for role, names in reading.columns.items()
        for name in names.split(" + ")
        if role in roles
    )
    return Corrections(reading.kind, reading.records, columns=columns)


def _reads_alike(dataset: Dataset, corrections: Corrections, before: Reading) -> bool:
    again = dataset.corrected(corrections)
    try:
        after = again.reading_of(again.read())
    except InputError:
        return False
    return replace(after, basis={}, doubts=()) == replace(before, basis={}, doubts=())
