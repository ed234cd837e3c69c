import numpy as np
import pytest
from google_crc32c import value as crc32c

from db.decoding import event_records
from db.decoding.event_records import frames


def framed(data):
    def checked(part):
        crc = crc32c(part)
        return part + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    return checked(len(data).to_bytes(8, "little")) + checked(data)


def listed(found, data):
    spans = found.records
    bodies = [data[start:end] for start, end in zip(spans.start, spans.end, strict=True)]
    return bodies, spans.owner.tolist(), sorted(found.damaged), found.count, found.end


def test_short_sound_records_are_checked_in_one_go():
    data = b"".join(framed(bytes([size]) * size) for size in range(200))
    assert len(event_records._sound_run(data, 0, 1000)) == 200


@pytest.mark.parametrize("seed", range(40))
def test_records_checked_together_equal_those_checked_one_by_one(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(event_records, "_WINDOW", 8192)
    bodies = [rng.bytes(size) for size in rng.integers(0, 60, 600)]
    for odd in (rng.bytes(5000), framed(b"inside"), bytes(40))[: seed % 4]:
        bodies[rng.integers(600)] = odd
    whole = b"".join(map(framed, bodies))
    assert listed(frames(whole, 0, 1000), whole)[0] == bodies
    harmed = bytearray(whole[: len(whole) - rng.integers(30)])
    for at in rng.integers(len(harmed), size=seed % 3):
        harmed[at] ^= 1 << rng.integers(8)
    data, most = bytes(harmed), int(rng.integers(300, 900))
    plain = event_records._one_by_one(data, 0, 0, most)
    assert listed(frames(data, 0, most), data) == listed(plain, data)
