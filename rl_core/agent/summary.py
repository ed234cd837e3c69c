"""The headline figures of an agent, and what is wrong with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from rl_core.agent.changes import tool_changes
from rl_core.agent.episodes import iso_time
from rl_core.agent.failures import (
    OutcomeGroup,
    PassRate,
    misaligned_reward,
    outcome_groups,
    pass_rates,
)
from rl_core.agent.log import (
    ALL_TIME,
    COLUMNS,
    AgentLog,
    Period,
    ToolMetrics,
    known,
    tool_metrics,
    within,
)
from rl_core.finding import SEVERITIES, AgentFinding
from rl_core.spelling import alike_names_note
from rl_core.wording import counted

_MOST_PROBLEMS = 200
_TITLES = {
    "tool_name": "Tool",
    "total_calls": "Calls",
    "success_rate": "Success rate",
    "success_lower": "At least",
    "success_upper": "At most",
    "median_time_ms": "Median (ms)",
    "p95_time_ms": "95th percentile (ms)",
    "avg_execution_time_ms": "Mean time (ms)",
    "avg_user_rating": "Mean rating",
}


@dataclass(frozen=True)
class AgentSummary:
    executions: int
    total_tools: int
    #: Both are means over tools, and an unrated tool is left out of the rating.
    avg_success_rate: float | None
    avg_user_rating: float | None
    #: None where the agent has no such table.
    total_policies: int | None
    avg_action_value: float | None
    episodes: int | None
    #: None too where no episode has an outcome.
    successful_episodes: int | None
    tools: tuple[ToolMetrics, ...]
    pass_k: tuple[float, ...] | None
    #: Worst first.
    findings: tuple[AgentFinding, ...]
    outcomes: tuple[OutcomeGroup, ...]
    pass_rates: tuple[PassRate, ...]
    has_sessions: bool
    first_call: str | None
    last_call: str | None
    notes: tuple[str, ...]
    #: How many rows or cells could not be used, and the first 200 of them.
    skipped: int
    problems: tuple[str, ...]

    @property
    def has_failures(self) -> bool:
        return any(tool.success_rate < 1 for tool in self.tools)

    @property
    def troubled(self) -> list[str]:
        """The tools that are worse now than they were, worst first."""
        return list(dict.fromkeys(f.tool for f in self.findings if f.tool and f.is_ongoing))

    @property
    def by_concern(self) -> list[str]:
        """Every tool: those with a finding, then the least reliable."""
        # By the top of its interval, so that one failure in one call does not take the blame.
        ranked = sorted(self.tools, key=lambda tool: tool.success_upper)
        names = [*(f.tool for f in self.findings if f.tool), *(t.tool_name for t in ranked)]
        return list(dict.fromkeys(names))

    @property
    def headline(self) -> str:
        if not self.tools:
            return "The agent has not called a tool yet."
        if not self.troubled:
            return " ".join(filter(None, [self._endings(), self._weakest()]))
        worst = next(finding for finding in self.findings if finding.is_ongoing)
        more = len(self.troubled) - 1
        others = f"{more} other tool{'s have' if more > 1 else ' has'} got worse too." * (more > 0)
        return " ".join(filter(None, [worst.brief, others, self._endings()]))

    def _endings(self) -> str:
        judged = sum(group.episodes for group in self.outcomes)
        if not judged:
            return ""
        if self.successful_episodes == judged:
            # Some sources list only the episodes that succeeded, so this is no rate.
            return f"{judged:,} successful episode{'s are' if judged > 1 else ' is'} on record."
        return f"{(self.successful_episodes or 0) / judged:.0%} of {judged:,} episodes succeeded."

    def _weakest(self) -> str:
        if not self.has_failures:
            return f"All {self.executions:,} tool calls succeeded."
        failing = (tool for tool in self.tools if tool.success_rate < 1)
        tool = min(failing, key=lambda tool: tool.success_upper)
        return (
            f"The least reliable tool is {tool.tool_name}: "
            f"{tool.success_rate:.0%} of its {counted(tool.total_calls, 'call')} succeeded."
        )

    def to_frame(self) -> pd.DataFrame:
        """A figure that no tool has gets no column."""
        frame = pd.DataFrame(map(vars, self.tools), columns=list(_TITLES))
        return frame.rename(columns=_TITLES).dropna(axis="columns", how="all")


def summarise(
    log: AgentLog, period: Period = ALL_TIME, changes: tuple[AgentFinding, ...] | None = None
) -> AgentSummary:
    """`changes` are `tool_changes` of the whole log, so a short period cannot hide a fault."""
    changes = tool_changes(log.calls) if changes is None else changes
    if bounds := period.bounds(log.calls):
        changes = tuple(finding for finding in changes if _overlaps(finding, *bounds))
    log = within(log, period)
    tools, policy, times = tool_metrics(log.calls), log.policy, log.calls["created_at"]
    episodes = pd.DataFrame(columns=COLUMNS["episodes"]) if log.episodes is None else log.episodes
    outcomes, passes = outcome_groups(episodes), pass_rates(episodes)
    called = {tool.tool_name for tool in tools}
    findings = (*(f for f in changes if f.tool in called), *misaligned_reward(episodes))
    unjudged = log.episodes is None or (len(episodes) and not outcomes)
    return AgentSummary(
        executions=len(log.calls),
        total_tools=len(tools),
        avg_success_rate=mean_over_tools(tool.success_rate for tool in tools),
        avg_user_rating=mean_over_tools(tool.avg_user_rating for tool in tools),
        total_policies=None if policy is None else len(policy),
        avg_action_value=None if policy is None else known(policy["action_value"].mean()),
        episodes=None if log.episodes is None else len(episodes),
        successful_episodes=None if unjudged else int((episodes["outcome"] == "success").sum()),
        tools=tools,
        pass_k=tuple(passed.rate for passed in passes) or None,
        findings=tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))),
        outcomes=outcomes,
        pass_rates=passes,
        has_sessions=bool(len(episodes) or log.calls["session_id"].notna().any()),
        first_call=iso_time(times.min()),
        last_call=iso_time(times.max()),
        notes=(*log.notes, *alike_names_note(called, "tools")),
        skipped=len(log.skipped),
        problems=tuple(map(str, log.skipped[:_MOST_PROBLEMS])),
    )


def _overlaps(finding: AgentFinding, start: pd.Timestamp, end: pd.Timestamp) -> bool:
    begun = finding.since is None or pd.Timestamp(finding.since) < end
    return begun and (finding.until is None or pd.Timestamp(finding.until) > start)


def mean_over_tools(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
