"""The pieces pages are made of. Each shows the text it is given literally."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple, NoReturn, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from db.readers.dataset import Kind
from rl_core.curves.wording import finding_name
from rl_core.finding import Finding
from rl_core.wording import capped
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.base import kind_of
from rlboard.render.text import inert_csv, plain
from rlboard.shell.choices import choose
from rlboard.shell.downloads import offer
from rlboard.shell.host import current
from rlboard.shell.navigation import link
from rlboard.shell.viewer import is_loading, viewer

T = TypeVar("T")

_ROW_PIXELS = 33
_MOST_NOTES = 200


class Figure(NamedTuple):
    label: str
    #: None is shown as a dash.
    value: str | None
    help: str | None = None


def answer(sentence: str) -> None:
    """What the page has to say, before any chart."""
    st.html(f'<p class="rlboard-answer">{html.escape(sentence)}</p>')


def caption(text: str) -> None:
    if text:
        st.caption(plain(text))


def figures(*items: Figure) -> None:
    """A row of headline numbers, which wraps on a narrow screen."""
    with st.container(horizontal=True, gap="small"):
        for item in items:
            shown = "—" if item.value is None else plain(item.value)
            st.metric(plain(item.label), shown, help=item.help, border=True)


def in_rows(items: Sequence[T], across: int) -> Iterator[tuple[T, DeltaGenerator]]:
    """Each item with the column to draw it in."""
    for first in range(0, len(items), across):
        yield from zip(items[first : first + across], st.columns(across), strict=False)


def table(
    frame: pd.DataFrame,
    download: str | None = None,
    columns: Mapping[str, Any] | None = None,
    rows: int = 15,
    shares: Sequence[str] = (),
) -> None:
    """`columns` is Streamlit's `column_config`. `download` names the CSV file, once a page.

    The columns in `shares` are shown as percentages, and downloaded as fractions.
    """
    shares = [name for name in shares if name in frame]
    percent = st.column_config.NumberColumn(format="%.1f%%")
    st.dataframe(
        frame.assign(**{name: 100 * frame[name].astype(float) for name in shares}),
        hide_index=True,
        column_config={**dict.fromkeys(shares, percent), **(columns or {})},
        height="content" if len(frame) <= rows else (rows + 1) * _ROW_PIXELS + 3,
        placeholder="—",
    )
    if download:
        offer("Download CSV", lambda: inert_csv(frame), f"{download}.csv", "text/csv")


def findings(found: Iterable[Finding]) -> None:
    for finding in found:
        box = {"critical": st.error, "warning": st.warning, "info": st.info}[finding.severity]
        advice = f"  \n**Try:** {plain(finding.advice)}" if finding.advice else ""
        box(f"**{finding_name(finding.kind)}.** {plain(finding.message)}{advice}")


def notes(title: str, lines: Sequence[object], expanded: bool = False) -> None:
    """What was skipped or assumed, folded away. Nothing is drawn if there is nothing."""
    if lines:
        with st.expander(plain(title), expanded=expanded):
            st.text("\n".join(capped(lines, _MOST_NOTES)))


def moment(seconds: float) -> str:
    """Not "5 minutes ago", which goes stale on a page that is drawn only when its data changes."""
    behind = st.context.timezone_offset
    zone = UTC if behind is None else timezone(timedelta(minutes=-behind))
    then = datetime.fromtimestamp(seconds, zone)
    year = "" if then.year == datetime.now(zone).year else f" {then.year}"
    return f"{then.day} {then:%b}{year}, {then:%H:%M}{' UTC' * (behind is None)}"


_HOW = (
    "Point rlboard at training logs, battle logs or an agent's database. "
    "It tells them apart by their content, and follows them as they grow.",
    "rlboard runs/ battles.csv agent.sqlite",
)


class PageEnded(Exception):
    """Unlike `st.stop`, this leaves the rest of the app, and so the refresh, to be drawn."""


def end() -> NoReturn:
    raise PageEnded


def empty(kind: Kind | None) -> NoReturn:
    """Say how to get data of this kind, offer the demo, and end the page."""
    how, command = kind_of(kind).how if kind else _HOW
    if is_loading():  # The frame says so.
        end()
    if viewer().is_remote:
        st.markdown("The server that you are reading has nothing for this page in this project.")
        end()
    st.markdown(how)
    st.code(command, language="bash")
    link("data", "Or add a path or upload a file on the Data page")
    offer_demo()
    end()


def offer_demo() -> None:
    if not viewer().can_edit:
        return
    st.button("Show the demo", type="primary", on_click=_open_demo)
    st.caption("The demo is a seeded simulation, in a project of its own.")


def _open_demo() -> None:
    current().start_demo()
    choose("project", DEMO_PROJECT)
