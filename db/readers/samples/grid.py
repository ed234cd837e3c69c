"""A benchmark's results as a grid, with a row for each model and a column for each item."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from db.errors import InputError
from db.readers.samples.benchmarks import Gathered
from db.readers.samples.results import TASK, Results
from rl_core.samples.scale import usable_range
from rl_core.samples.scores import Scores, sign_of
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.vocabulary import is_amount

MOST_MODELS, MOST_CELLS = 500, 100_000_000
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class _Tally:
    """The sum and the number of the values in each cell."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.sums, self.counts = np.zeros(shape), np.zeros(shape, np.int32)

    def add(self, row: int, item: IntArray, values: FloatArray, which: BoolArray) -> None:
        if not which.all():
            item, values = item[which], values[which]
        self.sums[row] += np.bincount(item, values, self.sums.shape[1])
        self.counts[row] += np.bincount(item, minlength=self.sums.shape[1])

    def keep(self, items: BoolArray) -> None:
        if not items.all():
            self.sums, self.counts = self.sums[:, items], self.counts[:, items]


def scores_of(
    gathered: Gathered,
    metric: str | None = None,
    growing: Collection[Path] = (),
) -> Scores:
    """The mean of each model on each item. The files that are `growing` are unfinished."""
    parts, metrics = gathered.parts, gathered.metrics
    if metric and metric not in metrics:
        raise InputError(f"{gathered.name} has no score {metric!r} for every model.")
    metric = metric or next(iter(metrics), None)
    stated = next((part.better for part in parts if part.better), None)
    if metric and not stated:
        stated = next((p.directions[metric] for p in parts if metric in p.directions), None)
    lower_is_better = None if stated is None else stated == "lower"
    ids, places = _all_ids(parts)
    shape = len(gathered.models), max(len(ids), *(part.total for part in parts))
    if any(part.unlisted_pass and len(ids) > part.total for part in parts):
        raise InputError(
            f"{gathered.name}: its files list {len(ids):,} failed items between them, which is "
            "more than each is out of. They are not of the same items, and cannot be paired."
        )
    if shape[0] > MOST_MODELS or shape[0] * shape[1] > MOST_CELLS:
        raise InputError(
            f"{gathered.name} has {shape[0]:,} models and {shape[1]:,} items, over the limit of "
            f"{MOST_MODELS} models or {MOST_CELLS:,} scores. Check which columns are the model and "
            "the item, or split it."
        )
    names = ids.to_pylist() + [f"(not listed {n + 1})" for n in range(shape[1] - len(ids))]
    items = {part: places[id(part.ids)][part.item[part.rows]] for part in parts}
    values = {part: part.scores[metric or next(iter(part.scores))][part.rows] for part in parts}
    sign = sign_of(metric or "passed", lower_is_better)
    low, high = usable_range(list(values.values()), is_cost=sign < 0)
    scored, errored_scored = _Tally(shape), _Tally(shape)
    errored, tried, seen = (
        np.zeros(shape, np.int32),
        np.zeros(shape, bool),
        np.zeros(shape[1], bool),
    )
    samples, errors, unscored = ([0] * shape[0] for _ in range(3))
    unread, off_scale, incomplete = Counter[int](), defaultdict(list), {}
    is_binary = True
    for row, own in enumerate(gathered.models.values()):
        for part in own:
            item, value, has_errored = items[part], values[part], part.errored[part.rows]
            is_off = (value < low) | (value > high)
            has_score = np.isfinite(value) & ~is_off
            scored.add(row, item, value, has_score)
            is_binary = is_binary and bool(((value == 0) | (value == 1) | ~has_score).all())
            seen[item] = True
            if has_errored.any():
                errored_scored.add(row, item, value, has_score & has_errored)
                errored[row] += np.bincount(item[has_errored], minlength=shape[1])
            for at in np.flatnonzero(is_off):
                off_scale[row].append((names[item[at]], float(value[at])))
                tried[row, item[at]] = True
            samples[row] += len(item)
            errors[row] += int(np.count_nonzero(has_errored))
            unscored[row] += int(np.count_nonzero(np.isnan(value)))
            unread[row] += part.damaged + int(np.isin(part.unreadable, part.rows).sum())
            if part.total:  # The items of the others, and then those that nobody lists.
                unlisted = np.flatnonzero(scored.counts[row] == 0)[: part.total - len(item)]
                scored.counts[row, unlisted], seen[unlisted] = 1, True
                scored.sums[row, unlisted] = part.unlisted_pass
                samples[row] += len(unlisted)
            if part.incomplete or part.path in growing:
                incomplete[row] = part.incomplete or f"{part.path.name} is still being written"
    tried |= (scored.counts > 0) | (errored > 0)
    untried = np.count_nonzero(seen) - np.count_nonzero(tried, axis=1)
    scored.keep(seen)
    with np.errstate(invalid="ignore"):
        means = scored.sums / scored.counts
    with_errors: tuple[FloatArray, ...] = ()
    if any(errors) and scored.counts.any():
        errored_scored.keep(seen)
        usable = np.concatenate([v[(v >= low) & (v <= high)] for v in values.values()])
        worst = _worst(usable, sign, has_top=is_binary or not is_amount(metric or ""))
        with_errors = _with_errors(scored, errored_scored, errored[:, seen], worst)
    labels = dict(_item_labels(items, seen))
    is_reduced = any(metric in part.reduced for part in parts)
    is_by_task = any(metric in part.by_task for part in parts)
    return Scores(
        name=gathered.name,
        metric=metric or "passed",
        models=tuple(gathered.models),
        items=names if seen.all() else [names[i] for i in np.flatnonzero(seen)],
        means=means,
        tries=np.minimum(scored.counts, 1) if is_reduced else scored.counts,
        is_pass_or_fail=is_binary,
        samples=samples,
        errors=errors,
        unscored=unscored,
        labels=labels,
        amounts={kind: _mean_amounts(gathered, kind) for kind in ("cost", "tokens")},
        lower_is_better=lower_is_better,
        with_errors=with_errors,
        untried=dict(enumerate(untried.tolist())),
        unread=unread,
        off_scale=dict(off_scale),
        incomplete=incomplete,
        is_group=any(part.is_of_group for part in parts),
        strata=labels[TASK][0] if is_by_task else None,
        evaluated=dict(_last_days(gathered)),
    )


def _last_days(gathered: Gathered) -> Iterator[tuple[int, str]]:
    for row, own in enumerate(gathered.models.values()):
        days = [part.run[:10] for part in own if _DAY.match(part.run)]
        if days:
            yield row, max(days)


def _worst(values: FloatArray, sign: int, has_top: bool) -> float:
    """What a failed sample scores: the bad end of a scale from 0 to 1, or the worst value seen."""
    low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    if has_top and low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    return low if sign > 0 else high


def _with_errors(
    scored: _Tally, errored_scored: _Tally, errored: Any, worst: float
) -> tuple[FloatArray, FloatArray]:
    """The means with the errored samples left out, and with them given the `worst` score."""
    sums, counts = scored.sums - errored_scored.sums, scored.counts - errored_scored.counts
    with np.errstate(invalid="ignore", divide="ignore"):
        left_out = np.where(counts > 0, sums / counts, np.nan)
        return left_out, (sums + worst * errored) / (counts + errored)


def _all_ids(parts: Sequence[Results]) -> tuple[pa.Array, dict[int, IntArray]]:
    """Every id, and the places there of each table's own."""
    own = {id(part.ids): part.ids for part in parts}
    if all(ids.equals(parts[0].ids) for ids in own.values()):
        return parts[0].ids, dict.fromkeys(own, np.arange(len(parts[0].ids)))
    every = pa.concat_arrays(list(own.values())).dictionary_encode()
    places = np.split(every.indices.to_numpy(), np.cumsum([len(ids) for ids in own.values()])[:-1])
    return every.dictionary, dict(zip(own, places, strict=True))


def _item_labels(
    items: Mapping[Results, IntArray], seen: Any
) -> Iterator[tuple[str, tuple[IntArray, Sequence[str]]]]:
    """The columns that have one value for each item, whichever model and repeat it is."""
    for name in dict.fromkeys(name for part in items for name in part.labels):
        values, of_item = {"": 0}, np.zeros(len(seen), int)
        recoded: dict[int, IntArray] = {}
        for part, item in items.items():
            if label := part.labels.get(name):
                if id(label) not in recoded:
                    places = [values.setdefault(value, len(values)) for value in label.values]
                    recoded[id(label)] = np.array(places)
                codes, before = recoded[id(label)][label.codes[part.rows]], of_item[item]
                if np.array_equal(codes, before):
                    continue
                of_item[item[codes > 0]] = codes[codes > 0]
                after = of_item[item]
                if (((after != codes) & (codes > 0)) | ((after != before) & (before > 0))).any():
                    break
        else:
            yield name, (of_item[seen], list(values))


def _mean_amounts(gathered: Gathered, kind: str) -> list[float | None]:
    """For a sample of each model. Tools write 0 where they do not know."""
    means: list[float | None] = []
    for own in gathered.models.values():
        values = np.concatenate([[], *(p.amounts[kind][p.rows] for p in own if kind in p.amounts)])
        values = values[np.isfinite(values)]
        means.append(float(values.mean()) if values.any() else None)
    return means
