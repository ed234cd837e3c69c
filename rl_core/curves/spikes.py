"""Values far outside all the others, which must not decide how a run went."""

from math import sqrt

import numpy as np

from rl_core.curves.outcome import SHORT, Course
from rl_core.typing import BoolArray, FloatArray

#: At each extreme, at most one value in so many can be a spike.
_SPIKE_EVERY = 25


def course_of(y: FloatArray, is_loss: bool) -> Course:
    """Of finite values that are turned so that higher is better.

    Rare penalties and prizes are part of a level, so spikes go only if they hide the outcome. A
    run is never called flat or worse for want of its prizes.
    """
    course = Course(_without_absurd_values(y), is_loss)
    calm = Course(_without_spikes(course.y), is_loss)
    if calm.y is course.y or course.outcome in ("learned", "diverged", calm.outcome):
        return course
    lost_prizes = calm.y.max() < course.y.max()
    return course if lost_prizes and calm.outcome != "learned" else calm


def _without_absurd_values(y: FloatArray) -> FloatArray:
    """A few values far outside all the others give way to their neighbours.

    Two or more in a row at either end stay, since they are a fast start or an explosion.
    """
    if len(y) < 6:
        return y
    few, some = min(3, 1 + len(y) // 50), len(y) // 10
    ranks = [few, len(y) - 1 - few, some, len(y) - 1 - some]
    low, high, lower, higher = np.partition(y, ranks)[ranks] / 2
    if low == high:
        return y
    far = np.maximum(low - y / 2, y / 2 - high) / 10 > high - low
    far[0] = max(low - y[0] / 2, y[0] / 2 - high) / 50 > high - low or (far[0] and far[1])
    if len(y) < SHORT and y[0] < y[1] and abs(y[0]) < 1000 * max(abs(low), abs(high)):
        far[0] = False  # It is the model before training.
    if higher > lower and some > few:
        far |= np.maximum(lower - y / 2, y / 2 - higher) / 10_000 > higher - lower
    return _replaced(y, far)


def _without_spikes(y: FloatArray) -> FloatArray:
    """As `_without_absurd_values`, for many more. Those that grow rarer or commoner stay."""
    if not (most := len(y) // _SPIKE_EVERY):
        return y
    ranks = [most, len(y) - 1 - most]
    low, high = np.partition(y, ranks)[ranks] / 2
    falls = (low - y / 2) / 10 > high - low
    leaps = (y / 2 - high) / 10 > high - low
    if low == high or not (falls | leaps).any():
        return y
    falls[0] &= falls[1]  # Alone, it may be the model before training.
    # A bad stretch that passed is one event. Each value of a good stretch was earned.
    onsets = falls & ~np.r_[False, falls[:-1]]
    return _replaced(y, (falls & _is_scattered(onsets)) | (leaps & _is_scattered(leaps)))


def _is_scattered(events: BoolArray) -> bool:
    """Whether they may fall evenly over the run, by Kolmogorov and Smirnov's test at 1%."""
    count = np.count_nonzero(events)
    excess = np.cumsum(events) - np.linspace(0, count, len(events))
    return bool(np.abs(excess).max() <= 1.63 * sqrt(count))


def _replaced(y: FloatArray, far: BoolArray) -> FloatArray:
    inside = np.flatnonzero(~far)
    if len(inside) == len(y) or len(inside) < 2:
        return y
    far[: inside[0]], far[inside[-1] + 1 :] = inside[0] < 2, inside[-1] >= len(y) - 2
    steady = y.copy()
    steady[far] = y[inside[np.searchsorted(inside, np.flatnonzero(far)).clip(0, len(inside) - 1)]]
    return steady
