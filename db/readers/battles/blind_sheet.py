"""A sheet of answers for people to judge without knowing whose they are, and reading it back.

Each row's `key` holds the two models and the prompt's id, so the sheet needs no other file and its
rows can be sorted or shared out. The key hides them from a reader's eye. It is not encryption.
"""

import base64
import hashlib
import json
import zlib
from dataclasses import astuple, dataclass, replace

import numpy as np
import pyarrow as pa

from arena.people.panel import FROM_SHEET
from db.decoding.table import Table
from db.errors import InputError
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BattleLog, read_battle_table
from db.readers.dataset import Dataset, Format

_MARK, _SALT_BYTES, _LONGEST = "k1", 4, 1_000_000
_SHOWN = ("prompt", "left_answer", "right_answer", "winner")


@dataclass(frozen=True)
class Hidden:
    """What a row does not show. A field that the log lacks is empty."""

    left: str
    right: str
    question_id: str
    turn: str
    category: str


def key_of(hidden: Hidden, salt: bytes) -> str:
    """Its length is the same whichever model is on the left."""
    left, right, *rest = astuple(hidden)
    packed = zlib.compress(json.dumps([*sorted((left, right)), *rest]).encode())
    salt = hashlib.shake_128(salt).digest(_SALT_BYTES)
    masked = _masked((b"<<" if left < right else b">>") + packed, salt)
    return _MARK + base64.b32encode(salt + masked).decode().rstrip("=").lower()


def _opened(key: str) -> Hidden | None:
    text = key.removeprefix(_MARK)
    try:
        raw = base64.b32decode(text + "=" * (-len(text) % 8), casefold=True)
        plain, unpacker = _masked(raw[_SALT_BYTES:], raw[:_SALT_BYTES]), zlib.decompressobj()
        low, high, *rest = map(str, json.loads(unpacker.decompress(plain[2:], _LONGEST)))
        sides = {b"<<": (low, high), b">>": (high, low)}[plain[:2]]
        return Hidden(*sides, *rest) if unpacker.eof else None
    except (ValueError, TypeError, KeyError, RecursionError, zlib.error):
        return None


def _masked(data: bytes, salt: bytes) -> bytes:
    mask = hashlib.shake_128(salt).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


def matches(table: Table) -> bool:
    if not all(map(table.find, ("key", "rater", "winner"))):
        return False
    first = replace(table, cells=table.cells.slice(0, 20)).text(table.require("key"))
    return any(map(_opened, first.to_pylist()))


def read(dataset: Dataset, chosen: Columns | None = None) -> BattleLog:
    """The layout is rlboard's own, so `chosen`, which is for the log beside it, does not apply."""
    (table,) = dataset.tables
    if not any(table.text(table.require("winner")).to_pylist()):
        raise InputError(
            f"{table.path}: it is not filled in. Under winner, write left, right or tie."
        )
    opened = [_opened(key) for key in table.text(table.require("key")).to_pylist()]
    lost = [table.problem(row, "its key was changed") for row, h in enumerate(opened) if not h]
    rows = np.array([row for row, hidden in enumerate(opened) if hidden], np.intp)
    raters = table.text(table.require("rater")).take(rows).to_pylist()
    kept = table.select({own: name for name in _SHOWN if (own := table.find(name))}, rows)
    cells = kept.cells.append_column(
        "judge", pa.array([(rater or "unnamed") + FROM_SHEET for rater in raters], pa.string())
    )
    for name in Hidden.__dataclass_fields__:
        if any(values := [getattr(hidden, name) for hidden in opened if hidden]):
            cells = cells.append_column(name, pa.array(values))
    flat = replace(kept, cells=cells, skipped=(*table.skipped, *lost))
    return read_battle_table(replace(dataset, tables=(flat,)), Columns("left", "right", "winner"))


BLIND_SHEET = Format("blind sheet", "battles", matches, read)
