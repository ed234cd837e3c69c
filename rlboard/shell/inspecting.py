"""Look at one source, and map its columns, rename it or remove it."""

import streamlit as st

from db.ingest.editing import remove, rename, restore
from rlboard.questions.files import FileInfo, ListFiles, PreviewFile
from rlboard.shell.blocks import caption, table
from rlboard.shell.choices import Gone, pick_optional
from rlboard.shell.mapping import BATTLES, CALLS, RUN, can_edit, edit, pick_columns
from rlboard.shell.viewer import ask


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
        if file.can_map:
            with st.expander("Map its columns"):
                holds = st.selectbox("It holds", [BATTLES, RUN, CALLS])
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
