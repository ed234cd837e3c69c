"""A stored chunk that fails its checksum costs no more than what only it held."""

import pytest
from sqlalchemy import select, update

from db.errors import InputError
from db.ingest.posted import Batch, post, upload
from db.readers.runs.any_log import ANY_LOG
from db.store.connect import reading, writing
from db.store.schema import chunks
from rlboard.kinds.project.inventory import Failures, PreviewFile, TakeInventory
from rlboard.kinds.project.overview import Survey
from rlboard.kinds.project.report import BuildReport
from rlboard.kinds.training.questions import RunSummaries
from tests.faults.scenes import append, following, records, rows, steps, write_log

BROKEN = b"not what was written"


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "log.csv", 300)


@pytest.fixture
def workspace(database, log, tmp_path):
    opened = following(database, log, write_log(tmp_path / "other.csv", 20))
    yield opened
    opened.store.dispose()


def damage(workspace, name="log.csv", which=0):
    own = select(chunks.c.id).where(chunks.c.file_id == records(workspace)[name].id)
    with writing(workspace.store) as connection:
        number = connection.scalars(own.order_by(chunks.c.id)).all()[which]
        connection.execute(update(chunks).where(chunks.c.id == number).values(data=BROKEN))


def ask(workspace, question):
    return workspace.snapshot("default").ask(question)


def runs_after_a_poll(workspace):
    ask(workspace, RunSummaries())
    workspace.follow_once()
    assert workspace.trouble is None
    return ask(workspace, RunSummaries())


@pytest.mark.parametrize("which", [0, 1])
def test_the_file_is_read_again_with_a_note_and_the_chunk_is_kept(workspace, log, which):
    append(log, rows(300, 310))
    workspace.follow_once()
    damage(workspace, which=which)
    assert runs_after_a_poll(workspace).failures == ()
    append(log, rows(310, 320))
    workspace.follow_once()
    assert steps(workspace) == list(range(320))
    (remark,) = ask(workspace, TakeInventory()).datasets[0].remarks
    assert remark.startswith(f"{log}: its copy in the store was damaged, so it was read again.")
    with reading(workspace.store) as connection:
        assert BROKEN in connection.scalars(select(chunks.c.data)).all()


def test_damage_is_mended_when_a_rewrite_meets_it_first(workspace, log):
    damage(workspace)
    write_log(log, 7)
    workspace.follow_once()
    assert steps(workspace) == list(range(7))


def test_a_file_that_is_gone_is_named_until_it_is_back_and_others_go_on(workspace, log):
    log.unlink()
    damage(workspace)
    assert [run.name for run in runs_after_a_poll(workspace)] == ["other"]
    (failure,) = ask(workspace, Failures())
    assert failure.startswith(f"{log}: its copy in the store")
    assert "is damaged" in failure
    assert ask(workspace, TakeInventory()).failures == (failure,)
    assert [subject.name for subject in ask(workspace, Survey())] == ["other"]
    assert ask(workspace, PreviewFile(str(log))).rows == ()
    assert "is damaged" in repr(ask(workspace, BuildReport()))
    write_log(log, 300)
    assert runs_after_a_poll(workspace)["log"].points == 300


@pytest.mark.parametrize(("which", "kept"), [(0, range(300, 310)), (1, range(310))])
def test_of_a_rotated_log_only_what_is_in_no_file_is_missed(workspace, log, which, kept):
    log.write_text(rows(300, 310))  # Its writer goes on with no header.
    workspace.follow_once()
    damage(workspace, which=which)
    run = runs_after_a_poll(workspace)["log"]
    assert steps(workspace) == list(kept)
    assert ("300 earlier records" in " ".join(run.notes)) == (which == 0)


def test_uploading_again_mends_an_upload(workspace, log):
    project = workspace.project("default")
    upload(workspace.store, project, "sent.csv", log.read_bytes())
    damage(workspace, "sent.csv")
    assert "sent.csv: its copy" in runs_after_a_poll(workspace).failures[0]
    upload(workspace.store, project, "sent.csv", log.read_bytes())
    assert ask(workspace, RunSummaries())["sent"].points == 300
    assert ask(workspace, Failures()) == ()


def test_batches_are_still_taken_after_a_damaged_one(workspace):
    for step in range(40):
        batch = Batch(ANY_LOG, "job", [{"step": step, "reward": 1}])
        assert post(workspace.store, workspace.project("default"), [batch])
        if step == 0:
            damage(workspace, "job.jsonl")
    with pytest.raises(InputError, match=r"job\.jsonl: its copy in the store"):
        steps(workspace, "job.jsonl")


def test_one_import_mends_it(workspace, database, log, cli, monkeypatch):
    monkeypatch.setenv("RLBOARD_STORE", database)
    damage(workspace)
    outcome = cli("import", log, "--json")
    assert (outcome.code, outcome.json["datasets"][0]["records"]) == (0, 300)
    assert "so it was read again" in outcome.err
