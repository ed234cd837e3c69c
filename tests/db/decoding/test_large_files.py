import json

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.inputs.events import rewards, write_events
from db.decoding import cells, decode, events, numerals
from db.decoding.cells import may_hold
from rl_core.progress import listening

ROWS = [f"m{i % 7},é{i % 5},model_a,{i:040}\n".encode() for i in range(20_000)]
HEADER = b"model_a,model_b,winner,id\n"
PIECE = 300_000


def same_both_ways(path, data, monkeypatch):
    path.write_bytes(data)
    monkeypatch.setattr(decode, "PIECE_BYTES", PIECE)
    heard = []
    with listening(heard.append):
        pieces = decode.read_table(path)
    whole = decode.decode(path, data).whole()
    assert pieces.cells.equals(whole.cells)
    assert pieces.lines.tolist() == whole.lines.tolist()
    for name in ("skipped", "notes", "meta", "unfinished"):
        assert getattr(pieces, name) == getattr(whole, name)
    assert heard[0] == (f"reading {path.name} 0%",)
    return pieces


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd",
    [b"", b"\n", b"cut,off\n", HEADER, b'a,"two\nlines",c,d\n', b'a,"open\n', b"\xe9,b,c,d\n"],
)
@pytest.mark.parametrize("last", [b"", b"a,b,tie,1"])
def test_a_csv_read_in_pieces_equals_it_read_at_once(odd, last, tmp_path, monkeypatch):
    data = b"".join([HEADER, *ROWS[:12_000], odd, *ROWS[12_000:], last])
    assert len(same_both_ways(tmp_path / "votes.csv", data, monkeypatch)) >= len(ROWS)


def test_json_lines_read_in_pieces_keep_a_late_key(tmp_path, monkeypatch):
    records = [{"a": f"{i:080}", "ok": i % 2 == 0} for i in range(9000)] + [{"late": True}]
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    table = same_both_ways(tmp_path / "votes.jsonl", data, monkeypatch)
    assert table.cells["late"][-1].as_py() == "true"


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_only_a_slices_own_cells_are_searched_for_a_mark(kind):
    column = pa.chunked_array([["1,5", "2", None], [], ["3", "4.5"]], kind)
    assert may_hold(column, b",")
    assert not may_hold(column.slice(1), b",")
    assert may_hold(column.slice(1), b",.")
    assert not may_hold(column.slice(1, 3), b",.")


@pytest.mark.parametrize("points", [1999, 2000])
def test_an_event_file_says_how_far_it_is_read(points, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "_BATCH", 100)
    monkeypatch.setattr(events, "REPORT_BYTES", 3000)
    heard = []
    with listening(heard.append):
        table = decode.read_table(write_events(tmp_path, points))
    assert table.cells["value"].to_pylist() == rewards(points).tolist()
    shares = [int(steps[0].split()[-1].rstrip("%")) for steps in heard[:-1]]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1] > 90, heard[-1]) == (0, True, ())


@pytest.mark.parametrize("odd", ["b", " b ", "", None, "new"])
def test_codes_found_by_several_threads_are_the_cells_in_order_of_appearance(odd, monkeypatch):
    monkeypatch.setattr(cells, "ROWS_A_THREAD", 2)
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)
    chunks = [["c", "b", "c"], [], ["a", "b", "a", odd, "d", "c", "e"]]
    trimmed = [(cell or "").strip() for chunk in chunks for cell in chunk]
    codes, values = cells.as_codes(pa.chunked_array(chunks, pa.string()))
    assert values == list(dict.fromkeys(trimmed))
    assert [values[code] for code in codes] == trimmed


@pytest.mark.parametrize(("last", "number"), [("7", 7.0), ("12%", 0.12), ("", np.nan)])
def test_numbers_read_in_slices_are_those_written(last, number, monkeypatch):
    monkeypatch.setattr(numerals, "SLICE_ROWS", 2)
    column = pa.chunked_array([["1.5", "", "nan"], [None, "-2", "3e2", last]])
    read = numerals.as_numbers(column, ".")
    np.testing.assert_array_equal(read.values, [1.5, np.nan, np.nan, np.nan, -2, 300, number])
    assert read.present.tolist() == [True, False, True, False, True, True, bool(last)]
    assert numerals.mostly_numbers(column)
    assert not numerals.mostly_numbers(pa.chunked_array([["1", "", "x"], ["y", ""]]))
