"""A table that says which run and step each of an arena's models was saved from."""

from dataclasses import dataclass
from math import isfinite

from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from rl_core.finding import SkippedRow

_SPELLINGS = (("model", "checkpoint", "model_name"), ("run", "run_name"), ("step", "global_step"))


@dataclass(frozen=True)
class CheckpointTable:
    #: Each model's run and step, or None for one that is no checkpoint whatever its name says.
    models: dict[str, tuple[str, float] | None]
    skipped: tuple[SkippedRow, ...]
    notes: tuple[str, ...]


def matches(table: Table) -> bool:
    """With any other column of numbers, it is a log of those."""
    own = _columns(table)
    return all(own) and not any(table.is_numeric(name) for name in table.columns if name not in own)


def read(dataset: Dataset) -> CheckpointTable:
    table = dataset.tables[0]
    model, run, step = _columns(table)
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
            skipped.append(table.problem(row, f"the step is {written[:60]!r}, which is no number"))
        elif models.setdefault(name, place) != place:
            skipped.append(table.problem(row, f"an earlier line gives {name} another run or step"))
    return CheckpointTable(models, tuple(skipped), dataset.notes)


def _columns(table: Table) -> list[str | None]:
    return [table.find(*names) for names in _SPELLINGS]


CHECKPOINT_TABLE = Format("checkpoint table", "checkpoints", matches, read)
