"""Decode a file by its content, at once or as it grows."""

import codecs
import stat
import zlib
from dataclasses import replace
from pathlib import Path

from db.decoding import delimited, events, json_text, settings, wandb_file
from db.decoding.dialect import SAMPLE_BYTES
from db.decoding.encoding import is_utf8, to_utf8
from db.decoding.piece import Cursor, Piece, StartAgain
from db.decoding.table import Table
from db.errors import InputError

SQLITE_MAGIC = b"SQLite format 3\0"
_LARGEST_UNPACKED = 1 << 30
_BINARY = {module.SYNTAX: module for module in (events, wandb_file)}


def read_table(path: Path) -> Table:
    """All the records of a file. A database gives none: it is queried, not decoded."""
    if is_database(path):
        return Table(path, meta={"syntax": "sqlite"})
    return decode(path, read_bytes(path)).whole()


def is_database(path: Path) -> bool:
    return path.is_file() and read_bytes(path, 0, len(SQLITE_MAGIC)) == SQLITE_MAGIC


def read_bytes(path: Path, offset: int = 0, size: int = -1) -> bytes:
    try:
        if stat.S_ISCHR(path.stat().st_mode):
            raise InputError(f"{path}: it is a device, not a file.")
        with path.open("rb") as file:
            if offset:
                file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path}: there is no such file or folder.")
    return InputError(f"{path}: it cannot be read ({error.strerror or error}).")


def decode(path: Path, data: bytes) -> Piece:
    """Decode a file from its first byte."""
    if settings.is_settings(path.name):
        return Piece(settings.read(path, data))
    if data.startswith(b"\x1f\x8b"):
        return replace(decode(path, _gunzip(path, data)), cursor=None)
    for name, binary in _BINARY.items():
        if binary.recognises(path, data):
            return decode_more(path, data, Cursor(name))
    text, notes = to_utf8(path, data)
    mark = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    body = text[mark:]
    if not body or body.isspace():
        raise InputError(f"{path}: the file is empty.")
    syntax = json_text if json_text.looks_like_json(body) else delimited
    piece: Piece = syntax.start(path, body)
    # Until a file outgrows the sample that its layout is judged by, new bytes can change that.
    cursor = piece.cursor if text is data and len(body) > SAMPLE_BYTES else None
    return Piece(
        replace(piece.table, notes=notes + piece.table.notes),
        cursor and replace(cursor, offset=cursor.offset + mark),
        piece.tail,
    )


def decode_more(path: Path, data: bytes, cursor: Cursor) -> Piece:
    """Decode the bytes after `cursor`. Raises `StartAgain` if they cannot be read alone."""
    if cursor.syntax in _BINARY:
        piece: Piece = _BINARY[cursor.syntax].resume(path, data, cursor)
        return piece
    if not is_utf8(data):
        raise StartAgain
    resume = {delimited.SYNTAX: delimited.resume, json_text.SYNTAX: json_text.resume}
    return resume[cursor.syntax](path, data, cursor)


def _gunzip(path: Path, data: bytes) -> bytes:
    unpacked = bytearray()
    try:
        while data.strip(b"\0"):
            member = zlib.decompressobj(wbits=31)
            unpacked += member.decompress(data, _LARGEST_UNPACKED + 1 - len(unpacked))
            if len(unpacked) > _LARGEST_UNPACKED:
                raise InputError(f"{path}: it unpacks to more than 1 GiB. Split it.")
            data = member.unused_data
    except zlib.error as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}).") from None
    if not member.eof:
        raise InputError(f"{path}: the gzip data stops early: it was cut off or is being written.")
    return bytes(unpacked)
