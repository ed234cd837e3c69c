"""Files whose right reading is known, and a way to run this folder's scripts."""

import json
import os
import subprocess
import sys
from pathlib import Path

from db.store.engine import open_store
from db.store.files import list_files, load_tables
from rlboard.engine.workspace import Workspace

MILESTONE = "GenArena_20240201"
OLD_SNAPSHOT = '{"elo": {"x": 1100, "y": 900}}'


def rows(start, stop):
    """Three hundred of these outgrow the sample, so that later ones are read as appends."""
    return "".join(f"{i},{i % 7},{'x' * 1000}\n" for i in range(start, stop))


def write_log(path, count):
    path.write_text("step,reward,note\n" + rows(0, count))
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def following(store, *paths, settle_seconds=0):
    workspace = Workspace(open_store(str(store)), settle_seconds, report=lambda _: None)
    workspace.open_paths(paths, "default")
    workspace.follow_once()
    return workspace


def records(workspace, project="default"):
    found = list_files(workspace.store, workspace.project(project).id)
    return {Path(record.path).name: record for record in found}


def steps(workspace, name="log.csv", project="default"):
    (table,) = load_tables(workspace.store, [records(workspace, project)[name]])
    return table.numbers("step").values.tolist()


def write_tree(root):
    """Nine battles, a milestone whose snapshot lacks a model, and READMEs that are stale."""
    for name, a, b in (("a_20240101", "x", "y"), (MILESTONE, "y", "z"), ("b_20240301", "x", "z")):
        folder = root / "pk_logs" / name
        folder.mkdir(parents=True)
        battles = ({"model_a": a, "model_b": b, "final_winner": won} for won in (a, a, b))
        (folder / f"{a}_vs_{b}.jsonl").write_text("".join(json.dumps(x) + "\n" for x in battles))
        (folder / "README.md").write_text("Stale.\n")
    (root / "pk_logs" / MILESTONE / "elo_snapshot.json").write_text(OLD_SNAPSHOT)
    (root / "arena").mkdir()
    (root / "arena" / "state.json").write_text('{"models": {}, "total_battles": 0}')
    return root


def tree(root):
    """Every file's lines, but for those that say when it was written."""
    dated = ('"generated_at"', '"last_updated"')
    return {
        str(path.relative_to(root)): [
            line for line in path.read_text().splitlines() if not line.strip().startswith(dated)
        ]
        for path in root.rglob("*")
        if path.is_file()
    }


def run_script(module, *arguments):
    command = [sys.executable, "-m", f"tests.faults.{module}", *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    root = Path(__file__).parents[2]
    done = subprocess.run(
        command, cwd=root, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert (done.returncode, done.stdout.endswith("Finished.\n")) == (0, True), done.stderr
