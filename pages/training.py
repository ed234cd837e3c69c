"""Is this run learning, and if not, since when and why?"""

import streamlit as st

from pages.tabs import media, rollouts, runs, sweep, training
from pages.tabs.run_list import (
    CHARTS,
    MEDIA,
    ONE_RUN,
    ROLLOUTS,
    SWEEP,
    SYSTEM,
    TABLE,
    show_run_list,
    show_saved_views,
)
from rl_core.sweeps.trials import FEWEST_TRIALS
from rlboard import shell
from rlboard.kinds.training.questions import ListRuns, RunHomes
from rlboard.kinds.training.sweeping import StudyNames
from rlboard.kinds.training.system import HasTrackers
from rlboard.shell.reading_form import offer_form, open_corrected

TABS = {CHARTS: runs.show_charts, ONE_RUN: training.show_one_run, TABLE: runs.show_all_runs}


listing = shell.ask(ListRuns())
with st.container():
    for failure in listing.failures:
        st.warning(shell.plain(failure))
has_studies = bool(shell.ask(StudyNames()))
if not listing.rows and not has_studies:
    offer_form("runs", is_needed=True)
    shell.empty("runs")

homes = shell.ask(RunHomes())
open_corrected("run", homes)
if any(row.has_rollouts for row in listing.rows):
    TABS[ROLLOUTS] = rollouts.show_rollouts
if has_studies or (listing.settings and len(listing.rows) >= FEWEST_TRIALS):
    TABS[SWEEP] = sweep.show_sweep
TABS[MEDIA] = media.show_media
if shell.ask(HasTrackers()):
    TABS[SYSTEM] = media.show_system
if not listing.rows:
    TABS = {SWEEP: sweep.show_sweep}
opening = ONE_RUN if shell.chosen("run") or len(listing.rows) == 1 else CHARTS
opening = opening if listing.rows else SWEEP
with shell.sidebar(), st.container(gap="xsmall"):
    run_list = show_run_list(listing)
with shell.actions():
    show_saved_views(run_list)
toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
with toolbar:
    tab = shell.tabs(list(TABS), opening=opening)
try:
    if tab not in (ONE_RUN, ROLLOUTS):
        shell.in_url("run", "")  # The run that was open stays so.
    TABS[tab](run_list, toolbar)
except ValueError as error:  # The form below may be just what mends it.
    st.error(shell.plain(error))
opened = homes.get(shell.chosen("run") or next((row.name for row in listing.rows), ""))
offer_form("runs", [opened] if opened else [])
