"""Which of the runs broke, and how do they differ?"""

import streamlit as st
from streamlit.column_config import LineChartColumn, NumberColumn, TextColumn

from pages.training_tabs.controls import pick_look, pick_metric
from plots.training.many import overlay_chart
from rl_core.compare.grouping import FOLDER, NAME
from rl_core.curves.listing import WORST_FIRST, Listing
from rlboard import shell
from rlboard.questions.comparisons import RunGroups
from rlboard.questions.runs import WALL_TIME, ListRuns, OverlayRuns
from rlboard.text import inert_csv

NOTHING = "Nothing"
MOST_DRAWN, MOST_FILTERS = 50, 30
COLUMNS = {
    "Curve": LineChartColumn(width=130, color="blue"),
    "Findings": TextColumn(width=200),
    "Last 10": NumberColumn(format="%.4g", help="The mean of the latest ten values."),
    "Best": NumberColumn(format="%.4g"),
    "Points": NumberColumn(format="localized"),
}


def show(everything: Listing) -> None:
    opening = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        listing = shell.ask(_filters(everything))
        by = shell.pick("Group by", [NOTHING, NAME, FOLDER, *everything.settings], "group", NOTHING)
    with opening:
        if shell.is_loading():
            shell.answer(f"Runs found so far: {len(listing.rows):,}.")
        else:
            shell.answer(listing.headline if listing.rows else "No run matches.")
    if not listing.rows:
        return
    frame, groups = listing.to_frame(), None
    if by != NOTHING:
        groups = {run: group.name for group in shell.ask(RunGroups(by)) for run in group.runs}
        frame.insert(0, "Group", frame["Run"].map(groups), allow_duplicates=True)
        frame = frame.iloc[frame.iloc[:, 0].argsort(kind="stable")]
    shell.table(frame.assign(Findings=frame["Findings"].map(_first)), columns=COLUMNS, rows=10)
    with st.container(horizontal=True, vertical_alignment="center"):
        shell.offer(
            "Download CSV", lambda: inert_csv(frame.drop(columns="Curve")), "runs.csv", "text/csv"
        )
        if groups:
            shell.link("compare", "Compare these groups", by=by)
    _overlay(listing, groups)


def _first(findings: str) -> str:
    """Causes come first, and the rest would run off the column."""
    first, *rest = findings.split(", ")
    return f"{first} and {len(rest)} more" if rest else first


def _filters(listing: Listing) -> ListRuns:
    words = st.text_input("Name contains", **shell.in_url("words", ""))
    verdicts = shell.pick_many("Verdict", WORST_FIRST, "verdict", placeholder="Any")
    with st.popover(
        "Hyperparameters", disabled=not listing.settings, icon=":material/filter_list:"
    ):
        settings = tuple(
            (key, value)
            for key, values in list(listing.settings.items())[:MOST_FILTERS]
            for value in shell.pick_many(shell.plain(key), values, f"only-{key}", placeholder="Any")
        )
    return ListRuns(words, verdicts, settings)


def _overlay(listing: Listing, groups: dict[str, str] | None) -> None:
    names = [row.name for row in listing.rows]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = shell.pick_many("Draw", names, "draw", "runs", placeholder="Those listed")
        metric = pick_metric(name for row in listing.rows for name in row.summary.metrics)
        look = pick_look(any(row.has_times for row in listing.rows))
    runs = chosen or tuple(sorted(listing.alike[:MOST_DRAWN]))
    showing = f"{metric}/{look.x}/{look.log}"
    zoom = shell.zoom("overlay", showing)
    overlay = shell.ask(OverlayRuns(runs, metric, look.x == WALL_TIME, look.window, zoom))
    shell.chart(
        "overlay", overlay_chart, overlay, groups, view=showing, log=look.log, report_zoom=True
    )
    if not chosen and len(names) > len(runs):
        shell.caption(
            f"{len(runs)} runs with one x axis and reward are drawn. Filter or pick others."
        )
    if overlay.lacking:
        shell.caption(
            f"Not drawn, for want of this metric or of times: {', '.join(overlay.lacking)}."
        )
