"""A corner of the page says how far long work is. It floats, so that it moves no chart."""

import html
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import add_script_run_ctx

from rlboard.underway import underway

_TICK_SECONDS = 0.5


def show_status(place: DeltaGenerator, lines: Sequence[str]) -> None:
    text = "<br>".join(map(html.escape, lines))
    place.html(f'<p class="rlboard-status" role="status">{text}</p>')


@contextmanager
def status_while_waiting(place: DeltaGenerator, project: str) -> Iterator[None]:
    """The page's own thread is busy, or waits for another's answer, so a second one tells."""
    drawn, telling = threading.Event(), threading.Lock()
    told = False

    def tell() -> None:
        nonlocal told
        while not drawn.wait(_TICK_SECONDS):
            with telling:
                if not drawn.is_set() and (lines := underway(project)):
                    show_status(place, lines)
                    told = True

    add_script_run_ctx(threading.Thread(target=tell, daemon=True)).start()
    try:
        yield
    finally:
        with telling:
            drawn.set()
        if told:
            place.empty()
