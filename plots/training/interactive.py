"""A run as Plotly figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from plots import theme
from plots.theme import literal
from plots.training import colours
from rl_core.curves.view import Heatmap, Line, Mark, Panel, Points, RunView

FEW_POINTS = 60
_HOVER = "%{y:.4~g}"


def reward_curve(view: RunView) -> go.Figure:
    """The reward with its rolling average and trend, phases, milestones and findings."""
    figure = _figure(view, 440, view.reward.label)
    for index, old in enumerate(view.replaced):
        line = {"color": theme.faded(colours.REPLACED, 0.45), "width": 1}
        name = "Replaced by a restart"
        figure.add_trace(
            _trace(old, name, mode="lines", line=line, legendgroup=name, showlegend=not index)
        )
    smooth_name = f"Rolling average ({view.reward.window:,})"
    _add_line(figure, view.reward, theme.colour_of(view.summary.name), smooth_name)
    if view.trend:
        line = {"color": colours.TREND, "width": 2, "dash": "dash"}
        figure.add_trace(
            _trace(view.trend.raw, view.trend.label, line=line, mode="lines", hoverinfo="skip")
        )
    if view.milestones:
        figure.add_trace(_milestones(view.milestones))
    _add_rules(figure, view.phases, colours.PHASE)
    _add_rules(figure, view.findings, colours.FINDING)
    return figure.update_layout(annotations=_labels(view))


def panel_chart(view: RunView, panel: Panel, height: int = 300) -> go.Figure:
    figure = _figure(view, height, panel.y_label)
    for line in panel.lines:
        colour = colours.line_colour(panel, line.label)
        if panel.filled:
            style = {"color": colour, "width": 1, "shape": "hvh"}
            fill = {"fill": "tozeroy", "fillcolor": theme.faded(colour, 0.35)}
            figure.add_trace(_trace(line.raw, line.label, mode="lines", line=style, **fill))
        else:
            _add_line(figure, line, colour)
    if panel.counts:
        style = {"color": colours.MILESTONE, "width": 2, "shape": "hv"}
        figure.add_trace(_trace(panel.counts.raw, panel.counts.label, line=style, yaxis="y2"))
        second = {"overlaying": "y", "side": "right", "showgrid": False, "automargin": True}
        title = {"text": literal(panel.counts.label)}
        figure.update_layout(
            yaxis2={**second, "title": title, "rangemode": "tozero", "tickmode": "auto"}
        )
    _add_rules(figure, view.phases, colours.PHASE)
    _add_rules(figure, view.findings, colours.FINDING)
    if not panel.y_label:
        figure.update_layout(showlegend=False, margin={"t": 8})
    return figure


def component_heatmap(view: RunView, heatmap: Heatmap) -> go.Figure:
    """One neutral scale, since a high penalty is no good thing."""
    figure = theme.figure(90 + 28 * max(3, len(heatmap.rows)), x=literal(view.x_label))
    where = f"{literal(view.x_label)}{' near' if heatmap.averaged else ''} %{{customdata:,}}"
    figure.add_heatmap(
        x=heatmap.edges,
        y=[literal(row) for row in heatmap.rows],
        z=heatmap.values,
        customdata=[heatmap.x] * len(heatmap.rows),
        colorscale=theme.SEQUENTIAL,
        colorbar={"thickness": 12, "outlinewidth": 0},
        hoverongaps=False,
        hovertemplate=f"%{{y}}: %{{z:.4~g}}<br>{where}<extra></extra>",
        ygap=1,
    )
    return figure.update_layout(
        yaxis={"autorange": "reversed", "type": "category", "showgrid": False, "dtick": 1},
        xaxis={"showgrid": False},
        margin={"t": 8},
    )


def _figure(view: RunView, height: int, y_label: str) -> go.Figure:
    return theme.figure(
        height, literal(view.x_label), literal(y_label), hovermode="x unified", showlegend=True
    )


def _trace(points: Points, name: str, **style: Any) -> go.Scatter:
    style.setdefault("mode", "lines+markers" if len(points.x) <= FEW_POINTS else "lines")
    if "hoverinfo" not in style:
        style["hovertemplate"] = _HOVER
    line = theme.coordinates(points.x, points.y)
    return go.Scatter(**line, name=literal(name), marker={"size": 5}, **style)


def _add_line(figure: go.Figure, line: Line, colour: str, smooth_name: str = "") -> None:
    """The values faintly, under their rolling average. Unless named, the two share a legend."""
    bold = {"color": colour, "width": 2.5}
    if not line.smooth.x:
        figure.add_trace(_trace(line.raw, line.label, line=bold))
        return
    group = None if smooth_name else literal(line.label)
    faint = {"color": theme.faded(colour, 0.3), "width": 1}
    raw_name = line.label if smooth_name else f"{line.label}, as logged"
    figure.add_trace(
        _trace(line.raw, raw_name, line=faint, legendgroup=group, showlegend=bool(smooth_name))
    )
    figure.add_trace(
        _trace(line.smooth, smooth_name or line.label, line=bold, mode="lines", legendgroup=group)
    )


def _milestones(marks: tuple[Mark, ...]) -> go.Scatter:
    return go.Scatter(
        x=[mark.x for mark in marks],
        y=[mark.y for mark in marks],
        text=[literal(mark.label) for mark in marks],
        name="New milestone",
        mode="markers",
        marker={"symbol": "star", "size": 13, "color": colours.STAR, "line": {"width": 1}},
        hovertemplate="%{text}<extra></extra>",
    )


def _add_rules(figure: go.Figure, marks: Sequence[Mark], colour: str) -> None:
    """Vertical lines, the height of the plot whatever its scale."""
    line = {"color": colour, "width": 1.5, "dash": "dot"}
    rules = [
        {"type": "line", "x0": m.x, "x1": m.x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        for m in marks
    ]
    if rules:
        figure.update_layout(shapes=[*figure.layout.shapes, *rules])


def _labels(view: RunView) -> list[dict[str, Any]]:
    """Phases along the top. Findings are stacked, at the edge that the curve is further from."""
    place = {"yref": "paper", "y": 1, "yanchor": "top", "showarrow": False, "xanchor": "left"}
    labels: list[dict[str, Any]] = [
        {**place, "x": m.x, "text": literal(m.label), "font": {"color": colours.PHASE}}
        for m in view.phases
    ]
    x, y = np.array(view.reward.raw.x), np.array(view.reward.raw.y)
    if not view.findings or not len(x):
        return labels
    late = min(x[-1], 0.25 * x[0] + 0.75 * x[-1])  # From here on, a label must run to the left.
    beneath = y[x >= min(late, *(mark.x for mark in view.findings))]
    on_top = np.median(beneath) < y.min() / 2 + y.max() / 2
    for row, mark in enumerate(view.findings):
        rows_in = -(row + bool(view.phases)) if on_top else len(view.findings) - 1 - row
        labels.append(
            {**place, "x": mark.x, "text": literal(mark.label), "yshift": 20 * rows_in}
            | {"bgcolor": colours.FINDING_LABEL, "font": {"color": "#fff", "size": 12}}
            | {"xanchor": "left" if mark.x < late else "right"}
            | ({} if on_top else {"y": 0, "yanchor": "bottom"})
        )
    return labels
