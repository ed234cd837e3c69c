"""Evaluation results, as a kind."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from db.errors import InputError
from db.readers.samples.benchmarks import gather
from db.readers.samples.grid import scores_of
from db.readers.samples.results import ResultLog
from rl_core.finding import Finding
from rl_core.samples.history import open_regressions, regression
from rl_core.samples.judging import judge, trouble
from rl_core.samples.scores import Benchmark
from rl_core.wording import counted
from rlboard.engine.cache import NotReady
from rlboard.engine.project import Entry, Project
from rlboard.kinds.base import Described, Kind, Named, Remarks, Reporting, key_of
from rlboard.kinds.evals import section
from rlboard.kinds.evals.questions import (
    DifferenceBy,
    ScoreBenchmark,
    ScoreEveryBenchmark,
    held,
    result_log,
)
from rlboard.render.section import Chapter, Notes, Section

MOST_OPEN, MOST_SLICES = 4, 30


def _describe(project: Project) -> Iterator[Described | None]:
    try:
        found = held(project)
    except NotReady:
        yield None
        return
    for name in found.benchmarks:
        entry = replace(max(found.sources(name), key=lambda e: e.modified), kind="samples")
        # A benchmark that is named after its file had another name before the file moved.
        former = [Path(long).name for long in entry.long_names if name == Path(entry.home).stem]
        ids = [key_of("samples", each)[:12] for each in dict.fromkeys([name, *former])]
        named = Named(name, ids[0], former_ids=tuple(ids[1:]))
        try:
            result = project.ask(ScoreBenchmark(name))
        except NotReady:
            yield None
        except ValueError as error:
            yield replace(Described.unreadable(entry, error), named=named)
        else:
            advice = "Run those samples again, since they can move the score either way."
            findings = [
                (Finding("failed_samples", trouble(model), advice=advice), {"about": model.name})
                for model in result.models
                if model.is_troubled
            ]
            findings += (
                (regression(result, c), {"about": c.model, "tab": "History", "version": c.model})
                for c in open_regressions(result)
            )
            size = sum(model.samples for model in result.models)
            yield Described(entry, named, result.headline, size, findings)


def _remarks(project: Project, entry: Entry) -> Remarks:
    log = result_log(project, entry)
    return Remarks(log.notes, log.skipped, reading=log.reading)


def _preview(log: ResultLog) -> str:
    first, *others = gather(log.results, [])
    more = f" It has {counted(len(others), 'more benchmark')}." if others else ""
    scores = scores_of(first)
    try:
        return judge(scores, first.cluster).headline + more
    except ValueError as error:  # The column that was chosen cannot make clusters.
        raise InputError(str(error)) from None


def _chapter(project: Project, report: Reporting) -> Chapter | None:
    found, board = held(project), project.ask(ScoreEveryBenchmark())
    report.left_out += (*map(str, found.failures.values()), *board.failures)
    report.sources += [e for e in dict.fromkeys(found.entries.values()) if e.kind == "samples"]
    is_many = len(board.benchmarks) > MOST_OPEN
    sections = [replace(_section(project, each), folded=is_many) for each in board.benchmarks]
    notes = Notes.of(found.notes, "Reading evals")
    if len(sections) < 2:
        return Chapter.of("Evals", sections, section.METHOD, notes)
    across = section.baseline_section(board)
    return Chapter("Evals", (across.headline,), (across, *sections), section.METHOD, notes)


def _section(project: Project, benchmark: Benchmark) -> Section:
    """With the difference by the first category, and the cost."""
    more = [section.cost_section(benchmark, a) for a in section.amounts_of(benchmark)[:1]]
    pair = benchmark.main_pair
    if pair and pair.items and benchmark.columns:
        by = benchmark.columns[0]
        found = project.ask(
            DifferenceBy(benchmark.name, pair.a, pair.b, by, cluster=benchmark.cluster)
        )
        if len(found) <= MOST_SLICES:
            more.insert(0, section.slices_section(benchmark, pair.a, pair.b, by, found))
    blocks = (b for s in more for b in s.as_blocks())
    return section.benchmark_section(benchmark, may_quote=False).followed_by(*blocks)


KIND = Kind(
    pages=("evals",),
    formats=("samples",),
    how=(
        "This project has no evaluation results. Logs of Inspect, lm-evaluation-harness or "
        "promptfoo will do, as will any table with a `model`, an `item` and a `score`.",
        "rlboard logs/",
    ),
    selector="benchmark",
    describe=_describe,
    remarks=_remarks,
    preview=_preview,
    chapter=_chapter,
)
