"""What is said of a tool-using agent. It quotes no session and no query."""

from collections.abc import Sequence

from plots import agent as plots
from plots.theme import PlotlyFigure
from plots.timeline import timeline
from rl_core.agent.changes import ToolHistory
from rl_core.agent.cohorts import SHARES, TITLES, Level, Release, shown
from rl_core.agent.comparison import MeasureChange, ReleaseComparison
from rl_core.agent.log import ToolMetrics
from rl_core.agent.policy import MetricTrend
from rl_core.agent.summary import AgentSummary
from rl_core.finding import AgentFinding, plain_finding
from rl_core.picture import Version
from rl_core.wording import formatted
from rlboard.render.section import Block, Chart, Figures, Findings, Notes, Section, Table, Text
from rlboard.render.transcript import failing_blocks

#: How the figures were worked out, for a reader who has never used rlboard.
METHOD = (
    "A tool's success rate is the share of its calls that succeeded. Its 95% interval is wide "
    "where the calls are few. The rate for the agent is over all its calls. In the mean over "
    "tools, a rarely used tool counts as much as a busy one.",
    "To find when a tool changed, rlboard splits its calls into periods with a steady success "
    "rate or time. It splits only where the difference is more than chance explains, given the "
    "number of tools. A fall in success or a rise in time that is large enough to matter is a "
    "finding. A tool that has always been poor has no change, and so no finding: look for it in "
    "the table.",
    "Where episodes name a release, the newest is compared with the one that it replaced, task by "
    "task if they share tasks. An episode that raised an error or never ended has failed, and one "
    "that merely ended has no outcome. The comparison is repeated as episodes arrive, which gives "
    "chance many tries, so a verdict needs stronger evidence than a 95% interval that excludes "
    "zero.",
)

_MOST_TRIES = 20

TREND_CAPTION = (
    "Lines are means, and bands span the extremes. TD error is how far a Q-value was from its "
    "target; it shrinks as learning settles."
)


def agent_section(
    name: str,
    summary: AgentSummary,
    histories: Sequence[ToolHistory] = (),
    trends: Sequence[MetricTrend] = (),
    quote_errors: bool = True,
) -> Section:
    """All that is said of an agent. `histories` are those of the tools in the first findings."""
    figures = {
        "Tools": formatted(summary.total_tools),
        "Calls": formatted(summary.executions),
        "Calls that succeeded": formatted(summary.success_rate, ".1%"),
        "Mean success rate of a tool": formatted(summary.avg_success_rate, ".1%"),
        "User rating, 1 to 5": formatted(summary.avg_user_rating, ".2f"),
        "Episodes": formatted(summary.episodes or None),
        **usage_figures(summary),
        "First call": summary.first_call and summary.first_call[:10],
        "Last call": summary.last_call and summary.last_call[:10],
    }
    changes = (found for found in summary.findings if found.tool)
    blocks = [
        Figures.of(figures),
        Notes(summary.notes),
        Findings(tuple(map(plain_finding, summary.findings))),
        *progress_blocks(summary),
        *_releases(summary, quote_errors),
        *failing_blocks(summary.failing_actions, quote_errors),
        *map(_change, changes, histories),
        *_tools(summary),
        *_learning(trends),
    ]
    return Section(name, summary.headline, tuple(blocks), readings=summary.readings)


def usage_figures(summary: AgentSummary) -> dict[str, str | None]:
    return {
        "Model answers": formatted(summary.model_calls),
        "Tokens in": formatted(summary.input_tokens),
        "Tokens out": formatted(summary.output_tokens),
        "Cost": None if summary.cost is None else shown("cost", summary.cost),
    }


def _releases(summary: AgentSummary, quote_errors: bool) -> list[Block]:
    if not summary.comparison:
        return []
    compared = comparison_blocks(summary.comparison, quote_errors)
    return [Text("Releases", "heading"), *release_blocks(summary.releases), *compared]


def release_blocks(releases: Sequence[Release], what: str = "Release") -> list[Block]:
    levels = [{level.measure: level for level in release.levels} for release in releases]
    measures = [measure for measure in TITLES if any(measure in own for own in levels)]
    columns = {what: [r.name for r in releases], "Episodes": [f"{r.episodes:,}" for r in releases]}
    if any(release.verdict for release in releases):
        columns["Against the one before"] = [(r.verdict or "—").capitalize() for r in releases]
    if any(release.best != release.replaced for release in releases if release.best):
        columns["Against the best so far"] = [
            f"{r.against_best.capitalize()} ({r.best})" if r.against_best else "—" for r in releases
        ]
    if "success" in measures and any(r.known_outcomes < r.episodes for r in releases):
        columns["With an outcome"] = [f"{r.known_outcomes:,}" for r in releases]
    for measure in measures:
        title = "Median time" if measure == "time_ms" else TITLES[measure]
        columns[title] = [_level(own.get(measure)) for own in levels]
    caption = (
        "Time, tool calls, tokens and cost are per episode. The 95% intervals are in brackets. "
        "Cost is in the unit that the log uses."
    )
    # A rate that pools every crash with a few judged episodes would mislead as the picture.
    is_whole = all(r.known_outcomes >= 0.98 * r.episodes for r in releases)
    drawn = next((m for m in measures if m != "success" or is_whole), None)
    versions = [
        Version(release.name, level.value, level.ci_lower, level.ci_upper, _standing(release))
        for release in releases
        for level in release.levels
        if level.measure == drawn
    ]
    blocks: list[Block] = [Table.of(columns), Text(caption, "caption")]
    if drawn in SHARES:
        blocks.insert(0, Chart.of(TITLES[drawn], timeline, versions, TITLES[drawn], True))
    return blocks


def _standing(release: Release) -> str:
    if "worse" in (release.verdict, release.against_best):
        return "worse"
    return "better" if release.verdict == "better" else "unclear"


def progress_blocks(summary: AgentSummary) -> list[Block]:
    if summary.progress is None:
        return []
    return [Chart.of("Success over time", plots.success_over_episodes, summary.progress)]


def _level(level: Level | None) -> str:
    if level is None:
        return "—"
    value = shown(level.measure, level.value)
    if level.ci_lower is None or level.ci_upper is None:
        return value
    low, high = (shown(level.measure, end) for end in (level.ci_lower, level.ci_upper))
    return f"{value} ({low} to {high})"


def comparison_blocks(compared: ReleaseComparison, quote_errors: bool = True) -> list[Block]:
    """Without the headline."""
    rows = tuple(
        (
            "Mean time" if c.measure == "time_ms" else TITLES[c.measure],
            shown(c.measure, c.before),
            shown(c.measure, c.after),
            "{} ({} to {})".format(
                *(_signed(c, v) for v in (c.after - c.before, c.ci_lower, c.ci_upper))
            ),
            "Yes" if c.is_clear else "No",
        )
        for c in compared.changes
    )
    titles = (
        "Measure",
        f"Before: {compared.old}",
        f"After: {compared.new}",
        "Difference",
        "Beyond noise",
    )
    blocks: list[Block] = [Text(f"{compared.new} against {compared.old}", "heading")]
    if compared.spending:
        blocks.append(Text(compared.spending))
    if rows:
        blocks.append(Table(titles, rows))
    blocks.append(Text(" ".join(compared.notes), "caption"))
    if compared.causes:
        blocks.append(Text("What accounts for it", "heading"))
    for cause in compared.causes:
        quotation = cause.quotation if quote_errors else ""
        blocks.append(Text(f"In {compared.new}, {cause}.{quotation}"))
    return blocks


def _signed(change: MeasureChange, gap: float) -> str:
    if change.measure in SHARES:
        return f"{100 * gap:+z.1f} pts"
    return f"{'-' if gap < 0 else '+'}{shown(change.measure, abs(gap))}"


def policy_figures(summary: AgentSummary) -> Figures:
    return Figures.of(
        {
            "Q-values": formatted(summary.total_policies),
            "Mean Q-value": formatted(summary.avg_action_value, ".2f"),
            **pass_figures(summary),
        }
    )


def pass_figures(summary: AgentSummary) -> dict[str, str]:
    figures = {}
    for passed in summary.pass_rates[:_MOST_TRIES]:
        of = f" of {passed.release}" if len(summary.releases) > 1 else ""
        figures[f"pass^{passed.k}{of}"] = f"{passed.rate:.1%}"
    return figures


def _change(found: AgentFinding, history: ToolHistory) -> Chart:
    if found.kind == "tool_slowdown":
        return Chart.of(f"Time taken by {found.tool}", plots.time_over_time, history, place="half")
    return Chart.of(f"Success rate of {found.tool}", plots.success_over_time, history, place="half")


def _tools(summary: AgentSummary) -> list[Block]:
    if not summary.tools:
        return []
    by_name = {tool.tool_name: tool for tool in summary.tools}
    tools = [by_name[name] for name in summary.by_concern]
    caption = f"The worst {plots.MOST_TOOLS} tools." if len(tools) > plots.MOST_TOOLS else ""
    drawn = {}
    if summary.success_rate is not None:
        drawn["Success rate of each tool"] = plots.success_rates
    if any(tool.avg_execution_time_ms is not None for tool in tools):
        drawn["Time taken by each tool"] = plots.execution_times
    charts = (
        Chart.of(*each, summary.tools, caption=caption, place="half") for each in drawn.items()
    )
    return [Text("All tools", "heading"), *charts, Table.of(_tool_columns(tools))]


def _tool_columns(tools: Sequence[ToolMetrics]) -> dict[str, list[str]]:
    """The table of tools, by column. A column that is unknown for every tool is left out."""
    columns: dict[str, list[str | None]] = {
        "Tool": [t.tool_name for t in tools],
        "Calls": [formatted(t.total_calls) for t in tools],
        "Success": [formatted(t.success_rate, ".1%") for t in tools],
        "95% interval": [
            None if t.success_rate is None else f"{t.success_lower:.0%} to {t.success_upper:.0%}"
            for t in tools
        ],
        "Median ms": [formatted(t.median_time_ms, ",.0f") for t in tools],
        "95th pct ms": [formatted(t.p95_time_ms, ",.0f") for t in tools],
        "Mean ms": [formatted(t.avg_execution_time_ms, ",.0f") for t in tools],
        "Rating": [formatted(t.avg_user_rating, ".2f") for t in tools],
    }
    return {title: [c or "—" for c in cells] for title, cells in columns.items() if any(cells)}


def _learning(trends: Sequence[MetricTrend]) -> list[Block]:
    charts = [Chart.of(trend.title, _untitled, trend, place="half") for trend in trends]
    return [Text("Learning", "heading"), *charts, Text(TREND_CAPTION, "caption")] if charts else []


def _untitled(trend: MetricTrend) -> PlotlyFigure:
    return plots.metric_trend(trend).update_layout(title=None, margin={"t": 8})
