"""Questions about training runs. A run's name is unique in its project, and is its key."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from db.errors import InputError
from db.ingest.posted import POSTED
from db.readers.run_tables import CheckpointTable
from db.store.views import views_among
from plots.theme import colours_of
from rl_core.compare.grouping import differing
from rl_core.compare.settings import called, matches
from rl_core.curves.breakdown import Drivers, Split, drivers, split
from rl_core.curves.checkpoints import parse_checkpoint
from rl_core.curves.lens import Lens, Overlay, RunView
from rl_core.curves.listing import (
    Listing,
    RunRow,
    by_wall_time,
    duration,
    run_frame,
    time_unit,
    urgency,
)
from rl_core.curves.run import Run
from rl_core.curves.standing import status
from rl_core.curves.summary import RunSummary, summarise
from rl_core.curves.view import view_run
from rl_core.reading import Reading
from rl_core.wording import natural
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.arena.logs import arenas as every_arena
from rlboard.kinds.arena.logs import contents, stored_settings
from rlboard.kinds.arena.questions import ArenaLeaderboard, Selection
from rlboard.kinds.base import Named, find_by_name
from rlboard.kinds.evals.checkpoints import Benchmarked
from rlboard.kinds.evals.questions import held, scores
from rlboard.kinds.training.checkpoints import Arena, Links, link
from rlboard.kinds.training.curves import STEPS, Curves, at_equal_steps, overlay_runs
from rlboard.kinds.training.logs import (
    every_run,
    find_run,
    is_about,
    judged_log,
    judged_logs,
    log_names,
    names_of,
    rows_of,
)
from rlboard.kinds.training.rollouts import of_run
from rlboard.render.redaction import hidden_names
from rlboard.render.text import inert_csv

#: The kinds of data that a run's findings rest on.
LINKED = ("runs", "rollouts", "battles", "samples", "checkpoints")


@dataclass(frozen=True)
class RatedCheckpoints(Question[Links]):
    """The runs whose checkpoints are models in an arena, and how those are rated."""

    def reads(self, entry: Entry) -> bool:
        return entry.kind in LINKED

    def answer(self, data: Project) -> Links:
        arenas: list[Arena | Benchmarked] = []
        problems = []
        given: dict[str, tuple[str, float] | None] = {}
        for entry in every_arena(data) if data.entries("runs") else ():
            with suppress(ValueError):  # The Arena page says why.
                models = data.ask(ArenaModels(entry.name))
                fit = partial(ArenaLeaderboard(Selection((entry.name,))).ranking, data)
                arenas.append(Arena(entry.name, Path(entry.home), models, fit))
        for name, each in held(data).benchmarks.items() if data.entries("runs") else ():
            if not data.entries("checkpoints") and not any(map(parse_checkpoint, each.models)):
                continue
            arenas.append(Benchmarked.of(each, partial(scores, data, name)))
        # Where two tables disagree, the one changed last stands.
        for entry in sorted(data.entries("checkpoints"), key=lambda entry: entry.modified):
            try:
                table = _table(data, entry)
            except InputError as error:
                problems.append(str(error))
            else:
                saved_by_page = entry.home.startswith(POSTED)
                given |= _following_renames(data, table) if saved_by_page else table.models
                problems += map(str, table.skipped)
        runs = every_run(data) if arenas else []
        links = link([(run, Path(entry.home)) for entry, run in runs], arenas, given)
        return replace(links, notes=(*problems, *links.notes))


@dataclass(frozen=True)
class ArenaModels(Question[tuple[str, ...]]):
    """The names of an arena's models, without fitting them."""

    kind = "battles"

    arena: str

    def reads(self, entry: Entry) -> bool:
        return (entry.kind, entry.name) == ("battles", self.arena)

    def answer(self, data: Project) -> tuple[str, ...]:
        hidden = hidden_names(stored_settings(data, [self.arena]).models)
        return tuple(sorted(set(contents(data, self.arena).models) - hidden))


def run_names(data: Project, entry: Entry) -> list[Named]:
    try:
        runs = judged_log(data, entry).runs
    except InputError:
        return []
    return names_of(entry, runs)


def _following_renames(
    data: Project, table: CheckpointTable
) -> dict[str, tuple[str, float] | None]:
    """The Training page saves a run's checkpoints under the name that it had then."""
    entries = sorted(data.entries("runs"), key=lambda entry: entry.arrival)
    runs = [run for entry in entries for run in run_names(data, entry)]
    names = {place[0] for place in table.models.values() if place}
    now = {name: run.name if (run := find_by_name(runs, name)) else name for name in names}
    return {model: place and (now[place[0]], place[1]) for model, place in table.models.items()}


def _table(data: Project, entry: Entry) -> CheckpointTable:
    table: CheckpointTable = data.remember("table", [entry], lambda: data.dataset(entry).read())
    return table


R = TypeVar("R")

WALL_TIME = "Wall time"


def with_checkpoints(row: RunRow, links: Links) -> RunRow:
    summary = links.added_to(row.summary)
    return row if summary is row.summary else replace(row, summary=summary)


def _noted_rows(data: Project, entry: Entry) -> list[RunRow]:
    rows, notes = rows_of(data, entry), data.history().notes
    for index, named in enumerate(run_names(data, entry) if notes else ()):
        if own := [notes[id] for id in (named.id, *named.former_ids) if id in notes]:
            tags = dict.fromkeys(tag for note in own for tag in note.tags)
            text = "\n\n".join(dict.fromkeys(note.text for note in own if note.text))
            rows[index] = replace(rows[index], tags=tuple(tags), note=text)
    return rows


@dataclass(frozen=True)
class ListRuns(Question[Listing]):
    """The runs that match every filter given. One of several `tags`, or values, is enough."""

    kind, reads_history = "runs", True

    words: str = ""
    verdicts: tuple[str, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()
    tags: tuple[str, ...] = ()

    def reads(self, entry: Entry) -> bool:
        return entry.kind in LINKED

    def answer(self, data: Project) -> Listing:
        rows: list[RunRow] = []
        failures, links = [], data.ask(RatedCheckpoints())
        for entry in data.entries("runs"):
            try:
                rows += (with_checkpoints(row, links) for row in _noted_rows(data, entry))
            except InputError as error:
                failures.append(str(error))
        rows = list(filter(self._matches, rows))
        settings = {
            key: tuple(sorted({row.config[key] for row in rows if key in row.config}))
            for key in differing([row.config for row in rows])
        }
        rows.sort(key=lambda row: (urgency(row), natural(row.name)))
        return Listing(tuple(rows), settings, tuple(failures))

    def _matches(self, row: RunRow) -> bool:
        text = " ".join((row.name, row.note, *row.tags, status(row.summary))).casefold()
        return bool(
            all(word in text or _has_setting(row, word) for word in self.words.casefold().split())
            and (not self.tags or {*row.tags} & {*self.tags})
            and (not self.verdicts or {row.summary.verdict, row.summary.outcome} & {*self.verdicts})
            and all((key, row.config.get(key)) in self.settings for key, _ in self.settings)
        )


def _has_setting(row: RunRow, word: str) -> bool:
    """For a word such as `lr=1e-3`, whose key and value are read as `compare --where` does."""
    key, _, wanted = word.partition("=")
    names = called(row.config, key) if wanted else []
    return any(matches(row.config[name].casefold(), [wanted]) for name in names)


@dataclass(frozen=True)
class RunColours(Question[dict[str, str]]):
    """Each run's colour on every chart. They go by arrival, so a new log changes none."""

    kind = "runs"

    def answer(self, data: Project) -> dict[str, str]:
        logs = sorted(judged_logs(data).items(), key=lambda found: found[0].arrival)
        return colours_of([run.row.name for _, log in logs for run in log.runs])


@dataclass(frozen=True)
class ColoursSoFar(RunColours):
    """`RunColours` from each log's last reading, so that no run is judged just for its name."""

    waits = False


@dataclass(frozen=True)
class SavedViews(Question[dict[str, str]]):
    """By name, the query of each view of the Training page that was saved."""

    kind, reads_history = "runs", True

    def answer(self, data: Project) -> dict[str, str]:
        return views_among(data.history().notes)


@dataclass(frozen=True)
class RunSummaries(Question[Curves]):
    """What `rlboard curve` gives for every run, with those that need attention first."""

    kind = "runs"

    def reads(self, entry: Entry) -> bool:
        return entry.kind in LINKED

    def answer(self, data: Project) -> Curves:
        listing, links = data.ask(ListRuns()), data.ask(RatedCheckpoints())
        summaries = tuple(row.summary for row in listing.rows)
        readings = data.ask(RunReadings())
        return Curves(summaries, listing.failures, links.rated, links.notes, readings)


@dataclass(frozen=True)
class RunReadings(Question[tuple[Reading, ...]]):
    """How the logs of some runs, or of all, were read. Or else how their `rollouts` were."""

    kind = "runs"

    runs: tuple[str, ...] | None = None
    rollouts: bool = False

    def reads(self, entry: Entry) -> bool:
        return entry.kind in ("runs", "rollouts")

    def answer(self, data: Project) -> tuple[Reading, ...]:
        if self.runs is None:
            runs = every_run(data)
        else:
            runs = [find_run(data, name) for name in self.runs]
        if self.rollouts:
            return tuple(of_run(data, entry, run).reading for entry, run in runs)
        logs = (judged_log(data, entry) for entry in dict(runs))
        return tuple(log.reading for log in logs if log.reading)


@dataclass(frozen=True)
class RunHomes(Question[dict[str, str]]):
    """By the name of each run, the file or folder that identifies its log."""

    kind = "runs"

    def answer(self, data: Project) -> dict[str, str]:
        logs = judged_logs(data).items()
        return {run.row.name: entry.home for entry, log in logs for run in log.runs}


@dataclass(frozen=True)
class _AboutRun(Question[R]):
    """`x` is a column or `WALL_TIME`, and `x_range` is the stretch that gets the most detail."""

    kind = "runs"

    run: str
    metric: str | None = None
    x: str | None = None
    window: int | None = None
    x_range: tuple[float, float] | None = None

    @property
    def lens(self) -> Lens:
        return Lens(self.window, self.x_range)

    def reads(self, entry: Entry) -> bool:
        return is_about(self.run, entry)

    def find(self, data: Project) -> tuple[Run, RunSummary]:
        column = None if self.x == WALL_TIME else self.x
        entry, run = find_run(data, self.run, column)
        if self.metric is None and column is None:
            summary = next(row.summary for row in rows_of(data, entry) if row.name == run.name)
        else:
            key = ("run summary", run.name, self.metric, column)
            summary = data.remember(key, [entry], lambda: summarise(run, self.metric))
        if self.x == WALL_TIME:
            return by_wall_time(run, summary, time_unit(duration(run) or 0))
        return run, summary


@dataclass(frozen=True)
class RunChart(_AboutRun[RunView]):
    """One run's curve and panels."""

    def answer(self, data: Project) -> RunView:
        return view_run(*self.find(data), self.lens)


@dataclass(frozen=True)
class SplitRun(_AboutRun[Split]):
    """A run's reward for each value of a column."""

    column: str = ""

    def answer(self, data: Project) -> Split:
        run, summary = self.find(data)
        if self.column not in run.labels:
            raise InputError(f"{run.name} has no column {self.column!r} to split by.")
        return split(run, summary.metric, self.column, self.lens)


@dataclass(frozen=True)
class RewardDrivers(_AboutRun[Drivers | None]):
    """The parts of a run's reward that drove its change."""

    def answer(self, data: Project) -> Drivers | None:
        return drivers(self.find(data)[0], self.x_range)


@dataclass(frozen=True)
class RunAsCsv(_AboutRun[str]):
    """Every point of every metric, unsmoothed, and the text columns, with a row for each record."""

    kept = False

    def answer(self, data: Project) -> str:
        column = None if self.x == WALL_TIME else self.x
        entry, _ = find_run(data, self.run, column)
        log = replace(data.dataset(entry), whole_records=True).read(column)
        run = next((run for run in log.runs if run.name == self.run), None)
        if run is None:
            raise InputError(f"{self.run} changed while it was being read. Try again.")
        if self.x == WALL_TIME:
            run, _ = by_wall_time(run, self.find(data)[1], time_unit(duration(run) or 0))
        return inert_csv(run_frame(run)).decode()


@dataclass(frozen=True)
class OverlayRuns(Question[Overlay]):
    """Several runs' curves, for one chart: each run's own reward, unless a `metric` is named.

    Stable-Baselines3 monitors are drawn by environment steps.
    """

    kind = "runs"

    runs: tuple[str, ...]
    metric: str | None = None
    wall_time: bool = False
    window: int | None = None
    x_range: tuple[float, float] | None = None

    def reads(self, entry: Entry) -> bool:
        return entry.kind == "runs" and entry.name in self._logs

    @cached_property
    def _logs(self) -> set[str]:
        return {log for run in self.runs for log in log_names(run)}

    def answer(self, data: Project) -> Overlay:
        found = [RunChart(name).find(data) for name in self.runs]
        found = [pair for pair in found if (self.metric or pair[0].metric) in pair[0].metrics]
        if self.wall_time:
            found = [(_only(run, self.metric or run.metric), summary) for run, summary in found]
            unit = time_unit(max((duration(run) or 0 for run, _ in found), default=0))
            found = [by_wall_time(*pair, unit) for pair in found if duration(pair[0])]
        runs = [run for run, _ in found]
        if self.metric != STEPS:
            runs = at_equal_steps(runs, lambda run: find_run(data, run.name, STEPS)[1])
        drawn = {run.name for run in runs}
        lacking = tuple(name for name in self.runs if name not in drawn)
        return replace(overlay_runs(runs, self.metric, self.window, self.x_range), lacking=lacking)


def _only(run: Run, metric: str) -> Run:
    """So that its other columns are not loaded."""
    return replace(run, metrics={metric: run.metrics[metric]}, labels={})
