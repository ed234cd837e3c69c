"""Means over items, and differences on shared items (Miller, "Adding Error Bars to Evals").

Every array here has one value an item: average an item's repeats first. `clusters` numbers the
items that belong together, such as the questions about one passage. `strata` numbers the tasks of
a benchmark whose score is the mean of its tasks' means.
"""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import scipy

from rl_core.confidence import ALPHA, Z_OF_POWER, Z, wilson
from rl_core.typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Mean:
    """One item, or one cluster, has no error and no interval."""

    value: float
    stderr: float | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None


@dataclass(frozen=True)
class Difference:
    """The first less the second. `gained` and `lost` count items, and `p` is two-sided."""

    items: int
    difference: float
    stderr: float | None
    ci_lower: float | None
    ci_upper: float | None
    gained: int
    lost: int
    p: float

    @property
    def items_needed(self) -> int | None:
        """To see a gap of this size four times in five."""
        if not self.difference or not self.stderr:
            return None
        return ceil(self.items * ((Z + Z_OF_POWER) * self.stderr / self.difference) ** 2)

    def reversed(self) -> "Difference":
        low, high = (None if end is None else -end for end in (self.ci_upper, self.ci_lower))
        return Difference(
            self.items, -self.difference, self.stderr, low, high, self.lost, self.gained, self.p
        )


def mean_of(
    scores: FloatArray,
    clusters: IntArray | None = None,
    top: float | None = None,
    strata: IntArray | None = None,
) -> Mean:
    """With the `top` of a scale from 0, the interval is Wilson's, for the effective sample size."""
    scores = _weighted(scores, strata)
    value, (error, freedom) = float(scores.mean()), _error(scores, clusters)
    if error is None:
        return Mean(value)
    t = float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2))
    if top is None:
        return Mean(value, error, value - t * error, value + t * error)
    share = min(1.0, max(0.0, value / top))
    is_level = error < 1e-12 * top
    size = freedom + 1 if is_level else share * (1 - share) / (error / top) ** 2
    # Passes and failures have no spread to estimate, apart from that of their share.
    z = Z if is_level or (clusters is None and np.isin(scores, (0, top)).all()) else t
    low, high = map(float, wilson(share, z * z / size))
    return Mean(value, error, top * low, top * high)


def paired(
    first: FloatArray,
    second: FloatArray,
    clusters: IntArray | None = None,
    strata: IntArray | None = None,
) -> Difference:
    """McNemar's exact test for single passes and failures, and else Student's t."""
    gaps = first - second
    gaps[np.abs(gaps) <= 1e-12 * np.abs(first)] = 0  # Means of the same repeats, in another order.
    n, gained, lost = len(gaps), int((gaps > 0).sum()), int((gaps < 0).sum())
    weighted = _weighted(gaps, strata)
    gap, (error, freedom) = float(weighted.mean()), _error(weighted, clusters)
    if error is None:
        return Difference(n, gap, None, None, None, gained, lost, 1.0)
    if clusters is None and strata is None and _is_pass_or_fail(first) and _is_pass_or_fail(second):
        return mcnemar(n, gained, lost)
    moved = gained + lost if clusters is None else len(np.unique(clusters[gaps != 0]))
    return _student(n, gap, error, freedom, gained, lost, moved)


def every_pair(rows: FloatArray) -> dict[tuple[int, int], Difference]:
    """`paired` for each two rows in order. One product gives the variances of all the gaps."""
    n, means = rows.shape[1], rows.mean(axis=1)
    off = rows - means[:, None]
    # Not `@`: on a busy machine, BLAS's threads wait for each other far longer than they work.
    products, is_binary = np.einsum("ai,bi->ab", off, off), list(map(_is_pass_or_fail, rows))
    found = {}
    for a, first in enumerate(rows):
        noise = 1e-12 * np.abs(first)
        low, high = first - noise, first + noise
        for b in range(a + 1, len(rows)):
            both = products[a, a] + products[b, b]
            squares = both - 2 * products[a, b]
            if squares <= 1e-6 * both or (is_binary[a] and is_binary[b]):  # Digits would be lost.
                found[a, b] = paired(first, rows[b])
                continue
            gained, lost = np.count_nonzero(rows[b] < low), np.count_nonzero(rows[b] > high)
            gap, error = float(means[a] - means[b]), sqrt(squares / (n - 1) / n)
            found[a, b] = _student(n, gap, error, n - 1, int(gained), int(lost), int(gained + lost))
    return found


def _student(
    n: int, gap: float, error: float, freedom: float, gained: int, lost: int, moved: int
) -> Difference:
    half = float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * float(scipy.special.stdtr(freedom, -abs(gap) / error)) if error else 0.0
    # However alike a few gaps are, their signs alone could be luck.
    p = min(1.0, max(p, 2.0 ** (1 - moved)))
    return Difference(n, gap, error, gap - half, gap + half, gained, lost, p)


def mcnemar(n: int, gained: int, lost: int) -> Difference:
    """For single passes and failures on `n` items, these counts are all that matters."""
    gap = (gained - lost) / n
    if n == 1:
        return Difference(n, gap, None, None, None, gained, lost, 1.0)
    error = sqrt(max(0.0, gained + lost - n * gap * gap) / (n - 1) / n)
    changed = gained + lost
    p = 2 * float(scipy.special.bdtr(min(gained, lost), changed, 0.5)) if changed else 1.0
    # Agresti and Min's interval, which has a width even where no item differs.
    middle = (gained - lost) / (n + 2)
    half = Z * sqrt(gained + lost + 1 - middle * (gained - lost)) / (n + 2)
    low, high = max(-1.0, min(gap, middle - half)), min(1.0, max(gap, middle + half))
    return Difference(n, gap, error, low, high, gained, lost, min(1.0, p))


def all_pass(passes: IntArray, tries: IntArray, most: int) -> FloatArray:
    """For each item, the chance that k of its tries all pass, for k from 1 to `most`."""
    drawn = np.arange(most)
    # C(c, k) / C(n, k) is the product of (c - i) / (n - i), which cannot overflow.
    return np.cumprod((passes[:, None] - drawn).clip(0) / (tries[:, None] - drawn).clip(1), axis=1)


def holm(p: FloatArray) -> BoolArray:
    """The tests that stand, with a 5% chance that any of them is false (Holm, 1979)."""
    order = np.argsort(p)
    stands = np.zeros(len(p), dtype=bool)
    stands[order] = np.logical_and.accumulate(p[order] * np.arange(len(p), 0, -1) <= ALPHA)
    return stands


def _weighted(values: FloatArray, strata: IntArray | None) -> FloatArray:
    """Values whose plain mean and error are those of a mean of the strata's means."""
    if strata is None:
        return values
    weights = 1 / np.bincount(strata)[strata]
    mean = float(np.average(values, weights=weights))
    linearised: FloatArray = mean + (values - mean) * weights / weights.mean()
    return linearised


def _is_pass_or_fail(scores: FloatArray) -> bool:
    return bool(((scores == 0) | (scores == 1)).all())


def _error(values: FloatArray, clusters: IntArray | None) -> tuple[float | None, float]:
    """The mean's standard error and degrees of freedom, with Bell and McCaffrey's correction."""
    n = len(values)
    if clusters is None:
        return (float(values.std(ddof=1)) / sqrt(n) if n > 1 else None), n - 1
    share = np.bincount(clusters) / n
    if share.max() == 1:
        return None, 0
    off = np.bincount(clusters, values - values.mean()) / n
    return sqrt(float((off**2 / (1 - share)).sum())), max(1.0, 1 / float(share @ share) - 1)
