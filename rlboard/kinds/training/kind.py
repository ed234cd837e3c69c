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
from db.readers.samples.rollouts import ROLLOUTS
from rl_core.curves.listing import RunRow, urgency
from rl_core.curves.story import told_as_one
from rl_core.curves.summary import summarise
from rl_core.curves.wording import number, position
from rl_core.finding import Finding
from rl_core.transcripts.transcript import Turn
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project
from rlboard.kinds.base import (
    MOST_POSTED,
    Described,
    Kind,
    Name,
    Named,
    Post,
    Remarks,
    Reporting,
    read_remarks,
)
from rlboard.kinds.training import section
from rlboard.kinds.training.browsing import ExplainRun, RolloutGroups
from rlboard.kinds.training.checkpoints import Links
from rlboard.kinds.training.explaining import METHOD, explanation_section
from rlboard.kinds.training.logs import judged_log, rows_of
from rlboard.kinds.training.questions import (
    ListRuns,
    OverlayRuns,
    RatedCheckpoints,
    RunChart,
    RunColours,
    run_names,
    with_checkpoints,
)
from rlboard.kinds.training.rollouts import rollout_log, rollouts_entry, samples_view
from rlboard.render.section import Block, Chapter, Findings, Notes, Section, Table


class PostedPoint(BaseModel):
    """A step, and any metrics as further keys. Nested keys are joined with a slash."""

    model_config = ConfigDict(extra="allow")

    step: StrictInt | FiniteFloat | None = None


class PostedPoints(BaseModel, extra="forbid"):
    run: Name
    points: list[PostedPoint] = Field(max_length=MOST_POSTED)
    config: dict[str, Any] | None = None


def _batch(sent: PostedPoints) -> Batch:
    """Add points to a run, which is created if it is new, as is the project."""
    return Batch(ANY_LOG, sent.run, [point.model_dump() for point in sent.points], sent.config)


class PostedSample(BaseModel):
    """A prompt or completion is text or a list of messages. Other keys are parts of the reward."""

    model_config = ConfigDict(extra="allow")

    step: StrictInt | FiniteFloat
    prompt: str | list[Any]
    completion: str | list[Any]
    reward: float | None


class PostedSamples(BaseModel, extra="forbid"):
    run: Name
    samples: list[PostedSample] = Field(max_length=MOST_POSTED)


def _samples(sent: PostedSamples) -> Batch:
    """Add rollouts to a run. Alone, they make a run whose curve is their mean reward."""
    return Batch(ROLLOUTS, sent.run, [sample.model_dump() for sample in sent.samples])


def _describe(project: Project) -> Iterator[Described | None]:
    """Those that need attention first. No run waits for an arena that may rate its checkpoints."""
    links, found = Links(), []
    try:
        is_rated = project.entries("battles") or project.entries("samples")
        links = project.ask(RatedCheckpoints()) if is_rated else links
    except NotReady:
        yield None
    for entry in project.entries("runs"):
        try:
            own = [entry, *filter(None, [rollouts_entry(project, entry)])]
            found += project.remember("described", own, partial(_runs, project, entry))
        except NotReady:
            yield None
    for index, (row, run) in enumerate(found if links.rated else ()):
        if (rated := with_checkpoints(row, links)) is not row:
            found[index] = rated, _run(run.entry, run.named, rated, run.rewards)
    yield from (run for _, run in sorted(found, key=lambda pair: urgency(pair[0])))


def _runs(project: Project, entry: Entry) -> list[tuple[RunRow, Described]]:
    with suppress(InputError):  # The Training page says why.
        runs = zip(
            rows_of(project, entry),
            run_names(project, entry),
            judged_log(project, entry).runs,
            strict=True,
        )
        return [(row, _run(entry, named, row, run.facts.rewards)) for row, named, run in runs]
    return []


def _run(entry: Entry, named: Named, row: RunRow, rewards: Sequence[str]) -> Described:
    summary = row.summary
    found = list(summary.findings)
    if summary.verdict == "declining":
        found.append(Finding("declining", summary.reason))
    elif summary.outcome == "worse":
        found.append(Finding("worse", summary.story))
    located = []
    for finding in found:
        # A mute then holds when another column is said to be the metric.
        about = "reward" if row.is_stated and finding.metric == summary.metric else finding.metric
        view = samples_view(finding) if row.has_rollouts else {}
        located.append((finding, {"about": about or "", **view}))
    return Described(
        entry=entry,
        named=named,
        headline=summary.headline,
        size=row.size,
        findings=located,
        finished=row.finished,
        rewards=rewards,
        unfinished=row.unfinished,
        metrics=summary.metrics,
    )


def _remarks(project: Project, entry: Entry) -> Remarks:
    if entry.kind == "rollouts":
        rollouts = rollout_log(project, entry)
        reading = rollouts.reading(entry.name, rollouts.assembled(entry.home))
        return Remarks(rollouts.notes, rollouts.skipped, reading=reading)
    if entry.kind != "runs":
        return read_remarks(project, entry)
    log = judged_log(project, entry)
    return Remarks(log.notes, log.skipped, log.count, log.reading)


def _rollouts(project: Project, run: str, with_completions: bool) -> list[Block]:
    """Completions may be private, so a report quotes them only when it is asked to."""
    found = project.ask(ExplainRun(run))
    taught = explanation_section(found, findings=False)
    blocks = [*replace(taught, title="What the reward teaches").as_blocks()]
    if with_completions and found.samples:
        examples = found.phrases[0].examples if found.phrases else ()
        steps = (examples[0], examples[0]) if examples else None
        groups = project.ask(RolloutGroups(run, steps=steps, show="not tied")).groups
        rows = (
            (
                str(place) if found.lacks_steps else f"Step {position(group.step)}",
                _said(group.prompt),
                _said(each.turns),
                number(each.reward),
            )
            for place, group in enumerate(groups, 1)
            for each in (group.completions[0], group.completions[-1])
        )
        blocks.append(Table(("Group", "Prompt", "Best, then worst", "Reward"), tuple(rows), left=3))
    return blocks


def _said(turns: Sequence[Turn]) -> str:
    text = next((turn.text for turn in reversed(turns) if turn.text), "")
    return text if len(text) <= 1000 else f"{text[:1000]}…"


def _chapter(project: Project, report: Reporting) -> Chapter | None:
    listing = project.ask(ListRuns())
    report.left_out += listing.failures
    report.sources += (*project.entries("runs"), *project.entries("checkpoints"))
    if not (rows := listing.rows):
        return None
    links, hidden = project.ask(RatedCheckpoints()), report.asked.hidden(project)
    alike = tuple(sorted(listing.alike[: section.MOST_OVERLAID]))
    overlay = project.ask(OverlayRuns(alike)) if len(alike) > 1 else None
    colours = project.ask(RunColours())
    sections = [section.all_runs_section(listing, overlay, colours)] if len(rows) > 1 else []
    is_few = len(rows) <= section.MOST_OPEN
    for place, row in enumerate(rows):
        if place < section.MOST_CHARTED:
            # A run's checkpoints are left out if one of them is a hidden model.
            rated = [
                r for r in links.of(row.name) if hidden.isdisjoint(c.model for c in r.checkpoints)
            ]
            view = replace(project.ask(RunChart(row.name)), summary=row.summary)
            whole = section.run_section(view, rated, colours[row.name], is_few)
            if row.has_rollouts:
                whole = whole.followed_by(*_rollouts(project, row.name, report.asked.completions))
            is_open = place < section.MOST_OPEN and (row.is_troubled or is_few)
            sections.append(replace(whole, folded=not is_open))
        elif row.summary.findings or row.is_troubled:
            found = (Findings(told_as_one(row.summary.findings)),)
            sections.append(Section(row.name, row.summary.headline, found, folded=True))
    unchecked = section.unchecked_notes([row.summary for row in rows])
    method: tuple[str, ...] = section.METHOD
    if links.rated:
        method += (section.CHECKPOINT_METHOD,)
    if any(row.has_rollouts for row in rows):
        method += METHOD
    return Chapter(
        "Training",
        (sections[0].headline if rows[1:] else f"{rows[0].name}. {sections[0].headline}",),
        tuple(sections),
        method,
        Notes.of(unchecked, "Not checked in training"),
    )


KIND = Kind(
    pages=("training",),
    formats=("runs", "rollouts", "checkpoints", "trials"),
    how=(
        "This project has no training runs. Any CSV or JSON Lines log with a reward will do.",
        "rlboard outputs/reward_log.csv",
    ),
    selector="run",
    describe=_describe,
    parts=run_names,
    remarks=_remarks,
    preview=lambda log: summarise(log.runs[0]).headline,
    chapter=_chapter,
    posts=(Post("points", PostedPoints, _batch), Post("samples", PostedSamples, _samples)),
)
