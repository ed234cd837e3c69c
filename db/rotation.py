"""Tell a log that was rotated, which continues its run, from one that was rewritten."""

import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from db.decoding import delimited
from db.decoding.decode import decode
from db.decoding.dialect import Dialect
from db.decoding.disk import read_bytes
from db.decoding.piece import Cursor, Piece
from db.decoding.table import Table
from db.errors import InputError
from rl_core.curves.names import x_candidates

_MOST_SIBLINGS = 20


def continues(old: Table, new: Table, set_aside: bool) -> bool:
    """Whether the steps follow on. A log without steps continues if its old part was set aside."""
    shared = [column for column in old.columns if column in new.columns]
    for column in x_candidates(shared):
        before, after = (table.numbers(column).values for table in (old, new))
        before, after = before[np.isfinite(before)], after[np.isfinite(after)]
        if len(before) and len(after) and np.ptp(np.r_[before, after]) > 0:
            return bool(after[0] >= before[-1] and after[0] > before[0])
    return set_aside and shared == old.columns


def extends(old: Table, new: Table) -> bool:
    """Whether a file that was written anew starts with every record that it held."""
    if not 0 < len(old) <= len(new) or not set(old.columns) <= set(new.columns):
        return False
    return bool(new.cells.select(old.columns).slice(0, len(old)).equals(old.cells))


def goes_on_like(old: Table, new: Table) -> bool:
    """Whether the first record has numbers where the last had, as a new header would not."""
    counted = [name for name in old.columns if np.isfinite(old.numbers(name).values[-1:]).any()]
    present = sum(bool(new.numbers(name).present[0]) for name in counted)
    return 2 * present > len(counted)


def set_aside_part(path: Path, size: int, checksum: int) -> Table | None:
    """The file that the log was renamed or copied to, with any lines it gained at the last."""
    with suppress(OSError, InputError):
        siblings = [p for p in path.parent.iterdir() if p != path and p.name.startswith(path.stem)]
        large = [p for p in siblings if p.is_file() and p.stat().st_size >= size]
        for sibling in sorted(large, key=lambda p: -p.stat().st_mtime)[:_MOST_SIBLINGS]:
            data = read_bytes(sibling)
            if zlib.crc32(memoryview(data)[:size]) == checksum:
                return decode(path, data).whole()
    return None


def under_old_header(old: Table, data: bytes) -> Piece | None:
    """A writer whose file is emptied beneath it goes on without writing its header again."""
    if "delimiter" not in old.meta:
        return None
    dialect = Dialect(old.meta["delimiter"], old.columns, 0, [], len(old.columns))
    piece = delimited.resume(old.path, data, Cursor(delimited.SYNTAX, layout=asdict(dialect)))
    fits = piece.table.columns == old.columns and len(piece.table) > len(piece.table.skipped)
    return piece if fits else None
