"""Which setting matters, and which trial should be kept? For files, a data frame or a project."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from db.decoding.conventions import Conventions, HowToRead, conventions_of
from db.decoding.table import Table as FileTable
from db.errors import Failure, InputError, all_failed
from db.readers.runs.stated import last_stated
from db.readers.trials import read_trials
from plots.sweeps import parallel_coordinates, result_against
from plots.theme import PlotlyFigure
from rl_core.curves.run import Run
from rl_core.reading import Reading, Refusal
from rl_core.sweeps.judging import judge_sweep
from rl_core.sweeps.result import Sweep
from rl_core.sweeps.trials import FEWEST_TRIALS, Study, joined, study_of_runs
from rl_core.wording import listed
from rlboard.engine.project import Entry, Logs, Project, Question, open_data, open_table, paths_of
from rlboard.kinds.training.logs import every_run, judged_log, run_log
from rlboard.render.section import Block, Chart, Notes, Section, Table, Text
from rlboard.render.shown import Shown

MOST_CHARTED = 9
#: What Optuna's own results are called.
_VALUES = ("value", "values_0", "values_1", "values_2", "values_3")


@dataclass(frozen=True, eq=False, repr=False)
class ShownSweep(Shown, Sweep):
    """What `rlboard.sweep` returns."""

    def plot(self, setting: str | None = None) -> PlotlyFigure:
        """The result against one setting, or all settings as parallel coordinates."""
        settings = {own.name: own for own in self.settings}
        if setting is not None and setting not in settings:
            raise ValueError(
                f"No setting is called {setting!r}. They are {listed([*settings], 20)}."
            )
        return result_against(self, settings[setting]) if setting else parallel_coordinates(self)

    def section(self) -> Section:
        return sweep_section(self)

    def __repr__(self) -> str:
        return f"<Sweep: {self.headline}>"


def sweep(
    frame_or_path: Logs,
    metric: str | None = None,
    *,
    study: str | None = None,
    settings: Sequence[str] = (),
    **how: Unpack[HowToRead],
) -> ShownSweep:
    """Say which settings of a sweep matter, and which trial to keep.

    Give it the runs, Optuna's database, or a table with a row for each trial. The result has a
    `headline`, `trials`, `settings`, `to_frame()` and `plot()`. `metric` defaults to the
    evaluation, or else the training reward. `study` names one of several in Optuna's database.
    `settings` names all the settings, for a table in which other columns were measured.
    """
    conventions = conventions_of("runs", how).with_columns(metric=metric)
    return ShownSweep.showing(sweep_logs(frame_or_path, conventions, study, settings))


def sweep_logs(
    logs: Logs, conventions: Conventions, study: str | None, settings: Sequence[str]
) -> Sweep:
    stated = conventions.corrections
    metric = last_stated(stated, "metric")
    # A trial that died before it logged the metric still counts.
    others = tuple(pair for pair in stated.columns if pair[0] != "metric")
    conventions = conventions.stating(replace(stated, columns=others))
    source = logs if isinstance(logs, pd.DataFrame) else paths_of(logs)
    project = open_data(source, "runs", conventions=conventions)
    failures, runs, readings = project.failures, list[Run](), []
    for entry in project.entries("runs"):
        try:
            log = run_log(project, entry)
        except InputError as error:
            failures.append(project.dataset(entry).failure(error))
        else:
            runs += log.runs
            readings.append(project.dataset(entry).reading_of(log))
    databases = [f for f in failures if isinstance(f, Failure) and f.command == "sweep"]
    notes = [failure for failure in failures if failure not in databases]
    tables = [_table(failure.sources[0], conventions) for failure in databases]
    if not tables and _is_one_table(source, runs):
        tables, runs, notes = [_table(source, conventions)], [], []
    if not tables and not runs:
        raise all_failed(failures, "No file was given.")
    of_table = metric if metric in _VALUES[1:] or (not runs and metric != "value") else None
    studies = [each for table in tables for each in read_trials(table, of_table).studies]
    settings = [settings] if isinstance(settings, str) else settings
    found = _choose(runs, readings, studies, metric, study).on_one_task(settings)
    if settings:
        found = found.with_only(settings)
    return judge_sweep(replace(found, notes=(*found.notes, *notes)))


def _is_one_table(source: pd.DataFrame | list[Path], runs: Sequence[Run]) -> bool:
    """Whether a lone table holds no runs to speak of, and so may have a row for each trial."""
    is_alone = isinstance(source, pd.DataFrame) or (len(source) == 1 and source[0].is_file())
    curves = [run for run in runs if len(run.metrics[run.reward]) > 1 and not run.doubt]
    return is_alone and len(curves) < FEWEST_TRIALS


def _table(source: pd.DataFrame | list[Path] | Path, conventions: Conventions) -> FileTable:
    one = source[0] if isinstance(source, list) else source
    return open_table(one, "frame", conventions).under(conventions)


def _choose(
    runs: Sequence[Run],
    readings: Sequence[Reading],
    studies: Sequence[Study],
    metric: str | None,
    study: str | None,
    growing: Sequence[str] = (),
) -> Study:
    """The runs, with what Optuna knows of them. If they are too few, Optuna's own results."""
    names = [each.name for each in studies]
    if study is not None and study not in names:
        raise Refusal(
            f"There is no study called {study!r}. There are: {listed(names, 20) or 'none'}."
        )
    studies = [each for each in studies if study in (None, each.name)]
    is_logged = any(metric in run.metrics for run in runs)
    if not studies or (len(runs) >= FEWEST_TRIALS and (is_logged or metric not in _VALUES)):
        found = joined(study_of_runs(runs, metric, growing), studies)
        used = {trial.name for trial in found.trials}
        own = [r for r in readings if r.name in used] or readings
        read = (replace(r, columns=r.columns | {"metric": found.metric}) for r in own)
        return found if found.readings else replace(found, readings=tuple(read))
    if len(studies) == 1:
        return studies[0]
    note = f"This is the latest study, {studies[-1].name}. The others are {listed(names[:-1], 8)}."
    return replace(studies[-1], notes=(note, *studies[-1].notes))


@dataclass(frozen=True)
class StudyNames(Question[tuple[str, ...]]):
    """The studies in the project's Optuna databases."""

    kind = "trials"

    def answer(self, data: Project) -> tuple[str, ...]:
        return tuple(dict.fromkeys(study.name for study in _studies(data)))


@dataclass(frozen=True)
class JudgeSweep(Question[Sweep]):
    """What `rlboard sweep` gives for these `runs` of a project, or for all of them."""

    kind = "runs"

    runs: tuple[str, ...] | None = None
    metric: str | None = None
    study: str | None = None

    def reads(self, entry: Entry) -> bool:
        return entry.kind in ("runs", "trials")

    def answer(self, data: Project) -> Sweep:
        wanted = None if self.runs is None else set(self.runs)
        found = [(e, run) for e, run in every_run(data) if wanted is None or run.name in wanted]
        studies = _studies(data)
        if not found and not studies:
            raise Refusal("No run matches.")
        entries = dict.fromkeys(entry for entry, _ in found)
        readings = list(filter(None, (judged_log(data, entry).reading for entry in entries)))
        growing = [run.name for entry, run in found if data.is_growing(entry)]
        runs = [run for _, run in found]
        study = _choose(runs, readings, studies, self.metric, self.study, growing)
        return judge_sweep(study.on_one_task())


def _studies(data: Project) -> list[Study]:
    found: list[Study] = []
    for entry in data.entries("trials"):
        with suppress(InputError):  # The Data page says why.
            found += data.remember("studies", [entry], data.dataset(entry).read).studies
    return found


def sweep_section(found: Sweep) -> Section:
    blocks: list[Block] = []
    for place, setting in enumerate(found.settings[:MOST_CHARTED]):
        verdict = "matters" if setting.matters else "is not shown to matter"
        if setting.matters is None:
            verdict = "changed in step with another"
        drawn = (result_against, found, setting, 260 if place > 1 else 330, not place)
        blocks.append(Chart.of(f"{setting.name} {verdict}", *drawn, place="half"))
    blocks += (
        Chart.of("All settings together", parallel_coordinates, found),
        Table.of_frame(found.settings_frame(), "settings", {"Explains": ".0%"}),
        Table.of_frame(found.to_frame(), "trials"),
        Text(found.method, "caption"),
        Notes.of(found.notes),
    )
    return Section("Sweep", found.headline, tuple(blocks), readings=found.readings)
