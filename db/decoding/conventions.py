"""What the user says about files that can be read in two ways. A file's own evidence wins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from db.errors import InputError

Decimal = Literal["point", "comma"]


@dataclass(frozen=True)
class Conventions:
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


# One for the process, since a server reads in many threads.
_stated = Conventions()
_for_one_file: ContextVar[Conventions | None] = ContextVar("conventions", default=None)

#: An encoding and a sheet. Unlike the rest, these are applied before a file is stored.
Decoding = Sequence[str | None]


def stated() -> Conventions:
    return _for_one_file.get() or _stated


def decoding_of(path: Path, before: Decoding) -> list[str | None]:
    """What is stated for a stored file now, or else what was when it was last read."""
    meant = not _stated.within or any(map(path.is_relative_to, _stated.within))
    now = (_stated.encoding, _stated.sheet) if meant else (None, None)
    return [new or old for new, old in zip(now, before, strict=True)]


@contextmanager
def decoding_as(decoding: Decoding) -> Iterator[None]:
    """In this thread alone."""
    token = _for_one_file.set(replace(_stated, encoding=decoding[0], sheet=decoding[1]))
    try:
        yield
    finally:
        _for_one_file.reset(token)


def state(conventions: Conventions) -> None:
    global _stated
    _stated = conventions


@contextmanager
def stating(conventions: Conventions) -> Iterator[None]:
    before = stated()
    state(conventions)
    try:
        yield
    finally:
        state(before)
