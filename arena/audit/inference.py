"""Tests and intervals for many groups at once, where battles on one prompt are not independent."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from arena.audit.check import CheckFigure, tidy
from arena.battles.compact import Compact, combined, grouped_blocks, sums
from rl_core.confidence import ALPHA, wilson
from rl_core.typing import FloatArray, IntArray


def ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """top / bottom, or zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in `size` groups. A row whose `cluster` is -1 is `weight` independent battles."""

    weight: FloatArray
    cluster: IntArray
    group: IntArray
    size: int

    @classmethod
    def whole(cls, weight: FloatArray, cluster: IntArray) -> "Sample":
        return cls(weight, cluster, np.broadcast_to(np.intp(0), len(weight)), 1)

    def total(self, value: Compact | None = None) -> FloatArray:
        return sums(self.group, self.weight, self.size, value)

    def scatter(self, value: Compact) -> tuple[FloatArray, FloatArray]:
        """The cluster-robust variance of each group's total, and its degrees of freedom."""
        mean = ratio(self.total(value), self.total())
        variance, units = np.zeros((2, self.size))
        for rows in grouped_blocks(self.cluster):
            weight, cluster, group = self.weight[rows], self.cluster[rows], self.group[rows]
            centred, alone = value[rows] - mean[group], cluster < 0
            keys = combined(cluster[~alone], self.size, group[~alone])
            cells, totals = sum_by(keys, (weight * centred)[~alone])
            owner, lone = cells % self.size, (group[alone], weight[alone], self.size)
            variance += sums(owner, totals**2, self.size) + sums(*lone, centred[alone] ** 2)
            units += np.bincount(owner, minlength=self.size) + sums(*lone)
        freedom = np.maximum(units - 1, 0)
        return variance * ratio(units, freedom), freedom


def sum_by(keys: IntArray, value: FloatArray) -> tuple[IntArray, FloatArray]:
    """The keys that occur, and their sums."""
    cell, cells = pd.factorize(keys)
    return cells, sums(cell, value, len(cells))


def tail(z: FloatArray, freedom: FloatArray) -> FloatArray:
    """The chance of `z` or more. A single cluster is no evidence."""
    return np.where(freedom >= 1, scipy.special.stdtr(np.maximum(freedom, 1), -z), 1.0)


def reach(freedom: FloatArray) -> FloatArray:
    """Standard errors from an estimate to the end of its 95% interval."""
    return np.asarray(scipy.special.stdtrit(np.maximum(freedom, 1), 1 - ALPHA / 2))


@dataclass(frozen=True, eq=False)
class Rates:
    """Shares with Wilson intervals. `effective` is the independent battles that they are worth."""

    value: FloatArray
    low: FloatArray
    high: FloatArray
    count: FloatArray
    effective: FloatArray
    freedom: FloatArray

    @classmethod
    def of(cls, sample: Sample, value: FloatArray) -> "Rates":
        count = sample.total()
        rate = ratio(sample.total(value), count)
        variance, freedom = sample.scatter(value)
        binomial = count * rate * (1 - rate)
        # A rate of 0 or 1 shows nothing of how alike a prompt's battles are: assume the worst.
        effective = np.where(
            binomial > 1e-9, count * ratio(binomial, np.maximum(variance, binomial)), freedom + 1
        )
        low, high = wilson(rate, ratio(reach(freedom) ** 2, effective))
        return cls(rate, low, high, count, effective, freedom)

    def below(self, limit: float) -> FloatArray:
        """p-values for the claim that a rate is under `limit`."""
        z = (limit - self.value) * np.sqrt(self.effective / (limit * (1 - limit)))
        return tail(z, self.freedom)

    def interval(self, at: int = 0) -> tuple[float, float, float]:
        return tidy(self.value[at]), tidy(self.low[at]), tidy(self.high[at])

    def figure(self, at: int, name: str, flagged: bool) -> CheckFigure:
        return CheckFigure(name, *self.interval(at), None, tidy(self.count[at]), bool(flagged))
