"""Is the new model better on my benchmark? The answer for files or a data frame."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple, Unpack

from db.decoding.conventions import UNSTATED, Conventions, HowToRead, conventions_of
from db.decoding.disk import being_written
from db.errors import Failure, InputError, all_failed
from db.readers.files import find_files
from db.readers.samples.benchmarks import Gathered, gather
from db.readers.samples.grid import scores_of
from db.readers.samples.harbor import HARBOR
from db.readers.samples.results import ResultLog, Results
from db.readers.samples.tables import SAMPLE_TABLE
from rl_core.reading import Reading
from rl_core.samples.judging import judge
from rl_core.samples.scores import Benchmark, Scores
from rl_core.wording import capped, listed
from rlboard.engine.project import Entry, Logs, Project, open_data, paths_of
from rlboard.kinds.evals.section import Scoreboard
from rlboard.kinds.evals.transcripts import SourceOf, actions_of_failures

if TYPE_CHECKING:
    from pathlib import Path

_MOST_SKIPPED = 10


def score(
    frame_or_path: Logs,
    *,
    model: str | None = None,
    item: str | None = None,
    score: str | None = None,
    cluster: str | None = None,
    baseline: str | None = None,
    allow_partial: bool = False,
    history: bool = False,
    **how: Unpack[HowToRead],
) -> Scoreboard:
    """Say which model is better on each benchmark, from the models' results on each item.

    The result has a `headline`, `to_frame()` for the scores, `pairs_frame()` for the difference
    between each pair of models, `plot()`, `to_markdown()` and `to_latex()`.

    `model`, `item` and `score` name those columns, if rlboard does not find them itself. `cluster`
    names a column that marks related items, such as questions on one passage. `baseline` is the
    model to beat. `better` is "higher" or "lower". `allow_partial` says that a model with only
    some of the items has finished. `history` says that the models are versions of one, whatever
    they are called. Raises `ValueError` if no results can be read.

    `columns`, `means`, `records`, `encoding`, `decimal`, `sheet` and `day_first` say how the files
    are read, as the command's flags do.
    """
    conventions = conventions_of("evals", how)
    stated = conventions.with_columns(model=model, item=item, score=score, cluster=cluster)
    return score_files(frame_or_path, stated, baseline, allow_partial, history=history)


def score_files(
    logs: Logs,
    conventions: Conventions = UNSTATED,
    baseline: str | None = None,
    allow_partial: bool = False,
    began: float | None = None,
    history: bool = False,
) -> Scoreboard:
    """Score the results in some files.

    A file that has changed since the time `began`, by default now, is still being written.
    """
    began = began or time.time()
    read = read_benchmarks(logs, conventions)
    growing = being_written({part.path for each in read.benchmarks for part in each.parts}, began)
    scores = partial(scores_of, metric=None, growing=growing)
    return scoreboard(read, scores, baseline, allow_partial, history)


def scoreboard(
    read: "Read",
    scores: Callable[[Gathered], Scores],
    baseline: str | None,
    allow_partial: bool,
    history: bool,
) -> Scoreboard:
    if baseline is not None:
        baseline = model_called(baseline, {m for each in read.benchmarks for m in each.models})
    benchmarks = []
    for each in read.benchmarks:
        own = replace(scores(each), is_subset_meant=allow_partial)
        benchmarks.append((own, judged(each, own, read.source_of, None, baseline, history)))
    board = Scoreboard.compared(benchmarks, baseline, read.notes, read.failures)
    return replace(board, readings=read.readings)


def judged(
    of: Gathered,
    scores: Scores,
    source_of: SourceOf,
    cluster: str | None,
    baseline: str | None,
    history: bool,
) -> Benchmark:
    result = judge(scores, cluster or of.cluster, baseline, history)
    by_main = (part for part in of.parts if next(iter(part.scores)) == scores.metric)
    rival = next((part.rival for part in by_main if part.rival), "")
    return replace(
        result,
        headline=f"{result.headline} {rival}".rstrip(),
        metrics=tuple(of.metrics),
        notes=(*result.notes, *of.notes),
        failing_actions=actions_of_failures(of, scores, source_of),
    )


def model_called(name: str, models: set[str]) -> str:
    """The model that a name means. `old` is `mockllm/old`, but `gpt-4` is never `gpt-4o`."""
    key = name.casefold()
    alike = (m for m in models if m.casefold() == key or m.casefold().endswith(f"/{key}"))
    fitting = [name] if name in models else list(alike)
    if len(fitting) != 1:
        known = listed(sorted(fitting or models), 12)
        raise InputError(
            f"The baseline {name!r} is not the name of a single model. Choose from {known}."
        )
    return fitting[0]


class Read(NamedTuple):
    benchmarks: list[Gathered]
    #: What was assumed or skipped, and why each file that is left out is.
    notes: list[str]
    failures: list[str]
    readings: tuple[Reading, ...]
    source_of: SourceOf


def read_benchmarks(logs: Logs, conventions: Conventions) -> Read:
    failures: list[str] = []
    sources: dict[Results, tuple[Project, Entry]] = {}

    @cache
    def with_trajectories(job: Entry) -> Project:
        return open_data(job.home, "agent")

    def source_of(part: Results) -> tuple[Project, Entry]:
        project, entry = sources[part]
        return (with_trajectories(entry) if entry.format == HARBOR.name else project), entry

    if hasattr(logs, "columns"):
        read = _read(logs, conventions, failures, sources)
    else:
        paths: list[Path] = paths_of(logs)
        folders = [path for path in paths if path.is_dir()]
        read = _read(folders, conventions, failures, sources)
        if folders and not read:
            from rlboard.kinds.evals.of_rollouts import held_out_results  # It imports pandas.

            held_out = held_out_results(folders, conventions)
            if held_out is not None:
                failures = []
                read = _read(held_out, conventions, failures, sources)
        # Tables that each show too little are still results if they score the same items.
        if folders and not read:
            refused: list[str] = []
            files = [file for own in find_files(folders).values() for file in own]
            tried = _read(files, conventions, refused, sources)
            gathered = gather([part for log in tried for part in log.results], [])
            if any(len({part.path for part in each.parts}) > 1 for each in gathered):
                read, failures = tried, refused
        read += _read(
            [path for path in paths if path not in folders], conventions, failures, sources
        )
    results = [part for log in read for part in log.results]
    if not results:
        raise all_failed(failures, "No results were given.")
    notes = [note for log in read for note in remarks(log)]
    readings = tuple(log.reading for log in read if log.reading)
    return Read(gather(results, notes), notes, failures, readings, source_of)


def _read(
    source: Logs,
    conventions: Conventions,
    failures: list[str],
    sources: dict[Results, tuple[Project, Entry]],
) -> list[ResultLog]:
    """Read each log of results. `failures` and `sources` gain those of these logs."""
    project = open_data(source, "samples", force=SAMPLE_TABLE, conventions=conventions)
    failures += project.failures
    logs = []
    for entry in project.entries("samples"):
        dataset = project.dataset(entry)
        try:
            log: ResultLog = dataset.read()
        except InputError as error:
            failures.append(dataset.failure(error))
        else:
            logs.append(log)
            sources.update(dict.fromkeys(log.results, (project, entry)))
            failures += map(Failure.of, log.left_out)
    return logs


def remarks(log: ResultLog) -> Iterable[str]:
    return (*log.notes, *capped(log.skipped, _MOST_SKIPPED))
