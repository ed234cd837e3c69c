"""What the Data page changes: paths, uploads, and an arena's settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st
from sqlalchemy import Engine

from arena.battles.log import Battles
from arena.ranking.leaderboard import ModelInfo
from db.decoding.decode import decode
from db.decoding.disk import SQLITE_MAGIC
from db.decoding.table import Table
from db.errors import InputError, StoreError
from db.ingest.editing import (
    add_sheet,
    older_uploads,
    replace_uploads,
    set_arena,
    set_undecided,
)
from db.ingest.posted import Batch, keep_database, overwrite, upload
from db.readers.battles.blind_sheet import BLIND_SHEET
from db.readers.dataset import UPLOADED, Dataset
from db.readers.files import absolute
from db.readers.registry import claim
from db.readers.run_tables import CHECKPOINT_TABLE
from db.remote.address import address_of, is_address
from db.remote.mirror import fetched
from db.store.files import list_files
from db.store.projects import ProjectRecord, follow
from rl_core.wording import capped
from rlboard.engine.settings import data_folder
from rlboard.engine.workspace import DEFAULT_PROJECT, DEMO_PROJECT
from rlboard.kinds.arena.booth import Booth
from rlboard.kinds.arena.logs import has_models_of, stored_settings
from rlboard.kinds.arena.questions import ArenaNames
from rlboard.kinds.project.inventory import Inventory, ListFiles, UndecidedUploads
from rlboard.render.text import plain
from rlboard.shell.choices import choose
from rlboard.shell.host import current
from rlboard.shell.viewer import ask, viewer


def add_data() -> None:
    if not viewer().can_edit:
        st.caption("Data can be added in Direct mode, by those signed in with the full token.")
        return
    with st.form("add", clear_on_submit=True):
        hint = None if current().is_shared else "Or an s3:// or sftp:// address"
        place = "A file or folder on the machine that runs rlboard"
        st.text_input(place, key="add-path", placeholder=hint)
        st.file_uploader("Or upload files", accept_multiple_files=True, key="add-files")
        usual = current().workspace.labels().get(_project(), _project())
        hint = "Type the name of a project, or a new name to start one."
        st.text_input("Add to", key="add-project", placeholder=usual, help=hint)
        st.form_submit_button("Add", type="primary", on_click=_add)


@dataclass
class _Added:
    """What the last click on Add did, which is said until the next one."""

    project: str
    paths: list[str] = field(default_factory=list)
    #: About uploads that the project already had.
    repeats: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def say_what_was_added(inventory: Inventory) -> None:
    added: _Added | None = st.session_state.get("added")
    if added is None or added.project != viewer().project:
        return
    if added.failures:
        st.error(plain(" ".join(added.failures)))
    present = {file.path for file in ask(ListFiles()) if not file.removed}
    paths = [path for path in added.paths if path in present or not path.startswith(UPLOADED)]
    said = [*map(inventory.outcome, paths), *added.repeats]
    if said:
        st.info("  \n".join(map(plain, capped(said, 10))))


def _project() -> str:
    return DEFAULT_PROJECT if viewer().project == DEMO_PROJECT else viewer().project


def _name_of(typed: str) -> str:
    """The sidebar shows a project's label, so that is what people type."""
    return next((n for n, label in current().workspace.labels().items() if label == typed), typed)


def _add() -> None:
    state, workspace = st.session_state, current().workspace
    typed, uploads = state["add-path"].strip().strip("\"'"), state["add-files"]
    name = _name_of(state["add-project"].strip()) or _project()
    added = state["added"] = _Added(viewer().project)
    unclear: list[str] = []
    try:
        if not (typed or uploads):
            raise InputError("Type a path or choose a file first.")
        paths = [_allowed(typed)] if typed else []
        project = workspace.open_paths(paths, name)
        added.paths += map(str, paths)
        for sent in uploads:
            try:
                table = _upload(project, sent.name, sent.getvalue(), added)
                unclear += [str(table.path)] if table and _needs_columns(table) else []
            except InputError as error:
                added.failures.append(str(error))
        workspace.ingest(project)
        workspace.source(project.name).forget()
        choose("project", project.name)
        added.project = project.name
        if unclear:
            choose("inspected", unclear[0])
            state["unclear"] = unclear[0]
    except (ValueError, StoreError) as error:
        added.failures.append(str(error))


def _allowed(typed: str) -> Path:
    if current().is_shared and (is_address(typed) or address_of(absolute(typed))):
        raise InputError("This shared server reads only the addresses that it was started with.")
    path = fetched(typed)
    # Before looking for it, so that a viewer cannot learn what exists elsewhere.
    if not current().may_read(path):
        raise InputError(f"{path}: it lies outside the paths that this shared server was given.")
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return path


def _upload(project: ProjectRecord, name: str, data: bytes, added: _Added) -> Table | None:
    """What was decoded, or None for a database."""
    store = current().workspace.store
    if data.startswith(SQLITE_MAGIC):
        kept = keep_database(data_folder() / "uploads", name, data)
        follow(store, project, [kept])
        added.paths.append(str(kept))
        return None
    before = {record.path for record in list_files(store, project.id)}
    table = upload(store, project, name, data, current().workspace.conventions)
    path = str(table.path)
    if path in before:
        added.repeats.append(f"{name} is already here as {table.path.name}, and counts once.")
        return table
    added.paths.append(path)
    if older_uploads(store, project, path):
        set_undecided(store, project, path, True)
    return table


def _needs_columns(table: Table) -> bool:
    """Whether a table does not show what it is, or cannot be read unaided."""
    format = claim(table)
    try:
        if format and format.is_general:
            Dataset(format, table.path, "", (table,)).read()
    except InputError:
        return True
    return format is None


def offer_replacing() -> int:
    """Ask about each upload that has the file name of an earlier one. Returns how many do."""
    waiting = ask(UndecidedUploads()) if can_edit() else ()
    for path in waiting:
        st.warning(
            f"{plain(Path(path).name)} was uploaded before, with other contents. If this is a "
            "newer version, replace the older, which deletes it. Keeping both may count "
            "rows twice."
        )
        with st.container(horizontal=True):
            if st.button("Replace the older", f"replace {path}", type="primary"):
                edit(replace_uploads, path)
            if st.button("Keep both", f"keep {path}"):
                edit(set_undecided, path, False)
    return len(waiting)


def add_votes(arenas: Sequence[str], is_own_log: bool = True) -> None:
    """For the Arena page: upload a blind sheet that is filled in, and keep it with its arena.

    Where the arena has no log of its own, the votes go into its ballot box.
    """
    # A new key empties the field for the next rater's sheet, which has the same name.
    key = f"filled-sheet {st.session_state.setdefault('sheets added', 0)}"
    sent = st.file_uploader("A blind sheet that is filled in", key=key)
    if sent and st.button("Add these votes", type="primary"):
        edit(_upload_sheet if is_own_log else _cast_sheet, arenas, sent.name, sent.getvalue())


def _read_sheet(name: str, data: bytes) -> Battles:
    table = decode(Path(name), data, current().workspace.conventions).whole()
    if not BLIND_SHEET.matches(table):
        raise InputError(f"{name}: a blind sheet needs its columns key, rater and winner.")
    votes: Battles = Dataset(BLIND_SHEET, table.path, "", (table,)).read().battles
    return votes


def _cast_sheet(
    _: Engine, project: ProjectRecord, arenas: Sequence[str], name: str, data: bytes
) -> None:
    Booth(current().workspace, project.name, arenas[0]).add_sheet(name, _read_sheet(name, data))
    st.session_state["sheets added"] += 1


def _upload_sheet(
    store: Engine, project: ProjectRecord, arenas: Sequence[str], name: str, data: bytes
) -> None:
    workspace, votes = current().workspace, _read_sheet(name, data)
    snapshot = workspace.snapshot(project.name)
    owners = [arena for arena in arenas if has_models_of(snapshot, arena, votes)]
    if not owners:
        raise InputError(f"{name}: its battles are between models that this arena does not have.")
    path = str(upload(store, project, name, data, workspace.conventions).path)
    add_sheet(store, project, [snapshot.entry("battles", arena).home for arena in owners], path)
    st.session_state["sheets added"] += 1


def save_arena(arenas: Sequence[str], **changes: object) -> None:
    """Store some fields of `ArenaSettings` for each of these arenas."""
    homes = ask(ArenaNames())

    def save(store: Engine, project: ProjectRecord) -> None:
        for name in arenas:
            set_arena(store, project, homes[name], changes)

    edit(save)


def stored_models(arenas: Sequence[str]) -> tuple[ModelInfo, ...]:
    """For an editor: the table of models with the hidden ones, which no question gives."""
    return stored_settings(current().workspace.snapshot(viewer().project), arenas).models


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
