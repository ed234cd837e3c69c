"""Uploaded files. They are kept in a folder, and followed like any other."""

import hashlib
import re
from pathlib import Path

from db.errors import StoreError


def keep_upload(folder: Path, name: str, data: bytes) -> Path:
    """An upload is known by its content: the same bytes under another name are the same file."""
    home = folder / hashlib.sha256(data).hexdigest()[:16]
    if kept := next(home.glob("[!.]*"), None):
        return kept
    path = home / (re.sub(r"[^\w .()+=@-]", "_", name).lstrip(". ")[-100:] or "upload")
    try:
        home.mkdir(parents=True, exist_ok=True)
        (home / ".partial").write_bytes(data)
        (home / ".partial").replace(path)
    except OSError as error:
        raise StoreError(f"{name} cannot be saved in {folder} ({error.strerror}).") from None
    return path
