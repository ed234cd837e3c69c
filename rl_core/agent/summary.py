"""The headline figures of an agent, and what is wrong with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import pandas as pd

from rl_core.agent.changes import changes_in
from rl_core.agent.cohorts import Release, usage_of
from rl_core.agent.comparison import ReleaseComparison
from rl_core.agent.coverage import Unchecked, unchecked_in_log
from rl_core.agent.endings import unended_sessions
from rl_core.agent.episodes import episodes_of, iso_time
from rl_core.agent.failures import (
    OutcomeGroup,
    PassRate,
    actions_of_failures,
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
    is_judged,
    known,
    tool_metrics,
    within,
)
from rl_core.agent.progress import SuccessCurve, lasting_regression, release_history, success_curve
from rl_core.agent.releases import Releases
from rl_core.finding import SEVERITIES, AgentFinding
from rl_core.reading import Reading
from rl_core.spelling import alike_names_note
from rl_core.transcripts.transcript import FailingAction
from rl_core.wording import counted, listed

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
    #: None too where no episode has an outcome, or only those that raised have one.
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
    #: From spans: those that ended with an error, and those that ended with none and no outcome.
    crashed_episodes: int | None = None
    unjudged_episodes: int | None = None
    #: Those that a model answered, and those that failed.
    model_calls: int | None = None
    failed_model_calls: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    #: Oldest first, and the newest against the one that it replaced.
    releases: tuple[Release, ...] = ()
    comparison: ReleaseComparison | None = None
    #: For a service that serves tools, the agents with which its calls are counted.
    callers: tuple[str, ...] = ()
    #: The share of all calls that succeeded.
    success_rate: float | None = None
    #: Those of `crashed_episodes` that fell silent without an end.
    unended_episodes: int = 0
    #: Why a kind of finding could be missing although its fault is there. A comparison has its own.
    unchecked: tuple[Unchecked, ...] = ()
    #: What failed episodes do that solved ones of the same task do not, strongest first.
    failing_actions: tuple[FailingAction, ...] = ()
    #: Its success over its episodes, if it has enough with times, and no releases to compare.
    progress: SuccessCurve | None = None
    readings: tuple[Reading, ...] = field(default=(), compare=False)

    @property
    def has_failures(self) -> bool:
        return any(tool.success_rate not in (None, 1) for tool in self.tools)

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
        if not self.tools and not self.episodes:
            if self.callers:
                return f"This service serves tools. Its calls count with {listed(self.callers)}."
            return "The agent has not called a tool yet."
        compared, is_clear = self._compared()
        if not self.troubled:
            parts = [compared] if is_clear else [self.course, self.endings, compared]
            return " ".join(filter(None, [*parts, self.weakest]))
        worst = next(finding for finding in self.findings if finding.is_ongoing)
        more = len(self.troubled) - 1
        others = ""
        if more > 0:
            others = f"{more} other tool{'s have' if more > 1 else ' has'} got worse too."
        parts = [compared, worst.brief, others] if is_clear else [worst.brief, others, self.endings]
        return " ".join(filter(None, parts))

    @property
    def course(self) -> str:
        return self.progress.sentence if self.progress else ""

    @property
    def leads_with_releases(self) -> bool:
        return self._compared()[1]

    @property
    def tools_headline(self) -> str:
        ongoing = [finding.brief for finding in self.findings if finding.is_ongoing]
        return " ".join([*(ongoing[:2] or [self.weakest]), self.endings]).strip()

    def _compared(self) -> tuple[str, bool]:
        """What is said of the releases, and whether it is a verdict."""
        for found in self.findings:
            if found.kind == "release_regression" and found.severity != "info":
                return found.brief, True
        if self.comparison is None:
            return "", False
        if self.comparison.withdrawn:
            return f"Release {self.comparison.new} was rolled back.", False
        return self.comparison.headline, self.comparison.verdict in ("better", "worse")

    @property
    def endings(self) -> str:
        judged, ended = sum(group.episodes for group in self.outcomes), self.unjudged_episodes
        if ended and self.successful_episodes is None:
            crashed = self.crashed_episodes or 0
            broken = [f"{crashed - self.unended_episodes:,} raised an error"]
            if self.unended_episodes:
                broken.append(f"{self.unended_episodes:,} never ended")
            return (
                f"Of {counted(ended + crashed, 'episode')}, {', '.join(broken)} and "
                f"{ended:,} ended without one. Nothing says whether those solved their task."
            )
        if ended:
            return (
                f"Of {counted(judged + ended, 'episode')}, {self.successful_episodes:,} succeeded, "
                f"{judged - (self.successful_episodes or 0):,} did not, and {ended:,} ended "
                "without an error and have no outcome."
            )
        if not judged:
            return ""
        if self.crashed_episodes == judged and not self.successful_episodes:
            how = "raised an error or never ended" if self.unended_episodes else "raised an error"
            return f"{judged:,} of {counted(judged, 'episode')} {how}."
        rest = (self.episodes or 0) - judged
        unknown = (
            f" Another {rest:,} {'have' if rest > 1 else 'has'} no outcome." if rest > 0 else ""
        )
        if self.successful_episodes == judged:
            # Some sources list only the episodes that succeeded, so this is no rate.
            are = "episodes are" if judged > 1 else "episode is"
            return f"{judged:,} successful {are} on record.{unknown}"
        rate = (self.successful_episodes or 0) / judged
        return f"{rate:.0%} of {judged:,} episodes succeeded.{unknown}"

    @property
    def weakest(self) -> str:
        if not self.tools:
            return "No tool was called."
        if self.success_rate is None:
            calls = f"{counted(self.executions, 'call')} to {counted(len(self.tools), 'tool')}"
            return f"The log has {calls}, and does not say whether they succeeded."
        if not self.has_failures:
            return f"All {self.executions:,} tool calls succeeded."
        failing = (tool for tool in self.tools if tool.success_rate != 1)
        tool = min(failing, key=lambda tool: tool.success_upper)
        return (
            f"The least reliable tool is {tool.tool_name}: "
            f"{tool.success_rate:.0%} of its {counted(tool.total_calls, 'call')} succeeded."
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each tool. A figure that no tool has gets no column."""
        frame = pd.DataFrame(map(vars, self.tools), columns=list(_TITLES))
        if self.tools and self.success_rate is None:
            frame = frame.drop(columns=["success_lower", "success_upper"])
        return frame.rename(columns=_TITLES).dropna(axis="columns", how="all")


def summarise(
    log: AgentLog, period: Period = ALL_TIME, changes: tuple[AgentFinding, ...] | None = None
) -> AgentSummary:
    """An agent's figures and findings.

    Faults are sought in the whole log, so a short period cannot hide one. `changes` are the log's
    `changes_in`, if they are at hand.
    """
    changes = changes_in(log) if changes is None else changes
    releases = Releases.of(log)
    comparison = deciding = releases.latest()
    history = release_history(releases)
    if deciding and (deciding.verdict != "worse" or deciding.withdrawn):
        deciding = lasting_regression(releases, history) or deciding
    if bounds := period.bounds(log.calls):
        changes = tuple(finding for finding in changes if _overlaps(finding, *bounds))
        releases = releases.within(bounds)
        comparison, history = releases.latest(), release_history(releases)
        if deciding and deciding.new not in releases.groups:
            deciding = comparison
    log = within(log, period)
    tools, policy, times = tool_metrics(log.calls), log.policy, log.calls["created_at"]
    if not log.has_verdicts:
        tools = tuple(
            replace(t, success_rate=None, success_lower=0, success_upper=1) for t in tools
        )
    episodes = pd.DataFrame(columns=COLUMNS["episodes"]) if log.episodes is None else log.episodes
    rewarded = episodes_of(log) if len(episodes) else episodes
    outcomes, passes = outcome_groups(rewarded), pass_rates(episodes, releases.current)
    called = {tool.tool_name for tool in tools}
    findings = (
        *(deciding.findings if deciding else ()),
        *unended_sessions(episodes),
        *(found for found in changes if found.tool in called),
        *misaligned_reward(episodes, log.origin),
    )
    unjudged = log.episodes is None or (len(episodes) and not is_judged(episodes))
    raised = episodes.get("raised")
    answered = None if log.models is None or log.models.empty else log.models["success"]
    input_tokens, output_tokens, cost = usage_of(episodes)
    return AgentSummary(
        readings=(log.counted(),),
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
        notes=(*filter(None, [period.mistake]), *log.notes, *alike_names_note(called, "tools")),
        skipped=len(log.skipped),
        problems=tuple(map(str, log.skipped[:_MOST_PROBLEMS])),
        crashed_episodes=None if raised is None else int((raised == 1).sum()),
        unjudged_episodes=(
            None if raised is None else int(((raised == 0) & episodes["outcome"].isna()).sum())
        ),
        model_calls=None if answered is None else int(answered.sum()),
        failed_model_calls=None if answered is None else int((~answered).sum()),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost=cost,
        releases=history,
        progress=None if unjudged or len(history) > 1 else success_curve(episodes),
        comparison=comparison,
        callers=log.callers,
        success_rate=mean_over_calls(tools),
        unended_episodes=int(episodes["never_ended"].sum()) if "never_ended" in episodes else 0,
        unchecked=tuple(unchecked_in_log(log, tools)),
        failing_actions=actions_of_failures(log),
    )


def _overlaps(finding: AgentFinding, start: pd.Timestamp, end: pd.Timestamp) -> bool:
    begun = finding.since is None or pd.Timestamp(finding.since) < end
    return begun and (finding.until is None or pd.Timestamp(finding.until) > start)


def mean_over_calls(tools: Sequence[ToolMetrics]) -> float | None:
    rates = [tool.success_rate for tool in tools if tool.success_rate is not None]
    calls = [tool.total_calls for tool in tools if tool.success_rate is not None]
    return fmean(rates, calls) if any(calls) else None


def mean_over_tools(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
