import gzip
import math
import struct
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.decoding import events as event_decoder
from db.decoding.decode import decode, decode_more
from db.decoding.table import concatenate
from db.errors import InputError
from tests import binary_logs as write
from tests.binary_logs import VERSION, event, events, record, simple, tensor, wandb_file

EVENTS, WANDB = Path("events.out.tfevents.1.host"), Path("run-a.wandb")


def points(table):
    rows = table.cells.to_pylist()
    return [(row["step"], row["tag"], row["value"]) for row in rows if row["text"] is None]


def whole(data, path=EVENTS):
    return decode(path, data).whole()


def in_pieces(path, data, cuts):
    first, *later = sorted([*cuts, len(data)])
    pieces = [decode(path, data[:first])]
    for end in later:
        cursor = pieces[-1].cursor
        pieces.append(decode_more(path, data[cursor.offset : end], cursor))
    return concatenate([*(piece.table for piece in pieces[:-1]), pieces[-1].whole()])


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


def test_the_fixtures_checksum_is_the_published_crc32c():
    assert write.crc32c(b"123456789") == 0xE3069283


@pytest.mark.parametrize(("name", "pack"), [("renamed.bin", bytes), ("a.gz", gzip.compress)])
def test_events_are_known_by_content_and_an_absent_step_is_zero(name, pack):
    data = VERSION + event(0, simple("é", 0.5), simple("b", -2)) + event(2**40, simple("b", 3))
    table = whole(pack(data + event(-1, simple("b", 4))), Path(name))
    assert points(table) == [(0, "é", 0.5), (0, "b", -2), (2**40, "b", 3), (-1, "b", 4)]
    assert table.cells["wall_time"][0].as_py() == 1.7e9


@pytest.mark.parametrize(
    ("dtype", "field", "data", "number"),
    [
        (1, 5, struct.pack("<f", 1.5), 1.5),
        (2, 6, struct.pack("<d", 0.1), 0.1),
        (1, 4, struct.pack("<f", -2.5), -2.5),
        (2, 4, struct.pack("<d", 0.3), 0.3),
        (9, 4, struct.pack("<q", -7), -7),
        (3, 7, write.varint(-300), -300),
        (19, 13, write.varint(0x3E00), 1.5),
    ],
)
def test_a_tensor_is_a_scalar_though_only_its_first_value_says_so(dtype, field, data, number):
    first = event(1, tensor("r", dtype, field, data, "scalars"))
    table = whole(first + event(2, tensor("r", dtype, field, data)))
    assert points(table) == [(1, "r", number), (2, "r", number)]


def test_what_is_no_scalar_is_left_alone_even_when_read_in_pieces():
    one = struct.pack("<f", 1)
    first = event(1, tensor("hp", 1, 5, one, "hparams"), tensor("words", 7, 8, b"abcd"))
    second = event(2, tensor("hp", 1, 5, one), tensor("pair", 1, 4, one * 2), simple("r", 2))
    third = event(3, tensor("filled", 1, 5, one, shape=[3]), write.sized(4, b"an image"))
    table = in_pieces(EVENTS, first + second + third, [len(first)])
    assert (points(table), table.skipped) == ([(2, "r", 2)], ())


def test_a_short_last_record_is_neither_read_nor_a_fault():
    done, last = VERSION + events([1]), events([2])
    for size in range(len(last)):
        table = whole(done + last[:size])
        assert (points(table), table.skipped) == ([(1, "reward", 1)], ())


def test_damage_to_any_byte_of_a_record_costs_that_record_and_is_reported():
    before, middle = events([1]), events([2])
    for at in range(len(middle)):
        table = whole(before + flipped(middle, at) + events([3]))
        assert [step for step, *_ in points(table)] == [1, 3]
        assert [(p.line, f"byte {len(before)} " in p.reason) for p in table.skipped] == [(2, True)]


@pytest.mark.parametrize("rest", [bytes(500), record(b"\x2a\x7fabc"), record(b"\xff" * 30)])
def test_zeros_or_a_record_that_is_no_event_are_reported(rest):
    table = whole(events([1]) + rest)
    assert (len(table), len(table.skipped)) == (1, 1)


@given(st.lists(st.binary(max_size=40), max_size=5))
def test_no_content_of_a_record_harms_its_neighbours(contents):
    wrapped = [record(data) + event(5, data) for data in contents]
    assert points(whole(b"".join(wrapped) + events([9])))[-1] == (9, "reward", 9)


DAMAGED = flipped(flipped(VERSION + events(range(20)), 82), 420)


@given(st.lists(st.integers(0, len(DAMAGED)), max_size=6))
def test_events_read_in_pieces_are_those_read_at_once(cuts):
    once, pieces = whole(DAMAGED), in_pieces(EVENTS, DAMAGED, cuts)
    assert len(once) == 18
    assert (points(pieces), pieces.skipped) == (points(once), once.skipped)


def test_batches_lose_no_record(monkeypatch):
    monkeypatch.setattr(event_decoder, "_BATCH", 4)
    table = whole(events(range(12)))
    assert [step for step, *_ in points(table)] == list(range(12))
    assert table.lines.tolist() == list(range(1, 13))


def test_a_wandb_file_gives_its_numbers_under_nested_names():
    row = {"_step": 4, "_timestamp": 9.5, ("a", "b"): 1, "c": {"d": 2}, "note": "hi", "e": math.inf}
    table = whole(wandb_file([row | {"picture": {"_type": "image-file", "width": 3}}]), WANDB)
    assert points(table) == [(4, "a/b", 1), (4, "c/d", 2), (4, "e", math.inf)]


def test_a_wandb_file_reads_the_same_in_pieces_across_its_blocks():
    data = wandb_file([{"_step": i, "r": i, "text": "x" * 9_001 * i} for i in range(9)])
    for size in (3_001, 32_768, 50_000):
        cuts = [end for _, end in pairwise(range(0, len(data), size))]
        assert points(in_pieces(WANDB, data, [3, *cuts])) == [(i, "r", i) for i in range(9)]


def test_a_damaged_wandb_record_is_reported_and_the_rest_kept():
    data = wandb_file([{"_step": i, "r": i, "text": f"<{i}>"} for i in range(3)])
    table = whole(flipped(data, data.index(b"<1>")), WANDB)
    assert (points(table), len(table.skipped)) == ([(0, "r", 0), (2, "r", 2)], 1)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    data = wandb_file([])
    monkeypatch.setitem(sys.modules, "wandb.proto", None)
    with pytest.raises(InputError, match=r"run-a.wandb: .*pip install 'rlboard\[wandb\]'"):
        decode(WANDB, data)


@given(
    st.integers(-(2**63), 2**63 - 1),
    st.text(max_size=4) | st.integers(110, 140).map("t".__mul__),
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 255)), max_size=2),
)
def test_an_event_reads_the_same_when_a_field_that_is_not_used_comes_first(step, tag, changes):
    content = bytearray(event(step, simple(tag, 0.5))[12:-4])
    for at, byte in changes:
        content[at % len(content)] = byte
    tables = [
        whole(events([1]) + record(first + content) + events([2]))
        for first in (b"", write.sized(3, b"unused"))
    ]
    plain, other = ((str(t.cells.to_pylist()), t.lines.tolist(), t.skipped) for t in tables)
    assert plain == other
