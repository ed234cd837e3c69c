"""Plotly figures on a page. `st.plotly_chart` would lose the zoom whenever the data changed."""

from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st


def chart(figure: go.Figure, name: str, view: str = "", report_zoom: bool = False) -> None:
    """`name` is unique on its page. The zoom is kept until `view`, what is on show, changes."""
    data = {
        "figure": figure.to_json(),
        "name": name,
        "view": f"{name}:{view}",
        "height": figure.layout.height or 380,
        "reportZoom": report_zoom,
    }
    _component()(data=data, key=_key(name), height=data["height"], on_zoom_change=lambda: None)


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
    return Path(__file__).with_name("chart.js").read_text(encoding="utf-8")
