"""Groups of seeds of the same experiment, judged by where each run ends up."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations
from statistics import median_high

import numpy as np
import scipy

from rl_core.compare.result import Band, Comparison, ComparisonError, Group, GroupPair
from rl_core.compare.settings import (
    differences,
    task_warning,
)
from rl_core.confidence import ALPHA, Z_OF_POWER
from rl_core.curves.evidence import JudgedRun
from rl_core.curves.lens import bucket_means
from rl_core.curves.listing import with_joins_folded
from rl_core.curves.names import RECORD_NUMBER, better_way, is_reward, stated_way
from rl_core.curves.recognition import assumed_higher, with_direction
from rl_core.curves.run import Run, Series
from rl_core.curves.summary import find_metric
from rl_core.curves.wording import number, place, position
from rl_core.typing import FloatArray
from rl_core.vocabulary import Better, direction
from rl_core.wording import counted, listed

# Intervals from a handful of seeds (Student, 1908; Welch, 1947).

MOST_SEEDS = 500


def margin(results: FloatArray) -> FloatArray:
    """Half the 95% interval of the mean along the first axis, which needs two or more."""
    seeds = len(results)
    error: FloatArray = results.std(axis=0, ddof=1) / np.sqrt(seeds)
    return error * float(scipy.special.stdtrit(seeds - 1, 1 - ALPHA / 2))


def welch(names: tuple[str, str], a: FloatArray, b: FloatArray, pairs: int, sign: int) -> GroupPair:
    """Compare two groups of seeds by Welch's t.

    Bonferroni's correction is made for `pairs` comparisons. `sign` is -1 if lower is better.
    """
    difference, alpha = float(a.mean() - b.mean()), ALPHA / pairs
    fewest = min(len(a), len(b))
    if fewest < 2:
        return GroupPair(*names, difference, None, None, None)
    variances, sizes = np.array([a.var(ddof=1), b.var(ddof=1)]), np.array([len(a), len(b)])
    shares = variances / sizes
    if not shares.any():  # Two seeds that agree exactly are too easily luck, as with 0 or 1.
        if fewest < 3:
            return GroupPair(*names, difference, None, None, None)
        half = 0.0
    else:
        freedom = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
        half = float(scipy.special.stdtrit(freedom, 1 - alpha / 2) * np.sqrt(shares.sum()))
    lower, upper = difference - half, difference + half
    if abs(difference) > half:
        return GroupPair(*names, difference, lower, upper, names[sign * difference < 0])
    needed = _seeds_needed(difference, variances, alpha)
    return GroupPair(*names, difference, lower, upper, None, needed and max(1, needed - fewest))


def _seeds_needed(difference: float, variances: FloatArray, alpha: float) -> int | None:
    if not difference:
        return None
    seeds = np.arange(2, MOST_SEEDS + 1)
    freedom = (seeds - 1) * variances.sum() ** 2 / (variances**2).sum()
    t = scipy.special.stdtrit(freedom, 1 - alpha / 2)
    shown = (t + Z_OF_POWER) * np.sqrt(variances.sum() / seeds)
    enough = seeds[shown <= abs(difference)]
    return int(enough[0]) if len(enough) else None


#: A run that got less than this share of the way that its fellows did has died.
ALIVE = 0.7
_BAND_POINTS = 80
#: Different seeds can agree on a curve with fewer distinct moves than this.
_FEWEST_TO_BE_A_COPY = 8

Curves = dict[str, dict[str, Series]]


#: What Stable-Baselines3 calls environment steps, in its monitors and in its progress log.
_ENVIRONMENT_STEPS = {"timesteps", "time/total_timesteps"}
_NO_VALUES = Series(np.empty(0), np.empty(0))


def compare_runs(
    groups: Mapping[str, Sequence[Run]],
    metric: str | None = None,
    at: float | None = None,
    better: Better | None = None,
) -> Comparison:
    """Each run's result is the mean of its last tenth of the x range that all share, up to `at`."""
    every = [run for runs in groups.values() for run in runs]
    if len(groups) < 2:
        varied = differences(groups)[1]
        only = f"A comparison needs two groups, but there is only {', '.join(groups)}."
        if varied:
            why = f"{only} Its runs differ in {listed(varied)}, so group them by that."
            raise ComparisonError(why, ("--by", varied[0]))
        raise ComparisonError(f"{only} Add the runs to compare it with, or group them another way.")
    if not metric:
        for run in every:
            # A table of final results has one value for each run, which is all that is needed.
            is_result = len(run.metrics[run.metric]) == 1 and better_way(run.metric)
            doubt = with_direction(run, better).doubt
            if doubt and not is_result:
                raise ComparisonError(
                    f"{run.name} cannot be compared. {doubt.message}", doubt.flags
                )
    x_name, name = _x_name(every), _metric(every, metric)
    better = better or _stated_direction(every, name)
    way = better or stated_way(name) or "higher"
    sign = 1 if way == "higher" else -1
    groups, copies = _without_copies(groups, name)
    lost = _diverged(groups, name, sign, at)
    curves = {
        g: {r.name: r.metrics.get(name, _NO_VALUES).finite for r in runs if r.name not in lost[g]}
        for g, runs in groups.items()
    }
    alive = _alive(curves, at)
    if not any(curves.values()):
        raise ComparisonError("Every run diverged. Compare them up to an earlier step.")
    if not any(alive.values()) or sum(bool(alive[g] or lost[g]) for g in groups) < 2:
        goal = "has values" if at is None else f"reaches {place(x_name, at)}"
        raise ComparisonError(f"Fewer than two groups have a run that {goal}.")
    start, end = _shared_range([s for runs in alive.values() for s in runs.values()], at, x_name)
    stretch = (end - (end - start) / 10, end)
    results = {g: {n: result_of(s, stretch) for n, s in runs.items()} for g, runs in alive.items()}
    between, within = differences(groups)
    found = [
        replace(
            _group(g, curves[g], results[g], (start, end)),
            diverged=tuple(lost[g]),
            settings=tuple((key, values[g]) for key, values in between.items()),
        )
        for g in groups
    ]
    pairs = [(a, b) for a, b in combinations(found, 2) if a.seeds and b.seeds and a.runs + b.runs]
    best = best_group(found, sign)
    notes = (
        *copies,
        *_notes(curves, alive, x_name, end),
        *divergence_notes(found),
        *_metric_notes(
            name, way, is_named=bool(metric or every[0].stated), is_directed=bool(better)
        ),
        *_setting_notes(list(between), within),
        *_notes_of(every),
    )
    warnings = [task_warning(groups)]
    if all(name == run.reward for run in every):
        compared = {g: [run for run in groups[g] if run.name in results[g]] for g in groups}
        warnings.append(_evaluation_warning(compared, best.name, stretch))
    if len(between) > 1:
        warnings.append(
            f"The groups differ in {len(between)} settings, so any of them may be the cause."
        )
    return Comparison(
        metric=name,
        x=x_name,
        stretch=stretch,
        groups=tuple(found),
        pairs=tuple(_pair(a, b, len(pairs), sign, bool(within)) for a, b in pairs),
        mixed=tuple(within),
        best=best.name,
        notes=tuple(dict.fromkeys(notes)),
        better=way,
        warnings=tuple(filter(None, warnings)),
    )


def _evaluation_warning(
    groups: Mapping[str, Sequence[Run]], best: str, stretch: tuple[float, float]
) -> str:
    """A sentence if another group than the `best` by training reward leads on the evaluation."""
    name = next((run.evaluation for run in groups[best] if run.evaluation != run.reward), None)
    if name is None:
        return ""
    results = {}
    for group, runs in groups.items():
        curves = [_up_to(run.metrics.get(name, _NO_VALUES).finite, stretch[1]) for run in runs]
        if values := [result_of(series, stretch) for series in curves if len(series)]:
            results[group] = np.array(values)
    sign = -1 if direction(name) == "lower" else 1
    leader = max(results, key=lambda g: (sign * results[g].mean(), g == best), default=best)
    if leader == best or best not in results:
        return ""
    pair = welch((leader, best), results[leader], results[best], len(results) - 1, sign)
    how = "clearly favours" if pair.winner else "leans the other way, within its noise, to"
    return (
        f"But the evaluation {how} {leader}: {number(results[leader].mean())} against "
        f"{number(results[best].mean())} on {name}."
    )


def _without_copies(
    groups: Mapping[str, Sequence[Run]], metric: str
) -> tuple[dict[str, list[Run]], list[str]]:
    """The groups without runs that copy another, and a note on each.

    A copy of a run is no further seed. It may have been taken before the run ended.
    """
    kept: dict[str, list[Run]] = {}
    notes = []
    for group, runs in groups.items():
        firsts: dict[bytes, list[tuple[str, FloatArray]]] = defaultdict(list)
        copies = set()
        for run in sorted(runs, key=lambda run: -len(run.metrics.get(metric, _NO_VALUES))):
            y = run.metrics.get(metric, _NO_VALUES).finite.y
            if len(np.unique(np.diff(y[:1000]))) < _FEWEST_TO_BE_A_COPY:
                continue
            alike = firsts[y[:_FEWEST_TO_BE_A_COPY].tobytes()]
            original = next((name for name, own in alike if np.array_equal(own[: len(y)], y)), None)
            if original:
                copies.add(run.name)
                notes.append(
                    f"{run.name} has the very same values as {original}, so it counts once."
                )
            else:
                alike.append((run.name, y))
        kept[group] = [run for run in runs if run.name not in copies]
    return kept, notes


def _x_name(runs: Sequence[Run]) -> str:
    names = {run.x_name for run in runs}
    if names & _ENVIRONMENT_STEPS and names <= {*_ENVIRONMENT_STEPS, "step"}:
        names = {max(names)}
    if len(names) > 1:
        shared = (n for n in sorted(names) if all(n in (r.x_name, *r.metrics) for r in runs))
        raise _differing(names, "x axes", "--x", next(shared, RECORD_NUMBER))
    return names.pop()


def _stated_direction(runs: Sequence[Run], metric: str) -> Better | None:
    said = {run.better for run in runs if run.better and run.metric == metric}
    if len(said) > 1:
        why = f"Higher {metric} is said to be better for some runs, and lower for others."
        raise ComparisonError(why, ("--higher-is-better",))
    return next(iter(said), None)


def _metric(runs: Sequence[Run], metric: str | None) -> str:
    """The name of the metric to compare.

    A run that died before it logged the metric does not stop the comparison.
    """
    if metric is None:
        rewards = Counter(run.metric for run in runs)
        shared = [m for m, _ in rewards.most_common() if all(m in r.metrics for r in runs)]
        stated = {run.stated for run in runs if run.stated}
        names = stated or set(list(filter(is_reward, shared))[:1] or rewards)
        if len(names) > 1:
            raise _differing(names, "metrics", "--metric", next(iter(shared), min(names)))
        return names.pop()
    names, errors = set(), []
    for run in runs:
        try:
            names.add(find_metric(run, metric))
        except ValueError as error:
            errors.append(error)
    if not names:
        close = get_close_matches(metric, runs[0].metrics, 1) or [runs[0].metric]
        raise ComparisonError(errors[0], ("--column", f"metric={close[0]}"))
    if len(names) > 1:
        raise _differing(names, "metrics", "--metric", min(names))
    return names.pop()


def have_steps(runs: Sequence[Run]) -> bool:
    """Whether any of the runs has an x axis other than the numbers of its records."""
    return any(run.x_name != RECORD_NUMBER for run in runs)


def _diverged(
    groups: Mapping[str, Sequence[Run]], metric: str, sign: int, at: float | None
) -> dict[str, list[str]]:
    """Each group's runs that diverged. Among final results, those are the ones with no number."""
    every = [run for runs in groups.values() for run in runs]
    values = {run.name: run.metrics.get(metric, _NO_VALUES) for run in every}
    if not have_steps(every) and all(len(series) <= 1 for series in values.values()):
        return {
            g: [r.name for r in runs if not len(values[r.name].finite)]
            for g, runs in groups.items()
        }
    return {
        g: [r.name for r in runs if has_diverged(r, metric, sign, at)] for g, runs in groups.items()
    }


def has_diverged(run: Run, metric: str, sign: int, at: float | None) -> bool:
    """By its own reward or by the metric compared. What happens after `at` does not count."""
    if at is not None:
        run = replace(run, metrics={name: _up_to(s, at) for name, s in run.metrics.items()})
    for name in dict.fromkeys((metric, metric if run.doubt else run.reward)):
        if name in run.metrics:
            judged = JudgedRun(run, name)
            # A value loss may grow tenfold in a healthy run, and so may whatever should be high.
            is_goal = name in (run.reward, run.evaluation) or is_reward(name)
            can_explode = is_goal and (name != metric or judged.sign == sign)
            is_broken = judged.broken_for_good or judged.has_stopped_training
            if is_broken or (can_explode and judged.has_exploded):
                return True
    return False


def _up_to(series: Series, end: float) -> Series:
    last = np.searchsorted(series.x, end, side="right")
    return Series(series.x[:last], series.y[:last])


def _pair(a: Group, b: Group, pairs: int, sign: int, is_mixed: bool) -> GroupPair:
    if not (a.runs and b.runs):
        return allowing_for_divergence(None, a, b)
    ours, theirs = (np.array([value for _, value in group.results]) for group in (a, b))
    pair = welch((a.name, b.name), ours, theirs, pairs, sign)
    if is_mixed:  # More seeds would not narrow a spread that comes from other settings.
        pair = replace(pair, more_seeds=None)
    return allowing_for_divergence(pair, a, b)


def allowing_for_divergence(pair: GroupPair | None, a: Group, b: Group) -> GroupPair:
    """Deny a win to the side that diverged more often. `pair` is None if one has no result."""
    steadier, other = sorted((a, b), key=lambda group: group.share_diverged)
    if pair is None:
        is_clear = not steadier.diverged and min(a.seeds, b.seeds) > 1
        winner = steadier.name if is_clear else None
        return GroupPair(a.name, b.name, None, None, None, winner, less_stable=other.name)
    if steadier.share_diverged == other.share_diverged:
        return pair
    winner = steadier.name if pair.winner == steadier.name else None
    return replace(pair, winner=winner, more_seeds=None, less_stable=other.name)


def best_group(groups: Sequence[Group], sign: int) -> Group:
    """The one with the best figure, among those that diverged least often."""
    with_results = (group for group in groups if group.runs)
    return min(with_results, key=lambda group: (group.share_diverged, -sign * (group.figure or 0)))


def divergence_notes(groups: Sequence[Group]) -> list[str]:
    return [
        f"{group.name}: {listed(group.diverged, 8)} diverged. Its mean covers only its other "
        "seeds, and it cannot beat a group in which a smaller share diverged."
        if group.runs
        else f"{group.name} has no result, because {listed(group.diverged, 8)} diverged."
        for group in groups
        if group.diverged
    ]


def _metric_notes(name: str, better: Better, is_named: bool, is_directed: bool) -> list[str]:
    if not is_named and not is_reward(name):
        return [f"No column is named like a reward, so {name} is used, with {better} as better."]
    if is_directed or stated_way(name):
        return []
    return [assumed_higher(name).message]


def _setting_notes(between: list[str], within: list[str]) -> list[str]:
    notes = []
    if len(between) > 1:
        notes.append(f"More than one setting differs between the groups: {listed(between, 6)}.")
    if within:
        notes.append(
            f"Runs of one group differ in {listed(within, 6)}, so they are not just seeds of one "
            "experiment. Filter them, to keep one value."
        )
    return notes


def _differing(found: set[str], what: str, *flags: str) -> ComparisonError:
    why = f"The runs have different {what} ({', '.join(sorted(found))}). Pick one that all have."
    return ComparisonError(why, flags)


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
        needed = origin + (ALIVE * (usual - origin) if at is None else 0.95 * (at - origin))
        alive[group] = {name: curves[group][name] for name, x in ends.items() if x >= needed}
    return alive


def _shared_range(curves: list[Series], at: float | None, x_name: str) -> tuple[float, float]:
    start = float(max(series.x[0] for series in curves))
    end = float(min(series.x[-1] for series in curves)) if at is None else at
    if end < start:
        raise ComparisonError(
            f"The runs do not overlap: one starts at {place(x_name, start)}, after "
            f"{position(end)}, where the comparison ends."
        )
    return start, end


def result_of(series: Series, stretch: tuple[float, float]) -> float:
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
    """The mean curve, with its interval.

    Over the shared range only, so the mean never jumps where a seed starts or ends.
    """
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


def _notes_of(runs: Sequence[Run]) -> list[str]:
    notes = dict.fromkeys(note for run in runs for note in (*run.notes, *run.problems))
    return with_joins_folded(list(notes), runs)
