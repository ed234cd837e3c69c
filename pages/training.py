"""Is this run learning, and if not, since when and why?"""

import streamlit as st

from pages.training_tabs import all_metrics, all_runs, one_run
from rlboard import shell
from rlboard.questions.runs import ListRuns

TABS = {"One run": one_run, "All runs": all_runs, "All metrics": all_metrics}

listing = shell.ask(ListRuns())
with st.container():
    for failure in listing.failures:
        st.warning(shell.plain(failure))
if not listing.rows:
    shell.empty("runs")

with st.container(horizontal=True, vertical_alignment="center"):
    tab = TABS[shell.tabs(list(TABS))]
    if tab is not all_runs and len(listing.rows) > 1 and not shell.is_loading():
        shell.caption(listing.headline)
tab.show(listing)
