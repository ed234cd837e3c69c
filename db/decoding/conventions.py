"""What the user says about files that can be read in two ways. A file's own evidence wins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from db.errors import InputError

Decimal = Literal["point", "comma"]


@dataclass(frozen=True)
class Conventions:
    decimal: Decimal | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        try:
            b"a\xe9".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(
                f"{self.encoding!r} is not a known encoding. Some are cp1250, cp1251 and shift_jis."
            ) from None


# One for the process, since a server reads in many threads.
_stated = Conventions()


def stated() -> Conventions:
    return _stated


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
