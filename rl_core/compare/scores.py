"""Algorithms scored on many tasks, after Agarwal et al. (2021), "Deep RL at the edge of the
statistical precipice". An algorithm's scores are one array of seeds for each task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import isclose

import numpy as np
import pandas as pd
import scipy

from rl_core.compare.result import Band, Comparison, ComparisonError, Group, GroupPair
from rl_core.compare.runs import allowing_for_divergence, best_group, divergence_notes
from rl_core.confidence import ALPHA
from rl_core.samples.paired import holm, mean_of, paired
from rl_core.typing import FloatArray
from rl_core.vocabulary import Better
from rl_core.wording import counted

Scores = Sequence[FloatArray]

_PROFILE_POINTS = 81
_PROFILE_ROUNDS = 1000
_BATCH_CELLS = 200_000


def interquartile_mean(scores: FloatArray, shares: FloatArray | None = None) -> FloatArray:
    """The mean of the last axis without its lowest and highest quarter, rounded down.

    With `shares`, which sum to 1, each score has that weight and the quarters are exact.
    """
    if shares is not None:
        order = np.argsort(scores)
        inside = np.diff(shares[order].cumsum(axis=-1).clip(0.25, 0.75), prepend=0.25)
        return np.asarray(2 * (inside * np.take_along_axis(scores, order, -1)).sum(axis=-1))
    cut = scores.shape[-1] // 4
    mean: FloatArray = np.sort(scores)[..., cut : scores.shape[-1] - cut].mean(axis=-1)
    return mean


def resamples(scores: Scores, rounds: int, rng: np.random.Generator) -> Iterator[FloatArray]:
    """The stratified bootstrap, which redraws seeds within each task, in batches of rounds."""
    pooled, sizes = np.concatenate(scores), np.array([len(seeds) for seeds in scores])
    first, size = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
    high = int(sizes[0]) if (sizes == sizes[0]).all() else size  # One bound is much faster.
    batch = max(1, _BATCH_CELLS // len(pooled))
    for done in range(0, rounds, batch):
        yield pooled[first + rng.integers(high, size=(min(batch, rounds - done), len(pooled)))]


def improvement(a: Scores, b: Scores, rounds: int, rng: np.random.Generator) -> FloatArray:
    """The chance that a beats b on a task, a tie being half; then the same in each round."""
    total = np.zeros(rounds + 1)
    for ours, theirs in zip(a, b, strict=True):
        beats = (np.sign(ours[:, None] - theirs) + 1) / 2
        total += (
            (_weights(len(ours), rounds, rng) @ beats) * _weights(len(theirs), rounds, rng)
        ).sum(1)
    return total / len(a)


def compare_scores(
    table: pd.DataFrame, rounds: int = 5000, seed: int = 0, better: Better = "higher"
) -> Comparison:
    """Compare algorithms by their interquartile means, or by their pass rates.

    `table` has the columns algorithm, task, seed and score. A seed may be empty, and the score
    of a run that diverged is NaN.
    """
    if rounds < 100:
        raise ComparisonError("An interval needs 100 or more bootstrap rounds.")
    runs, notes = _runs(table)
    scores, task_notes = _by_task(runs)
    sign = 1 if better == "higher" else -1
    scored = table["score"].dropna()
    if scored.isin((0, 1)).all():
        found, pairs = _compare_passes(scores, sign)
    else:
        levels = np.linspace(scored.min(), scored.quantile(0.95), _PROFILE_POINTS)
        found, pairs = _compare_middles(scores, levels, rounds, seed, sign)
    groups = [
        replace(found.get(name, Group(name, 0, None, None, None)), diverged=diverged)
        for name, diverged in _diverged(runs).items()
    ]
    by_names = {(pair.a, pair.b): pair for pair in pairs}
    pairs = [
        allowing_for_divergence(by_names.get((a.name, b.name)), a, b)
        for a, b in combinations(groups, 2)
        if a.seeds and b.seeds and a.runs + b.runs
    ]
    notes += task_notes
    if lost := divergence_notes(groups):
        notes += lost
        notes.append(
            "A run with no finite score counts as diverged. If it was never made, delete its row."
        )
    best = best_group(groups, sign).name
    return Comparison("score", None, None, tuple(groups), tuple(pairs), best, tuple(notes), better)


def _compare_middles(
    scores: Mapping[str, Scores], levels: FloatArray, rounds: int, seed: int, sign: int
) -> tuple[dict[str, Group], list[GroupPair]]:
    """Compare algorithms by their interquartile means. `levels` are the points of a profile."""
    rng = np.random.default_rng(seed)
    shares = _shares(scores)
    draws = {}
    for name, tasks in scores.items():
        batches = resamples(tasks, rounds, rng)
        draws[name] = np.concatenate([interquartile_mean(own, shares.get(name)) for own in batches])
    groups = {
        name: _group(name, scores[name], shares.get(name), draws[name], levels, rng)
        for name in scores
    }
    names = list(combinations(scores, 2))
    pairs = [
        _pair(groups[a], groups[b], scores, draws[a] - draws[b], len(names), sign, rng)
        for a, b in names
    ]
    return groups, pairs


def _compare_passes(
    scores: Mapping[str, Scores], sign: int
) -> tuple[dict[str, Group], list[GroupPair]]:
    """Compare algorithms by their pass rates.

    The interquartile mean of passes and failures is 0 or 1 for most, so tasks are paired.
    """
    rates = {name: np.array([seeds.mean() for seeds in tasks]) for name, tasks in scores.items()}
    means = {name: mean_of(rate, top=1) for name, rate in rates.items()}
    groups = {
        name: Group(name, sum(map(len, scores[name])), mean.value, mean.ci_lower, mean.ci_upper)
        for name, mean in means.items()
    }
    found = {(a, b): paired(rates[a], rates[b]) for a, b in combinations(rates, 2)}
    stands = holm(np.array([gap.p for gap in found.values()]))
    pairs = []
    for ((a, b), gap), holds in zip(found.items(), stands, strict=True):
        winner = (a if sign * gap.difference > 0 else b) if holds else None
        ends = sorted(sign * end for end in (gap.ci_lower, gap.ci_upper) if end is not None)
        # With a tie as half a win, the chance of improvement follows from the difference.
        chance, *bounds = (min(1.0, max(0.0, 0.5 + x / 2)) for x in (sign * gap.difference, *ends))
        low, high = bounds or (None, None)
        pairs.append(
            GroupPair(
                a, b, gap.difference, gap.ci_lower, gap.ci_upper, winner, None, chance, low, high
            )
        )
    return groups, pairs


def _runs(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A row for each run, with the algorithms in the table's order, and a note if rows merged."""
    notes = []
    has_seed = table["seed"] != ""
    # Copies of a row, or the episodes of one run, show nothing of the noise between seeds.
    by_seed = table[has_seed].groupby(["algorithm", "task", "seed"], as_index=False)["score"].mean()
    if len(by_seed) < has_seed.sum():
        notes.append("Scores of one algorithm, task and seed are averaged, and count as one run.")
    runs = pd.concat([by_seed, table[~has_seed]])
    return pd.concat(runs[runs["algorithm"] == name] for name in table["algorithm"].unique()), notes


def _diverged(runs: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Each algorithm's runs that have no score, on the tasks that all with a score attempted."""
    algorithms = runs["algorithm"].unique()
    with_scores = runs[runs["algorithm"].isin(runs.dropna()["algorithm"])]
    attempts = with_scores.groupby("task")["algorithm"].nunique()
    lost = runs[
        runs["score"].isna() & runs["task"].isin(attempts.index[attempts == attempts.max()])
    ]
    names = (lost["task"] + " seed " + lost["seed"]).str.removesuffix(" seed ")
    return {name: tuple(names[lost["algorithm"] == name]) for name in algorithms}


def _by_task(runs: pd.DataFrame) -> tuple[dict[str, list[FloatArray]], list[str]]:
    notes = []
    scored = runs.dropna()
    cells = {
        key: np.sort(rows.to_numpy(float))
        for key, rows in scored.groupby(["algorithm", "task"])["score"]
    }
    algorithms, tasks = list(scored["algorithm"].unique()), sorted(scored["task"].unique())
    shared = [task for task in tasks if all((name, task) in cells for name in algorithms)]
    if runs["algorithm"].nunique() < 2 or not shared:
        raise ComparisonError(
            "A comparison needs two algorithms, and a task that all were scored on."
        )
    scores = {str(name): [cells[name, task] for task in shared] for name in algorithms}
    if partial := [task for task in tasks if task not in shared]:
        more = ", ..." if len(partial) > 8 else ""
        notes.append(
            "Left out, because not every algorithm was scored on them: "
            f"{counted(len(partial), 'task')} ({', '.join(partial[:8])}{more})."
        )
    if _shares(scores):
        notes.append("Tasks have different numbers of seeds. Each task counts the same.")
    return scores, notes


def _shares(scores: Mapping[str, Scores]) -> dict[str, FloatArray]:
    """Each score's weight, such that tasks count the same. Empty if they already do.

    Otherwise an algorithm would gain by losing a run on a hard task.
    """
    sizes = {name: np.array([len(seeds) for seeds in tasks]) for name, tasks in scores.items()}
    if not any(np.ptp(own) for own in sizes.values()):
        return {}
    return {name: np.repeat(1 / (own * len(own)), own) for name, own in sizes.items()}


def _group(
    name: str,
    scores: Scores,
    shares: FloatArray | None,
    draws: FloatArray,
    levels: FloatArray,
    rng: np.random.Generator,
) -> Group:
    pooled = np.concatenate(scores)
    measured = _usual_seeds(scores) > 1
    lower, upper = _interval(draws) if measured else (None, None)
    batches = resamples(scores, _PROFILE_ROUNDS, rng)
    profiles = np.concatenate(
        [np.average(batch[..., None] > levels, 1, shares) for batch in batches]
    )
    bounds = np.quantile(profiles, [ALPHA / 2, 1 - ALPHA / 2], axis=0) if measured else ()
    profile = (levels, np.average(pooled[:, None] > levels, 0, shares), *bounds)
    band = Band(*(tuple(values.tolist()) for values in profile))
    iqm = float(interquartile_mean(pooled, shares))
    mean = float(np.average(pooled, weights=shares))
    return Group(name, len(pooled), mean, lower, upper, iqm, curve=band)


def _pair(
    a: Group,
    b: Group,
    scores: Mapping[str, Scores],
    gaps: FloatArray,
    pairs: int,
    sign: int,
    rng: np.random.Generator,
) -> GroupPair:
    difference = (a.iqm or 0.0) - (b.iqm or 0.0)
    if isclose(a.iqm or 0.0, b.iqm or 0.0):  # With no noise, a rounding error would win.
        difference = 0.0
    ours, theirs = ([sign * seeds for seeds in scores[side.name]] for side in (a, b))
    chance = improvement(ours, theirs, min(len(gaps), 2000), rng)
    seeds = min(_usual_seeds(ours), _usual_seeds(theirs))
    if seeds < 2:
        return GroupPair(a.name, b.name, difference, None, None, None, None, float(chance[0]))
    half = _margin(gaps, seeds, len(ours), pairs)
    winner = None if abs(difference) <= half else a.name if sign * difference > 0 else b.name
    lower, upper = _interval(chance[1:])
    return GroupPair(
        a.name,
        b.name,
        difference,
        difference - half,
        difference + half,
        winner,
        None,
        float(chance[0]),
        lower,
        upper,
    )


def _margin(gaps: FloatArray, seeds: int, tasks: int, pairs: int) -> float:
    """Half the interval of a difference.

    Redrawing a few seeds understates their variance, which would hand out false wins.
    """
    error = gaps.std() * np.sqrt(seeds / (seeds - 1))
    return float(error * scipy.special.stdtrit(tasks * (seeds - 1), 1 - ALPHA / pairs / 2))


def _weights(seeds: int, rounds: int, rng: np.random.Generator) -> FloatArray:
    even = np.full(seeds, 1 / seeds)
    return np.vstack([even, rng.multinomial(seeds, even, rounds) / seeds])


def _usual_seeds(scores: Scores) -> int:
    """Seeds on a typical task: one lost run does not void the intervals."""
    return int(np.median([len(seeds) for seeds in scores]))


def _interval(draws: FloatArray) -> tuple[float, float]:
    lower, upper = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    return float(lower), float(upper)
