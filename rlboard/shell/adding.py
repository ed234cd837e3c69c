"""The forms that bring data into a project."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from db.errors import InputError, StoreError
from db.readers.files import absolute
from db.uploads import keep_upload
from rlboard.runtime import current
from rlboard.settings import data_folder
from rlboard.shell.viewer import viewer
from rlboard.text import plain
from rlboard.workspace import DEFAULT_PROJECT, DEMO_PROJECT


def add_data() -> None:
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
    try:
        project = workspace.open_paths(_paths(), state["add-project"].strip() or _project())
        workspace.ingest(project)
    except (InputError, StoreError) as error:
        state["add-failure"] = str(error)
    else:
        state["project"] = project.name


def _paths() -> Sequence[Path]:
    typed = st.session_state["add-path"].strip().strip("\"'")
    if typed and not absolute(typed).exists():
        raise InputError(f"{absolute(typed)}: there is no such file or folder.")
    paths = [absolute(typed)] if typed else []
    for upload in st.session_state["add-files"]:
        paths.append(keep_upload(data_folder() / "uploads", upload.name, upload.getvalue()))
    if not paths:
        raise InputError("Type a path or choose a file first.")
    return paths
