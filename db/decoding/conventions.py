"""Bytes to text, and what the user says about files that can be read in two ways."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

from db.decoding.corrections import NO_CORRECTIONS, Corrections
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
    corrections: Corrections = NO_CORRECTIONS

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

    def is_for(self, path: Path) -> bool:
        return not self.within or any(map(path.is_relative_to, self.within))

    def stating(self, corrections: Corrections) -> "Conventions":
        return self if corrections == self.corrections else replace(self, corrections=corrections)

    def meant_for(self, roots: Sequence[Path]) -> "Conventions":
        """For a command that reads every kind. Its flags may be for only some of many files."""
        is_loose = bool(self.corrections) and not (len(roots) == 1 and roots[0].is_file())
        return self.stating(replace(self.corrections, is_loose=is_loose))

    def with_columns(self, **columns: str | None) -> "Conventions":
        return self.stating(self.corrections.with_columns(**columns))

    def for_stored(self, path: Path, before: Decoding) -> "Conventions":
        """The encoding and sheet stated for a file now, or else when it was last read."""
        encoding, sheet = self.decoding if self.is_for(path) else (None, None)
        return Conventions(encoding=encoding or before[0], sheet=sheet or before[1])


UNSTATED = Conventions()


class HowToRead(TypedDict, total=False):
    """The keywords that every function which reads files takes. They are the command's flags."""

    columns: Mapping[str, str | Sequence[str]]
    column: Mapping[str, str | Sequence[str]]
    means: Mapping[Any, str]
    records: str
    better: str | None
    encoding: str
    decimal: Decimal
    sheet: str
    day_first: bool


def conventions_of(kind: str, keywords: HowToRead) -> Conventions:
    """`kind` is what the function reads."""
    said: dict[str, Any] = dict(keywords)
    if unknown := said.keys() - HowToRead.__annotations__.keys():
        raise TypeError(f"There is no keyword {min(unknown)!r}.")
    said["columns"] = {**(said.pop("column", None) or {}), **(said.get("columns") or {})}
    saved = {key: said.pop(key, None) for key in ("decimal", "day_first", "encoding", "sheet")}
    return Conventions(**saved, corrections=Corrections.of(said, kinds=[kind]))


def several(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def filters(where: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """The keyword `where`, as each column with each of its values."""
    pairs: list[tuple[str, str]] = []
    for column, given in where.items():
        values = several(given)
        if not values:
            raise InputError(f"where gives no value for {column}, so nothing matches.")
        pairs += ((column, str(value)) for value in values)
    return tuple(pairs)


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
    note = (
        f"it is not UTF-8, and was read as {encoding}. If names look wrong, state its encoding or "
        "save it as UTF-8."
    )
    return text, () if is_unicode or stated else (note,)
