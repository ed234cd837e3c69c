"""Addresses such as `s3://bucket/runs`, and where their copies are kept.

A copy's path spells its address without the credentials. So the store holds none, and the address
can be shown wherever the path would be.
"""

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from platformdirs import user_cache_path

from db.errors import InputError

# `Path` makes one slash of two. A single letter is a drive.
_SCHEME = r"(?P<scheme>[a-z][a-z0-9]+)://?"
_ADDRESS = re.compile(rf"{_SCHEME}(?:(?P<user>[^/]*)@)?(?P<host>[^/?]*)(?P<path>.*)", re.I | re.S)
_CHAINED = re.compile(r"([a-z][a-z0-9]+::|[a-z][a-z0-9]+:/.*::)[a-z][a-z0-9]+:/", re.I)
_HOST = re.compile(r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])?(:\d+)?")
_DATABASE = re.compile(r"(sqlite|postgres|mysql|mariadb|mssql|oracle)[\w+]*:", re.I)
_LOCAL = re.compile(r"(file|local):/+(?=/)|(file|local):(?=/)", re.I)
_COPIES = "remote"
_NO_HOST = "_"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    #: From its first slash on, or empty.
    path: str
    #: What stood before the `@`, and from the `?` on. These are only ever in memory.
    user: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def copy(self) -> Path:
        host = quote(self.host, safe="") or _NO_HOST
        return copies_folder().joinpath(self.scheme, host, *self.path.split("/"))

    @property
    def with_credentials(self) -> str:
        login = f"{self.user}@" if self.user else ""
        return f"{self.scheme}://{login}{self.host}{self.path}{self.query}"

    def hiding_credentials(self, text: str) -> str:
        if self.user:
            text = text.replace(f"{self.user}@", "")
        return text.replace(self.query, "") if self.query else text


def copies_folder() -> Path:
    return user_cache_path("rlboard", appauthor=False) / _COPIES


def is_address(given: str | os.PathLike[str]) -> bool:
    """Whether it names a place on another machine. A database's URL and a `file://` are none."""
    text = os.fspath(given)
    if _CHAINED.match(text):
        return True
    return bool(_ADDRESS.match(text)) and not (_DATABASE.match(text) or _LOCAL.match(text))


def parse(given: str | os.PathLike[str]) -> Address:
    """Its errors do not quote the address, in which a password could then not be found."""
    text = os.fspath(given)
    found = _ADDRESS.match(text)
    if found is None or _CHAINED.match(text):
        raise InputError("Addresses that are chained with :: are not read. Give the last alone.")
    scheme, path = found["scheme"].lower(), found["path"]
    if not _HOST.fullmatch(found["host"]):
        raise InputError(
            f"The {scheme}:// address has no valid host. In a password, write / as %2F."
        )
    # Elsewhere a question mark stands for any letter, unless a setting follows it.
    query = re.search(r"\?.*" if scheme.startswith("http") else r"\?[^/=]+=.*", path, re.S)
    path = path[: query.start()] if query else path
    path = posixpath.normpath("/" + path.replace(os.sep, "/").lstrip("/")).rstrip("/")
    return Address(scheme, found["host"], path, found["user"] or "", query[0] if query else "")


def local_path(given: str | os.PathLike[str]) -> Path:
    """The path itself, or where the copy of an address is kept. Nothing is fetched."""
    if is_address(given):
        return parse(given).copy
    text = os.fspath(given)
    local = _LOCAL.match(text)
    return Path(unquote(text[local.end() :]) if local else text)


def address_of(copy: Path) -> Address | None:
    """That which a path is the copy of."""
    parts = copy.relative_to(copies_folder()).parts if copy.is_relative_to(copies_folder()) else ()
    if len(parts) < 2:
        return None
    scheme, host, *names = parts
    return Address(scheme, _host(host), "".join(f"/{name}" for name in names))


def with_addresses(text: str) -> str:
    """The text, with its address in place of each copy's path."""
    if _COPIES not in text:  # Every label of a page passes here, and finding the folder is slow.
        return text
    folder = f"{copies_folder()}{os.sep}"
    copy = rf"{re.escape(folder)}(\w+)[/\\]([\w.%-]+)"
    return re.sub(copy, lambda found: f"{found[1]}://{_host(found[2])}", text)


def refuse_to_write(*paths: Path | None) -> None:
    for path in paths:
        if path is not None and is_address(path):
            raise InputError(f"{parse(path)}: rlboard only reads addresses, and writes to none.")


def _host(folder: str) -> str:
    return "" if folder == _NO_HOST else unquote(folder)
