"""TensorBoard event files, laid out as PyTorch's writer does."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from google_crc32c import value as crc32c

TAG = "train/reward"
_BATCH = 500_000


def rewards(points: int) -> np.ndarray:
    step = np.arange(1, points + 1)
    noise = np.random.default_rng(0).normal(0, 0.1, points)
    return np.asarray(step / (step + 50_000) + noise, np.float32)


def write_events(folder: Path, points: int) -> Path:
    return write_scalars(folder, {TAG: rewards(points)})


def write_scalars(folder: Path, scalars: Mapping[str, np.ndarray]) -> Path:
    """A record for each value, a step at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    path, first = folder / "events.out.tfevents.1767225600.simulated", 1
    version = b"\x09" + np.float64(1767225600).tobytes() + b"\x1a\x0dbrain.Event:2"
    points = min(map(len, scalars.values()))
    with path.open("wb") as file:
        file.write(_framed(np.frombuffer(version, np.uint8)[None]).tobytes())
        while first <= points:
            # Steps of one width make records of one length.
            width = -(-first.bit_length() // 7)
            count = min(_BATCH, points + 1 - first, 128**width - first)
            parts = ((tag, y[first - 1 :][:count].astype("<f4")) for tag, y in scalars.items())
            file.write(
                np.hstack([_framed(_events(first, *part, width)) for part in parts]).tobytes()
            )
            first += count
    return path


def _events(first: int, tag: str, values: np.ndarray, width: int) -> np.ndarray:
    count = len(values)
    step = np.arange(first, first + count)
    varint = (step[:, None] >> 7 * np.arange(width) & 127).astype(np.uint8)
    varint[:, :-1] |= 128
    summary = bytes([0x2A, len(tag) + 9, 0x0A, len(tag) + 7, 0x0A, len(tag)]) + tag.encode()
    time = 1767225600 + step / 100
    return _side_by_side(count, b"\x09", time, b"\x10", varint, summary + b"\x15", values)


def _framed(events: np.ndarray) -> np.ndarray:
    count, size = events.shape
    length, data = size.to_bytes(8, "little"), events.tobytes()
    sums = [crc32c(data[at : at + size]) for at in range(0, len(data), size)]
    header = length + _masked([crc32c(length)]).tobytes()
    return _side_by_side(count, header, events, _masked(sums))


def _masked(sums: list[int]) -> np.ndarray:
    crc = np.array(sums, np.uint32)
    return np.asarray((crc >> 15 | crc << 17) + np.uint32(0xA282EAD8), "<u4")


def _side_by_side(count: int, *parts: bytes | np.ndarray) -> np.ndarray:
    return np.hstack(
        [
            np.broadcast_to(np.frombuffer(part, np.uint8), (count, len(part)))
            if isinstance(part, bytes)
            else part.view(np.uint8).reshape(count, -1)
            for part in parts
        ]
    )
