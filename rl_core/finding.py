"""What a person should look at: a finding in the evidence, or a row that was skipped."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "warning", "info"]

SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
"""Worst first, so ``SEVERITIES.index`` is a sort key."""


@dataclass(frozen=True)
class Finding:
    """What was seen (``message``), where on the x axis (``at``), and what to try (``advice``).

    ``metric`` is the metric that shows it, if one does.
    """

    kind: str
    message: str
    at: float | None = None
    advice: str = ""
    severity: Severity = "warning"
    metric: str | None = None


def plain_finding(found: Finding) -> Finding:
    """Without what a subclass adds."""
    return Finding(found.kind, found.message, found.at, found.advice, found.severity, found.metric)


@dataclass(frozen=True)
class AgentFinding(Finding):
    """`at` is the number of the call it began with, counted over all tools from 1."""

    tool: str | None = None
    #: ISO times in UTC, where the calls have times.
    since: str | None = None
    until: str | None = None
    #: The number of the call from which the tool was well again, if it is.
    recovered_at: int | None = None
    #: Success rates for a regression, and median milliseconds for a slowdown.
    before: float | None = None
    after: float | None = None
    #: How many of the tool's calls `after` rests on.
    calls: int | None = None
    #: The message in brief, for a headline.
    brief: str = ""

    @property
    def is_ongoing(self) -> bool:
        return self.tool is not None and self.recovered_at is None


@dataclass(frozen=True)
class SkippedRow:
    """A record that was skipped, or a cell that could not be read. `source` is its file."""

    source: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.reason}"
