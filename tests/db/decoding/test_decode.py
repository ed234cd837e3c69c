import gzip
from pathlib import Path

import pytest

from db.decoding.decode import decode, read_table
from db.errors import InputError

CLEAN = "step,model,reward\n1,é,0.5\n2,NA,1.25\n3,1.10,-2\n"
CELLS = {"step": ["1", "2", "3"], "model": ["é", "NA", "1.10"], "reward": [0.5, 1.25, -2.0]}
SEMICOLONS = CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25")
JSON_LINES = (
    '{"step": 1, "model": "é", "reward": 0.5}\n{"step": 2, "model": "NA", "reward": 1.25}\n'
    '{"step": 3, "model": 1.10, "reward": -2}\n'
)
FORMS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n").encode(),
    "no last line end": CLEAN.strip().encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "semicolons": SEMICOLONS.encode(),
    "declared delimiter": f"sep=;\n{SEMICOLONS}".encode(),
    "titles": f"Run 7, March\nExported by:,the team\n\n{CLEAN}".encode(),
    "titles with commas above semicolons": f"Run 7, March\nA, B\n{SEMICOLONS}".encode(),
    "empty rows and columns": (",,,\n" + "".join(f",{x}\n,,,\n" for x in CLEAN.split())).encode(),
    "header case": CLEAN.replace("step,model,reward", " Step ,MODEL,Reward").encode(),
    "repeated header": CLEAN.replace("2,NA", "step,model,reward\n2,NA").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": JSON_LINES.encode(),
    "json lines with trailing commas": JSON_LINES.replace("}", ",}").encode(),
    "json array": ("[" + JSON_LINES.strip().replace("\n", ",\n") + "]").encode(),
    "wrapped array": ('{"rows": [' + JSON_LINES.strip().replace("\n", ",") + "]}").encode(),
    "json columns": '{"step": [1,2,3], "model": ["é","NA",1.10], "reward": [0.5,1.25,-2]}'.encode(),
}


def table(text):
    return decode(Path("log.csv"), text if isinstance(text, bytes) else text.encode()).whole()


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_of_a_table_read_the_same(form):
    read = table(FORMS[form])
    assert len(read.columns) == 3
    assert read.text(read.find("step")).to_pylist() == CELLS["step"]
    assert read.text(read.find("model")).to_pylist() == CELLS["model"]
    assert read.numbers(read.find("reward")).values.tolist() == CELLS["reward"]
    assert read.skipped == ()


def test_line_numbers_count_titles_blank_lines_and_quoted_line_ends():
    assert table('Title\na,b\n1,"x\ny"\n\n2,z\n').lines.tolist() == [3, 6]


def test_a_torn_last_row_is_skipped_but_a_whole_one_without_a_line_end_is_marked():
    torn, whole = table("a,b,c\n1,2,3\n4,0."), table("a,b,c\n1,2,3\n4,5,6")
    assert (len(torn), torn.unfinished, torn.skipped[0].line) == (1, False, 3)
    assert (len(whole), whole.unfinished, whole.skipped) == (2, True, ())


@pytest.mark.parametrize("after", ['3,"ok"\n4,"ok"\n', "3,ok\n4,ok\n"])
def test_a_quote_left_open_costs_only_its_own_line(after):
    read = table('a,b\n1,"ok"\n2,"{""cut\n' + after)
    assert read.text("a").to_pylist() == ["1", "3", "4"]
    assert [problem.line for problem in read.skipped] == [3]


def test_a_new_header_brings_its_columns():
    read = table("step,reward\n1,5\nstep,kl,reward\n2,9,6\n")
    assert read.cells.to_pydict() == {"step": ["1", "2"], "reward": ["5", "6"], "kl": [None, "9"]}


def test_rows_that_leave_off_empty_cells_are_kept_and_it_is_said():
    read = table("a,b,note\n1,2\n3,4\n5,6,x\n7,8\n9,0\n")
    assert (len(read), read.skipped, len(read.notes)) == (5, (), 1)


def test_a_repeated_column_name_loses_neither_column():
    assert table("a,a\n1,2\n").cells.to_pydict() == {"a": ["1"], "a (2)": ["2"]}


def test_json_keys_nest_and_bad_lines_are_reported():
    read = table('{"a": {"b": 1}, "c": [1, "x"]}\n{"a": \n7\n{"a": {"b": NaN}}\n')
    assert read.cells.to_pydict() == {"a/b": ["1", "NaN"], "c": ['[1, "x"]', None]}
    assert [problem.line for problem in read.skipped] == [2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"1,2,a\n3,4,b\n", "no header"),
        (bytes(range(256)) * 4, "binary"),
        (b'{\n"a": [1,', "line 2: it is not whole JSON"),
        (gzip.compress(CLEAN.encode())[:-12], "stops early"),
        (None, "no such file"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "log.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"log.csv.*{cause}"):
        read_table(tmp_path / "log.csv")


@pytest.mark.parametrize("games", ["A,B,A B,A,tie A,B,B", "C,A,C B,C,tie B,A,tie A,B,tie"])
def test_a_record_that_holds_the_names_of_columns_is_no_header(games):
    read = table("\n".join(["A,B,winner", *games.split(), "A,B,winner", *games.split(), ""]))
    assert read.columns == ["A", "B", "winner"]
    assert [",".join(row.values()) for row in read.cells.to_pylist()] == 2 * games.split()
