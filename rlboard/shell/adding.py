"""The forms that bring data into a project."""

from pathlib import Path

import streamlit as st

from db.decoding.disk import SQLITE_MAGIC
from db.errors import InputError, StoreError
from db.ingest.posted import keep_database, upload
from db.readers.files import absolute
from db.store.projects import Project, follow
from rlboard.runtime import current
from rlboard.settings import data_folder
from rlboard.shell.choices import choose
from rlboard.shell.viewer import viewer
from rlboard.text import plain
from rlboard.workspace import DEFAULT_PROJECT, DEMO_PROJECT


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
        workspace.live_source(project.name).forget()
        choose("project", project.name)
    except (ValueError, StoreError) as error:
        failures.append(str(error))
    state["add-failure"] = " ".join(failures)


def _allowed(path: Path) -> Path:
    # Before looking for it, so that a viewer cannot learn what exists elsewhere.
    if not current().access.may_read(path):
        raise InputError(f"{path}: it lies outside the paths that this shared server was given.")
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return path


def _upload(project: Project, name: str, data: bytes) -> None:
    store = current().workspace.store
    if data.startswith(SQLITE_MAGIC):
        follow(store, project, [keep_database(data_folder() / "uploads", name, data)])
    else:
        upload(store, project, name, data)
