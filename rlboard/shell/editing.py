"""What the Data page changes: paths and uploads, and a dataset's name and columns."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from db.decoding.disk import SQLITE_MAGIC
from db.errors import InputError, StoreError
from db.ingest.editing import forget_mapping, map_battles, map_names, remove, rename, restore
from db.ingest.posted import Batch, keep_database, overwrite, upload
from db.readers.agents import CALL_TABLE
from db.readers.battles.layout import Columns
from db.readers.files import absolute
from db.readers.run_tables import CHECKPOINT_TABLE
from db.readers.runs.any_log import ANY_LOG
from db.store.projects import ProjectRecord, follow
from rlboard.engine.settings import data_folder
from rlboard.engine.workspace import DEFAULT_PROJECT, DEMO_PROJECT
from rlboard.kinds.base import Mappable, every_kind, kind_of
from rlboard.kinds.project.inventory import FileInfo, ListFiles, Preview, PreviewFile
from rlboard.render.text import plain
from rlboard.shell.blocks import caption, table
from rlboard.shell.choices import Gone, choose, pick_optional
from rlboard.shell.host import current
from rlboard.shell.viewer import ask, viewer


def add_data() -> None:
    if not viewer().can_edit:
        st.caption("Data can be added in Direct mode, by those signed in with the full token.")
        return
    with st.form("add", clear_on_submit=True):
        st.text_input("A file or folder on the machine that runs rlboard", key="add-path")
        st.file_uploader("Or upload files", accept_multiple_files=True, key="add-files")
        st.text_input("Project", key="add-project", placeholder=_project(), help="New or existing.")
        st.form_submit_button("Add", type="primary", on_click=_add)
    if failure := st.session_state.pop("add-failure", None):
        st.error(plain(failure))


def _project() -> str:
    return DEFAULT_PROJECT if viewer().project == DEMO_PROJECT else viewer().project


def _add() -> None:
    state, workspace = st.session_state, current().workspace
    typed, uploads = state["add-path"].strip().strip("\"'"), state["add-files"]
    name, failures = state["add-project"].strip() or _project(), []
    try:
        if not (typed or uploads):
            raise InputError("Type a path or choose a file first.")
        project = workspace.open_paths([_allowed(absolute(typed))] if typed else [], name)
        for sent in uploads:
            try:
                _upload(project, sent.name, sent.getvalue())
            except InputError as error:
                failures.append(str(error))
        workspace.ingest(project)
        workspace.source(project.name).forget()
        choose("project", project.name)
    except (ValueError, StoreError) as error:
        failures.append(str(error))
    state["add-failure"] = " ".join(failures)


def _allowed(path: Path) -> Path:
    # Before looking for it, so that a viewer cannot learn what exists elsewhere.
    if not current().may_read(path):
        raise InputError(f"{path}: it lies outside the paths that this shared server was given.")
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return path


def _upload(project: ProjectRecord, name: str, data: bytes) -> None:
    store = current().workspace.store
    if data.startswith(SQLITE_MAGIC):
        follow(store, project, [keep_database(data_folder() / "uploads", name, data)])
    else:
        upload(store, project, name, data, current().workspace.conventions)


BATTLES, RUN, CALLS = "Battles", "A training log", "Tool calls"
_BY_WINNER, _BY_SCORES = "The winner", "Two scores"
_MEANINGS = {
    "a_wins": "Means the first won",
    "b_wins": "Means the second won",
    "tie": "Means a tie",
}
_CALL_COLUMNS = {"Session": "session_id", "Tool": "tool_name", "Success": "success"}
_NAMED = {
    # With no step, its records are numbered.
    RUN: Mappable(RUN, ANY_LOG, {"Step": "step", "Reward": "reward"}, optional=("step",)),
    CALLS: Mappable(CALLS, CALL_TABLE, _CALL_COLUMNS),
    **{kind.mappable.label: kind.mappable for kind in every_kind() if kind.mappable},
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
        workspace.source(viewer().project).forget()
        st.rerun()


def save_checkpoints(run: str, arena: str, steps: Mapping[str, float | None]) -> None:
    """A model with no step is no checkpoint, whatever its name says."""
    if records := [{"model": model, "run": run, "step": step} for model, step in steps.items()]:
        edit(overwrite, Batch(CHECKPOINT_TABLE, f"checkpoints of {run} in {arena}", records))


def map_columns() -> None:
    """For the Arena page: make an arena of any table."""
    _offer_mapping("Rank any table: pick its columns", BATTLES)


def map_table(format_kind: str) -> None:
    """For a kind's own page: read any table as that kind."""
    if mappable := kind_of(format_kind).mappable:
        _offer_mapping("Read any table: pick its columns", mappable.label)


def _offer_mapping(title: str, holds: str) -> None:
    paths = [file.path for file in ask(ListFiles()) if file.can_map] if can_edit() else []
    if paths:
        with st.expander(title):
            if path := st.selectbox("File", paths, index=None, key="map-file"):
                preview = ask(PreviewFile(path))
                table(preview.to_frame())
                pick_columns(path, preview, holds)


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
        _, format, needed, optional = _NAMED[holds]
        with st.container(horizontal=True):
            picked = {name: _column(preview, label) for label, name in needed.items()}
        picked = {name: column for name, column in picked.items() if column or name not in optional}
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


def inspect_source() -> None:
    sources = {file.home: file for file in reversed(ask(ListFiles()))}
    if not sources:
        return
    st.header("Look at a source")
    try:
        home = pick_optional("File or folder", sorted(sources), "inspected")
    except Gone as gone:  # The rest of the page does not depend on it.
        gone.show()
        return
    if home is None:
        return
    file = sources[home]
    if file.removed:
        caption("It was removed from this project. The file itself was not touched.")
        if can_edit() and st.button("Read it again"):
            edit(restore, home)
        return
    preview = ask(PreviewFile(file.path))
    if preview.rows:
        caption(f"The first records of {file.path}, as they were decoded.")
        table(preview.to_frame())
    if can_edit():
        _change(file)
        if file.can_map and preview.columns:
            with st.expander("Map its columns"):
                holds = st.selectbox("It holds", [BATTLES, *_NAMED])
                pick_columns(file.path, preview, holds)


def _change(file: FileInfo) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", file.alias or "", 100, key=f"name of {file.home}", width=300)
        if st.button("Rename"):
            edit(rename, file.home, name)
        with st.popover("Remove"):
            st.markdown(
                "This deletes what the store holds of it. A file on disk is not touched, and can "
                "be read again while it exists. Posted or uploaded data is gone for good."
            )
            if st.button("Remove it", type="primary"):
                edit(remove, file.home)
