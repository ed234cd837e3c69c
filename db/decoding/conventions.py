"""What the user says about files that can be read in two ways. A file's own evidence wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from db.errors import InputError

Decimal = Literal["point", "comma"]

#: An encoding and a sheet. Unlike the rest, these are applied before a file is stored.
Decoding = Sequence[str | None]


@dataclass(frozen=True)
class Conventions:
    """They are given to what decodes a file, and its table carries them to the readers."""

    decimal: Decimal | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: The files and folders that the encoding and the sheet are meant for, if not all in a store.
    within: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        try:
            b"a\xe9".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(
                f"{self.encoding!r} is not a known encoding. Some are cp1250, cp1251 and shift_jis."
            ) from None

    @property
    def decoding(self) -> list[str | None]:
        return [self.encoding, self.sheet]

    def for_stored(self, path: Path, before: Decoding) -> "Conventions":
        """The encoding and sheet stated for a file now, or else when it was last read."""
        meant = not self.within or any(map(path.is_relative_to, self.within))
        encoding, sheet = self.decoding if meant else (None, None)
        return Conventions(encoding=encoding or before[0], sheet=sheet or before[1])


UNSTATED = Conventions()
