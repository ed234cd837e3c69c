"""Everything about a project, or about some of its arenas, as one document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, get_args

from db.errors import InputError
from db.readers.dataset import Kind
from rl_core.curves.summary import RunSummary
from rl_core.wording import listed
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.agent.questions import AgentNames, SummariseAgent
from rlboard.kinds.agent.section import agent_chapter
from rlboard.kinds.arena.questions import ArenaLeaderboard, ArenaNames, Selection
from rlboard.kinds.arena.section import arena_chapter
from rlboard.kinds.project.inventory import DatasetReport, Failures, TakeInventory
from rlboard.kinds.project.publishing import (
    hidden_names,
    records_and_digest,
    without_folders,
    without_hidden,
)
from rlboard.kinds.training.questions import ListRuns
from rlboard.kinds.training.section import training_chapter
from rlboard.render.section import MOST_NOTES, Fingerprint, Notes, Report

T = TypeVar("T")

#: Every other kind of data bears on the runs.
_NOT_TRAINING = ("battles", "agent", "scores", "settings")


def assemble(
    data: Project, leaderboards: Sequence[Selection] | None, arenas_only: bool, audit: bool
) -> Report:
    """Untitled and undated. Raises `InputError` if there is nothing to report on."""
    if leaderboards is None:
        leaderboards = [Selection((name,)) for name in data.ask(ArenaNames())]
    left_out = [] if arenas_only else _unused(data)
    ranked = _answerable(data, leaderboards, ArenaLeaderboard, left_out)
    entries = [data.entry("battles", name) for each in ranked for name in each.arenas]
    # A leaderboard alone is for publishing. Beside runs or agents it is for the team.
    for_team = not arenas_only and bool(data.entries("runs") or data.entries("agent"))
    chapters = [arena_chapter(data, ranked, audit or for_team)]
    if not arenas_only:
        agents = _answerable(data, data.ask(AgentNames()), SummariseAgent, left_out)
        hidden = hidden_names(m for each in leaderboards for m in each.options.models)
        chapters = [training_chapter(data, hidden), *chapters, agent_chapter(data, agents)]
        kinds = (kind for kind in get_args(Kind) if kind not in _NOT_TRAINING)
        entries = [entry for kind in kinds for entry in data.entries(kind)] + entries
        entries += [data.entry("agent", name) for name in agents]
    if not any(chapters):
        raise InputError("\n".join(left_out[:20]) or "There are no runs, battles or agents here.")
    inventory = {(read.home, read.format): read for read in data.ask(TakeInventory()).datasets}
    # One whose stored copy is damaged has no entry, and is among those left out.
    sources = {e: read for e in entries if (read := inventory.get((e.home, e.format)))}
    runs = () if arenas_only else [row.summary for row in data.ask(ListRuns()).rows]
    report = Report(
        "",
        None,
        tuple(filter(None, chapters)),
        tuple(left_out),
        _remarks(list(sources.values()), runs),
        tuple(_fingerprint(data, entry, read.skipped) for entry, read in sources.items()),
    )
    return _publishable(data, report, leaderboards, ranked)


def _unused(data: Project) -> list[str]:
    other = [file.path for file in data.files() if file.error and file.passed_over]
    return [
        *data.ask(Failures()),
        *data.ask(ListRuns()).failures,
        *(
            f"{entry.home}: a table of scores is not part of a report. See rlboard compare."
            for entry in data.entries("scores")
        ),
        *([f"Passed over, as holding no known data: {listed(other, 50)}."] if other else []),
    ]


def _answerable(
    data: Project,
    subjects: Sequence[T],
    question: Callable[[T], Question[Any]],
    failures: list[str],
) -> list[T]:
    """One arena or agent that cannot be read must not cost the whole report."""
    usable = []
    for subject in subjects:
        try:
            data.ask(question(subject))
            usable.append(subject)
        except ValueError as error:
            failures.append(str(error))
    return usable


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


def _publishable(
    data: Project, report: Report, asked: Sequence[Selection], ranked: Sequence[Selection]
) -> Report:
    files = [path for file in data.files() for path in (file.path, file.home) if path]
    agents = data.entries("agent")
    # A database's address names its host and user.
    addresses = {entry.home: entry.name for entry in agents if not Path(entry.home).is_absolute()}
    report = without_folders(report, [*files, *(entry.home for entry in agents)], addresses)
    listed = [m.name for each in ranked for m in data.ask(ArenaLeaderboard(each)).models]
    return without_hidden(report, {m for each in asked for m in each.options.models}, listed)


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

    def answer(self, data: Project) -> Report:
        report = assemble(data, self.leaderboards, self.arenas_only, self.audit)
        areas = [chapter.title for chapter in report.chapters]
        usual = "Leaderboard" if areas == ["Arena"] else f"{listed(areas).capitalize()} report"
        return replace(report, title=self.title.strip() or usual, made=self.made)


def now() -> datetime:
    return datetime.now(UTC)
