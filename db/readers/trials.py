"""A table with a row for each trial of a sweep: Optuna's database, or any export."""

import json
import re
from dataclasses import dataclass, replace
from math import isfinite
from unicodedata import normalize

import numpy as np

from db.decoding.databases import OPTUNA
from db.decoding.secrets import without_secrets
from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from db.readers.roles import Roles
from db.readers.samples.results import SUMS
from rl_core.curves.names import (
    default_metric,
    evaluation_metric,
    held_out_loss,
    stated_way,
    time_columns,
    x_candidates,
)
from rl_core.curves.run import Series
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.sweeps.trials import State, Study, Tried
from rl_core.vocabulary import Better, words
from rl_core.wording import counted, listed

#: How Optuna, scikit-learn, Ray Tune, MLflow and W&B mark the columns of settings.
_OF_A_SETTING = re.compile(r"(?:params?|config|hparams?)[_./](.+)", re.I)
_STATES: dict[str, State] = {
    **dict.fromkeys(("fail", "failed", "crashed", "error", "errored"), "failed"),
    **dict.fromkeys(("running", "waiting", "pending", "scheduled"), "running"),
    **dict.fromkeys(("killed", "stopped"), "stopped early"),
    "pruned": "pruned",
}
_DIRECTIONS: dict[str, Better] = {"MAXIMIZE": "higher", "MINIMIZE": "lower"}
_NAMES = ("name", "run_name", "run", "trial_name", "trial_id", "trial", "number", "run_id", "id")


@dataclass(frozen=True)
class TrialTable:
    studies: tuple[Study, ...]
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]
    reading: Reading


def _is_optuna(table: Table) -> bool:
    return table.meta.get("tracker") == OPTUNA


def read_trials(table: Table, metric: str | None = None) -> TrialTable:
    table = without_secrets(table, is_all_settings=True)
    if not len(table):
        raise InputError(f"{table.path}: it holds no trials.")
    result = table.require(metric) if metric else _result_column(table)
    name, is_optuna = table.find(*_NAMES), _is_optuna(table)
    settings = _setting_columns(table, {result, name})
    texts = {column: table.text(column).to_pylist() for column in table.columns}
    texts |= {column: _plainly(table, column) for column in settings}
    values = table.numbers(result)
    states = texts.get(table.find("state", "status") or "", [""] * len(table))
    rows: dict[str, list[int]] = {}
    trials, skipped = dict[int, Tried](), list(table.skipped)
    for row, value in enumerate(values.values.tolist()):
        label = texts[name][row] if name else ""
        if label.casefold() in SUMS:
            skipped.append(table.problem(row, "it is a total, and no trial"))
            continue
        number = int(label) if label.isdecimal() else None
        if number is not None or not label:
            label = f"trial_{label}" if label else f"line {table.lines[row]}"
        state = _STATES.get(states[row].casefold(), "complete")
        if not isfinite(value) and state == "complete":
            state = "diverged" if texts[result][row] else "failed"
        own = {key: texts[column][row] for column, key in settings.items() if texts[column][row]}
        counts = isfinite(value) and state != "failed"
        curve = None
        if is_optuna:
            curve = Series(*np.array(json.loads(texts["reported"][row]), float).reshape(-1, 2).T)
        trials[row] = Tried(label, value if counts else None, own, state, False, number, curve)
        rows.setdefault(texts["study"][row] if is_optuna else "", []).append(row)
    said = f"{counted(len(trials), 'trial')}, with {result} as the result"
    reading = Reading(
        table.path.stem,
        "runs",
        rows=len(table) + len(table.skipped),
        left_out=len(skipped),
        columns={"metric": result},
        basis={"metric": "stated" if metric else "name"},
        summary=said,
    )
    unmarked = frozenset(key for column, key in settings.items() if column == key)
    studies = []
    for study, own_rows in rows.items():
        better = table.conventions.corrections.better or stated_way(result)
        on_log_scale = {}
        if is_optuna:
            direction = texts.get(result.replace("values", "direction"), [""] * len(table))
            better = table.conventions.corrections.better or _DIRECTIONS.get(direction[own_rows[0]])
            drawn = {key for row in own_rows for key in json.loads(texts["log_scale"][row])}
            on_log_scale = {key: key in drawn for key in settings.values()}
        is_only_one = result == "values_0" and not any(texts.get("values_1", ()))
        own_trials = _named_apart([trials[row] for row in own_rows])
        read = (replace(reading, better=better),)
        notes = tuple(map(str, (*skipped, *values.problems)))
        title = "value" if is_only_one else result
        studies.append(
            Study(title, better, own_trials, study, on_log_scale, notes, read, unmarked, is_optuna)
        )
    return TrialTable(tuple(studies), tuple(skipped), table.notes, reading)


def _plainly(table: Table, column: str) -> list[str]:
    """Its cells, with each number as Python writes it, and each word as it is first spelled."""
    written: list[str] = table.text(column).to_pylist()
    if not table.is_numeric(column):
        firsts: dict[str, str] = {}
        keys = (normalize("NFKC", text).casefold().rstrip(".") for text in written)
        return [firsts.setdefault(key, text) for key, text in zip(keys, written, strict=True)]
    numbers = table.numbers(column).values.tolist()
    return [repr(n) if isfinite(n) else text for n, text in zip(numbers, written, strict=True)]


def _named_apart(trials: list[Tried]) -> tuple[Tried, ...]:
    if len({trial.name for trial in trials}) == len(trials):
        return tuple(trials)
    return tuple(replace(t, name=f"{t.name} ({place})") for place, t in enumerate(trials, 1))


def _result_column(table: Table) -> str:
    numeric = [n for n in table.columns if table.is_numeric(n) and not _OF_A_SETTING.fullmatch(n)]
    found = table.find("values_0", "mean_test_score") or evaluation_metric(numeric)
    found = found or held_out_loss(numeric) or default_metric(numeric)
    found = found or table.find("value", "objective", "result")
    if found:
        return found
    if _is_optuna(table):
        raise InputError(f"{table.path}: no trial has finished yet.")
    why = (
        f"{table.path}: no column is named like a result. Its numbers are in {listed(numeric, 8)}."
    )
    raise InputError(why, ("--metric", numeric[-1]) if numeric else ())


def _setting_columns(table: Table, used: set[str | None]) -> dict[str, str]:
    """By column, the name of its setting. If none is marked, these may hold other results too."""
    marked = {name: _OF_A_SETTING.fullmatch(name) for name in table.columns}
    if any(marked.values()):
        return {name: found[1] for name, found in marked.items() if found}
    profiles = Roles(table).profiles
    for x in x_candidates(table.columns):
        if profiles[x].advances and x not in used:
            why = f"{table.path}: its rows are the steps of a run, since {x} counts up."
            raise InputError(
                f"{why} A sweep needs several runs, or a row for each.", command="curve"
            )
    used = used | {table.find("state", "status"), *time_columns(table.columns)}
    return {
        name: name
        for name in table.columns
        if name not in used and profiles[name].holds != "times" and not _is_an_index(name)
    }


def _is_an_index(name: str) -> bool:
    return not words(name) or words(name)[0] in ("unnamed", "index")


def _read(dataset: Dataset, metric: str | None = None) -> TrialTable:
    return read_trials(dataset.tables[0], metric)


OPTUNA_DATABASE = Format("Optuna database", "trials", _is_optuna, _read)
