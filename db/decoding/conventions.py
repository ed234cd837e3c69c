"""Bytes to text, and what the user says about files that can be read in two ways."""

import codecs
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
    """They are given to what decodes a file, and its table carries them to the readers.

    A file's own evidence wins over them.
    """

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


#: With every encoding to choose from, a few accents are too little evidence.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5hkscs"),
)


def is_utf8(data: bytes) -> bool:
    """A character cut short at the very end is allowed: it is still being written."""
    if data.isascii():
        return True
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return False
    return True


def encoding_of(data: bytes) -> str | None:
    """None if the bytes are no text."""
    import chardet

    guesses = chardet.detect_all(data, True, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    # One accent is as good a Cyrillic letter, and such ties go to the commoner encoding.
    found = max(
        guesses, key=lambda guess: (guess["confidence"], guess["encoding"] == "Windows-1252")
    )
    return found["encoding"] and found["encoding"].lower()


def to_utf8(path: Path, data: bytes, stated: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """The text as UTF-8, which is `data` itself if it was so already, and what was assumed.

    The `stated` encoding is for text that is not Unicode.
    """
    # A growing log can end in half a character, which chardet would take for another encoding.
    # The zero bytes of UTF-16 are valid UTF-8 too.
    if is_utf8(data) and b"\0" not in data[:100]:
        return data, ()
    found = encoding_of(data)
    is_unicode = bool(found and found.startswith("utf"))
    if not (encoding := found if is_unicode else stated or found):
        raise InputError(f"{path}: it is a binary file of a kind that rlboard does not read.")
    text = data.decode(encoding, "replace").encode(errors="replace")
    note = f"it is not UTF-8, and was read as {encoding}. If names look wrong, give --encoding."
    return text, () if is_unicode or stated else (note,)
