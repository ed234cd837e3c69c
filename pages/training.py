"""Is this run learning, and if not, since when and why?"""

import streamlit as st

from plots.training.interactive import component_heatmap, panel_chart, reward_curve
from rl_core.curves.wording import count
from rlboard import shell
from rlboard.questions.runs import RunChart, RunSummaries

AUTOMATIC = "Automatic"
WINDOWS = {AUTOMATIC: None, "Off": 1} | {f"{n} points": n for n in (5, 10, 25, 50, 100, 1000)}
HELP = {
    "Episodes": "Those with a finite value, leaving out any that a restart replaced.",
    "Points": "Finite values, leaving out any that a restart replaced.",
    "Last 10": "The mean of the latest ten values.",
    "Verdict": "Where the run is now: its last third, in the light of the whole.",
    "Overall trend": "There is none unless the change is more than noise explains.",
}

runs = shell.ask(RunSummaries())
with st.container():
    for failure in runs.failures:
        st.warning(shell.plain(failure))
if not runs:
    shell.empty("runs")

opening = st.container()
left, *rest = st.columns([3, 2, 2, 2])
with left:
    run = runs[shell.pick("Run", [each.name for each in runs], "run")]
with rest[0]:
    metric = shell.pick("Metric", [AUTOMATIC, *run.metrics], "metric")
with rest[1]:
    x = shell.pick("Along", [AUTOMATIC, *run.other_axes], "x")
with rest[2]:
    window = shell.pick("Rolling average", list(WINDOWS), "window")
charts = st.container()
also = shell.pick_many("More metrics", run.metrics, "also", placeholder="Draw any other column")

showing = f"{run.name}/{metric}/{x}"
view = shell.ask(
    RunChart(
        run.name,
        metric=None if metric == AUTOMATIC else metric,
        x=None if x == AUTOMATIC else x,
        window=WINDOWS[window],
        also=also,
        x_range=shell.zoom("reward", showing),
    )
)
summary = view.summary

with opening:
    shell.answer(summary.headline)

with charts:
    verdicts = (
        ("Verdict", summary.verdict.capitalize()),
        ("Overall trend", summary.trend.capitalize()),
    )
    shell.figures(*(shell.Figure(*pair, HELP.get(pair[0])) for pair in verdicts + view.statistics))
    shell.chart(reward_curve(view), "reward", showing, report_zoom=True)
    with st.container():
        shell.findings(summary.findings)
        skipped = f" ({count(summary.skipped, 'record')} skipped)" if summary.skipped else ""
        shell.notes(f"Notes on reading this log{skipped}", summary.notes + summary.problems)

    for first in range(0, len(view.panels), 2):
        pair = view.panels[first : first + 2]
        for offset, (column, panel) in enumerate(zip(st.columns(len(pair)), pair, strict=True)):
            with column:
                st.subheader(shell.plain(panel.title), anchor=False)
                name = f"panel-{first + offset}"
                shell.chart(panel_chart(view, panel), name, f"{showing}/{panel.title}")

    if view.heatmap:
        st.subheader("Reward components", anchor=False)
        shell.chart(component_heatmap(view, view.heatmap), "components", showing)
        shell.caption(
            "Values as logged, so a bright penalty is a large one. A blank is a gap in the log."
            + (" Each cell is the mean of a few neighbours." if view.heatmap.averaged else "")
        )
    if view.unused:
        shell.caption(f"Not drawn, being 0 throughout: {', '.join(view.unused)}.")

st.subheader("All runs", anchor=False)
shell.table(
    runs.for_people(),
    download="runs",
    columns={
        name: st.column_config.NumberColumn(format="%.4g") for name in ("Mean", "Last 10", "Best")
    },
)
