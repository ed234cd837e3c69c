import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from db.decoding.conventions import Conventions
from db.decoding.decode import decode
from db.errors import InputError
from tests.sample_tables import as_parquet, as_xlsx

BOOK = as_xlsx(Old=[["a", "b"], [1, 2]], New=[["Title"], [], ["a", "b"], [3, 4], [], [5, "=A6*2"]])


def table(data, sheet=None):
    return decode(Path("t"), data, Conventions(sheet=sheet)).whole()


def test_the_fullest_sheet_is_read_and_what_was_assumed_is_said():
    read = table(BOOK)
    assert read.cells.to_pydict() == {"a": ["3", "5"], "b": ["4", ""]}
    assert read.lines.tolist() == [4, 6]
    for words in ("'Title'", "'New', was read, and not 'Old'", "(1, the first in B6)"):
        assert words in " ".join(read.notes)


def test_a_formula_gives_its_saved_value():
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(BOOK)) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v />", b"</f><v>10</v>"))
    read = table(saved.getvalue())
    assert read.numbers("b").values.tolist() == [4, 10]
    assert "formula" not in " ".join(read.notes)


def test_a_sheet_can_be_named():
    assert table(BOOK, "old").cells.to_pydict() == {"a": ["1"], "b": ["2"]}
    with pytest.raises(InputError, match="'Old', 'New'"):
        table(BOOK, "x")


def test_parquet_keeps_its_index_and_nested_values():
    frame = pd.DataFrame({"m": [{"r": 0.5}, {"r": 2.0}], "tags": [["x"], []], "ok": [True, False]})
    read = table(frame.set_axis(pd.RangeIndex(10, 30, 10, name="step")).to_parquet())
    expected = {"step": [10, 20], "m/r": [0.5, 2], "tags": ['["x"]', "[]"], "ok": ["true", "false"]}
    assert read.cells.to_pydict() == expected


@pytest.mark.parametrize("data", [BOOK, as_parquet([{"a": 1}])], ids=["xlsx", "parquet"])
def test_a_file_that_was_cut_off_says_so(data):
    with pytest.raises(InputError, match="cut off"):
        table(data[:-30])
