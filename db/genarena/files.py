"""Read and write a genarena tree's files. A damaged `state.json` is never replaced."""

import json
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.ranking.genarena import ArenaState, timestamp
from db.decoding.disk import read_bytes
from db.errors import InputError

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


def read_state(path: Path) -> ArenaState:
    if not path.exists():
        return ArenaState()
    data = read_bytes(path)
    try:
        document = json.loads(data)
        state = ArenaState.from_dict(document)
        if document and document.keys().isdisjoint(state.to_dict()):
            raise ValueError("it has no models")
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not a readable arena state ({error}). It was left as it is. "
            "Repair it, or move it away and run rlboard rebuild."
        ) from None
    return state


def write_state(state: ArenaState, path: Path) -> None:
    # An empty file, as a temporary one starts, holds nothing that could be lost.
    if path.is_file() and path.stat().st_size:
        read_state(path)
    document = {**state.to_dict(), "last_updated": timestamp()}
    try:
        ArenaState.from_dict(document)
    except ValueError as error:
        raise InputError(f"{path}: the state was not saved: {error}.") from None
    sweep(path.parent)
    write_json(path, document)
    state.last_updated = document["last_updated"]
