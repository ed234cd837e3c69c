"""From a run to everything that is drawn of it."""

from collections.abc import Collection, Iterator, Sequence
from math import isfinite

import numpy as np

from rl_core.curves import signals
from rl_core.curves.breakdown import penalties
from rl_core.curves.lens import Lens, Line, Mark, Panel, Points, RunView
from rl_core.curves.names import evaluation_metric
from rl_core.curves.run import Run
from rl_core.curves.summary import RunSummary
from rl_core.curves.trend import mean
from rl_core.curves.wording import finding_name, number, plain, position, title, unit
from rl_core.typing import FloatArray
from rl_core.vocabulary import words

_RATES = {
    "True positives (caught)": ("tp rate", "true positive rate", "tpr", "detection rate"),
    "False positives (false alarms)": ("fp rate", "false positive rate", "fpr"),
    "False negatives (missed)": ("fn rate", "false negative rate", "fnr"),
}
_SPREADS = frozenset({"std", "min", "max", "coef"})


def panels(run: Run, metric: str, also: Sequence[str], lens: Lens) -> tuple[Panel, ...]:
    """The usual panels, then one for each metric in ``also``."""
    alone = dict.fromkeys((*_watched(run), *also))
    singles = (
        Panel(title(name), "", (lens.for_metric(name).line(title(name), run.metrics[name]),))
        for name in alone
        if name != metric and name in run.metrics
    )
    return (*_rates(run, lens), *_bonus(run, lens), *singles)


def by_prefix(runs: Sequence[RunSummary], search: str = "") -> dict[str, list[str]]:
    """The metrics that hold every word of `search`, by what comes before their first slash.

    The rewards and evaluations come first, in a section of their own.
    """
    goals = [run.metric for run in runs] + [evaluation_metric(run.metrics) for run in runs]
    names = {name for run in runs for name in run.metrics}
    others = sorted(names, key=lambda name: ("/" in name, name.casefold()))
    found: dict[str, list[str]] = {}
    for name in dict.fromkeys(filter(None, (*goals, *others))):
        if all(word in name.casefold() for word in search.casefold().split()):
            prefix = name.partition("/")[0] if "/" in name else "No prefix"
            found.setdefault("Reward and evaluation" if name in goals else prefix, []).append(name)
    return found


def chart_title(metric: str, beside: Collection[str]) -> str:
    """`beside` are its run's metrics. In a Stable-Baselines3 monitor, `t` is the clock."""
    return "Seconds elapsed" if metric == "t" and {"r", "l"} <= {*beside} else title(metric)


def in_use(run: Run, *spellings: str) -> str | None:
    """The metric with one of these names, unless the logger only filled in its default."""
    for name, series in run.metrics.items():
        if " ".join(words(name)) in spellings and name not in run.unused and len(series.finite):
            return name
    return None


def _rates(run: Run, lens: Lens) -> Iterator[Panel]:
    lines = tuple(
        lens.line(label, run.metrics[name], fewest=2)
        for label, spellings in _RATES.items()
        if (name := in_use(run, *spellings))
    )
    if lines:
        yield Panel("Detection quality", "Rate", lines)


def _bonus(run: Run, lens: Lens) -> Iterator[Panel]:
    def unsmoothed(label: str, spelling: str) -> Line | None:
        if name := in_use(run, spelling):
            series = run.metrics[name].finite
            return Line(label, lens.points(series.x, series.y))
        return None

    bonus = unsmoothed("Terminal bonus", "terminal bonus")
    milestones = unsmoothed("Milestones", "milestone")
    if bonus:
        heading = "Terminal bonus and milestones" if milestones else bonus.label
        yield Panel(heading, bonus.label, (bonus,), milestones, filled=True)
    elif milestones:
        yield Panel(milestones.label, "", (milestones,))


def _watched(run: Run) -> Iterator[str]:
    if run.evaluation:
        yield run.evaluation
    if name := in_use(run, "exp accuracy"):
        yield name
    length = signals.completion_length(run)
    found = [signals.entropy(run), *signals.divergences(run)[:1], length]
    yield from (signal.name for signal in found if signal and run.metrics[signal.name].varies)
    parts = {name: set(words(name)) for name in run.metrics if name not in run.components.values()}
    for wanted in ({"loss"},) if length else ({"len", "length", "l"}, {"loss"}):
        named = [
            name
            for name, found in parts.items()
            if found & wanted and not found & _SPREADS and run.metrics[name].varies
        ]
        if named:
            yield min(named, key=lambda name: len(parts[name]))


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
        reward=lens.for_metric(summary.metric).line(title(summary.metric), series, fewest=2),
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
        heatmap=lens.heatmap(components, penalties(run)),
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
    if summary.trend != "none" and (summary.slope > 0) != (summary.trend == "up"):
        return None  # An absurd value owns the line.
    ends = (float(x[0]), float(x[-1]))
    fitted = tuple(summary.mean + summary.slope * (end - mean(x)) for end in ends)
    pace = f"{number(abs(summary.slope))} per {unit(summary.x)}"
    label = {"up": f"Trend ↑ {pace}", "down": f"Trend ↓ {pace}", "none": "No clear trend"}
    return Line(label[summary.trend], Points(ends, fitted)) if all(map(isfinite, fitted)) else None


def _phases(run: Run) -> tuple[Mark, ...]:
    phases = run.phases
    if phases is None:
        return ()
    word = title(phases.column.rpartition("/")[2])
    return tuple(Mark(x, f"{word} {name}") for x, name in phases.changes)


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
