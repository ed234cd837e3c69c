"""Groups of seeds of the same experiment, judged by where each run ends up."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations
from statistics import median_high

import numpy as np
from scipy.special import ndtri, stdtrit

from rl_core.compare.result import Band, Comparison, ComparisonError, Group, Pair
from rl_core.confidence import ALPHA
from rl_core.curves.lens import bucket_means
from rl_core.curves.names import is_reward, lower_is_better
from rl_core.curves.run import Run, Series
from rl_core.curves.summary import find_metric
from rl_core.curves.wording import place, position
from rl_core.typing import FloatArray
from rl_core.wording import counted

NAME, FOLDER = "name", "folder"
UNSET = "(not set)"
_SEED = re.compile(r"(?<![a-z])(?:seed|run|trial|rep|s)[ _=-]?\d+(?![\w.])|seed[ _=-]?\d+", re.I)
_LAST_NUMBER = re.compile(r"(?<![\d.])\d+$")

Groups = dict[str, list[Run]]


def without_seed(name: str) -> str:
    """`ppo_seed3`, `ppo/s3` and `ppo-3` are all `ppo`."""
    bare, found = _SEED.subn("", name)
    bare = bare if found else _LAST_NUMBER.sub("", name)
    return re.sub(r"([ _/=-])[ _/=-]+", r"\1", bare).strip(" _/=-") or "runs"


def group_by(runs: Sequence[Run], key: str, folders: Mapping[str, str]) -> Groups:
    """By a hyperparameter, or by `NAME` or `FOLDER`. `folders` gives each run's, by name."""
    label: Callable[[Run], str]
    if key == FOLDER:
        label = lambda run: folders[run.name]  # noqa: E731
    elif key == NAME:
        label = lambda run: without_seed(run.name)  # noqa: E731
    else:
        setting = _setting(runs, key)
        label = lambda run: run.config.get(setting, UNSET)  # noqa: E731
    groups: Groups = {}
    for run in runs:
        groups.setdefault(label(run), []).append(run)
    return groups


def group_by_patterns(runs: Sequence[Run], patterns: Sequence[tuple[str, str]]) -> Groups:
    """Each pattern is a glob on run names. Patterns with one name make one group."""
    groups: Groups = {}
    for name, pattern in patterns:
        matches = [run for run in runs if fnmatchcase(run.name, pattern) or run.name == pattern]
        if not matches:
            some = ", ".join(run.name for run in runs[:8])
            raise ComparisonError(f"No run's name matches {pattern!r}. The runs include {some}.")
        groups[name] = list(dict.fromkeys([*groups.get(name, ()), *matches]))
    return disjoint(groups)


def disjoint(groups: Groups) -> Groups:
    homes: dict[str, str] = {}
    for group, runs in groups.items():
        for run in runs:
            if homes.setdefault(run.name, group) != group:
                raise ComparisonError(f"{run.name} is in both {homes[run.name]} and {group}.")
    return groups


def differing(configs: Sequence[Mapping[str, str]]) -> list[str]:
    """The hyperparameters that are not the same in all the runs that have any."""
    known = [config for config in configs if config]
    keys = dict.fromkeys(key for config in known for key in config)
    spread = {key: len({config.get(key) for config in known}) for key in keys}
    values = {key: len({config[key] for config in known if key in config}) for key in keys}
    # One that is merely missing here and there says less than one that was set differently.
    return sorted((key for key in keys if spread[key] > 1), key=lambda key: values[key] == 1)


def _setting(runs: Sequence[Run], key: str) -> str:
    keys = {name for run in runs for name in run.config}
    ending = sorted(name for name in keys if name.endswith(f".{key}"))
    if key in keys or len(ending) == 1:
        return key if key in keys else ending[0]
    known = ", ".join(ending or differing([run.config for run in runs])[:20]) or "none"
    raise ComparisonError(
        f"No one hyperparameter is called {key!r}. Those to choose from: {known}."
    )


# Intervals from a handful of seeds (Student, 1908; Welch, 1947).

POWER = 0.8
MOST_SEEDS = 500


def margin(results: FloatArray) -> FloatArray:
    """Half the 95% interval of the mean along the first axis, which needs two or more."""
    seeds = len(results)
    error: FloatArray = results.std(axis=0, ddof=1) / np.sqrt(seeds)
    return error * float(stdtrit(seeds - 1, 1 - ALPHA / 2))


def welch(names: tuple[str, str], a: FloatArray, b: FloatArray, pairs: int, sign: int) -> Pair:
    """Bonferroni's correction is made for `pairs` comparisons. `sign` is -1 if lower is better."""
    difference, alpha = float(a.mean() - b.mean()), ALPHA / pairs
    fewest = min(len(a), len(b))
    if fewest < 2:
        return Pair(*names, difference, None, None, None)
    variances, sizes = np.array([a.var(ddof=1), b.var(ddof=1)]), np.array([len(a), len(b)])
    shares = variances / sizes
    if not shares.any():  # Two seeds that agree exactly are too easily luck, as with 0 or 1.
        if fewest < 3:
            return Pair(*names, difference, None, None, None)
        half = 0.0
    else:
        freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
        half = float(stdtrit(freedom, 1 - alpha / 2) * np.sqrt(shares.sum()))
    lower, upper = difference - half, difference + half
    if abs(difference) > half:
        return Pair(*names, difference, lower, upper, names[sign * difference < 0])
    needed = _seeds_needed(difference, variances, alpha)
    return Pair(*names, difference, lower, upper, None, needed and max(1, needed - fewest))


def _seeds_needed(difference: float, variances: FloatArray, alpha: float) -> int | None:
    if not difference:
        return None
    seeds = np.arange(2, MOST_SEEDS + 1)
    freedom = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()
    shown = (stdtrit(freedom, 1 - alpha / 2) + ndtri(POWER)) * np.sqrt(variances.sum() / seeds)
    enough = seeds[shown <= abs(difference)]
    return int(enough[0]) if len(enough) else None


#: A run that got less than this share of the way that its fellows did has died.
_ALIVE = 0.7
_BAND_POINTS = 80

Curves = dict[str, dict[str, Series]]


def compare_runs(
    groups: Mapping[str, Sequence[Run]], metric: str | None = None, at: float | None = None
) -> Comparison:
    """Each run's result is the mean of its last tenth of the x range that all share, up to `at`."""
    if len(groups) < 2:
        raise ComparisonError(
            f"A comparison needs two groups, but there is only {', '.join(groups)}."
        )
    every = [run for runs in groups.values() for run in runs]
    if not metric and (guessed := next((run for run in every if run.doubt), None)):
        raise ComparisonError(
            f"{guessed.name} shows no sign of training or has no reward, so {guessed.reward} "
            "would be only a guess. Say what to compare with --metric, or under Metric on the page."
        )
    x_name = _one({run.x_name for run in every}, "x axes", "--x")
    name = _one({find_metric(run, metric) for run in every}, "metrics", "--metric")
    curves = {
        group: {run.name: run.metrics[name].finite for run in runs}
        for group, runs in groups.items()
    }
    alive = _alive(curves, at)
    if sum(map(bool, alive.values())) < 2:
        goal = "has values" if at is None else f"reaches {place(x_name, at)}"
        raise ComparisonError(f"Fewer than two groups have a run that {goal}.")
    start, end = _shared_range([s for runs in alive.values() for s in runs.values()], at, x_name)
    stretch = (end - (end - start) / 10, end)
    results = {g: {n: _result(s, stretch) for n, s in runs.items()} for g, runs in alive.items()}
    values = {group: np.array(list(found.values())) for group, found in results.items() if found}
    sign, pairs = -1 if lower_is_better(name) else 1, list(combinations(values, 2))
    notes = _notes(curves, alive, x_name, end)
    if not metric and not is_reward(name):
        better = "higher" if sign > 0 else "lower"
        notes += (f"No column is named like a reward, so {name} is used, with {better} as better.",)
    said = dict.fromkeys(note for run in every for note in (*run.notes, *run.problems))
    return Comparison(
        metric=name,
        x=x_name,
        stretch=stretch,
        groups=tuple(_group(g, curves[g], results[g], (start, end)) for g in groups),
        pairs=tuple(welch((a, b), values[a], values[b], len(pairs), sign) for a, b in pairs),
        best=max(values, key=lambda group: sign * values[group].mean()),
        notes=(*notes, *said),
    )


def _one(found: set[str], what: str, flag: str) -> str:
    if len(found) > 1:
        raise ComparisonError(
            f"The runs have different {what} ({', '.join(sorted(found))}). "
            f"Pick one that all have with {flag}."
        )
    return found.pop()


def _alive(curves: Curves, at: float | None) -> Curves:
    reach = {g: {n: s.x[-1] for n, s in runs.items() if len(s)} for g, runs in curves.items()}
    if not any(reach.values()):
        return {group: {} for group in curves}
    origin = min(s.x[0] for runs in curves.values() for s in runs.values() if len(s))
    overall = median_high(x for ends in reach.values() for x in ends.values())
    alive: Curves = {}
    for group, ends in reach.items():
        # A group that was given a smaller budget has not died, nor have a long run's fellows.
        usual = max(median_high(ends.values()), min(max(ends.values()), overall)) if ends else 0
        needed = origin + (_ALIVE * (usual - origin) if at is None else 0.95 * (at - origin))
        alive[group] = {name: curves[group][name] for name, x in ends.items() if x >= needed}
    return alive


def _shared_range(curves: list[Series], at: float | None, x_name: str) -> tuple[float, float]:
    start = float(max(series.x[0] for series in curves))
    end = float(min(series.x[-1] for series in curves)) if at is None else at
    if end < start:
        raise ComparisonError(
            f"The runs share no stretch: one starts at {place(x_name, start)}, "
            f"after {position(end)}, where the comparison ends."
        )
    return start, end


def _result(series: Series, stretch: tuple[float, float]) -> float:
    first, last = np.searchsorted(series.x, stretch, side="right")
    return float(series.y[min(first, last - 1) : last].mean())


def _group(
    name: str, curves: Mapping[str, Series], results: dict[str, float], shared: tuple[float, float]
) -> Group:
    died = tuple(run for run in curves if run not in results)
    if not results:
        return Group(name, 0, None, None, None, died_early=died)
    values = np.array(list(results.values()))
    mean, half = float(values.mean()), float(margin(values)) if len(values) > 1 else None
    lower, upper = (None, None) if half is None else (mean - half, mean + half)
    band = _band([curves[run] for run in results], shared)
    return Group(name, len(values), mean, lower, upper, None, tuple(results.items()), died, band)


def _band(curves: list[Series], shared: tuple[float, float]) -> Band:
    """Over the shared range only, so the mean never jumps where a seed starts or ends."""
    points = min(_BAND_POINTS, *map(len, curves))
    edges = np.linspace(shared[0], np.nextafter(shared[1], np.inf), points + 1)
    x = (edges[:-1] + edges[1:]) / 2
    rows = np.array([_on_grid(series, x, edges) for series in curves])
    mean = rows.mean(axis=0)
    bounds = (mean - margin(rows), mean + margin(rows)) if len(rows) > 1 else ()
    return Band(*(tuple(values.tolist()) for values in (x, mean, *bounds)))


def _on_grid(series: Series, x: FloatArray, edges: FloatArray) -> FloatArray:
    means = bucket_means(series.x, series.y, edges)
    return np.where(np.isnan(means), np.interp(x, series.x, series.y), means)


def _notes(curves: Curves, alive: Curves, x_name: str, end: float) -> tuple[str, ...]:
    notes = []
    for group, runs in curves.items():
        ends = [
            f"{name} ({place(x_name, series.x[-1]) if len(series) else 'no values'})"
            for name, series in runs.items()
            if name not in alive[group]
        ]
        if ends:
            notes.append(
                f"{group}: {len(ends)} of {counted(len(runs), 'run')} stopped early and "
                f"{'is' if len(ends) == 1 else 'are'} left out, which may flatter it: "
                f"{', '.join(ends)}."
            )
    if any(series.x[-1] > 1.1 * end for runs in alive.values() for series in runs.values()):
        notes.append(f"Some runs go on past {place(x_name, end)}, where the comparison ends.")
    return tuple(notes)
