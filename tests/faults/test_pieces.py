"""However a file arrives, the store ends up as if it had been read at once."""

import codecs
import gzip
import json
import random
from dataclasses import asdict
from itertools import pairwise

import pytest

from db.decoding.decode import read_table
from db.decoding.dialect import SAMPLE_BYTES
from db.store.files import load_tables
from rlboard.kinds.arena.questions import ArenaLeaderboard, Selection
from rlboard.kinds.training.questions import RunSummaries
from tests.faults.scenes import following, records

COUNT = 120


def run(chance):
    return [{"step": i, "reward": round(chance.gauss(i / 50, 1), 3)} for i in range(COUNT)]


def arena(chance):
    pairs = (chance.sample(["x", "y", "z"], 2) for _ in range(COUNT))
    return [{"model_a": a, "model_b": b, "winner": chance.choice([a, b])} for a, b in pairs]


def delimited(rows, separator=","):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def with_late_column(rows):
    return rows[:-9] + [row | {"late": 1} for row in rows[-9:]]


FORMS = {
    "plain": lambda rows: delimited(rows).encode(),
    "no last line end": lambda rows: delimited(rows).rstrip().encode(),
    "CRLF": lambda rows: delimited(rows).replace("\n", "\r\n").encode(),
    "CR": lambda rows: delimited(rows).replace("\n", "\r").encode(),
    "BOM": lambda rows: codecs.BOM_UTF8 + delimited(rows).encode(),
    "UTF-16": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "Windows-1252": lambda rows: delimited(rows).encode("cp1252"),
    "title": lambda rows: f"Results of May\n\n{delimited(rows)}".encode(),
    "semicolons": lambda rows: delimited(rows, ";").replace(".", ",").encode(),
    "late cells": lambda rows: delimited(with_late_column(rows)).encode(),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode(), mtime=0),
    "JSON late key": lambda rows: json_lines(with_late_column(rows)).encode(),
    "JSON CRLF BOM": lambda rows: json_lines(rows).replace("\n", "\r\n").encode("utf-8-sig"),
    "JSON CR": lambda rows: json_lines(rows).replace("\n", "\r").encode(),
    "JSON Windows-1252": lambda rows: json_lines(rows).encode("cp1252"),
    "JSON array": lambda rows: json.dumps(rows, indent=1).encode(),
}


def cuts(content, chance):
    """Anywhere, and where it hurts: in a mark, a line end or a character, and at the sample."""
    size = len(content)
    ends = [i + 1 for i in range(size * 2 // 3, size) if content[i] in b"\r\n\xc3\xe9"]
    awkward = [
        1,
        2,
        SAMPLE_BYTES,
        SAMPLE_BYTES + 1,
        size - 1,
        *chance.sample(ends, min(len(ends), 4)),
    ]
    accent = content.find(b"\xe9") + 1
    chosen = {0, size, accent, *awkward, *chance.sample(range(size), 4)}
    return sorted(cut for cut in chosen if cut <= size)


@pytest.mark.parametrize("padding", [1, 2 * SAMPLE_BYTES // COUNT], ids=["small", "past sample"])
@pytest.mark.parametrize("kind", [run, arena])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_arrives_in_pieces_gives_the_same_records_and_figures(
    tmp_path, form, kind, padding
):
    chance = random.Random(f"{form} {kind.__name__} {padding}")
    notes = ["n" * padding] * (COUNT - 5) + ["café au lait"] * 5
    content = FORMS[form]([r | {"note": n} for r, n in zip(kind(chance), notes, strict=True)])
    path = tmp_path / ("log.jsonl" if form.startswith("JSON") else "log.csv")
    pieces = following("sqlite://", path)
    for start, end in pairwise(cuts(content, chance)):
        with path.open("ab") as file:
            file.write(content[start:end])
        pieces.follow_once()
    record, whole = records(pieces)[path.name], read_table(path)
    (table,) = load_tables(pieces.store, [record])
    assert (record.error, len(whole) + len(whole.skipped)) == (None, COUNT)
    assert table.cells.to_pydict() == whole.cells.to_pydict()
    assert (table.lines.tolist(), table.skipped) == (whole.lines.tolist(), whole.skipped)
    assert (table.notes, table.unfinished) == (whole.notes, whole.unfinished)
    assert figures(pieces, kind) == figures(following("sqlite://", path), kind)


def figures(workspace, kind):
    source = workspace.source("default")
    (result,) = (
        source.ask(RunSummaries())
        if kind is run
        else [source.ask(ArenaLeaderboard(Selection(("log",))))]
    )
    return asdict(result)
