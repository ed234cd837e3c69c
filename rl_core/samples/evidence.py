"""The items behind a difference: those that flipped, their categories, and doubtful ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from rl_core.samples.paired import holm
from rl_core.samples.scores import Scores, short_id
from rl_core.samples.winners import deciding_p, difference
from rl_core.typing import BoolArray, FloatArray

MOST_LISTED = 500
#: With fewer, a weak model that beats a strong one is no more than a flipped item.
FEWEST_TO_INVERT = 4


@dataclass(frozen=True)
class Item:
    """With two scores: those of two models, or the means of the stronger and the weaker half."""

    id: str
    first: float
    second: float


@dataclass(frozen=True)
class Items:
    count: int
    #: The first of them.
    listed: tuple[Item, ...]


@dataclass(frozen=True)
class Flips:
    """The items on which the first model did better, and worse. The widest gaps come first."""

    gained: Items
    lost: Items


@dataclass(frozen=True)
class Slice:
    value: str
    items: int
    first: float
    second: float
    difference: float
    ci_lower: float | None
    ci_upper: float | None
    #: None unless the difference holds after correcting for the number of slices.
    winner: str | None


@dataclass(frozen=True)
class Suspects:
    nobody: Items
    everybody: Items
    #: None if there are too few models to tell.
    inverted: Items | None


def flips(scores: Scores, a: str, b: str) -> Flips:
    first, second = scores.row(a), scores.row(b)
    gaps, noise = scores.sign * (first - second), 1e-12 * np.abs(first)
    return Flips(*(_items(scores, sign * gaps > noise, first, second) for sign in (1, -1)))


def slices(
    scores: Scores, a: str, b: str, column: str, cluster: str | None = None
) -> tuple[Slice, ...]:
    """Two models' difference for each value of a column.

    In order of the difference, from where `a` does best.
    """
    if column not in scores.labels:
        raise ValueError(f"{scores.name} has no column {column!r} with one value for each item.")
    first, second, (codes, values) = scores.row(a), scores.row(b), scores.labels[column]
    ours, theirs = scores.models.index(a), scores.models.index(b)
    clusters = None if cluster == column else scores.clusters(cluster)
    shared, found, p = ~np.isnan(first + second), [], []
    for code in np.unique(codes[shared]):
        own = codes == code
        within = None if clusters is None else clusters[own]
        readings = [difference(m[ours][own], m[theirs][own], within) for m in scores.readings]
        gap = readings[0]
        assert gap is not None
        p.append(deciding_p(readings, scores.progress(ours, theirs)))
        found.append(
            Slice(
                value=values[code] or "(none)",
                items=gap.items,
                first=float(first[own & shared].mean()),
                second=float(second[own & shared].mean()),
                difference=gap.difference,
                ci_lower=gap.ci_lower,
                ci_upper=gap.ci_upper,
                winner=a if scores.sign * gap.difference > 0 else b,
            )
        )
    result = [
        each if holds else replace(each, winner=None)
        for each, holds in zip(found, holm(np.array(p)), strict=True)
    ]
    return tuple(sorted(result, key=lambda each: -scores.sign * each.difference))


def suspects(scores: Scores) -> Suspects:
    """The items whose labels may be wrong.

    A wrong label fails the models that are right, so those at the top do worst on it.
    """
    low, high = (0.0, scores.top) if scores.top else scores.range
    worst, best = (low, high) if scores.sign > 0 else (high, low)
    means, has = scores.means, scores.tries > 0
    met = has.sum(axis=0) >= min(2, len(means))
    # Strength is measured against each item's mean, since models may have had different items.
    strength = scores.sign * _mean((means - _mean(means)).T)
    order = [row for row in np.argsort(-strength) if has[row].any()]
    half = max(1, len(order) // 2)
    strong, weak = _mean(means[order[:half]]), _mean(means[order[-half:]])
    is_inverted = scores.sign * (weak - strong) > (high - low) / 2
    is_inverted &= has.sum(axis=0) >= FEWEST_TO_INVERT
    mean = _mean(means)
    return Suspects(
        _items(scores, met & ((means == worst) | ~has).all(axis=0), mean, mean),
        _items(scores, met & ((means == best) | ~has).all(axis=0), mean, mean),
        _items(scores, is_inverted, strong, weak) if len(order) >= FEWEST_TO_INVERT else None,
    )


def _mean(rows: FloatArray) -> FloatArray:
    """Of the known values in each column."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(rows, axis=0) / np.isfinite(rows).sum(axis=0))


def _items(scores: Scores, which: BoolArray, first: FloatArray, second: FloatArray) -> Items:
    found = np.flatnonzero(which)
    widest = found[np.argsort(-np.abs(first - second)[found], kind="stable")][:MOST_LISTED]
    listed = (Item(short_id(scores.items[i]), float(first[i]), float(second[i])) for i in widest)
    return Items(len(found), tuple(listed))


def contrasting_tries(scores: Sequence[Sequence[float | None]]) -> list[int]:
    """For each side, the try that shows the difference.

    That is the highest of the side with the highest mean, and the lowest of any other.
    """
    known = [{at: score for at, score in enumerate(own) if score is not None} for own in scores]
    means = [fmean(own.values()) if own else -np.inf for own in known]
    ahead = means.index(max(means))
    picks = (max if side == ahead else min for side in range(len(known)))
    return [
        pick(own, key=own.__getitem__, default=0) for pick, own in zip(picks, known, strict=True)
    ]
