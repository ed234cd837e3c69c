import json
import os
from itertools import count

import pytest

from db.ingest.follower import Follower
from db.readers.files import read_paths
from db.store.engine import open_store
from db.store.projects import ensure_project, find_project, follow
from rlboard.engine.cache import Cache
from rlboard.engine.stored import StoredProject


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def put(logs):
    """put(name, content) writes text, bytes, a dict as JSON, or a list as JSON Lines."""
    ticks = count()

    def write(name, content, mode="wb"):
        if isinstance(content, dict | list):
            rows = [content] if isinstance(content, dict) else content
            content = "".join(json.dumps(row) + "\n" for row in rows)
        path = logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        # Two writes can fall within one tick of the file system's clock.
        os.utime(path, ns=(0, path.stat().st_mtime_ns + next(ticks)))
        return path

    return write


@pytest.fixture
def followed(tmp_path):
    """followed(path) gives a function that polls once and gives the runs in the store."""
    store = open_store(f"sqlite:///{tmp_path}/store.db")

    def start(path):
        project = ensure_project(store, "test")
        follow(store, project, [path])
        reports = []
        follower = Follower(store, project, 0, reports.append)

        def poll(x=None):
            follower.poll()
            data = StoredProject(store, find_project(store, "test"), Cache())
            poll.entries = data.entries("runs")
            return [run for entry in poll.entries for run in data.dataset(entry).read(x).runs]

        poll.reports = reports
        return poll

    yield start
    store.dispose()


@pytest.fixture(params=["command", "store"])
def runs(request, logs, followed):
    """runs(path) reads with no failure, once as a command does and once through the store."""

    def read(path=logs, x=None):
        if request.param == "store":
            poll = followed(path)
            found, failures = poll(x), poll.reports
        else:
            read = read_paths([path], "runs")
            found, failures = [r for d in read.datasets for r in d.read(x).runs], read.failures
        assert not failures
        return found

    return read
