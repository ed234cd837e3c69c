import gzip
import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from db.decoding.decode import decode, decode_more
from db.decoding.table import Cursor
from db.errors import InputError
from db.readers.files import single
from tests.sample_tables import as_xlsx

MIB = 1 << 20
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from pathlib import Path
from db.readers.files import read_paths
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace

files, followed = list(Path(sys.argv[1]).iterdir()), []
direct = read_paths(files, "runs").failures
workspace = Workspace(open_store(sys.argv[2]), settle_seconds=0, report=followed.append)
workspace.ingest(workspace.open_paths(files, "test"))
print(json.dumps([direct, followed]))
"""
CAUSES = {
    "huge.csv": "limit of 4 GiB",
    "roomy.csv": "not enough memory",
    "line.csv": "line 2002: it is longer than the limit of 64 MiB",
    "bomb.csv.gz": "unpacked, it is over the limit of 2 GiB",
    "bomb.xlsx": "unpacked, it is over the limit of 1 GiB",
    "bomb.parquet": "unpacked, it is over the limit of 4 GiB",
    "wide.csv": "more columns than the limit of 20,000",
    "keys.jsonl": "more columns than the limit of 20,000",
    "sparse.jsonl": "nearly empty table",
    "deep.jsonl": "limit of 100 levels",
}


def write_oversized(folder):
    for name, size in {"huge.csv": 5000, "roomy.csv": 3000, "line.csv": 70}.items():
        with (folder / name).open("wb") as file:
            file.write(b"a,b\n" + b"1,2\n" * 2000)
            file.truncate(size * MIB)
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2 * MIB) * 300)
    book = bytearray(as_xlsx(Data=[["a"], [1]]))
    struct.pack_into("<I", book, book.index(b"PK\x01\x02") + 24, 2000 * MIB)
    (folder / "bomb.xlsx").write_bytes(book)
    repeated = pa.DictionaryArray.from_arrays(np.zeros(5000, np.int32), ["x" * MIB])
    pq.write_table(pa.table({"a": repeated}), folder / "bomb.parquet", store_schema=False,
                   dictionary_pagesize_limit=8 * MIB, write_statistics=False)  # fmt: skip
    (folder / "wide.csv").write_text(",".join(f"c{i}" for i in range(20_001)) + "\n")
    (folder / "keys.jsonl").write_text("".join(f'{{"k{i}": 1}}\n' for i in range(20_001)))
    (folder / "sparse.jsonl").write_text("".join(f'{{"k{i}": 1}}\n' for i in range(15_000)))
    (folder / "deep.jsonl").write_text('{"a":' * 100_000 + "1" + "}" * 100_000 + "\n")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_past_a_limit_a_file_is_refused_under_a_memory_cap_read_or_followed(tmp_path):
    (folder := tmp_path / "files").mkdir()
    write_oversized(folder)
    command = [sys.executable, "-c", CAPPED, folder, f"sqlite:///{tmp_path}/store.db"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for messages in json.loads(done.stdout):
        for name, cause in CAUSES.items():
            assert any(name in m and cause in m for m in messages), (name, messages)


def table(text):
    return decode(Path("t"), text.encode()).whole()


def test_a_long_line_that_is_appended_is_refused_with_its_number():
    with pytest.raises(InputError, match="line 8: it is longer"):
        decode_more(Path("t"), b"{}\n" + bytes(65 * MIB), Cursor("json lines", 99, 7))


@pytest.mark.parametrize(("depth", "kept"), [(100, 2), (101, 1)])
def test_json_may_nest_a_hundred_levels(depth, kept):
    read = table('{"b": 1}\n' + '{"a":' * depth + "1" + "}" * depth + "\n")
    assert (len(read), len(read.skipped)) == (kept, 2 - kept)


def test_a_thousand_models_pass_and_six_thousand_do_not():
    def battles(count):
        rows = "".join(f"m{i},m{i + 1},tie\n" for i in range(count - 1))
        return single(table("model_a,model_b,winner\n" + rows), "battles").read().battles

    assert len(battles(1000).models) == 1000
    with pytest.raises(InputError, match="6,000 models, over the limit of 5,000"):
        battles(6000)


def test_a_header_longer_than_the_usual_sample_is_whole():
    names = [f"{'metric' * 50}{i}" for i in range(1000)]
    read = table(",".join(names) + "\n" + ",".join("1" * 1000) + "\n")
    assert (read.columns, len(read)) == (names, 1)


def test_headers_that_alternate_keep_rows_in_order():
    read = table("a,b,c\n" + "".join(f"a,b,{'cd'[i % 2]}\n{i},0,0\n" for i in range(3000)))
    assert read.numbers("a").values.tolist() == list(range(3000))


def test_rows_among_many_quotes_that_never_close_are_kept():
    read = table("a,b\n" + "1,2\n" * 400 + 'x",y,"z\n3,4\n' * 200)
    assert (len(read), len(read.skipped)) == (600, 200)


def test_gzip_members_and_padding_read_as_one_file():
    data = gzip.compress(b"a,b\n") + gzip.compress(b"1,2\n") * 50 + bytes(9)
    assert len(decode(Path("t"), data).whole()) == 50
