import io
import os
import time

import pytest

from db.agent.sql import AgentDatabase
from db.ingest.posted import Batch, post, upload
from db.ingest.prune import Rule, plan, remove
from db.readers.runs.any_log import ANY_LOG
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.inventory import Failures
from rlboard.kinds.training.questions import RunSummaries

LONG_AGO = time.time() - 100 * 86_400
CSV = "step,reward\n1,1\n2,3\n"


@pytest.fixture
def workspace(database, monkeypatch):
    monkeypatch.setenv("RLBOARD_STORE", database)
    workspace = Workspace(open_store(database), settle_seconds=0)
    yield workspace
    workspace.store.dispose()


def send(workspace, project, run, key=None, config=None):
    batch = Batch(ANY_LOG, run, [{"step": 1, "reward": 5}], config)
    return post(workspace.store, workspace.open_paths((), project), [batch], key)


def old_log(path):
    path.write_text(CSV)
    os.utime(path, (LONG_AGO, LONG_AGO))
    return path


def means(workspace, name):
    workspace.ingest(workspace.project(name))
    assert not workspace.source(name).ask(Failures())
    return {run.name: run.mean for run in workspace.source(name).ask(RunSummaries())}


def test_a_project_goes_only_with_consent_and_its_files_stay(workspace, cli, tmp_path):
    log = old_log(tmp_path / "log.csv")
    workspace.ingest(workspace.open_paths([log], "a"))
    send(workspace, "b", "other")
    refused = cli("prune", "--project", "a")
    assert (refused.code, "--yes" in refused.err, str(log) in refused.out) == (2, True, True)
    assert cli("prune", "--project", "a", "--dry-run", "--yes", "--json").json["removed"] is False
    assert means(workspace, "a") == {"log": 2}
    assert "Records removed: 2 " in cli("prune", "--project", "a", "--yes").out
    assert [project.name for project in workspace.projects()] == ["b"]
    assert (means(workspace, "b"), log.read_text()) == ({"other": 5}, CSV)


@pytest.mark.parametrize(("answer", "left"), [("y\n", 0), ("\n", 1)])
def test_a_terminal_is_asked(workspace, cli, monkeypatch, answer, left):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    send(workspace, "a", "run")
    monkeypatch.setattr("sys.stdin", Terminal(answer))
    cli("prune", "--project", "a")
    assert len(workspace.projects()) == left


def test_age_takes_what_is_old_and_would_not_be_read_again(workspace, cli, tmp_path, monkeypatch):
    logs = [old_log(tmp_path / f"{name}.csv") for name in ("there", "deleted")]
    project = workspace.open_paths(logs, "a")
    workspace.ingest(project)
    logs[1].unlink()
    with monkeypatch.context() as past:
        past.setattr("db.ingest.posted.time", lambda: LONG_AGO)
        send(workspace, "a", "stale", "old key", {"lr": 1})
        send(workspace, "a", "alive", config={"lr": 2})
        upload(workspace.store, project, "up.csv", CSV.encode())
    send(workspace, "a", "alive", "new key")
    assert "nothing to remove" in cli("prune", "--older-than", "15w").out
    (done,) = cli("prune", "--older-than", "14w", "--yes", "--json").json["projects"]
    gone = {each["name"]: (each["records"], len(each["files"])) for each in done["datasets"]}
    assert gone == {"deleted": (2, 1), "stale": (1, 2), "up": (2, 1)}
    assert [each["name"] for each in done["still_followed"]] == ["there"]
    assert means(workspace, "a") == {"there": 2, "alive": 5}
    assert not send(workspace, "a", "alive", "new key")
    assert send(workspace, "a", "alive", "old key")
    upload(workspace.store, project, "up.csv", CSV.encode())
    assert means(workspace, "a")["up"] == 2


def test_a_run_that_wakes_while_the_user_decides_is_kept(workspace):
    send(workspace, "a", "run")
    project, rule = workspace.project("a"), Rule(before=time.time() + 3600)
    shown = plan(workspace.store, project, rule)
    assert [each.name for each in shown.datasets] == ["run"]
    send(workspace, "a", "run")
    send(workspace, "a", "unseen")
    assert remove(workspace.store, project, rule, shown).datasets == ()
    assert means(workspace, "a") == {"run": 5, "unseen": 5}


def test_superseded_records_go_and_the_current_ones_stay(workspace, cli, tmp_path):
    log = old_log(tmp_path / "log.csv")
    workspace.ingest(workspace.open_paths([log], "a"))
    log.write_text("step,reward\n1,7\n")
    assert means(workspace, "a") == {"log": 7}
    assert "Superseded records: 2 " in cli("prune", "--superseded", "--yes").out
    assert "nothing to remove" in cli("prune", "--superseded").out
    assert means(Workspace(workspace.store), "a") == {"log": 7}


def test_the_agent_tables_are_said_to_stay(workspace, database, cli):
    send(workspace, "default", "run")
    assert "never pruned" not in cli("prune", "--project", "default").out
    AgentDatabase(database).close()
    assert "never pruned" in cli("prune", "--project", "default", "--yes").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Say what to remove"),
        (("--older-than", "30"), "90d"),
        (("--project", "typo"), "no project called 'typo'"),
    ],
)
def test_an_unclear_request_is_refused(cli, arguments, cause):
    outcome = cli("prune", "--yes", *arguments)
    assert (outcome.code, cause in outcome.err) == (2, True)
