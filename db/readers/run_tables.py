"""Tables about runs: their scores on tasks, and the checkpoints that were saved from them."""

from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from rl_core.curves.names import x_candidates
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.spelling import column_key
from rl_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

_SPELLINGS = {
    "algorithm": ("algorithm", "algo", "method", "agent"),
    "task": ("task", "game", "env", "environment", "env_id", "env_name"),
    "seed": ("seed", "run", "run_id", "trial"),
    "score": ("score", "normalized_score", "normalised_score", "final_score"),
}
#: These are too common to show that a file is a table of scores, unless it is being compared.
_LOOSE_SPELLINGS = {"algorithm": ("model",), "task": ("dataset", "benchmark")}
_KEY = ["algorithm", "task", "seed"]


@dataclass(frozen=True, eq=False)
class ScoreTable:
    #: `algorithm`, `task` and `seed` as text, and `score` as floats: NaN for a run with none.
    frame: "pd.DataFrame"
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]
    reading: Reading
    #: `score`, or the name of the column that is compared in its place.
    metric: str


def matches(table: Table) -> bool:
    found = _columns(table)
    if len(found) < len(_SPELLINGS) or not table.is_numeric(found["score"]):
        return False
    # Scores that come again at each of several steps are learning curves.
    return not (_has_steps(table) and _keys(table, found).duplicated().any())


def has_row_for_each_task(table: Table) -> bool:
    """Whether a table that could be read as runs holds final scores, in a column of any name."""
    found = _loose_columns(table)
    if not {"algorithm", "task"} <= found.keys():
        return False
    keys = _keys(table, found)
    if keys["task"].nunique() < 2:
        return False
    is_repeat = keys.duplicated()
    if _has_steps(table):
        return "seed" in found and not is_repeat.any()
    return bool(is_repeat.mean() < 0.5)


def read(dataset: Dataset, metric: str | None = None) -> ScoreTable:
    """`metric` names the column to compare, if that is not the score."""
    table = dataset.tables[0]
    found = _loose_columns(table)
    if metric and column_key(metric) != "score" and table.find(metric) != found.get("score", ""):
        metric = found["score"] = table.require(metric)
    else:
        metric = "score"
    scores = table.numbers(found["score"])
    is_finite = np.isfinite(scores.values)
    frame = _keys(table, found).assign(score=np.where(is_finite, scores.values, np.nan))
    usable = (frame[["algorithm", "task"]] != "").all(axis=1).to_numpy()
    unnamed = np.flatnonzero(~usable).tolist()
    skipped = [table.problem(row, "it names no algorithm or no task") for row in unnamed]
    if not (usable & is_finite).any():
        raise InputError(f"{table.path}: no record has an algorithm, a task and a finite score.")
    notes = (*dataset.notes, *map(str, scores.problems))
    if len(again := table.lines[usable][frame[usable].duplicated(_KEY).to_numpy()]):
        notes += (
            f"{table.path}: records that repeat an algorithm, task and seed: {len(again):,}, "
            f"the first on line {again[0]}.",
        )
    frame = frame[usable].reset_index(drop=True)
    algorithms, tasks = (counted(frame[role].nunique(), role) for role in ("algorithm", "task"))
    reading = Reading(
        name="",
        rows=len(table) + len(dataset.skipped),
        left_out=len(skipped) + len(dataset.skipped),
        columns=found,
        basis=dict.fromkeys(found, "name"),
        better=dataset.corrections.better,
        summary=f"{counted(frame['score'].count(), 'score')} of {algorithms} on {tasks}",
    )
    return ScoreTable(frame, (*dataset.skipped, *skipped), notes, reading, metric)


def _columns(table: Table) -> dict[str, str]:
    return {role: name for role, names in _SPELLINGS.items() if (name := table.find(*names))}


def _loose_columns(table: Table) -> dict[str, str]:
    loose = {role: name for role, names in _LOOSE_SPELLINGS.items() if (name := table.find(*names))}
    return loose | _columns(table)


def _keys(table: Table, found: dict[str, str]) -> "pd.DataFrame":
    import pandas as pd

    keys = {role: table.text(found[role]).to_pandas() for role in _KEY if role in found}
    return pd.DataFrame(keys).reindex(columns=_KEY, fill_value="")


def _has_steps(table: Table) -> bool:
    steps = filter(table.is_numeric, x_candidates(table.columns))
    return any(len(table.codes(name)[1]) > 1 for name in steps)


SCORE_TABLE = Format("score table", "scores", matches, read)


_CHECKPOINT_SPELLINGS = (
    ("model", "checkpoint", "model_name"),
    ("run", "run_name"),
    ("step", "global_step"),
)


@dataclass(frozen=True)
class CheckpointTable:
    #: Each model's run and step, or None for one that is no checkpoint whatever its name says.
    models: dict[str, tuple[str, float] | None]
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]


def _is_checkpoints(table: Table) -> bool:
    """With any other column of numbers, it is a log of those."""
    own = _checkpoint_columns(table)
    return all(own) and not any(table.is_numeric(name) for name in table.columns if name not in own)


def _read_checkpoints(dataset: Dataset) -> CheckpointTable:
    table = dataset.tables[0]
    model, run, step = _checkpoint_columns(table)
    if not (model and run and step):
        raise InputError(f"{table.path}: a table of checkpoints needs model, run and step.")
    cells = (table.text(name).to_pylist() for name in (model, run, step))
    models: dict[str, tuple[str, float] | None] = {}
    skipped = list(dataset.skipped)
    for row, (name, of, written, number) in enumerate(
        zip(*cells, table.numbers(step).values.tolist(), strict=True)
    ):
        place = (of, number) if written else None
        if not name or (written and not of):
            skipped.append(table.problem(row, "it names no model or no run"))
        elif written and not isfinite(number):
            skipped.append(
                table.problem(row, f"the step is {written[:60]!r}, which is not a number")
            )
        elif models.setdefault(name, place) != place:
            skipped.append(table.problem(row, f"an earlier line gives {name} another run or step"))
    return CheckpointTable(models, tuple(skipped), dataset.notes)


def _checkpoint_columns(table: Table) -> list[str | None]:
    return [table.find(*names) for names in _CHECKPOINT_SPELLINGS]


CHECKPOINT_TABLE = Format("checkpoint table", "checkpoints", _is_checkpoints, _read_checkpoints)
