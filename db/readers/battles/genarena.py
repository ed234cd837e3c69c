"""A genarena tree: `<subset>/pk_logs/<name>_yyyymmdd/<a>_vs_<b>.jsonl`, with its snapshots."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from arena.battles.log import Battles, concat
from arena.fitting.scale import LARGEST_RATING, Anchor, Experiment
from db.decoding.corrections import NO_CORRECTIONS, NONE
from db.decoding.limits import check_models
from db.decoding.table import Table
from db.readers.battles.layout import find_layout
from db.readers.battles.tables import BattleLog, battles_in, no_battles
from db.readers.dataset import Dataset, Format
from rl_core.finding import SkippedRow

LOGS = "pk_logs"
REMOVED = ".pk_logs_rm"
REPEATED = "raw_outputs"
SNAPSHOT = "elo_snapshot.json"
UNDATED = "99999999"
_FIELDS = ("model_a", "model_b", "final_winner")
_DATED = re.compile(r".*_(\d{8})")


def in_tree(table: Table) -> bool:
    """The tree's other files match too, so that no other format counts or complains of them."""
    path = table.path
    if _is_state(path):
        return "models" in table.meta.get("document", {})
    experiment = _experiment_folder(path)
    in_logs = experiment.parent.name in (LOGS, REMOVED)
    if not (in_logs or _DATED.fullmatch(experiment.name)):
        return False
    if path.name == SNAPSHOT:
        return True
    if path.suffix != ".jsonl":
        return False
    if "_vs_" in path.name and in_logs:
        return "winner" not in table.columns or "final_winner" in table.columns
    return "final_winner" in table.columns and (in_logs or "_vs_" in path.name)


def subset_folder(path: Path) -> Path:
    if _is_state(path):
        return path.parent.parent
    logs = _experiment_folder(path).parent
    return logs.parent if logs.name in (LOGS, REMOVED) else logs


def read_tree(dataset: Dataset) -> BattleLog:
    """The layout is genarena's, so corrections do not apply."""
    counted = [table for table in dataset.tables if _counts(table.path)]
    log = read_logs([table for table in counted if table.path.name != SNAPSHOT])
    if not len(log.battles):
        raise no_battles(dataset.home, log.skipped)
    check_models(dataset.home, len(log.battles.models))
    snapshots = {
        t.path.parent.name: t.meta.get("document", {}) for t in counted if t.path.name == SNAPSHOT
    }
    experiments = tuple(
        read_experiment(name, snapshots.get(name, {}))
        for name in sorted({table.path.parent.name for table in counted})
    )
    undated = [
        f"{experiment.name} does not end in _yyyymmdd, so it is taken as the newest experiment."
        for experiment in experiments
        if experiment.date == UNDATED
    ]
    return replace(log, notes=(*dataset.notes, *undated), experiments=experiments)


def read_logs(tables: Sequence[Table]) -> BattleLog:
    """A tree has a file for each pair in each experiment, so files alike are read as one."""
    alike: dict[pa.Schema, list[Table]] = {}
    for table in tables:
        alike.setdefault(table.cells.schema, []).append(table)
    logs = [_battles(group) for group in alike.values()]
    skipped = [*(p for t in tables for p in t.skipped), *(p for log in logs for p in log.skipped)]
    parts = [log.battles for log in logs if len(log.battles)] or [Battles.empty()]
    return BattleLog(concat(parts), tuple(sorted(skipped, key=lambda p: (p.source, p.line))))


def _battles(tables: Sequence[Table]) -> BattleLog:
    if lacking := [field for field in _FIELDS if field not in tables[0].columns]:
        rows = (t.problem(row, f"it has no {lacking[0]}") for t in tables for row in range(len(t)))
        # A log with no JSON in it is decoded as a sheet, whose first line passes for a header.
        first = (
            SkippedRow(str(t.path), 1, "it is not JSON") for t in tables if "delimiter" in t.meta
        )
        return BattleLog(Battles.empty(), (*first, *rows))
    file = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    lines = np.concatenate([table.lines for table in tables])
    names = [table.path.parent.name for table in tables]
    cells = pa.concat_tables([table.cells for table in tables]).combine_chunks()
    cells = cells.select([name for name in cells.column_names if name != "experiment"])
    cells = cells.append_column("experiment", pa.array(names).take(file))
    home = Path(os.path.commonpath([table.path for table in tables]))
    # Numbering the rows in place of the lines leads each skipped row back to its own file.
    joined = Table(home, cells, np.arange(len(file)), conventions=tables[0].conventions)
    a, b, winner = _FIELDS
    fixed = NO_CORRECTIONS.with_columns(a=a, b=b, winner=winner, swapped=NONE)
    times = np.array([*map(experiment_time, names)])[file]
    log = battles_in(find_layout(joined.corrected(fixed)), times)
    skipped = (
        SkippedRow(str(tables[file[p.line]].path), int(lines[p.line]), p.reason)
        for p in log.skipped
    )
    return BattleLog(log.battles, tuple(skipped))


def read_experiment(name: str, document: Mapping[str, Any]) -> Experiment:
    """A snapshot is {"elo": {...}, "ci_lower": {...}, ...} or a bare mapping of model to rating."""
    ratings = _numbers(document["elo"] if isinstance(document.get("elo"), dict) else document)
    lower, upper = _numbers(document.get("ci_lower")), _numbers(document.get("ci_upper"))
    snapshot = {m: Anchor(elo, lower.get(m), upper.get(m)) for m, elo in ratings.items()}
    marks = document["status"] if isinstance(document.get("status"), dict) else {}
    status = {m: mark for m, mark in marks.items() if mark in ("provisional", "disconnected")}
    return Experiment(name, _date(name), snapshot, status)


def _numbers(mapping: Any) -> dict[str, float]:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {
        name.strip(): float(value)
        for name, value in items
        if type(value) in (int, float) and abs(value) < LARGEST_RATING
    }


def experiment_time(name: str) -> float:
    """The start of the day that an experiment's name ends in, or NaN if it ends in none."""
    dated = _DATED.fullmatch(name)
    try:
        return datetime.fromisoformat(dated[1] if dated else "").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return np.nan


def _date(experiment: str) -> str:
    return UNDATED if np.isnan(experiment_time(experiment)) else experiment[-8:]


def _is_state(path: Path) -> bool:
    return path.parts[-2:] == ("arena", "state.json")


def _experiment_folder(path: Path) -> Path:
    return path.parent.parent if path.parent.name == REPEATED else path.parent


def _counts(path: Path) -> bool:
    return not (_is_state(path) or path.parent.name == REPEATED or path.parts[-3:-2] == (REMOVED,))


GENARENA = Format("genarena", "battles", in_tree, read_tree, subset_folder, lambda home: home.name)


_KEY = ("model_a", "model_b", "sample_index")
_CALLS = {"original_call/raw_response": "", "swapped_call/raw_response": "With sides swapped: "}


def judge_texts(dataset: Dataset) -> dict[tuple[str, ...], tuple[str, ...]]:
    """By experiment, the two models and the sample."""
    texts: dict[tuple[str, ...], tuple[str, ...]] = {}
    for table in dataset.tables:
        calls = [column for column in _CALLS if column in table.columns]
        if calls and all(column in table.columns for column in _KEY):
            columns = (table.text(column).to_pylist() for column in (*_KEY, *calls))
            for a, b, sample, *said in zip(*columns, strict=True):
                labelled = (
                    _CALLS[call] + text for call, text in zip(calls, said, strict=True) if text
                )
                texts[table.path.parent.parent.name, a, b, sample] = tuple(labelled)
    return texts
