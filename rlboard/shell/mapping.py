"""The column picker, which makes an arena of any table."""

from typing import Any

import streamlit as st

from db.mapping import map_battles
from db.readers.battles.layout import Columns
from rlboard.questions.files import LoneTables, Preview, PreviewFile
from rlboard.runtime import current
from rlboard.shell.blocks import table
from rlboard.shell.viewer import ask, viewer
from rlboard.workspace import DEMO_PROJECT

_BY_WINNER, _BY_SCORES = "A column that names the winner", "Two scores, of which the higher wins"
_MEANINGS = {
    "a_wins": "Means the first won",
    "b_wins": "Means the second won",
    "tie": "Means a tie",
}


def map_columns() -> None:
    if (
        not viewer().can_edit
        or viewer().project == DEMO_PROJECT
        or not (paths := ask(LoneTables()))
    ):
        return
    with st.expander("Rank any table: pick its columns"):
        path = st.selectbox("File", paths, index=None, key="map-file")
        if path is None:
            return
        preview = ask(PreviewFile(path))
        table(preview.to_frame())
        chosen = _pick_columns(preview)
        with st.container(horizontal=True):
            if st.button("Rank these battles", type="primary", disabled=chosen is None) and chosen:
                _save(path, Columns(**chosen))
            if preview.mapped and st.button("Forget my choice of columns"):
                _save(path, None)


def open_mapped(homes: dict[str, str]) -> None:
    """Select the arena whose columns were just picked. Call it before the widget is drawn."""
    mapped = st.session_state.pop("mapped", None)
    for name, home in homes.items():
        if home == mapped:
            st.session_state["arena"] = name


def _pick_columns(preview: Preview) -> dict[str, Any] | None:
    """The arguments of `Columns`, or None until enough is picked."""

    def column(label: str) -> str | None:
        return st.selectbox(label, preview.columns, index=None)

    with st.container(horizontal=True):
        a, b = column("First side"), column("Second side")
        verdict = st.selectbox("The result is", [_BY_WINNER, _BY_SCORES])
    with st.container(horizontal=True):
        if verdict == _BY_SCORES:
            scores = column("First side's score"), column("Second side's score")
            return {"a": a, "b": b, "scores": scores} if a and b and all(scores) else None
        winner = column("Winner")
        values = preview.values.get(winner or "", ())
        meanings = {
            name: st.selectbox(label, values, index=None, placeholder="Automatic")
            for name, label in _MEANINGS.items()
        }
        return {"a": a, "b": b, "winner": winner, **meanings} if a and b and winner else None


def _save(path: str, columns: Columns | None) -> None:
    workspace = current().workspace
    map_battles(workspace.store, workspace.project(viewer().project), path, columns)
    st.session_state["mapped"] = path
    st.rerun()
