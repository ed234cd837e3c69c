import os
import subprocess
import sys
from pathlib import Path

from db.agent.frames import read_agent

EXAMPLE = Path(__file__).parents[2] / "examples" / "learning_agent.py"


def test_the_example_learns_in_the_store_that_the_dashboard_reads(tmp_path):
    command = [sys.executable, EXAMPLE, "--sessions", "250", "--pause", "0"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    solved = read_agent(os.environ["RLBOARD_STORE"]).episodes["outcome"] == "success"
    assert len(solved) == 250
    assert solved[:40].mean() < 0.65
    assert solved[-50:].mean() > 0.8
