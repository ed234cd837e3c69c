"""From the paths a user names to datasets, with no store in between."""

import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from db.decoding import arrays, console, databases, mlflow_files
from db.decoding.conventions import UNSTATED, Conventions
from db.decoding.corrections import IGNORE, Corrections
from db.decoding.decode import read_head, read_table, unread
from db.decoding.disk import unreadable
from db.decoding.events import has_event_name
from db.decoding.packing import unpacked_name
from db.decoding.saved_model import is_model
from db.decoding.settings import is_settings
from db.decoding.table import Table
from db.errors import Failure, InputError
from db.readers import harbor_folders
from db.readers.corrections_file import corrections_for, nearest
from db.readers.dataset import (
    HYDRA,
    SETTINGS,
    Dataset,
    Format,
    Kind,
    called,
    distinct_names,
    models_among,
    places_around,
    places_beside,
    settings_of,
)
from db.readers.jobs import Job, jobs_of
from db.readers.registry import (
    GENERAL,
    NOT_RECOGNISED,
    OTHER_DATABASE,
    are_meant_for,
    claim,
    claim_for_command,
    first_columns,
    is_rollouts,
    recognise,
    unrecognised,
)
from db.readers.runs.unnamed import may_be_curve
from db.readers.samples.rollouts import ROLLOUTS, is_beside_rollouts, is_of_tries
from db.remote.address import local_path
from rl_core.progress import stepping

_ENDINGS = frozenset(
    {".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".xlsx", ".xlsm", ".parquet", ".pq"}
    | {".sqlite", ".sqlite3", ".db", ".wandb", ".eval", ".traj"}
)
_TOOL_ENDINGS = frozenset({".eval", ".wandb"})
_BESIDE_MODELS = re.compile(
    r"(tokenizer(_config)?|vocab|merges|.*\.index|special_tokens_map|added_tokens|requirements"
    r"|(adapter|generation)_config|wandb-(metadata|summary))\.(json|txt)"
)  # No logs, and some are large.
_OF_WANDB_ITSELF = re.compile(r"debug(-internal|-core|-cli.*)?\.log")
NOT_DATA = frozenset({"__pycache__", "node_modules", "site-packages", "__MACOSX"})
_CHECKPOINT_MODEL = re.compile(r"best_model\.zip|.*\d_steps\.zip")

F = TypeVar("F")
Lister = Callable[[Path], Iterable[os.DirEntry[str]]]


class Found(NamedTuple):
    datasets: Sequence[Dataset]
    #: Why each file that was not used was not, naming it.
    failures: Sequence[Failure]
    #: The files that an `rlboard.toml` says to ignore.
    ignored: Sequence[Path] = ()


def find_files(
    roots: Sequence[Path], folders: list[Path] | None = None, lister: Lister | None = None
) -> dict[Path, list[Path]]:
    """For each root, itself or the files below it that may hold data. Hidden ones are passed over.

    Files of hyperparameters come last. A folder that cannot be listed stands for its files. A link
    such as `latest -> run_3` is followed only if what it leads to is not found by its own name.
    `folders` gains those that were searched, and `lister` gives the entries of each.
    """
    found: dict[Path, list[Path]] = {root: [] for root in roots}
    seen: set[str] = set()
    waiting = deque((root, root) for root in sorted(found, key=os.path.islink))
    while waiting:
        root, path = waiting.popleft()
        real = os.path.realpath(path)
        if real in seen and os.path.islink(path):
            if path == root:
                del found[root]
        elif os.path.isdir(path):
            files, links = _below(
                path, real, seen, [] if folders is None else folders, lister or os.scandir
            )
            found[root] += files
            waiting.extend((root, link) for link in links)
        else:
            found[root].append(path)
            seen.add(real)
    models = {
        folder: _model_among(folder.glob("*.zip"))
        for folder in {root.parent for root, files in found.items() if files == [root]}
    }
    for root, files in found.items():
        is_file = files == [root]
        places = [*places_beside(root), *models[root.parent]] if is_file else places_around(root)
        beside = filter(os.path.isfile, places) if files else ()
        found[root] = list(dict.fromkeys([*files, *beside]))
    return found


def _below(
    folder: Path, real: str, seen: set[str], folders: list[Path], lister: Lister
) -> tuple[list[Path], list[Path]]:
    """The files and the links. `seen` gains the real path of each file and folder."""
    seen.add(real)
    folders.append(folder)
    try:
        entries = sorted(lister(folder), key=lambda entry: entry.name)
    except FileNotFoundError:
        return [], []
    except OSError:
        return [folder], []
    names = {entry.name for entry in entries}
    if harbor_folders.is_trial(folder, names):
        return harbor_folders.files_of_trial(folder, folders), []
    bookkeeping = harbor_folders.bookkeeping(names)
    entries = [entry for entry in entries if entry.name not in bookkeeping]
    files = _model_among(folder / entry.name for entry in entries if entry.name.endswith(".zip"))
    if any(entry.name == mlflow_files.META for entry in entries) and mlflow_files.is_run(folder):
        files += _of_mlflow(folder, folders)
        entries = [entry for entry in entries if entry.name not in ("metrics", "params", "tags")]
    links: list[Path] = []
    inner: list[Path] = []
    for entry in entries:
        name, is_link = entry.name, entry.is_symlink()
        if not (os.path.isdir(entry) if is_link else entry.is_dir()):
            # Links to one file, as in a model cache, can be the equal settings of several runs.
            if is_link and may_hold_data(folder, name) and not is_settings(name):
                links.append(folder / name)
            elif may_hold_data(folder, name):
                files.append(folder / name)
                seen.add(f"{real}{os.sep}{name}")
        elif name == HYDRA.parts[0] and os.path.isfile(folder / HYDRA):
            files.append(folder / HYDRA)
        elif not name.startswith(".") and name not in NOT_DATA:
            (links if is_link else inner).append(folder / name)
    for subfolder in inner:
        if (inner_real := f"{real}{os.sep}{subfolder.name}") not in seen:
            more_files, more_links = _below(subfolder, inner_real, seen, folders, lister)
            files += more_files
            links += more_links
    return files, links


def _model_among(archives: Iterable[Path]) -> list[Path]:
    """One is enough for a job's settings. Several that are no checkpoints may be several jobs'."""
    archives = sorted(archives)
    final = [path for path in archives if not _CHECKPOINT_MODEL.fullmatch(path.name)]
    models = list(filter(is_model, final[:20])) or list(filter(is_model, archives[:1]))
    return models if len(models) == 1 else []


def _of_mlflow(run: Path, folders: list[Path]) -> list[Path]:
    """Its files are named after their metrics and parameters. A run with no metric has none."""
    files: list[Path] = []
    for kind in ("metrics", "params"):
        for folder, _, names in sorted(os.walk(run / kind)):
            folders.append(Path(folder))
            files += (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        if not files:
            return []
    return [run / mlflow_files.META, *files]


def absolute(path: str | os.PathLike[str]) -> Path:
    """The name a file is known by. Links are kept, so a `latest` link can be repointed."""
    return Path(os.path.abspath(local_path(path).expanduser()))  # noqa: PTH100


def no_files(folder: Path) -> InputError:
    try:
        os.scandir(folder).close()
    except OSError as error:
        return unreadable(folder, error)
    return InputError(f"{folder}: the folder holds no logs, tables or databases.")


def read_paths(
    paths: Iterable[str | Path],
    kind: Kind | None,
    force: Format | None = None,
    conventions: Conventions = UNSTATED,
) -> Found:
    """The datasets of one kind, or of every kind, in some files and folders.

    A file named outright is tried as that kind, whatever else it could be. In a folder, a file
    must show what it is, or have the columns that the user has named. With `force`, a named file
    that no format of the kind matches is given to that format.
    """
    search = _Search(kind, force, conventions)
    roots = list(map(absolute, paths))
    for root, files in find_files(roots).items():
        if (is_settings(root.name) or is_model(root)) and root in files:
            if len(roots) == 1:
                search.failures.append(
                    (root, f"{root}: it holds settings. Name the log beside it.")
                )
        elif all(is_settings(file.name) or file.suffix == ".zip" != root.suffix for file in files):
            search.failures.append((root, no_files(root)))
        for file in stepping("reading", files):
            search.add(file, is_named=file == root)
    used = [table for _, table in search.matched.values()]
    datasets = _grouped(search.matched.values(), search.settings, set(roots))
    failures = tuple(_typed(search.all_failures(), search.others, used, roots))
    if kind is None or not datasets:
        failures += tuple(search.ignored)
    return Found(datasets, failures, [failure.sources[0] for failure in search.ignored])


class _Search:
    """What the files that have been looked at turned out to be."""

    def __init__(
        self,
        kind: Kind | None,
        force: Format | None,
        conventions: Conventions,
    ) -> None:
        self._kind, self._force, self._conventions = kind, force, conventions
        self._flags = conventions.corrections
        self._nearest = cache(nearest)
        self.matched: dict[Path, tuple[Format, Table]] = {}
        self.settings: dict[Path, Table] = {}
        self.failures: list[tuple[Path, object]] = []
        self.ignored: list[Failure] = []
        #: Those that were decoded and are of another kind, or of none, with their columns.
        self.others: dict[Path, list[str]] = {}
        self._unclaimed: dict[str, list[Path]] = defaultdict(list)

    def add(self, file: Path, is_named: bool) -> None:
        """Raises `InputError` only if the `rlboard.toml` that applies cannot be used."""
        said = corrections_for(file, self._nearest(file.parent))
        if said.kind == IGNORE and not (is_named and self._flags.columns):
            self.ignored.append(Failure.of(f"{file}: {said.origin} says to ignore it.", file))
            return
        try:
            _check_is_file(file, is_named)
            if self._kind is None:
                self._read_as_any(file, is_named, said)
            else:
                self._read(file, self._kind, is_named, said)
        except InputError as error:
            self.failures.append((file, Failure.of(error)))  # The error holds the file's bytes.

    def _read_as_any(self, file: Path, is_named: bool, said: Corrections) -> None:
        """As the dashboard would."""
        head = None if is_named else read_head(file, self._conventions)
        table = read_table(file, self._conventions) if head is None else head
        if self._flags and are_meant_for(table, self._flags, said):
            said = self._flags.over(said)
        table = table.corrected(said)
        format = recognise(table) if is_named else claim(table)
        if format is SETTINGS:
            self.settings[file] = table
        elif format:
            whole = table if head is None else read_table(file, table.conventions)
            self.matched[file] = (format, whole)
        elif is_named:
            raise unrecognised(table)
        else:
            self.others[file] = table.columns
            self.failures.append((file, f"{file}: {NOT_RECOGNISED}"))

    def _read(self, file: Path, kind: Kind, is_named: bool, said: Corrections) -> None:
        conventions = self._conventions.stating(self._flags.over(said))
        if _is_more_rollouts(file, self.matched):
            self.matched[file] = (ROLLOUTS, unread(file, conventions))
            return
        is_peeked = not is_named or (kind == "runs" and file.is_file())
        head = read_head(file, conventions) if is_peeked else None
        if head is not None and kind == "runs" and is_rollouts(head):
            self.matched[file] = (ROLLOUTS, unread(file, conventions))
            return
        is_whole = head is None or is_named
        table = read_table(file, conventions) if head is None or is_named else head
        if SETTINGS.matches(table):
            self.settings[file] = table
        elif is_named:
            one = single(table, kind, self._force)
            self.matched[file] = (one.format, one.tables[0])
        elif (format := claim_for_command(table, kind, self._flags, said)) is None:
            self._leave(table)
        elif format.is_of(kind):
            self.matched[file] = (format, table if is_whole else read_table(file, conventions))
        else:
            self.others[file] = []
            why = InputError(
                f"{file}: left out, as its format is {format.name}.", (), format.command
            )
            self.failures.append((file, why))

    def _leave(self, table: Table) -> None:
        self.others[table.path] = table.columns
        syntax = table.meta.get("syntax")
        if syntax == databases.SYNTAX:
            self.failures.append((table.path, f"{table.path}: {OTHER_DATABASE}"))
        else:
            header = "" if syntax == console.SYNTAX else first_columns(table)
            self._unclaimed[header].append(table.path)

    def all_failures(self) -> list[tuple[Path, object]]:
        """Those that were not recognised come last, and once for each header."""
        failures = list(self.failures)
        for header, (first, *alike) in self._unclaimed.items():
            more = f" and {len(alike):,} more" if alike else ""
            shown = f" Columns: {header}." if header else ""
            failures.append((first, f"{first}{more}: {NOT_RECOGNISED}{shown}"))
        return failures


def _typed(
    failures: Sequence[tuple[Path, object]],
    others: Mapping[Path, Sequence[str]],
    used: Sequence[Table],
    roots: Sequence[Path],
) -> Iterator[Failure]:
    """Tell the files that were meant to be read from a folder's other files.

    One that could not be decoded was meant if it is named like a file that was used, or as only a
    tool names its logs. One that was not recognised was meant if it has a used file's columns.
    """
    if not failures:
        return
    endings = {table.path.suffix for table in used} - {".txt"} | _TOOL_ENDINGS
    headers = {tuple(table.columns) for table in used} - {()}
    fruitful = {place for table in used for place in (table.path, *table.path.parents)}
    barren = set(roots) - fruitful
    for file, why in failures:
        if file in others:
            is_wanted = tuple(others[file]) in headers
        elif os.path.isdir(file):
            is_wanted = True
        else:
            is_log = file.suffix in endings or has_event_name(file.name)
            is_wanted = is_log and os.path.isfile(file) and file.stat().st_size > 0
        yield Failure.of(why, file, *barren.intersection(file.parents), is_wanted=is_wanted)


def _is_more_rollouts(file: Path, matched: dict[Path, tuple[Format, Table]]) -> bool:
    """Whether it is named as the last file was, but for its step, and that held rollouts."""
    last = next(reversed(matched), file)
    is_alike = last != file and re.sub(r"\d+", "0", str(last)) == re.sub(r"\d+", "0", str(file))
    return is_alike and matched[last][0] is ROLLOUTS and ROLLOUTS.home(last) == ROLLOUTS.home(file)


def _check_is_file(path: Path, named: bool) -> None:
    """A pipe is read only if it is named: reading takes what another program may be waiting for."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise unreadable(path, error) from None
    if stat.S_ISDIR(mode):
        raise no_files(path)
    if not (named or stat.S_ISREG(mode)):
        raise InputError(f"{path}: left out, as it is a pipe or device.")


def single(table: Table, kind: Kind, force: Format | None = None) -> Dataset:
    """One table, such as a data frame, as a dataset."""
    stated = table.conventions.corrections
    if kind == "runs" and stated.columns and not stated.kind:
        table = _not_another_kind(table.corrected(Corrections()), is_meant=True).corrected(stated)
    if stated.says_kind and not any(GENERAL[name].is_of(kind) for name in stated.kinds):
        holds = GENERAL[stated.kinds[0]]
        why = f"{table.path}: {stated.origin} says that it holds {called(holds.kind)}."
        raise InputError(why, command=holds.command)
    if kind == "runs" and not (force or stated.says_kind):
        table = _not_another_kind(table, is_meant=False)
    format = recognise(table, kind)
    if kind != "runs" and not (format and format.is_evident(table)) and _is_elsewhere(table, kind):
        raise unrecognised(table, kind)
    format = format or force
    if format is None:
        raise unrecognised(table, kind)
    return Dataset(format, table.path, table.path.stem, (table,))


def _is_elsewhere(table: Table, kind: Kind) -> bool:
    """Whether a table that does not show itself to be of this kind should not even be tried."""
    if table.meta.get("syntax") in (databases.SYNTAX, console.SYNTAX):
        return True
    other = None if table.conventions.corrections.columns else claim(table)
    if other is None:
        return False
    if kind == "rollouts" and other.kind == "samples" and is_of_tries(table):
        return False
    if kind == "agent" and other.kind == "battles":
        return True
    return other.kind in ("runs", "samples") and not other.is_general


def _not_another_kind(table: Table, is_meant: bool) -> Table:
    """Almost any table with numbers could be drawn as a training log."""
    if table.meta.get("syntax") == console.SYNTAX:
        return table
    if recognise(table, "trials"):
        raise unrecognised(table, "runs")
    results = recognise(table, "samples")
    if results and (results.is_shared or results is recognise(table)):
        why = "it holds evaluation results, in which a row is an item and not a step."
        if not is_meant:
            raise InputError(f"{table.path}: {why}", command=results.command)
        return replace(table, notes=(*table.notes, why))
    if not is_meant and (other := claim(table)) and other.kind in ("battles", "answers"):
        why = f"{table.path}: it holds {other.kind}, and no steps."
        raise InputError(why, command=other.command)
    return table


def _grouped(
    files: Iterable[tuple[Format, Table]], settings: dict[Path, Table], named: set[Path]
) -> tuple[Dataset, ...]:
    groups: dict[tuple[Format, Path], list[Table]] = defaultdict(list)
    for format, table in files:
        groups[format, format.home(table.path)].append(table)
    alone = {home for (_, home), tables in groups.items() if any(t.path in named for t in tables)}
    jobs, models = jobs_of(groups, alone), models_among(settings)
    labels = {j.place: j.folder.name if j.folder else j.logs[0].format.label(j.home) for j in jobs}
    names: dict[Path, str] = {}
    for kind in dict.fromkeys(job.kind for job in jobs):
        names |= distinct_names({j.place: labels[j.place] for j in jobs if j.kind == kind})
    datasets = []
    for job in jobs:
        paths = (table.path for log in job.logs for own in log.files.values() for table in own)
        beside = settings_for(job, paths, settings, models)
        datasets.append(dataset_of(job, names[job.place], tuple(beside), lambda table: table))
    return tuple(datasets)


def settings_for(
    job: Job[Any], paths: Iterable[Path], known: Mapping[Path, F], models: Mapping[Path, Path]
) -> list[F]:
    if job.kind != "runs":
        return []
    logs = sorted(paths)
    return settings_of([job.place, *logs] if job.folder else logs, known, models)


def dataset_of(
    job: Job[F], name: str, settings: tuple[Table, ...], load: Callable[[F], Table | None]
) -> Dataset:
    """`load` gives the table of each file that counts."""
    logs = []
    for log in job.logs:
        found = (load(file) for files in log.files.values() for file in files)
        tables = tuple(sorted((t for t in found if t is not None), key=lambda t: t.path))
        logs.append(Dataset(log.format, log.home, name, tables, settings, log.has_copy))
    if len(logs) == 1:
        return replace(logs[0], owner=job.owner)
    tables = tuple(table for log in logs for table in log.tables)
    return Dataset(job.format, job.home, name, tables, settings, logs=tuple(logs))


def may_hold_data(folder: Path, name: str) -> bool:
    if _BESIDE_MODELS.fullmatch(name) or is_beside_rollouts(folder, name):
        return False
    ending = Path(unpacked_name(name.lower())).suffix
    known = ending in _ENDINGS or has_event_name(name) or is_settings(name)
    if console.has_log_name(name):
        known = not _OF_WANDB_ITSELF.fullmatch(name)
    elif ending in arrays.ENDINGS:
        known = may_be_curve(folder / name)
    return known and not name.startswith((".", "~$"))
