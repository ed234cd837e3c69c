"""The morning page: what is live, what has gone quiet, and what needs attention."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from db.store.alerts import AlertHistory, State
from rl_core.curves.listing import RunRow
from rl_core.finding import SEVERITIES, Finding
from rl_core.wording import listed
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.agent.questions import SummariseAgent
from rlboard.kinds.arena.questions import ArenaAudit, ArenaLeaderboard, Selection
from rlboard.kinds.arena.review import audit_findings
from rlboard.kinds.base import Located, Subject, digest, source_id
from rlboard.kinds.project.names import Named, SourceNames
from rlboard.kinds.project.tracking import findings
from rlboard.kinds.training.logs import every_run
from rlboard.kinds.training.questions import ListRuns


@dataclass(frozen=True)
class Survey(Question[tuple[Subject, ...]]):
    reads_ledger = True

    def answer(self, data: Project) -> tuple[Subject, ...]:
        entries, ledger = {run.name: entry for entry, run in every_run(data)}, data.ledger()
        runs = _blank_subjects("training", data.ask(SourceNames("runs")), ledger)
        arenas = _blank_subjects("arena", data.ask(SourceNames("battles")), ledger)
        agents = _blank_subjects("agent", data.ask(SourceNames("agent")), ledger)
        return (
            *(_run(runs[row.name], row, entries[row.name]) for row in data.ask(ListRuns()).rows),
            *(_arena(arenas[entry.name], data, entry) for entry in data.entries("battles")),
            *(_agent(agents[entry.name], data, entry) for entry in data.entries("agent")),
        )


def _blank_subjects(
    page: str, sources: Sequence[Named], ledger: AlertHistory
) -> dict[str, Subject]:
    """By name, each with what its keys are made from."""
    legacy = {id: name for id, (where, name) in ledger.legacy_names.items() if where == page}
    old = (opening.finding for opening in ledger.openings if not source_id(opening.finding))
    stored = {*ledger.activity, *(digest(found["page"], found["subject"]) for found in old)}
    stored -= {digest(page, name) for name in legacy.values()}
    known = {Subject(page, "", "", None, 0, id=s.id).key: s for s in sources if s.id not in legacy}
    new = [source for key, source in known.items() if key not in stored]
    # Present names come first. A namesake may have arrived while the server was being upgraded.
    claims = [(s, s.name) for s in new] + [(s, name) for s in new for name in s.possible_names]
    for source, name in claims:
        if source.id not in legacy and digest(page, name) in stored:
            legacy[source.id] = name
            stored.remove(digest(page, name))
    return {
        s.name: Subject(page, s.name, "", None, 0, id=s.id, legacy_name=legacy.get(s.id))
        for s in sources
    }


def _run(blank: Subject, row: RunRow, entry: Entry) -> Subject:
    summary = row.summary
    run = replace(_filled(blank, entry, summary.headline, row.size), finished=row.finished)
    found = list(summary.findings)
    if summary.verdict == "declining":
        found.append(Finding("declining", summary.reason))
    return _having(run, (run.locate(finding, finding.metric or "") for finding in found))


def _arena(blank: Subject, data: Project, entry: Entry) -> Subject:
    selection = Selection((entry.name,))
    try:
        board, audit = data.ask(ArenaLeaderboard(selection)), data.ask(ArenaAudit(selection))
    except ValueError as error:
        return _unreadable(blank, entry, error)
    arena = _filled(blank, entry, board.headline, board.battles)
    found = [
        arena.locate(f, title=title, tab="Audit") for title, f in audit_findings(audit).items()
    ]
    if apart := sum(model.status == "disconnected" for model in board.models):
        message = f"{apart:,} of {len(board.models):,} models have no chain of battles to the rest."
        advice = "Have one of them battle a ranked model."
        finding = Finding("disconnected", message, advice=advice)
        found.append(arena.locate(finding, title="Disconnected models"))
    return _having(arena, found)


def _agent(blank: Subject, data: Project, entry: Entry) -> Subject:
    try:
        summary = data.ask(SummariseAgent(entry.name))
    except ValueError as error:
        return _unreadable(blank, entry, error)
    agent = _filled(blank, entry, summary.headline, summary.executions)
    return _having(
        agent,
        (
            agent.locate(f, f.tool, tool=f.tool) if f.tool else agent.locate(f, tab="Outcomes")
            for f in summary.findings
        ),
    )


def _filled(blank: Subject, entry: Entry, headline: str, size: float | None) -> Subject:
    return replace(blank, headline=headline, size=size, modified=entry.modified)


def _unreadable(blank: Subject, entry: Entry, error: ValueError) -> Subject:
    subject = _filled(blank, entry, str(error), None)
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


Status = Literal["open", "muted", "resolved"]


@dataclass(frozen=True)
class Tracked:
    """Times are in seconds since 1970. A finding that is only a remark has none."""

    finding: Located
    status: Status
    opened: float | None = None
    resolved: float | None = None


@dataclass(frozen=True)
class Watched:
    subject: Subject
    state: State = "still"
    #: When it was last seen to grow, if it ever was.
    grew: float | None = None


@dataclass(frozen=True)
class Overview:
    subjects: tuple[Watched, ...]
    #: Worst first, and then the resolved, latest first.
    findings: tuple[Tracked, ...]

    def having(self, status: Status) -> list[Tracked]:
        return [tracked for tracked in self.findings if tracked.status == status]

    @property
    def alarm(self) -> str | None:
        serious = (t.finding for t in self.having("open") if t.finding.severity != "info")
        troubled = [name for _, name in dict.fromkeys((f.page, f.subject) for f in serious)]
        verb = "needs" if len(troubled) == 1 else "need"
        return f"{listed(troubled, 3)} {verb} attention." if troubled else None

    @property
    def headline(self) -> str:
        if self.alarm:
            return self.alarm
        if muted := len(self.having("muted")):
            return f"Nothing needs attention, apart from what is muted ({muted:,})."
        return "No check has found a problem."


@dataclass(frozen=True)
class MorningOverview(Question[Overview]):
    """Every run, arena and agent, and every finding: open, muted or lately resolved."""

    reads_ledger = True

    def answer(self, data: Project) -> Overview:
        subjects, ledger = data.ask(Survey()), data.ledger()
        opened = {o.key: o.opened for o in ledger.openings if o.resolved is None}
        found = sorted(
            findings(subjects, ledger.activity), key=lambda f: SEVERITIES.index(f.severity)
        )
        current = (
            Tracked(f, "muted" if f.key in ledger.muted else "open", opened.get(f.key))
            for f in found
        )
        over = (o for o in ledger.openings if o.resolved is not None)
        resolved = (
            Tracked(Located(**o.finding), "resolved", o.opened, o.resolved)
            for o in sorted(over, key=lambda o: -(o.resolved or 0))
        )
        watched = (
            Watched(s, known.state, known.grew)
            if (known := ledger.activity.get(s.key))
            else Watched(s)
            for s in subjects
        )
        return Overview(tuple(watched), (*current, *resolved))
