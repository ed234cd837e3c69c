import os

from tests.faults.scenes import (
    MILESTONE,
    OLD_SNAPSHOT,
    following,
    run_script,
    steps,
    tree,
    write_tree,
)


def test_after_a_kill_at_any_moment_of_ingest_every_record_is_there_once(tmp_path):
    run_script("killing", "ingest", tmp_path)
    killed = list(tmp_path.glob("killed-*"))
    assert len(killed) == 50
    for folder in killed:
        last = int((folder / "log.csv").read_text().splitlines()[-1].split(",")[0])
        workspace = following(folder / "store.db", folder / "log.csv")
        assert (steps(workspace), workspace.trouble) == (list(range(last + 1)), None), folder
        with workspace.store.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        workspace.store.dispose()


def test_a_killed_rebuild_leaves_whole_files_and_the_next_one_finishes_the_job(tmp_path, cli):
    run_script("killing", "rebuild", tmp_path)
    before, after = tree(write_tree(tmp_path / "before")), tree(tmp_path / "whole")
    assert after[f"pk_logs/{MILESTONE}/elo_snapshot.json.old1"] == [OLD_SNAPSHOT]
    killed, drafts = list(tmp_path.glob("killed-*")), 0
    for folder in killed:
        for name, lines in tree(folder).items():
            if (folder / name).name.startswith("."):
                os.utime(folder / name, (0, 0))
                drafts += 1
            else:
                assert lines in (before.get(name), after[name]), (folder, name)
        assert cli("rebuild", folder, "--json").json["total_battles"] == 9
        assert tree(folder) == after, folder
    assert (len(killed), drafts > 0) == (50, True)
