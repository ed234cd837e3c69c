"""Arena-Hard's judgments: for each question, two games between a model and the baseline."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from db.decoding.corrections import NONE
from db.decoding.table import Table
from db.readers.battles.tables import COUNTED, BattleLog, read_battle_table
from db.readers.dataset import Dataset, Format

_STRONG_WEIGHT = 3
_UNNAMED = "baseline"


def matches(table: Table) -> bool:
    if not {"model", "judge", "games"} <= set(table.columns):
        return False
    first = table.head(20).text("games").to_pylist()
    return any(cell.startswith("[") and '"score"' in cell for cell in first)


def read(dataset: Dataset) -> BattleLog:
    (table,) = dataset.tables
    notes = []
    if dataset.corrections.all_for("count") != [NONE]:
        notes.append(f"a strong verdict (>>) counts as {_STRONG_WEIGHT} battles, as in Arena-Hard.")
    baselines = [_UNNAMED] * len(table)
    if "baseline" in table.columns:
        baselines = table.text("baseline").to_pylist()
    else:
        notes.append(f"it does not name the model's opponent, which is shown as {_UNNAMED}.")
    models, games = (table.text(name).to_pylist() for name in ("model", "games"))
    rows, battles = [], []
    for row, (model, baseline, cell) in enumerate(zip(models, baselines, games, strict=True)):
        for number, score in enumerate(_scores(cell)):
            a, b = (model, baseline) if number % 2 else (baseline, model)
            count = _STRONG_WEIGHT if ">>" in score or "<<" in score else 1
            rows.append(row)
            battles.append({"model_a": a, "model_b": b, "winner": score, "count": count})
    cells = pa.Table.from_pylist(battles)
    for name in table.columns:
        if name not in ("model", "baseline", "games", *cells.column_names):
            role = "question_id" if name == "uid" and not table.find("question_id") else name
            cells = cells.append_column(role, table.cells[name].take(rows))
    lines = table.lines[np.array(rows, np.intp)]
    meta = {**table.meta, COUNTED: True}
    flat = replace(table, cells=cells, lines=lines, notes=(*table.notes, *notes), meta=meta)
    return read_battle_table(replace(dataset, tables=(flat,)))


def _scores(cell: str) -> list[str]:
    """A game with no verdict gives an empty one, so that it is skipped and reported."""
    try:
        games = json.loads(cell)
    except (ValueError, RecursionError):
        games = None
    if not isinstance(games, list) or not games:
        return [""]
    scores = (game.get("score") if isinstance(game, dict) else None for game in games)
    return [str(score or "").encode(errors="replace").decode() for score in scores]


ARENA_HARD = Format("Arena-Hard judgments", "battles", matches, read)
