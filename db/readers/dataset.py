"""Formats, the datasets that they read, and where a dataset gets its name and its settings."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from db.decoding.corrections import NO_CORRECTIONS, Corrections
from db.decoding.packing import unpacked_name
from db.decoding.secrets import without_secrets
from db.decoding.settings import NAMES, OWN_ENDING, RL_ZOO_NAMES, SYNTAX
from db.decoding.table import Table
from db.errors import Failure
from rl_core.finding import SkippedRow
from rl_core.reading import Reading
from rl_core.wording import counted

#: What a format holds, such as "runs" or "battles". Each package in `rlboard.kinds` lists its own.
Kind = str
#: How the path of an upload begins, which no real file's can.
UPLOADED = "uploaded:"
#: What users call a kind, where that is another word.
_CALLED = {"samples": "evals", "agent": "calls"}
_COMMANDS = {
    "runs": "curve",
    "rollouts": "explain",
    "battles": "rank",
    "agent": "agent",
    "samples": "score",
    "scores": "compare",
    "trials": "sweep",
}


def called(kind: Kind) -> str:
    return _CALLED.get(kind, kind)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Files that are read together: one log, or a folder such as a genarena tree."""

    format: "Format"
    #: The file or folder that identifies it.
    home: Path
    #: Short, and unique among the datasets of its kind that were opened with it.
    name: str
    #: In order of path.
    tables: tuple[Table, ...]
    #: The files of hyperparameters beside it, the most general first.
    settings: tuple[Table, ...] = ()
    #: Whether its folder holds the same log again, in `format.copy`.
    has_copy: bool = False
    #: For a download: every column of a run, text included, gets a value for each record.
    whole_records: bool = False
    #: For a run folder, the logs among which its tables are divided.
    logs: tuple["Dataset", ...] = ()
    #: For rollouts, the home of the run that they belong to.
    owner: Path | None = None

    @property
    def config(self) -> dict[str, str]:
        return {k: v for table in self.settings for k, v in table.meta.get("settings", {}).items()}

    @property
    def skipped(self) -> tuple[SkippedRow, ...]:
        """Records that could not be decoded. A reader adds those it cannot use."""
        return tuple(problem for table in self.tables for problem in table.skipped)

    @property
    def notes(self) -> tuple[str, ...]:
        tables = self.tables + self.settings
        notes = tuple(
            f"{table.path}: {note}"
            for table in tables
            for note in (*table.notes, *(doubt.message for doubt in table.doubts))
        )
        if self.has_copy and self.format.copy:
            notes += (
                f"{self.home.parent}: its {self.format.copy.name} are skipped, because they look "
                f"like a copy of the {self.format.name} log. To read them instead, name those "
                "files alone.",
            )
        return notes

    def read(self, *options: Any) -> Any:
        """What its format makes of it. Runs take the x and the column that splits them."""
        if self.format.is_of("runs"):
            from db.readers.runs.stated import read_runs

            result = read_runs(self._without_secrets(), *options)
        else:
            result = self.format.read(self, *options)
        if hasattr(result, "reading"):
            return replace(result, reading=self._reading(result))
        return result

    def _without_secrets(self) -> "Dataset":
        if self.format.kind != "runs" or self.logs:
            return self
        tables = tuple(without_secrets(table, is_all_settings=True) for table in self.tables)
        return replace(self, tables=tables)

    def corrected(self, corrections: Corrections) -> "Dataset":
        tables = tuple(table.corrected(corrections) for table in self.tables)
        logs = tuple(log.corrected(corrections) for log in self.logs)
        return replace(self, tables=tables, logs=logs)

    @property
    def corrections(self) -> Corrections:
        stated = (table.conventions.corrections for table in self.tables)
        return next(filter(None, stated), NO_CORRECTIONS)

    def reading_of(self, result: Any) -> Reading:
        """How it was read, given what `read` returned."""
        found: Reading | None = getattr(result, "reading", None)
        return found or self._reading(result)

    def _reading(self, result: Any) -> Reading:
        rows = sum(map(len, self.tables)) + len(self.skipped)
        plain = Reading(
            "", rows=rows, left_out=len(result.skipped), summary=counted(rows, "record")
        )
        found: Reading = getattr(result, "reading", None) or plain
        doubts = (doubt for table in self.tables for doubt in table.doubts)
        return self.format.named(replace(found, doubts=(*found.doubts, *doubts)), self.name)

    def failure(self, why: object) -> Failure:
        return Failure.of(why, self.home, *(table.path for table in self.tables))


def is_upload(path: Path) -> bool:
    """Whether it is an uploaded table or database, whose folder is named by a hash."""
    return bool(re.search(rf"(^{UPLOADED}|/uploads/)[0-9a-f]{{16}}$", path.parent.as_posix()))


def file_label(home: Path) -> str:
    """A file's name without its ending, or a folder's whole name."""
    return home.name if home.is_dir() else Path(unpacked_name(home.name)).stem


@dataclass(frozen=True)
class Format:
    """One kind of file. List it in `db.readers.registry`."""

    #: Shown to users, and kept in the store: do not rename.
    name: str
    kind: Kind
    #: Judges by the path, the columns and the first records.
    matches: Callable[[Table], bool]
    #: Takes the `Dataset`, and for runs the x and the column that splits them. Raises
    #: `InputError`. The result has `skipped` and `notes`, as a dataset has, and perhaps a
    #: `reading`.
    read: Callable[..., Any]
    #: Files of one format with the same home form one dataset.
    home: Callable[[Path], Path] = lambda path: path
    label: Callable[[Path], str] = file_label
    #: The format in which the same tool logs the run again, with the folder as its home.
    copy: "Format | None" = None
    #: For a format that matches loosely: whether a table that nobody named shows itself to be one.
    is_evident: Callable[[Table], bool] = lambda table: True
    #: Whether it is a table of no known tool, whose records may lie at any depth.
    is_general: bool = False
    #: Whether its files are also of an earlier format, which gives way when its kind is wanted.
    is_shared: bool = False

    @property
    def command(self) -> str:
        """The command that takes its files."""
        return _COMMANDS.get(self.kind, "")

    def named(self, reading: Reading, name: str) -> Reading:
        """The reading of a dataset of this format."""
        format = "table" if self.is_general else self.name
        return replace(reading, name=name, kind=called(self.kind), format=format)

    def is_of(self, kind: Kind) -> bool:
        """Rollouts are opened with runs: they belong to one, or are one."""
        return kind == self.kind or (kind, self.kind) == ("runs", "rollouts")


def copies(datasets: Collection[tuple[Format, Path]]) -> dict[tuple[Format, Path], Path]:
    """The format and home of each dataset that would count a run twice, and the other's home."""
    wanted = {(format.copy, home.parent): home for format, home in datasets if format.copy}
    return {copy: home for copy, home in wanted.items() if copy in datasets}


def distinct_names(labels: Mapping[Path, str]) -> dict[Path, str]:
    """Each label, behind as many of its folders as it takes to tell it from the others."""
    names = dict(labels)
    above = {home: _folders_above(home, labels[home]) for home in labels}
    twins = Counter((*above[home], label) for home, label in labels.items())
    for home, label in labels.items():
        if twins[*above[home], label] > 1:
            names[home] = "/".join(home.parts[len(above[home]) :])
    while True:
        uses = Counter(names.values())
        clashing = [home for home in names if uses[names[home]] > 1 and above[home]]
        if not clashing:
            return names
        for home in clashing:
            names[home] = f"{above[home].pop()}/{names[home]}"


def long_name(home: Path, label: str) -> str:
    """The longest name that `distinct_names` can make of a label."""
    return "/".join([*_folders_above(home, label), label])


def _folders_above(home: Path, label: str) -> list[str]:
    folders = [part.strip("/\\") for part in home.parent.parts]
    # A format may already have named the dataset after its folder.
    return folders[:-1] if folders[-1:] == [label] and file_label(home) != label else folders


T = TypeVar("T")

HYDRA = Path(".hydra", "config.yaml")
CHECKPOINT = re.compile(r"(tmp-)?checkpoint-(\d+|last|best|final)|last-checkpoint")
FOR_MODELS = re.compile(r"(saved_|best_)?models?|best|checkpoints?")

#: Its files are handed to the runs beside them, and are no dataset themselves.
SETTINGS = Format(
    "settings",
    "settings",
    lambda table: table.meta.get("syntax") == SYNTAX,
    lambda dataset: dataset,
    home=lambda path: path.parent,
)


def places_around(folder: Path) -> list[Path]:
    """Where the settings of the logs in a folder may be, the most general first."""
    # Hydra gives a job a folder, and loggers often make their own inside it.
    places = [above / HYDRA for above in reversed([folder, *folder.parents][:3])]
    folders = [folder.parent, folder] if CHECKPOINT.fullmatch(folder.name) else [folder]
    # In `CartPole-v1_1`, rl-zoo keeps them in `CartPole-v1`.
    if environment := folder.name.rpartition("_")[0]:
        places += [folder / environment / name for name in RL_ZOO_NAMES]
    return places + [near / name for near in folders for name in NAMES]


def places_beside(log: Path) -> list[Path]:
    return [*places_around(log.parent), log.parent / f"{file_label(log)}{OWN_ENDING}"]


def models_among(known: Iterable[Path]) -> dict[Path, Path]:
    """The saved model among the files of settings, by the folder of the job that saved it."""
    models = sorted((path for path in known if path.suffix == ".zip"), reverse=True)
    above = {path.parent.parent: path for path in models if FOR_MODELS.fullmatch(path.parent.name)}
    return above | {path.parent: path for path in models}


def settings_of(
    logs: Iterable[Path], known: Mapping[Path, T], models: Mapping[Path, Path] | None = None
) -> list[T]:
    """Those of the `known` files that belong to a run's logs, the most general first."""
    one_a_folder = {log.parent: log for log in logs} if known else {}
    saved = [models[folder] for folder in one_a_folder if folder in models] if models else []
    beside = (place for log in one_a_folder.values() for place in places_beside(log))
    return [known[place] for place in dict.fromkeys([*saved, *beside]) if place in known]
