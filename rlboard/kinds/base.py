"""Runs, arenas and agents, and their findings, in the one shape that all three share."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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
    #: It stays when the name changes.
    id: str = ""
    #: Stores before layout 0005 made keys from the name. A subject from then keeps those keys.
    legacy_name: str | None = None

    @property
    def key(self) -> str:
        return digest(*self._identity)

    @property
    def _identity(self) -> tuple[str, str]:
        return (self.page, self.legacy_name) if self.legacy_name else (f"{self.page} id", self.id)

    @property
    def query(self) -> dict[str, str]:
        key = SELECTORS[self.page]
        return {key: self.name} | ({id_key(key): self.id} if self.id else {})

    def locate(self, finding: Finding, about: str = "", title: str = "", **view: str) -> Located:
        """`about` tells it from other findings of its kind. `view` adds to the page's query."""
        return Located(
            *(digest(*self._identity, finding.kind, about), self.page, self.name),
            *(finding.kind, title or finding_name(finding.kind), finding.severity),
            *(finding.message, finding.advice, self.query | view),
        )


def id_key(key: str) -> str:
    """The key in a URL that holds the id of the source that `key` names."""
    return f"{key}-id"


def source_id(finding: Mapping[str, Any]) -> str | None:
    """That of a stored finding's subject. One from before layout 0005 has none."""
    found: str | None = finding["query"].get(id_key(SELECTORS[finding["page"]]))
    return found


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
