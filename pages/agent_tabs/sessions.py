"""What happened in one session?"""

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn, TextColumn

from pages.agent_tabs.controls import View
from rlboard import shell
from rlboard.questions.agents import FindSessions, ShowSession

_COLUMNS = {
    "Step": NumberColumn(width=50),
    "Error": TextColumn(width="large"),
    "Time (ms)": NumberColumn(format="%,.0f"),
    "At (UTC)": DatetimeColumn(format="YYYY-MM-DD HH:mm:ss"),
}


def show(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(
            "Find a session", placeholder="Its id, or a part", **shell.in_url("find", "")
        )
        place = st.container()
        failing = st.toggle("Only with a failure", **shell.in_url("failing", False))
    matches = shell.ask(FindSessions(view.agent, text.strip(), failing))
    if not matches.ids:
        shell.caption("No session matches.")
        return
    with place:
        chosen = shell.pick("Session", _with_chosen(view, matches.ids, text, failing), "session")
    session = shell.ask(ShowSession(view.agent, chosen))
    st.markdown(shell.plain(session.headline))
    if session.steps:
        shell.table(session.to_frame(), "session", _COLUMNS, rows=25)
    if session.calls > len(session.steps):
        shell.caption(f"These are its last {len(session.steps):,} calls.")
    if matches.total > len(matches.ids):
        shell.caption(
            f"The list has the newest {len(matches.ids)} of {matches.total:,} sessions, "
            "whatever the time range. Search for any other."
        )


def _with_chosen(view: View, ids: tuple[str, ...], text: str, failing: bool) -> tuple[str, ...]:
    """The session in the URL stays on offer, however many newer ones arrive."""
    wanted = shell.chosen("session")
    if not wanted or wanted in ids or text.strip().lower() not in wanted.lower():
        return ids
    exists = wanted in shell.ask(FindSessions(view.agent, wanted, failing)).ids
    return (*ids, wanted) if exists else ids
