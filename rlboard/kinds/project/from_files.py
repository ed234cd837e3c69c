"""A report on files and folders, with no server, through a store that is thrown away."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from db.decoding.conventions import Conventions
from db.errors import InputError
from db.ingest.editing import map_battles
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BATTLE_TABLE
from db.store.engine import open_store
from db.store.files import FileRecord
from rlboard.engine.project import Project
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.inventory import is_table

_PROJECT = "report"


@contextmanager
def opened(roots: Sequence[Path], columns: Columns, conventions: Conventions) -> Iterator[Project]:
    """The files as the dashboard would see them, so that both give the same report."""
    with tempfile.TemporaryDirectory(prefix="rlboard-report-") as folder:
        store = open_store(str(Path(folder, "store.db")))
        try:
            workspace = Workspace(store, 0, lambda _: None, conventions=conventions)
            project = workspace.open_paths(roots, _PROJECT)
            workspace.ingest(project)
            if columns != Columns():
                for file in _battle_files(workspace.snapshot(_PROJECT), columns):
                    map_battles(store, project, file.path, columns)
            yield workspace.snapshot(_PROJECT)
        finally:
            store.dispose()


def _battle_files(data: Project, columns: Columns) -> list[FileRecord]:
    """Those that the flags are meant for. A folder may also hold runs, which they are not."""
    named = [*filter(None, (columns.a, columns.b, columns.winner)), *(columns.scores or ())]
    tables = list(filter(is_table, data.files()))

    def is_meant(file: FileRecord) -> bool:
        return all(map(data.table(file).find, named)) if named else file.format == BATTLE_TABLE.name

    meant = list(filter(is_meant, tables))
    if meant or len(tables) == 1:  # With one file, the reader's error says what it lacks.
        return meant or tables
    wanted = f"the columns {', '.join(named)}" if named else "battles, for the verdicts given"
    raise InputError(f"None of the files is a table with {wanted}.")
