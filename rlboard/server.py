"""The web application: pages, the chart library, and the work that starts with them."""

import asyncio
import gc
import sys
import time
import tomllib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
import typer
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

from db.decoding.conventions import state
from db.errors import StoreError
from plots.theme import PLOTLY_JS
from rlboard.access.guard import Guard
from rlboard.access.tokens import SHORTEST_SAFE
from rlboard.address import announce
from rlboard.api.mount import Api
from rlboard.cli.output import warn
from rlboard.cli.serve import serve
from rlboard.layout import ROOT, prepare_for_pages
from rlboard.runtime import Launch, Runtime, install, installed
from rlboard.settings import load_settings
from rlboard.shell import downloads
from rlboard.shell.browser import PageScript
from rlboard.shell.frame import main

__all__ = ["lifespan", "main", "middleware", "routes", "run"]

_FIRST_READ_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _plotly(_: Request) -> FileResponse:
    """Pages put its version in the address, so a browser fetches and compiles it only once."""
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return FileResponse(PLOTLY_JS, media_type="text/javascript", headers=headers)


# Pages ask for these by relative addresses, which work under any sub-path or forwarded port.
routes = [
    Route("/{below:path}rlboard-assets/plotly.min.js", _plotly),
    Route(f"/{{below:path}}{downloads.FOLDER}/{{ticket}}", downloads.download),
]
middleware = [Middleware(Guard), Middleware(Api), Middleware(PageScript)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    prepare_for_pages()
    runtime = installed() or _started_by_streamlit()
    # The libraries' objects stay for good. Going over them would stop every page for 0.2 s.
    gc.freeze()
    runtime.start()
    # A deep link can only select what has been read, so give small files time to load.
    deadline = time.monotonic() + _FIRST_READ_SECONDS
    while runtime.workspace.is_loading(runtime.first_project) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    announce(*map(st.get_option, ("server.address", "server.port", "server.baseUrlPath")))
    if st.get_option("server.address") not in _LOOPBACK and not runtime.access.is_shared:
        warn("Other machines will be refused until RLBOARD_TOKEN is set, or --no-auth given.")
    if runtime.access.tokens.can_be_guessed:
        warn(f"A token of under {SHORTEST_SAFE} characters can be guessed. Use a long random one.")
    try:
        yield
    finally:
        runtime.stop()


def run(host: str, port: int) -> None:
    """Serve the installed runtime until interrupted."""
    written = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    config = dict(_dotted(written)) | {"server.address": host, "server.port": port}
    st.App(main, routes=routes, middleware=middleware, lifespan=lifespan).run(config=config)


def _started_by_streamlit() -> Runtime:
    """`streamlit run app.py -- PATH...` takes the same arguments as the rlboard command."""
    parser = typer.Typer(add_completion=False)
    parser.command()(serve)
    arguments = sys.argv[1:] if sys.argv[0].endswith("app.py") else []
    given = typer.main.get_command(parser).make_context("app.py", arguments).params
    launch = Launch(given["paths"] or (), given["project"], given["demo"], given["no_auth"])
    try:
        settings = load_settings()
        state(settings.conventions)
        runtime = Runtime(settings, launch)
    except (ValueError, StoreError) as error:
        warn(error)
        raise SystemExit(2) from None
    install(runtime)
    return runtime


def _dotted(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
