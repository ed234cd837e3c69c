"""Protocol buffers, many messages at a time: an object for each would take seconds a million."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

_VARINT, _FIXED_64, _SIZED, _FIXED_32 = 0, 1, 2, 5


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
    nothing = np.empty(0, np.int64)
    found = {number: [(nothing, nothing, nothing)] for number in numbers}
    malformed = [nothing]
    owner = np.flatnonzero(messages.size > 0)
    at, limit = messages.start[owner], messages.end[owner]
    while len(owner):
        key, start = varints(data, at)
        start, end = _extent(data, key & 7, start)
        sound = (start <= end) & (end <= limit) & (key > 7)
        malformed.append(owner[~sound])
        for number, parts in found.items():
            if (wanted := sound & (key >> 3 == number)).any():
                parts.append((owner[wanted], start[wanted], end[wanted]))
        more = sound & (end < limit)
        owner, at, limit = owner[more], end[more], limit[more]
    spans = [Spans(*map(np.concatenate, zip(*parts, strict=True))) for parts in found.values()]
    return [s[np.argsort(s.start, kind="stable")] for s in spans], np.concatenate(malformed)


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


def fixed(data: Bytes, at: Ints, dtype: str) -> NDArray[np.float64]:
    """The number of a fixed width at each place."""
    if (places := len(data) - np.dtype(dtype).itemsize + 1) < 1:
        return np.zeros(len(at))
    at_every_byte = np.ndarray(places, dtype, data, strides=1)
    with np.errstate(invalid="ignore"):  # A signalling NaN is still a NaN.
        return np.asarray(at_every_byte[np.minimum(at, places - 1)], np.float64)


def _extent(data: Bytes, kind: Ints, start: Ints) -> tuple[Ints, Ints]:
    """A field of an unknown kind ends before it starts."""
    end = start + np.where(kind == _FIXED_64, 8, np.where(kind == _FIXED_32, 4, -1))
    counted = np.flatnonzero((kind == _VARINT) | (kind == _SIZED))
    value, after = varints(data, start[counted])
    sized = kind[counted] == _SIZED
    end[counted] = after + np.where(sized, value, 0)
    start[counted[sized]] = after[sized]
    return start, end
