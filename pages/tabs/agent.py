"""The Agent page's tabs on how the agent does: its tools, errors, releases and learning."""

from dataclasses import dataclass

from streamlit.column_config import DatetimeColumn, NumberColumn

from plots.agent import (
    MOST_TOOLS,
    execution_times,
    metric_trend,
    success_over_time,
    success_rates,
    time_over_time,
)
from rl_core.agent.cohorts import Release
from rl_core.agent.endings import NEVER_ENDED
from rl_core.agent.failures import ErrorGroup
from rl_core.agent.log import ALL_TIME, NO_MESSAGE, Period
from rl_core.agent.policy import WINDOW
from rl_core.agent.summary import AgentSummary
from rl_core.wording import formatted
from rlboard import shell
from rlboard.kinds.agent.questions import (
    AgentNames,
    CompareAgents,
    CompareReleases,
    GroupErrors,
    LearningProgress,
    ToolOverTime,
)
from rlboard.kinds.agent.section import (
    TREND_CAPTION,
    comparison_blocks,
    progress_blocks,
    release_blocks,
)
from rlboard.render.transcript import failing_blocks
from rlboard.shell import Figure
from rlboard.shell.viewer import viewer

MOMENT = DatetimeColumn(format="YYYY-MM-DD HH:mm")
NONE_IN_RANGE = "The agent called no tool in this time range. Choose a wider one."
EXPLORATION = "The share of its choices of a tool that the agent makes at random, to learn more."


@dataclass(frozen=True)
class View:
    agent: str
    period: Period
    summary: AgentSummary
    #: Whatever the time range.
    whole: AgentSummary

    @property
    def key(self) -> str:
        """What is on show. A chart keeps its zoom until this changes."""
        return f"{self.agent}:{self.period}"


def pick_tool(view: View, label: str, key: str) -> str | None:
    names = [tool.tool_name for tool in view.summary.tools]
    with shell.sidebar():
        tool = shell.pick_or("All tools", label, names, key)
    if tool:
        viewer().conditions += f" {label}: {tool}."
    return tool


_TIMES = ("Median (ms)", "95th percentile (ms)", "Mean time (ms)")


def show_tools(view: View) -> None:
    if not view.summary.tools:
        shell.answer(NONE_IN_RANGE)
        return
    shell.answer(view.summary.tools_headline)
    # The chart that bears a finding out comes first.
    changed = any(finding.tool for finding in view.summary.findings)
    first, second = (_one_tool, _all_tools) if changed else (_all_tools, _one_tool)
    first(view, False)
    second(view, True)


def _one_tool(view: View, has_heading: bool) -> None:
    if view.whole.success_rate is None and not any(t.median_time_ms for t in view.whole.tools):
        return
    with shell.sidebar():
        tool = shell.pick("Tool", view.summary.by_concern, "tool")
    if has_heading:
        shell.subheading(f"{tool} over time")
    elif tool != view.summary.by_concern[0]:
        own = [found.brief for found in view.summary.findings if found.tool == tool]
        shell.answer(own[0] if own else f"No change has been found in {tool}.")
    history = shell.ask(ToolOverTime(view.agent, tool, view.period))
    charts = {"tool-success": success_over_time} if view.whole.success_rate is not None else {}
    if history.is_timed:
        charts["tool-time"] = time_over_time
    for name, column in shell.in_rows(list(charts), len(charts) or 1):
        with column:
            shell.chart(name, charts[name], history, view=f"{view.key}:{tool}")


def _all_tools(view: View, has_heading: bool) -> None:
    summary = view.summary
    if has_heading:
        shell.subheading("All tools")
    charts = {"success": success_rates} if view.whole.success_rate is not None else {}
    if any(tool.avg_execution_time_ms is not None for tool in summary.tools):
        charts["time"] = execution_times
    for name, column in shell.in_rows(list(charts), len(charts) or 1):
        with column:
            shell.chart(name, charts[name], summary.tools, view=view.key)
    if summary.total_tools > MOST_TOOLS:
        shell.caption(f"The charts show the worst {MOST_TOOLS} tools. The table has them all.")
    shell.table(
        summary.to_frame(),
        download="tools",
        shares=["Success rate", "At least", "At most"],
        columns={
            **dict.fromkeys(_TIMES, NumberColumn(format="%,.0f")),
            **dict.fromkeys(
                ["At least", "At most"],
                NumberColumn(format="%.1f%%", help="The 95% interval of the success rate."),
            ),
            "Mean rating": NumberColumn(format="%.2f"),
        },
    )


def show_errors(view: View) -> None:
    errors = shell.ask(GroupErrors(view.agent, pick_tool(view, "Tool", "errors_of"), view.period))
    times = dict.fromkeys(["First seen (UTC)", "Last seen (UTC)"], MOMENT)
    shell.answer(errors.headline)
    if errors.crashes:
        shell.table(errors.crashes_frame(), "crashes", times, first=["Sessions"])
        _error_links(errors.crashes)
    if not errors.failures:
        return
    if errors.crashes:
        shell.subheading("Failed tool calls")
    shell.table(errors.to_frame(), "errors", times, first=["Calls"])
    if errors.has_messages:
        shell.caption(
            f"Kinds of error: {errors.kinds:,}, the commonest first. Messages that differ only in "
            "a number or an id count as one kind, with # in its place. A status or an error's "
            "code makes a kind of its own."
        )
    else:
        shell.caption("This source gives no error messages, so they are only counted.")
    if view.whole.has_sessions:
        _error_links(errors.groups)


_MOST_LINKS = 8


def _error_links(groups: tuple[ErrorGroup, ...]) -> None:
    for group in groups[:_MOST_LINKS]:
        _sessions_link(group.tool_name, group.message or NO_MESSAGE)
    if len(groups) > _MOST_LINKS:
        shell.caption("For any other error, open the Sessions tab and choose it there.")


def _sessions_link(tool: str | None, error: str, release: str = "") -> None:
    label = f"Sessions in which {f'{tool} failed' if tool else 'the agent raised'}: {error[:80]}"
    if error == NEVER_ENDED:
        label = "Sessions that never ended"
    view = {"tab": "Sessions", "calls": tool or "", "error": error, "release": release}
    shell.link(
        "agent", shell.plain(label), **shell.selected("agent", "range", "from", "to"), **view
    )


def _baselines(new: Release, names: list[str]) -> list[str]:
    """The release that it replaced, then the other older ones, and then any newer."""
    place = names.index(new.name)
    others = [*names[:place][::-1], *names[place + 1 :]]
    return sorted(others, key=lambda name: name != new.replaced)


def show_releases(view: View) -> None:
    """One release against another, or the whole agent against another agent."""
    names = [release.name for release in view.summary.releases]
    agents = {f"Agent {name}": name for name in shell.ask(AgentNames()) if name != view.agent}
    with shell.sidebar():
        new, others = None, []
        if len(names) > 1:
            latest = view.summary.comparison.new if view.summary.comparison else None
            offered = names[::-1]
            offered.sort(key=lambda name: name != latest)
            new = shell.pick("Release", offered, "new")
            others = _baselines(view.summary.releases[names.index(new)], names)
        if not (others or agents):
            shell.answer("This time range holds fewer than two releases. Choose a wider one.")
            return
        old = shell.pick("Against", [*others, *agents], "old")
    if old in others:
        compared = shell.ask(CompareReleases(view.agent, old, new, view.period))
        blocks = release_blocks(view.summary.releases)
    else:
        compared = shell.ask(CompareAgents(view.agent, agents[old]))
        blocks = release_blocks(compared.sides, "Agent")
        shell.caption("Two agents are compared on all their episodes, of every release and time.")
    found = compared.comparison
    is_usual = found.headline in view.summary.headline
    shell.answer(view.summary.headline if is_usual else found.headline)
    first = ["Measure", "Difference", "Beyond noise"]
    shell.show_blocks([*blocks, *comparison_blocks(found)], view.key, first=first)
    if old in others:
        shell.show_blocks(failing_blocks(view.summary.failing_actions))
    for cause in found.causes:
        if cause.error and cause.after > cause.before:
            _sessions_link(cause.tool, cause.error, found.new if old in others else "")


def show_learning(view: View) -> None:
    learning = shell.ask(LearningProgress(view.agent))
    said = [view.summary.course, learning.headline if learning.trends else view.summary.endings]
    shell.answer(" ".join(filter(None, said)) or learning.headline)
    shell.show_blocks(progress_blocks(view.summary), view.key)
    for index, (trend, column) in enumerate(shell.in_rows(learning.trends, 2)):
        with column:
            shell.chart(f"trend-{index}", metric_trend, trend, view=view.agent)
    if view.period != ALL_TIME and learning.trends:
        shell.caption("The agent's own metrics have no exact times, so they ignore the time range.")
    shell.figures(
        Figure("Exploration now", formatted(learning.current_exploration_rate, ".1%"), EXPLORATION),
        Figure(
            "Exploration at first", formatted(learning.initial_exploration_rate, ".1%"), EXPLORATION
        ),
        Figure("Tool selections", formatted(learning.total_selections)),
        Figure("Q-learning updates", formatted(learning.update_count)),
        Figure(
            "Replay buffer",
            formatted(learning.replay_buffer_size),
            "How many past steps the agent keeps to learn from again.",
        ),
    )
    if learning.derived and learning.trends:
        shell.caption(
            "This agent keeps its counters in memory. The rates and updates come from its recorded "
            "metrics; its tool selections and replay buffer size are unknown."
        )
    if not learning.trends:
        return
    shell.caption(f"{TREND_CAPTION} The table covers the last {WINDOW} values.")
    columns = dict.fromkeys(
        ["Mean", "Std dev", "Min", "Max", "Latest"], NumberColumn(format="%.3f")
    )
    shell.table(learning.to_frame(), download="learning", columns=columns)
