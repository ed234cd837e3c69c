"""One look for every chart, readable on light and dark pages, and the scripts that draw it."""

import html
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import plotly.graph_objects as go

# Plotly is imported only to draw, so that a command can name a chart that it never shows.
PlotlyFigure: TypeAlias = "go.Figure"
Trace: TypeAlias = "go.Scatter"

# Figures leave backgrounds, text and grid colours unset: the page fills them in from its theme.

# Okabe and Ito's colour-blind safe hues, with three of Paul Tol's.
BLUE, ORANGE, GREEN, PINK = "#1f83c9", "#e69f00", "#009e73", "#cc79a7"
SKY, RED, PURPLE, OLIVE, TEAL = "#56b4e9", "#d55e00", "#9467d6", "#999933", "#44aa99"
GREY = "#8a8f98"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, PURPLE, OLIVE, TEAL)
_RUN_COLOURS = (
    *PALETTE,
    "#d6457f",
    "#a6761d",
    "#6675e0",
    "#66a61e",
    "#b94fc4",
    "#17becf",
    "#f08a70",
)

#: The line that a figure is held against, such as zero.
DASHED = {"color": GREY, "dash": "dash"}
#: For differences either side of a midpoint.
DIVERGING = ((0.0, RED), (0.5, "#e8e8e8"), (1.0, BLUE))


def figure(height: int = 380, x: str = "", y: str = "", **layout: Any) -> PlotlyFigure:
    """An empty figure with the axis titles `x` and `y`. Pass users' text through `literal`."""
    import plotly.graph_objects as go

    chart = go.Figure(layout={"template": "none", **plain_layout(height, x, y)})
    return chart.update_layout(**layout)


def plain_layout(height: int, x: str = "", y: str = "") -> dict[str, Any]:
    """The layout of `figure`, as plain data."""
    axis = {"automargin": True, "zeroline": False}
    return {
        "height": height,
        "colorway": PALETTE,
        "margin": {"l": 8, "r": 8, "t": 36, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
        "xaxis": {**axis, "title": {"text": x, "standoff": 8}},
        "yaxis": {**axis, "title": {"text": y, "standoff": 8}},
    }


def scatter(**trace: Any) -> Trace:
    import plotly.graph_objects as go

    return go.Scatter(**trace)


def rows_figure(
    labels: Sequence[str], height: int, x: str, below: float = 0.5, **layout: Any
) -> PlotlyFigure:
    """An empty figure with a row for each label, which are at y = 0, 1, ... from the top."""
    return figure(height, x, **layout).update_yaxes(rows_axis(labels, below))


def rows_axis(labels: Sequence[str], below: float = 0.5) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": labels,
        "range": [len(labels) - 1 + below, -below],
        "showgrid": False,
        "fixedrange": True,
        "ticklabelstandoff": 6,
    }


def error_bars(
    intervals: Iterable[tuple[Any, float | None, float | None]], **style: Any
) -> dict[str, Any]:
    """From each value with its lower and upper bound. An unknown bound has no bar."""
    rows = list(intervals)
    return {
        "array": [None if high is None else high - value for value, _, high in rows],
        "arrayminus": [None if low is None else value - low for value, low, _ in rows],
        **style,
    }


def coordinates(x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    """For a long line. Plotly checks and copies each item of a sequence, but not of an array."""
    return {"x": np.array(x, float), "y": np.array(y, float)}


def literal(text: object) -> str:
    """Users' text for a Plotly label, legend or hover, which read HTML, TeX and %{fields}."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def short_label(name: str, longest: int = 44) -> str:
    """As `literal`. Long names tend to differ at their ends, so the middle goes."""
    half = longest // 2
    return literal(name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}")


def literal_for_png(text: object) -> str:
    """Users' text for Matplotlib, which reads what is between dollar signs as TeX."""
    return str(text).replace("$", r"\$")


def colours_of(names: Sequence[str]) -> dict[str, str]:
    """A colour for each run in turn, so that one more at the end changes no other's."""
    return dict(zip(names, cycle(_RUN_COLOURS)))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def bars(
    names: Sequence[str], values: Sequence[float], title: str, colour: str = BLUE, **trace: object
) -> PlotlyFigure:
    chart = figure(80 + 27 * len(names), x=title, margin={"t": 10})
    labels = [literal(name) for name in names]
    chart.add_bar(x=values, y=labels, orientation="h", marker_color=faded(colour, 0.4), **trace)
    return chart.update_yaxes(type="category", autorange="reversed", dtick=1, ticklabelstandoff=6)


PLOTLY_JS = Path(find_spec("plotly").origin).with_name("package_data") / "plotly.min.js"  # type: ignore[union-attr, arg-type]


def with_look(script: Path) -> str:
    """The script's text, after the theme and toolbar that all charts share."""
    parts = (Path(__file__).with_name("look.js"), script)
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)
