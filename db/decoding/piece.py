"""What a decoder returns, so that a growing file is read only once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from db.decoding.table import Table, concatenate


@dataclass(frozen=True)
class Cursor:
    """Where decoding stopped: just after the last whole record. It survives a JSON round trip."""

    syntax: str
    offset: int = 0
    #: The number of the next line or record.
    line: int = 1
    #: What the decoder learned from the start of the file.
    layout: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Piece:
    #: The records that more bytes cannot change.
    table: Table
    #: None if the file must be decoded from its start next time.
    cursor: Cursor | None = None
    #: What follows the cursor, read as if the file ended there.
    tail: Table | None = None

    def whole(self) -> Table:
        return self.table if self.tail is None else concatenate([self.table, self.tail])


class StartAgain(Exception):
    """New bytes change how the earlier ones must be read."""
