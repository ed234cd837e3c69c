"""An arena's ballot box: a posted stream of votes, and the links that let colleagues add to it."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, Engine, select

from arena.people.ballots import Matchup
from db.decoding.json_text import from_records
from db.decoding.table import Table
from db.errors import NotFound
from db.ingest.editing import attach_sheet
from db.ingest.posted import POSTED
from db.readers.battles.votes import VOTES
from db.store.connect import reading, writing
from db.store.files import Change, FileRecord, apply, find_file, load_table
from db.store.projects import ProjectRecord
from db.store.schema import files, projects

#: How the path of every ballot box begins.
BOXES = f"{POSTED}votes/"
_VOTING = "voting"


@dataclass(frozen=True)
class Link:
    """Its token is never stored."""

    hash: str
    label: str
    made: float


def box_path(source_id: str) -> str:
    return f"{BOXES}{source_id}.jsonl"


def open_box(
    store: Engine, project: ProjectRecord, path: str, name: str, homes: Sequence[str]
) -> FileRecord:
    """For the sources at `homes`. It has a format, and so is a dataset, only with votes in it."""
    with writing(store, lock=project.id) as connection:
        if record := find_file(connection, project.id, path):
            return record
        attach_sheet(connection, project, homes, path)
        mapping = {_VOTING: {"secret": secrets.token_hex(16), "links": []}}
        new = FileRecord(project.id, path, label=name, mapping=mapping, progress={"records": 0})
        return apply(connection, Change(new)) or new


def secret_of(box: FileRecord) -> str:
    """With it, every replica can tell whose answers a rater was shown, and no rater can."""
    return str(box.kept(_VOTING)["secret"])


@contextmanager
def _changing(store: Engine, box: FileRecord) -> Iterator[tuple[Connection, FileRecord]]:
    with writing(store, lock=box.project_id) as connection:
        record = find_file(connection, box.project_id, box.path)
        if record is None:
            raise NotFound("These votes were removed from the project.")
        yield connection, record


def cast(store: Engine, box: FileRecord, votes: Sequence[Mapping[str, str]]) -> int:
    """Store the votes, but for any on a battle that its rater has voted on. Returns how many."""
    with _changing(store, box) as (connection, record):
        stored = _voted(load_table(connection, record)) if record.format else []
        sent = _table(record, votes)
        known, rows = set(stored), []
        for row, key in enumerate(_voted(sent)):
            if key not in known:
                known.add(key)
                rows.append(row)
        if rows:
            new = _table(record, [votes[row] for row in rows])
            new = replace(new, lines=new.lines + len(stored))
            apply(connection, Change(_holding(record, len(stored) + len(rows)), new))
        return len(rows)


def take_back(store: Engine, box: FileRecord, rater: str, matchup: Matchup) -> None:
    with _changing(store, box) as (connection, record):
        if not record.format:
            return
        table = load_table(connection, record)
        keep = np.array([key != (rater.casefold(), matchup) for key in _voted(table)])
        if not keep.all():
            kept = table.rows(keep)
            kept = replace(kept, lines=table.lines[: len(kept)])
            apply(connection, Change(_holding(record, len(kept)), kept, from_top=True))


def _table(box: FileRecord, votes: Sequence[Mapping[str, str]]) -> Table:
    return from_records(Path(box.path), votes, {"syntax": "posted"})


def _voted(table: Table) -> list[tuple[str, Matchup]]:
    names = ("rater", "left", "right", "question_id", "turn")
    columns = [table.text(name).to_pylist() for name in names] if len(table) else []
    return [
        (rater.casefold(), Matchup(min(left, right), max(left, right), prompt, turn))
        for rater, left, right, prompt, turn in zip(*columns, strict=True)
    ]


def _holding(box: FileRecord, count: int) -> FileRecord:
    box = replace(box, progress={"records": count}, modified=time.time())
    if count:
        return replace(box, format=VOTES.name, home=box.path)
    return replace(box, format=None, home=None)


def links_of(box: FileRecord) -> list[Link]:
    return [Link(**link) for link in box.kept(_VOTING)["links"]]


def make_link(store: Engine, box: FileRecord, label: str) -> str:
    """Returns the link's token, which cannot be had again."""
    token = f"{box.id}-{secrets.token_hex(24)}"
    with _changing(store, box) as (connection, record):
        _save_links(connection, record, [*links_of(record), Link(_hash(token), label, time.time())])
    return token


def withdraw_link(store: Engine, _: ProjectRecord, box: FileRecord, link: Link) -> None:
    with _changing(store, box) as (connection, record):
        _save_links(connection, record, [own for own in links_of(record) if own != link])


def _save_links(connection: Connection, box: FileRecord, links: Sequence[Link]) -> None:
    voting = {"secret": secret_of(box), "links": [asdict(link) for link in links]}
    apply(connection, Change(box.keeping(_VOTING, voting)))


def box_of_link(store: Engine, token: str) -> tuple[str, str] | None:
    """The project's name and the box's path. It asks the store, so a withdrawal acts at once."""
    number = token.partition("-")[0]
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        return None
    query = select(projects.c.name, files.c.path, files.c.mapping).join_from(files, projects)
    with reading(store) as connection:
        row = connection.execute(query.where(files.c.id == int(number))).first()
    links = (row.mapping or {}).get(_VOTING, {}).get("links", ()) if row else ()
    if row and any(hmac.compare_digest(link["hash"], _hash(token)) for link in links):
        return row.name, row.path
    return None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
