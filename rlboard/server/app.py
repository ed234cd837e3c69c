"""The web application: pages, the chart library, and the work that starts with them."""

import asyncio
import errno
import gc
import getpass
import os
import socket
import sys
import threading
import time
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.web import bootstrap
from streamlit.web.server.starlette import starlette_server

from db.errors import InputError
from plots.theme import PLOTLY_JS
from rlboard.engine.workers import sending
from rlboard.layout import ROOT
from rlboard.render.terminal import warn
from rlboard.server.access import SHORTEST_SAFE
from rlboard.server.guard import Guard
from rlboard.server.mount import Api
from rlboard.server.page_script import PageScript
from rlboard.server.runtime import current
from rlboard.server.voting import Voting
from rlboard.shell import components
from rlboard.shell.frame import main

_EVERYWHERE = ("0.0.0.0", "::", "", None)


def _bind_without_delay(*arguments: Any, **options: Any) -> socket.socket:
    """On Streamlit's own socket, each answer but a connection's first would wait 40 ms."""
    listener: socket.socket = _bind(*arguments, **options)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


_bind: Any = getattr(starlette_server, "_bind_socket", None)
starlette_server._bind_socket = _bind_without_delay


def free_port(host: str, first: int) -> int:
    """`first` if it is free, else the next one that is."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in range(first, min(first + 200, 65_536)):
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
        else:
            return port
    raise InputError(f"No port from {first} up is free. Choose another with --port.")


def ssh_line(host: str, port: int, environment: Mapping[str, str]) -> str | None:
    """The command that brings the port to the user's own machine, in an ssh session."""
    connection = environment.get("SSH_CONNECTION", "").split()
    if len(connection) != 4:
        return None
    _, _, server, ssh_port = connection
    option = "" if ssh_port == "22" else f" -p {ssh_port}"
    user = environment.get("USER") or getpass.getuser()
    return f"ssh -L {port}:{host}:{port}{option} {user}@{server}"


def announce(host: str | None, port: int, sub_path: str) -> None:
    local = "127.0.0.1" if host in _EVERYWHERE else f"[{host}]" if ":" in str(host) else str(host)
    path = f"/{sub_path.strip('/')}" if sub_path.strip("/") else ""
    url = f"http://{local}:{port}{path}"
    lines = [f"rlboard is at {url}"]
    if line := ssh_line(local, port, os.environ):
        lines += ["To reach it from your own machine, run this there:", f"  {line}"]
        lines.append(f"and open http://localhost:{port}{path}")
    elif sys.stdout.isatty() and _has_screen():
        threading.Timer(0.3, webbrowser.open, [url]).start()
    print("\n".join(lines), flush=True)


def _has_screen() -> bool:
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


_FIRST_READ_SECONDS, _SMALL_BYTES = 10, 100 << 20
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _plotly(_: Request) -> FileResponse:
    """Pages put its version in the address, so a browser fetches and compiles it only once."""
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return FileResponse(PLOTLY_JS, media_type="text/javascript", headers=headers)


def _pages_first(app: ASGIApp) -> ASGIApp:
    """Middleware that tells background work when a page is being sent."""

    async def noting(scope: Scope, receive: Receive, send: Send) -> None:
        async def noted(message: Message) -> None:
            await send(message)
            sending()

        await app(scope, receive, noted if scope["type"] == "websocket" else send)

    return noting


# Pages ask for these by relative addresses, which work under any sub-path or forwarded port.
routes = [
    Route("/{below:path}rlboard-assets/plotly.min.js", _plotly),
    Route(f"/{{below:path}}{components.FOLDER}/{{ticket}}", components.download),
]
middleware = [Middleware(each) for each in (Guard, Api, Voting, PageScript, _pages_first)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    runtime = current()
    # The libraries' objects stay for good. Going over them would stop every page for 0.2 s.
    gc.freeze()
    # A command collects rarely, which would let a server grow. A full collection stops every page.
    gc.set_threshold(2000, 10, 100)
    # A page waits this long behind each busy thread, for each element that it sends.
    sys.setswitchinterval(0.001)
    runtime.start()
    # A deep link can only select what has been read, so give small files time to load.
    deadline, workspace = time.monotonic() + _FIRST_READ_SECONDS, runtime.workspace
    while workspace.is_loading(runtime.first_project) and time.monotonic() < deadline:
        if runtime.unread_bytes > _SMALL_BYTES:
            break
        await asyncio.sleep(0.02)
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
    # Streamlit would poll its own settings five times a second, a quarter of an idle server's work.
    bootstrap._install_config_watchers = lambda flag_options: None
    # It would also read every installed package's description, for components that no page uses.
    BidiComponentManager.discover_and_register_components = lambda *_, **__: None  # type: ignore[method-assign]
    st.App(main, routes=routes, middleware=middleware, lifespan=lifespan).run(config=config)


def _dotted(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
