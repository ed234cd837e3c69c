"""A new encoding or sheet applies to what is already stored."""

import pandas as pd
import pytest
from sqlalchemy import func, select

from db.decoding.conventions import Conventions
from db.ingest.posted import upload
from db.store.connect import reading
from db.store.engine import open_store
from db.store.files import load_tables
from db.store.schema import chunks
from rlboard.engine.settings import load_settings
from rlboard.engine.workspace import Workspace
from tests.faults.scenes import records

HEADER, ROW = "model_a,model_b,winner\n", "Kůň,y,tie\n"


@pytest.fixture
def workspace():
    opened = Workspace(open_store(load_settings().store))
    yield opened
    opened.store.dispose()


@pytest.fixture
def votes(tmp_path):
    (tmp_path / "votes.csv").write_text(HEADER + ROW, "cp1250")
    return tmp_path / "votes.csv"


@pytest.fixture
def book(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        for name, count in (("many", 3), ("few", 2)):
            battles = pd.DataFrame({"model_a": [name] * count, "model_b": "y", "winner": "tie"})
            battles.to_excel(writer, sheet_name=name, index=False)
    return tmp_path / "book.xlsx"


def first_sides(workspace, path):
    (table,) = load_tables(workspace.store, [records(workspace)[path.name]])
    return table.text("model_a").to_pylist()


def test_a_new_encoding_is_applied_and_holds_as_the_file_grows(cli, workspace, votes):
    cli("import", votes)
    assert first_sides(workspace, votes) == ["Kùò"]
    assert "--encoding" not in cli("import", votes, "--encoding", "cp1250").err
    assert first_sides(workspace, votes) == ["Kůň"]
    votes.write_text(HEADER + ROW * 2, "cp1250")
    cli("import", votes)
    assert first_sides(workspace, votes) == ["Kůň", "Kůň"]


def test_a_server_applies_its_sheet_once_and_keeps_the_earlier_reading(cli, workspace, book):
    cli("import", book)
    for _ in range(2):
        server = Workspace(workspace.store, 0, conventions=Conventions(sheet="few"))
        server.ingest(server.open_paths([book], "default"))
    assert first_sides(workspace, book) == ["few", "few"]
    with reading(workspace.store) as connection:
        assert connection.scalar(select(func.sum(chunks.c.records))) == 3 + 2


def test_a_sheet_that_is_not_there_is_reported_and_costs_nothing(cli, workspace, book):
    cli("import", book)
    assert "there is no sheet 'none'" in cli("import", book, "--sheet", "none").err
    assert first_sides(workspace, book) == ["many"] * 3
    assert cli("import", book, "--json").json["failures"] == []


def test_the_flags_of_an_import_leave_the_projects_other_files_alone(cli, workspace, votes, book):
    cli("import", votes, "--encoding", "cp1250")
    cli("import", book, "--encoding", "cp1251")
    assert first_sides(workspace, votes) == ["Kůň"]


def test_an_upload_is_decoded_anew_when_it_is_sent_again(workspace, votes):
    project = workspace.open_paths([])
    for encoding in (None, "cp1250", None):
        stated = Conventions(encoding=encoding)
        upload(workspace.store, project, votes.name, votes.read_bytes(), stated)
    assert first_sides(workspace, votes) == ["Kůň"]


def test_rank_reads_the_sheet_that_is_named(cli, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "votes.xlsx") as writer:
        for sheet, winners in {"Old": ["x"] * 5, "New": ["y"] * 3}.items():
            votes = pd.DataFrame({"model_a": "x", "model_b": "y", "winner": winners})
            votes.to_excel(writer, sheet_name=sheet, index=False)
    assert cli("rank", book, "--sheet", "New", "--json").json["battles"] == 3
