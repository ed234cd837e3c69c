"""Charts of an agent's tools, learning and policy."""

from collections.abc import Sequence

import plotly.graph_objects as go

from plots.bars import bars
from plots.theme import BLUE, PURPLE, faded, figure, literal
from rl_core.agent.learning import MetricTrend
from rl_core.agent.tools import ToolMetrics

MOST_TOOLS = 15


def success_rates(tools: Sequence[ToolMetrics]) -> go.Figure:
    """The least reliable, ranked by the bottom of the interval: 1 of 1 is behind 98 of 100."""
    doubtful = sorted(tools, key=lambda tool: tool.success_upper)[:MOST_TOOLS]
    shown = sorted(doubtful, key=lambda tool: -tool.success_lower)
    chart = bars(
        [tool.tool_name for tool in shown],
        [tool.success_rate for tool in shown],
        "Success rate, with its 95% interval",
        customdata=[tool.total_calls for tool in shown],
        hovertemplate="%{y}: %{x:.1%} of %{customdata:,} calls<extra></extra>",
        error_x={
            "array": [tool.success_upper - tool.success_rate for tool in shown],
            "arrayminus": [tool.success_rate - tool.success_lower for tool in shown],
            "color": BLUE,
        },
    )
    return chart.update_xaxes(range=[0, 1.02], tickformat=".0%")


def execution_times(tools: Sequence[ToolMetrics]) -> go.Figure:
    timed = [tool for tool in tools if tool.median_time_ms is not None]
    if not timed:  # A server's roll-up has only means.
        means = {tool.tool_name: tool.avg_execution_time_ms or 0 for tool in tools}
        slowest = sorted(means, key=lambda name: -means[name])[:MOST_TOOLS]
        hover = "%{y}: %{x:,.0f} ms<extra></extra>"
        return bars(
            slowest, [means[n] for n in slowest], "Mean time (ms)", PURPLE, hovertemplate=hover
        )
    shown = sorted(timed, key=lambda tool: -(tool.median_time_ms or 0))[:MOST_TOOLS]
    medians = [tool.median_time_ms or 0 for tool in shown]
    tails = [tool.p95_time_ms or 0 for tool in shown]
    return bars(
        [tool.tool_name for tool in shown],
        medians,
        "Median time and 95th percentile (ms)",
        PURPLE,
        customdata=tails,
        hovertemplate="%{y}: %{x:,.0f} ms, and 95% within %{customdata:,.0f} ms<extra></extra>",
        error_x={
            "array": [tail - median for tail, median in zip(tails, medians, strict=True)],
            "arrayminus": [0] * len(shown),
            "color": PURPLE,
        },
    )


def metric_trend(trend: MetricTrend) -> go.Figure:
    unit = "Episode" if trend.name.startswith("episode") else "Update"
    unit = "Replayed batch" if trend.name.startswith("batch") else unit
    chart = figure(240, x=unit, showlegend=False, hovermode="x unified")
    chart.update_layout(title={"text": literal(trend.title), "x": 0, "font": {"size": 14}})
    edge = {"x": trend.x, "mode": "lines", "line": {"width": 0}}
    chart.add_scatter(y=trend.high, name="Highest", **edge)
    chart.add_scatter(
        y=trend.low, name="Lowest", fill="tonexty", fillcolor=faded(BLUE, 0.15), **edge
    )
    mode = "lines" if len(trend.x) > 1 else "markers"
    chart.add_scatter(x=trend.x, y=trend.mean, name="Mean", mode=mode, line={"color": BLUE})
    return chart.update_yaxes(hoverformat=".3~r")
