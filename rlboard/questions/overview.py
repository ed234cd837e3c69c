"""The morning page: what is live, what has gone quiet, and what needs attention."""

from dataclasses import dataclass
from typing import Literal

from db.store.alerts import State
from rl_core.finding import SEVERITIES
from rl_core.wording import listed
from rlboard.questions.base import ProjectData, Question
from rlboard.questions.survey import Survey
from rlboard.watch.subjects import Located, Subject
from rlboard.watch.tracking import findings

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

    def answer(self, data: ProjectData) -> Overview:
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
