"""What was read, what was skipped, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from db.errors import DamagedCopy, InputError
from db.readers.dataset import SETTINGS, Kind
from rl_core.spelling import alike_names_note
from rl_core.wording import counted
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.agent.questions import agent_log
from rlboard.kinds.arena.questions import battle_log
from rlboard.kinds.training.logs import run_log

_AREAS: dict[Kind, str] = {
    "runs": "Training",
    "battles": "Arena",
    "agent": "Agent",
    "scores": "Compare",
    "checkpoints": "Training",
}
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
    passed_over: tuple[str, ...]

    @property
    def headline(self) -> str:
        skipped = sum(dataset.skipped for dataset in self.datasets)
        files = sum(dataset.files for dataset in self.datasets)
        parts = [f"Following {counted(files, 'file')}."]
        parts.append(f"Records skipped: {skipped:,}." if skipped else "No record was skipped.")
        if self.failures:
            parts.append(f"Files that could not be read: {len(self.failures):,}.")
        return " ".join(parts)

    def below(self, roots: Sequence[Path]) -> "Inventory":
        """The part that comes from some files and folders."""
        starts = tuple(map(str, roots))

        def is_within(home: Path) -> bool:
            return any(home.is_relative_to(root) or root.is_relative_to(home) for root in roots)

        return Inventory(
            tuple(dataset for dataset in self.datasets if is_within(Path(dataset.home))),
            tuple(failure for failure in self.failures if failure.startswith(starts)),
            tuple(remark for remark in self.passed_over if remark.startswith(starts)),
        )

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

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(
            record.error for record in data.files() if record.error and not record.passed_over
        )

    def reads(self, entry: Entry) -> bool:
        return False


@dataclass(frozen=True)
class TakeInventory(Question[Inventory]):
    def answer(self, data: Project) -> Inventory:
        reports, damaged = [], []
        for entry in (entry for kind in _AREAS for entry in data.entries(kind)):
            try:
                reports.append(_report(data, entry))
            except DamagedCopy as error:
                damaged.append(str(error))
        return Inventory(
            tuple(reports),
            tuple(dict.fromkeys((*data.ask(Failures()), *damaged))),
            tuple(file.error for file in data.files() if file.error and file.passed_over),
        )


def _report(data: Project, entry: Entry) -> DatasetReport:
    def read() -> DatasetReport:
        sizes = data.sizes(entry)
        skipped: Sequence[object]
        try:
            if entry.kind == "battles":
                log = battle_log(data, entry.name)
                skipped, notes = log.skipped, (*log.notes, *alike_names_note(log.battles.models))
            elif entry.kind == "agent":
                agent = agent_log(data, entry.name)
                alike = alike_names_note(agent.calls["tool_name"].dropna().unique(), "tools")
                skipped, notes = agent.skipped, (*agent.notes, *alike)
            else:
                is_run = entry.kind == "runs"
                content = run_log(data, entry) if is_run else data.dataset(entry).read()
                skipped, notes = content.skipped, content.notes
        except ValueError as error:
            skipped, notes = data.dataset(entry).skipped, (str(error),)
        return DatasetReport(
            entry.name,
            _AREAS[entry.kind],
            entry.format,
            entry.home,
            len(sizes),
            sum(sizes) or None,
            len(skipped),
            entry.modified,
            (*notes, *map(str, skipped[:_MOST_LISTED])),
        )

    return data.remember("report", [entry], read)


@dataclass(frozen=True)
class FileInfo:
    path: str
    #: Its dataset's path, or its own if it belongs to none.
    home: str
    alias: str | None
    removed: bool
    #: It is a table by itself, so its columns can be picked.
    can_map: bool


@dataclass(frozen=True)
class ListFiles(Question[tuple[FileInfo, ...]]):
    """Those that no format matched come first."""

    def reads(self, entry: Entry) -> bool:
        return False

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
                bool(file.progress.get("size")) and file.home in (None, file.path),
            )
            for file in sorted(files, key=lambda file: file.format is not None)
        )


@dataclass(frozen=True)
class Preview:
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    #: The values of each column that has few.
    values: dict[str, tuple[str, ...]]
    mapped: bool

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=list(self.columns))


@dataclass(frozen=True)
class PreviewFile(Question[Preview]):
    path: str

    def reads(self, entry: Entry) -> bool:
        return entry.home == self.path

    def answer(self, data: Project) -> Preview:
        record = next((file for file in data.files() if file.path == self.path), None)
        if record is None:
            raise InputError(f"{self.path} is not in this project.")
        try:
            table = data.table(record)
        except DamagedCopy:  # It is among the failures, and must still be removable.
            return Preview((), (), {}, record.mapping is not None)
        head = replace(table, cells=table.cells.slice(0, 5000))
        cells = {column: head.text(column).to_pylist() for column in table.columns}
        distinct = {column: tuple(sorted(set(text) - {""})) for column, text in cells.items()}
        return Preview(
            tuple(cells),
            tuple(zip(*(text[:5] for text in cells.values()), strict=True)),
            {column: values for column, values in distinct.items() if len(values) <= 10},
            record.mapping is not None,
        )
