"""The morning page: what is live, what has gone quiet, and what needs attention."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, NamedTuple

from db.store.alerts import AlertHistory, State
from rl_core.curves.story import parts_of_failure
from rl_core.finding import SEVERITIES
from rl_core.wording import listed
from rlboard.engine.project import Project, Question
from rlboard.kinds.base import Described, Located, Subject, every_kind
from rlboard.kinds.project.old_keys import give_new_keys
from rlboard.kinds.project.tracking import findings

Status = Literal["open", "muted", "resolved"]
_FEWEST_ALIKE = 3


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
class Card:
    """A finding with the rest of its run's story, or many findings of one kind."""

    lead: Tracked
    rest: tuple[Tracked, ...]
    subjects: tuple[str, ...]

    @property
    def is_of_many(self) -> bool:
        return len(self.subjects) > 1


@dataclass(frozen=True)
class Overview:
    subjects: tuple[Watched, ...]
    #: Worst first, and then the resolved, latest first.
    findings: tuple[Tracked, ...]
    #: False while files are still being read or judged, so that more findings may come.
    complete: bool = True
    #: The page of each area that is still being judged.
    unready: tuple[str, ...] = ()

    def having(self, status: Status) -> list[Tracked]:
        return [tracked for tracked in self.findings if tracked.status == status]

    def stories(self, status: Status) -> list[list[Tracked]]:
        """Each finding alone, except that a failed run's follow its worst, as they began."""
        of_run: dict[str, list[Tracked]] = {}
        for tracked in self.having(status):
            if tracked.finding.page == "training" and status != "resolved":
                of_run.setdefault(tracked.finding.subject, []).append(tracked)
        story_of: dict[str, list[Tracked]] = {}
        for own in of_run.values():
            parts = parts_of_failure([tracked.finding for tracked in own])
            story = [tracked for part in parts for tracked in own if tracked.finding is part]
            story_of |= {tracked.finding.key: story for tracked in story}
        told: set[str] = set()
        stories = []
        for lead in self.having(status):
            if lead.finding.key not in told:
                story = story_of.get(lead.finding.key, [])
                told.update(tracked.finding.key for tracked in story)
                stories.append([lead, *(tracked for tracked in story if tracked is not lead)])
        return stories

    @property
    def remarks(self) -> list[Tracked]:
        """The open findings that need no attention, and are part of no other's story."""
        return [t for story in self.stories("open") if _is_remark(story[0]) for t in story]

    def cards(self, status: Status) -> list[Card]:
        """Worst first. The stories of three subjects or more that begin alike are one card."""
        alike: dict[tuple[str, str], list[list[Tracked]]] = {}
        stories = [story for story in self.stories(status) if not _is_remark(story[0])]
        for story in stories:
            alike.setdefault((story[0].finding.page, story[0].finding.title), []).append(story)
        cards = []
        for lead, *rest in stories:
            own = alike[lead.finding.page, lead.finding.title]
            subjects = tuple(dict.fromkeys(story[0].finding.subject for story in own))
            if len(subjects) < _FEWEST_ALIKE:
                cards.append(Card(lead, tuple(rest), (lead.finding.subject,)))
            elif lead is own[0][0]:
                cards.append(Card(lead, tuple(chain(*own))[1:], subjects))
        return cards

    @property
    def headline(self) -> str:
        serious = (t.finding for t in self.having("open") if t.finding.severity != "info")
        troubled = [name for _, name in dict.fromkeys((f.page, f.subject) for f in serious)]
        if troubled:
            verb = "needs" if len(troubled) == 1 else "need"
            return f"{listed(troubled)} {verb} attention."
        if not self.complete:
            return "It is too early to say whether anything needs attention."
        if muted := self.having("muted"):
            return f"Nothing needs attention, apart from what is muted ({len(muted):,})."
        return "No check has found a problem."


@dataclass(frozen=True)
class Survey(Question[tuple[Subject, ...]]):
    """Every run, arena and agent in a sentence, with its findings."""

    reads_history = True

    def answer(self, data: Project) -> tuple[Subject, ...]:
        return _survey(data).subjects


@dataclass(frozen=True)
class MorningOverview(Question[Overview]):
    """Every run, arena and agent, and every finding: open, muted or lately resolved."""

    reads_history = True

    def answer(self, data: Project) -> Overview:
        subjects, unready, history = _survey(data)
        return Overview(
            subjects=tuple(_watched(subject, history) for subject in subjects),
            findings=tuple(_current(subjects, history) + _resolved(history)),
            complete=data.complete and not unready,
            unready=unready,
        )


@dataclass(frozen=True)
class OverviewSoFar(MorningOverview):
    """`MorningOverview` without waiting, from what is ready. The rest follows in the background."""

    waits = False


def _is_remark(tracked: Tracked) -> bool:
    return tracked.status == "open" and tracked.finding.severity == "info"


def _watched(subject: Subject, history: AlertHistory) -> Watched:
    known = history.activity.get(subject.key)
    return Watched(subject, known.state, known.grew) if known else Watched(subject)


def _current(subjects: Sequence[Subject], history: AlertHistory) -> list[Tracked]:
    opened = {alert.key: alert.opened for alert in history.openings if alert.resolved is None}
    found = sorted(findings(subjects, history.activity), key=lambda f: SEVERITIES.index(f.severity))
    return [
        Tracked(f, "muted" if f.key in history.muted else "open", opened.get(f.key)) for f in found
    ]


def _resolved(history: AlertHistory) -> list[Tracked]:
    over = [alert for alert in history.openings if alert.resolved is not None]
    over.sort(key=lambda alert: alert.resolved or 0, reverse=True)
    return [Tracked(Located(**a.finding), "resolved", a.opened, a.resolved) for a in over]


class _Surveyed(NamedTuple):
    subjects: tuple[Subject, ...]
    #: The page of each kind that has more to come.
    unready: tuple[str, ...]
    history: AlertHistory


def _survey(project: Project) -> _Surveyed:
    ready: dict[str, list[Described]] = {}
    unready = []
    for kind in every_kind():
        described = list(kind.describe(project))
        ready[kind.page] = [each for each in described if each]
        if None in described:
            unready.append(kind.page)
    history = project.history()
    if history.old_names and not unready:
        history = give_new_keys(project, ready.values())
    known = history.muted | {alert.key for alert in history.openings}
    subjects = tuple(
        _with_former_keys(each, history.muted, known) for each in chain(*ready.values())
    )
    return _Surveyed(subjects, tuple(unready), history)


def _with_former_keys(run: Described, muted: Set[str], known: Set[str]) -> Subject:
    """A finding that was muted or opened in one of the logs that joined keeps that key."""
    subject = run.subject
    if not (known and subject.findings and run.has_former_keys):
        return subject
    before = [replace(run, named=replace(run.named, id=id)).subject for id in run.named.former_ids]
    kept = []
    for at, found in enumerate(subject.findings):
        metrics = run.former_metrics(found.metric or "")
        keys = [found.key]
        keys += (s.finding_key(found.kind, name) for s in (subject, *before) for name in metrics)
        keys += (each.findings[at].key for each in before)
        used = [key for key in keys if key in muted] or [key for key in keys if key in known]
        kept.append(replace(found, key=used[0]) if used else found)
    return replace(subject, findings=tuple(kept))
