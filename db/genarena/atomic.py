"""Writes that a reader sees whole or not at all."""

import json
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_DRAFT = ".rlboard-{}.tmp"
_ABANDONED_SECONDS = 600


def write_bytes(path: Path, data: bytes) -> None:
    """A link stays a link, and a file that is replaced keeps its permissions."""
    target = path.resolve()
    draft = target.with_name(_DRAFT.format(secrets.token_hex(8)))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        failure = type(error)(
            f"{path}: it cannot be written ({error.strerror or error}), and was left as it is. "
            "Check the disk's free space and your right to write there, and try again."
        )
        failure.errno = error.errno
        raise failure from error
    finally:
        with suppress(OSError):
            draft.unlink()


def sweep(folder: Path) -> None:
    """Remove the drafts of writers that were killed. A recent one may still have its writer."""
    for draft in folder.glob(_DRAFT.format("*")):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, document: dict[str, Any]) -> None:
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False))
