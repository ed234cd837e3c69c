from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from db.decoding.cells import as_codes
from db.decoding.decode import decode
from db.decoding.table import from_frame


def column(*cells, delimiter=","):
    rows = "".join(f'{i}{delimiter}"{cell}"\n' for i, cell in enumerate(cells))
    return decode(Path("log.csv"), f"i{delimiter}v\n{rows}".encode()).whole()


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1,234", "2,5"], ",", [1.234, 2.5]),
        (["1.234", "2,5"], ";", [1234, 2.5]),
        (["1.234", "2.5"], ";", [1.234, 2.5]),
        (["1,234", "7"], ";", [1.234, 7]),
        (["1.234,5", "1 234,5"], ";", [1234.5, 1234.5]),
        (["12%", "12.5 %", "−3"], ",", [0.12, 0.125, -3]),
        (["tensor(0.5, device='cuda:0')", "np.float64(1e-3)", "[2.]"], ",", [0.5, 0.001, 2]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, delimiter, values):
    assert column(*cells, delimiter=delimiter).numbers("v").values.tolist() == values


def test_a_gap_a_nan_and_a_word_are_three_things():
    read = column("1", "", "nan", "oops", "None").numbers("v")
    assert read.present.tolist() == [True, False, True, False, False]
    assert list(map(str, read.problems)) == ["log.csv, line 5: v is 'oops', which is not a number"]


@pytest.mark.parametrize(
    "written",
    ["2024-03-25", "2024-03-25T01:00:00+01:00", "25/03/2024", "3/25/2024", "25.03.24", "20240325",
     "March 25, 2024", "1711324800", "1711324800000", "45376"],
)  # fmt: skip
def test_dates_are_read_as_people_write_them(written):
    assert column(written).times("v").values[0] == datetime(2024, 3, 25, tzinfo=UTC).timestamp()


def test_dates_that_read_both_ways_are_not_guessed():
    read = column("01/02/2024", "03/02/2024").times("v")
    assert not read.present.any()
    assert "01/02/2024 could be day first or month first" in read.problems[0].reason


def test_a_frame_reads_like_a_file():
    frame = pd.DataFrame({"m": ["a ", 7, None], "r": [1.5, np.nan, 2], "ok": [True, False, True]})
    read = from_frame(frame.rename_axis("step"))
    assert read.columns == ["step", "m", "r", "ok"]
    assert read.codes("m")[1] == ["a", "7", ""]
    assert read.numbers("r").present.tolist() == [True, False, True]
    assert read.flags("ok").values.tolist() == [1, 0, 1]


def test_a_named_zone_is_applied_or_reported():
    read = column("25 Mar 2024 01:00 CET", "25 Mar 2024 00:00 UTC", "25 Mar 2024 01:00 IST").times(
        "v"
    )
    assert read.values[:2].tolist() == [datetime(2024, 3, 25, tzinfo=UTC).timestamp()] * 2
    assert [problem.line for problem in read.problems] == [4]


def test_a_column_in_pieces_with_a_gap_and_a_nan_has_codes():
    codes, values = as_codes(pa.chunked_array([[1.0, None], [np.nan, 1.0]]))
    assert [values[code] for code in codes] == ["1", "", "nan", "1"]


@pytest.mark.parametrize("counts", [1, 5])
@pytest.mark.parametrize("count", ["1711324800", "1711324800.0", "1711324800000"])
def test_a_column_may_mix_dates_with_counts_since_1970(count, counts):
    read = column("2024-03-25T00:00:00Z", "2024-03-25", *[count] * counts).times("v")
    assert set(read.values) == {datetime(2024, 3, 25, tzinfo=UTC).timestamp()}
    assert not read.problems


def test_a_day_above_twelve_shows_the_order_of_dates_with_dots_too():
    read = column("03.04.2024", "03.25.2024").times("v").values
    assert read.tolist() == [datetime(2024, 3, day, tzinfo=UTC).timestamp() for day in (4, 25)]


def test_a_frame_has_the_doubts_that_its_file_would():
    frame = pd.DataFrame({"n": ["1,234", "2,500"], "day": ["03/04/2024", "05/06/2024"]})
    assert [doubt.flags[0] for doubt in from_frame(frame).doubts] == ["--day-first", "--decimal"]
