"""The controls and tabs of the Training page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import LineChartColumn, NumberColumn, TextColumn

from plots.training import (
    component_heatmap,
    driver_bars,
    overlay_chart,
    panel_chart,
    reward_and_ratings,
    split_chart,
)
from rl_core.compare.runs import FOLDER, NAME
from rl_core.curves.checkpoints import RatedRun
from rl_core.curves.lens import Panel, RunView
from rl_core.curves.listing import WORST_FIRST, Listing, RunRow
from rl_core.curves.outcome import OUTCOMES
from rl_core.curves.story import told_as_one
from rl_core.curves.view import by_prefix
from rl_core.curves.wording import title
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.arena.questions import ArenaNames
from rlboard.kinds.compare.questions import RunGroups
from rlboard.kinds.training.checkpoints import Links
from rlboard.kinds.training.questions import (
    WALL_TIME,
    ArenaModels,
    ListRuns,
    MetricLines,
    OverlayRuns,
    RatedCheckpoints,
    RewardDrivers,
    RunAsCsv,
    RunChart,
    SplitRun,
)
from rlboard.render.text import inert_csv
from rlboard.shell.editing import can_edit, save_checkpoints

AUTOMATIC = "Automatic"
WINDOWS = {AUTOMATIC: None, "Off": 1} | {f"{n} points": n for n in (5, 10, 25, 50, 100, 1000)}


@dataclass(frozen=True)
class Look:
    x: str | None
    window: int | None
    log: bool


def pick_run(listing: Listing) -> RunRow:
    rows = {row.name: row for row in listing.rows}
    return rows[shell.pick("Run", list(rows), "run", kind="runs")]


def pick_metric(metrics: Iterable[str]) -> str | None:
    """Sorted, so that metrics with one prefix stand together. Typing searches them."""
    metric = shell.pick("Metric", [AUTOMATIC, *sorted(set(metrics))], "metric", AUTOMATIC)
    return None if metric == AUTOMATIC else metric


def pick_look(has_times: bool, axes: Sequence[str] = ()) -> Look:
    x = shell.pick("Along", [AUTOMATIC, *[WALL_TIME] * has_times, *axes], "x", AUTOMATIC, width=150)
    window = shell.pick("Smoothing", list(WINDOWS), "window", AUTOMATIC, width=140)
    log = st.toggle("Log scale", help="Hides values of 0 or less.", **shell.in_url("log", False))
    return Look(None if x == AUTOMATIC else x, WINDOWS[window], log)


CHECKPOINT_COLUMNS = {
    "Step": NumberColumn(format="localized"),
    "Rating": NumberColumn(format="%.0f", help="A lead of 100 points wins 64% of battles."),
    "Reward": NumberColumn(format="%.3g", help="The mean training reward around that step."),
}


def show_checkpoints(rated: Sequence[RatedRun]) -> None:
    for in_arena in rated:
        st.subheader("Checkpoints", anchor=False)
        st.markdown(shell.plain(in_arena.headline))
        shell.table(in_arena.to_frame(), columns=CHECKPOINT_COLUMNS, rows=10)
        shell.link("arena", f"Open {shell.plain(in_arena.arena)}", arena=in_arena.arena)


def edit(run: str, links: Links) -> None:
    shell.notes("Notes on matching arena models to checkpoints", links.notes)
    arenas = list(shell.ask(ArenaNames())) if can_edit() else []
    if not arenas or not st.toggle("Say which arena models are checkpoints of this run"):
        return
    arena = str(st.selectbox("Arena", arenas, key="checkpoints-arena", width=300))
    steps = {c.model: c.step for rated in links.of(run) for c in rated.checkpoints}
    models = shell.ask(ArenaModels(arena))
    frame = pd.DataFrame({"Model": models, "Step": [steps.get(model) for model in models]})
    with st.form("checkpoints", border=False):
        shell.caption("Give each checkpoint its step, and leave the other models empty.")
        edited = st.data_editor(
            frame.astype({"Step": float}), hide_index=True, disabled=["Model"], placeholder=""
        )
        if st.form_submit_button("Save"):
            typed = dict(zip(models, edited["Step"], strict=True))
            wanted = {m: step for m, step in typed.items() if pd.notna(step) or m in steps}
            save_checkpoints(run, arena, {m: s if pd.notna(s) else None for m, s in wanted.items()})


HELP = {
    "Episodes": "Those with a finite value, leaving out any that a restart replaced.",
    "Points": "Finite values, leaving out any that a restart replaced.",
    "Last 10": "The mean of the latest ten values.",
    "Verdict": "Where the run is now: its last third, in the light of the whole.",
    "Overall trend": "There is none unless the change is more than noise explains.",
}


def show_one_run(listing: Listing) -> None:
    opening = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        row = pick_run(listing)
        metric = pick_metric(row.summary.metrics)
        look = pick_look(row.has_times, row.summary.other_axes)
    showing = f"{row.name}/{metric}/{look.x}/{look.log}"
    about: dict[str, Any] = {"run": row.name, "metric": metric, "x": look.x}
    drawn: dict[str, Any] = about | {
        "window": look.window,
        "x_range": shell.zoom("reward", showing),
    }
    view = shell.ask(RunChart(**drawn))
    links = shell.ask(RatedCheckpoints())
    summary = links.added_to(view.summary)
    with opening:
        shell.answer(summary.headline)

    verdicts = (("Verdict", title(summary.verdict)), ("Overall trend", title(summary.trend)))
    shell.figures(*(shell.Figure(*pair, HELP.get(pair[0])) for pair in verdicts + view.statistics))
    # Checkpoints are placed by step, so they have no place along another axis.
    rated = links.of(row.name) if look.x is None else ()
    shell.chart(
        "reward", reward_and_ratings, view, rated, view=showing, log=look.log, report_zoom=True
    )
    with st.container():
        shell.findings(told_as_one(summary.findings))
    with st.container():
        show_checkpoints(links.of(row.name))
    with st.container(horizontal=True):
        shell.offer("Download CSV", shell.later(RunAsCsv(**about)), f"{row.name}.csv", "text/csv")
        shell.offer("Download PNG", lambda: _png(view), f"{row.name}.png", "image/png")
    with st.container():
        _panels(view, showing)
    with st.container():
        _components(view, drawn, showing)
    with st.container():
        _split(row, view, look, drawn, showing)
    _remarks(row, replace(view, summary=summary))
    edit(row.name, links)


def _png(view: RunView) -> bytes:
    from plots.png import run_png  # Matplotlib is slow to import.

    return run_png(view)


def _panels(view: RunView, showing: str) -> None:
    for index, (panel, column) in enumerate(shell.in_rows(view.panels, 2)):
        with column:
            st.subheader(shell.plain(panel.title), anchor=False)
            shell.chart(f"panel-{index}", panel_chart, view, panel, view=f"{showing}/{panel.title}")


def _components(view: RunView, drawn: dict[str, Any], showing: str) -> None:
    if not view.heatmap:
        return
    st.subheader("Reward components", anchor=False)
    shell.chart("components", component_heatmap, view, view.heatmap, view=showing)
    shell.caption(
        "Values as logged, so a bright penalty is a large one. A blank is a gap in the log."
        + (" Each cell is the mean of a few neighbours." if view.heatmap.averaged else "")
    )
    if drivers := shell.ask(RewardDrivers(**drawn)):
        st.subheader("What drove the change", anchor=False)
        st.markdown(shell.plain(drivers.headline))
        shell.chart("drivers", driver_bars, drivers, view=showing)
        shell.caption(
            "From the first tenth to the last. Zoom the main chart to ask of one stretch."
        )


def _split(row: RunRow, view: RunView, look: Look, drawn: dict[str, Any], showing: str) -> None:
    if not row.splits:
        return
    st.subheader("By task or phase", anchor=False)
    column = shell.pick("Split by", row.splits, "split", width=300)
    split = shell.ask(SplitRun(**drawn, column=column))
    parts = [part.line for part in split.parts], view.x_label, view.reward.label
    shell.chart("split", split_chart, *parts, view=f"{showing}/{column}", log=look.log)
    if split.others:
        shell.caption(f"{split.others:,} smaller parts are not shown.")
    figures = dict.fromkeys(["Mean", "Last 10"], NumberColumn(format="%.4g"))
    shell.table(split.to_frame(), columns=figures)


def _remarks(row: RunRow, view: RunView) -> None:
    summary = view.summary
    if view.unused:
        shell.caption(f"Not drawn, being 0 throughout: {', '.join(view.unused)}.")
    unchecked = f"{counted(len(summary.unchecked), 'check')} that this log lacks the columns for"
    shell.notes(unchecked, summary.unchecked)
    skipped = f" ({counted(summary.skipped, 'record')} skipped)" if summary.skipped else ""
    shell.notes(f"Notes on reading this log{skipped}", summary.notes + summary.problems)
    shell.notes("Hyperparameters", [f"{key} = {value}" for key, value in row.config.items()])


EVERY = "All"
PAGE = 12
HEIGHT = 220


def show_all_metrics(listing: Listing) -> None:
    opening = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        row = pick_run(listing)
        look = pick_look(row.has_times, row.summary.other_axes)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = st.text_input("Search", **shell.in_url("search", ""))
        prefixes = by_prefix(row.summary.metrics, words)
        prefix = shell.pick("Prefix", [EVERY, *prefixes], "prefix", EVERY)
        found = [
            (p, name) for p, names in prefixes.items() for name in names if prefix in (EVERY, p)
        ]
        pages = [str(page + 1) for page in range(-(-len(found) // PAGE))] or ["1"]
        page = shell.pick("Page", pages, "page", "1", hidden=len(pages) < 2, width=100)
        first = PAGE * (int(page) - 1)
    with opening:
        shell.answer(
            f"{row.name} has {counted(len(found), 'metric')}{' that match' * bool(words)}."
        )

    view = shell.ask(RunChart(row.name, x=look.x, window=look.window))
    shown = found[first : first + PAGE]
    for heading in dict.fromkeys(p for p, _ in shown):
        if len(prefixes) > 1:
            st.subheader(shell.plain(heading), anchor=False, divider="gray")
        names = tuple(name for p, name in shown if p == heading)
        lines = shell.ask(MetricLines(row.name, x=look.x, window=look.window, metrics=names))
        for line, column in shell.in_rows(lines, 3):
            with column:
                shell.caption(line.label)
                name, panel = f"metric-{line.label}", Panel(line.label, "", (line,))
                showing = f"{row.name}/{look}"
                shell.chart(name, panel_chart, view, panel, HEIGHT, view=showing, log=look.log)


NOTHING = "Nothing"
MOST_DRAWN, MOST_FILTERS = 50, 30
COLUMNS = {
    "Curve": LineChartColumn(width=130, color="blue"),
    "Findings": TextColumn(width=200),
    "Last 10": NumberColumn(format="%.4g", help="The mean of the latest ten values."),
    "Best": NumberColumn(format="%.4g"),
    "Points": NumberColumn(format="localized"),
}


def show_all_runs(everything: Listing) -> None:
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
    choices = list(dict.fromkeys((*OUTCOMES, *WORST_FIRST)))
    verdicts = shell.pick_many("Outcome or verdict", choices, "verdict", placeholder="Any")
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
