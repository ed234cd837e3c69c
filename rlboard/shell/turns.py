"""Viewers' pages refresh one at a time, so that a click never queues behind twenty of them."""

import time

import streamlit as st

#: A page that takes longer no longer holds up the others, nor does one that never finishes.
_TURN_SECONDS = 0.25
_MOST_WAITS = 3

_taken_until = [0.0]


def take_turn() -> bool:
    """Whether this viewer may refresh now. If not, it asks again at its next look."""
    now, waits = time.monotonic(), st.session_state.get("waits", 0)
    if now < _taken_until[0] and waits < _MOST_WAITS:
        st.session_state["waits"] = waits + 1
        return False
    st.session_state["waits"] = 0
    st.session_state["turn"] = _taken_until[0] = now + _TURN_SECONDS
    return True


def end_turn() -> None:
    if st.session_state.pop("turn", None) == _taken_until[0]:
        _taken_until[0] = 0.0
