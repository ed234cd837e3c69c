"""A viewer that speaks Streamlit's protocol as a browser does, and draws nothing.

Twenty Chromium tabs would take the cores from the server that is being measured.
"""

import asyncio
import random
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

_chance = random.Random(0)


@dataclass
class Watched:
    #: From asking to the end of the page, for each time that the whole page was drawn.
    reruns: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    #: When each of those ended, on the monotonic clock.
    drawn: list[float] = field(default_factory=list)


async def watch(url: str, seconds: float, click_seconds: float = 10) -> Watched:
    """Keep a page open and live, and rerun it at random moments as a click would."""
    parts, watched = urlsplit(url), Watched()
    address = f"ws://{parts.netloc}/_stcore/stream"
    protocols = [Subprotocol("streamlit")]
    async with connect(address, subprotocols=protocols, max_size=None, compression=None) as socket:
        session = _Session(socket, parts.path.strip("/"), parts.query, watched)
        await session.rerun(click=True)
        watched.reruns.clear()  # The first draw also opens the session.
        end = time.monotonic() + seconds
        next_click = time.monotonic() + click_seconds * _chance.uniform(0.5, 1.5)
        while (due := min(next_click, session.next_look())) < end:
            await asyncio.sleep(due - time.monotonic())
            await session.rerun(click=due == next_click)
            if due == next_click:
                next_click = time.monotonic() + click_seconds * _chance.uniform(0.5, 1.5)
    return watched


@dataclass
class _Session:
    socket: ClientConnection
    page: str
    query: str
    watched: Watched
    #: A browser sends it back. Without it, a refresh would draw the first page instead.
    page_hash: str = ""
    fragment: str = ""
    interval: float = 0.0
    timer_started: float = 0.0
    cached: set[str] = field(default_factory=set)

    def next_look(self) -> float:
        """A browser's timer keeps its beat. Waiting after each answer would bunch the viewers."""
        now = time.monotonic()
        return now + self.interval - (now - self.timer_started) % self.interval

    async def rerun(self, click: bool) -> None:
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.query_string = self.page, self.query
        state.page_script_hash = self.page_hash
        state.cached_message_hashes.extend(self.cached)
        if not click:
            state.fragment_id, state.is_auto_rerun = self.fragment, True
        start, held = time.perf_counter(), set[str]()
        await self.socket.send(message.SerializeToString())
        while (status := await self._receive(held)) in (None, ForwardMsg.FINISHED_EARLY_FOR_RERUN):
            pass
        if status == ForwardMsg.FINISHED_SUCCESSFULLY:
            self.watched.reruns.append(time.perf_counter() - start)
            self.watched.drawn.append(time.monotonic())
            self.cached, self.timer_started = held, time.monotonic()

    async def _receive(self, held: set[str]) -> int | None:
        """How the script ended, if it did."""
        message = ForwardMsg.FromString(await asyncio.wait_for(self.socket.recv(False), 120))
        if message.metadata.cacheable or message.ref_hash:
            held.add(message.ref_hash or message.hash)
        element = message.delta.new_element
        # A finding is drawn as an error too, but starts with its name in bold.
        failed = element.alert.format == Alert.ERROR and not element.alert.body.startswith("**")
        if failed or element.HasField("exception"):
            self.watched.errors.append(element.exception.message or element.alert.body)
        if message.HasField("navigation"):
            self.page_hash = message.navigation.page_script_hash
        if message.HasField("auto_rerun"):
            self.fragment = message.auto_rerun.fragment_id
            self.interval = message.auto_rerun.interval
        return message.script_finished if message.HasField("script_finished") else None
