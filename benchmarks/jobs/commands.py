"""A whole process, from its launch to its end."""

import resource
import subprocess
import sys
from functools import partial
from typing import Any

from benchmarks.job import best_of


def python(arguments: list[str], times: int) -> tuple[float, Any]:
    """The answer is what it printed, and its peak memory in megabytes."""
    command = [sys.executable, *arguments]
    run = partial(subprocess.run, command, stdout=subprocess.PIPE, text=True, check=True)
    seconds, done = best_of(times, run)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return seconds, {"printed": done.stdout, "megabytes": peak}
