"""Bytes in any common encoding to UTF-8."""

import codecs
from pathlib import Path

from db.decoding.conventions import stated
from db.errors import InputError

#: With every encoding to choose from, a few accents are too little evidence.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5hkscs"),
)


def is_utf8(data: bytes) -> bool:
    """A character cut short at the very end is allowed: it is still being written."""
    if data.isascii():
        return True
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return False
    return True


def encoding_of(path: Path, data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(f"{path}: it is a binary file of a kind that rlboard does not read.")
    return found.lower()


def to_utf8(path: Path, data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The text as UTF-8, which is `data` itself if it was so already, and what was assumed."""
    if b"\0" not in data[:100] and is_utf8(data):  # Most files need no detection.
        return data, ()
    encoding, notes = encoding_of(path, data), tuple[str, ...]()
    if encoding in ("utf-8", "ascii"):
        return data, ()
    if encoding == "utf-8-sig" or not encoding.startswith("utf"):
        note = f"it is not UTF-8, and was read as {encoding}. If names look wrong, give --encoding."
        encoding, notes = (given, ()) if (given := stated().encoding) else (encoding, (note,))
    return data.decode(encoding, "replace").encode(errors="replace"), notes
