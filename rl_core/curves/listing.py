"""All runs at a glance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd

from rl_core.curves.clock import duration
from rl_core.curves.ending import has_finished
from rl_core.curves.run import Run
from rl_core.curves.summary import RunSummary
from rl_core.curves.wording import finding_name, title
from rl_core.wording import counted, listed

WORST_FIRST = ("collapsed", "declining", "improving", "plateau", "unclear")
_SPARK_POINTS = 40


@dataclass(frozen=True)
class RunRow:
    summary: RunSummary
    sparkline: tuple[float, ...]
    config: Mapping[str, str]
    #: Columns such as task or phase that it can be split by.
    splits: tuple[str, ...]
    has_times: bool
    #: How many values it has logged, in all its metrics.
    size: int = 0
    #: Its log or its settings show that it ended as it was meant to.
    finished: bool = False

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def is_troubled(self) -> bool:
        serious = any(finding.severity != "info" for finding in self.summary.findings)
        return serious or self.summary.verdict in WORST_FIRST[:2]


@dataclass(frozen=True)
class Listing:
    #: Those that need attention first.
    rows: tuple[RunRow, ...]
    #: The hyperparameters that differ, with the values of each.
    settings: Mapping[str, tuple[str, ...]]
    failures: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        troubled = [row.name for row in self.rows if row.is_troubled]
        if not troubled:
            improving = sum(row.summary.verdict == "improving" for row in self.rows)
            runs = counted(len(self.rows), "run")
            unclear = sum(row.summary.verdict == "unclear" for row in self.rows)
            unjudged = f" Not yet possible to judge: {unclear:,}." if unclear else ""
            return f"No problem was found in {runs}. Still improving: {improving:,}.{unjudged}"
        names = listed(troubled)
        verb = "needs" if len(troubled) == 1 else "need"
        return f"{len(troubled):,} of {counted(len(self.rows), 'run')} {verb} attention: {names}."

    @property
    def alike(self) -> list[str]:
        """The largest set of runs with one x axis and one reward, which can share a chart."""
        kinds = {row.name: (row.summary.x, row.summary.metric) for row in self.rows}
        usual = mode(kinds.values())
        return [name for name, kind in kinds.items() if kind == usual]

    def to_frame(self) -> pd.DataFrame:
        columns = {
            "Run": [row.name for row in self.rows],
            "Verdict": [title(row.summary.verdict) for row in self.rows],
            "Curve": [list(row.sparkline) for row in self.rows],
            "Findings": [
                ", ".join(dict.fromkeys(finding_name(f.kind) for f in row.summary.findings))
                for row in self.rows
            ],
            "Last 10": [row.summary.last10 for row in self.rows],
            "Best": [row.summary.best for row in self.rows],
            "Points": [row.summary.points for row in self.rows],
            "Metric": [row.summary.metric for row in self.rows],
        }
        frame = pd.DataFrame(columns)
        for key in self.settings:
            values = [row.config.get(key) for row in self.rows]
            frame[f"{key} " if key in frame else key] = _sortable(values)
        return frame


def run_row(run: Run, summary: RunSummary) -> RunRow:
    y = run.metrics[summary.metric].finite.y
    parts = np.array_split(y, min(_SPARK_POINTS, len(y))) if len(y) else []
    sparkline = tuple(float((part / len(part)).sum()) for part in parts)
    splits = tuple(name for name, labels in run.labels.items() if len(set(labels.names)) > 1)
    size = run.replaced + sum(map(len, run.metrics.values()))
    has_times = duration(run) is not None
    return RunRow(summary, sparkline, dict(run.config), splits, has_times, size, has_finished(run))


def worst_first(rows: Sequence[RunRow]) -> tuple[RunRow, ...]:
    """Healthy runs stay in order of name, so the list does not reshuffle as verdicts change."""

    def rank(row: RunRow) -> int:
        return min(WORST_FIRST.index(row.summary.verdict), 2) if row.is_troubled else 3

    return tuple(sorted(rows, key=rank))


def _sortable(values: list[str | None]) -> "pd.Series[float] | pd.Series[str]":
    text = pd.Series(values, dtype="str")
    numbers = pd.to_numeric(text, errors="coerce")
    return numbers if numbers.isna().equals(text.isna()) else text
