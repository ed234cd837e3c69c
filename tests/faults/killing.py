"""Run a job to its end once, then again in a child for each seeded moment, which kills itself.

It is a process of its own because a test run has threads, and so cannot safely fork.
"""

import os
import random
import signal
import sys
from collections import defaultdict
from pathlib import Path

from sqlalchemy import Engine, event

from db.store import chunks, connect
from rlboard.cli.main import app
from tests.faults.scenes import append, following, rows, write_log, write_tree

FILE_OPERATIONS = {"open", "write", "flush", "fsync", "chmod", "replace", "unlink", "mkdir"}


class Moments:
    def __init__(self):
        self.seen, self.fatal, self.phase = [], None, None

    def tick(self, what):
        if len(self.seen) == self.fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        self.seen.append((self.phase, what))


moments = Moments()


@event.listens_for(Engine, "connect")
def watch(connection, _):
    connection.execute("PRAGMA cache_size=1")  # So that unfinished transactions reach the disk.
    connection.set_trace_callback(lambda statement: moments.tick(statement[:80]))


def ingest(folder):
    chunks._MOST_SMALL = 4
    log = write_log(folder / "log.csv", 300)
    moments.phase = "migration"
    workspace = following(folder / "store.db")
    moments.phase = "first read"
    workspace.ingest(workspace.open_paths([log], "default"))
    moments.phase = "appends"
    for step in range(300, 304):
        append(log, rows(step, step + 1))
        workspace.follow_once()
    moments.phase = "rotation"
    append(log, rows(304, 305))
    log.rename(folder / "log.csv.1")
    log.write_text("step,reward,note\n" + rows(305, 310))
    workspace.follow_once()
    workspace.store.dispose()


def ingest_moments(chance):
    phases = defaultdict(list)
    for index, (phase, _) in enumerate(moments.seen):
        phases[phase].append(index)
    (merge,) = (i for i, (_, sql) in enumerate(moments.seen) if "DELETE" in sql and " IN (" in sql)
    phases["compaction"] = range(merge - 4, merge + 6)
    return [moment for phase in phases.values() for moment in chance.sample(phase, 10)]


def rebuild(folder):
    def profile(frame, kind, function):
        if kind in ("c_call", "c_return") and function.__name__ in FILE_OPERATIONS:
            moments.tick(function.__name__)

    write_tree(folder)
    sys.setprofile(profile)
    app(["rebuild", str(folder), "--json"], standalone_mode=False)
    sys.setprofile(None)


def rebuild_moments(chance):
    names = [name for _, name in moments.seen]
    last = len(names) - names[::-1].index("replace")
    return chance.sample(range(names.index("mkdir"), last), 50)


def run(job, folder):
    folder.mkdir()
    moments.seen.clear()
    job(folder)


def kill_at_seeded_moments(job, choose, root):
    run(job, root / "warm")  # Imports would count as moments.
    run(job, root / "whole")
    for number, moment in enumerate(choose(random.Random(7))):
        if not (child := os.fork()):
            moments.fatal = moment
            connect.on_network_file_system = lambda _, rollback=number % 2: rollback
            try:
                run(job, root / f"killed-{number}")
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


if __name__ == "__main__":
    jobs = {"ingest": (ingest, ingest_moments), "rebuild": (rebuild, rebuild_moments)}
    kill_at_seeded_moments(*jobs[sys.argv[1]], Path(sys.argv[2]))
    print("Finished.")
