"""Downloads that are built on a click, and that work while the page refreshes.

`st.download_button` takes a new address at each rerun, and deletes a built file after any two
reruns by any viewer. A click on a live page can lose either race.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from db.errors import StoreError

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
    html, css, js = _parts()
    button = st.components.v2.component("download", html=html, css=css, js=js, isolate_styles=False)
    button(data=data, key=f"download-{offered.ticket}", width="content")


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


@cache
def _parts() -> tuple[str, ...]:
    files = (Path(__file__).with_name(f"download.{kind}") for kind in ("html", "css", "js"))
    return tuple(file.read_text(encoding="utf-8") for file in files)
