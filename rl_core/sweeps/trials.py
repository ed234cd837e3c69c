"""The trials of a sweep, from its runs and from what Optuna recorded of them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from statistics import median_high
from typing import Literal

import numpy as np

from rl_core.compare.runs import ALIVE, has_diverged, result_of
from rl_core.compare.settings import called, canonical, is_task, logged_value, task_in, task_of
from rl_core.curves.listing import has_finished
from rl_core.curves.names import held_out_loss, is_loss, is_setting, stated_way
from rl_core.curves.run import Run, Series
from rl_core.curves.summary import find_metric
from rl_core.reading import Reading, Refusal
from rl_core.vocabulary import Better
from rl_core.wording import counted, listed

State = Literal["complete", "stopped early", "pruned", "diverged", "failed", "running"]
FAILED: tuple[State, ...] = ("diverged", "failed")

FEWEST_TRIALS = 3
_MOST_TO_GO_BY = 50
_TRIAL_NUMBER = re.compile(r"(?:^|[/_ -])trial[_ -]?(\d+)(?![\d.])|(?:^|/)(\d+)$", re.I)


@dataclass(frozen=True)
class Tried:
    """One trial as it was recorded. `is_run` if its name is that of a run."""

    name: str
    result: float | None
    settings: Mapping[str, str]
    state: State = "complete"
    is_run: bool = False
    #: Optuna's number for it.
    number: int | None = None
    #: The results that it reported on its way, if they are known.
    curve: Series | None = None


@dataclass(frozen=True)
class Study:
    """Trials that are judged by one metric."""

    metric: str
    better: Better | None
    trials: tuple[Tried, ...]
    name: str = ""
    #: For the settings of which it is known, whether they were drawn on a log scale.
    on_log_scale: Mapping[str, bool] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    #: The columns among the settings that nothing marks as such, and that may have been measured.
    unmarked: frozenset[str] = frozenset()
    #: Whether the user or Optuna named the settings, so that none is a trial's name or path.
    is_stated: bool = False
    #: The task of its trials, if those on other tasks were left out.
    task: str | None = None

    def on_one_task(self, settings: Collection[str] = ()) -> "Study":
        """With the trials of the task that has most, since tasks are not on one scale.

        A column among the user's `settings` is no task.
        """
        known = {key for trial in self.trials for key in trial.settings}
        keys = [key for key in sorted(known) if is_task(key) and key not in settings]
        keys = [key for key in keys if not _numbers_the_trials(key, self.trials)]
        tasks = [task_in({k: t.settings.get(k, "") for k in keys}) for t in self.trials]
        counts = Counter(filter(None, tasks))
        if len(counts) < 2:
            return self
        task, count = counts.most_common(1)[0]
        advice = f"If they are on one scale, name {listed(keys)} among the settings."
        if count < FEWEST_TRIALS:
            raise Refusal(
                f"These trials are on different tasks ({listed(list(counts), 8)}), and none has "
                f"the {FEWEST_TRIALS} that a sweep needs. {advice}"
            )
        trials = tuple(trial for trial, own in zip(self.trials, tasks, strict=True) if own == task)
        others = [own or "no named task" for own in dict.fromkeys(tasks) if own != task]
        note = (
            f"Left out, as they are on another task: the trials on {listed(others, 8)}. "
            f"Judge each task's trials apart. {advice}"
        )
        return replace(self, trials=trials, task=task, notes=(note, *self.notes))

    def with_only(self, settings: Sequence[str]) -> "Study":
        """With the settings that the user has named, and no others."""
        known = list(dict.fromkeys(name for trial in self.trials for name in trial.settings))
        for name in settings:
            if name not in known:
                raise Refusal(f"No setting is called {name!r}. They are {listed(known, 20)}.")
        trials = tuple(
            replace(trial, settings={k: v for k, v in trial.settings.items() if k in settings})
            for trial in self.trials
        )
        return replace(self, trials=trials, unmarked=frozenset(), is_stated=True)


def _numbers_the_trials(key: str, trials: Sequence[Tried]) -> bool:
    """Whether it is a number of each trial's own, as the task id of an array job is."""
    values = {canonical(trial.settings.get(key, "")) for trial in trials}
    return len(values) == len(trials) and all(isinstance(value, float) for value in values)


def study_of_runs(runs: Sequence[Run], metric: str | None, growing: Collection[str] = ()) -> Study:
    """Of the largest set of runs that are on one task. `growing` names those that are live."""
    family = _largest_family(runs)
    name = _metric(family, metric)
    stated = next((run.better for run in family if run.better), None)
    better = stated or stated_way(name)
    usual = median_high(_reach(run) for run in family)
    trials, lacking = [], []
    for run, settings in zip(family, _settings(family), strict=True):
        state: State = "complete"
        if has_diverged(run, name, -1 if better == "lower" else 1, None):
            state = "diverged"
        elif _reach(run) < ALIVE * usual and not has_finished(run):
            state = "running" if run.name in growing else "stopped early"
        result = None if state == "diverged" else _last_tenth(run, name)
        if result is None and state == "complete":
            lacking.append(run.name)
        else:
            curve = run.metrics[name].finite if result is not None else None
            trials.append(Tried(run.name, result, settings, state, is_run=True, curve=curve))
    notes = []
    if others := [run.name for run in runs if run not in family]:
        notes.append(
            f"Left out, as they are on another task or log other metrics: {listed(others)}."
        )
    if lacking:
        notes.append(f"Left out, as they have no {name}: {listed(lacking)}.")
    stored = {key for run in family for key in run.config}
    logged = frozenset(key for trial in trials for key in trial.settings) - stored
    return Study(name, better, tuple(trials), notes=tuple(notes), unmarked=logged)


def _largest_family(runs: Sequence[Run]) -> list[Run]:
    """The largest set of runs on one task. Results on different tasks are not on one scale."""
    families: dict[tuple[str | None, str], list[Run]] = {}
    for run in runs:
        families.setdefault((task_of(run), run.reward), []).append(run)

    def size(family: list[Run]) -> tuple[int, int]:
        return len({tuple(sorted(run.config.items())) for run in family}), len(family)

    return max(families.values(), key=size)


def _metric(runs: Sequence[Run], asked: str | None) -> str:
    """The one that was asked for, or else the evaluation if at least half of the runs have one."""
    asked = asked or next((run.stated for run in runs if run.stated), None)
    if asked:
        return find_metric(
            max(runs, key=lambda run: (asked in run.metrics, len(run.metrics))), asked
        )
    evaluations = Counter(filter(None, map(_evaluation, runs)))
    for name, count in evaluations.most_common(1):
        if 2 * count >= len(runs):
            return name
    if not stated_way(runs[0].metric) and not runs[0].better:
        why = f"Nothing shows that {runs[0].metric} is a result, or which way is better."
        raise Refusal(why, ("--metric", runs[0].metric, "--higher-is-better"))
    return runs[0].metric


def _evaluation(run: Run) -> str | None:
    return run.evaluation or (held_out_loss(run.metrics) if is_loss(run.reward) else None)


def _reach(run: Run) -> float:
    x = run.metrics[run.reward].x
    return float(x[-1]) if len(x) else 0.0


def _last_tenth(run: Run, metric: str) -> float | None:
    if metric not in run.metrics or not len(series := run.metrics[metric].finite):
        return None
    start, end = float(series.x[0]), float(series.x[-1])
    return result_of(series, (end - (end - start) / 10, end))


def _settings(runs: Sequence[Run]) -> list[dict[str, str]]:
    """Those that the runs stored, and any other column that is constant in every run."""
    found = [dict(run.config) for run in runs]
    stored = {key for run in runs for key in run.config}
    for name in dict.fromkeys(name for run in runs for name in (*run.labels, *run.metrics)):
        if called(stored, re.split(r"[./]", name)[-1]):
            continue
        values = [_constant(run, name) for run in runs]
        having = [name in run.metrics or name in run.labels for run in runs]
        if having == [value is not None for value in values]:
            for settings, value in zip(found, values, strict=True):
                if value is not None:
                    settings[name] = value
    return found


def _constant(run: Run, name: str) -> str | None:
    if name in run.labels:
        names = set(run.labels[name].names)
        return names.pop() if len(names) == 1 else None
    # A figure that is logged once, such as the time that it all took, is no setting.
    if name not in run.metrics or not (is_setting(name) or len(run.metrics[name]) > 2):
        return None
    return logged_value(run, name)


def joined(of_runs: Study, recorded: Sequence[Study]) -> Study:
    """The runs with the settings and states of the Optuna study that they belong to, if any does.

    If most of its trials have left no run, the study stands for itself.
    """
    matches = [[_record_of(trial, study) for trial in of_runs.trials] for study in recorded]
    counts = [sum(map(bool, found)) for found in matches]
    if not any(counts):
        return of_runs
    place = counts.index(max(counts))
    study, records = recorded[place], matches[place]
    numbers = {record.number for record in records if record}
    absent = [trial for trial in study.trials if trial.number not in numbers]
    lost = [trial.name for trial in absent if trial.state == "complete"]
    if len(lost) > len(numbers):
        return study
    trials = [
        replace(trial, result=None, curve=None) for trial in absent if trial.state != "complete"
    ]
    strays, first_runs = [], set[int | None]()
    for trial, record in zip(of_runs.trials, records, strict=True):
        if record is None:
            strays.append(trial.name)
            continue
        is_rerun = record.number in first_runs or _number(trial) not in (None, record.number)
        keeps_state = is_rerun or record.state == "complete" or trial.state == "diverged"
        state = trial.state if keeps_state else record.state
        result = None if state == "failed" else trial.result
        trials.append(replace(trial, settings=record.settings, state=state, result=result))
        if not is_rerun:
            first_runs.add(record.number)
    notes = [f"Settings and states are from Optuna's study {study.name}."]
    if lost:
        notes.append(f"Left out, as no log was found for them: {listed(lost)}.")
    if strays:
        notes.append(f"{counted(len(strays), 'run')} of no trial are left out: {listed(strays)}.")
    return replace(
        of_runs,
        trials=tuple(trials),
        on_log_scale=study.on_log_scale,
        notes=(*of_runs.notes, *notes),
        unmarked=frozenset(),
        is_stated=True,
    )


def _number(trial: Tried) -> int | None:
    found = _TRIAL_NUMBER.search(trial.name)
    return int(found[1] or found[2]) if found else None


def _record_of(trial: Tried, study: Study) -> Tried | None:
    """By its number if no setting contradicts that, or else by all of its settings."""
    number = _number(trial)
    for record in study.trials:
        if record.number == number and False not in _agreements(trial, record):
            return record
    for record in study.trials:
        if record.settings and all(_agreements(trial, record)):
            return record
    return None


def _agreements(trial: Tried, record: Tried) -> list[bool | None]:
    """For each of the record's settings, whether the run has that value. None if it has none."""
    found: list[bool | None] = []
    for key, text in record.settings.items():
        own = [trial.settings[name] for name in called(trial.settings, key)]
        found.append(any(_is_same(text, value) for value in own) if own else None)
    return found


def _is_same(first: str, second: str) -> bool:
    a, b = canonical(first), canonical(second)
    if isinstance(a, float) and isinstance(b, float):
        return isclose(a, b, rel_tol=1e-5)  # An event file holds only seven digits.
    return first.casefold() == second.casefold()


def projected(trials: Sequence[Tried]) -> dict[str, float]:
    """Each result. A pruned trial's is moved by what complete ones went on to gain from there.

    Otherwise the step at which it was pruned would pass for an effect of its settings.
    """
    whole = [t for t in trials if t.state == "complete" and t.curve and t.result is not None]
    results = {trial.name: trial.result for trial in trials if trial.result is not None}
    for trial in trials:
        if trial.state == "pruned" and trial.curve and trial.name in results and whole:
            end = trial.curve.x[-1]
            then = [np.interp(end, t.curve.x, t.curve.y) for t in whole[:_MOST_TO_GO_BY] if t.curve]
            gains = np.array([results[t.name] for t in whole[:_MOST_TO_GO_BY]]) - then
            results[trial.name] += float(np.median(gains))
    return results
