"""`rlboard rank` on ten times the battles, and on 1,000 models, with intervals by prompt."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.inputs.battles import simulate, write_csv
from benchmarks.measure import OURS, Measured, Row, agree, measure, within

#: 2 GB, in the units of 2**20 bytes that are measured.
MEGABYTES = 1907


def run(folder: Path) -> Iterator[Row]:
    base, _ = _rank(folder, 1_000_000, 130)
    # Ten times the battles may take ten times as long, and 7.7 times the models 7.7 times.
    sizes = ((10_000_000, 130, 10), (1_000_000, 1000, 7.7), (10_000_000, 1000, 17.7))
    for battles, models, times in sizes:
        ours, remark = _rank(folder, battles, models)
        row = within(f"Rank a CSV of {ours.who}", times, ours, base, remark)
        fits = ours.answer["megabytes"] < MEGABYTES
        yield replace(row, target=f"{row.target}, under 2 GB", met=row.met and fits)


def _rank(folder: Path, battles: int, models: int) -> tuple[Measured, str]:
    frame = simulate(battles, models, logged=True)
    path = write_csv(frame, folder / "battles.csv")
    who = f"{battles // 1_000_000}M battles, {models:,} models"
    found = measure(who, OURS, "commands.python", ["-m", "rlboard", "rank", path, "--json"], 2)
    rating = {m["name"]: m["rating"] for m in json.loads(found.answer["printed"])["models"]}
    # Only at the maximum of the likelihood does each model win as often as the ratings predict.
    gap = frame.model_b.map(rating) - frame.model_a.map(rating)
    score = frame.winner.map({"model_a": 1, "tie": 0.5, "model_b": 0})
    surprise = score - 1 / (1 + 10 ** (gap / 400))
    excess = surprise.groupby(frame.model_a).sum() - surprise.groupby(frame.model_b).sum()
    remark = agree("each model's wins and predicted wins", np.abs(excess.to_numpy()).max(), 0.001)
    return replace(found, megabytes=found.answer["megabytes"]), remark
