"""The records of an event file and their protobuf fields, read many at a time.

A record is a length, its checksum, the data, and its checksum.
"""

import re
from array import array
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from google_crc32c import extend
from google_crc32c import value as crc32c
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Sums = TypeVar("Sums", int, Ints)

_VARINT, _SIZED = 0, 2
#: By a field's kind, its width if that is fixed. One of an unknown kind ends before it starts.
_WIDTHS = np.array([-1, 8, -1, -1, -1, 4, -1, -1])
_NOTHING = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of a buffer, each with the position of the message that holds it."""

    owner: Ints
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, which: NDArray[np.bool_] | Ints) -> "Spans":
        return Spans(self.owner[which], self.start[which], self.end[which])

    @property
    def size(self) -> Ints:
        return self.end - self.start


def fields(data: Bytes, messages: Spans, *numbers: int) -> tuple[list[Spans], Ints]:
    """The contents of each numbered field, in order, and which messages are malformed."""
    found: dict[int, list[tuple[Ints, Ints, Ints]]] = {number: [] for number in numbers}
    malformed = [_NOTHING]
    owner = np.flatnonzero(messages.size > 0)
    at, limit = messages.start[owner], messages.end[owner]
    while len(owner):
        key, start = varints(data, at)
        start, end = _extent(data, key & 7, start)
        sound = (start <= end) & (end <= limit) & (key > 7)
        malformed.append(owner[~sound])
        key >>= 3
        for number, parts in found.items():
            if (wanted := sound & (key == number)).any():
                parts.append(_marked(wanted, owner, start, end))
        owner, at, limit = _marked(sound & (end < limit), owner, end, limit)
    return list(map(_in_order, found.values())), np.concatenate(malformed)


def _marked(marks: NDArray[np.bool_], a: Ints, b: Ints, c: Ints) -> tuple[Ints, Ints, Ints]:
    """One writer lays out all its records alike, so most often there is nothing to pick."""
    return (a, b, c) if marks.all() else (a[marks], b[marks], c[marks])


def _in_order(parts: list[tuple[Ints, Ints, Ints]]) -> Spans:
    if len(parts) < 2:
        return Spans(*parts[0]) if parts else Spans(_NOTHING, _NOTHING, _NOTHING)
    spans = Spans(*map(np.concatenate, zip(*parts, strict=True)))
    return spans[np.argsort(spans.start, kind="stable")]


def varints(data: Bytes, at: Ints) -> tuple[Ints, Ints]:
    """The integer at each place, and where it ends."""
    byte = data.take(at, mode="clip")
    value, end = (byte & 127).astype(np.int64), at + 1
    longer = np.flatnonzero(byte > 127)
    for shift in range(7, 64, 7):
        if not len(longer):
            break
        byte = data.take(end[longer], mode="clip")
        value[longer] |= (byte & 127).astype(np.int64) << shift
        end[longer] += 1
        longer = longer[byte > 127]
    return value, end


def at_bytes(data: Bytes, at: Ints, dtype: str) -> NDArray[Any]:
    """The number of a fixed width at each place."""
    if (places := len(data) - np.dtype(dtype).itemsize + 1) < 1:
        return np.zeros(len(at), dtype)
    return np.ndarray(places, dtype, data, strides=1)[np.minimum(at, places - 1)]


def fixed(data: Bytes, at: Ints, dtype: str) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):  # A signalling NaN is still a NaN.
        return np.asarray(at_bytes(data, at, dtype), np.float64)


def _extent(data: Bytes, kind: Ints, start: Ints) -> tuple[Ints, Ints]:
    sized = kind == _SIZED
    if not (counted := sized | (kind == _VARINT)).any():
        return start, start + _WIDTHS[kind]
    if counted.all():
        value, after = varints(data, start)
        return np.where(sized, after, start), after + value * sized
    end = start + _WIDTHS[kind]
    start[counted], end[counted] = _extent(data, kind[counted], start[counted])
    return start, end


_HEADER, _FOOTER = 12, 4
_SHORT, _WINDOW, _ONES, _MASK = 4096, 1 << 19, 0xFFFFFFFF, 0xA282EAD8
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
    expected: int = _masked(crc32c(data[at : at + 8]))
    return stored == expected.to_bytes(4, "little")


def is_damaged(data: bytes, at: int) -> bool:
    """As opposed to a record that is still being written."""
    return len(data) - at >= _HEADER and not has_header(data, at)


def frames(data: bytes, at: int, most: int) -> Frames:
    """Up to `most` records. It stops at a short one, or at damage that nothing sound follows."""
    edges, count = [np.array([at])], 0
    while count < most and len(ends := _sound_run(data, at, most - count)):
        edges.append(ends)
        count, at = count + len(ends), int(ends[-1])
        if len(ends) < _WINDOW // _SHORT // 2:  # Long records or damage keep getting in the way.
            break
    bounds, rest = np.concatenate(edges), _one_by_one(data, at, count, most)
    records = Spans(
        np.r_[np.arange(count), rest.records.owner],
        np.r_[bounds[:-1] + _HEADER, rest.records.start],
        np.r_[bounds[1:] - _FOOTER, rest.records.end],
    )
    return Frames(records, rest.damaged, rest.count, rest.end)


def _sound_run(data: bytes, at: int, most: int) -> Ints:
    """The end of each short record that follows from `at`, or none if any of them is damaged."""
    window = np.frombuffer(data, np.uint8)[at : at + _WINDOW].copy()
    if len(window) < _HEADER + _FOOTER:
        return _NOTHING
    longs = np.ndarray(len(window) - _HEADER + 1, "<u8", window, strides=1)
    words = np.ndarray(len(window) - 3, "<u4", window, strides=1)
    # A short length ends in six zero bytes, and bytes are compared far faster than unaligned words.
    zeros = window[2:] == 0
    zeros = zeros[1:] & zeros[:-1]
    starts = np.flatnonzero((zeros[4:] & zeros[2:-2] & zeros[:-4])[: len(longs)])
    starts = starts[longs[starts] < _SHORT]
    starts = starts[words[starts + 8] == _header_sums()[longs[starts]]][:most]
    ends = starts + longs[starts].astype(np.int64) + _HEADER + _FOOTER
    follows = (starts == np.r_[0, ends[:-1]]) & (ends <= len(window))
    count = int(np.argmin(np.r_[follows, False]))
    starts, ends = starts[:count], ends[:count]
    if not count:
        return _NOTHING
    # Data followed by its CRC, both less the CRC's inversions, is a multiple of the polynomial.
    # So is a row of such records, which lets one call check thousands.
    rotated = words[ends - _FOOTER] - np.uint32(_MASK)
    words[ends - _FOOTER] = ~(rotated >> 17 | rotated << 15)
    words[starts + _HEADER] ^= _ONES
    longs[starts], words[starts + 8] = 0, 0
    is_sound = extend(_ONES, window[: ends[-1]].tobytes()) == _ONES
    return np.asarray(at + ends[: count * is_sound], np.int64)


@cache
def _header_sums() -> Ints:
    return _masked(np.array([crc32c(length.to_bytes(8, "little")) for length in range(_SHORT)]))


def _masked(sums: Sums) -> Sums:
    return ((sums >> 15 | sums << 17) + _MASK) & _ONES


def _one_by_one(data: bytes, at: int, count: int, most: int) -> Frames:
    """`count` records came before."""
    places = array("q")
    damaged: list[tuple[int, int]] = []
    lengths: dict[bytes, int] = {}  # Few lengths occur, so each header is checked once.
    size = len(data)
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
    sound = stored == _masked(sums)
    damaged += zip(position[~sound].tolist(), (starts[~sound] - _HEADER).tolist(), strict=True)
    return Frames(Spans(position, starts, ends)[sound], damaged, count, at)


def _next_header(data: bytes, at: int) -> int | None:
    starts = (found.start() for found in _PLAUSIBLE_LENGTH.finditer(data, at))
    return next((start for start in starts if has_header(data, start)), None)
