"""All runs at a glance: each one's summary, how long it took, and whether it has ended."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode

import numpy as np
import pandas as pd

from rl_core.curves.evidence import JudgedRun
from rl_core.curves.outcome import Outcome
from rl_core.curves.run import Labels, Run, Series
from rl_core.curves.standing import on_shared_scales, status, trouble
from rl_core.curves.summary import RunSummary
from rl_core.curves.wording import finding_name, number, plain, unit
from rl_core.typing import FloatArray
from rl_core.vocabulary import direction
from rl_core.wording import counted, listed

_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


def duration(run: Run) -> float | None:
    """In seconds; None if the log has no clock."""
    clock = run.wall_time.finite.y if run.wall_time else ()
    return float(np.ptp(clock)) or None if len(clock) else None


def run_frame(run: Run) -> pd.DataFrame:
    """A column for x and for each metric and label, and a row for each record."""
    cells: dict[str, tuple[FloatArray, np.ndarray]] = {
        name: (series.x, series.y) for name, series in run.metrics.items()
    }
    for name, text in run.labels.items():
        if name != run.x_name:
            cells.setdefault(name, (text.x, np.array(text.names, object)[text.codes]))
    columns = {}
    for name, (x, values) in cells.items():
        turn = pd.Series(x).groupby(x).cumcount()
        columns[name] = pd.Series(values, pd.MultiIndex.from_arrays([x, turn]))
    frame = pd.DataFrame(columns).sort_index().droplevel(1).rename_axis(run.x_name)
    if (frame.index % 1 == 0).all():
        frame.index = frame.index.astype("int64")
    return frame.reset_index(allow_duplicates=True)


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
        labels={name: Labels(when(c.x), c.codes, c.names) for name, c in run.labels.items()},
    )
    findings = tuple(
        found if found.at is None else replace(found, at=float(when(np.array(found.at))))
        for found in summary.findings
    )
    return timed, replace(summary, slope=None, findings=findings)


_SECTION = r"((trainer|training|train|algo|args|runner)\.)?"
# Not num_steps or n_epochs, which in PPO are those of one update.
_STEPS = r"(total|max)_(time|training_|train_|env_)?steps|(n|num)_(timesteps|train(ing)?_steps)"
#: By the unit of x, the settings that give a run's length in it.
_LENGTHS = {
    "step": _STEPS,
    "timestep": _STEPS,
    "frame": r"(total|max)_frames",
    "episode": r"(total|max|n|num)_episodes",
    "iteration": r"(total|max|n|num)_iter(ation)?s",
    "update": r"(total|max|num)_updates",
    "epoch": r"(total_|max_|num_train_)?epochs",
}
# Loggers write every so many steps, so they miss the very last, or finish a rollout beyond it.
# A run that is far beyond shows that the setting meant something else, such as an episode's limit.
NEARLY, BEYOND = 0.99, 1.5
#: Hugging Face's Trainer logs these together once, when it is done.
_CLOSING = frozenset({"train_runtime", "train_loss"})


def has_finished(run: Run) -> bool | None:
    """Whether it ended as it was meant to. None if neither its log nor its settings can say."""
    logged = {name: series.x for name, series in run.metrics.items() if len(series)}
    reached = max((x[-1] for x in logged.values()), default=0)
    latest = {name.rpartition("/")[2] for name, x in logged.items() if x[-1] == reached}
    if run.closed or latest >= _CLOSING:
        return True
    planned = [length for length in _planned(run) if reached <= BEYOND * length]
    if not planned:
        return run.closed
    densest = max(logged.values(), key=len, default=np.empty(0))
    gap = float(np.median(np.diff(densest[-20:]))) if len(densest) > 1 else 0.0
    # No further record was due. A loop that counts from 0 logs its last a whole gap before the end.
    counts_from_zero = len(densest) > 1 and densest[0] == 0
    left = min(planned) - reached
    return bool(
        reached >= NEARLY * min(planned) or left < gap or (counts_from_zero and left == gap)
    )


def _planned(run: Run) -> list[float]:
    names = _LENGTHS.get(unit(run.x_name))
    return [
        float(value)
        for key, value in run.config.items()
        if names
        and re.fullmatch(f"{_SECTION}({names})", key)
        and re.fullmatch(r"[1-9]\d*(\.\d*)?([eE]\+?\d+)?", value)
    ]


FAILED: tuple[Outcome, ...] = ("diverged", "collapsed", "worse")
WORST_FIRST = ("collapsed", "declining", "improving", "plateau", "unclear")
_SPARK_POINTS = 40
#: How many runs are drawn together before anyone has chosen.
FIRST_DRAWN = 6


@dataclass(frozen=True)
class RunRow:
    summary: RunSummary
    sparkline: tuple[float, ...]
    #: Columns such as task or phase that it can be split by.
    splits: tuple[str, ...]
    has_times: bool
    #: How many values it has logged, in all its metrics.
    size: int = 0
    #: Its log or its settings show that it ended as it was meant to.
    finished: bool = False
    #: They show that it has not, so more is to come.
    unfinished: bool = False
    #: What people have written about it.
    tags: tuple[str, ...] = ()
    note: str = ""
    has_rollouts: bool = False
    #: The user has said which metric to judge.
    is_stated: bool = False
    #: -1 if a lower value of its metric is better.
    sign: int = 1
    #: The latest value of its evaluation, and the name of that.
    evaluation: float | None = None
    evaluation_name: str | None = None

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def config(self) -> Mapping[str, str]:
        return self.summary.settings

    @property
    def now(self) -> float | None:
        return self.summary.levels.now if self.summary.levels else None

    @cached_property
    def is_troubled(self) -> bool:
        serious = any(finding.severity != "info" for finding in self.summary.findings)
        return serious or self.summary.verdict in WORST_FIRST[:2] or self.summary.outcome in FAILED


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
            counts = Counter(row.summary.outcome for row in self.rows)
            improving = sum(row.summary.verdict == "improving" for row in self.rows)
            said = {
                "Still improving": improving,
                "No gain": counts["no_gain"],
                "Not yet possible to judge": counts["unknown"],
            }
            return (
                f"{counts['learned']:,} of {counted(len(self.rows), 'run')} learned, and no "
                "problem was found."
                + "".join(f" {label}: {n:,}." for label, n in said.items() if n)
            )
        names = listed(troubled)
        verb = "needs" if len(troubled) == 1 else "need"
        return f"{len(troubled):,} of {counted(len(self.rows), 'run')} {verb} attention: {names}."

    def headline_of(self, drawn: Sequence[RunRow]) -> str:
        """What a chart of some of the runs shows, and which of the others need attention."""
        names = {row.name for row in drawn}
        others = [row.name for row in self.rows if row.is_troubled and row.name not in names]
        rest = f" Not ticked, but in need of attention: {listed(others)}." if others else ""
        if len(drawn) == 1:
            return f"{drawn[0].name} · {drawn[0].summary.headline}{rest}"
        troubled = sorted((row for row in drawn if row.is_troubled), key=urgency)
        parts = [trouble(row.summary) for row in troubled[:1]]
        if len(troubled) > 1:
            rest = f" Also in need of attention: {listed([r.name for r in troubled[1:]])}.{rest}"
        if lead := _lead(drawn):
            rest = f"{_evaluation_lead(drawn)} A single run's lead may be luck.{rest}"
            parts.insert(0, f"Of {len(drawn)} ticked runs, {lead}")
        if not parts:
            return f"{Listing(tuple(drawn), {}).headline}{rest}"
        return f"{'; '.join(parts)}.{rest}"

    def first_to_draw(self) -> list[str]:
        """Of the runs that can share a chart, a few that need attention, and the best."""
        alike = set(self.alike) if self.rows else set()
        troubled = [row.name for row in self.rows if row.name in alike and row.is_troubled]
        best = [row.name for row in self.sorted_by("Now").rows if row.name in alike]
        return list(dict.fromkeys([*troubled[: FIRST_DRAWN // 2], *best]))[:FIRST_DRAWN]

    def sorted_by(self, column: str | None, reverse: bool = False) -> "Listing":
        """By a column of `to_frame`: the best results first, and other values from the lowest."""
        frame = self.to_frame() if column else pd.DataFrame()
        if column not in frame:
            return replace(self, rows=self.rows[::-1]) if reverse else self
        values = frame[column]
        if column in ("Now", "Last 10", "Best"):
            values = values * [-row.sign for row in self.rows]
        elif column == "Eval":
            values = values * [-_evaluation_sign(row) for row in self.rows]
        order = values.sort_values(ascending=not reverse, kind="stable").index
        return replace(self, rows=tuple(self.rows[index] for index in order))

    @property
    def sparklines(self) -> tuple[tuple[float, ...], ...]:
        summaries = [row.summary for row in self.rows]
        return on_shared_scales(summaries, [row.sparkline for row in self.rows])

    @property
    def alike(self) -> list[str]:
        """The largest set of runs with one x axis and one reward, which can share a chart."""
        kinds = {row.name: (row.summary.x, row.summary.metric) for row in self.rows}
        usual = mode(kinds.values())
        return [name for name, kind in kinds.items() if kind == usual]

    def to_frame(self) -> pd.DataFrame:
        columns = {
            "Run": [row.name for row in self.rows],
            "Status": [status(row.summary) for row in self.rows],
            "Findings": [
                ", ".join(dict.fromkeys(finding_name(f.kind) for f in row.summary.findings))
                for row in self.rows
            ],
            "Now": [row.now for row in self.rows],
            "Eval": [row.evaluation for row in self.rows],
            "Last 10": [row.summary.last10 for row in self.rows],
            "Best": [row.summary.best for row in self.rows],
            "Points": [row.summary.points for row in self.rows],
            "Metric": [row.summary.metric for row in self.rows],
        }
        frame = pd.DataFrame(columns).astype(
            dict.fromkeys(("Now", "Eval", "Last 10", "Best"), float)
        )
        if frame["Eval"].isna().all():
            del frame["Eval"]
        if any(row.tags or row.note for row in self.rows):
            frame.insert(3, "Tags", [", ".join(row.tags) for row in self.rows])
            frame.insert(4, "Note", [row.note for row in self.rows])
        for key in self.settings:
            values = [row.config.get(key) for row in self.rows]
            frame[f"{key} " if key in frame else key] = sortable(values)
        return frame


def _lead(rows: Sequence[RunRow]) -> str:
    """Which run ends best, if all are judged by one metric and one of them is ahead."""
    if len({(row.summary.metric, row.sign) for row in rows}) > 1:
        return ""
    sign = rows[0].sign
    levels = {row.name: sign * row.now for row in rows if row.now is not None}
    leader = _highest(levels)
    if leader is None or not all(row.summary.is_judged for row in rows):
        return ""
    end = "highest" if sign > 0 else "lowest"
    metric = plain(rows[0].summary.metric)
    return f"{leader} ends {end} in {metric}, at {number(sign * levels[leader])}"


def _evaluation_lead(rows: Sequence[RunRow]) -> str:
    if len({row.evaluation_name for row in rows}) > 1:
        return ""
    sign = _evaluation_sign(rows[0])
    latest = {row.name: sign * row.evaluation for row in rows if row.evaluation is not None}
    leader = _highest(latest)
    if leader is None or rows[0].evaluation_name == rows[0].summary.metric:
        return ""
    return f" Their best latest evaluation is {number(sign * latest[leader])}, by {leader}."


def _highest(values: Mapping[str, float]) -> str | None:
    """None if there is nothing to beat, or the first place is shared."""
    ranked = sorted(values, key=values.__getitem__, reverse=True)
    return ranked[0] if len(ranked) > 1 and values[ranked[0]] > values[ranked[1]] else None


def _evaluation_sign(row: RunRow) -> int:
    if row.evaluation_name == row.summary.metric:  # The user may have said which way is better.
        return row.sign
    return -1 if direction(row.evaluation_name or "") == "lower" else 1


def sparkline(run: Run, metric: str) -> tuple[float, ...]:
    y = run.metrics[metric].finite.y
    parts = np.array_split(y, min(_SPARK_POINTS, len(y))) if len(y) else []
    return tuple(float((part / len(part)).sum()) for part in parts)


def run_row(run: Run, summary: RunSummary) -> RunRow:
    evaluations = run.metrics[run.evaluation].finite.y if run.evaluation else np.empty(0)
    splits = tuple(name for name, labels in run.labels.items() if len(set(labels.names)) > 1)
    size = run.replaced + sum(map(len, run.metrics.values()))
    has_times = duration(run) is not None
    ended = has_finished(run)
    return RunRow(
        summary=summary,
        sparkline=sparkline(run, summary.metric),
        splits=splits,
        has_times=has_times,
        size=size,
        finished=ended is True,
        unfinished=ended is False,
        is_stated=run.stated is not None,
        sign=JudgedRun(run, summary.metric).sign,
        evaluation=float(evaluations[-1]) if len(evaluations) else None,
        evaluation_name=run.evaluation,
    )


def urgency(row: RunRow) -> int:
    """Healthy runs all get the same, so that a list does not reshuffle as verdicts change."""
    if row.summary.outcome == "diverged":
        return 0
    return min(WORST_FIRST.index(row.summary.verdict), 2) if row.is_troubled else 3


def sortable(values: list[str | None]) -> "pd.Series[float] | pd.Series[str]":
    text = pd.Series(values, dtype="str")
    numbers = pd.to_numeric(text, errors="coerce")
    return numbers if numbers.isna().equals(text.isna()) else text


def with_joins_folded(notes: Sequence[str], runs: Sequence[Run]) -> list[str]:
    """The folders of a sweep are joined alike, so the note on one stands for the rest."""
    joined = dict.fromkeys(run.joined for run in runs if run.joined)
    if len(joined) < 3:
        return list(notes)
    more = f"The logs of {len(joined) - 1:,} more folders were joined too; each run names its own."
    return [f"{next(iter(joined))} {more}", *(note for note in notes if note not in joined)]
