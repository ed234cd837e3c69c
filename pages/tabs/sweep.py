"""The Training page's tab about a sweep: which settings matter, and which trial to keep."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.tabs.run_list import ONE_RUN, RunList, metrics_of
from pages.tabs.training import AUTOMATIC
from rl_core.sweeps.result import Sweep
from rlboard import shell
from rlboard.kinds.training.sweeping import JudgeSweep, StudyNames, sweep_section
from rlboard.render.section import Undrawn
from rlboard.shell.choices import choose
from rlboard.shell.viewer import viewer


def show_sweep(runs: RunList, toolbar: DeltaGenerator) -> None:
    """Show the sweep. It is of the runs that pass the filters, whether or not they are ticked."""
    rows, studies = runs.listed.rows, shell.ask(StudyNames())
    with toolbar:
        st.space("stretch")
        with shell.menu("Result", "tune"):
            metrics = metrics_of(rows)
            hint = "Automatic is the evaluation, or else the training reward."
            metric = shell.pick_or(AUTOMATIC, "Result", metrics, "metric", help=hint)
            study = shell.pick_or(AUTOMATIC, "Study", studies, "study", hidden=len(studies) < 2)
    names = tuple(row.name for row in rows) if runs.filters else None
    found = shell.ask(JudgeSweep(names, metric, study))
    section = sweep_section(found)
    shell.answer(section.headline)
    shell.state_readings(found.readings)
    viewer().conditions = f"{runs.filters} {found.method}".strip()
    charts = [block for block in section.blocks if isinstance(block, Undrawn)]
    grid = st.grid(3, min_column_width=270, gap="xsmall")
    for place, chart in enumerate(charts):
        span = 1 if place else 2
        if chart.place == "wide":  # It takes the rest of a row, if that is wide enough.
            span = 2 if place % 3 == 0 else 3
        with grid.cell(column_span=span), st.card(shell.label(chart.title)):
            shell.chart(
                f"sweep-{place}",
                chart.draw,
                *chart.arguments,
                view=f"{chart.title}/{found.metric}",
                lazy=True,
                on_open=partial(_open, found),
            )
    if any(trial.is_run for trial in found.trials):
        shell.caption("Click a point to open its run.")
    shell.show_blocks([block for block in section.blocks if not isinstance(block, Undrawn)])


def _open(found: Sweep, name: str) -> None:
    if any(trial.is_run and trial.name == name for trial in found.trials):
        choose("metric")
        choose("study")
        choose("tab", ONE_RUN)
        choose("run", name)
    else:
        st.toast(shell.plain(f"No log was found for {name}."))
