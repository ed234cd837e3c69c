"""Plotly figures on a page. `st.plotly_chart` would lose the zoom whenever the data changed."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVarTuple

import plotly
import plotly.graph_objects as go
import streamlit as st

from plots.theme import with_look
from rlboard.engine.cache import SERVER_CACHE
from rlboard.shell.viewer import viewer

Arguments = TypeVarTuple("Arguments")


def chart(
    name: str,
    draw: Callable[[*Arguments], go.Figure],
    *arguments: *Arguments,
    view: str = "",
    log: bool | None = None,
    report_zoom: bool = False,
) -> None:
    """`name` is unique on its page. The zoom is kept until `view`, what is on show, changes.

    Plotly takes longer over a figure than Streamlit does over the rest of a page, so `draw` runs
    once for all viewers, and again only when its arguments differ.
    """

    def drawn() -> tuple[str, int]:
        figure = draw(*arguments)
        if log is not None:
            figure.update_layout(yaxis={"type": "log" if log else "linear"})
        return figure.to_json(), figure.layout.height or 380

    figure, height = SERVER_CACHE.get(
        ("figure", viewer().project, name, view), (draw, arguments, log), drawn
    )
    data = {
        "figure": figure,
        "name": name,
        "view": f"{name}:{view}",
        "height": height,
        "reportZoom": report_zoom,
        "library": plotly.__version__,
    }
    _component()(data=data, key=_key(name), height=height, on_zoom_change=lambda: None)


def zoom(name: str, view: str = "") -> tuple[float, float] | None:
    """The x range a reader has zoomed a chart to, if it is drawn with `report_zoom`."""
    zoomed = (st.session_state.get(_key(name)) or {}).get("zoom")
    if not zoomed or zoomed["view"] != f"{name}:{view}":
        return None
    low, high = sorted(map(float, zoomed["range"]))
    return low, high


def _key(name: str) -> str:
    return f"chart-{name}".replace("__", "-")  # Streamlit reserves the double underscore.


def _component() -> Any:
    # Registering the same definition again is free, and each runtime needs it once.
    html = '<div class="rlboard-chart"></div>'
    return st.components.v2.component("chart", html=html, js=_script(), isolate_styles=False)


@cache
def _script() -> str:
    return with_look(Path(__file__).with_name("chart.js"))
