"""Store a dataset in less space, with the same records. Each changed file gets a new revision."""

from pathlib import Path

from sqlalchemy import Engine

from db.ingest.changes import extends
from db.readers.runs.trainers import progress_of
from db.store import chunks
from db.store.connect import writing
from db.store.files import Change, apply, files_at, load_table


def merge_small_chunks(store: Engine, project_id: int, home: str) -> None:
    """For a log that came a record at a time, and is now still."""
    with writing(store, lock=project_id) as connection:
        for record in files_at(connection, project_id, home):
            place = (record.id, record.generation, Path(record.path))
            if chunks.compact(connection, *place, is_still=True):
                apply(connection, Change(record))


def drop_repeated_histories(store: Engine, project_id: int, home: str) -> None:
    """Each of a Trainer's checkpoints holds the whole history so far, which the latest repeats."""
    with writing(store, lock=project_id) as connection:
        records = files_at(connection, project_id, home)
        filled = [record for record in records if chunks.count_records(connection, record.id)]
        tables = [load_table(connection, record) for record in filled] if filled[1:] else []
        latest = max(tables, key=progress_of, default=None)
        for record, table in zip(filled, tables, strict=False):
            if latest is not None and table is not latest and extends(table, latest):
                emptied = table.head(0)
                apply(connection, Change(record, emptied, from_top=True))
