"""The hyperparameters in an event file: the HParams plugin's, and those logged as text."""

import re
import struct
from collections import defaultdict
from typing import Any

from db.decoding.settings import AS_WRITTEN, flattened

#: The tag of a mark that PyTorch's `add_hparams` leaves.
HPARAMS_END = "_hparams_/session_end_info"
_HPARAMS = "_hparams_/session_start_info"
# CleanRL writes a Markdown table as "hyperparameters", and the Trainer writes JSON as "args".
_TEXTS = ("hyperparameters", "hparams", "args", "config")
TAGS = (_HPARAMS, HPARAMS_END, *_TEXTS, *(f"{tag}/text_summary" for tag in _TEXTS))

_TABLE_ROW = re.compile(r"^\|([^|]+)\|(.*)\|\s*$", re.MULTILINE)


def settings_in(tag: str, value: bytes) -> dict[str, str]:
    """Those in one value of a summary. Text of another form is no fault, and gives none."""
    try:
        if tag == HPARAMS_END:
            return {tag: ""}
        return flattened(_of_plugin(value) if tag == _HPARAMS else _of_text(_inner(value, 8, 8)))
    except (ValueError, IndexError, RecursionError, struct.error):
        return {}


def _of_plugin(value: bytes) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for entry in _fields(_inner(value, 9, 1, 2, 3))[1]:
        name, given = _inner(entry, 1).decode(errors="replace"), _fields(_inner(entry, 2))
        if given[2]:
            settings[name] = repr(struct.unpack("<d", given[2][0])[0]).removesuffix(".0")
        elif given[3]:
            settings[name] = given[3][0].decode(errors="replace")
        elif given[4]:
            settings[name] = any(given[4][0])
    return settings


def _of_text(written: bytes) -> dict[str, Any]:
    text = written.decode(errors="replace").strip()
    if text.startswith("{"):
        return dict(AS_WRITTEN.decode(text))
    return {name.strip(): value.strip() for name, value in _TABLE_ROW.findall(text)[2:]}


def _inner(message: bytes, *numbers: int) -> bytes:
    for number in numbers:
        message = _fields(message)[number][0]
    return message


def _fields(message: bytes) -> dict[int, list[bytes]]:
    """The contents of a protobuf message by field number."""
    found: dict[int, list[bytes]] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if key & 7 == 0:
            size = _varint(message, at)[1] - at
        elif key & 7 == 2:
            size, at = _varint(message, at)
        else:
            size = 8 if key & 7 == 1 else 4
        found[key >> 3].append(message[at : at + size])
        at += size
    return found


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("A number does not end.")
