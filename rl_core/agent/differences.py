"""The difference between two groups of episodes, and whether it holds under repeated looks."""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np
import pandas as pd
import scipy

from rl_core.agent.changepoints import RATES
from rl_core.confidence import Z, at_every_look
from rl_core.samples.paired import mean_of, paired

#: With fewer shared tasks, a test over tasks could never find anything.
FEWEST_TASKS = 10
#: The bound on a false verdict in each direction. It is not tight, so both together stay under 5%.
EACH_WAY = 0.035


@dataclass(frozen=True)
class Gap:
    """`after` less `before`, with a 95% interval and a two-sided `p`, each for a single look."""

    before: float
    after: float
    ci_lower: float
    ci_upper: float
    p: float
    #: The pairs that it rests on, or their equal.
    size: float
    #: How many shared tasks it was paired by, if it was.
    tasks: int = 0

    def holds(self, alpha: float) -> bool:
        """Whether the gap is beyond chance.

        However often it is tried on growing data, a gap that is not there is found in a given
        direction with a chance of `alpha` at most.
        """
        return at_every_look(self.p, self.size) <= 2 * alpha


def gap_between(old: pd.Series, new: pd.Series, is_share: bool) -> Gap | None:
    """The gap between two groups of episodes.

    Each is indexed by its episodes' tasks, as codes, of which a negative one is none. Tasks pair
    the episodes if those that both have tried hold half of the smaller group.
    """
    old, new = old.dropna(), new.dropna()
    if min(len(old), len(new)) < 2:
        return None
    shared = np.intersect1d(old.index[old.index >= 0], new.index)
    old_shared, new_shared = (side[side.index.isin(shared)] for side in (old, new))
    if max(len(old_shared) / len(old), len(new_shared) / len(new)) < 0.5:
        return gap_of_means(_by_task(old), _by_task(new), is_share)
    if len(shared) < FEWEST_TASKS:
        return _within_tasks(old_shared, new_shared, is_share)
    before, after = _by_task(old_shared), _by_task(new_shared)
    found = paired(after, before)
    ends = float(found.ci_lower or 0), float(found.ci_upper or 0)
    return Gap(float(before.mean()), float(after.mean()), *ends, found.p, len(shared), len(shared))


def _by_task(values: pd.Series) -> np.ndarray:
    """The mean of each task's tries, so that repeats do not count as more evidence."""
    own = values.index >= 0
    return np.concatenate([values[own].groupby(level=0).mean(), values[~own]]).astype(float)


def gap_of_means(old: np.ndarray, new: np.ndarray, is_share: bool) -> Gap | None:
    """The likelihood ratio for passes and failures, and else Welch's t. Newcombe's interval."""
    fewest = min(len(old), len(new))
    if fewest < 2:
        return None
    a, b = (mean_of(side, top=1.0 if is_share else None) for side in (old, new))
    gap, both = b.value - a.value, np.concatenate([old, new])
    low = gap - hypot(b.value - (b.ci_lower or 0), (a.ci_upper or 0) - a.value)
    high = gap + hypot((b.ci_upper or 0) - b.value, a.value - (a.ci_lower or 0))
    if is_share and np.isin(both, (0, 1)).all():
        ratio = RATES.ratio(old.sum(), len(old), both.sum(), len(both))
        p = 2 * float(scipy.special.ndtr(-sqrt(2 * max(0.0, ratio))))
    else:
        error = hypot(a.stderr or 0, b.stderr or 0)
        if error:
            p = 2 * float(scipy.special.stdtr(fewest - 1, -abs(gap) / error))
        else:
            p = float(abs(gap) < 1e-12)
        # A few values that happen to be alike have no spread to judge them by.
        pooled = both.std() * sqrt(1 / len(old) + 1 / len(new))
        p = max(p, 2 * float(scipy.special.ndtr(-abs(gap) / pooled)) if pooled > 1e-12 else 1.0)
    return Gap(a.value, b.value, low, high, p, len(old) * len(new) / len(both))


def _within_tasks(old: pd.Series, new: pd.Series, is_share: bool) -> Gap:
    """Cochran, Mantel and Haenszel's test, which speaks for these few tasks alone."""
    a, b, both = (side.groupby(level=0) for side in (old, new, pd.concat([old, new])))
    weights = a.size() * b.size() / both.size()
    size = float(weights.sum())
    before, after = (float((side.mean() * weights).sum()) / size for side in (a, b))
    error = sqrt((weights * both.var()).sum()) / size
    step = 0.5 / size if is_share else 0.0
    gap, half = after - before, Z * error + step
    p = 2 * scipy.special.ndtr(-max(0.0, abs(gap) - step) / error) if error > 1e-12 else 1.0
    return Gap(before, after, gap - half, gap + half, float(p), size, len(weights))
