"""Runs, arenas and agents, and their findings, in the one shape that all three share."""

import hashlib
import json
from dataclasses import dataclass, field

from rl_core.curves.wording import finding_name
from rl_core.finding import Finding, Severity

#: The page that shows each kind of subject, and the key in its URL that selects one.
SELECTORS = {"training": "run", "arena": "arena", "agent": "agent"}


@dataclass(frozen=True)
class Located:
    """A finding, with the page and the query that show it."""

    #: The same for as long as the finding is about the same thing, whatever its figures.
    key: str
    page: str
    subject: str
    kind: str
    title: str
    severity: Severity
    message: str
    advice: str = ""
    query: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    page: str
    name: str
    headline: str
    #: Its values, battles or calls. None while it cannot be read.
    size: float | None
    #: When its files last changed, in seconds since 1970.
    modified: float
    findings: tuple[Located, ...] = ()
    #: It is a run that is known to have ended as it was meant to.
    finished: bool = False

    @property
    def key(self) -> str:
        return subject_key(self.page, self.name)

    @property
    def query(self) -> dict[str, str]:
        return {SELECTORS[self.page]: self.name}

    def locate(self, finding: Finding, about: str = "", title: str = "", **view: str) -> Located:
        """`about` tells it from other findings of its kind. `view` adds to the page's query."""
        return Located(
            *(_digest(self.page, self.name, finding.kind, about), self.page, self.name),
            *(finding.kind, title or finding_name(finding.kind), finding.severity),
            *(finding.message, finding.advice, self.query | view),
        )


def subject_key(page: str, name: str) -> str:
    return _digest(page, name)


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
