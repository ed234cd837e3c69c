"""One run: its verdict, the reasons, and the charts that show them."""

from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.column_config import NumberColumn

from pages.training_tabs import checkpoints
from pages.training_tabs.controls import Look, pick_look, pick_metric, pick_run
from plots.training.checkpoints import reward_and_ratings
from plots.training.interactive import component_heatmap, panel_chart
from plots.training.many import driver_bars, split_chart
from rl_core.curves.listing import Listing, RunRow
from rl_core.curves.view import RunView
from rl_core.curves.wording import title
from rl_core.wording import counted
from rlboard import shell
from rlboard.pictures import run_png
from rlboard.questions.checkpoints import RatedCheckpoints
from rlboard.questions.runs import RewardDrivers, RunAsCsv, RunChart, SplitRun

HELP = {
    "Episodes": "Those with a finite value, leaving out any that a restart replaced.",
    "Points": "Finite values, leaving out any that a restart replaced.",
    "Last 10": "The mean of the latest ten values.",
    "Verdict": "Where the run is now: its last third, in the light of the whole.",
    "Overall trend": "There is none unless the change is more than noise explains.",
}


def show(listing: Listing) -> None:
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
        shell.findings(summary.findings)
    with st.container():
        checkpoints.show(links.of(row.name))
    with st.container(horizontal=True):
        shell.offer("Download CSV", shell.later(RunAsCsv(**about)), f"{row.name}.csv", "text/csv")
        shell.offer("Download PNG", lambda: run_png(view), f"{row.name}.png", "image/png")
    with st.container():
        _panels(view, showing)
    with st.container():
        _components(view, drawn, showing)
    with st.container():
        _split(row, view, look, drawn, showing)
    _remarks(row, replace(view, summary=summary))
    checkpoints.edit(row.name, links)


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
