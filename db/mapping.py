"""A user's word that a table holds battles, and in which columns."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from db.errors import InputError
from db.ingest import recognised
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.dataset import Dataset
from db.store.files import Change, list_files, load_tables, save
from db.store.projects import Project


def map_battles(store: Engine, project: Project, path: str, columns: Columns | None) -> None:
    """Keep `columns` for a file, if they give any battle. None goes back to recognising it."""
    while True:  # The file may be read again between our look at it and our change.
        record = next((file for file in list_files(store, project.id) if file.path == path), None)
        if record is None:
            raise InputError(f"{path} is not in the project {project.name}.")
        tables, label = load_tables(store, [record]), BATTLE_TABLE.label(Path(path))
        if columns is None:
            record = recognised(replace(record, mapping=None), tables[0])
        else:
            Dataset(BATTLE_TABLE, Path(path), label, tables).read(columns)
            record = replace(record, format=BATTLE_TABLE.name, home=path, label=label)
            record = replace(record, mapping=asdict(columns), error=None)
        if save(store, Change(record)):
            return


def stored_columns(mapping: Mapping[str, Any] | None) -> Columns:
    given = dict(mapping or {})
    if given.get("scores"):
        given["scores"] = tuple(given["scores"])
    return Columns(**given)
