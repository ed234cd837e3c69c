"""Muting a finding, for everyone who uses the project."""

import streamlit as st

from db.errors import StoreError
from rlboard.runtime import current
from rlboard.shell.viewer import viewer
from rlboard.text import plain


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
