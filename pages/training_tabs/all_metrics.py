"""Everything that one run logged, by prefix."""

import streamlit as st

from pages.training_tabs.controls import pick_look, pick_run
from plots.training.interactive import panel_chart
from rl_core.curves.listing import Listing
from rl_core.curves.panels import by_prefix
from rl_core.curves.view import Panel
from rl_core.wording import counted
from rlboard import shell
from rlboard.questions.runs import MetricLines, RunChart

EVERY = "All"
PAGE = 12
HEIGHT = 220


def show(listing: Listing) -> None:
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
