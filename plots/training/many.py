"""Several curves in one chart, and what drove a reward."""

from collections import Counter
from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from plots.theme import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    colours_of,
    coordinates,
    figure,
    literal,
    short_label,
)
from rl_core.curves.drivers import REST, Drivers
from rl_core.curves.view import Line, Overlay

_DASHES = ("solid", "dash", "dot", "dashdot")
_MOST_HOVERED = 12


def overlay_chart(overlay: Overlay, groups: Mapping[str, str] | None = None) -> go.Figure:
    """Runs that must share a colour are dashed differently. Or colour by `groups`."""
    chart = _chart(overlay.x_label, overlay.y_label, len(overlay.lines))
    names = list(dict.fromkeys((groups or {}).values()))
    seen: Counter[str] = Counter()
    own = colours_of([line.label for line in overlay.lines])
    for line in overlay.lines:
        group = groups[line.label] if groups else None
        colour = own[line.label] if group is None else PALETTE[names.index(group) % len(PALETTE)]
        dash = _DASHES[seen[colour] % len(_DASHES)] if group is None else "solid"
        chart.add_scatter(
            **coordinates(line.raw.x, line.raw.y),
            name=short_label(group or line.label),
            legendgroup=group,
            showlegend=group is None or not seen[group],
            mode="lines" if len(line.raw.x) > 1 else "markers",
            line={"color": colour, "dash": dash, "width": 2},
            hovertemplate=f"{literal(line.label)}: %{{y:.4~g}}<extra></extra>",
        )
        seen[group or colour] += 1
    return chart


def split_chart(lines: Sequence[Line], x_label: str, y_label: str) -> go.Figure:
    chart = _chart(x_label, y_label, len(lines))
    for line in lines:
        points = line.smooth if line.smooth.x else line.raw
        name = short_label(line.label)
        chart.add_scatter(**coordinates(points.x, points.y), name=name, mode="lines")
    return chart.update_yaxes(hoverformat=".4~g")


def driver_bars(drivers: Drivers) -> go.Figure:
    axis = "Part of the change in reward" if drivers.weighted else "Change in the component"
    chart = figure(90 + 26 * len(drivers.parts), x=axis, margin={"t": 8})
    chart.add_bar(
        x=[part for _, part in drivers.parts],
        y=[literal(name) for name, _ in drivers.parts],
        orientation="h",
        marker_color=[GREY if n == REST else BLUE if v > 0 else ORANGE for n, v in drivers.parts],
        hovertemplate="%{y}: %{x:+.3~g}<extra></extra>",
    )
    return chart.update_yaxes(type="category", autorange="reversed", dtick=1, ticklabelstandoff=6)


def _chart(x_label: str, y_label: str, lines: int) -> go.Figure:
    hover = "x unified" if lines <= _MOST_HOVERED else "closest"
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top"}
    labels = literal(x_label), literal(y_label)
    return figure(440, *labels, hovermode=hover, showlegend=True, legend=legend, margin={"t": 24})
