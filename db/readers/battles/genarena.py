"""A genarena tree: `<subset>/pk_logs/<name>_yyyymmdd/<a>_vs_<b>.jsonl`, with its snapshots."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from arena.anchors import Anchor
from arena.battles import Battles, concat
from arena.experiments import Experiment
from db.decoding.table import Table
from db.readers.battles.layout import Columns
from db.readers.battles.log import BattleLog, no_battles
from db.readers.battles.tables import battles_in
from db.readers.dataset import Dataset, Format

LOGS = "pk_logs"
REMOVED = ".pk_logs_rm"
REPEATED = "raw_outputs"
SNAPSHOT = "elo_snapshot.json"
UNDATED = "99999999"
LARGEST_RATING = 100_000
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


def read_tree(dataset: Dataset, chosen: Columns | None = None) -> BattleLog:
    """The layout is genarena's, so `chosen` does not apply."""
    counted = [table for table in dataset.tables if _counts(table.path)]
    logs = [_battles(table) for table in counted if table.path.name != SNAPSHOT]
    skipped = tuple(problem for log in logs for problem in log.skipped)
    parts = [log.battles for log in logs if len(log.battles)]
    if not parts:
        raise no_battles(dataset.home, skipped)
    snapshots = {t.path.parent.name: _snapshot(t) for t in counted if t.path.name == SNAPSHOT}
    experiments = tuple(
        Experiment(name, _date(name), snapshots.get(name, {}))
        for name in sorted({table.path.parent.name for table in counted})
    )
    undated = [
        f"{experiment.name} does not end in _yyyymmdd, so it is taken as the newest experiment."
        for experiment in experiments
        if experiment.date == UNDATED
    ]
    return BattleLog(concat(parts), skipped, (*dataset.notes, *undated), experiments)


def _battles(table: Table) -> BattleLog:
    if lacking := [field for field in _FIELDS if field not in table.columns]:
        rows = (table.problem(row, f"it has no {lacking[0]}") for row in range(len(table)))
        return BattleLog(Battles.from_names([], [], []), (*table.skipped, *rows))
    log = battles_in(table, Columns(*_FIELDS))
    columns = log.battles.columns.assign(experiment=table.path.parent.name)
    roles = {**log.battles.roles, "experiment": "experiment"}
    time = np.full(len(log.battles), experiment_time(table.path.parent.name))
    return replace(log, battles=replace(log.battles, columns=columns, roles=roles, time=time))


def _snapshot(table: Table) -> dict[str, Anchor]:
    """Either {"elo": {...}, "ci_lower": {...}, ...} or a bare mapping of model to rating."""
    document = table.meta.get("document", {})
    ratings = _numbers(document["elo"] if isinstance(document.get("elo"), dict) else document)
    lower, upper = _numbers(document.get("ci_lower")), _numbers(document.get("ci_upper"))
    return {name: Anchor(elo, lower.get(name), upper.get(name)) for name, elo in ratings.items()}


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
