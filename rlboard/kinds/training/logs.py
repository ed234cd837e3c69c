"""A project's runs. Each log is judged once, and the store keeps its summaries and columns."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, make_dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from db.errors import InputError, NotFound
from db.readers.runs.assembly import RunLog
from db.readers.runs.stated import as_stated
from db.readers.samples.rollouts import ROLLOUTS, is_by_step
from rl_core.curves.listing import RunRow, run_row
from rl_core.curves.run import Run, Series
from rl_core.curves.summary import RunSummary, summarise
from rl_core.reading import Reading
from rl_core.samples.explain import Explanation
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project, digest
from rlboard.engine.workers import give_way
from rlboard.kinds.base import Named
from rlboard.kinds.training.rollouts import explanation_of, rollout_log, rollouts_entry, stated_for

_MOST_SKIPPED = 500
_FACTS = [(f.name, f.type) for f in fields(Run) if f.name not in ("metrics", "labels", "wall_time")]

if TYPE_CHECKING:
    _Facts = Any
else:
    _Facts = make_dataclass("_Facts", _FACTS, frozen=True)


@dataclass(frozen=True)
class StoredRun:
    """All of a run but its arrays."""

    row: RunRow
    facts: _Facts
    labels: tuple[str, ...]
    has_clock: bool


@dataclass(frozen=True)
class JudgedLog:
    runs: tuple[StoredRun, ...]
    notes: tuple[str, ...]
    #: The first of the skipped records, and how many there are.
    skipped: tuple[str, ...]
    count: int
    reading: Reading | None


R = TypeVar("R", RunSummary, Explanation)


class ByRun(Generic[R]):
    """A result with an entry for each run."""

    runs: tuple[R, ...]

    def __len__(self) -> int:
        return len(self.runs)

    def __iter__(self) -> Iterator[R]:
        return iter(self.runs)

    def __getitem__(self, which: int | str) -> R:
        """A run by position or by name."""
        if isinstance(which, str):
            return {run.name: run for run in self.runs}[which]
        return self.runs[which]


def judged_log(project: Project, entry: Entry) -> JudgedLog:
    def judge() -> JudgedLog:
        log = run_log(project, entry)
        skipped = tuple(map(str, log.skipped[:_MOST_SKIPPED]))
        runs = tuple(map(_judged, log.runs))
        return JudgedLog(runs, log.notes, skipped, len(log.skipped), log.reading)

    def columns() -> dict[str, bytes]:
        runs = run_log(project, entry).runs
        project.forget(("runs", None), entry)  # From now on, each column is loaded alone.
        return dict(blob for run in runs for blob in _blobs(run))

    return project.derived(entry, "runs", JudgedLog, judge, columns)


def run_log(project: Project, entry: Entry, x: str | None = None) -> RunLog:
    def read() -> RunLog:
        stated = stated_for(project, entry) if entry.format == ROLLOUTS.name else None
        if stated is not None and is_by_step(x, stated):
            log = rollout_log(project, entry).as_log(entry.name, entry.home)
            return as_stated(log, stated, entry.home)
        return project.dataset(entry).read(x)  # type: ignore[no-any-return]

    return project.remember(("runs", x), [entry], read)


def rows_of(project: Project, entry: Entry) -> list[RunRow]:
    """Its runs as they are listed, the first with what its rollouts show."""
    first, *others = judged_log(project, entry).runs
    row = first.row
    if rollouts_entry(project, entry) and (
        found := explanation_of(project, entry, _run(project, entry, first))
    ):
        row = replace(row, summary=found.added_to(row.summary), has_rollouts=True)
    return [row, *(run.row for run in others)]


def facts_of(project: Project, entry: Entry) -> list[Run]:
    """Its runs without their arrays."""
    return [run.facts for run in judged_log(project, entry).runs]


def judged_logs(project: Project) -> dict[Entry, JudgedLog]:
    found = {}
    for entry in project.entries("runs"):
        with suppress(InputError, NotReady):  # `ListRuns` reports the former.
            found[entry] = judged_log(project, entry)
    return found


def every_run(project: Project) -> list[tuple[Entry, Run]]:
    logs = judged_logs(project).items()
    return [(entry, _run(project, entry, run)) for entry, log in logs for run in log.runs]


def names_of(entry: Entry, runs: Sequence[StoredRun]) -> list[Named]:
    """In a folder, a run has the id of its main log. The first answers to those that joined it."""
    alone = {home: replace(entry, home=home, long_names=names) for home, names in entry.joined}
    homes = [run.facts.log or entry.home for run in runs]
    named: list[Named] = []
    for run, home in zip(runs, homes, strict=True):
        own = Named.of(replace(entry, home=home), run.row.name, run.facts.part)
        former = [Named.of(alone[home], part=run.facts.part)] if home in alone else []
        if not named:
            former += (Named.of(log) for other, log in alone.items() if other not in homes)
        long_names = dict.fromkeys(name for each in (own, *former) for name in each.long_names)
        ids = dict.fromkeys(id for each in (own, *former) for id in (each.id, *each.former_ids))
        former_ids = tuple(id for id in ids if id != own.id)
        named.append(replace(own, long_names=tuple(long_names), former_ids=former_ids))
    return named


def log_names(run: str) -> list[str]:
    """Those of the logs that may hold a run: "log 2" is a log before it is a part of "log"."""
    words = run.split(" ")
    return [" ".join(words[:count]) for count in range(len(words), 0, -1)]


def is_about(run: str, entry: Entry) -> bool:
    """Whether a dataset may hold the run, or its rollouts."""
    is_its_log = entry.kind == "runs" and f"{run} ".startswith(f"{entry.name} ")
    return is_its_log or entry.kind == "rollouts"


def find_run(project: Project, name: str, x: str | None = None) -> tuple[Entry, Run]:
    for entry in filter(None, (project.find("runs", log) for log in log_names(name))):
        if x is None:
            stored = (run for run in judged_log(project, entry).runs if run.row.name == name)
            runs: Iterator[Run] = (_run(project, entry, run) for run in stored)
        else:
            runs = (run for run in run_log(project, entry, x).runs if run.name == name)
        if run := next(runs, None):
            return entry, run
    raise NotFound(f"There is no run called {name!r} in this project.")


def _judged(run: Run) -> StoredRun:
    give_way()
    facts = _Facts(**{name: getattr(run, name) for name, _ in _FACTS})
    row = run_row(run, summarise(run))
    return StoredRun(row, facts, tuple(run.labels), run.wall_time is not None)


class _Later:
    """Stands for a series or a column of labels, which it loads when that is first used."""

    def __init__(self, load: Callable[[Any], Any], name: str | None) -> None:
        self._load, self._name = load, name

    @cached_property
    def _loaded(self) -> Any:
        return self._load(self._name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loaded, name)

    def __len__(self) -> int:
        return len(self._loaded)


def _run(project: Project, entry: Entry, stored: StoredRun) -> Run:
    name = stored.row.name

    def read(part: Callable[[Run], Any]) -> Any:
        runs = (part(run) for run in run_log(project, entry).runs if run.name == name)
        if (found := next(runs, None)) is None:
            raise InputError(f"{name} changed while it was being read. Try again.")
        return found

    def series(metric: str | None) -> Series:
        """The wall time, for None."""
        blob = _blob_name(name, metric)
        found = project.remember(blob, [entry], partial(_load, project, entry, blob))
        if found is not None:
            return found
        return read(lambda run: run.wall_time if metric is None else run.metrics.get(metric))  # type: ignore[no-any-return]

    def labels(column: str) -> Any:
        return read(lambda run: run.labels.get(column))

    arrays: dict[str, Any] = {
        "metrics": {metric: _Later(series, metric) for metric in stored.row.summary.metrics},
        "labels": {column: _Later(labels, column) for column in stored.labels},
        "wall_time": _Later(series, None) if stored.has_clock else None,
    }
    return Run(**vars(stored.facts), **arrays)


def _blob_name(run: str, metric: str | None) -> str:
    return f"y {digest(json.dumps([run, metric]))}"


def _blobs(run: Run) -> Iterator[tuple[str, bytes]]:
    """A series is the name of the x of each of its stretches, a line end, and then all its y.

    Most metrics have the same x, which is stored once, under its hash.
    """
    names: dict[int, str] = {}
    clock = {} if run.wall_time is None else {None: run.wall_time}
    for metric, series in (*run.metrics.items(), *clock.items()):
        parts = (series, *series.replaced)
        for part in parts:
            if id(part.x) not in names:
                x = np.asarray(part.x, "<f8").tobytes()
                names[id(part.x)] = f"x{hashlib.sha1(x, usedforsecurity=False).hexdigest()}"
                yield names[id(part.x)], x
        head = " ".join(names[id(part.x)] for part in parts).encode()
        y = (np.ascontiguousarray(part.y, "<f8").data for part in parts)
        yield _blob_name(run.name, metric), b"".join([head, b"\n", *y])


def _load(project: Project, entry: Entry, name: str) -> Series | None:
    head, _, body = (project.load_blob(entry, name) or b"").partition(b"\n")
    xs = [project.load_blob(entry, x) for x in head.decode().split()]
    if not xs or None in xs:
        return None
    x = [np.frombuffer(blob or b"", "<f8") for blob in xs]
    y = np.split(np.frombuffer(body, "<f8"), np.cumsum([len(part) for part in x[:-1]], dtype=int))
    return Series(x[0], y[0], tuple(map(Series, x[1:], y[1:])))
