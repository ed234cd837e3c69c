"""The inside of a measured process. Standard library only, as it runs among the peers too."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def best_of(times: int, work: Callable[[], T]) -> tuple[float, T]:
    """The shortest of some runs in seconds, which leaves out imports and compilation."""
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def peak_megabytes(process: int | str = "self") -> float:
    return megabytes(process, "VmHWM")  # `ru_maxrss` would start at the parent's peak.


def megabytes(process: int | str, figure: str = "VmRSS") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition(f"{figure}:")[2].split()[0]) / 1024


def _main(name: str, arguments: str, result: str) -> None:
    module, _, function = name.rpartition(".")
    job: Any = getattr(importlib.import_module(f"benchmarks.jobs.{module}"), function)
    seconds, answer = job(*json.loads(arguments))
    Path(result).write_text(json.dumps([seconds, peak_megabytes(), answer]))


if __name__ == "__main__":
    _main(*sys.argv[1:])
