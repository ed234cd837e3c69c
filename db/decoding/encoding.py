"""Bytes in any common encoding to UTF-8."""

import codecs
import re
from itertools import islice
from pathlib import Path

from db.decoding.conventions import stated
from db.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH_RUNS = re.compile(rb"[\x80-\xff]+")


def is_utf8(data: bytes) -> bool:
    """A character cut short at the very end is allowed: it is still being written."""
    if data.isascii():
        return True
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return False
    return True


def to_utf8(path: Path, data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The text as UTF-8, which is `data` itself if it was so already, and what was assumed."""
    if wide := _wide_encoding(data):
        return data.decode(wide, "replace").encode(), ()
    head = data[:4096]
    if len(_CONTROLS.findall(head)) > len(head) // 20:
        raise InputError(f"{path}: it is a binary file of a kind that rlboard does not read.")
    if is_utf8(data):
        return data, ()
    if encoding := stated().encoding:
        return data.decode(encoding, "replace").encode(errors="replace"), ()
    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * damaged:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        return text.encode(), (f"bytes that are not UTF-8, first on line {line}, show as \ufffd.",)
    legacy = _legacy_encoding(data)
    note = f"it is not UTF-8, and was read as {legacy}. If names look wrong, give --encoding."
    return data.decode(legacy, "replace").encode(errors="replace"), (note,)


def _wide_encoding(data: bytes) -> str | None:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > 0.7 * len(odd) and 0 not in even:
        return "utf-16-le"
    if even.count(0) > 0.7 * len(even) and 0 not in odd:
        return "utf-16-be"
    return None


def _legacy_encoding(data: bytes) -> str:
    # Accents stand alone among ASCII letters, and on so little evidence detectors guess wildly.
    # Other scripts come in long runs of high bytes, which they tell apart well.
    runs = [found[0] for found in islice(_HIGH_RUNS.finditer(data), 100_000)]
    if sum(map(len, runs)) >= 2.5 * len(runs):
        from charset_normalizer import from_bytes

        if best := from_bytes(data).best():
            return best.encoding
    return "windows-1252"
