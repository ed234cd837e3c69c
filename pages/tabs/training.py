"""The Training page's controls, and its tab about one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn
from streamlit.delta_generator import DeltaGenerator

from db.store.alerts import set_note
from pages.tabs.media import show_in_story
from pages.tabs.run_list import ROLLOUTS, RunList, metrics_of
from plots.training import (
    component_heatmap,
    driver_bars,
    split_chart,
)
from rl_core.curves.checkpoints import RatedRun
from rl_core.curves.lens import RunView
from rl_core.curves.listing import RunRow
from rl_core.curves.story import beyond
from rl_core.curves.wording import finding_words
from rl_core.wording import counted
from rlboard import shell
from rlboard.kinds.arena.questions import ArenaNames
from rlboard.kinds.project.inventory import SourceNames
from rlboard.kinds.training.checkpoints import Links
from rlboard.kinds.training.questions import (
    WALL_TIME,
    ArenaModels,
    RatedCheckpoints,
    RewardDrivers,
    RunAsCsv,
    RunChart,
    RunReadings,
    SplitRun,
)
from rlboard.kinds.training.rollouts import samples_view
from rlboard.kinds.training.section import run_section
from rlboard.render.section import Findings, Undrawn
from rlboard.shell import editing
from rlboard.shell.editing import can_edit, save_checkpoints

AUTOMATIC = "Automatic"
WINDOWS = {AUTOMATIC: None, "Off": 1} | {f"{n} points": n for n in (5, 10, 25, 50, 100, 1000)}


@dataclass(frozen=True)
class ChartOptions:
    metric: str | None
    x: str | None
    window: int | None
    log: bool


def pick_run(rows: Sequence[RunRow]) -> RunRow:
    by_name = {row.name: row for row in rows}
    look: dict[str, Any] = {"label_visibility": "collapsed", "width": 220}
    return by_name[shell.pick("Run", list(by_name), "run", kind="runs", **look)]


def state_readings(runs: Sequence[str], rollouts: bool = False) -> None:
    shell.state_readings(shell.ask(RunReadings(tuple(runs), rollouts)))


def pick_look(
    rows: Sequence[RunRow], label: str = "Metric", axes: Sequence[str] = ()
) -> ChartOptions:
    """The contents of the menu of axes and smoothing. `label` is that of the choice of metric."""
    metrics = metrics_of(rows)
    metric = shell.pick_or(AUTOMATIC, label, metrics, "metric", help="Automatic is the reward.")
    offered = [WALL_TIME, *axes] if any(row.has_times for row in rows) else axes
    x = shell.pick_or(AUTOMATIC, "X axis", offered, "x")
    hint = "Automatic leaves alone what was logged as a rolling mean."
    window = shell.pick("Smoothing", list(WINDOWS), "window", AUTOMATIC, help=hint)
    log = st.toggle(
        "Log scale", help="A log scale hides values of 0 or less.", **shell.in_url("log", False)
    )
    return ChartOptions(metric, x, WINDOWS[window], log)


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


def show_one_run(runs: RunList, toolbar: DeltaGenerator) -> None:
    with toolbar:
        row = pick_run(runs.everything.rows)
        st.space("stretch")
        _edit_note(row)
        with shell.menu("Axes and smoothing", "tune"):
            look = pick_look([row], axes=row.summary.other_axes)
    zoom = f"{row.name}/{look.x}"
    showing = f"{zoom}/{look.metric}/{look.log}"
    about: dict[str, Any] = {"run": row.name, "metric": look.metric, "x": look.x}
    drawn: dict[str, Any] = about | {"window": look.window, "x_range": shell.zoom(zoom)}
    view = shell.ask(RunChart(**drawn))
    links = shell.ask(RatedCheckpoints())
    summary = links.added_to(view.summary)
    state_readings([row.name])
    # Checkpoints are placed by step, so they have no place along another axis.
    rated = links.of(row.name) if look.x is None else ()
    section = run_section(replace(view, summary=summary), rated, runs.colours[row.name], True)
    with shell.answer(section.headline):
        if row.tags or row.note:
            badges = "".join(f":gray-badge[{shell.plain(tag)}] " for tag in row.tags)
            st.markdown(badges + shell.plain(row.note))
    curve, *panels = (block for block in section.blocks if isinstance(block, Undrawn))
    shell.chart(
        "reward", curve.draw, *curve.arguments, view=showing, log=look.log, shared_zoom=zoom
    )
    with st.container():
        for block in section.blocks:
            if isinstance(block, Findings):
                shell.findings(beyond(section.headline, block.found))
            elif not isinstance(block, Undrawn):
                shell.show_blocks([block])
    with st.container():
        show_in_story(runs, row.summary)
    with shell.row():
        _links(runs, row, rated)
        shell.offer("Download CSV", shell.later(RunAsCsv(**about)), f"{row.name}.csv", "text/csv")
        shell.offer("Download PNG", lambda: _png(view), f"{row.name}.png", "image/png")
    with st.container():
        _panels(panels, showing, zoom)
    with st.container():
        _drivers(view, drawn, showing)
    with st.container():
        _split(row, view, look, drawn, showing)
    _remarks(row, replace(view, summary=summary))
    edit(row.name, links)


def _links(runs: RunList, row: RunRow, rated: Sequence[RatedRun]) -> None:
    for in_arena in rated:
        page, key = ("arena", "arena") if in_arena.is_of_arena else ("evals", "benchmark")
        shell.link(page, f"Open {shell.plain(in_arena.arena)}", **{key: in_arena.arena})
    if not row.has_rollouts:
        return
    runs.link("See what the reward teaches", run=row.name, tab=ROLLOUTS)
    for finding in row.summary.findings:
        view = samples_view(finding)
        if "view" in view:
            label = f"Read the completions behind {shell.plain(finding_words(finding.kind))}"
            runs.link(label, run=row.name, **view)


def _edit_note(row: RunRow) -> None:
    if not can_edit():
        return
    with (
        st.popover("Tags and note", type="tertiary", icon=":material/sell:"),
        st.form(f"note of {row.name}", border=False),
    ):
        tags = st.text_input("Tags, separated by commas", ", ".join(row.tags))
        note = st.text_area("Note", row.note)
        if st.form_submit_button("Save"):
            run = {run.name: run for run in shell.ask(SourceNames("runs"))}[row.name]
            editing.edit(set_note, run.id, tags.split(","), note, run.former_ids)


def _png(view: RunView) -> bytes:
    from plots.png import run_png  # Matplotlib is slow to import.

    return run_png(view)


def _panels(panels: Sequence[Undrawn], showing: str, zoom: str) -> None:
    grid = st.grid(2, min_column_width=320, gap="xsmall")
    for index, panel in enumerate(panels):
        is_heatmap = panel.draw is component_heatmap
        name = "components" if is_heatmap else f"panel-{index}"
        with grid.cell(column_span=2 if is_heatmap else 1), st.card(shell.label(panel.title)):
            view = f"{showing}/{panel.title}"
            shell.chart(name, panel.draw, *panel.arguments, view=view, shared_zoom=zoom)
            shell.caption(panel.caption)


def _drivers(view: RunView, drawn: dict[str, Any], showing: str) -> None:
    if view.heatmap and (drivers := shell.ask(RewardDrivers(**drawn))):
        shell.subheading("What drove the change")
        st.markdown(shell.plain(drivers.headline))
        shell.chart("drivers", driver_bars, drivers, view=showing)
        shell.caption(
            "Each bar is how much a part of the reward changed between the first tenth of the run "
            "and the last. Zoom the main chart to look at fewer steps."
        )


def _split(
    row: RunRow, view: RunView, look: ChartOptions, drawn: dict[str, Any], showing: str
) -> None:
    if not row.splits:
        return
    shell.subheading("By task or phase")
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
        shell.caption(f"These are always 0, so they are not drawn: {', '.join(view.unused)}.")
    unchecked = f"{counted(len(summary.unchecked), 'check')} that this log lacks the columns for"
    shell.notes(unchecked, summary.unchecked)
    skipped = f" ({counted(summary.skipped, 'record')} skipped)" if summary.skipped else ""
    shell.notes(f"Notes on reading this log{skipped}", summary.notes + summary.problems)
    shell.notes("Hyperparameters", [f"{key} = {value}" for key, value in row.config.items()])
