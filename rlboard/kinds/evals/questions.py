"""Questions about a project's evaluation results."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from db.errors import Failure, InputError, NotFound, all_failed
from db.ingest.editing import model_names
from db.readers.agents import TRAJECTORY_FILES
from db.readers.dataset import is_upload
from db.readers.samples.benchmarks import Gathered, gather
from db.readers.samples.grid import scores_of
from db.readers.samples.results import ResultLog, Results
from db.readers.samples.tools import ALPACA_EVAL
from rl_core.reading import Reading
from rl_core.samples.evidence import Flips, Slice, Suspects, flips, slices, suspects
from rl_core.samples.scores import Benchmark, Scores, short_id
from rl_core.transcripts.transcript import Transcript
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.evals.scoring import Read, judged, remarks, scoreboard
from rlboard.kinds.evals.section import Scoreboard
from rlboard.kinds.evals.transcripts import transcripts_of

R = TypeVar("R")

MOST_TRIES = 20


def holds_results(entry: Entry) -> bool:
    """Whether a dataset holds evaluation results.

    AlpacaEval's annotations are battles too, and the store knows them as those.
    """
    name = entry.home.rpartition("/")[2]
    is_alpaca = entry.kind == "battles" and "annotation" in name and ".json" in name
    return entry.kind == "samples" or is_alpaca


def result_entries(data: Project) -> list[Entry]:
    return [*data.entries("samples"), *filter(holds_results, data.entries("battles"))]


def result_log(data: Project, entry: Entry) -> ResultLog:
    def read() -> ResultLog:
        dataset = data.dataset(entry)
        format = dataset.format if entry.kind == "samples" else ALPACA_EVAL
        is_ours = format is dataset.format or format.matches(dataset.tables[0])
        return replace(dataset, format=format).read() if is_ours else ResultLog()

    return data.remember("results", [entry], read)


@dataclass(frozen=True, eq=False)
class Held:
    benchmarks: dict[str, Gathered]
    #: The dataset of each part of a benchmark.
    entries: dict[Results, Entry]
    notes: list[str]
    failures: dict[Entry, InputError]

    def sources(self, benchmark: str) -> list[Entry]:
        return list(dict.fromkeys(self.entries[part] for part in self.named(benchmark).parts))

    def named(self, benchmark: str) -> Gathered:
        if benchmark not in self.benchmarks:
            raise NotFound(f"There is no benchmark called {benchmark!r} in this project.")
        return self.benchmarks[benchmark]


def held(data: Project) -> Held:
    def read() -> Held:
        found = Held({}, {}, [], {})
        aliases = model_names(data.files())
        for entry in entries:
            try:
                log = result_log(data, entry)
            except InputError as error:
                found.failures[entry] = error
            else:
                upload = entry.name if is_upload(Path(entry.home)) else ""
                for part in log.results:
                    alias = aliases.get((entry.home, part.model), "")
                    found.entries[replace(part, upload=upload, alias=alias)] = entry
                found.notes.extend((*remarks(log), *log.left_out))
        found.benchmarks.update({g.name: g for g in gather(list(found.entries), found.notes)})
        return found

    entries = result_entries(data)
    return data.remember("benchmarks", entries, read) if entries else read()


def scores(data: Project, benchmark: str, metric: str | None = None) -> Scores:
    found = held(data)
    gathered = found.named(benchmark)
    key = ("scores", benchmark, metric, *gathered.models)

    def compute() -> Scores:
        growing = {part.path for part in gathered.parts if data.is_growing(found.entries[part])}
        return scores_of(gathered, metric, growing=growing)

    return data.remember(key, found.sources(benchmark), compute)


def score_project(
    data: Project, baseline: str | None, allow_partial: bool, history: bool
) -> Scoreboard:
    """As `score_files`, for files that are being followed."""
    found = held(data)
    failures = [*data.failures]
    failures += (data.dataset(entry).failure(error) for entry, error in found.failures.items())
    if not found.benchmarks:
        raise all_failed(failures, "No results were found.")
    logs = [result_log(data, entry) for entry in dict.fromkeys(found.entries.values())]
    failures += (Failure.of(why) for log in logs for why in log.left_out)
    read = Read(
        benchmarks=list(found.benchmarks.values()),
        notes=[note for note in found.notes if note not in failures],
        failures=failures,
        readings=tuple(log.reading for log in logs if log.reading),
        source_of=lambda part: (data, found.entries[part]),
    )
    return scoreboard(read, lambda of: scores(data, of.name), baseline, allow_partial, history)


class _OfResults(Question[R]):
    kind = "samples"

    def reads(self, entry: Entry) -> bool:
        """Whether the answer depends on a dataset.

        The transcripts of a Harbor job are in files of their own.
        """
        return holds_results(entry) or entry.format == TRAJECTORY_FILES.name


@dataclass(frozen=True)
class Listed:
    #: The models of each benchmark.
    benchmarks: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]
    failures: tuple[str, ...]


@dataclass(frozen=True)
class ListBenchmarks(_OfResults[Listed]):
    """The project's benchmarks, and what was assumed or skipped in reading them."""

    def answer(self, data: Project) -> Listed:
        found = held(data)
        models = {name: tuple(each.models) for name, each in found.benchmarks.items()}
        return Listed(models, tuple(found.notes), tuple(map(str, found.failures.values())))


@dataclass(frozen=True)
class ModelOrigins(_OfResults[dict[str, list[tuple[str, str]]]]):
    """For each model, the home of each source that has it, and what that source calls it."""

    def answer(self, data: Project) -> dict[str, list[tuple[str, str]]]:
        found = held(data)
        origins: dict[str, list[tuple[str, str]]] = {}
        for benchmark in found.benchmarks.values():
            for model, parts in benchmark.models.items():
                own = ((found.entries[part].home, part.model) for part in parts)
                origins.setdefault(model, []).extend(own)
        return origins


@dataclass(frozen=True)
class Sources:
    homes: tuple[str, ...]
    readings: tuple[Reading, ...]


@dataclass(frozen=True)
class SourcesOf(_OfResults[Sources]):
    """The files of one benchmark, and how they were read."""

    benchmark: str

    def answer(self, data: Project) -> Sources:
        entries = held(data).sources(self.benchmark)
        readings = filter(None, (result_log(data, entry).reading for entry in entries))
        return Sources(tuple(entry.home for entry in entries), tuple(readings))


@dataclass(frozen=True)
class ScoreBenchmark(_OfResults[Benchmark]):
    """What `rlboard score` gives for one benchmark."""

    benchmark: str
    metric: str | None = None
    cluster: str | None = None
    baseline: str | None = None
    history: bool = False

    def answer(self, data: Project) -> Benchmark:
        found, of = held(data), scores(data, self.benchmark, self.metric)
        return judged(
            found.named(self.benchmark),
            of,
            lambda part: (data, found.entries[part]),
            self.cluster,
            self.baseline,
            self.history,
        )


@dataclass(frozen=True)
class ScoreEveryBenchmark(_OfResults[Scoreboard]):
    """What `rlboard score` gives for the whole project."""

    baseline: str | None = None

    def answer(self, data: Project) -> Scoreboard:
        benchmarks, failures = [], []
        for name in held(data).benchmarks:
            try:
                benchmarks.append((scores(data, name), data.ask(ScoreBenchmark(name))))
            except InputError as error:
                failures.append(str(error))
        return Scoreboard.compared(benchmarks, self.baseline, (), failures)


@dataclass(frozen=True)
class FlippedItems(_OfResults[Flips]):
    """The items on which one of two models did better than the other."""

    benchmark: str
    first: str
    second: str
    metric: str | None = None

    def answer(self, data: Project) -> Flips:
        return flips(scores(data, self.benchmark, self.metric), self.first, self.second)


@dataclass(frozen=True)
class DifferenceBy(_OfResults[tuple[Slice, ...]]):
    """Two models' difference on a benchmark, for each value of a column."""

    benchmark: str
    first: str
    second: str
    by: str
    metric: str | None = None
    cluster: str | None = None

    def answer(self, data: Project) -> tuple[Slice, ...]:
        of = scores(data, self.benchmark, self.metric)
        return slices(of, self.first, self.second, self.by, self.cluster)


@dataclass(frozen=True)
class SuspectItems(_OfResults[Suspects]):
    """The items that nobody or everybody solves, or on which weak models beat strong ones."""

    benchmark: str
    metric: str | None = None

    def answer(self, data: Project) -> Suspects:
        return suspects(scores(data, self.benchmark, self.metric))


@dataclass(frozen=True)
class ItemTranscripts(_OfResults[tuple[Transcript, ...]]):
    """One model's first tries at one item. Only their rows' text is fetched."""

    benchmark: str
    first: str
    item: str
    metric: str | None = None

    def answer(self, data: Project) -> tuple[Transcript, ...]:
        found, tries = held(data), list[Transcript]()
        for part in found.named(self.benchmark).models.get(self.first, ()):
            codes = [i for i, id in enumerate(part.ids.to_pylist()) if short_id(id) == self.item]
            rows = part.rows[np.isin(part.item[part.rows], codes)][: MOST_TRIES - len(tries)]
            metric = scores(data, self.benchmark, self.metric).metric
            tries += transcripts_of(data, found.entries[part], part, rows, metric)
        return tuple(tries)
