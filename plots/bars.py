"""Named amounts as horizontal bars."""

from collections.abc import Sequence

import plotly.graph_objects as go

from plots.theme import BLUE, faded, figure, literal


def bars(
    names: Sequence[str], values: Sequence[float], title: str, colour: str = BLUE, **trace: object
) -> go.Figure:
    chart = figure(80 + 27 * len(names), x=title, margin={"t": 10})
    labels = [literal(name) for name in names]
    chart.add_bar(x=values, y=labels, orientation="h", marker_color=faded(colour, 0.4), **trace)
    return chart.update_yaxes(type="category", autorange="reversed", dtick=1, ticklabelstandoff=6)
