"""The pieces pages are made of. Each shows the text it is given literally."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rl_core.curves.wording import finding_name
from rl_core.finding import Finding
from rl_core.wording import capped
from rlboard.shell.downloads import offer
from rlboard.text import inert_csv, plain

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
