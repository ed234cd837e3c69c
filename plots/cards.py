"""The small charts on the Overview's cards.

They are plain data, because Plotly would take half of a live page's time to check them.
"""

from typing import Any

from plots.theme import BLUE, GREY, RED, error_bars, literal, plain_layout, rows_axis, short_label
from rl_core.picture import Picture

_HEIGHT, _LONGEST_LABEL = 170, 14
#: Of the chart's height, how far apart two labels must be.
_LABEL_GAP = 0.11


def card_chart(picture: Picture) -> dict[str, Any]:
    chart = _dots(picture) if picture.dots else _tracks(picture)
    layout = chart["layout"]
    if picture.mark is not None:
        line = {"color": GREY if picture.dots else RED, "dash": "dot", "width": 1.5}
        place = {"x0": picture.mark, "x1": picture.mark, "y0": 0, "y1": 1, "yref": "paper"}
        layout["shapes"] = [{"type": "line", "line": line, **place}]
    font = {"size": 12, "color": GREY}
    layout["title"] = {"text": literal(picture.measure), "x": 0, "font": font}
    layout["showlegend"] = False
    layout["margin"].update(t=22, b=4, l=4)
    return chart


def _dots(picture: Picture) -> dict[str, Any]:
    dots = picture.dots
    labels = [short_label(dot.label, _LONGEST_LABEL) for dot in dots]
    trace = {
        "x": [dot.value for dot in dots],
        "y": list(range(len(dots))),
        "mode": "markers",
        "marker": {"color": [RED if dot.is_bad else BLUE for dot in dots], "size": 9},
        "error_x": error_bars(((d.value, d.low, d.high) for d in dots), color=GREY, thickness=1.5),
        "hovertext": labels,
        "hovertemplate": "%{hovertext}: %{x}<extra></extra>",
    }
    form = ".0%" if picture.is_share else ".4~g"
    layout = plain_layout(_HEIGHT)
    layout["xaxis"].update(tickformat=form, hoverformat=form, nticks=5)
    layout["yaxis"].update(rows_axis(labels))
    return {"data": [trace], "layout": layout}


def _tracks(picture: Picture) -> dict[str, Any]:
    tracks = [track for track in picture.tracks if track.y]
    values = [value for track in tracks for value in track.y]
    gap, above = _LABEL_GAP * (max(values, default=0) - min(values, default=0)), None
    traces, names = [], []
    for track in sorted(tracks, key=lambda track: -track.y[-1]):
        name, colour = short_label(track.label, _LONGEST_LABEL), {"color": track.colour}
        mode = "lines" if len(track.y) > 1 else "markers"
        traces.append({"x": track.x, "y": track.y, "name": name, "mode": mode, "line": colour})
        above = track.y[-1] if above is None else min(track.y[-1], above - gap)
        place = {"x": 1, "xref": "paper", "xanchor": "left", "y": above}
        names.append({"text": name, "showarrow": False, "font": colour, **place})
    layout = plain_layout(_HEIGHT)
    if len(tracks) > 1:
        layout["annotations"] = names
        layout["margin"]["r"] += 7 * max(min(len(own.label), _LONGEST_LABEL) for own in tracks)
    layout["xaxis"]["nticks"] = layout["yaxis"]["nticks"] = 4
    if picture.is_share:
        layout["yaxis"].update(tickformat=".0%", range=[-0.03, 1.03])
    return {"data": traces, "layout": layout}
