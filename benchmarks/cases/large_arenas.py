"""`rlboard rank` on ten times the battles, 1,000 models and controls. Intervals are by prompt.

`rlboard rank` on a CSV from launch, with intervals by prompt. These must agree: each model's wins
and predicted wins.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.inputs.battles import STYLES, simulate, write_csv
from benchmarks.measure import OURS, Measured, Row, agree, measure, within

#: 2 GB, in the units of 2**20 bytes that are measured.
MEGABYTES = 1907


def run(folder: Path) -> Iterator[Row]:
    base, _ = _rank(folder, 1_000_000, 130)
    # Ten times the battles may take ten times as long, and 7.7 times the models 7.7 times.
    sizes = ((10_000_000, 130, 10), (1_000_000, 1000, 7.7), (10_000_000, 1000, 17.7))
    for battles, models, times in sizes:
        yield _row(times, base, *_rank(folder, battles, models))
    for controls in (["length"], list(STYLES)):
        base, _ = _rank(folder, 1_000_000, 130, controls)
        yield _row(10, base, *_rank(folder, 10_000_000, 130, controls))


def _row(times: float, base: Measured, ours: Measured, remark: str) -> Row:
    row = within(f"Rank a CSV of {ours.who}", times, ours, base, remark)
    fits = ours.answer["megabytes"] < MEGABYTES
    return replace(row, target=f"{row.target}, under 2 GB", met=row.met and fits)


def _rank(
    folder: Path, battles: int, models: int, controls: Sequence[str] = ()
) -> tuple[Measured, str]:
    frame = simulate(battles, models, styled=bool(controls), logged=True)
    unused = [f"{name}_{side}" for name in STYLES if name not in controls for side in "ab"]
    path = write_csv(frame.drop(columns=unused, errors="ignore"), folder / "battles.csv")
    who = ", ".join([f"{battles // 1_000_000}M battles", f"{models:,} models", *controls])
    flags = [f"--control={name}_a:{name}_b" for name in controls]
    command = ["-m", "rlboard", "rank", path, "--json", *flags]
    found = measure(who, OURS, "commands.python", command, 2)
    board = json.loads(found.answer["printed"])
    rating = {model["name"]: model["rating"] for model in board["models"]}
    # Only at the maximum of the likelihood does each model win as often as the ratings predict.
    log_odds = (frame.model_a.map(rating) - frame.model_b.map(rating)) * np.log(10) / 400
    for control in board["controls"]:
        a, b = frame[control["column_a"]], frame[control["column_b"]]
        log_odds += control["value"] * (a - b) / (a + b)
    score = frame.winner.map({"model_a": 1, "tie": 0.5, "model_b": 0})
    surprise = score - 1 / (1 + np.exp(-log_odds))
    excess = surprise.groupby(frame.model_a).sum() - surprise.groupby(frame.model_b).sum()
    remark = agree("each model's wins and predicted wins", np.abs(excess.to_numpy()).max(), 0.001)
    return replace(found, megabytes=found.answer["megabytes"]), remark
