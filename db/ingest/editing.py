"""A user's changes to what a project holds: names, settings and removal. No file is touched."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, delete

from arena.ranking.leaderboard import ModelInfo
from db.errors import InputError, NotFound
from db.ingest.changes import recognised
from db.ingest.posted import has_no_file
from db.readers.battles.blind_sheet import BLIND_SHEET
from db.readers.dataset import UPLOADED, Dataset
from db.readers.registry import format_named
from db.store.connect import writing
from db.store.files import Change, FileRecord, apply, files_at, list_files, load_table
from db.store.projects import ProjectRecord, touch
from db.store.schema import batches, chunks, derived, files
from db.store.statements import SAID, statement

#: The key of a mapping that holds `ArenaSettings`.
_SETTINGS = "arena"
#: The key that holds the names that a user gave to models, by those in the file.
_MODEL_NAMES = "model_names"
#: The key that marks an upload of which nobody has said whether it replaces an older one.
_UNDECIDED = "undecided"


@dataclass(frozen=True)
class ArenaSettings:
    """What is stored for an arena: patterns for the judges who are `people`, and its `models`.

    `sheets` are the paths of the blind sheets that were uploaded to it, and of its ballot box.
    """

    people: tuple[str, ...] = ()
    models: tuple[ModelInfo, ...] = ()
    sheets: tuple[str, ...] = ()

    @classmethod
    def of(cls, mapping: Mapping[str, Any] | None) -> "ArenaSettings":
        kept = (mapping or {}).get(_SETTINGS, {})
        return cls(
            tuple(kept.get("people", ())),
            tuple(ModelInfo(**m) for m in kept.get("models", ())),
            tuple(kept.get("sheets", ())),
        )


def set_arena(store: Engine, project: ProjectRecord, home: str, changes: Mapping[str, Any]) -> None:
    """Change some fields of an arena's `ArenaSettings`, which each of its files keeps."""
    with editing(store, project, home) as (connection, records):
        _save_settings(connection, records, replace(_settings_of(records), **changes))


def add_sheet(store: Engine, project: ProjectRecord, homes: Sequence[str], path: str) -> None:
    """Have the blind sheet at `path` count in the arenas at `homes`, and in no others."""
    with editing(store, project, path) as (connection, (sheet, *_)):
        attach_sheet(connection, project, homes, path)
        apply(connection, Change(sheet))  # Answers that took it for another arena's are outdated.


def attach_sheet(
    connection: Connection, project: ProjectRecord, homes: Sequence[str], path: str
) -> None:
    for home in homes:
        records = files_at(connection, project.id, home)
        settings = _settings_of(records)
        sheets = tuple(dict.fromkeys([*settings.sheets, path]))
        _save_settings(connection, records, replace(settings, sheets=sheets))


def _settings_of(records: Sequence[FileRecord]) -> ArenaSettings:
    return ArenaSettings.of(next((r.mapping for r in records if r.kept(_SETTINGS)), None))


def _save_settings(
    connection: Connection, records: Sequence[FileRecord], settings: ArenaSettings
) -> None:
    kept = None if settings == ArenaSettings() else asdict(settings)
    for record in records:
        apply(connection, Change(record.keeping(_SETTINGS, kept)))


def older_uploads(store: Engine, project: ProjectRecord, path: str) -> list[str]:
    """The earlier uploads that have the file name of the one at `path`, oldest first.

    Blind sheets are none of them: every rater's has the same name.
    """
    uploads = (
        record
        for record in list_files(store, project.id)
        if record.path.startswith(UPLOADED) and record.format != BLIND_SHEET.name
    )
    same = sorted((r.id, r.path) for r in uploads if Path(r.path).name == Path(path).name)
    paths = [own for _, own in same]
    return paths[: paths.index(path)] if path in paths else []


def set_undecided(store: Engine, project: ProjectRecord, path: str, is_undecided: bool) -> None:
    """Keep in the store whether an upload waits for the answer to "replace or keep?"."""
    with editing(store, project, path) as (connection, (record, *_)):
        apply(connection, Change(record.keeping(_UNDECIDED, is_undecided)))


def undecided_uploads(records: Sequence[FileRecord]) -> list[str]:
    """Those that wait for an answer, and still have an older namesake."""
    uploads = [record for record in records if record.path.startswith(UPLOADED)]
    return [
        record.path
        for record in uploads
        if record.kept(_UNDECIDED)
        and any(o.id < record.id and Path(o.path).name == Path(record.path).name for o in uploads)
    ]


def replace_uploads(store: Engine, project: ProjectRecord, path: str) -> None:
    """Delete the earlier uploads of the same file name. The last one's name and settings stay.

    So does what was said of its columns, if the new file can be read that way.
    """
    older = older_uploads(store, project, path)
    with editing(store, project, path) as (connection, (new, *_)):
        records = [record for own in older for record in files_at(connection, project.id, own)]
        for record in records:
            empty(connection, record)
            forget(connection, project, record.path)
        for last in records[-1:]:
            new = replace(new, alias=new.alias or last.alias)
            if last.mapping and not statement(new, SAID):
                new = _inheriting(connection, new, last)
            apply(connection, Change(new))


def _inheriting(connection: Connection, new: FileRecord, old: FileRecord) -> FileRecord:
    mapped = replace(new, mapping=old.mapping)
    table = load_table(connection, mapped)
    mapped = recognised(mapped, table)
    with suppress(InputError):
        if mapped.format:
            Dataset(format_named(mapped.format), table.path, "", (table,)).read()
            return mapped
    # A model that was hidden stays hidden, whatever the columns.
    return replace(new, mapping=None).keeping(_SETTINGS, old.kept(_SETTINGS))


def rename(store: Engine, project: ProjectRecord, home: str, name: str) -> None:
    """An empty name goes back to the file's own."""
    with editing(store, project, home) as (connection, records):
        for record in records:
            apply(connection, Change(replace(record, alias=" ".join(name.split()) or None)))


def rename_models(
    store: Engine, project: ProjectRecord, names: Mapping[tuple[str, str], str]
) -> None:
    """`names` are by a source's home and what it calls a model. An empty one goes back to that."""
    with editing(store, project, *{home for home, _ in names}) as (connection, records):
        kept = model_names(records) | dict(names)
        for record in records:
            own = {
                model: name for (home, model), name in kept.items() if name and home == record.home
            }
            apply(connection, Change(record.keeping(_MODEL_NAMES, own)))


def model_names(records: Sequence[FileRecord]) -> dict[tuple[str, str], str]:
    """What `rename_models` has stored."""
    return {
        (str(record.home), model): name
        for record in records
        for model, name in record.kept(_MODEL_NAMES).items()
    }


def remove(store: Engine, project: ProjectRecord, home: str) -> None:
    """Delete what was read. A file on disk leaves a mark, so that it is not read again."""
    with editing(store, project, home) as (connection, records):
        for record in records:
            empty(connection, record)
            if has_no_file(record):
                forget(connection, project, record.path)
            else:
                mark = FileRecord(project.id, record.path, record.id, record.revision, home=home)
                apply(connection, Change(replace(mark, removed=True)))


def restore(store: Engine, project: ProjectRecord, home: str) -> None:
    """Have the files that were removed read again."""
    with editing(store, project, home) as (connection, records):
        for record in records:
            if record.removed:
                forget(connection, project, record.path)


def empty(connection: Connection, record: FileRecord) -> None:
    for table in (chunks, derived):
        connection.execute(delete(table).where(table.c.file_id == record.id))


def forget(connection: Connection, project: ProjectRecord, path: str) -> None:
    """Delete a file's record, and with it all that was read from the file."""
    connection.execute(delete(files).filter_by(project_id=project.id, path=path))
    if path.startswith(UPLOADED):  # Or the same upload would be taken for a repeat.
        key = Path(path).parts[0]
        connection.execute(delete(batches).filter_by(project_id=project.id, key=key))
    touch(connection, project.id)


@contextmanager
def editing(
    store: Engine, project: ProjectRecord, *homes: str
) -> Iterator[tuple[Connection, list[FileRecord]]]:
    """One transaction, and the files of the sources at `homes`."""
    with writing(store, lock=project.id) as connection:
        records = []
        for home in homes:
            own = files_at(connection, project.id, home)
            if not own:
                raise NotFound(f"{home} is not among the files of the project {project.name}.")
            records += own
        yield connection, records
