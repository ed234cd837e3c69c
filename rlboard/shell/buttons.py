"""The buttons that mute a finding and that download a report."""

import streamlit as st

from db.errors import StoreError
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.arena.questions import Selection
from rlboard.kinds.project.report import BuildReport, now
from rlboard.render.html import report_html
from rlboard.render.text import plain
from rlboard.shell.downloads import offer
from rlboard.shell.host import current
from rlboard.shell.viewer import viewer


def mute_button(key: str, muted: bool) -> None:
    if not viewer().can_edit:
        return
    label, icon = ("Unmute", "notifications") if muted else ("Mute", "notifications_off")
    st.button(
        label,
        key=f"mute-{key}",
        icon=f":material/{icon}:",
        type="tertiary",
        on_click=_mute,
        args=(viewer().project, key, not muted),
    )


def _mute(project: str, key: str, muted: bool) -> None:
    try:
        current().workspace.mute(project, key, muted)
    except (ValueError, StoreError) as error:
        st.toast(plain(error))


def report_button(selection: Selection | None = None) -> None:
    """A report on the whole project, or one leaderboard. Nothing is built until it is clicked."""
    source, simulated = viewer().source, viewer().project == DEMO_PROJECT
    leaderboards = None if selection is None else (selection,)

    def build() -> bytes:
        question = BuildReport("", now(), leaderboards, arenas_only=selection is not None)
        return report_html(source.ask(question), simulated)

    name = "report.html" if selection is None else "leaderboard.html"
    offer("Report (HTML)", build, name, "text/html")
