"""Database addresses as people write them."""

from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from db.errors import InputError


def database_url(address: str | Path) -> URL:
    """A SQLAlchemy URL, or the path of a SQLite file."""
    if "://" not in str(address):
        return URL.create("sqlite", database=str(Path(address).expanduser().absolute()))
    try:
        url = make_url(str(address))
    except (ArgumentError, ValueError):
        # The address is left out because it may hold a password.
        raise InputError(
            "The database URL cannot be read. Write it as sqlite:///agent.db or "
            "postgresql://user:password@host:5432/name."
        ) from None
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
