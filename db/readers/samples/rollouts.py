"""Rollouts: a table of step, prompt, completion and reward, as each trainer lays one out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.corrections import ROLES, Corrections
from db.decoding.decode import in_parts
from db.decoding.table import Table, concatenate
from db.errors import InputError
from db.log_files import SAMPLES_ENDING
from db.readers.dataset import Dataset, Format, file_label
from db.readers.roles import Roles
from db.readers.runs import any_log
from db.readers.runs.assembly import RunLog, listed
from db.readers.runs.columns import held_out_rows
from db.readers.samples import conversations
from db.readers.samples.rollout_roles import (
    ADVANTAGES,
    ENDINGS,
    conversation_column,
    find_roles,
    has_completions,
    is_of_trl,
    parts_of,
    shows_rollouts,
)
from db.readers.samples.trainers import dump_of, prime_rl
from db.readers.samples.trainers.dump import Dump, total
from db.readers.samples.trainers.tinker import summaries_for
from db.readers.samples.trainings import (
    SeveralTrainings,
    Training,
    training_labels,
    training_name,
    trainings_in,
)
from db.readers.unnest import place_of, unnested
from rl_core.curves.names import is_evaluation
from rl_core.finding import SkippedRow
from rl_core.reading import Basis, Reading
from rl_core.samples.rollouts import Hashes, RolloutBuffer, RolloutRecords, RunRollouts, assemble
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted

_CUT_OFF = frozenset({"true", "1", "1.0", "length", "max_tokens", "max_output_tokens"})

_STEP_IN_NAME = re.compile(r"^(\d+)$|(?:step|iter|iteration|completions|rollouts?)[_-]?(\d+)", re.I)
#: A folder's whole name, since `max_step500_lr3` and `rollouts_8` are runs of a sweep.
_STEP_FOLDER = re.compile(
    r"(?:(?:global|train|eval|val)[_-])*(?:step|iter|iteration)[_-]?(\d+)(?:[_-]evals?)?", re.I
)
#: Folders that say what they hold, and not whose it is.
_PLAIN_NAMES = re.compile(
    r"(train(ing)?_|val(idation)?_|eval_|dumped_)?(completions|rollouts?|samples|generations|evals)"
    r"(_data)?(_dir)?|train(ing)?|val(idation)?|eval"
)


def _step_in_path(path: Path) -> tuple[float, Path] | None:
    """The step that a file's name or a folder near it gives, and the folder of all such steps."""
    if prime_rl.stream_folder(path):  # Its files are numbered, but not by step.
        return None
    if path.stem.endswith(SAMPLES_ENDING):  # It is named after its run, and holds every step.
        return None
    if found := _STEP_IN_NAME.search(file_label(path)):
        return float(found[1] or found[2]), path.parent
    for folder in list(path.parents)[:3]:
        if folder.name.isdigit():
            return None
        if found := _STEP_FOLDER.fullmatch(folder.name):
            return float(found[1]), folder.parent
    return None


def home(path: Path) -> Path:
    found = _step_in_path(path)
    return prime_rl.stream_folder(path) or (found[1] if found else path)


def label(home: Path) -> str:
    if prime_rl.stream_folder(home) == home:
        return home.parents[2].name or home.name
    name = file_label(home).removesuffix(SAMPLES_ENDING)
    return home.parent.name or name if _PLAIN_NAMES.fullmatch(name) else name


def is_beside_rollouts(folder: Path, name: str) -> bool:
    """Whether a file only indexes, times or sums up a trainer's rollouts, and so is no log."""
    if name == "aggregated_results.jsonl":  # SkyRL
        return folder.name.endswith("_evals") or folder.name == "eval_only"
    if name == "timing_spans.jsonl":  # tinker-cookbook
        return (folder / "metrics.jsonl").is_file()
    return prime_rl.stream_folder(folder) is not None and folder.name != "stream"


def _path_gives_step(path: Path) -> bool:
    return _step_in_path(path) is not None


def matches(table: Table) -> bool:
    stated = table.conventions.corrections
    if stated.kind == "runs":
        return False
    if stated.says_kind and stated.kinds == ["rollouts"]:
        return True
    has_step = _path_gives_step(table.path)
    if dump_of(table):
        return has_step or table.find(prime_rl.STEP, "step", "iteration") is not None
    is_named = has_step or table.path.stem.endswith(SAMPLES_ENDING)
    return shows_rollouts(table, has_step, is_named)


def is_of_tries(table: Table) -> bool:
    """Whether an evaluation tool's records are rollouts as they stand, though with no step."""
    has_reward = table.find("reward") is not None
    return dump_of(table) is not None or (has_reward and has_completions(table))


def is_read_whole(table: Table) -> bool:
    """Whether a file that begins so cannot be understood a part at a time."""
    if dump := dump_of(table):
        return dump.is_read_whole
    column = conversation_column(table)
    if column and conversations.has_worked_examples(table, column):
        return True
    return conversations.turn_columns(table) is not None


class _OfFile(Protocol):
    @property
    def path(self) -> Path: ...


P = TypeVar("P", bound=_OfFile)


def read_together(parts: Iterable[P]) -> list[tuple[P, ...]]:
    """The parts of each file, and after them those of any file that holds its texts."""
    files: dict[Path, list[P]] = defaultdict(list)
    for part in parts:
        files[summaries_for(part.path)].append(part)
    return [
        tuple(sorted(own, key=lambda part: part.path.suffix == ".json")) for own in files.values()
    ]


def parts_of_files(tables: Sequence[Table]) -> Iterator[Table]:
    """Those of files that are `read_together`. Each gives one batch."""
    parts = chain.from_iterable(map(in_parts, tables))
    first = next(parts)
    if is_read_whole(first):
        yield concatenate([first, *parts])
    else:
        yield first
        yield from parts


def _records_of(table: Table, place: str | None) -> Table:
    """A row for each completion. They are at `place`, if an earlier part has shown where."""
    if place is None:
        table = unnested(table, has_completions)
    else:
        table = unnested(table, lambda layout: place_of(layout) == place)
    return conversations.as_episodes(table)


@dataclass(frozen=True, eq=False)
class Records:
    """Some of a dataset's records. `prompts` and `completions` have a cell for each."""

    table: Table
    #: Its `columns` are those that play each role.
    reading: Reading
    dump: Dump | None = None

    @classmethod
    def of(cls, written: Table, first: Reading | None) -> "Records":
        """The roles are those of the `first` part, unless this one has other columns."""
        if not (len(written) or written.meta.get("document")):
            return cls(written, Reading(""))
        if dump := dump_of(written):
            table = dump.rollouts(written)
            columns = {role: role for role in ROLES["rollouts"] if role in table.columns}
            basis: dict[str, Basis] = dict.fromkeys(columns, "format")
            for name in written.conventions.corrections.all_for("reward"):
                if part := table.find(name, f"rewards/{name}"):
                    columns["reward"], basis["reward"] = part, "stated"
            return cls(table, Reading("", columns=columns, basis=basis), dump)
        table = _records_of(written, (first.records or "") if first else None)
        if first and set(table.columns).issuperset(first.columns.values()):
            return cls(table, first)
        return cls(table, find_roles(table, _path_gives_step(table.path)).reading(0, 0, ""))

    def of_training(self, training: Training) -> "Records":
        if not training:
            return self
        table = self.table
        is_own = np.ones(len(table), bool)
        for name, value in training.items():
            if name in table.columns:
                is_own &= np.asarray(pc.equal(table.text(name), value))
            elif value:
                is_own[:] = False
        own = table.select({name: name for name in table.columns}, np.flatnonzero(is_own))
        return replace(self, table=own)

    @property
    def prompts(self) -> pa.ChunkedArray:
        return self._texts[0]

    @property
    def completions(self) -> pa.ChunkedArray:
        return self._texts[1]

    @cached_property
    def _texts(self) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        column = self.reading.columns.get("completion")
        if self.dump or not (column and conversations.holds_conversations(self.table, column)):
            return self._text("prompt"), self._text("completion")
        halves = conversations.split(self.table.cells[column].to_pylist())
        prompts, completions = (pa.chunked_array([half], pa.large_string()) for half in halves)
        return prompts, completions

    def batch(self, needs_step: bool) -> tuple[RolloutRecords, list[SkippedRow]]:
        """Those that have a step and a completion, and why each of the others was skipped.

        Unless it `needs_step`, as its other parts have one, a table may have no steps at all.
        """
        table, columns = self.table, self.reading.columns
        has_steps = needs_step or "step" in columns or _path_gives_step(table.path)
        step = self._steps() if has_steps else np.zeros(len(table))
        parts = {n.removeprefix("rewards/"): self._numbers(n) for n in parts_of(table, columns)}
        reward = self._numbers(columns.get("reward"))
        if not self.dump and np.isfinite(reward).any():
            # Where others have a reward, the sum of a row's other numbers is on another scale.
            parts = {name: np.where(np.isnan(reward), np.nan, own) for name, own in parts.items()}
        is_whole = self.completions.is_valid().to_numpy()
        if self.dump and self.dump.may_lack_text:
            is_whole = np.ones(len(table), bool)
        usable = np.isfinite(step) & is_whole
        rows = np.flatnonzero(usable)
        skipped = [
            table.problem(row, "it has no step" if is_whole[row] else "it has no completion")
            for row in np.flatnonzero(~usable).tolist()
        ]
        prompt, group = self._prompts_and_groups()
        advantage = table.find(*ADVANTAGES)
        batch = RolloutRecords(
            row=rows,
            step=step[rows],
            prompt=prompt[rows],
            group=group[rows],
            reward=reward[rows],
            advantage=self._numbers(advantage)[rows],
            length=pc.utf8_length(self.completions).to_numpy().astype(float)[rows],
            truncated=self._truncated()[rows],
            is_evaluation=self._are_of_evaluation()[rows] & has_steps,
            parts={name: values[rows] for name, values in parts.items()},
            is_adjacent=is_of_trl(table) and "group" not in columns,
            completion=_hashes(self.completions)[rows] if advantage else None,
            has_steps=has_steps or not len(rows),
        )
        return batch, [*table.skipped, *skipped]

    def _steps(self) -> FloatArray:
        if "step" in self.reading.columns:
            return self._numbers(self.reading.columns["step"])
        found = _step_in_path(self.table.path)
        return np.full(len(self.table), np.nan if found is None else found[0])

    def _prompts_and_groups(self) -> tuple[Hashes, Hashes]:
        """A trainer's own groups are believed. Any other column only divides those of a prompt."""
        columns = self.reading.columns
        asked = self._text("prompt") if "prompt" in columns else self.prompts
        if self.dump and "task" in self.table.columns:
            asked = pc.coalesce(self.table.cells["task"].cast(pa.large_string()), asked)
        prompt = _hashes(asked)
        if "group" not in columns:
            return prompt, prompt
        group = _hashes(self._text("group"))
        if self.dump:
            return prompt, group
        return prompt, prompt + group

    def _are_of_evaluation(self) -> BoolArray:
        table = self.table
        if self.dump and "is_evaluation" in table.columns:
            return np.asarray(table.flags("is_evaluation").values == 1)
        held_out = held_out_rows(Roles(table))[1].values()
        by_path = np.full(len(table), is_of_evaluation(table.path))
        return np.asarray(np.any([by_path, *held_out], axis=0))

    def _text(self, role: str) -> pa.ChunkedArray:
        if column := self.reading.columns.get(role):
            return self.table.cells[column].cast(pa.large_string())
        return pa.chunked_array([pa.nulls(len(self.table), pa.large_string())])

    def _numbers(self, column: str | None) -> FloatArray:
        if column is None:
            return np.full(len(self.table), np.nan)
        found = self.table.numbers(column)
        values = found.values if found.present.any() else self.table.flags(column).values
        cells = self.table.text(column).to_pylist() if found.problems else []
        if next(filter(None, cells), "").startswith("["):  # A reward for each token or turn.
            return np.array([total(cell) for cell in cells])
        return values

    def _truncated(self) -> FloatArray:
        if not (column := self.table.find(*ENDINGS)):
            return np.full(len(self.table), np.nan)
        codes, said = self.table.codes(column)
        return np.array([each.lower() in _CUT_OFF for each in said], float)[codes]


def is_of_evaluation(path: Path) -> bool:
    """Only the names between the run's folder and the file say so."""
    return any(map(is_evaluation, path.relative_to(home(path).parent).parts))


def _hashes(texts: pa.ChunkedArray) -> Hashes:
    coded = texts.fill_null("").combine_chunks().dictionary_encode()
    distinct = coded.dictionary.cast(pa.large_binary()).to_pylist()
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in distinct)
    return np.asarray(np.frombuffer(digests, np.uint64)[coded.indices.to_numpy()])


@dataclass(frozen=True, eq=False)
class RolloutLog:
    """What has been made of some parts of a dataset. Each part gives one batch."""

    gathered: RolloutBuffer = field(default_factory=RolloutBuffer)
    skipped: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    #: The roles that its first part showed.
    roles: Reading | None = None
    #: The `training_labels` of its parts.
    labels: tuple[pa.Table, ...] = ()

    def adding(self, table: Table, records: Records | None = None) -> "RolloutLog":
        """With one more part, or only with some of its `records`."""
        records = records or Records.of(table, self.roles)
        batch, skipped = records.batch(self.roles is not None and "step" in self.roles.columns)
        labels = training_labels(records.table, batch)
        gathered = self.gathered.adding(
            batch, lambda rows: records.completions.take(rows).to_pylist()
        )
        notes = [f"{table.path}: {note}" for note in table.notes]
        if not self.roles:
            remarks = (*records.table.notes, *(doubt.message for doubt in records.reading.doubts))
            notes += (f"{table.path}: {remark}" for remark in remarks)
        return RolloutLog(
            gathered=gathered,
            skipped=(*self.skipped, *skipped),
            notes=tuple(dict.fromkeys((*self.notes, *notes))),
            roles=self.roles or (records.reading if len(batch.row) else None),
            labels=self.labels if labels is None else (*self.labels, labels),
        )

    def assembled(self, place: object, evaluated_at: Iterable[float] | None = None) -> RunRollouts:
        if trainings := trainings_in(self.labels):
            raise SeveralTrainings(place, trainings)
        steps = None if evaluated_at is None else set(evaluated_at)
        found = assemble(self.gathered, steps) if self.gathered.size else None
        if found is None or not len(found.training) + len(found.evaluation):
            cause = "".join(f" {problem}." for problem in self.skipped[:1])
            raise InputError(f"{place}: no rollout has a step, a completion and a reward.{cause}")
        return replace(found, notes=(*self.notes, *(f"{place}: {note}" for note in found.notes)))

    def reading(self, name: str, found: RunRollouts) -> Reading:
        """How they were read, given what `assembled` made of them."""
        own = found.training if len(found.training) else found.evaluation
        rows = self.gathered.size + len(self.skipped)
        summary = f"{counted(len(own), 'rollout')} in {counted(len(own.starts), 'group')}"
        summary += f" over {counted(len(own.steps), 'step')}" if own.has_steps else " with no step"
        if own is found.training and len(found.evaluation):
            summary += f", and {len(found.evaluation):,} of evaluations"
        left_out = rows - len(found.training) - len(found.evaluation)
        roles = self.roles or Reading("")
        return ROLLOUTS.named(
            replace(roles, rows=rows, left_out=left_out, better="higher", summary=summary), name
        )

    def as_log(self, name: str, place: object) -> RunLog:
        found = self.assembled(place)
        run = replace(found.as_run(name), skipped=len(self.skipped))
        run = replace(run, problems=listed(self.skipped, []))
        return RunLog((run,), self.skipped, run.notes, self.reading(name, found))


def read_all(dataset: Dataset) -> RolloutLog:
    return read_trainings(dataset, [{}])[""]


def read_trainings(dataset: Dataset, trainings: Sequence[Training]) -> dict[str, RolloutLog]:
    """The log of each training by its name, in one pass.

    A file that cannot be read is only noted, unless none can.
    """
    logs, errors = [RolloutLog() for _ in trainings], []
    for tables in read_together(dataset.tables):
        try:
            for part in parts_of_files(tables):
                records = Records.of(part, next((log.roles for log in logs if log.roles), None))
                logs = [
                    log.adding(part, records.of_training(training))
                    for log, training in zip(logs, trainings, strict=True)
                ]
        except InputError as error:
            errors.append(error)
            logs = [replace(log, notes=(*log.notes, str(error))) for log in logs]
    if errors and not any(log.gathered.size for log in logs):
        raise errors[0]
    return dict(zip(map(training_name, trainings), logs, strict=True))


def is_by_step(x: str | None, stated: Corrections) -> bool:
    """Whether their curve is that of the mean reward at each step."""
    axes = [x] if x else stated.all_for("x")
    return axes in ([], ["step"]) and not stated.all_for("run")


def _by_training(dataset: Dataset) -> RunLog | None:
    """A run for each training, if they differ in the columns that are stated for the run."""
    whole = read_all(dataset)
    if not (trainings := trainings_in(whole.labels)):
        return None
    if set(trainings[0]) != set(dataset.corrections.all_for("run")):
        raise SeveralTrainings(dataset.home, trainings)
    runs = [
        replace(log.as_log(f"{dataset.name} {part}", dataset.home).runs[0], part=part)
        for part, log in read_trainings(dataset, trainings).items()
    ]
    return RunLog.of(runs, whole.skipped)


def read(dataset: Dataset, x: str | None = None) -> RunLog:
    """The curve of their mean reward. Along or by another column, one file is a table like any."""
    if is_by_step(x, dataset.corrections):
        return read_all(dataset).as_log(dataset.name, dataset.home)
    if len(dataset.tables) > 1:
        if x in (None, "step") and (log := _by_training(dataset)):
            return log
        raise InputError(f"{dataset.home}: rollouts in several files can only be drawn by step.")
    whole = concatenate(list(in_parts(*dataset.tables)))
    return any_log.read(replace(dataset, tables=(whole,)), x)


ROLLOUTS = Format("rollouts", "rollouts", matches, read, home, label, is_general=True)
