"""What a search of a folder meets: links, pipes and folders that cannot be listed."""

import os
import threading
from pathlib import Path

import pytest

from db.decoding.decode import decode
from rlboard.kinds.project.inventory import Failures
from rlboard.kinds.training.questions import RunSummaries
from tests.faults.scenes import following

LOG = "step,reward\n" + "".join(f"{step},{step}\n" for step in range(20))


@pytest.fixture
def runs(tmp_path):
    for name in ("run_2", "run_3"):
        (tmp_path / "runs" / name).mkdir(parents=True)
        (tmp_path / "runs" / name / "log.csv").write_text(LOG)
    return tmp_path / "runs"


def shown(workspace):
    source = workspace.source("default")
    return sorted(run.name for run in source.ask(RunSummaries())), list(source.ask(Failures()))


BOTH = ["run_2/log", "run_3/log"]


@pytest.mark.parametrize(
    ("link", "target"),
    [("latest", "run_3"), ("best.csv", "run_3/log.csv"), ("run_2/up", ".."), ("above", "..")],
)
@pytest.mark.parametrize("by_glob", [False, True])
def test_a_link_neither_renames_nor_doubles_a_run(runs, cli, tmp_path, link, target, by_glob):
    (runs / link).symlink_to(target)
    paths = sorted(runs.iterdir()) if by_glob else [runs]
    assert sorted(run["name"] for run in cli("curve", *paths, "--json").json["runs"]) == BOTH
    assert shown(following(tmp_path / ".store" / "store.db", *paths))[0] == BOTH


def test_a_link_to_a_run_elsewhere_is_followed_until_the_run_itself_is(runs, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "latest").symlink_to(runs / "run_3")
    workspace = following(tmp_path / "store.db", tmp_path / "mine")
    assert shown(workspace) == (["log"], [])
    workspace.open_paths([runs], "default")
    workspace.follow_once()
    assert shown(workspace)[0] == BOTH


def test_a_folder_that_cannot_be_listed_is_named(runs, cli, tmp_path, monkeypatch):
    """Root may list any folder, so the refusal is played."""
    workspace, scandir = following(tmp_path / "store.db", runs), os.scandir

    def refuse(path):
        if Path(path).name == "run_3":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    said = f"{runs / 'run_3'}: it cannot be read (Permission denied)."
    with monkeypatch.context() as patch:
        patch.setattr("os.scandir", refuse)
        assert said in " ".join(cli("curve", runs).err.split())
        workspace.follow_once()
        assert shown(workspace) == (BOTH, [said])
    workspace.follow_once()
    assert shown(workspace) == (BOTH, [])


def test_a_pipe_in_a_folder_is_named_and_left_unread(runs, cli):
    os.mkfifo(runs / "pipe.csv")
    outcome = cli("curve", runs, "--json")
    assert len(outcome.json["runs"]) == 2
    assert "pipe.csv: left out, as it is a pipe" in outcome.err


def test_a_named_pipe_is_read_if_something_writes_to_it(tmp_path, cli, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    threading.Thread(target=pipe.write_text, args=(LOG,), daemon=True).start()
    assert cli("curve", pipe, "--json").json["runs"][0]["points"] == 20
    monkeypatch.setattr("db.decoding.disk._PIPE_SECONDS", 0)
    outcome = cli("curve", pipe)
    assert (outcome.code, "no program wrote anything" in outcome.err) == (2, True)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("headers", "each", "gained"), [(8, 20, 1), (8, 20, 3), (30, 1, 2), (2, 70, 9)]
)
def test_a_log_whose_header_keeps_widening_is_read_whole(delimiter, headers, each, gained):
    lines = ["My run"]
    for turn in range(headers):
        lines.append(["step", "reward", *(f"m{i}" for i in range(turn * gained))])
        lines += [[str(turn * each + i), "0,5", *["1"] * turn * gained] for i in range(each)]
    cells = (delimiter.join(line) for line in lines[1:])
    text = "\n".join([lines[0], *cells, ""])
    text = text.replace("0,5,", "0.5,").replace("0,5\n", "0.5\n") if delimiter == "," else text
    table = decode(Path("log.csv"), text.encode()).whole()
    assert (len(table), table.skipped) == (headers * each, ())
    assert len(table.columns) == 2 + (headers - 1) * gained
