"""Is this run learning? The answer for files or a data frame, with no store or server."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, TypeAlias, Unpack, cast

import pandas as pd

from db.decoding.conventions import UNSTATED, Conventions, HowToRead, conventions_of
from db.decoding.corrections import NO_CORRECTIONS
from db.errors import InputError, all_failed
from db.readers.dataset import Dataset
from plots.theme import PlotlyFigure, colours_of
from plots.training import overlay_chart, reward_and_ratings
from rl_core.curves.checkpoints import RatedRun
from rl_core.curves.lens import Lens, Overlay, RunView
from rl_core.curves.listing import (
    Listing,
    RunRow,
    run_frame,
    sortable,
    sparkline,
    urgency,
    with_joins_folded,
)
from rl_core.curves.run import Run
from rl_core.curves.summary import RunSummary, find_metric, summarise
from rl_core.curves.view import view_run
from rl_core.curves.wording import title
from rl_core.reading import Reading
from rl_core.wording import counted, listed, natural
from rlboard.engine.project import Logs, Project, open_data
from rlboard.kinds.training.logs import ByRun, run_log
from rlboard.kinds.training.media import media_of
from rlboard.kinds.training.rollouts import explanation_of
from rlboard.kinds.training.section import brief_section
from rlboard.render.section import Section
from rlboard.render.shown import Shown

#: A table of model, run and step, or each model's run and step, or with one run just its step.
CheckpointMap: TypeAlias = "Logs | Mapping[str, tuple[str, float] | float]"


@dataclass(frozen=True)
class Curves(ByRun[RunSummary]):
    """A summary of each run, and in `failures` why any file or run has none."""

    runs: tuple[RunSummary, ...]
    failures: tuple[str, ...] = ()
    #: For each run whose checkpoints are models in an arena that was given.
    checkpoints: tuple[RatedRun, ...] = ()
    checkpoint_notes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = field(default=(), compare=False)

    @property
    def messages(self) -> tuple[str, ...]:
        """Everything that was left out or assumed, each said once."""
        said = (message for run in self.runs for message in (*run.notes, *run.problems))
        return tuple(dict.fromkeys((*self.failures, *said, *self.checkpoint_notes)))

    def to_frame(self) -> pd.DataFrame:
        plain = ("name", "verdict", "trend", "metric", "points", "mean", "last10", "best", "slope")
        whole = ("outcome", "best_at", "settled_at")
        return pd.DataFrame(
            {name: [getattr(run, name) for run in self.runs] for name in plain}
            | {"findings": [", ".join(f.kind for f in run.findings) for run in self.runs]}
            | {name: [getattr(run, name) for run in self.runs] for name in whole}
        )


@dataclass(frozen=True, eq=False)
class Judged:
    """The result, and the runs behind it in the same order."""

    result: Curves
    runs: tuple[Run, ...]
    #: By run, the log that it is from.
    datasets: Mapping[str, Dataset] = field(default_factory=dict)
    #: The runs whose rollouts were read.
    with_rollouts: Collection[str] = ()

    def by_steps(self, run: Run) -> Run:
        """A monitor along environment steps, unless its x is stated."""
        dataset = self.datasets[run.name]
        if dataset.corrections.all_for("x") or run.metric == STEPS:
            return run
        found: Run = next(r for r in dataset.read(STEPS).runs if r.name == run.name)
        return found

    def views(self, lens: Lens) -> list[RunView]:
        return [
            view_run(run, summary, lens)
            for run, summary in zip(self.runs, self.result.runs, strict=True)
        ]


#: The x of a monitor's environment steps.
STEPS = "timesteps"


def has_monitor(run: Run) -> bool:
    """Whether it holds Stable-Baselines3's record of episodes, alone or beside other logs."""
    return run.x_name in ("episode", STEPS) and "r" in run.metrics and "l" in run.metrics


def is_monitor(run: Run) -> bool:
    """Whether it has a monitor, and episodes as its x."""
    return run.x_name == "episode" and has_monitor(run)


def at_equal_steps(runs: Sequence[Run], by_steps: Callable[[Run], Run]) -> list[Run]:
    """Monitors along environment steps, unless beside a run that has only episodes to go by."""
    if any(run.x_name == "episode" and not is_monitor(run) for run in runs):
        return list(runs)
    try:
        return [by_steps(run) if is_monitor(run) else run for run in runs]
    except InputError:  # Another table with a monitor's columns. The axis still says episodes.
        return list(runs)


def overlay_runs(
    runs: Sequence[Run],
    metric: str | None = None,
    window: int | None = None,
    x_range: tuple[float, float] | None = None,
) -> Overlay:
    """A smoothed line for each run: of its own reward, unless a `metric` is named."""
    lens = Lens(window, x_range, buckets=max(60, min(600, 6000 // (len(runs) or 1))))
    drawn = ((run, find_metric(run, metric)) for run in runs)
    lines = (lens.for_metric(name).line(run.name, run.metrics[name]) for run, name in drawn)
    axes = " / ".join(dict.fromkeys(title(run.x_name) for run in runs))[:90]
    has_monitors = any(run.x_name == STEPS and "r" in run.metrics for run in runs)
    goals = dict.fromkeys(
        run.stated or ("Reward" if run.has_reward else title(run.reward)) for run in runs
    )
    return Overlay(
        f"{axes} (environment steps)" if has_monitors else axes,
        title(metric) if metric else " / ".join(goals)[:90],
        tuple(replace(line, raw=line.smooth if line.smooth.x else line.raw) for line in lines),
        (),
    )


def curve(
    frame_or_path: Logs,
    metric: str | None = None,
    x: str | None = None,
    by: str | None = None,
    *,
    arena: "Logs | None" = None,
    checkpoints: "CheckpointMap | None" = None,
    evals: "Logs | None" = None,
    **how: Unpack[HowToRead],
) -> "ShownCurves":
    """Say whether each training run in a data frame, file, folder or list of paths is learning.

    The result holds each run's outcome, figures and findings, as in `result["my_run"].outcome`.
    It also has a `headline`, and `to_frame()` for the runs with their settings. A run's own
    `to_frame()` has every metric by x. Both have `plot()`, `to_markdown()` and `to_latex()`.

    `metric` defaults to the training reward and `x` to the step or episode column. `by` names a
    column that tells runs apart. `arena` holds battles among the runs' checkpoints, and `evals`
    their results on benchmarks. A model named like "my_run/step-400" is matched to its run and
    step. For other names give `checkpoints`: a table of model, run and step, or a dict from each
    model to its step or to (run, step). The other keywords say how the logs are read, as in
    `columns={"phase": "level"}` or `better="lower"`. Raises `ValueError` if no run can be read.
    """
    conventions = conventions_of("runs", how).with_columns(metric=metric, x=x, run=by)
    judged = judge(frame_or_path, conventions, arena, checkpoints, evals, with_media=True)
    return ShownCurves.of(judged)


def judge(
    logs: "Logs | Project",
    conventions: Conventions = UNSTATED,
    arena: "Logs | None" = None,
    checkpoints: "CheckpointMap | None" = None,
    evals: "Logs | None" = None,
    with_media: bool = False,
) -> Judged:
    if checkpoints is not None and arena is None and evals is None:
        raise InputError(
            "A table of checkpoints needs their results too. Give their battles with --arena, "
            "or their benchmark results with --evals."
        )
    project = (
        logs if isinstance(logs, Project) else open_data(logs, "runs", conventions=conventions)
    )
    failures = list(project.failures)
    runs, summaries, readings, with_rollouts = [], [], [], set()
    datasets: dict[str, Dataset] = {}
    for entry in project.entries("runs"):
        dataset = project.remember("dataset", [entry], partial(project.dataset, entry))
        try:
            log = run_log(project, entry)
        except InputError as error:
            failures.append(dataset.failure(error))
            continue
        readings.append(dataset.reading_of(log))
        for run in log.runs:
            summary = project.remember(("summary", run.name), [entry], partial(summarise, run))
            if run is log.runs[0] and (taught := explanation_of(project, entry, run)):
                summary = taught.added_to(summary)
                with_rollouts.add(run.name)
            if with_media:
                summary = replace(summary, media=media_of(project, entry, log.runs, run))
            summaries.append(summary)
            runs.append(run)
            datasets[run.name] = dataset
    if not runs:
        raise all_failed(
            failures, "No training log was found." if project is logs else "No file was given."
        )
    result = Curves(tuple(summaries), tuple(failures), readings=tuple(readings))
    if arena is not None or evals is not None:
        from rlboard.kinds.training.checkpoints import link_files

        homes = [(run, datasets[run.name].home) for run in runs]
        links = link_files(homes, arena, checkpoints, conventions.stating(NO_CORRECTIONS), evals)
        rated = tuple(map(links.added_to, summaries))
        result = replace(result, runs=rated, checkpoints=links.rated, checkpoint_notes=links.notes)
    return Judged(result, tuple(runs), datasets, with_rollouts)


@dataclass(frozen=True, eq=False, repr=False)
class ShownRun(Shown, RunSummary):
    """One run of what `rlboard.curve` returns."""

    _run: ClassVar[Run]
    _rated: ClassVar[tuple[RatedRun, ...]]
    _colour: ClassVar[str]

    def to_frame(self) -> pd.DataFrame:
        """Every point of every metric, unsmoothed. The first column is x."""
        return run_frame(self._run)

    def plot(self) -> PlotlyFigure:
        """The Training page's chart of it."""
        return reward_and_ratings(view_run(self._run, self, Lens()), self._rated, self._colour)

    def section(self) -> Section:
        return curves_section(Curves((self,), checkpoints=self._rated), [self._run])

    def __repr__(self) -> str:
        return f"<Run {self.name}: {self.headline}>"


@dataclass(frozen=True, eq=False, repr=False)
class ShownCurves(Shown, Curves):
    """What `rlboard.curve` returns."""

    _series: ClassVar[dict[str, Run]]
    _overlaid: ClassVar[Sequence[Run]]

    @classmethod
    def of(cls, judged: Judged) -> "ShownCurves":
        result, series = judged.result, {run.name: run for run in judged.runs}
        colours, runs = colours_of(list(series)), []
        for summary, run in zip(result.runs, judged.runs, strict=True):
            rated = tuple(each for each in result.checkpoints if each.run == run.name)
            runs.append(
                ShownRun.showing(summary, _run=run, _rated=rated, _colour=colours[run.name])
            )
        overlaid = at_equal_steps(judged.runs, judged.by_steps) if len(runs) > 1 else ()
        return cls.showing(replace(result, runs=tuple(runs)), _series=series, _overlaid=overlaid)

    def to_frame(self) -> pd.DataFrame:
        """A row for each run: its figures, and then its settings."""
        frame = super().to_frame()
        configs = [self._series[run.name].config for run in self]
        settings = {}
        for key in dict.fromkeys(key for config in configs for key in config):
            column = f"settings.{key}" if key in frame else key
            settings[column] = sortable([config.get(key) for config in configs])
        return pd.concat([frame, pd.DataFrame(settings)], axis="columns")

    @property
    def headline(self) -> str:
        return _headline(self)

    def plot(self, run: int | str | None = None) -> PlotlyFigure:
        """The Training page's chart of one run, by name or position, or of all runs together."""
        names = [summary.name for summary in self]
        colours = colours_of(names)
        if run is None and len(names) > 1:
            runs = sorted(self._overlaid, key=lambda each: each.name)
            return overlay_chart(overlay_runs(runs), colours)
        if isinstance(run, str) and run not in names:
            raise ValueError(f"There is no run called {run!r}. The runs are {listed(names, 20)}.")
        return cast(ShownRun, self[0 if run is None else run]).plot()

    def section(self) -> Section:
        return curves_section(self, list(self._series.values()))

    def __repr__(self) -> str:
        return f"<Curves of {counted(len(self), 'run')}: {self.headline}>"


def curves_section(curves: Curves, runs: Sequence[Run]) -> Section:
    """`runs` are those behind the summaries."""
    by_name = {run.name: run for run in runs}
    rows = sorted(_rows(curves), key=lambda row: (urgency(row), natural(row.name)))
    summaries = [row.summary for row in rows]
    lines = [sparkline(by_name[own.name], own.metric) for own in summaries]
    notes = with_joins_folded(curves.messages, runs)
    brief = brief_section(_headline(curves), summaries, lines, curves.checkpoints, notes)
    return replace(brief, readings=curves.readings)


def _headline(curves: Curves) -> str:
    if len(curves) == 1:
        return curves[0].headline
    return Listing(_rows(curves), {}).headline


def _rows(curves: Curves) -> tuple[RunRow, ...]:
    return tuple(RunRow(run, (), (), False) for run in curves)
