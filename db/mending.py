"""Read a file again whose copy in the store is damaged. The damaged chunks are kept, set aside."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import Engine

from db.connect import reading
from db.decoding.table import Table
from db.ingest import read_change
from db.store import chunks
from db.store.files import Change, FileRecord
from rl_core.wording import counted


def read_again(store: Engine, record: FileRecord, stamp: list[int], still: bool) -> Change:
    with reading(store) as connection:
        damaged = chunks.damaged_among(connection, record.id, record.first_generation)
    numbers = tuple(chunk.id for chunk in damaged)
    change = read_change(record, stamp, still, True, partial(_sound, store, numbers), afresh=True)
    if not damaged:  # Another process was quicker.
        return change
    # A log that was rotated holds only its newest generation.
    counting = range(change.record.first_generation, change.record.generation)
    if change.completed is not None:
        counting = counting[:-1]
    note = "its copy in the store was damaged, so it was read again."
    if lost := sum(chunk.records for chunk in damaged if chunk.generation in counting):
        note += f" Left out, as the file no longer has them: {counted(lost, 'earlier record')}."
    progress = {**change.record.progress, "mended": f"{note} Check the store's disk."}
    return replace(change, record=replace(change.record, progress=progress), set_aside=numbers)


def _sound(store: Engine, without: tuple[int, ...], record: FileRecord, which: range) -> Table:
    with reading(store) as connection:
        return chunks.load(connection, record.id, Path(record.path), which, without=without)
