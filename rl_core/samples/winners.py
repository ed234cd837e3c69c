"""Who wins, on one benchmark and over many.

A winner must hold however the errored samples are counted, however often an unfinished
evaluation is looked at, and after Holm's correction for everything else that was tested.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, cycle

import numpy as np

from rl_core.confidence import ALPHA, at_every_look
from rl_core.samples.paired import Difference, every_pair, holm, mcnemar, paired
from rl_core.samples.scores import Benchmark, Pair, Scores
from rl_core.typing import FloatArray, IntArray
from rl_core.wording import counted

#: All the looks at an unfinished evaluation together name a false winner this often.
ALPHA_OF_LOOKS = 0.01
#: The level of the test of all benchmarks together, which comes on top of those of each.
_POOLED = ALPHA / 2
#: With fewer clusters, or lone items, not even a loss on every one of them is beyond luck.
FEWEST_CLUSTERS = 6
#: A gate needs a score from both models on this share of the items.
_LEAST_SCORED = 0.75
_TOGETHER = "all the benchmarks together"


def difference(
    first: FloatArray,
    second: FloatArray,
    clusters: IntArray | None,
    strata: IntArray | None = None,
) -> Difference | None:
    """The paired difference on the items that both have."""
    shared = ~np.isnan(first + second)
    if shared.all():
        return paired(first, second, clusters, strata)
    within = None if clusters is None else clusters[shared]
    tasks = None if strata is None else strata[shared]
    return paired(first[shared], second[shared], within, tasks) if shared.any() else None


def deciding_p(readings: Sequence[Difference | None], progress: float) -> float:
    """The p to hold against 5%: that of the weakest reading, allowing for further looks.

    `progress` is 1 if both models have finished, 0 if one has not, and between if one lacks only
    a few items. Those may be still to come, so that look gets half of the final one's chance.
    """
    found = [each for each in readings if each]
    if len(found) < len(readings) or len({np.sign(each.difference) for each in found}) > 1:
        return 1.0
    if progress:
        return min(1.0, max(each.p for each in found) / progress)
    return min(1.0, max(at_every_look(f.p, f.items) for f in found) * ALPHA / ALPHA_OF_LOOKS)


def pairs(scores: Scores, names: Sequence[str], clusters: IntArray | None) -> tuple[Pair, ...]:
    """Every two of the models, in the order of `names`."""
    rows = [scores.models.index(name) for name in names]
    order = list(combinations(rows, 2))
    by_reading = [_differences(means, rows, clusters, scores.strata) for means in scores.readings]
    readings = list(zip(*by_reading, strict=True))
    p = [deciding_p(own, scores.progress(*two)) for own, two in zip(readings, order, strict=True)]
    tested = np.array([own[0] is not None for own in readings], bool)
    stands = np.zeros(len(order), bool)
    stands[tested] = holm(np.array(p)[tested])
    return tuple(
        _pair(scores, two, own, p[at], bool(stands[at]))
        for at, (two, own) in enumerate(zip(order, readings, strict=True))
    )


def _differences(
    means: FloatArray, rows: Sequence[int], clusters: IntArray | None, strata: IntArray | None
) -> Sequence[Difference | None]:
    order = list(combinations(rows, 2))
    is_passed, is_failed, is_lacking = means == 1, means == 0, np.isnan(means)
    is_plain = clusters is None and strata is None
    if is_plain and (is_passed | is_failed | is_lacking).all():
        # Counting bits gives what every pair needs, a hundred times as fast as pair by pair.
        passed, failed = np.packbits(is_passed, axis=1), np.packbits(is_failed, axis=1)
        has = passed | failed
        shared = [np.bitwise_count(row & has).sum(axis=1).tolist() for row in has]
        gains = [np.bitwise_count(row & failed).sum(axis=1).tolist() for row in passed]
        return [
            mcnemar(shared[a][b], gains[a][b], gains[b][a]) if shared[a][b] else None
            for a, b in order
        ]
    if is_plain and not is_lacking.any():
        return list(every_pair(means[list(rows)]).values())
    return [difference(means[a], means[b], clusters, strata) for a, b in order]


def _pair(
    scores: Scores,
    rows: tuple[int, int],
    readings: Sequence[Difference | None],
    p: float,
    stands: bool,
) -> Pair:
    a, b = (scores.models[row] for row in rows)
    found, finished = readings[0], scores.progress(*rows) > 0
    if found is None:
        return Pair(a, b, items=0, finished=finished)
    if scores.sign * found.difference < 0:
        a, b, found = b, a, found.reversed()
        readings = [each and each.reversed() for each in readings]
    low, high, top = found.ci_lower, found.ci_upper, scores.top
    if top and low is not None and high is not None:
        low, high = max(low, -top), min(high, top)
    gained, lost = (found.gained, found.lost) if scores.sign > 0 else (found.lost, found.gained)
    has_errors = bool(readings[1:]) and any(scores.errors[row] for row in rows)
    left_out, failed = readings[1:] if has_errors else (None, None)
    return Pair(
        a=a,
        b=b,
        items=found.items,
        difference=found.difference,
        stderr=found.stderr,
        ci_lower=low,
        ci_upper=high,
        gained=gained,
        lost=lost,
        winner=a if stands else None,
        p=found.p,
        items_needed=found.items_needed,
        finished=finished,
        deciding_p=p,
        without_errors=left_out.difference if left_out else None,
        with_errors_failed=failed.difference if failed else None,
    )


@dataclass(frozen=True)
class BaselineStanding:
    """A model against the baseline, over all the benchmarks."""

    model: str
    baseline: str
    #: The benchmarks on which it is clearly so, allowing for how many there are.
    worse_on: tuple[str, ...]
    better_on: tuple[str, ...]
    #: `worse`, `better` or `unclear`, on the items of all the benchmarks together.
    overall: str
    #: What could not be examined, in sentences. With any, "not worse" is not shown.
    unexamined: tuple[str, ...]

    @property
    def is_worse(self) -> bool:
        return bool(self.worse_on) or self.overall == "worse"


def standings(
    judged: Sequence[tuple[Scores, Benchmark]], baseline: str
) -> tuple[BaselineStanding, ...]:
    """Each other model's.

    Two tests can call a model worse: Holm's over the benchmarks, and that of all items together.
    They do so to equal models at most 2.5% and 1.25% of the time.
    """
    models = [m for m in dict.fromkeys(m for s, _ in judged for m in s.models) if m != baseline]
    met = [(p, each.name) for scores, each in judged for p in _comparable(scores, each, baseline)]
    holds = holm(np.array([pair.deciding_p for pair, _ in met]))
    clear = [each for each, own in zip(met, holds, strict=True) if own and each[0].winner]
    # A group's items are already there, in its tasks.
    pooled = [(scores, each) for scores, each in judged if not scores.is_group]
    clusters = _shared_clusters(pooled) if len(pooled) > 1 else {}
    pooled_pairs = [pair for scores, each in pooled for pair in _comparable(scores, each, baseline)]
    found = []
    for model in models:
        unexamined = [
            gap for each in judged for gap in _unexamined(*each, model, baseline, len(met))
        ]
        own = [p for p in pooled_pairs if model in (p.a, p.b) and p.stderr is not None]
        if not _could_show_a_loss(judged, model, baseline):
            units = "clusters" if any(each.cluster for _, each in judged) else "scored items"
            unexamined.append(f"{model} shares too few {units} with {baseline} to be judged.")
        overall = "unclear"
        if len(own) > 1:
            readings, progress = _pooled(clusters, model, baseline, lambda s: s.readings)
            if readings[0] and deciding_p(readings, progress) <= _POOLED / len(models):
                overall = "better" if readings[0].difference > 0 else "worse"
            elif not unexamined and _may_be_worse(readings[1:], len(models)):
                unexamined.append(_depends(model, baseline, _TOGETHER))
            if not unexamined and any(_has_off_scale(s, model, baseline) for s in clusters):
                readings, _ = _pooled(clusters, model, baseline, lambda s: s.with_off_scale)
                if overall != "worse" and _may_be_worse(readings, len(models)):
                    unexamined.append(_depends_on_grades(model, baseline, _TOGETHER))
        found.append(
            BaselineStanding(
                model=model,
                baseline=baseline,
                worse_on=tuple(name for pair, name in clear if pair.b == model),
                better_on=tuple(name for pair, name in clear if pair.a == model),
                overall=overall,
                unexamined=tuple(unexamined),
            )
        )
    return tuple(found)


def _comparable(scores: Scores, result: Benchmark, baseline: str) -> list[Pair]:
    """The baseline's pairs that share some items, and a scale."""
    return [
        p for p in result.pairs_of(baseline) if p.items and not scores.differ_in_scale(p.a, p.b)
    ]


def _could_show_a_loss(
    judged: Sequence[tuple[Scores, Benchmark]], model: str, baseline: str
) -> bool:
    """Whether the two share enough clusters, in all the benchmarks together or in one group."""
    pooled: set[str] = set()
    for scores, result in judged:
        pair = result.pair(model, baseline)
        if pair is None or pair.stderr is None:
            continue
        seen = set() if scores.is_group else pooled
        shared = ~np.isnan(scores.row(model) + scores.row(baseline))
        for name in compress(_cluster_names(scores, result.cluster), shared):
            seen.add(name)
            if len(seen) >= FEWEST_CLUSTERS:
                return True
    return False


def _shared_clusters(judged: Sequence[tuple[Scores, Benchmark]]) -> dict[Scores, IntArray]:
    """Each item's cluster, across the benchmarks.

    Items with one id count as one cluster, since two benchmarks may score the same answers.
    """
    codes: dict[str, int] = {}
    clusters = {}
    for scores, result in judged:
        names = _cluster_names(scores, result.cluster)
        clusters[scores] = np.array([codes.setdefault(name, len(codes)) for name in names], int)
    return clusters


def _cluster_names(scores: Scores, column: str | None) -> Iterable[str]:
    """Each item's cluster, by name, since each file numbers its own. Without one, it is its id."""
    if column is None:
        return scores.items
    codes, values = scores.labels[column]
    return (values[code] or item for code, item in zip(codes, scores.items, strict=True))


def _pooled(
    clusters: Mapping[Scores, IntArray],
    model: str,
    baseline: str,
    readings_of: Callable[[Scores], Sequence[FloatArray]],
) -> tuple[list[Difference | None], float]:
    """Each reading of the model's lead on all items, as a share of each benchmark's range."""
    shared = [scores for scores in clusters if {model, baseline} <= set(scores.models)]
    shared = [scores for scores in shared if not scores.differ_in_scale(model, baseline)]
    gaps: list[list[FloatArray]] = [[] for _ in range(max(len(readings_of(s)) for s in shared))]
    progress = 1.0
    for scores in shared:
        ours, theirs = scores.models.index(model), scores.models.index(baseline)
        progress = min(progress, scores.progress(ours, theirs))
        unit = scores.sign * (scores.top or scores.range[1] - scores.range[0] or 1.0)
        for own, means in zip(gaps, cycle(readings_of(scores))):
            own.append((means[ours] - means[theirs]) / unit)
    within = np.concatenate([clusters[scores] for scores in shared])
    zeros = np.zeros(len(within))
    return [difference(np.concatenate(own), zeros, within) for own in gaps], progress


def _may_be_worse(readings: Sequence[Difference | None], tests: int) -> bool:
    """Whether some way of counting the samples in doubt shows a clear loss."""
    return any(each and each.difference < 0 and each.p <= ALPHA / tests for each in readings)


def _depends(model: str, baseline: str, where: str) -> str:
    return (
        f"Whether {model} is worse than {baseline} on {where} depends on the samples that "
        "errored. Run those again."
    )


def _has_off_scale(scores: Scores, model: str, baseline: str) -> bool:
    return any(scores.models[row] in (model, baseline) for row in scores.off_scale)


def _depends_on_grades(model: str, baseline: str, where: str) -> str:
    return (
        f"{model} is worse than {baseline} on {where} if the grades that are off the scale count. "
        "Correct them, or put them on the scale."
    )


def _unexamined(
    scores: Scores, result: Benchmark, model: str, baseline: str, tests: int
) -> list[str]:
    present = [name for name in (model, baseline) if name in scores.models]
    if len(present) < 2:
        absent = baseline if model in present else model
        is_missing = present and not scores.is_subset_meant
        return [f"{absent} has no results on {scores.name}."] if is_missing else []
    if scores.differ_in_scale(model, baseline):
        return [
            f"{model} and {baseline} may be on different scales on {scores.name}, one from 0 to 1 "
            "and the other to 100. Put them on one."
        ]
    rows = [scores.models.index(name) for name in present]
    said = [
        f"{counted(scores.unread[row], 'result')} of {scores.models[row]} on {scores.name} could "
        "not be read."
        for row in rows
        if scores.unread[row]
    ]
    if not scores.progress(*rows):
        said += (scores.why_unfinished(row) for row in rows if scores.is_unfinished[row])
    for row in () if scores.is_subset_meant else rows:
        name, most = scores.models[row], (1 - _LEAST_SCORED) * scores.samples[row]
        left_out = len(scores.off_scale.get(row, ()))
        if left_out > most:
            said.append(f"{left_out:,} grades of {name} are off the scale.")
        # With several tries, every item can have a score although most samples have none.
        if scores.unscored[row] - scores.errors[row] > most:
            said.append(
                f"{scores.unscored[row]:,} samples of {name} on {scores.name} have no score."
            )
    if said:
        return said

    def lead(means: FloatArray) -> Difference | None:
        ours, theirs = scores.sign * means[rows]
        return difference(ours, theirs, scores.clusters(result.cluster), scores.strata)

    with_grades = scores.with_off_scale if _has_off_scale(scores, model, baseline) else ()
    if _may_be_worse(list(map(lead, with_grades)), max(1, tests)):
        return [_depends_on_grades(model, baseline, scores.name)]
    if not any(scores.errors[row] for row in rows):
        return []
    readings = list(map(lead, scores.with_errors))
    answered, tried = (each.items if each else 0 for each in readings)
    if _may_be_worse(readings, max(1, tests)):
        return [_depends(model, baseline, scores.name)]
    if answered < _LEAST_SCORED * tried and not scores.is_subset_meant:
        return [
            f"Only {answered:,} of the {tried:,} items of {scores.name} ran without an error for "
            f"both {model} and {baseline}."
        ]
    return []
