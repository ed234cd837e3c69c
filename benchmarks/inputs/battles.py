"""Simulated battles, as a frame and as a genarena tree."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

VERDICTS = ["model_a", "model_b", "tie"]
STYLES = {"length": 0.8, "headers": 0.2, "lists": 0.3, "bold": 0.1}
TIES = 0.15


def simulate(count: int, models: int, styled: bool = False, logged: bool = False) -> pd.DataFrame:
    """`styled` adds amounts that sway the judge, and `logged` a prompt and a time."""
    rng = np.random.default_rng(0)
    strength = rng.normal(0, 0.6, models)
    a = rng.integers(models, size=count)
    b = (a + rng.integers(1, models, size=count)) % models
    log_odds, extra = strength[a] - strength[b], dict[str, np.ndarray]()
    for name, effect in STYLES.items() if styled else ():
        first, second = 1 + rng.poisson(rng.gamma(2, 200 if name == "length" else 2, (2, count)))
        extra |= {f"{name}_a": first, f"{name}_b": second}
        log_odds += effect * (first - second) / (first + second)
    if logged:
        extra["question_id"] = rng.integers(count // 20, size=count)
        extra["tstamp"] = np.sort(rng.integers(1_700_000_000, 1_730_000_000, size=count))
    lost = rng.random(count) > 1 / (1 + np.exp(-log_odds))
    verdict = np.where(rng.random(count) < TIES, 2, lost)
    names = pa.array([f"model-{i:04}" for i in range(models)])
    sides = {"model_a": names.take(a), "model_b": names.take(b)}
    frame: pd.DataFrame = pa.table(
        sides | {"winner": pa.array(VERDICTS).take(verdict)} | extra
    ).to_pandas()
    return frame


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        file.write(",".join(frame.columns).encode() + b"\n")
        options = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(frame), file, options)
    return path


def write_tree(folder: Path, count: int, models: int, experiments: int) -> Path:
    """A log for each pair in each experiment, with genarena's fields. Returns `pk_logs`."""
    frame = simulate(count, models)
    frame["experiment"] = np.arange(count) * experiments // count
    frame["winner"] = frame.model_a.where(
        frame.winner == "model_a", frame.model_b.where(frame.winner == "model_b", "tie")
    )
    swap = frame.model_a > frame.model_b
    frame.loc[swap, ["model_a", "model_b"]] = frame.loc[swap, ["model_b", "model_a"]].to_numpy()
    logs = folder / "basic" / "pk_logs"
    for (turn, a, b), rows in frame.groupby(["experiment", "model_a", "model_b"]):
        path = logs / f"run_202501{int(str(turn)) + 1:02}" / f"{a}_vs_{b}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        records = (
            {
                "model_a": a,
                "model_b": b,
                "sample_index": sample,
                "final_winner": winner,
                "is_consistent": winner != "tie",
                "timestamp": "2025-01-01T12:00:00Z",
            }
            for sample, winner in enumerate(rows.winner)
        )
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return logs
