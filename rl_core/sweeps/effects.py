"""What each setting does to the result: smooth fits, tested against permutations.

Every result here is one for each distinct set of settings, and higher is better.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rl_core.typing import FloatArray

Value = float | str | None

#: Below 5%, since what a fit leaves over is only nearly free to be permuted.
_LEVEL = 0.03
_PERMUTATIONS, _MOST_DEGREE = 3999, 5
#: Beyond this many trials, the tests use a random part of them.
_MOST_TESTED = 1000
#: The centres and the width of the bumps that a curve is made of, on a range from 0 to 1.
_CENTRES, _WIDTH = np.linspace(0, 1, 9), 0.2
_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


@dataclass(frozen=True, eq=False)
class Axis:
    """One setting's value in each trial. It is of numbers unless any value is text."""

    values: tuple[Value, ...]
    stated_log: bool | None = None

    @cached_property
    def levels(self) -> list[float | str]:
        present = {value for value in self.values if value is not None}
        return sorted(present, key=lambda value: (isinstance(value, str), value))

    @cached_property
    def is_numeric(self) -> bool:
        """With a few words among many numbers, such as None or auto, the words stand apart."""
        return len(self.numbers) > (2 if len(self.numbers) == len(self.levels) else 5)

    @cached_property
    def numbers(self) -> list[float]:
        return [level for level in self.levels if isinstance(level, float)]

    @cached_property
    def is_log(self) -> bool:
        """Whether it was drawn on a log scale, or its values are spread more evenly on one."""
        if not self.is_numeric or self.numbers[0] <= 0:
            return False
        if self.stated_log is not None:
            return self.stated_log
        values = np.array(self.numbers)
        is_wide = values[-1] >= 8 * values[0]
        return bool(is_wide and unevenness(np.log(values)) < unevenness(values))

    def position(self, value: Value) -> float:
        """From 0 at its lowest number to 1 at its highest. NaN for anything but a number."""
        if not (self.is_numeric and isinstance(value, float)):
            return float("nan")
        low, high, own = self.numbers[0], self.numbers[-1], value
        if self.is_log:
            low, high, own = np.log([low, high, own])
        return float((own - low) / (high - low))

    def flags(self, values: Sequence[Value]) -> FloatArray:
        """A column for each category, and one for the trials that lack the setting."""
        kinds = [v for v in dict.fromkeys(self.values) if np.isnan(self.position(v))]
        return np.array([[value == kind for kind in kinds] for value in values], float)

    def powers(self, degree: int) -> FloatArray:
        places = np.array([self.position(value) for value in self.values])
        curves = np.polynomial.legendre.legvander(2 * places - 1, degree)[:, 1:]
        return np.hstack([self.flags(self.values), np.nan_to_num(curves)])

    def bumps(self, values: Sequence[Value]) -> FloatArray:
        places = np.array([[self.position(value)] for value in values])
        curves = np.hstack([2 * places - 1, np.exp(-(((places - _CENTRES) / _WIDTH) ** 2) / 2)])
        return np.hstack([self.flags(values), np.nan_to_num(curves)])


def unevenness(values: FloatArray) -> float:
    places = (values - values[0]) / (values[-1] - values[0])
    return float(np.abs(places - np.linspace(0, 1, len(values))).mean())


@dataclass(frozen=True)
class Effect:
    #: The share of the results' variance that it explains, beyond the settings that matter more.
    importance: float
    #: None if it changes only together with a setting that matters.
    matters: bool | None


def effects(axes: Mapping[str, Axis], results: FloatArray) -> dict[str, Effect]:
    """How much each setting matters.

    Settings are named one at a time, at Holm's levels, each on what the earlier leave over. So a
    setting that a sampler merely narrowed together with an important one is not named. The
    residuals are permuted as in Freedman and Lane (1983).
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(results))[:_MOST_TESTED]
    y = results[rows] - results[rows].mean()
    total = y @ y
    if not total:
        return {name: Effect(0.0, False) for name in axes}
    degrees = range(1, min(_MOST_DEGREE, max(2, len(y) // 4)) + 1)
    designs = {name: [axis.powers(d)[rows] for d in degrees] for name, axis in axes.items()}
    orders = rng.permuted(np.tile(np.arange(len(y)), (_PERMUTATIONS, 1)), axis=1)
    known, found = _span(np.ones((len(y), 1))), dict[str, Effect]()
    while designs:
        left = _without(known, y)
        shuffled = _without(known, np.vstack([left, left[orders]]).T)
        tests = {name: _test(own, known, shuffled) for name, own in designs.items()}
        name = min(
            tests, key=lambda name: (tests[name].chance, -round(tests[name].explained / total, 3))
        )
        if tests[name].chance > _LEVEL / len(designs) or left @ left < 1e-12 * total:
            any_matters = bool(found)
            for name, test in tests.items():
                matters = None if any_matters and test.is_tied else False
                found[name] = Effect(test.explained / total, matters)
            break
        found[name] = Effect(tests[name].explained / total, True)
        known = np.hstack([known, _span(_without(known, designs.pop(name)[-1]))])
    return found


@dataclass(frozen=True)
class _Test:
    chance: float
    #: The sum of squares that the best fit explains, less what any fit of its size would.
    explained: float
    is_tied: bool


def _test(designs: Sequence[FloatArray], known: FloatArray, shuffled: FloatArray) -> _Test:
    """The best of a line, a parabola and more supple curves. The first column is not shuffled."""
    free, sums = len(known) - known.shape[1], np.maximum((shuffled**2).sum(axis=0), 1e-300)
    scores, explained = [], []
    for design in designs:
        span = _span(_without(known, design))
        size = span.shape[1]
        if 0 < size < free:
            shares = ((span.T @ shuffled) ** 2).sum(axis=0) / sums
            ratios = shares / size * (free - size) / np.maximum(1 - shares, 1e-12)
            scores.append(_as_normal(ratios, size, free - size))
            explained.append(sums[0] * max(0.0, 1 - (1 - shares[0]) * free / (free - size)))
    line = designs[0] - designs[0].mean(axis=0)
    is_tied = bool((_without(known, line) ** 2).sum() < 0.02 * (line**2).sum())
    if not scores:  # It adds nothing to what is known, or has a value of its own for each trial.
        return _Test(1.0, 0.0, True)
    best = np.max(scores, axis=0)
    chance = float((best >= best[0] - 1e-9).mean())
    return _Test(chance, float(explained[np.argmax([own[0] for own in scores])]), is_tied)


def _as_normal(ratios: FloatArray, above: int, below: int) -> FloatArray:
    """F statistics of any degrees of freedom on one scale (Paulson, 1942)."""
    root, a, b = np.cbrt(ratios), 2 / (9 * above), 2 / (9 * below)
    scores: FloatArray = ((1 - b) * root - (1 - a)) / np.sqrt(a + b * root**2)
    return scores


def _span(columns: FloatArray) -> FloatArray:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-7]


def _without(span: FloatArray, values: FloatArray) -> FloatArray:
    return values - span @ (span.T @ values)


class Surface:
    """The result as a sum of one smooth curve for each setting, by ridge regression.

    The penalty is the one that best predicts each trial from the others.
    """

    def __init__(self, axes: Mapping[str, Axis], results: FloatArray) -> None:
        self._axes, self._level, count = axes, float(results.mean()), len(results)
        parts = {name: axis.bumps(axis.values) for name, axis in axes.items()}
        self._means = {name: part.mean(axis=0) for name, part in parts.items()}
        design = np.hstack([np.empty((count, 0)), *(parts[n] - self._means[n] for n in parts)])
        fits = [_ridge(design, results - self._level, penalty) for penalty in _PENALTIES]
        weights, errors = min(fits, key=lambda fit: fit[1] @ fit[1])
        ends = np.cumsum([part.shape[1] for part in parts.values()])
        self._weights = dict(zip(parts, np.split(weights, ends), strict=False))
        #: What the other trials say of each, in which its own luck has no part.
        self.predicted: FloatArray = results - errors

    def along(self, name: str, values: Sequence[Value]) -> FloatArray:
        """The result at these values of one setting, averaged over the other settings."""
        part = self._axes[name].bumps(values) - self._means[name]
        curve: FloatArray = self._level + part @ self._weights[name]
        return curve


def _ridge(design: FloatArray, y: FloatArray, penalty: float) -> tuple[FloatArray, FloatArray]:
    """The weights, and each trial's error when it is left out of the fit."""
    solved = np.linalg.solve(design.T @ design + penalty * np.eye(design.shape[1]), design.T)
    weights = solved @ y
    leverage = (design * solved.T).sum(axis=1) + 1 / len(y)
    return weights, (y - design @ weights) / (1 - leverage)


def tamed(results: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The results to fit and those to test, so that a few exploded losses decide neither."""
    middle = float(np.median(results))
    spread = float(results.max()) - middle
    if not spread or middle - results.min() <= 10 * spread:
        return results, results
    ranks = np.searchsorted(np.sort(results), results).astype(float)
    return np.maximum(results, middle - 10 * spread), ranks
