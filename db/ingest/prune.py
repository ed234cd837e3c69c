"""Work out what to remove from the store, and remove it. No file is ever touched."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Engine, delete, func, inspect, select

from db.agent.tables import executions
from db.errors import InputError
from db.ingest.editing import ArenaSettings, forget
from db.ingest.posted import has_no_file
from db.ingest.voting import BOXES
from db.readers.dataset import SETTINGS, UPLOADED, settings_of
from db.store.connect import reading, writing
from db.store.files import FileRecord
from db.store.projects import ProjectRecord, touch
from db.store.schema import batches, chunks, files, paths, projects
from rl_core.wording import listed


@dataclass(frozen=True)
class Rule:
    """With neither part, the whole project goes."""

    #: Datasets that last changed before this time go, as do idempotency keys.
    before: float | None = None
    superseded: bool = False

    @property
    def takes_all(self) -> bool:
        return self.before is None and not self.superseded


@dataclass(frozen=True)
class Stored:
    """A run, an arena or an agent, which goes whole or not at all; or a file of none."""

    name: str
    files: tuple[str, ...]
    modified: float
    records: int
    bytes: int
    #: One of its files is still there to be read.
    on_disk: bool


@dataclass(frozen=True)
class PrunePlan:
    project: str
    whole_project: bool
    datasets: tuple[Stored, ...]
    #: Old enough to go, but their files would only be read again.
    still_followed: tuple[Stored, ...]
    #: Paths that the project stops following.
    paths: tuple[str, ...]
    superseded_records: int
    superseded_bytes: int
    idempotency_keys: int

    @property
    def is_empty(self) -> bool:
        rest = self.superseded_bytes or self.idempotency_keys
        return not (self.whole_project or self.datasets or rest)


def plan(store: Engine, project: ProjectRecord, rule: Rule) -> PrunePlan:
    with reading(store) as connection:
        return _plan(connection, project, rule)


def remove(store: Engine, project: ProjectRecord, rule: Rule, shown: PrunePlan) -> PrunePlan:
    """Returns what went. By age, that is no dataset that was not shown or has changed since."""
    with writing(store, lock=project.id) as connection:
        done = _plan(connection, project, rule, only=shown.datasets)
        if rule.takes_all:
            connection.execute(delete(projects).where(projects.c.id == project.id))
            return done
        for path in (*(path for each in done.datasets for path in each.files), *done.paths):
            forget(connection, project, path)
            connection.execute(delete(paths).filter_by(project_id=project.id, path=path))
        if rule.superseded:
            old = select(chunks.c.id).join(files).where(_superseded(project))
            connection.execute(delete(chunks).where(chunks.c.id.in_(old)))
        if rule.before is not None:
            connection.execute(delete(batches).where(_old_keys(project, rule.before)))
        touch(connection, project.id)
        return done


def has_agent_tables(store: Engine) -> bool:
    with reading(store) as connection:
        return inspect(connection).has_table(executions.name)


def _plan(
    connection: Connection, project: ProjectRecord, rule: Rule, only: Sequence[Stored] | None = None
) -> PrunePlan:
    every = _datasets(connection, project)
    roots = list(connection.scalars(select(paths.c.path).where(paths.c.project_id == project.id)))
    voted_on = _voted_on(connection, project)
    if rule.takes_all:
        if votes := [each.name for each in every if each.records and _is_box(each)]:
            raise InputError(
                f"The project {project.name} holds {listed(votes)}, of which there is no other "
                "copy. Remove those on its Data page first, or prune it with --older-than."
            )
        keys = _count_keys(connection, batches.c.project_id == project.id)
        return PrunePlan(project.name, True, tuple(every), (), tuple(roots), 0, 0, keys)
    old = [each for each in every if rule.before is not None and each.modified < rule.before]
    old = [each for each in old if not _is_box(each) and voted_on.isdisjoint(each.files)]
    allowed = set(old if only is None else only)
    going = tuple(each for each in old if not each.on_disk and each in allowed)
    gone = {path for each in going for path in each.files}
    staying = {path for each in every for path in each.files} - gone
    emptied = tuple(
        root
        for root in roots
        if not os.path.lexists(root) and _holds(root, gone) and not _holds(root, staying)
    )
    kept = tuple(each for each in old if each.on_disk)
    result = PrunePlan(project.name, False, going, kept, emptied, 0, 0, 0)
    if rule.before is not None:
        keys = _count_keys(connection, _old_keys(project, rule.before))
        result = replace(result, idempotency_keys=keys)
    if rule.superseded:
        sizes = [
            size for path, size in _sizes(connection, _superseded(project)).items()
            if path not in gone
        ]  # fmt: skip
        records, size = sum(each[0] for each in sizes), sum(each[1] for each in sizes)
        result = replace(result, superseded_records=records, superseded_bytes=size)
    return result


def _is_box(stored: Stored) -> bool:
    return stored.files[0].startswith(BOXES)


def _voted_on(connection: Connection, project: ProjectRecord) -> set[str]:
    """The files of the arenas and answers that have a ballot box."""
    query = select(files.c.path, files.c.mapping).where(files.c.project_id == project.id)
    return {
        path
        for path, mapping in connection.execute(query)
        if any(sheet.startswith(BOXES) for sheet in ArenaSettings.of(mapping).sheets)
    }


def _datasets(connection: Connection, project: ProjectRecord) -> list[Stored]:
    here = files.c.project_id == project.id
    rows = connection.execute(select(files).where(here).order_by(files.c.path)).mappings()
    # A record that was never read is a folder, or a file that has yet to appear.
    records = [FileRecord(**row) for row in rows if row["modified"]]
    sizes = _sizes(connection, here)
    return [_stored(group, sizes) for group in _groups(records)]


def _groups(records: Sequence[FileRecord]) -> list[list[FileRecord]]:
    """Settings go with the run they describe. Those of several runs go with the latest."""
    settings = {Path(r.path): r for r in records if r.format == SETTINGS.name}
    groups: dict[tuple[str | None, str], list[FileRecord]] = defaultdict(list)
    for record in records:
        if record.format != SETTINGS.name:
            groups[record.format, record.home or record.path].append(record)
    for group in sorted(groups.values(), key=lambda group: -max(r.modified for r in group)):
        for beside in settings_of([Path(r.path) for r in group if r.format], settings):
            if settings.pop(Path(beside.path), None):
                group.append(beside)
    return [*groups.values(), *([record] for record in settings.values())]


def _stored(group: Sequence[FileRecord], sizes: Mapping[str, tuple[int, int]]) -> Stored:
    counts = [sizes.get(record.path, (0, 0)) for record in group]
    data = [n for (n, _), r in zip(counts, group, strict=True) if r.format != SETTINGS.name]
    return Stored(
        group[0].label or Path(group[0].path).name,
        tuple(record.path for record in group),
        max(record.modified for record in group),
        sum(data),
        sum(size for _, size in counts),
        any(not has_no_file(record) and os.path.lexists(record.path) for record in group),
    )


def _sizes(connection: Connection, which: ColumnElement[bool]) -> dict[str, tuple[int, int]]:
    totals = (func.sum(chunks.c.records), func.sum(func.length(chunks.c.data)))
    query = select(files.c.path, *totals).join_from(chunks, files).where(which)
    rows = connection.execute(query.group_by(files.c.path))
    return {path: (int(records), int(size)) for path, records, size in rows}


def _holds(root: str, found: set[str]) -> bool:
    return root in found or any(path.startswith(root + os.sep) for path in found)


def _superseded(project: ProjectRecord) -> ColumnElement[bool]:
    return (files.c.project_id == project.id) & (chunks.c.generation < files.c.first_generation)


def _old_keys(project: ProjectRecord, before: float) -> ColumnElement[bool]:
    old = (batches.c.project_id == project.id) & (batches.c.received < before)
    return old & ~batches.c.key.startswith(UPLOADED)


def _count_keys(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(batches).where(which)) or 0
