"""`rlboard rank` on a small file, against the imports that any such command needs.

The whole process. These must agree: the models listed.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.inputs.battles import simulate, write_csv
from benchmarks.measure import OURS, Measured, Row, agree, measure, within

BATTLES, MODELS = 200, 5


def run(folder: Path) -> Iterator[Row]:
    path = write_csv(simulate(BATTLES, MODELS), folder / "small.csv")
    ours = _launch("rlboard rank", "-m", "rlboard", "rank", path)
    base = _launch("import pandas, scipy.special", "-c", "import pandas, scipy.special")
    listed = sum(f"model-{i:04}" in ours.answer["printed"] for i in range(MODELS))
    remark = agree("models simulated and listed", listed - MODELS, 0)
    yield within("Rank 200 battles from the shell", 1.5, ours, base, remark)


def _launch(who: str, *arguments: object) -> Measured:
    found = measure(who, OURS, "commands.python", arguments, 7)
    return replace(found, megabytes=found.answer["megabytes"])
