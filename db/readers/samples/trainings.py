"""Whether one table of rollouts holds several trainings, and which columns tell them apart."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_

import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.table import Table
from db.errors import InputError
from db.readers.roles import Roles, column_flags
from rl_core import vocabulary
from rl_core.samples.rollouts import RolloutRecords
from rl_core.spelling import column_key
from rl_core.wording import listed

#: The value that each of some columns has in the rows of one training.
Training = Mapping[str, str]

_OF_TRAININGS = (*vocabulary.MODELS, "run", "run_id", "run_name", "experiment", "experiment_name")
#: These may instead be about the prompt, or about one try of it.
_OF_SETTINGS = ("algorithm", "algo", "method", "baseline", "variant", "condition", "arm", "seed")


class SeveralTrainings(InputError):
    """Figures over all of them would describe none."""

    def __init__(self, place: object, trainings: Sequence[Training]) -> None:
        columns = list(trainings[0])
        flags = [part for name in columns for part in column_flags(run=name)]
        super().__init__(
            f"{place}: it holds the rollouts of {len(trainings):,} trainings, which differ in "
            f"{listed(columns)}. Read each as a run, or keep each in a file of its own.",
            flags,
        )
        self.trainings = trainings


def training_name(training: Training) -> str:
    return " ".join(f"{column}={value}" for column, value in training.items())


def training_labels(table: Table, batch: RolloutRecords) -> pa.Table | None:
    """Each step and prompt, with its values in the columns that may name a training."""
    roles = Roles(table)
    names = [
        name for name in roles.spelled((*_OF_TRAININGS, *_OF_SETTINGS)) if _may_name(roles, name)
    ]
    if not batch.has_steps:  # A seed or the number of a run then counts the tries of a prompt.
        numbered = [name for name in roles.spelled(("run", "run_id")) if roles[name].is_whole]
        names = [name for name in names if name not in (*numbered, *roles.spelled(["seed"]))]
    if not names:
        return None
    labels = {name: table.text(name).take(batch.row) for name in names}
    cells = pa.table({"step": batch.step, "prompt": batch.prompt, **labels})
    cells = cells.filter(~batch.is_evaluation)
    counted = cells.group_by(cells.column_names, use_threads=False).aggregate([([], "count_all")])
    return counted.rename_columns({"count_all": "rollouts"})


def _may_name(roles: Roles, name: str) -> bool:
    """A baseline that is a number is what the reward is compared with."""
    profile = roles[name]
    if name in roles.stated_for("group") or not profile.can_name:
        return False
    return not (profile.is_whole and "baseline" in profile.words)


def trainings_in(labels: Sequence[pa.Table]) -> list[Training]:
    """The trainings that some `training_labels` show, or none if they are all of one."""
    if not labels:
        return []
    every = pa.concat_tables(labels, promote_options="default")
    candidates = [name for name in every.column_names if name not in ("step", "prompt", "rollouts")]
    names: list[str] = []
    trainings: list[Training] = []
    parts = [every]
    # Seeds may only be told apart among the rows of one model.
    while more := [n for n in candidates if any(_tells_trainings_apart(own, n) for own in parts)]:
        names += more
        candidates = [name for name in candidates if name not in more]
        rows = every.group_by(names, use_threads=False).aggregate([]).to_pylist()
        trainings = [{name: row[name] or "" for name in names} for row in rows]
        parts = [every.filter(_is_of(training)) for training in trainings]
    return trainings


def _is_of(training: Training) -> pc.Expression:
    return reduce(and_, (pc.field(name) == value for name, value in training.items()))


def _tells_trainings_apart(labels: pa.Table, name: str) -> bool:
    """Trainings go through the same steps. The checkpoints of one follow each other."""
    labels = labels.filter(pc.not_equal(labels[name], ""))

    def distinct(*columns: str) -> int:
        return int(labels.group_by(columns).aggregate([]).num_rows)

    values, steps, pairs = distinct(name), distinct("step"), distinct(name, "step")
    rollouts = labels["rollouts"].to_numpy().sum()
    is_id = 2 * values > rollouts or pairs < min(2, steps) * values
    if is_id or pairs <= 1.1 * steps:
        return False
    last_part = column_key(name).rpartition("/")[2]
    if last_part in vocabulary.MODELS or (steps > 1 and last_part not in _OF_SETTINGS):
        return True
    cells = labels[name].to_numpy()
    is_in_blocks = steps > 1 and (cells[1:] != cells[:-1]).sum() < values
    shares_prompts = distinct(name, "prompt") > distinct("prompt")
    if last_part == "seed":  # It may be that of one try, or of one prompt's environment.
        has_groups = 2 * distinct(name, "step", "prompt") <= rollouts
        return is_in_blocks or (shares_prompts and has_groups and 2 * pairs > values * steps)
    return is_in_blocks or shares_prompts
