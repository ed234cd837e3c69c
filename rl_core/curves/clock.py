"""A run along the time it took, instead of along its steps."""

from dataclasses import replace

import numpy as np

from rl_core.curves.run import Run, Series
from rl_core.curves.summary import RunSummary
from rl_core.typing import FloatArray

_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


def duration(run: Run) -> float | None:
    """In seconds; None if the log has no clock."""
    clock = run.wall_time.finite.y if run.wall_time else ()
    return float(np.ptp(clock)) or None if len(clock) else None


def time_unit(seconds: float) -> str:
    return next((unit for unit, size in _UNITS.items() if seconds >= 3 * size), "seconds")


def by_wall_time(run: Run, summary: RunSummary, unit: str) -> tuple[Run, RunSummary]:
    """For drawing only: the figures stay those by step, and so the trend line is left out."""
    if run.wall_time is None:
        raise ValueError(f"{run.name} has no times.")
    clock = run.wall_time.finite
    # A resumed job's clock may start again. Only its forward steps count.
    elapsed = np.r_[0, np.cumsum(np.diff(clock.y).clip(0))] / _UNITS[unit]

    def when(x: FloatArray) -> FloatArray:
        return np.asarray(np.interp(x, clock.x, elapsed))

    timed = replace(
        run,
        x_name=f"{unit} elapsed",
        metrics={name: Series(when(s.x), s.y) for name, s in run.metrics.items()},
        labels={name: replace(labels, x=when(labels.x)) for name, labels in run.labels.items()},
    )
    findings = tuple(
        found if found.at is None else replace(found, at=float(when(np.array(found.at))))
        for found in summary.findings
    )
    return timed, replace(summary, slope=None, findings=findings)
