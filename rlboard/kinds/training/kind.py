"""Training runs, as a kind."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt

from db.errors import InputError
from db.ingest.posted import Batch
from db.readers.runs.any_log import ANY_LOG
from rl_core.curves.listing import RunRow, urgency
from rl_core.curves.story import told_as_one
from rl_core.finding import Finding
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project
from rlboard.kinds.base import (
    MOST_POSTED,
    Described,
    Kind,
    Name,
    Named,
    Page,
    Post,
    Remarks,
    Reporting,
    read_remarks,
)
from rlboard.kinds.training import section
from rlboard.kinds.training.checkpoints import Links
from rlboard.kinds.training.logs import judged_log
from rlboard.kinds.training.questions import (
    ListRuns,
    OverlayRuns,
    RatedCheckpoints,
    RunChart,
    run_names,
    with_checkpoints,
)
from rlboard.render.section import Chapter, Findings, Notes, Section


class Point(BaseModel):
    """A step, and any metrics as further keys. Nested keys are joined with a slash."""

    model_config = ConfigDict(extra="allow")

    step: StrictInt | FiniteFloat | None = None


class Points(BaseModel, extra="forbid"):
    run: Name
    points: list[Point] = Field(max_length=MOST_POSTED)
    config: dict[str, Any] | None = None


def _batch(sent: Points) -> Batch:
    """Add points to a run, which is created if it is new, as is the project."""
    return Batch(ANY_LOG, sent.run, [point.model_dump() for point in sent.points], sent.config)


def _describe(project: Project) -> Iterator[Described | None]:
    """Those that need attention first. No run waits for an arena that may rate its checkpoints."""
    links, found = Links(), []
    try:
        links = project.ask(RatedCheckpoints()) if project.entries("battles") else links
    except NotReady:
        yield None
    for entry in project.entries("runs"):
        try:
            found += project.remember("described", [entry], partial(_runs, project, entry))
        except NotReady:
            yield None
    for index, (row, run) in enumerate(found if links.rated else ()):
        if (rated := with_checkpoints(row, links)) is not row:
            found[index] = rated, _run(run.entry, run.named, rated, run.rewards)
    yield from (run for _, run in sorted(found, key=lambda pair: urgency(pair[0])))


def _runs(project: Project, entry: Entry) -> list[tuple[RunRow, Described]]:
    with suppress(InputError):  # The Training page says why.
        runs = zip(judged_log(project, entry).runs, run_names(project, entry), strict=True)
        return [(run.row, _run(entry, named, run.row, run.facts.rewards)) for run, named in runs]
    return []


def _run(entry: Entry, named: Named, row: RunRow, rewards: Sequence[str]) -> Described:
    summary = row.summary
    found = list(summary.findings)
    if summary.verdict == "declining":
        found.append(Finding("declining", summary.reason))
    elif summary.outcome == "worse":
        found.append(Finding("worse", summary.story))
    located = [(finding, {"about": finding.metric or ""}) for finding in found]
    return Described(entry, named, summary.headline, row.size, located, row.finished, rewards)


def _remarks(project: Project, entry: Entry) -> Remarks:
    if entry.kind != "runs":
        return read_remarks(project, entry)
    log = judged_log(project, entry)
    return Remarks(log.notes, log.skipped, log.count)


def _chapter(project: Project, report: Reporting) -> Chapter | None:
    listing = project.ask(ListRuns())
    report.left_out += listing.failures
    report.sources += (*project.entries("runs"), *project.entries("checkpoints"))
    if not (rows := listing.rows):
        return None
    links, hidden = project.ask(RatedCheckpoints()), report.asked.hidden
    alike = tuple(sorted(listing.alike[: section.MOST_OVERLAID]))
    overlay = project.ask(OverlayRuns(alike)) if len(alike) > 1 else None
    sections = [section.all_runs_section(listing, overlay)] if len(rows) > 1 else []
    is_few = len(rows) <= section.MOST_OPEN
    for place, row in enumerate(rows):
        if place < section.MOST_CHARTED:
            # A run's checkpoints are left out if one of them is a hidden model.
            rated = [
                r for r in links.of(row.name) if hidden.isdisjoint(c.model for c in r.checkpoints)
            ]
            whole = section.run_section(row, project.ask(RunChart(row.name)), rated, is_few)
            is_open = place < section.MOST_OPEN and (row.is_troubled or is_few)
            sections.append(replace(whole, folded=not is_open))
        elif row.summary.findings or row.is_troubled:
            found = (Findings(told_as_one(row.summary.findings)),)
            sections.append(Section(row.name, row.summary.headline, found, folded=True))
    unchecked = section.unchecked_notes([row.summary for row in rows])
    return Chapter(
        "Training",
        (sections[0].headline if rows[1:] else f"{rows[0].name}. {sections[0].headline}",),
        tuple(sections),
        section.METHOD + (section.CHECKPOINT_METHOD,) * bool(links.rated),
        Notes.of(unchecked, "Not checked in training"),
    )


KIND = Kind(
    pages=(Page("training", "show_chart"),),
    formats=("runs", "checkpoints"),
    how=(
        "This project has no training runs. Any CSV or JSON Lines log with a reward will do.",
        "rlboard outputs/reward_log.csv",
    ),
    selector="run",
    describe=_describe,
    parts=run_names,
    remarks=_remarks,
    chapter=_chapter,
    post=Post("points", Points, _batch),
)
