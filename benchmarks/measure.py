"""Run a job in a process of its own, and say how it stands against a target."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
OURS = Path(sys.executable)
PEERS = ROOT / ".venv-peers" / "bin" / "python"

# The first two would hold NumPy to a slower kernel than users get. The last would slow start-up.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _UNSET}


class Disagreement(Exception):
    """Two answers differ, so their times say nothing."""


@dataclass(frozen=True)
class Measured:
    who: str
    seconds: float
    megabytes: float | None = None
    answer: Any = None
    #: From the launch of the process to its end.
    process_seconds: float | None = None


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measured
    #: What the ratio is taken against comes first.
    others: tuple[Measured, ...]
    target: str
    met: bool
    #: What was compared and how closely it agreed, and any other figure.
    remark: str = ""


def measure(who: str, python: Path, job: str, *arguments: object) -> Measured:
    """`job` is `module.function` in `benchmarks.jobs`. It returns its seconds and its answer."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [python, "-m", "benchmarks.job", job, json.dumps(arguments, default=str), result]
        start = time.perf_counter()
        done = subprocess.run(
            list(map(str, command)), cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True
        )
        whole = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{who} failed at {job}:\n{done.stderr[-3000:]}")
        seconds, megabytes, answer = json.loads(result.read_text())
    return Measured(who, seconds, megabytes, answer, whole)


def faster(work: str, times: float, ours: Measured, *peers: Measured, remark: str = "") -> Row:
    """The target is to be so many times faster than the fastest peer."""
    ranked = tuple(sorted(peers, key=lambda peer: peer.seconds))
    met = ours.seconds * times <= ranked[0].seconds
    return Row(work, ours, ranked, f"{times:g}× faster", met, remark)


def within(work: str, times: float, ours: Measured, base: Measured, remark: str = "") -> Row:
    """The target is to take at most so many times as long as `base`."""
    met = ours.seconds <= times * base.seconds
    return Row(work, ours, (base,), f"within {times:g}×", met, remark)


def agree(what: str, difference: float, tolerance: float) -> str:
    """A row's remark. Raises `Disagreement` if `difference` is too large, or NaN."""
    if not abs(difference) <= tolerance:
        raise Disagreement(f"{what} differ by {difference:.3g}, and may by {tolerance:g}.")
    return f"{what} agree to {abs(difference):.2g}" if difference else f"{what} are equal"
