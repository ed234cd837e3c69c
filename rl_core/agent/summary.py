"""The headline figures of an agent."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from rl_core.agent.log import AgentLog
from rl_core.agent.tools import ToolMetrics, known, tool_metrics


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
    successful_episodes: int | None
    tools: tuple[ToolMetrics, ...]
    pass_k: tuple[float, ...] | None = None
    findings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        if not self.tools:
            return "The agent has not called a tool yet."
        # By the top of its interval, so that one failure in one call does not take the blame.
        weakest = min(self.tools, key=lambda tool: tool.success_upper)
        if weakest.success_rate == 1:
            return f"All {self.executions:,} tool calls succeeded."
        tool = (
            f"The least reliable tool is {weakest.tool_name}: "
            f"{weakest.success_rate:.0%} of its {weakest.total_calls:,} calls succeeded."
        )
        if self.episodes and self.successful_episodes is not None:
            share = self.successful_episodes / self.episodes
            return f"{share:.0%} of {self.episodes:,} episodes succeeded. {tool}"
        return tool

    def to_frame(self) -> pd.DataFrame:
        fields = {
            "Tool": "tool_name",
            "Calls": "total_calls",
            "Success rate": "success_rate",
            "Mean time (ms)": "avg_execution_time_ms",
            "Mean rating": "avg_user_rating",
        }
        return pd.DataFrame(
            {title: [getattr(tool, name) for tool in self.tools] for title, name in fields.items()}
        )


def summarise(log: AgentLog) -> AgentSummary:
    tools, policy, episodes = tool_metrics(log.calls), log.policy, log.episodes
    return AgentSummary(
        executions=len(log.calls),
        total_tools=len(tools),
        avg_success_rate=_mean(tool.success_rate for tool in tools),
        avg_user_rating=_mean(tool.avg_user_rating for tool in tools),
        total_policies=None if policy is None else len(policy),
        avg_action_value=None if policy is None else known(policy["action_value"].mean()),
        episodes=None if episodes is None else len(episodes),
        successful_episodes=(
            None if episodes is None else int((episodes["outcome"] == "success").sum())
        ),
        tools=tools,
        notes=(*log.notes, *map(str, log.skipped)),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None
