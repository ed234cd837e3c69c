import json
import os
import subprocess
import sys
import threading
from argparse import Namespace
from collections import namedtuple
from dataclasses import make_dataclass

import numpy as np
import pytest

from db.log_files import appending
from rlboard import Logger, curve
from rlboard.kinds.training.curves import judge


class Tensor:
    def item(self):
        return 0.25


class Hostile:
    def __getattr__(self, name):
        raise RuntimeError("device lost")


def records(logger):
    return [json.loads(line) for line in logger.path.read_text().splitlines()]


def test_scalars_and_nested_dicts_come_back_as_a_run_with_its_config(tmp_path):
    logger = Logger(tmp_path / "new/run.jsonl", config=Namespace(lr=np.float64(0.5), net={"d": 2}))
    logger.log(np.int64(1), reward=np.float32(0.5), loss={"policy": Tensor()})
    logger.log(step=2, reward=np.array([1.5]))
    (run,) = judge(logger.path).runs
    assert run.metrics["reward"].y.tolist() == [0.5, 1.5]
    assert run.metrics["loss/policy"].y.tolist() == [0.25]
    assert run.config == {"lr": "0.5", "net.d": "2"}


def test_a_bad_value_costs_only_itself_and_one_warning(tmp_path, caplog):
    loop = {}
    loop["self"] = loop
    logger = Logger(tmp_path)
    for step in range(3):
        logger.log(step, reward=step, a=Hostile(), b=loop, c=np.zeros(1000), step=9, self=1)
    assert [record["reward"] for record in records(logger)] == [0, 1, 2]
    assert len(caplog.records) == 3


def test_nan_is_written_so_that_it_becomes_a_finding(tmp_path):
    logger = Logger(tmp_path / "run.jsonl")
    for step, reward in enumerate([1.0, 2.0, float("nan")]):
        logger.log(step, reward=reward)
    assert "non_finite" in [finding.kind for finding in curve(logger.path)[0].findings]


def test_records_wait_while_the_file_cannot_be_written(tmp_path, caplog):
    logger = Logger(tmp_path / "run.jsonl")
    logger.path.mkdir()
    logger.log(1, reward=1)
    logger.path.rmdir()
    logger.log(2, reward=2)
    assert [record["step"] for record in records(logger)] == [1, 2]
    assert "will be tried again" in caplog.text


def test_a_torn_line_swallows_no_other(tmp_path):
    (tmp_path / "run.jsonl").write_text('{"step": 1, "reward": 1}\n{"step": 2, "rew')
    Logger(tmp_path / "run.jsonl").log(2, reward=3)
    run = curve(tmp_path / "run.jsonl")[0]
    assert (run.points, run.skipped) == (2, 1)


def test_a_csv_log_is_not_appended_to(tmp_path):
    (tmp_path / "log.csv").write_text("step,reward\n")
    with pytest.raises(ValueError, match="not JSON Lines"):
        Logger(tmp_path / "log.csv")


WORKER = """
import sys
before = set(sys.modules)
from rlboard import Logger
logger = Logger(sys.argv[1], config={"lr": 1})
for step in range(300):
    logger.log(step, worker=sys.argv[2], padding="x" * 9000)
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
from rlboard.layout import MOVED
assert loaded - sys.stdlib_module_names <= {"rlboard", *MOVED}, loaded
"""


@pytest.mark.slow
def test_four_processes_lose_nothing_and_import_only_the_standard_library(tmp_path):
    command = [sys.executable, "-c", WORKER, tmp_path / "run.jsonl"]
    workers = [subprocess.Popen([*command, name]) for name in "abcd"]
    assert [worker.wait() for worker in workers] == [0] * 4
    logged = [(r["worker"], r["step"]) for r in records(Logger(tmp_path / "run.jsonl"))]
    assert sorted(logged) == [(name, step) for name in "abcd" for step in range(300)]


def test_a_signal_handler_can_log_while_its_thread_is_writing(tmp_path):
    logger = Logger(tmp_path)

    def interrupted():
        with appending(logger.path):
            logger.log(1, preempted=True)

    thread = threading.Thread(target=interrupted, daemon=True)
    thread.start()
    thread.join(5)
    assert [record["step"] for record in records(logger)] == [1]


def test_a_forked_child_leaves_waiting_records_to_its_parent(tmp_path, monkeypatch):
    logger = Logger(tmp_path / "run.jsonl")
    logger.path.mkdir()
    logger.log(1, reward=1)
    logger.path.rmdir()
    with monkeypatch.context() as child:
        child.setattr(os, "getpid", lambda: -1)
        logger.log(2, reward=2)
    logger.log(3, reward=3)
    assert [record["step"] for record in records(logger)] == [2, 1, 3]


def test_a_config_keeps_its_names_and_no_secret_and_need_not_be_copyable(tmp_path):
    hub = namedtuple("Hub", "user api_key")("me", "hunter22")
    config = make_dataclass("Config", ["lr", "hub", "lock"])(0.5, hub, threading.Lock())
    Logger(tmp_path / "run.jsonl", config=config)
    saved = json.loads((tmp_path / "run.config.json").read_text())
    assert (saved["lr"], saved["hub"]) == (0.5, {"user": "me", "api_key": "********"})


def test_paths_with_no_ending_keep_their_own_settings_and_samples(tmp_path):
    for rate in ("0.1", "0.3"):
        logger = Logger(tmp_path / f"lr{rate}", config={"lr": rate})
        logger.log(1, reward=1)
        logger.sample(1, "prompt", "completion", 1)
    found = {run.name: run.settings for run in curve(tmp_path)}
    assert found == {"lr0.1/metrics": {"lr": "0.1"}, "lr0.3/metrics": {"lr": "0.3"}}
    assert len(list(tmp_path.rglob("*.samples.jsonl"))) == 2
    assert curve(tmp_path / "lr0.1")[0].points == 1


def test_a_log_that_was_begun_with_no_ending_is_continued(tmp_path, caplog):
    (tmp_path / "lr0.1").write_text('{"step": 1, "reward": 1}\n')
    Logger(tmp_path / "lr0.1").log(2, reward=3)
    assert curve(tmp_path / "lr0.1")[0].points == 2
    assert "Add .jsonl" in caplog.text


def test_a_masked_value_is_no_value(tmp_path):
    logger = Logger(tmp_path)
    hidden, shown = np.ma.array([7.0], mask=True), np.ma.array([7.0])
    logger.log(1, a=np.ma.masked, b=hidden, c=shown, d=np.ma.array([1, 2], mask=[0, 1]))
    assert [records(logger)[0][name] for name in "abcd"] == [None, None, 7, [1, None]]
