"""Every run, arena and agent in a sentence, with its findings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rl_core.curves.listing import RunRow
from rl_core.finding import SEVERITIES, Finding
from rlboard.questions.agents import SummariseAgent
from rlboard.questions.arenas import ArenaLeaderboard, Selection
from rlboard.questions.audits import ArenaAudit
from rlboard.questions.base import Entry, ProjectData, Question
from rlboard.questions.run_logs import every_run
from rlboard.questions.runs import ListRuns
from rlboard.review import audit_findings
from rlboard.watch.subjects import Located, Subject


@dataclass(frozen=True)
class Survey(Question[tuple[Subject, ...]]):
    def answer(self, data: ProjectData) -> tuple[Subject, ...]:
        entries = {run.name: entry for entry, run in every_run(data)}
        return (
            *(_run(row, entries[row.name]) for row in data.ask(ListRuns()).rows),
            *(_arena(data, entry) for entry in data.entries("battles")),
            *(_agent(data, entry) for entry in data.entries("agent")),
        )


def _run(row: RunRow, entry: Entry) -> Subject:
    summary = row.summary
    run = Subject(
        "training", row.name, summary.headline, row.size, entry.modified, (), row.finished
    )
    found = list(summary.findings)
    if summary.verdict == "declining":
        found.append(Finding("declining", summary.reason))
    return _having(run, (run.locate(finding, finding.metric or "") for finding in found))


def _arena(data: ProjectData, entry: Entry) -> Subject:
    selection = Selection((entry.name,))
    try:
        board, audit = data.ask(ArenaLeaderboard(selection)), data.ask(ArenaAudit(selection))
    except ValueError as error:
        return _unreadable("arena", entry, error)
    arena = Subject("arena", entry.name, board.headline, board.battles, entry.modified)
    found = [
        arena.locate(f, title=title, tab="Audit") for title, f in audit_findings(audit).items()
    ]
    if apart := sum(model.status == "disconnected" for model in board.models):
        message = f"{apart:,} of {len(board.models):,} models have no chain of battles to the rest."
        advice = "Have one of them battle a ranked model."
        finding = Finding("disconnected", message, advice=advice)
        found.append(arena.locate(finding, title="Disconnected models"))
    return _having(arena, found)


def _agent(data: ProjectData, entry: Entry) -> Subject:
    try:
        summary = data.ask(SummariseAgent(entry.name))
    except ValueError as error:
        return _unreadable("agent", entry, error)
    agent = Subject("agent", entry.name, summary.headline, summary.executions, entry.modified)
    return _having(
        agent,
        (
            agent.locate(f, f.tool, tool=f.tool) if f.tool else agent.locate(f, tab="Outcomes")
            for f in summary.findings
        ),
    )


def _unreadable(page: str, entry: Entry, error: ValueError) -> Subject:
    subject = Subject(page, entry.name, str(error), None, entry.modified)
    return _having(
        subject, [subject.locate(Finding("unreadable", str(error)), title="Cannot be read")]
    )


def _having(subject: Subject, found: Iterable[Located]) -> Subject:
    worst_first = sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))
    return replace(subject, findings=tuple(_distinct(worst_first)))


def _distinct(found: Iterable[Located]) -> Iterator[Located]:
    """A tool can break twice. The worse of the two keeps the key."""
    seen: Counter[str] = Counter()
    for finding in found:
        turn, seen[finding.key] = seen[finding.key], seen[finding.key] + 1
        yield replace(finding, key=f"{finding.key}-{turn}") if turn else finding
