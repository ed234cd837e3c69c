from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db.decoding import alike_json
from db.decoding.decode import decode

SHAPES = [
    '{"step": @, "reward": @}',
    '{"reward":@,"é.*":{"a":@,"b":{"c":@}},"step":@}',
    ' { "late" : @ } ',
    '{"a": @, "a": @}',
    '{"a/b": @, "a": {"b": @}}',
    '{"a": {}, "b": @}',
    '{"step": @, "reward": @',
    '{"step": @}, {"reward": @}',
    '{"a,b": @,}',
    '"a": @',
    "{}",
    "",
]
VALUES = ["1", "-0", "1.10", "1E+5", "NaN", "-Infinity", "true", "null", '""', '"null"', '" ü}"']
VALUES += ['"2024-01-01"', '"a,b"', r'"\"\u00e9"', '"\t"', "01", "1.", "nan", "[1]", '{"x": 1}']


@st.composite
def lines(draw):
    start, *parts = draw(st.sampled_from(SHAPES)).split("@")
    values = st.sampled_from(VALUES[:12] * 4 + VALUES)
    count = draw(st.integers(1, 4))
    return [start + "".join(draw(values) + part for part in parts) for _ in range(count)]


def table(data, fewest):
    with patch.object(alike_json, "_FEWEST_LINES", fewest):
        found = decode(Path("log.jsonl"), data).whole()
    return found.cells, found.lines.tolist(), found.skipped, found.meta


@pytest.mark.slow
@settings(max_examples=200)
@given(st.lists(lines(), max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_the_fast_path_gives_exactly_the_table_of_the_parser(groups, end):
    data = end.join(['{"step": 0}'] * 2 + [line for g in groups for line in g] + [""]).encode()
    assert table(data, 1) == table(data, 10**9)


def test_an_ordinary_log_takes_the_fast_path():
    log = [b'{"step": %d, "data": {"r": 1.50, "task": "a"}}' % step for step in range(600)]
    (alike,) = alike_json.lines_alike(log)
    assert len(alike.rows) == 599
    assert [cells[0].as_py() for cells in alike.cells] == ["1", "1.50", "a"]
