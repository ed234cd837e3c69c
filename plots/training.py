"""Interactive charts of training runs."""

import html
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plots import theme
from plots.theme import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PINK,
    PURPLE,
    RED,
    PlotlyFigure,
    Trace,
    coordinates,
    figure,
    literal,
    scatter,
    short_label,
)
from rl_core.curves.breakdown import REST, Drivers
from rl_core.curves.checkpoints import Checkpoint, RatedRun, standing
from rl_core.curves.lens import Heatmap, Line, Mark, Overlay, Panel, Points, RunView
from rl_core.curves.wording import finding_name

TREND, PHASE, MILESTONE, FINDING, REPLACED = GREY, ORANGE, PINK, RED, GREY
# Outside the palette, so that it shows on a run of any colour.
STAR = "#f0e442"

#: Dark enough for white text, on any page.
FINDING_LABEL = "#b34f00"

_BY_LABEL = {"True positives": GREEN, "False positives": RED, "False negatives": ORANGE}


def line_colour(panel: Panel, label: str, own: str = BLUE) -> str:
    if panel.filled:
        return PURPLE
    return _BY_LABEL.get(label.partition(" (")[0], own)


FEW_POINTS = 60
_HOVER = "%{y:.4~g}"


def reward_curve(view: RunView, colour: str = BLUE) -> PlotlyFigure:
    """The reward with its rolling average and trend, phases, milestones and findings."""
    figure = _figure(view, 380, view.reward.label)
    for index, old in enumerate(view.replaced):
        line = {"color": theme.faded(REPLACED, 0.45), "width": 1}
        name = "Replaced by a restart"
        figure.add_trace(
            _trace(old, name, mode="lines", line=line, legendgroup=name, showlegend=not index)
        )
    smooth_name = f"Rolling average ({view.reward.window:,})"
    _add_line(figure, view.reward, colour, smooth_name)
    if view.trend:
        line = {"color": TREND, "width": 2, "dash": "dash"}
        figure.add_trace(
            _trace(view.trend.raw, view.trend.label, line=line, mode="lines", hoverinfo="skip")
        )
    if view.milestones:
        figure.add_trace(_milestones(view.milestones))
    _add_rules(figure, view.phases, PHASE)
    _add_rules(figure, view.findings, FINDING)
    return figure.update_layout(annotations=_labels(view))


def panel_chart(view: RunView, panel: Panel, height: int = 300, own: str = BLUE) -> PlotlyFigure:
    """One panel of a run's metrics. `own` is the colour of the run."""
    figure = _figure(view, height, panel.y_label)
    for line in panel.lines:
        colour = line_colour(panel, line.label, own)
        if panel.filled:
            style = {"color": colour, "width": 1, "shape": "hvh"}
            fill = {"fill": "tozeroy", "fillcolor": theme.faded(colour, 0.35)}
            figure.add_trace(_trace(line.raw, line.label, mode="lines", line=style, **fill))
        else:
            _add_line(figure, line, colour)
    if panel.counts:
        style = {"color": MILESTONE, "width": 2, "shape": "hv"}
        figure.add_trace(_trace(panel.counts.raw, panel.counts.label, line=style, yaxis="y2"))
        second = {"overlaying": "y", "side": "right", "showgrid": False, "automargin": True}
        title = {"text": literal(panel.counts.label)}
        figure.update_layout(
            yaxis2={**second, "title": title, "rangemode": "tozero", "tickmode": "auto"}
        )
    _add_rules(figure, view.phases, PHASE)
    _add_rules(figure, view.findings, FINDING)
    if not panel.y_label:
        figure.update_layout(showlegend=False, margin={"t": 8})
    return figure


def component_heatmap(view: RunView, heatmap: Heatmap) -> PlotlyFigure:
    figure = theme.figure(90 + 28 * max(3, len(heatmap.rows)), x=literal(view.x_label))
    where = f"{literal(view.x_label)}{' near' if heatmap.averaged else ''} %{{customdata[0]:,}}"
    figure.add_heatmap(
        x=heatmap.edges,
        y=[literal(row) for row in heatmap.labels],
        z=heatmap.effects,
        customdata=[list(zip(heatmap.x, row, strict=True)) for row in heatmap.values],
        colorscale=theme.DIVERGING,
        zmid=0,
        colorbar={"thickness": 12, "outlinewidth": 0},
        hoverongaps=False,
        hovertemplate=f"%{{y}}: %{{customdata[1]:.4~g}}<br>{where}<extra></extra>",
        ygap=1,
    )
    return figure.update_layout(
        yaxis={"autorange": "reversed", "type": "category", "showgrid": False, "dtick": 1},
        xaxis={"showgrid": False},
        margin={"t": 8},
    )


def _figure(view: RunView, height: int, y_label: str) -> PlotlyFigure:
    return theme.figure(
        height, literal(view.x_label), literal(y_label), hovermode="x unified", showlegend=True
    )


def _trace(points: Points, name: str, **style: Any) -> Trace:
    style.setdefault("mode", "lines+markers" if len(points.x) <= FEW_POINTS else "lines")
    if "hoverinfo" not in style:
        style["hovertemplate"] = _HOVER
    line = theme.coordinates(points.x, points.y)
    return scatter(**line, name=literal(name), marker={"size": 5}, **style)


def _add_line(figure: PlotlyFigure, line: Line, colour: str, smooth_name: str = "") -> None:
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


def _milestones(marks: tuple[Mark, ...]) -> Trace:
    return scatter(
        x=[mark.x for mark in marks],
        y=[mark.y for mark in marks],
        text=[literal(mark.label) for mark in marks],
        name="New milestone",
        mode="markers",
        marker={"symbol": "star", "size": 13, "color": STAR, "line": {"width": 1}},
        hovertemplate="%{text}<extra></extra>",
    )


def _add_rules(figure: PlotlyFigure, marks: Sequence[Mark], colour: str) -> None:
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
        {**place, "x": m.x, "text": literal(m.label), "font": {"color": PHASE}} for m in view.phases
    ]
    x, y = np.array(view.reward.raw.x), np.array(view.reward.raw.y)
    if not view.findings or not len(x):
        return labels
    late = min(x[-1], 0.25 * x[0] + 0.75 * x[-1])  # From here on, a label must run to the left.
    beneath = y[x >= min(late, *(mark.x for mark in view.findings))]
    on_top = np.median(beneath) < y.min() / 2 + y.max() / 2
    for row, mark in enumerate(view.findings):
        rows_in = -(row + bool(view.phases)) if on_top else len(view.findings) - 1 - row
        label = place | {
            "x": mark.x,
            "text": literal(mark.label),
            "yshift": 20 * rows_in,
            "bgcolor": FINDING_LABEL,
            "font": {"color": "#fff", "size": 12},
            "xanchor": "left" if mark.x < late else "right",
        }
        if not on_top:
            label |= {"y": 0, "yanchor": "bottom"}
        labels.append(label)
    return labels


_DASHES = ("solid", "dash", "dot", "dashdot")
_MOST_HOVERED, _MOST_NAMED, _MOST_MARKED = 12, 16, 3
_LONGEST_ON_A_LINE = 21


def overlay_chart(
    overlay: Overlay, colours: Mapping[str, str], groups: Mapping[str, str] | None = None
) -> PlotlyFigure:
    """Several runs' lines in one chart.

    Runs that must share a colour are dashed differently. Or colour by `groups`.
    """
    chart = _chart(overlay.x_label, overlay.y_label, len(overlay.lines))
    names = list(dict.fromkeys((groups or {}).values()))
    seen: Counter[str] = Counter()
    for line in overlay.lines:
        group = groups[line.label] if groups else None
        colour = (
            colours[line.label] if group is None else PALETTE[names.index(group) % len(PALETTE)]
        )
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


def grid_chart(
    overlay: Overlay, colours: Mapping[str, str], failures: Mapping[str, Mark], height: int
) -> dict[str, Any]:
    """One of many charts. Where there is room, the page writes each run's name at its line's end.

    It is the figure's plain data, because Plotly would take most of a rerun to check the lines.
    """
    names = [html.unescape(short_label(line.label, _LONGEST_ON_A_LINE)) for line in overlay.lines]
    # In a crowd, dashes tell no lines apart, and thin solid ones are much quicker to paint.
    is_crowded = len(names) > _MOST_NAMED
    seen: Counter[str] = Counter()
    traces = []
    for line, name in zip(overlay.lines, names, strict=True):
        colour = colours[line.label]
        style = {"color": colour, "width": 1.8, "dash": _DASHES[seen[colour] % len(_DASHES)]}
        trace = {
            "x": _packed(line.raw.x),
            "y": _packed(line.raw.y, tolerance=1e-5),
            "name": short_label(line.label),
            "meta": {"endLabel": name},
            "mode": "lines" if len(line.raw.x) > 1 else "markers",
            "line": {"color": colour, "width": 1} if is_crowded else style,
            "hovertemplate": f"{literal(line.label)}: %{{y:.4~g}}<extra></extra>",
        }
        traces.append(trace)
        seen[colour] += 1
    chart = figure(
        height,
        literal(overlay.x_label),
        # Margins that usually hold the ticks spare Plotly from drawing twice.
        margin={"t": 8, "l": 40, "b": 44},
        showlegend=False,
        hovermode="x unified" if len(names) <= _MOST_HOVERED else "closest",
    )
    if not is_crowded:
        chart.update_layout(meta={"roomForNames": 12 + 6.5 * max(map(len, names), default=0)})
    for row, (run, mark) in enumerate(list(failures.items())[:_MOST_MARKED]):
        _add_rules(chart, [mark], colours[run])
        place = {"x": mark.x, "y": 1, "yref": "paper", "xanchor": "left", "yanchor": "top"}
        font = {"color": colours[run], "size": 12}
        chart.add_annotation(text=mark.label, showarrow=False, yshift=-16 * row, font=font, **place)
    return {"data": traces, "layout": chart.to_dict()["layout"]}


def _packed(values: Sequence[float], tolerance: float = 0) -> dict[str, str]:
    """An array for plotly.js, in the smallest type that is exact enough.

    No value may move by more than `tolerance` times its own size, or times the array's range.
    """
    exact = np.array(values, float)
    with np.errstate(over="ignore", invalid="ignore"):
        allowed = tolerance * np.minimum(np.abs(exact), np.ptp(exact) if len(exact) else 0)
        for dtype in ("u2", "f4", "f8"):
            packed = exact.astype(f"<{dtype}")
            if (np.abs(packed - exact) <= allowed).all():
                break
    return {"dtype": dtype, "bdata": b64encode(packed.tobytes()).decode()}


def split_chart(lines: Sequence[Line], x_label: str, y_label: str) -> PlotlyFigure:
    chart = _chart(x_label, y_label, len(lines))
    for line in lines:
        points = line.smooth if line.smooth.x else line.raw
        name = short_label(line.label)
        chart.add_scatter(**coordinates(points.x, points.y), name=name, mode="lines")
    return chart.update_yaxes(hoverformat=".4~g")


def driver_bars(drivers: Drivers) -> PlotlyFigure:
    axis = "Contribution to the change" if drivers.weighted else "Change in the part"
    chart = figure(90 + 26 * len(drivers.parts), x=axis, margin={"t": 8})
    chart.add_bar(
        x=[part for _, part in drivers.parts],
        y=[literal(name) for name, _ in drivers.parts],
        orientation="h",
        marker_color=[GREY if n == REST else BLUE if v > 0 else ORANGE for n, v in drivers.parts],
        hovertemplate="%{y}: %{x:+.3~g}<extra></extra>",
    )
    return chart.update_yaxes(type="category", autorange="reversed", dtick=1, ticklabelstandoff=6)


def _chart(x_label: str, y_label: str, lines: int) -> PlotlyFigure:
    hover = "x unified" if lines <= _MOST_HOVERED else "closest"
    labels = literal(x_label), literal(y_label)
    # A legend of more than four rows scrolls.
    return figure(460, *labels, hovermode=hover, showlegend=True, legend={"maxheight": 90})


_COLOURS = (theme.PURPLE, theme.TEAL, theme.OLIVE, theme.PINK)
#: The share of the figure's height that each takes.
_RATING, _REWARD = (0, 0.38), (0.44, 1)


def reward_and_ratings(
    view: RunView, rated: Sequence[RatedRun], colour: str = BLUE
) -> PlotlyFigure:
    """With no checkpoints, the reward alone."""
    found = (finding for in_arena in rated for finding in in_arena.findings)
    marks = (Mark(f.at, finding_name(f.kind)) for f in found if f.at is not None)
    marked = replace(view, findings=tuple(dict.fromkeys((*view.findings, *marks))))
    figure = reward_curve(marked, colour)
    if not rated:
        return figure
    for index, in_arena in enumerate(rated):
        trace = _ratings(in_arena, _COLOURS[index % len(_COLOURS)])
        figure.add_trace(trace.update(yaxis="y2" if in_arena.measure == rated[0].measure else "y3"))
    figure.update_annotations(y=_REWARD[0], selector={"y": 0})
    below = {"domain": _RATING, "automargin": True, "zeroline": False}
    first, *other = dict.fromkeys("Arena rating" if r.is_of_arena else "Score" for r in rated)
    if other:
        beside = {"overlaying": "y2", "side": "right", "showgrid": False, "title": other[0]}
        figure.update_layout(yaxis3={**beside, "automargin": True, "tickmode": "auto"})
    return figure.update_layout(
        height=520,
        xaxis={"anchor": "y2"},
        yaxis={"domain": _REWARD},
        yaxis2={**below, "title": {"text": first, "standoff": 8}},
    )


def _ratings(rated: RatedRun, colour: str) -> Trace:
    points, measure = rated.checkpoints, "Rating in" if rated.is_of_arena else "Score on"
    return scatter(
        x=[c.step for c in points],
        y=[c.rating for c in points],
        yaxis="y2",
        name=f"{measure} {theme.short_label(rated.arena)}, with 95% interval",
        mode="lines+markers+text",
        text=["best" if c.best else "tied" if c.tied and len(points) <= 20 else "" for c in points],
        textposition="top right",
        cliponaxis=False,
        line={"color": theme.faded(colour, 0.5), "width": 1.5},
        marker={
            "color": colour,
            "size": [14 if c.best else 9 for c in points],
            "symbol": ["star" if c.best else "circle" if c.tied else "circle-open" for c in points],
        },
        error_y=theme.error_bars(
            ((c.rating, c.ci_lower, c.ci_upper) for c in points), color=colour, thickness=1.5
        ),
        hovertext=[_hover(c) for c in points],
        hovertemplate="%{hovertext}<extra></extra>",
    )


def _hover(checkpoint: Checkpoint) -> str:
    rating = f"{checkpoint.shown()} ({checkpoint.interval})"
    return f"{literal(checkpoint.model)}: {rating}. {standing(checkpoint)}."
