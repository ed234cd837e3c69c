"""A fingerprint does not depend on how the data reached the store."""

import json

from sqlalchemy import create_engine, text

from db.agent.foreign import digest_rows
from db.store.connect import database_url
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.report import BuildReport
from rlboard.sdk.service.rl import RLService


def test_a_log_that_gained_columns_as_it_grew_has_the_fingerprint_of_the_whole(tmp_path, ask):
    log = tmp_path / "run.jsonl"
    log.touch()
    workspace = Workspace(open_store(str(tmp_path / "store.db")), settle_seconds=0)
    project, seen = workspace.open_paths([log], "test"), set()
    for step, more in enumerate([{}, {"kl": None}, {"kl": 0.5, "parts": {"a": 1}}, {"kl": 1}]):
        with log.open("a") as file:
            file.write(json.dumps({"step": step, "reward": step / 2, **more}) + "\n")
        workspace.ingest(project)
        sources = workspace.snapshot("test").ask(BuildReport()).sources
        seen.add(sources[0].sha256)
    assert (len(seen), sources[0].records) == (4, 4)
    assert ask(BuildReport(), log).sources == sources


def test_an_agents_rows_are_counted_and_digested_in_either_database(database):
    RLService.from_url(database)
    engine = create_engine(database_url(database))
    call = (
        "INSERT INTO tool_executions (session_id, tool_name, success, execution_time_ms) "
        "VALUES ('s', 't', true, 1)"
    )
    with engine.begin() as connection:
        connection.execute(text(call))
    count, before = digest_rows(database)
    assert (count, digest_rows(database)[1]) == (1, before)
    with engine.begin() as connection:
        connection.execute(text("UPDATE tool_executions SET session_id = 'other'"))
    engine.dispose()
    assert digest_rows(database)[1] != before
