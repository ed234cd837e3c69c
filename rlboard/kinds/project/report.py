"""Everything about a project, or about some of its arenas, as one document."""

from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from db.errors import InputError
from rl_core.curves.summary import RunSummary
from rl_core.wording import listed
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.arena.questions import ArenaLeaderboard, Selection
from rlboard.kinds.base import Reporting, every_kind, kind_of
from rlboard.kinds.project.inventory import DatasetReport, Failures, TakeInventory
from rlboard.kinds.project.publishing import (
    hidden_names,
    records_and_digest,
    without_folders,
    without_hidden,
)
from rlboard.kinds.training.questions import ListRuns
from rlboard.render.section import MOST_NOTES, Fingerprint, Notes, Report


@dataclass(frozen=True)
class BuildReport(Question[Report]):
    """What the HTML report says. Without `leaderboards`, each arena is ranked on its own."""

    kept = False

    title: str = ""
    #: The time to print on it.
    made: datetime | None = None
    leaderboards: tuple[Selection, ...] | None = None
    arenas_only: bool = False
    audit: bool = False

    @property
    def hidden(self) -> Set[str]:
        return hidden_names(m for each in self.leaderboards or () for m in each.options.models)

    def selections(self, data: Project) -> Sequence[Selection]:
        every = [Selection((entry.name,)) for entry in data.entries("battles")]
        return every if self.leaderboards is None else self.leaderboards

    def answer(self, data: Project) -> Report:
        building = Reporting(self, [] if self.arenas_only else list(data.ask(Failures())))
        kinds = [kind_of("battles")] if self.arenas_only else every_kind()
        chapters = tuple(c.drawn() for kind in kinds if (c := kind.chapter(data, building)))
        left_out = building.left_out
        if not self.arenas_only and (
            other := [f.path for f in data.files() if f.error and f.passed_over]
        ):
            left_out.append(f"Passed over, as holding no known data: {listed(other, 50)}.")
        if not chapters:
            unread = "" if data.complete else " Files are still being read, so try again soon."
            raise InputError(
                "\n".join(left_out[:20]) or f"There are no runs, battles or agents here.{unread}"
            )
        inventory = {(read.home, read.format): read for read in data.ask(TakeInventory()).datasets}
        # One whose stored copy is damaged has no entry, and is among those left out.
        sources = {e: read for e in building.sources if (read := inventory.get((e.home, e.format)))}
        runs = () if self.arenas_only else [row.summary for row in data.ask(ListRuns()).rows]
        areas = [chapter.title for chapter in chapters]
        usual = "Leaderboard" if areas == ["Arena"] else f"{listed(areas).capitalize()} report"
        report = Report(
            "",
            None,
            chapters,
            tuple(left_out),
            _remarks(list(sources.values()), runs),
            tuple(_fingerprint(data, entry, read.skipped) for entry, read in sources.items()),
            data.complete,
        )
        report = _publishable(data, report, self.selections(data))
        return replace(report, title=self.title.strip() or usual, made=self.made)


def _remarks(read: Sequence[DatasetReport], runs: Sequence[RunSummary]) -> tuple[Notes, ...]:
    """Each said once. A source lists only the first of many skipped records, and counts all."""
    remarks: dict[str, list[str]] = {}
    for each in read:
        remarks.setdefault(each.name, []).extend(each.remarks)
    said = {line for lines in remarks.values() for line in lines}
    for run in runs:
        new = [line for line in (*run.notes, *run.problems) if line not in said]
        remarks.setdefault(run.name, []).extend(new)
        said.update(new)
    counts = {each.name: f" ({each.skipped:,} skipped)" for each in read if each.skipped}
    return tuple(
        Notes(_first(lines), name + counts.get(name, ""))
        for name, lines in remarks.items()
        if lines
    )


def _first(lines: Sequence[str]) -> tuple[str, ...]:
    return (*lines[:MOST_NOTES], *["The rest are not listed."] * (len(lines) > MOST_NOTES))


def _fingerprint(data: Project, entry: Entry, skipped: int) -> Fingerprint:
    records, digest = records_and_digest(data, entry)
    return Fingerprint(entry.name, entry.format, records, skipped, digest)


def _publishable(data: Project, report: Report, asked: Sequence[Selection]) -> Report:
    files = [path for file in data.files() for path in (file.path, file.home) if path]
    agents = data.entries("agent")
    # A database's address names its host and user.
    addresses = {entry.home: entry.name for entry in agents if not Path(entry.home).is_absolute()}
    report = without_folders(report, [*files, *(entry.home for entry in agents)], addresses)
    listed: list[str] = []
    for each in asked:
        with suppress(ValueError):  # It is among what was left out.
            listed += (model.name for model in data.ask(ArenaLeaderboard(each)).models)
    return without_hidden(report, {m for each in asked for m in each.options.models}, listed)


def now() -> datetime:
    return datetime.now(UTC)
