"""Uploaded databases. SQLite can only open a file, so these alone are kept in a folder."""

import hashlib
from pathlib import Path

from db.errors import StoreError
from db.posted import safe_file_name


def keep_database(folder: Path, name: str, data: bytes) -> Path:
    home = folder / hashlib.sha256(data).hexdigest()[:16]
    if kept := next(home.glob("[!.]*"), None):
        return kept
    path = home / safe_file_name(name)
    try:
        home.mkdir(parents=True, exist_ok=True)
        (home / ".partial").write_bytes(data)
        (home / ".partial").replace(path)
    except OSError as error:
        raise StoreError(f"{name} cannot be saved in {folder} ({error.strerror}).") from None
    return path
