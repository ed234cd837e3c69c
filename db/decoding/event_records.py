"""The framing of an event file: a length, its checksum, the data, and its checksum."""

import re
from array import array
from dataclasses import dataclass

import numpy as np
from google_crc32c import value as crc32c

from db.decoding.wire import Spans

_HEADER, _FOOTER = 12, 4
_PLAUSIBLE_LENGTH = re.compile(rb"(?=(?!\0{4}).{4}\0{4})", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Frames:
    #: The data of each sound record. Its owner is the record's position, from 0.
    records: Spans
    #: The position and first byte of each damaged one.
    damaged: list[tuple[int, int]]
    count: int
    end: int


def has_header(data: bytes, at: int = 0) -> bool:
    stored = data[at + 8 : at + _HEADER]
    return len(stored) == 4 and crc32c(data[at : at + 8]) == _unmasked(stored)


def is_damaged(data: bytes, at: int) -> bool:
    """As opposed to a record that is still being written."""
    return len(data) - at >= _HEADER and not has_header(data, at)


def frames(data: bytes, at: int, most: int) -> Frames:
    """Up to `most` records. It stops at a short one, or at damage that nothing sound follows."""
    places = array("q")
    damaged: list[tuple[int, int]] = []
    lengths: dict[bytes, int] = {}  # Few lengths occur, so each header is checked once.
    count, size = 0, len(data)
    while count < most:
        start = at + _HEADER
        length = lengths.get(header := data[at:start])
        if length is None and has_header(header):
            length = lengths[header] = int.from_bytes(header[:8], "little")
        if length is None:
            if (resumed := _next_header(data, at + 1)) is None:
                break
            damaged.append((count, at))
            at = resumed
        elif (end := start + length) + _FOOTER > size:
            break
        else:
            places.extend((count, start, end, crc32c(data[start:end])))
            at = end + _FOOTER
        count += 1
    position, starts, ends, sums = np.array(places, np.int64).reshape(-1, 4).T
    stored = np.frombuffer(data, np.uint8)[ends[:, None] + np.arange(_FOOTER)].view("<u4")[:, 0]
    sound = stored == ((sums >> 15 | sums << 17) + 0xA282EAD8) & 0xFFFFFFFF
    damaged += zip(position[~sound].tolist(), (starts[~sound] - _HEADER).tolist(), strict=True)
    return Frames(Spans(position, starts, ends)[sound], damaged, count, at)


def _unmasked(stored: bytes) -> int:
    rotated = (int.from_bytes(stored, "little") - 0xA282EAD8) & 0xFFFFFFFF
    return (rotated >> 17 | rotated << 15) & 0xFFFFFFFF


def _next_header(data: bytes, at: int) -> int | None:
    starts = (found.start() for found in _PLAUSIBLE_LENGTH.finditer(data, at))
    return next((start for start in starts if has_header(data, start)), None)
