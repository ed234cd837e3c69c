"""Database addresses as people write them."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from db.errors import InputError

_MEANT_AS_URL = re.compile(r"\bpassword\s*=|^postgres[\w+]*:", re.IGNORECASE)
# The address is left out because it may hold a password.
_UNREADABLE = (
    "The database URL cannot be read. Write it as sqlite:///agent.db or "
    "postgresql://user:password@host:5432/name, with any @ in the password as %40."
)


def database_url(address: str | Path) -> URL:
    """A SQLAlchemy URL, or the path of a SQLite file."""
    written = str(address)
    if "://" not in written and not _MEANT_AS_URL.search(written):
        return URL.create("sqlite", database=str(Path(address).expanduser().absolute()))
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        raise InputError(_UNREADABLE) from None
    if url.host and "@" in f"{url.host}{url.database}":
        raise InputError(_UNREADABLE)  # Part of the password would be shown as the host.
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg2")
    if backend == "sqlite":
        return url.set(drivername="sqlite")
    raise InputError(f"{shown(url)}: rlboard works with SQLite and PostgreSQL, not {backend}.")


def sqlite_path(url: URL) -> Path | None:
    in_file = url.drivername == "sqlite" and url.database not in (None, "", ":memory:")
    return Path(str(url.database)).expanduser().absolute() if in_file else None


def shown(url: URL) -> str:
    """For messages: no password, and no options, which can hold one."""
    return str(sqlite_path(url) or url.set(query={}).render_as_string(hide_password=True))
