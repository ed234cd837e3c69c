import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rlboard import curve, log_episode_reward

ROOT = Path(__file__).parents[2]


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_row_has_the_usual_columns_defaults_and_rounding(tmp_path):
    path = tmp_path / "new" / "log.csv"
    log_episode_reward(path, 1, 0.123456)
    header, row = path.read_text().splitlines()
    assert header == (
        "episode,total_reward,tp_rate,fp_rate,fn_rate,exp_accuracy,terminal_bonus,"
        "milestones,phase,task_id,timestamp,breakdown_json"
    )
    assert row.startswith("1,0.1235,0.0,0.0,0.0,0.0,0.0,0,1,basic_oversight,2")


def test_reward_is_another_name_for_total_reward(tmp_path):
    log_episode_reward(tmp_path / "log.csv", episode=1, reward=0.0)
    assert records(tmp_path / "log.csv")[0]["total_reward"] == "0.0"
    with pytest.raises(TypeError, match="one of"):
        log_episode_reward(tmp_path / "log.csv", 2, 0.1, reward=0.2)


def test_numpy_values_are_converted_at_any_depth(tmp_path):
    breakdown = {"a": np.float32(0.5), np.int64(2): {"b": np.arange(2)}, "c": np.True_}
    log_episode_reward(tmp_path / "log.csv", np.int64(1), np.float32(0.1), breakdown=breakdown)
    (row,) = records(tmp_path / "log.csv")
    assert (row["episode"], row["total_reward"]) == ("1", "0.1")
    assert json.loads(row["breakdown_json"]) == {"a": 0.5, "2": {"b": [0, 1]}, "c": True}


def test_a_breakdown_that_cannot_be_written_costs_only_itself(tmp_path, caplog):
    loop = {}
    loop["self"] = loop
    log_episode_reward(tmp_path / "log.csv", 1, 0.5, breakdown=loop)
    assert records(tmp_path / "log.csv")[0]["total_reward"] == "0.5"
    assert "breakdown is left out" in caplog.text


@pytest.mark.parametrize("torn", ["2,0.", '2,0.2,0,0,0,0,0,0,1,t,,"{""a'])
def test_a_row_torn_by_a_killed_job_swallows_no_later_one(tmp_path, torn):
    path = tmp_path / "log.csv"
    log_episode_reward(path, 1, 0.1)
    path.write_bytes(path.read_bytes() + torn.encode())
    log_episode_reward(path, 3, 0.9)
    assert records(path)[-1]["episode"] == "3"
    assert curve(path)[0].best == 0.9


def test_rows_follow_the_order_of_columns_already_in_the_file(tmp_path):
    path = tmp_path / "log.csv"
    log_episode_reward(path, 1, 0.1)
    path.write_text(",".join(reversed(records(path)[0])) + "\n")
    log_episode_reward(path, 2, 0.2)
    assert [(row["episode"], row["total_reward"]) for row in records(path)] == [("2", "0.2")]


WORKER = """
import sys
from rlboard import log_episode_reward
print(flush=True)
input()
for n in range(200):
    log_episode_reward(f"{sys.argv[1]}/{n}.csv", int(sys.argv[2]), 0.5)
"""


def test_processes_that_start_together_write_one_header_with_the_standard_library_alone(tmp_path):
    # -S leaves out site-packages, so any import of a dependency would fail.
    command = [sys.executable, "-S", "-c", WORKER, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    workers = [subprocess.Popen([*command, str(n)], **pipes) for n in range(3)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
        worker.stdin.flush()
    for worker in workers:
        worker.communicate()
    logged = [sorted(row["episode"] for row in records(path)) for path in tmp_path.iterdir()]
    assert logged == [["0", "1", "2"]] * 200
