"""A finding about an agent."""

from dataclasses import dataclass

from rl_core.finding import Finding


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
