"""What a user says of their data: a table's columns, and which models are checkpoints."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from db.ingest.editing import forget_mapping, map_battles, map_names
from db.ingest.posted import Batch, overwrite
from db.readers.battles.layout import Columns
from db.readers.calls import CALL_TABLE
from db.readers.checkpoints import CHECKPOINT_TABLE
from db.readers.runs.any_log import ANY_LOG
from rlboard.questions.files import ListFiles, Preview, PreviewFile
from rlboard.runtime import current
from rlboard.shell.blocks import table
from rlboard.shell.choices import choose
from rlboard.shell.viewer import ask, viewer
from rlboard.text import plain
from rlboard.workspace import DEMO_PROJECT

BATTLES, RUN, CALLS = "Battles", "A training log", "Tool calls"
_BY_WINNER, _BY_SCORES = "The winner", "Two scores"
_MEANINGS = {
    "a_wins": "Means the first won",
    "b_wins": "Means the second won",
    "tie": "Means a tie",
}
#: The format, and for each column that it needs, what to ask and the name that it knows.
_NAMED = {
    RUN: (ANY_LOG, {"Step": "step", "Reward": "reward"}),
    CALLS: (CALL_TABLE, {"Session": "session_id", "Tool": "tool_name", "Success": "success"}),
}


def can_edit() -> bool:
    return viewer().can_edit and viewer().project != DEMO_PROJECT


def edit(change: Callable[..., None], *arguments: Any) -> None:
    """Apply one of `db.ingest.editing` to the viewer's project, and draw the page again."""
    workspace = current().workspace
    try:
        change(workspace.store, workspace.project(viewer().project), *arguments)
    except ValueError as error:
        st.error(plain(error))
    else:
        workspace.live_source(viewer().project).forget()
        st.rerun()


def save_checkpoints(run: str, arena: str, steps: Mapping[str, float | None]) -> None:
    """A model with no step is no checkpoint, whatever its name says."""
    if records := [{"model": model, "run": run, "step": step} for model, step in steps.items()]:
        edit(overwrite, Batch(CHECKPOINT_TABLE, f"checkpoints of {run} in {arena}", records))


def map_columns() -> None:
    """For the Arena page: make an arena of any table."""
    paths = [file.path for file in ask(ListFiles()) if file.can_map] if can_edit() else []
    if paths:
        with st.expander("Rank any table: pick its columns"):
            if path := st.selectbox("File", paths, index=None, key="map-file"):
                preview = ask(PreviewFile(path))
                table(preview.to_frame())
                pick_columns(path, preview, BATTLES)


def open_mapped(homes: dict[str, str]) -> None:
    """Select the arena whose columns were just picked. Call it before the widget is drawn."""
    mapped = st.session_state.pop("mapped", None)
    for name, home in homes.items():
        if home == mapped:
            choose("arena", name)


def pick_columns(path: str, preview: Preview, holds: str) -> None:
    if holds == BATTLES:
        chosen = _battle_columns(preview)
        if st.button("Rank these battles", type="primary", disabled=not chosen) and chosen:
            st.session_state["mapped"] = path
            edit(lambda store, project: map_battles(store, project, path, Columns(**chosen)))
    else:
        format, needed = _NAMED[holds]
        with st.container(horizontal=True):
            picked = {name: _column(preview, label) for label, name in needed.items()}
        if holds == RUN and picked["step"] is None:  # Its records are then numbered.
            del picked["step"]
        renames = {column: name for name, column in picked.items() if column}
        ready = len(renames) == len(picked)
        if st.button("Read it so", type="primary", disabled=not ready):
            edit(map_names, path, format, renames)
    if preview.mapped and st.button("Forget my choice of columns"):
        edit(forget_mapping, path)


def _battle_columns(preview: Preview) -> dict[str, Any] | None:
    """The arguments of `Columns`, or None until enough is picked."""
    with st.container(horizontal=True):
        a, b = _column(preview, "First side"), _column(preview, "Second side")
        verdict = st.selectbox(
            "The result is", [_BY_WINNER, _BY_SCORES], help="The higher score wins."
        )
    with st.container(horizontal=True):
        if verdict == _BY_SCORES:
            scores = _column(preview, "First side's score"), _column(preview, "Second side's score")
            return {"a": a, "b": b, "scores": scores} if a and b and all(scores) else None
        winner = _column(preview, "Winner")
        values = preview.values.get(winner or "", ())
        meanings = {
            name: st.selectbox(label, values, index=None, placeholder="Automatic")
            for name, label in _MEANINGS.items()
        }
        return {"a": a, "b": b, "winner": winner, **meanings} if a and b and winner else None


def _column(preview: Preview, label: str) -> str | None:
    return st.selectbox(label, preview.columns, index=None)
