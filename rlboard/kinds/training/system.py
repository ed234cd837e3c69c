"""What W&B, trackio and MLflow recorded of the machine. It has a clock, and no steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from db.media.trackers import Sample, trackio_samples, wandb_samples
from db.readers.runs.trackers import MLFLOW_DATABASE, MLFLOW_FOLDER, SYSTEM, is_of_system
from rl_core.curves.lens import Lens, Overlay
from rl_core.curves.run import Run, Series
from rlboard.engine.project import Entry, Project, Question
from rlboard.kinds.training.logs import facts_of, find_run, is_about
from rlboard.kinds.training.media import TRACKIO, files_of

_MLFLOW = (MLFLOW_DATABASE.name, MLFLOW_FOLDER.name)


@dataclass(frozen=True)
class HasTrackers(Question[bool]):
    """Whether any run is from a tool that records the machine."""

    kind = "runs"

    def answer(self, data: Project) -> bool:
        return any(
            entry.format in (*_MLFLOW, *TRACKIO)
            or any(path.suffix == ".wandb" for path in data.paths(entry))
            for entry in data.entries("runs")
        )


@dataclass(frozen=True)
class SystemCharts(Question[dict[str, Overlay]]):
    """By metric, a line for each run that has it, from that run's first reading on."""

    kind, kept = "runs", False

    runs: tuple[str, ...]

    def reads(self, entry: Entry) -> bool:
        return any(is_about(run, entry) for run in self.runs)

    def answer(self, data: Project) -> dict[str, Overlay]:
        by_run = {name: _series(_samples(data, *find_run(data, name))) for name in self.runs}
        lens, charts = Lens(1, buckets=150), {}
        for metric in sorted({metric for own in by_run.values() for metric in own}):
            lines = (lens.line(run, own[metric]) for run, own in by_run.items() if metric in own)
            charts[metric] = Overlay("Minutes", metric, tuple(lines), ())
        return charts


def _samples(project: Project, entry: Entry, run: Run) -> Sequence[Sample]:
    if entry.format in _MLFLOW:
        return project.remember(("system", run.name), [entry], lambda: _mlflow(project, entry, run))
    files = files_of(project, entry, facts_of(project, entry), run)
    if entry.format in TRACKIO and files:
        home = Path(entry.home)
        by_run = project.remember("system", [entry], lambda: trackio_samples(home, files))
        return by_run.get(run.part, [])
    return [sample for file in files if file.suffix == ".wandb" for sample in wandb_samples(file)]


def _mlflow(project: Project, entry: Entry, run: Run) -> list[Sample]:
    samples = []
    for table in project.dataset(entry).tables:
        cells = table.cells.filter(is_of_system(table))
        if "run" in cells.column_names:
            cells = cells.filter(pc.equal(cells["run"], run.part))
        for row in cells.to_pylist():
            if row["wall_time"] is not None:
                samples.append(
                    Sample(row["wall_time"], {row["tag"].removeprefix(SYSTEM): row["value"]})
                )
    return samples


def _series(samples: Sequence[Sample]) -> dict[str, Series]:
    points: dict[str, list[tuple[float, float]]] = {}
    in_order = sorted(samples, key=lambda sample: sample.time)
    for time, figures in in_order:
        for metric, value in figures.items():
            points.setdefault(metric, []).append(((time - in_order[0].time) / 60, value))
    return {metric: Series(*np.array(own).T) for metric, own in points.items()}
