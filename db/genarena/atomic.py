"""Writes that a reader sees whole or not at all."""

import json
import os
import secrets
import shutil
from pathlib import Path
from typing import Any


def write_text(path: Path, text: str) -> None:
    """A link stays a link, and a file that is replaced keeps its permissions."""
    data, target = text.encode(), path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(
            error.errno, f"cannot be written ({error.strerror or error})", str(path)
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, document: dict[str, Any]) -> None:
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False))
