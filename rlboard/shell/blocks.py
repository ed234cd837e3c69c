"""A section on a page, and the pieces that pages are made of. All text is shown literally."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from itertools import groupby, repeat, starmap
from statistics import fmean
from typing import Any, NamedTuple, NoReturn, TypeVar

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn
from streamlit.delta_generator import DeltaGenerator

from db.errors import StoreError
from db.readers.dataset import Kind
from db.remote.address import with_addresses
from rl_core.finding import Finding
from rl_core.transcripts.transcript import Transcript
from rl_core.wording import capped
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.arena.questions import Selection
from rlboard.kinds.base import every_kind, kind_of
from rlboard.kinds.project.report import BuildReport, now
from rlboard.layout import ROOT
from rlboard.render.html import report_html
from rlboard.render.intervals import WIDTH, interval_pictures
from rlboard.render.latex import latex, latex_table
from rlboard.render.section import (
    MOST_NOTES,
    Block,
    Figures,
    Findings,
    Notes,
    Section,
    Sortable,
    Table,
    Text,
    Undrawn,
)
from rlboard.render.text import finding_markdown, inert_csv, plain, stating, without_upload_key
from rlboard.render.transcript import transcript_html
from rlboard.shell.choices import SIDEBAR_KEYS, choose, link_within, pick, selected
from rlboard.shell.components import chart, offer
from rlboard.shell.heading import answer
from rlboard.shell.host import current
from rlboard.shell.viewer import is_loading, viewer

#: Each script in `pages/`, whose name is also its URL.
PAGES = ("overview", *(name for kind in every_kind() for name in kind.pages), "data")


def page(name: str) -> Any:
    """A copy, since the navigation marks the page that it runs."""
    return copy(_page(name))


@cache
def _page(name: str) -> Any:
    """Making one looks at the disk, and a page loses its turn to busy threads at each look."""
    script = ROOT / "pages" / f"{name}.py"
    first = name == PAGES[0]
    return st.Page(script, title=name.title(), url_path=name, default=first)


_HARMLESS = re.compile(r"(?!\d+[.)] )[^\W_]+(?:(?:_+|[-./,%^'+=() ] ?\(?)[^\W_]+)*(?:@\d+)?[%)?]?")


def label(text: str) -> str:
    """`plain` for a widget's label, whose source Streamlit gives to screen readers.

    One that needs escapes starts with a word joiner, by which `page_script` finds and undoes them.
    """
    is_harmless = _HARMLESS.fullmatch(text) and "www." not in text.lower()
    return text if is_harmless else f"\u2060{plain(text)}"


def link(name: str, label: str, **selection: str | Sequence[str]) -> None:
    """A link to a page of the same project. `label` is Markdown."""
    query = {**selected(*SIDEBAR_KEYS), **selection}
    if not link_within(name.title(), label, query):
        st.page_link(page(name), label=label, query_params=query)


T = TypeVar("T")

_ROW_PIXELS = 33
_MOST_CAPTIONS = 10


class Figure(NamedTuple):
    label: str
    #: A figure whose value is unknown is left out.
    value: str | None
    help: str | None = None


def row() -> DeltaGenerator:
    """A place in which controls, links and short texts stand side by side."""
    return st.container(horizontal=True, vertical_alignment="center")


def subheading(text: str) -> None:
    st.subheader(plain(text), anchor=False)


def caption(text: str) -> None:
    if text:
        st.caption(plain(text))


def figures(*items: Figure) -> None:
    """A row of headline numbers, which wraps on a narrow screen."""
    with st.container(horizontal=True, gap="small"):
        for item in items:
            if item.value is not None:
                st.metric(label(item.label), plain(item.value), help=item.help, border=True)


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
    first: Sequence[str] = (),
) -> None:
    """`columns` is Streamlit's `column_config`. `download` names the CSV file, once a page.

    The columns in `shares` are shown as percentages, and downloaded as fractions. Those in
    `first` hold the answer, and are shown first, where a narrow screen has room for them.
    """
    shares = [name for name in shares if name in frame]
    percent = st.column_config.NumberColumn(format="%.1f%%")
    st.dataframe(
        frame.assign(**{name: 100 * frame[name].astype(float) for name in shares}),
        hide_index=True,
        column_order=sorted(frame.columns, key=lambda name: name not in first) if first else None,
        column_config={**dict.fromkeys(shares, percent), **(columns or {})},
        height="content" if len(frame) <= rows else (rows + 1) * _ROW_PIXELS + 3,
        placeholder="—",
    )
    if download:
        said = {"Conditions": viewer().conditions}
        with st.container(horizontal=True):
            name = f"{download}.csv"
            offer("Download CSV", lambda: inert_csv(stating(frame, said)), name, "text/csv")
            offer_latex(frame.drop(columns="Picture", errors="ignore"), download, shares)


def offer_latex(shown: pd.DataFrame | Section, name: str, shares: Sequence[str] = ()) -> None:
    """A button for a table, or for all those of a section. `name` is that of the file."""

    def build() -> str:
        if isinstance(shown, Section):
            return latex(shown)
        distinct = shown.loc[:, ~shown.columns.duplicated()]
        return latex_table(Table.of_frame(distinct, name, dict.fromkeys(shares, ".1%")))

    offer("LaTeX", build, f"{name}.tex", "application/x-tex")


def pick_row(
    frame: pd.DataFrame,
    ids: Sequence[str],
    key: str,
    columns: Mapping[str, Any] | None = None,
    rows: int = 15,
) -> str:
    """A sortable table in which a click opens a row. Its id is kept in the URL under `key`."""
    picked, widget = pick(key.title(), ids, key, hidden=True), f"rows of {key}"
    place = ids.index(picked)

    def clicked() -> None:
        selection = st.session_state[widget]["selection"]
        for row in [*(row for row, _ in selection["cells"]), *selection["rows"]][:1]:
            if ids[row : row + 1] != ids[place : place + 1]:  # Showing a choice reports it too.
                choose(key, *ids[row : row + 1])

    st.session_state[widget] = {"selection": {"rows": [place], "cells": []}}
    st.dataframe(
        frame,
        hide_index=True,
        column_config=columns,
        height=(min(len(frame), rows) + 1) * _ROW_PIXELS + 3,
        key=widget,
        on_select=clicked,
        selection_mode=["single-row", "single-cell"],
        placeholder="—",
    )
    return picked


def findings(found: Iterable[Finding]) -> None:
    for finding in found:
        box = {"critical": st.error, "warning": st.warning, "info": st.info}[finding.severity]
        box(finding_markdown(finding, plain, "  \n"))


def transcript(shown: Transcript) -> None:
    """Its error, its spans and each turn under its role, as plain text. A long one scrolls."""
    st.html(transcript_html(shown))


def notes(title: str, lines: Sequence[object], expanded: bool = False) -> None:
    """What was skipped or assumed, folded away. Nothing is drawn if there is nothing."""
    if lines:
        with st.expander(plain(title), expanded=expanded):
            st.text(with_addresses(without_upload_key("\n".join(capped(lines, MOST_NOTES)))))


def show_section(section: Section, view: str = "", **more: Any) -> None:
    """Its headline as the page's answer, and its blocks. The rest is as for `show_blocks`."""
    answer(section.headline)
    show_blocks(section.blocks, view, **more)


def show_blocks(
    shown: Sequence[Block],
    view: str = "",
    columns: Mapping[str, Any] | None = None,
    first: Sequence[str] = (),
) -> None:
    """A section's blocks. `view` is as for `chart`, and the rest as for `table`."""
    for is_half, alike in groupby(shown, lambda b: b.kind == "chart" and b.place == "half"):
        for block, place in (
            in_rows(list(alike), 2) if is_half else zip(alike, repeat(nullcontext()))
        ):
            with place:
                _block(block, view, columns or {}, first)


def _block(block: Block, view: str, columns: Mapping[str, Any], first: Sequence[str]) -> None:
    match block:
        case Text(kind="heading"):
            subheading(block.text)
        case Text(kind="caption"):
            caption(block.text)
        case Text():
            st.markdown(plain(block.text))
        case Figures():
            figures(*starmap(Figure, block.items))
        case Findings():
            findings(block.found)
        case Notes(title=""):
            for line in block.lines[:_MOST_CAPTIONS]:
                caption(line)
            notes("More notes", block.lines[_MOST_CAPTIONS:])
        case Notes():
            notes(block.title, block.lines)
        case Sortable():
            shares = [name for name, form in block.formats.items() if form.endswith("%")]
            floats = block.frame.select_dtypes(float).columns
            formats = {**dict.fromkeys(floats, ".4g"), **block.formats}
            own = {n: NumberColumn(format=f"%{f}") for n, f in formats.items() if n not in shares}
            frame, drawn = _with_intervals(block.frame, block)
            table(frame, block.name, {**own, **drawn, **columns}, shares=shares, first=first)
        case Table():
            frame = pd.DataFrame(list(block.rows), columns=list(block.headers))
            frame, drawn = _with_intervals(frame, block)
            table(frame, columns={**_widths(block), **drawn, **columns}, first=first)
        case Undrawn():
            with st.expander(plain(block.title)) if block.place == "folded" else nullcontext():
                caption(block.title if block.place == "half" else "")
                chart(
                    re.sub(r"\W", "-", block.title.lower()), block.draw, *block.arguments, view=view
                )
                caption(block.caption)


def _with_intervals(frame: pd.DataFrame, block: Table) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The frame with a column of pictures, if the block has intervals, and how to show that."""
    if not block.intervals:
        return frame, {}
    pictures = interval_pictures(block.intervals)
    images = [f"data:image/svg+xml,{svg.replace('#', '%23')}" for svg in pictures]
    frame = frame.copy()
    frame.insert(list(frame).index(block.drawn_after) + 1, "Picture", images)
    return frame, {"Picture": st.column_config.ImageColumn("", width=WIDTH + 16)}


def _widths(block: Table) -> dict[str, Any]:
    """Streamlit fits a column to its usual cell, which cuts off a few figures among many dashes."""
    widths = {}
    for header, *cells in zip(block.headers, *block.rows, strict=True):
        lengths = [len(cell) for cell in cells]
        if (longest := max(lengths, default=0)) > len(header) and longest > 1.5 * fmean(lengths):
            widths[header] = st.column_config.Column(width=min(7 * longest + 16, 400))
    return widths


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


def mute_button(key: str, muted: bool) -> None:
    if not viewer().can_edit:
        return
    label, icon = ("Unmute", "notifications") if muted else ("Mute", "notifications_off")
    st.button(
        label,
        key=f"mute-{key}",
        icon=f":material/{icon}:",
        type="tertiary",
        on_click=_mute,
        args=(viewer().project, key, not muted),
    )


def _mute(project: str, key: str, muted: bool) -> None:
    try:
        current().workspace.mute(project, key, muted)
    except (ValueError, StoreError) as error:
        st.toast(plain(error))


def report_button(selection: Selection | None = None) -> None:
    """A report on the whole project, or one leaderboard. Nothing is built until it is clicked."""
    source, simulated = viewer().source, viewer().project == DEMO_PROJECT
    leaderboards = None if selection is None else (selection,)

    def build() -> bytes:
        question = BuildReport("", now(), leaderboards, arenas_only=selection is not None)
        return report_html(source.ask(question), simulated)

    name = "report.html" if selection is None else "leaderboard.html"
    offer("Report (HTML)", build, name, "text/html")
