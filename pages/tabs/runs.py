"""The Training page's tabs about many runs: a grid of every metric, and their table."""

from collections.abc import Sequence

import streamlit as st
from streamlit.column_config import LineChartColumn, NumberColumn, TextColumn
from streamlit.delta_generator import DeltaGenerator

from pages.tabs.run_list import MOST_DRAWN, RunList, show_table
from pages.tabs.training import ChartOptions, pick_look, state_readings
from plots.training import grid_chart, overlay_chart
from rl_core.compare.grouping import FOLDER, NAME
from rl_core.curves.lens import Mark
from rl_core.curves.listing import RunRow
from rl_core.curves.names import time_columns
from rl_core.curves.view import by_prefix, chart_title
from rl_core.curves.wording import finding_name
from rl_core.wording import counted, listed
from rlboard import shell
from rlboard.kinds.compare.questions import RunGroups
from rlboard.kinds.training.questions import WALL_TIME, OverlayRuns
from rlboard.render.text import inert_csv, stating
from rlboard.shell.choices import choose

NOTHING, EVERY = "Nothing", "All"
#: Charts on a page of the grid. The first is twice as wide as the others.
PAGE = 11
COLUMNS = {
    "Curve": LineChartColumn(
        width=110, color="blue", y_min=0, y_max=1, help="Runs of one metric share a scale."
    ),
    "Findings": TextColumn(width=170),
    "Points": NumberColumn(format="localized"),
}


def show_charts(runs: RunList, toolbar: DeltaGenerator) -> None:
    rows = runs.ticked
    with toolbar:
        st.space("stretch")
        words = st.text_input(
            "Find a metric",
            placeholder="Find a metric",
            label_visibility="collapsed",
            width=180,
            **shell.in_url("search", ""),
        )
        sections = by_prefix([row.summary for row in rows], words)
        with shell.menu("Axes and smoothing", "tune"):
            look = pick_look(rows, "First chart")
            prefix = shell.pick("Prefix", [EVERY, *sections], "prefix", EVERY)
    if not rows:
        shell.answer("No run is ticked. Tick some in the sidebar to draw them together.")
        return
    state_readings([row.name for row in rows])
    shell.answer(runs.everything.headline_of(rows))
    found = [name for own, names in sections.items() if prefix in (EVERY, own) for name in names]
    first = [name for name in (look.metric, *runs.pinned) if name and name in found]
    clocks = () if words else set(time_columns(found)) - {row.summary.metric for row in rows}
    found = list(dict.fromkeys([*first, *(name for name in found if name not in clocks)]))
    if not found:
        shell.caption(f"No metric of the ticked runs has “{words}” in its name.")
    cards = st.container()
    shown = shell.page_of(found, PAGE)
    with cards:
        _grid(shown, runs, look)


def _grid(metrics: Sequence[str], runs: RunList, look: ChartOptions) -> None:
    grid = st.grid(3, min_column_width=270, gap="xsmall")
    for index, metric in enumerate(metrics):
        if len(metrics) == 1:
            columns, height = 3, 560
        elif len(metrics) == 2:
            columns, height = 3, 300
        else:
            columns = 2 if index == 0 else 1
            height = 270 if index < 2 else 190
        with grid.cell(column_span=columns):
            _card(metric, runs, look, height)


def _card(metric: str, runs: RunList, look: ChartOptions, height: int) -> None:
    rows = [row for row in runs.ticked if metric in row.summary.metrics]
    is_timed = look.x == WALL_TIME
    # Charts share a zoom only if they share an x axis.
    axis = WALL_TIME if is_timed else " ".join(sorted({row.summary.x for row in rows}))
    zoom = f"grid/{axis}"
    names = tuple(row.name for row in rows)
    overlay = shell.ask(OverlayRuns(names, metric, is_timed, look.window, shell.zoom(zoom)))
    heading = chart_title(metric, rows[0].summary.metrics)
    card = st.card(shell.label(heading), help=f"Logged as {shell.plain(metric)}")
    is_pinned = metric in runs.pinned
    others = [name for name in runs.pinned if name != metric]
    card.header_extras.button(
        "Unpin" if is_pinned else "Pin",
        key=f"pin {metric}",
        type="tertiary",
        on_click=choose,
        args=("pin", *others) if is_pinned else ("pin", *others, metric),
    )
    with card:
        marks = {} if is_timed else _failures(rows, metric)
        shell.chart(
            f"metric-{metric}",
            grid_chart,
            overlay,
            {name: runs.colours[name] for name in names},
            marks,
            height,
            view=f"{look.x}/{look.log}",
            log=look.log,
            shared_zoom=zoom,
            lazy=True,
        )
        if overlay.lacking:
            shell.caption(f"No times were logged for {listed(overlay.lacking, 2)}.")


def _failures(rows: Sequence[RunRow], metric: str) -> dict[str, Mark]:
    """By run, where the first critical finding that this metric shows began."""
    return {
        row.name: Mark(found.at, finding_name(found.kind))
        for row in rows
        for found in reversed(row.summary.findings)
        if found.severity == "critical" and found.metric == metric and found.at is not None
    }


def show_all_runs(runs: RunList, toolbar: DeltaGenerator) -> None:
    listing = runs.listed
    with toolbar:
        st.space("stretch")
        by = shell.pick(
            "Group by",
            [NOTHING, NAME, FOLDER, *runs.everything.settings],
            "group",
            NOTHING,
            format_func=lambda key: "Not grouped" if key == NOTHING else f"Grouped by {key}",
            label_visibility="collapsed",
            width=220,
        )
        with shell.menu("Axes and smoothing", "tune"):
            look = pick_look(listing.rows)
    if not listing.rows:
        shell.answer("No run matches.")
        return
    state_readings([row.name for row in listing.rows])
    loading = f"Runs found so far: {len(listing.rows):,}."
    shell.answer(loading if shell.is_loading() else listing.headline)
    frame, groups = listing.to_frame(), None
    frame.insert(2, "Curve", [list(curve) for curve in listing.sparklines])
    if by != NOTHING:
        groups = {run: group.name for group in shell.ask(RunGroups(by)) for run in group.runs}
        frame.insert(0, "Group", frame["Run"].map(groups), allow_duplicates=True)
        frame = frame.iloc[frame.iloc[:, 0].argsort(kind="stable")]
    show_table("table", runs, frame.assign(Findings=frame["Findings"].map(_first)), COLUMNS, 12)
    with shell.row():
        conditions = runs.filters or f"All {counted(len(listing.rows), 'run')}."
        if groups:
            conditions += f" Grouped by {by}."
        stated = stating(frame.drop(columns="Curve"), {"Conditions": conditions})
        shell.offer("Download CSV", lambda: inert_csv(stated), "runs.csv", "text/csv")
        shell.offer_latex(frame.drop(columns="Curve"), "runs")
        if groups:
            left = [row.name for row in listing.rows] if runs.filters else []
            metric = look.metric or ()
            shell.link("compare", "Compare these groups", by=by, metric=metric, runs=left)
    _overlay(runs, groups, look)


def _first(findings: str) -> str:
    """The first finding, and how many follow.

    Causes come first, and the rest would run off the column.
    """
    first, *rest = findings.split(", ")
    return f"{first} and {len(rest)} more" if rest else first


def _overlay(runs: RunList, groups: dict[str, str] | None, look: ChartOptions) -> None:
    """The listed runs, ticked or not, in the colours of their groups if they have any."""
    rows, metric = runs.listed.rows, look.metric
    having = [row.name for row in rows if metric in row.summary.metrics]
    names = tuple(sorted((having or runs.listed.alike)[:MOST_DRAWN]))
    zoom = f"overlay/{metric}/{look.x}"
    asked = OverlayRuns(names, metric, look.x == WALL_TIME, look.window, shell.zoom(zoom))
    overlay, view = shell.ask(asked), f"{zoom}/{look.log}"
    shell.chart(
        "overlay",
        overlay_chart,
        overlay,
        runs.colours,
        groups,
        view=view,
        log=look.log,
        shared_zoom=zoom,
    )
    if len(rows) > len(names):
        which = f"that logged {metric}" if metric else "that have the same x axis and reward"
        shell.caption(f"Drawn: {counted(len(names), 'run')} {which}.")
    if overlay.lacking:
        shell.caption(f"No times were logged for {listed(overlay.lacking)}.")
