"""Small simulated tables of each kind, and what the commands make of a file."""

import csv
import io
import json
import random


def _rows(make, count):
    rng = random.Random(7)
    return [make(i, rng) for i in range(count)]


def _moment(i):
    return f"2024-03-{10 + i // 4}T0{i % 4}:30:00"


def _battle(i, rng):
    a, b = rng.sample(["alpha", "Bêta 2", "gamma-1.5"], 2)
    winner = rng.choice(["model_a", "model_a", "model_b", "tie"])
    return {"timestamp": _moment(i), "model_a": a, "model_b": b, "winner": winner}


REWARDS = _rows(
    lambda i, rng: {
        "episode": i + 1,
        "timestamp": _moment(i),
        "total_reward": round(990 + i + rng.random(), 2),
        "phase": "début" if i < 9 else "main",
        "accuracy": rng.randrange(1, 99) / 100,
    },
    40,
)
LOG = _rows(
    lambda i, rng: {
        "step": 100 * (i + 1),
        "time": _moment(i),
        "reward": round(i / 8 - rng.random(), 2),
        "accuracy": rng.randrange(1, 99) / 100,
    },
    40,
)
BATTLES = _rows(_battle, 40)
CALLS = _rows(
    lambda i, rng: {
        "session_id": f"s{i // 4}",
        "created_at": _moment(i),
        "tool_name": rng.choice(["search", "café"]),
        "success": rng.random() < 0.7,
        "execution_time_ms": round(2000 * rng.random(), 1),
    },
    40,
)


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [rows[0], *(row.values() for row in rows)]
    )
    return text.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_xlsx(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_parquet(rows):
    import pandas as pd

    return pd.DataFrame(rows).to_parquet()
