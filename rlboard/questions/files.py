"""What was read, what was skipped, and why."""

from dataclasses import dataclass

import pandas as pd

from db.readers.dataset import Kind
from rlboard.questions.base import Entry, ProjectData, Question

_AREAS: dict[Kind, str] = {"runs": "Training", "battles": "Arena", "agent": "Agent"}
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


@dataclass(frozen=True)
class Inventory:
    datasets: tuple[DatasetReport, ...]
    failures: tuple[str, ...]

    @property
    def headline(self) -> str:
        skipped = sum(dataset.skipped for dataset in self.datasets)
        files = sum(dataset.files for dataset in self.datasets)
        parts = [f"Following {files:,} file{'s' * (files != 1)}."]
        parts.append(f"Records skipped: {skipped:,}." if skipped else "No record was skipped.")
        if self.failures:
            parts.append(f"Files that could not be read: {len(self.failures):,}.")
        return " ".join(parts)

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (d.name, d.area, d.format, d.files, d.records, d.skipped, d.modified, d.home)
            for d in self.datasets
        ]
        headers = ["Name", "Page", "Format", "Files", "Records", "Skipped", "Changed (UTC)", "Path"]
        frame = pd.DataFrame(rows, columns=headers).astype({"Records": "Int64"})
        return frame.assign(**{headers[6]: pd.to_datetime(frame[headers[6]].round(), unit="s")})


@dataclass(frozen=True)
class Failures(Question[tuple[str, ...]]):
    """Why each file that cannot be read cannot."""

    def answer(self, data: ProjectData) -> tuple[str, ...]:
        return tuple(record.error for record in data.files() if record.error)

    def reads(self, entry: Entry) -> bool:
        return False


@dataclass(frozen=True)
class TakeInventory(Question[Inventory]):
    def answer(self, data: ProjectData) -> Inventory:
        entries = [entry for kind in _AREAS for entry in data.entries(kind)]
        return Inventory(tuple(_report(data, entry) for entry in entries), data.ask(Failures()))


def _report(data: ProjectData, entry: Entry) -> DatasetReport:
    def read() -> DatasetReport:
        dataset = data.dataset(entry)
        try:
            content = dataset.read()
            skipped, notes = content.skipped, content.notes
        except ValueError as error:
            skipped, notes = dataset.skipped, (str(error),)
        return DatasetReport(
            entry.name,
            _AREAS[entry.kind],
            entry.format,
            entry.home,
            len(dataset.tables),
            sum(map(len, dataset.tables)) or None,
            len(skipped),
            entry.modified,
            (*notes, *map(str, skipped[:_MOST_LISTED])),
        )

    return data.remember("report", [entry], read)
