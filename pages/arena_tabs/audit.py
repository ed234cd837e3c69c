"""Can the judges, and so the leaderboard, be trusted?"""

import streamlit as st

from arena.audit.check import Check
from arena.audit.display import STATUS_WORDS, figures_frame, measured_columns
from plots.audit import DRAWN_ROWS, check_figures
from rlboard import shell
from rlboard.questions.arenas import Selection
from rlboard.questions.audits import ArenaAudit

NumberColumn = st.column_config.NumberColumn

BADGES = {"concern": "orange", "fine": "green", "unchecked": "gray"}
ALL_AT_ONCE = (
    "Each interval stands alone. A concern must also allow for how many judges or pairs were "
    "tested, so an interval can miss its dotted line without being one."
)


def show(selection: Selection) -> None:
    audit = shell.ask(ArenaAudit(selection))
    shell.answer(audit.headline)
    for check in sorted(audit.checks, key=lambda check: list(BADGES).index(check.status)):
        with st.container(border=True):
            badge = f":{BADGES[check.status]}-badge[{STATUS_WORDS[check.status]}]"
            st.markdown(f"{badge} **{check.title}**  \n{shell.plain(check.sentence)}")
            if check.figures:
                _figures(check, str(selection))
            if check.key == "misfit" and len(audit.cycles) > 1:
                circles = [" beats ".join([*cycle, cycle[0]]) for cycle in audit.cycles]
                shell.notes("Wins that run in a circle", circles)
    shell.caption(" ".join([*audit.notes, ALL_AT_ONCE]))


def _figures(check: Check, view: str) -> None:
    legend, measured = check.legend, measured_columns(check)
    if (check.status == "concern" and check.key != "fragility") or check.key == "position":
        shell.chart(f"audit-{check.key}", check_figures, check, view=view)
        if len(check.figures) > DRAWN_ROWS:
            shell.caption(f"The first {DRAWN_ROWS} of {len(check.figures)} are drawn.")
    columns = {legend.count: NumberColumn(format="localized")} if legend.count else {}
    if legend.unit == "points":
        columns |= dict.fromkeys(measured, NumberColumn(format="%.0f"))
    with st.expander("Votes to remove" if check.key == "fragility" else "Figures"):
        shares = measured if legend.unit == "share" else ()
        shell.table(figures_frame(check), f"audit-{check.key}", columns, shares=shares)
