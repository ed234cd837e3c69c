"""Where a series changes level, by circular binary segmentation (Olshen et al., 2004)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import log
from typing import Any

import numpy as np
import pandas as pd

#: Half of 5%, since each tool is tested for both its failures and its time.
_FALSE_ALARMS = 0.025
_SHORTEST, _MOST_CUTS = 3, 24
#: One session that retries is no change in the tool, unless it goes on for this many calls.
_LONG_RETRY = 15
#: The range of the retries' success rate, less that of other calls, in which two of them count.
#: It reaches further down because most retries are made while a tool is at its worst.
_LIKE_OTHERS, _FRESH_RETRIES = (-0.25, 0.1), 2
#: The fewest calls on each side of a moderate fall.
_LASTING = 25


@dataclass(frozen=True)
class Test:
    """Compares a stretch of a series with the rest of it."""

    scores: Callable[[np.ndarray], np.ndarray]
    #: The log likelihood ratio, from the stretch's sum and size and those of the whole.
    ratio: Callable[[Any, Any, float, int], Any]


def log_likelihood(successes: Any, calls: Any) -> Any:
    """Of so many successes, at their own rate."""
    failures = calls - successes
    return sum(count * np.log(np.maximum(count, 1) / calls) for count in (successes, failures))


def _ranks(values: np.ndarray) -> np.ndarray:
    order, ranks = np.argsort(values), np.empty(len(values))
    ordered = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    # Equal values share the mean of their ranks, counted from the middle.
    ranks[order] = np.repeat((edges[:-1] + edges[1:] - len(values)) / 2, np.diff(edges))
    # The spread without ties, so that a few odd values among equal ones are not inflated.
    return np.asarray(ranks / (len(values) / np.sqrt(12)))


RATES = Test(
    lambda values: values,
    lambda part, size, total, n: (
        log_likelihood(part, size)
        + log_likelihood(total - part, n - size)
        - log_likelihood(total, n)
    ),
)
#: Mann and Whitney's test, since times have heavy tails.
RANKS = Test(_ranks, lambda part, size, total, n: part**2 * n / (2.0 * size * (n - size)))


def threshold(length: int, series: int) -> float:
    """The evidence a change needs, when so many series are looked at again after every call.

    It grows faster than log(length), so that the chances of a false alarm have a finite sum.
    """
    return 1.2 * log(max(length, 1)) + log(series / _FALSE_ALARMS)


def change_points(values: np.ndarray, sessions: np.ndarray, test: Test, bar: float) -> list[int]:
    """The bounds of the level stretches, from 0 to the length.

    `sessions` are integer codes, and -1 is a call with none.
    """

    @cache
    def strength(start: int, cut: int, stop: int) -> float:
        span = slice(start, stop)
        return evidence(values[span], sessions[span], cut - start, test)

    bounds = _candidates(values, test, bar)
    while len(bounds) > 2:
        weakest = min(range(1, len(bounds) - 1), key=lambda i: strength(*bounds[i - 1 : i + 2]))
        if strength(*bounds[weakest - 1 : weakest + 2]) >= bar:
            break
        del bounds[weakest]
    return bounds


def lasting_fall(successes: np.ndarray, sessions: np.ndarray, series: int) -> int | None:
    """Where a moderate fall began that has lasted to the end, if one did.

    It needs less evidence than `threshold`, as it has one direction, one free end and two long
    sides, and so far fewer chances to be wrong. A cut near an end needs a little more.
    """
    n, sums = len(successes), np.cumsum(successes)
    cuts = 1 + np.flatnonzero(successes[1:] < successes[:-1])
    cuts = cuts[(cuts >= _LASTING) & (cuts <= n - _LASTING)]
    cuts = cuts[sums[cuts - 1] * n > sums[-1] * cuts] if len(cuts) else cuts
    if not len(cuts):
        return None
    ratios = RATES.ratio(sums[cuts - 1], cuts, sums[-1], n)
    bars = log(series) + 2.9 + 2 * log(log(n)) + np.log(n / np.minimum(cuts, n - cuts))
    best = int(np.argmax(ratios - bars))
    if (
        ratios[best] < bars[best]
        or evidence(successes, sessions, int(cuts[best]), RATES) < bars[best]
    ):
        return None
    return int(cuts[np.argmax(ratios)])


def without_retries(successes: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """The places of the calls that count as evidence about the tool.

    A retry is any call of a short session that has already failed as often as a usual session
    calls. Whether one counts never depends on its own result, which would bias the rate.
    """
    sessions = _renumbered(sessions)
    sizes = np.bincount(sessions)
    usual = np.median(sizes)
    failures = np.bincount(sessions[successes == 0], minlength=len(sizes))
    troubled = np.flatnonzero(((failures >= usual) & (sizes < _LONG_RETRY))[sessions])
    failed = pd.Series(1 - successes[troubled])
    earlier = (failed.groupby(sessions[troubled]).cumsum() - failed).to_numpy()
    retries = troubled[earlier >= usual]
    if len(retries):
        # Retries that fare as other calls do are fresh tries. Otherwise they echo the first.
        lead = successes[retries].mean() - np.delete(successes, retries).mean()
        if _LIKE_OTHERS[0] <= lead <= _LIKE_OTHERS[1]:
            retries = troubled[earlier >= usual + _FRESH_RETRIES]
    return np.delete(np.arange(len(successes)), retries)


def evidence(values: np.ndarray, sessions: np.ndarray, cut: int, test: Test) -> float:
    """That the two sides of `cut` differ, allowing for calls of one session being alike."""
    scores, sessions = test.scores(values), _renumbered(sessions)
    sides = (slice(0, cut), slice(cut, None))
    shorter = sessions[sides[cut > len(values) / 2]]
    sizes = np.unique(shorter, return_counts=True)[1]
    if len(sizes) == 1 and len(shorter) < _LONG_RETRY and len(np.unique(sessions)) > 2:
        return 0.0
    residuals = np.concatenate([scores[side] - scores[side].mean() for side in sides])
    # Kish's design effect.
    effect = 1 + ((sizes**2).sum() / sizes.sum() - 1) * _likeness(residuals, sessions)
    return float(test.ratio(scores[:cut].sum(), cut, scores.sum(), len(scores)) / effect)


def _renumbered(sessions: np.ndarray) -> np.ndarray:
    """From 0, in order of appearance. A call with no session is a session of its own."""
    if (sessions < 0).any():
        sessions = np.where(sessions < 0, -1 - np.arange(len(sessions)), sessions)
    return pd.factorize(sessions)[0]


def _likeness(residuals: np.ndarray, sessions: np.ndarray) -> float:
    """The correlation between two calls of one session, less what chance would give."""
    sizes, squares = np.bincount(sessions), float(np.square(residuals).sum())
    pairs = float((sizes * (sizes - 1)).sum())
    if not pairs or squares < 1e-9:
        return 0.0
    products = np.square(np.bincount(sessions, residuals)).sum() - squares
    return float(np.clip(products / pairs / (squares / len(residuals)) - (2 / pairs) ** 0.5, 0, 1))


def _candidates(values: np.ndarray, test: Test, bar: float) -> list[int]:
    bounds, waiting = {0, len(values)}, [(0, len(values))]
    while waiting and len(bounds) < _MOST_CUTS:
        start, stop = waiting.pop()  # The latest first, as it matters most.
        if stop - start < 2 * _SHORTEST:
            continue
        first, last, ratio = _oddest(test.scores(values[start:stop]), test)
        if ratio >= bar:
            cuts = sorted({start, start + first, start + last, stop})
            bounds.update(cuts)
            waiting += itertools.pairwise(cuts)
    return sorted(bounds)


def _oddest(scores: np.ndarray, test: Test) -> tuple[int, int, float]:
    """The stretch least like the rest: a tail, or a window from a coarse grid, then trimmed."""
    n, sums = len(scores), np.concatenate([[0.0], np.cumsum(scores)])

    def best(starts: Any, stops: Any) -> tuple[int, int, float]:
        ratios = test.ratio(sums[stops] - sums[starts], stops - starts, sums[-1], n)
        index = int(np.argmax(ratios))
        start, stop = (int(at[index] if np.ndim(at) else at) for at in (starts, stops))
        return start, stop, float(ratios[index])

    def turns(first: int, last: int) -> np.ndarray:
        """The places at which the score changes.

        Both ratios are convex along a run of equal scores, so the best cut is at an end.
        """
        differs = np.ones(last - first + 1, bool)
        differs[1:-1] = scores[first : last - 1] != scores[first + 1 : last]
        return first + np.flatnonzero(differs)

    tail = best(turns(_SHORTEST, n - _SHORTEST), n)
    widths = [1 << power for power in range(3, (n - 2 * _SHORTEST).bit_length())]
    if not widths:
        return tail
    starts = np.array([_extreme_windows(sums, width) for width in widths]).ravel()
    start, stop, _ = best(starts, starts + np.repeat(widths, 2))
    reach = 2 * (stop - start)
    start, stop, _ = best(turns(max(_SHORTEST, start - reach), stop - _SHORTEST), stop)
    window = best(start, turns(start + _SHORTEST, min(n - _SHORTEST, stop + reach)))
    # A window has two free ends to a tail's one.
    return window if window[2] > tail[2] + 2 else tail


def _extreme_windows(sums: np.ndarray, width: int) -> list[int]:
    """The starts of the windows of one width with the lowest sum and the highest.

    Among windows of one width, the oddest has the lowest sum or the highest.
    """
    marks = sums[_SHORTEST : len(sums) - _SHORTEST : width // 2]
    parts = marks[2:] - marks[:-2]
    return sorted(_SHORTEST + width // 2 * int(at) for at in (parts.argmin(), parts.argmax()))
