"""From a run to everything that is drawn of it."""

from math import isfinite

import numpy as np

from rl_core.curves.lens import Lens
from rl_core.curves.names import phase_columns
from rl_core.curves.noise import mean
from rl_core.curves.panels import in_use, panels
from rl_core.curves.run import Run
from rl_core.curves.summary import RunSummary
from rl_core.curves.view import Line, Mark, Points, RunView
from rl_core.curves.wording import finding_name, number, plain, position, title, unit
from rl_core.typing import FloatArray

# More than this, and a column is not a curriculum but something like train/eval taking turns.
MOST_MARKS = 30
MOST_REPLACED_STRETCHES = 20


def view_run(run: Run, summary: RunSummary, lens: Lens) -> RunView:
    """``summary`` is the run's own, and says which metric leads."""
    series = run.metrics[summary.metric]
    replaced = (old.finite for old in series.replaced[-MOST_REPLACED_STRETCHES:])
    components = {title(name): run.metrics[metric] for name, metric in run.components.items()}
    if len(components) < len(run.components):
        components = {name: run.metrics[metric] for name, metric in run.components.items()}
    parts = run.components.values()
    shown_by_findings = [f.metric for f in summary.findings if f.metric and f.metric not in parts]
    return RunView(
        summary=summary,
        x_label=title(run.x_name),
        reward=lens.line(title(summary.metric), series, fewest=2),
        replaced=tuple(lens.points(old.x, old.y) for old in replaced if len(old)),
        trend=_trend_line(series.finite.x, summary),
        phases=_phases(run),
        milestones=_milestones(run, summary.metric),
        findings=tuple(
            Mark(finding.at, finding_name(finding.kind))
            for finding in summary.findings
            if finding.at is not None
        ),
        statistics=statistics(summary),
        panels=panels(run, summary.metric, shown_by_findings, lens),
        heatmap=lens.heatmap(components),
        unused=tuple(plain(name) for name in run.metrics if name in run.unused),
    )


def statistics(summary: RunSummary) -> tuple[tuple[str, str], ...]:
    figures = {"Mean": summary.mean, "Last 10": summary.last10, "Best": summary.best}
    return (
        ("Episodes" if unit(summary.x) == "episode" else "Points", f"{summary.points:,}"),
        *((label, "–" if value is None else number(value)) for label, value in figures.items()),
    )


def _trend_line(x: FloatArray, summary: RunSummary) -> Line | None:
    if summary.slope is None or summary.mean is None:
        return None
    ends = (float(x[0]), float(x[-1]))
    fitted = tuple(summary.mean + summary.slope * (end - mean(x)) for end in ends)
    pace = f"{number(abs(summary.slope))} per {unit(summary.x)}"
    label = {"up": f"Trend ↑ {pace}", "down": f"Trend ↓ {pace}", "none": "No clear trend"}
    return Line(label[summary.trend], Points(ends, fitted)) if all(map(isfinite, fitted)) else None


def _phases(run: Run) -> tuple[Mark, ...]:
    for name in phase_columns(run.labels):
        labels = run.labels[name]
        changes = np.flatnonzero(np.diff(labels.codes)) + 1
        if 0 < len(changes) <= MOST_MARKS:
            word = title(name.rpartition("/")[2])
            return tuple(
                Mark(float(labels.x[i]), f"{word} {labels.names[labels.codes[i]]}") for i in changes
            )
    return ()


def _milestones(run: Run, metric: str) -> tuple[Mark, ...]:
    """A mark on the curve wherever the count of milestones first reaches a new high."""
    name, curve = in_use(run, "milestone"), run.metrics[metric].finite
    if name is None or not len(curve):
        return ()
    counts = run.metrics[name].finite
    highs = np.flatnonzero(np.diff(np.maximum.accumulate(np.r_[0.0, counts.y])) > 0)
    highs = highs[:: -(-len(highs) // MOST_MARKS) or 1]
    heights = np.interp(counts.x[highs], curve.x, curve.y)
    return tuple(
        Mark(float(counts.x[i]), f"Milestone {position(counts.y[i])}", float(y))
        for i, y in zip(highs, heights, strict=True)
    )
