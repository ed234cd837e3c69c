"""Bytes in any common encoding to UTF-8."""

import codecs
from pathlib import Path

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


def encoding_of(data: bytes) -> str | None:
    """None if the bytes are no text."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"]
    return found and found.lower()


def to_utf8(path: Path, data: bytes, stated: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """The text as UTF-8, which is `data` itself if it was so already, and what was assumed.

    The `stated` encoding is for text that is not Unicode.
    """
    # A growing log can end in half a character, which chardet would take for another encoding.
    # The zero bytes of UTF-16 are valid UTF-8 too.
    if is_utf8(data) and b"\0" not in data[:100]:
        return data, ()
    found = encoding_of(data)
    is_unicode = bool(found and found.startswith("utf"))
    if not (encoding := found if is_unicode else stated or found):
        raise InputError(f"{path}: it is a binary file of a kind that rlboard does not read.")
    text = data.decode(encoding, "replace").encode(errors="replace")
    note = f"it is not UTF-8, and was read as {encoding}. If names look wrong, give --encoding."
    return text, () if is_unicode or stated else (note,)
