"""The chapter on tool-using agents. It quotes no session and no query."""

from collections.abc import Sequence

from plots.agent import (
    MOST_TOOLS,
    execution_times,
    metric_trend,
    success_over_time,
    success_rates,
    time_over_time,
)
from rl_core.agent.summary import AgentSummary
from rl_core.finding import Finding
from rl_core.wording import formatted
from rlboard.engine.project import Project
from rlboard.kinds.agent.questions import LearningProgress, SummariseAgent, ToolOverTime
from rlboard.kinds.agent.table import tool_columns
from rlboard.render.section import (
    Block,
    Chapter,
    Chart,
    Figures,
    Findings,
    Notes,
    Section,
    Table,
    Text,
)

MOST_CHANGES_DRAWN = 6

#: How the figures were worked out, for a reader who has never used rlboard.
_METHOD = (
    "A tool's success rate is the share of its calls that succeeded. Its 95% interval is wide "
    "where the calls are few. The rate for the agent is the mean over tools, so a rarely used "
    "tool counts as much as a busy one.",
    "To find when a tool changed, its calls are cut into stretches with a steady rate or time, "
    "wherever the difference is more than chance explains given the number of tools. A fall in "
    "success or a rise in time that is large enough to matter is a finding. A tool that has always "
    "been poor has no change, and so no finding: look for it in the table.",
)


def agent_chapter(data: Project, names: Sequence[str]) -> Chapter | None:
    sections = tuple(_agent(data, name) for name in names)
    if not sections:
        return None
    summary = (f"{s.title}: {s.headline}" if len(sections) > 1 else s.headline for s in sections)
    return Chapter("Agent", tuple(summary), sections, _METHOD)


def _agent(data: Project, name: str) -> Section:
    summary = data.ask(SummariseAgent(name))
    found = (Finding(f.kind, f.message, f.at, f.advice, f.severity) for f in summary.findings)
    blocks = [
        _figures(summary),
        Notes(summary.notes),
        Findings(tuple(found)),
        *_changes(data, name, summary),
        *_tools(summary),
        *_learning(data, name),
    ]
    return Section(name, summary.headline, tuple(blocks))


def _figures(summary: AgentSummary) -> Figures:
    figures = {
        "Tools": formatted(summary.total_tools),
        "Calls": formatted(summary.executions),
        "Mean success rate of a tool": formatted(summary.avg_success_rate, ".1%"),
        "User rating, 1 to 5": formatted(summary.avg_user_rating, ".2f"),
        "Episodes": formatted(summary.episodes or None),
        "First call": summary.first_call and summary.first_call[:10],
        "Last call": summary.last_call and summary.last_call[:10],
    }
    return Figures(tuple((label, value) for label, value in figures.items() if value is not None))


def _changes(data: Project, name: str, summary: AgentSummary) -> list[Block]:
    blocks: list[Block] = []
    changes = [(found.tool, found.kind) for found in summary.findings if found.tool]
    for tool, kind in changes[:MOST_CHANGES_DRAWN]:
        slowed = kind == "tool_slowdown"
        draw = time_over_time if slowed else success_over_time
        title = f"{'Time taken by' if slowed else 'Success rate of'} {tool}"
        blocks.append(Chart.of(title, draw(data.ask(ToolOverTime(name, tool))), place="half"))
    return blocks


def _tools(summary: AgentSummary) -> list[Block]:
    if not summary.tools:
        return []
    by_name = {tool.tool_name: tool for tool in summary.tools}
    tools = [by_name[name] for name in summary.by_concern]
    known = tool_columns(tools, "—")
    caption = f"The worst {MOST_TOOLS} tools." * (len(tools) > MOST_TOOLS)
    charts = [Chart.of("Success rate of each tool", success_rates(summary.tools), caption, "half")]
    if any(tool.avg_execution_time_ms is not None for tool in tools):
        times = execution_times(summary.tools)
        charts.append(Chart.of("Time taken by each tool", times, caption, "half"))
    return [Text("All tools", "heading"), *charts, Table.of(known)]


def _learning(data: Project, name: str) -> list[Block]:
    trends = data.ask(LearningProgress(name)).trends
    if not trends:
        return []
    untitled = (metric_trend(t).update_layout(title=None, margin={"t": 8}) for t in trends)
    charts = [Chart.of(t.title, c, place="half") for t, c in zip(trends, untitled, strict=True)]
    caption = (
        "Lines are means, and bands span the extremes. TD error is how far a Q-value was from its "
        "target; it shrinks as learning settles."
    )
    return [Text("Learning", "heading"), *charts, Text(caption, "caption")]
