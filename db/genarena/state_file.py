"""`state.json`. A damaged one is an error, and is never replaced."""

import json
from pathlib import Path

from arena.state import ArenaState, timestamp
from db.decoding.disk import read_bytes
from db.errors import InputError
from db.genarena.atomic import sweep, write_json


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
