"""Charts and downloads, which Streamlit's own widgets would break on a page that refreshes."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVarTuple
from weakref import WeakValueDictionary

import plotly
import plotly.io
import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from db.errors import StoreError
from plots.theme import PlotlyFigure, with_look
from rlboard.engine.cache import SERVER_CACHE
from rlboard.engine.project import digest
from rlboard.shell.viewer import viewer

Arguments = TypeVarTuple("Arguments")


def chart(
    name: str,
    draw: Callable[[*Arguments], "PlotlyFigure | dict[str, Any]"],
    *arguments: *Arguments,
    view: str = "",
    log: bool | None = None,
    shared_zoom: str = "",
    lazy: bool = False,
    on_click: Callable[[float], None] | None = None,
    on_open: Callable[[str], None] | None = None,
) -> None:
    """`name` is unique on its page. The zoom is kept until `view`, what is on show, changes.

    Plotly takes longer over a figure than Streamlit does over the rest of a page, so `draw` runs
    once for all viewers, and again only when its arguments differ. `on_click` is given the x of
    a point that is clicked, and `on_open` its `customdata`.
    Charts with the same `shared_zoom` zoom together. A `lazy` one is drawn when it comes into view.
    """

    def drawn() -> tuple[str, int]:
        figure = draw(*arguments)
        plain = figure if isinstance(figure, dict) else figure.to_dict()
        layout = plain["layout"]
        if log is not None:
            # Without a format, the ticks between 10 and 100 would read 2, 3, 4 and so on.
            axis = {"type": "log", "tickformat": ",~g"} if log else {"type": "linear"}
            layout["yaxis"] = layout.get("yaxis", {}) | axis
        layout.setdefault("height", 380)
        return plotly.io.to_json(plain, validate=False), layout["height"]

    figure, height = SERVER_CACHE.get(
        ("figure", viewer().project, name, view), (draw, arguments, log), drawn
    )
    data = {
        "figure": figure,
        "name": name,
        "view": f"{name}:{view}",
        "height": height,
        "sharedZoom": shared_zoom,
        "range": zoom(shared_zoom),
        "lazy": lazy,
        "reportClick": "x" if on_click else "customdata" if on_open else None,
        "library": plotly.__version__,
    }

    def clicked() -> None:
        reported = (st.session_state.get(_key(name)) or {}).get("click")
        if reported is None:
            return
        if on_click:
            on_click(float(reported))
        elif on_open:
            on_open(str(reported))

    def zoomed() -> None:
        if change := (st.session_state.get(_key(name)) or {}).get("zoom"):
            st.session_state[_zoom_key(shared_zoom)] = change["range"]

    events: dict[str, Any] = {"on_zoom_change": zoomed, "on_click_change": clicked}
    _component()(data=data, key=_key(name), height=height, **events)


def zoom(shared_zoom: str) -> tuple[float, float] | None:
    """The x range that a reader has zoomed the charts with this `shared_zoom` to."""
    if not (zoomed := st.session_state.get(_zoom_key(shared_zoom))):
        return None
    low, high = sorted(map(float, zoomed))
    return low, high


def _zoom_key(shared_zoom: str) -> str:
    return f"zoom of {viewer().project} {shared_zoom}"


def _key(name: str) -> str:
    return f"chart-{name}".replace("__", "-")  # Streamlit reserves the double underscore.


def _component() -> Any:
    # Registering the same definition again is free, and each runtime needs it once.
    html = '<div class="rlboard-chart"></div>'
    return st.components.v2.component("chart", html=html, js=_script(), isolate_styles=False)


@cache
def _script() -> str:
    return with_look(Path(__file__).with_name("chart.js"))


# Downloads that are built on a click, and that work while the page refreshes.
#
# `st.download_button` takes a new address at each rerun, and deletes a built file after any two
# reruns by any viewer. A click on a live page can lose either race.

FOLDER = "rlboard-downloads"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass
class _Offer:
    ticket: str
    build: Callable[[], str | bytes]
    mime: str


#: Each is held by its viewer's session, and ends with it.
_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()


def offer(label: str, build: Callable[[], str | bytes], file_name: str, mime: str) -> None:
    """`build` runs outside the page's thread. A `ValueError` from it is shown by the button."""
    fresh = _Offer(secrets.token_hex(16), build, mime)
    offered = st.session_state.setdefault(f"offer {file_name}", fresh)
    offered.build = build
    _offers[offered.ticket] = offered
    data = {
        "label": label,
        "address": f"{FOLDER}/{offered.ticket}",
        "name": re.sub(r"[^\w.-]+", "_", file_name),
    }
    _component_of_files("download")(data=data, key=f"download-{offered.ticket}", width="content")


def media(slot: str, version: str, build: Callable[[], bytes], mime: str, label: str) -> None:
    """An image or video, which is built only once it is in view, and again for a new `version`.

    `slot` is unique on its page. A `ValueError` from `build` is shown in its place.
    """
    key = f"media-{digest(viewer().project, slot)}"
    shown, offered = st.session_state.get(f"offer {key}", (None, None))
    if shown != version:
        offered = _Offer(secrets.token_hex(16), build, mime)
        st.session_state[f"offer {key}"] = version, offered
    offered.build = build
    _offers[offered.ticket] = offered
    place = _component_of_files("media")
    place(data={"address": f"{FOLDER}/{offered.ticket}", "mime": mime, "label": label}, key=key)


def download(request: Request) -> Response:
    offered = _offers.get(request.path_params["ticket"])
    if offered is None:
        return PlainTextResponse("This page is out of date. Reload it.", 404, _HEADERS)
    try:
        content = offered.build()
    except (ValueError, StoreError) as error:
        return PlainTextResponse(str(error).encode(errors="replace"), 409, _HEADERS)
    # Users' text must never be opened as a page of this origin.
    return Response(content, 200, _HEADERS | {"Content-Disposition": "attachment"}, offered.mime)


def _component_of_files(name: str) -> Any:
    html, css, js = _parts(name)
    return st.components.v2.component(name, html=html, css=css, js=js, isolate_styles=False)


@cache
def _parts(name: str) -> tuple[str, ...]:
    files = (Path(__file__).with_name(f"{name}.{kind}") for kind in ("html", "css", "js"))
    return tuple(file.read_text(encoding="utf-8") for file in files)
