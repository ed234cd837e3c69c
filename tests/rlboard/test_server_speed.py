"""What makes the server quick to start and to answer, checked without a clock."""

import asyncio
import os
import re
import socket

import pytest
import requests
from streamlit.web.server.starlette import starlette_server

from rlboard.engine import workers
from rlboard.server import app
from tests.serving import serving


def test_a_connection_sends_small_writes_at_once():
    listener, _ = starlette_server._bind_server_socket("127.0.0.1", "127.0.0.1", 0, 1)
    with listener, socket.create_connection(listener.getsockname()):
        listener.settimeout(30)
        with listener.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize(("kind", "is_a_page"), [("websocket", True), ("http", False)])
def test_only_a_pages_messages_hold_up_background_work(kind, is_a_page, monkeypatch):
    monkeypatch.setattr(workers, "_sending_until", 0.0)
    sent = []

    async def answer(scope, receive, send):
        await send("a message")

    async def send(message):
        sent.append(message)

    asyncio.run(app._pages_first(answer)({"type": kind}, None, send))
    assert (sent, workers._sending_until > 0) == (["a message"], is_a_page)


@pytest.mark.slow
def test_a_server_starts_without_the_libraries_that_only_some_answers_need(tmp_path):
    with serving(tmp_path, environment=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as server:
        requests.get(f"{server.url}/api/v1/version", timeout=60).raise_for_status()
        imported = set(re.findall(r"\| +(\S+)$", server.output, re.MULTILINE))
    assert {"streamlit.elements", "fastapi"} <= imported
    heavy = ("scipy.special", "scipy.sparse", "jinja2", "plotly.basedatatypes", "matplotlib")
    assert not [name for name in imported if name.startswith(heavy)]
