"""Evaluation results at size: a million scores in tables, and an Inspect log of 500 MB."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases.event_file import from_launch
from benchmarks.measure import OURS, PEERS, Row, agree, faster, measure, within

_MODELS, _ITEMS = 50, 20_000
_SAMPLES, _LOG_MEGABYTES, _MOST_MEGABYTES = 5_000, 500, 400


def run(folder: Path) -> Iterator[Row]:
    yield from tables(folder)
    yield inspect_log(folder)


def tables(folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    chance = rng.beta(2, 2, _ITEMS) * rng.uniform(0.6, 1, (_MODELS, 1))
    frame = pd.DataFrame(
        {
            "model": np.repeat([f"model-{n}" for n in range(_MODELS)], _ITEMS),
            "question_id": np.tile([f"question-{n}" for n in range(_ITEMS)], _MODELS),
            "category": np.tile([f"topic-{n % 20}" for n in range(_ITEMS)], _MODELS),
            "score": (rng.random(chance.shape) < chance).ravel().astype(int),
        }
    )
    shapes = {
        "one table": {"all": frame},
        "a file a model": {str(m): own.drop(columns="model") for m, own in frame.groupby("model")},
        "one table of graded scores": {"all": frame.assign(score=rng.beta(1, 2, len(frame)))},
    }
    for shape, files in shapes.items():
        (place := folder / shape).mkdir()
        for name, table in files.items():
            table.to_csv(place / f"{name}.csv", index=False)
        ours = measure("rlboard", OURS, "evals.ours", place, 3)
        base = measure("pandas.read_csv", OURS, "evals.pandas", place)
        remark = agree("Mean scores", ours.answer - base.answer, 1e-9)
        yield within(f"{_MODELS} models by {_ITEMS:,} items, {shape}", 3, ours, base, remark)


def inspect_log(folder: Path, peers: Path = PEERS) -> Row:
    path = folder / "large.eval"
    measure("Inspect", peers, "evals.write_log", path, _SAMPLES, _LOG_MEGABYTES)
    ours = from_launch(measure("rlboard", OURS, "evals.ours", path, 1))
    peer = from_launch(measure("Inspect's read_eval_log", peers, "evals.inspect", path))
    work = f"Inspect log of {path.stat().st_size / 1e6:.0f} MB, from launch"
    row = faster(work, 5, ours, peer, remark=agree("Scores", ours.answer - peer.answer, 1e-9))
    met = row.met and (ours.megabytes or np.inf) < _MOST_MEGABYTES
    return replace(row, target=f"{row.target}, under {_MOST_MEGABYTES} MB", met=met)
