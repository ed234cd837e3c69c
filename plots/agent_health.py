"""Charts of one tool over time, and of how sessions flow."""

import plotly.graph_objects as go

from plots.theme import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, faded, figure, short_label
from rl_core.agent.flow import STEPS, Flow, Node
from rl_core.agent.health.history import ToolHistory
from rl_core.agent.tools import duration

_ENDINGS = {
    "success": ("Success", GREEN),
    "partial": ("Partial", ORANGE),
    "failure": ("Failure", RED),
}


def success_over_time(history: ToolHistory) -> go.Figure:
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


def time_over_time(history: ToolHistory) -> go.Figure:
    chart = _over_time(history, "Time if successful (ms)")
    timed = [bucket for bucket in history.buckets if bucket.median_ms is not None]
    x = [bucket.x for bucket in timed]
    medians, tails = [b.median_ms for b in timed], [b.p95_ms for b in timed]
    chart.add_scatter(x=x, y=medians, name="Median", mode="lines+markers", line_color=PURPLE)
    dotted = {"color": PURPLE, "dash": "dot", "width": 1.5}
    chart.add_scatter(x=x, y=tails, name="95th percentile", mode="lines", line=dotted)
    _mark(chart, history, "tool_slowdown")
    return chart.update_yaxes(rangemode="tozero", hoverformat=",.0f")


def _over_time(history: ToolHistory, y: str) -> go.Figure:
    x = "Time (UTC)" if history.dated else "Call, counted over all tools"
    return figure(280, x, y, showlegend=True, hovermode="x unified")


def _mark(chart: go.Figure, history: ToolHistory, kind: str) -> None:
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


def flow_chart(flow: Flow) -> go.Figure:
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
    return f"{node.step + 1}. {short_label(node.name, 26)}", hues[
        tools.index(node.name) % len(hues)
    ]
