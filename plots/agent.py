"""Charts of an agent's tools, sessions, learning and policy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from plots.theme import (
    BLUE,
    DASHED,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    RED,
    PlotlyFigure,
    bars,
    error_bars,
    faded,
    figure,
    literal,
    short_label,
)
from rl_core.agent.changes import ToolHistory
from rl_core.agent.episodes import STEPS, Flow, Node
from rl_core.agent.log import ToolMetrics
from rl_core.agent.offline import WhatIf
from rl_core.agent.policy import Choice, MetricTrend, Policy
from rl_core.agent.progress import SuccessCurve
from rl_core.agent.recommend import Recommendation
from rl_core.curves.trend import rolling_mean
from rl_core.wording import duration

MOST_TOOLS = 15


def success_rates(tools: Sequence[ToolMetrics]) -> PlotlyFigure:
    """The least reliable, ranked by the bottom of the interval: 1 of 1 is behind 98 of 100."""
    doubtful = sorted(tools, key=lambda tool: tool.success_upper)[:MOST_TOOLS]
    shown = sorted(doubtful, key=lambda tool: -tool.success_lower)
    intervals = [(t.success_rate or 0.0, t.success_lower, t.success_upper) for t in shown]
    chart = bars(
        [tool.tool_name for tool in shown],
        [rate for rate, _, _ in intervals],
        "Success rate, with its 95% interval",
        customdata=[tool.total_calls for tool in shown],
        hovertemplate="%{y}: %{x:.1%} of %{customdata:,} calls<extra></extra>",
        error_x=error_bars(intervals, color=BLUE),
    )
    return chart.update_xaxes(range=[0, 1.02], tickformat=".0%")


def execution_times(tools: Sequence[ToolMetrics]) -> PlotlyFigure:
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
        error_x=error_bars(zip(medians, medians, tails, strict=True), color=PURPLE),
    )


def success_over_episodes(curve: SuccessCurve) -> PlotlyFigure:
    chart = figure(300, "Episode", "Episodes that succeeded", showlegend=False, margin={"t": 8})
    window = max(3, len(curve.shares) // 10)
    smooth = rolling_mean(np.array(curve.shares), window)
    chart.add_scatter(
        x=curve.episodes, y=curve.shares, line={"color": faded(BLUE, 0.3), "width": 1}
    )
    chart.add_scatter(x=curve.episodes, y=smooth, line={"color": BLUE, "width": 2.5})
    chart.update_traces(mode="lines", hovertemplate="%{y:.0%} at episode %{x}<extra></extra>")
    return chart.update_yaxes(tickformat=".0%", range=[-0.02, 1.02])


def metric_trend(trend: MetricTrend) -> PlotlyFigure:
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


_ENDINGS = {
    "success": ("Success", GREEN),
    "partial": ("Partial", ORANGE),
    "failure": ("Failure", RED),
}


def success_over_time(history: ToolHistory) -> PlotlyFigure:
    buckets = history.buckets
    chart, x = _over_time(history, "Success rate"), [bucket.x for bucket in buckets]
    edge = {"x": x, "mode": "lines", "line_width": 0, "hoverinfo": "skip", "showlegend": False}
    chart.add_scatter(y=[bucket.success_upper for bucket in buckets], **edge)
    lower = [bucket.success_lower for bucket in buckets]
    chart.add_scatter(y=lower, fill="tonexty", fillcolor=faded(BLUE, 0.15), **edge)
    chart.add_scatter(
        x=x,
        y=[bucket.success_rate for bucket in buckets],
        customdata=[bucket.calls for bucket in buckets],
        name="Success rate, with its 95% interval",
        mode="lines+markers",
        line_color=BLUE,
        hovertemplate="%{y:.0%} of %{customdata:,} calls<extra></extra>",
    )
    _mark(chart, history, "tool_regression")
    return chart.update_yaxes(range=[0, 1.04], tickformat=".0%")


def time_over_time(history: ToolHistory) -> PlotlyFigure:
    chart = _over_time(history, "Time if successful (ms)")
    timed = [bucket for bucket in history.buckets if bucket.median_ms is not None]
    x = [bucket.x for bucket in timed]
    medians, tails = [b.median_ms for b in timed], [b.p95_ms for b in timed]
    chart.add_scatter(x=x, y=medians, name="Median", mode="lines+markers", line_color=PURPLE)
    dotted = {"color": PURPLE, "dash": "dot", "width": 1.5}
    chart.add_scatter(x=x, y=tails, name="95th percentile", mode="lines", line=dotted)
    _mark(chart, history, "tool_slowdown")
    return chart.update_yaxes(rangemode="tozero", hoverformat=",.0f")


def _over_time(history: ToolHistory, y: str) -> PlotlyFigure:
    x = "Time (UTC)" if history.dated else "Call, counted over all tools"
    return figure(280, x, y, showlegend=True, hovermode="x unified")


def _mark(chart: PlotlyFigure, history: ToolHistory, kind: str) -> None:
    form = duration if kind == "tool_slowdown" else "{:.0%}".format
    for mark in history.marks:
        found = mark.finding
        if found.kind != kind:
            continue
        colour = RED if found.is_ongoing else GREY
        span = {"x0": mark.start, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
        chart.add_shape(x1=mark.stop, fillcolor=faded(colour, 0.12), line_width=0, **span)
        chart.add_shape(type="line", x1=mark.start, line={"color": colour, "dash": "dash"}, **span)
        change = f"{form(found.before or 0)} → {form(found.after or 0)}"
        chart.add_annotation(
            text=change if found.is_ongoing else f"{change}, recovered",
            x=mark.start,
            y=0,
            yref="paper",
            xanchor="right",
            yanchor="bottom",
            showarrow=False,
            font_color=colour,
        )


def flow_chart(flow: Flow) -> PlotlyFigure:
    tools = list(dict.fromkeys(node.name for node in flow.nodes if node.kind == "tool"))
    labels, colours = zip(*(_look(node, tools) for node in flow.nodes), strict=True)
    sources, targets, counts = zip(*flow.links, strict=True)
    narrowest = 150 * len({node.step for node in flow.nodes})  # Pixels, for a label at each step.
    chart = figure(480, margin={"t": 16, "b": 16}, meta={"narrowest": narrowest})
    return chart.add_sankey(
        valueformat=",",
        node={
            "label": labels,
            "color": colours,
            "pad": 16,
            "thickness": 12,
            "line": {"width": 0},
            "hovertemplate": "%{label}: %{value} episodes<extra></extra>",
        },
        link={
            "source": sources,
            "target": targets,
            "value": counts,
            "color": [
                faded(colours[target] if flow.nodes[target].step == STEPS else GREY, 0.22)
                for target in targets
            ],
            "hovertemplate": "%{source.label} → %{target.label}: %{value}<extra></extra>",
        },
    )


def _look(node: Node, tools: list[str]) -> tuple[str, str]:
    if node.kind == "end":
        return _ENDINGS.get(node.name, (short_label(node.name) or "End", GREY))
    if node.kind == "others":
        return f"{node.step + 1}. other tools", GREY
    hues = [hue for hue in PALETTE if hue not in (GREEN, RED, ORANGE)]
    hue = hues[tools.index(node.name) % len(hues)]
    return f"{node.step + 1}. {short_label(node.name, 26)}", hue


def value_histogram(policy: Policy) -> PlotlyFigure:
    bins = list(pairwise(policy.edges))
    chart = figure(280, x="Q-value", y="Tool and context pairs", bargap=0.05, margin={"t": 10})
    return chart.add_bar(
        x=[(low + high) / 2 for low, high in bins],
        y=policy.counts,
        customdata=bins,
        marker_color=faded(BLUE, 0.8),
        hovertemplate="%{y} from %{customdata[0]:.1f} to %{customdata[1]:.1f}<extra></extra>",
    )


def context_values(choice: Choice) -> PlotlyFigure:
    options = choice.options[:MOST_TOOLS]
    return bars(
        [option.tool_name for option in options],
        [option.action_value for option in options],
        "Q-value",
        customdata=[option.visit_count for option in options],
        hovertemplate="%{y}: %{x:.2f} after %{customdata:,} visits<extra></extra>",
    )


def recommendation_bars(found: Sequence[Recommendation]) -> PlotlyFigure:
    shown = found[:MOST_TOOLS]
    return bars(
        [each.tool_name for each in shown],
        [each.confidence for each in shown],
        "Chance of being the best tool",
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    ).update_xaxes(range=[0, 1], tickformat=".0%")


def value_shifts(result: WhatIf) -> PlotlyFigure:
    """A point for each tool and context. Those on the line would not move."""
    before = [shift.before for shift in result.shifts]
    ends = [min(before, default=0), max(before, default=0)]
    chart = figure(
        340, "Q-value now", "Q-value with your settings", showlegend=False, margin={"t": 8}
    )
    chart.add_scatter(x=ends, y=ends, mode="lines", line=DASHED, hoverinfo="skip")
    return chart.add_scatter(
        x=before,
        y=[shift.after for shift in result.shifts],
        text=[literal(f"{shift.tool}, {shift.context}") for shift in result.shifts],
        mode="markers",
        marker={"color": faded(BLUE, 0.6), "size": 8},
        hovertemplate="%{text}<br>%{x:.2f} → %{y:.2f}<extra></extra>",
    )
