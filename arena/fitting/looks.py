"""Evidence that holds however often a growing log is looked at.

A 5% test that is repeated as battles come in is passed by chance far more often than 5%. The bar
here is Robbins's (1970) normal mixture, which chance crosses at most that often over all looks.
"""

import numpy as np
import scipy

from rl_core.confidence import ALPHA, mixture_terms
from rl_core.typing import BoolArray, FloatArray

#: The size of gap, in log odds, that is found soonest. It is 87 points.
_USUAL_GAP = 0.5
#: The level of each check that can open an alert. An arena has five of them.
ALERT = 0.01


def bar(variance: FloatArray | float, tests: float = 1, level: float = ALPHA) -> FloatArray:
    """The standard errors beyond which any of so many gaps in log odds is settled."""
    slope, offset = mixture_terms(_USUAL_GAP**2 / np.clip(variance, 1e-12, 1e12))
    return np.asarray(np.sqrt((offset + 2 * np.log(tests / level)) / slope))


def is_settled(gap: FloatArray, variance: FloatArray, models: int) -> BoolArray:
    """Which leads stand. All such claims among the models, at all looks, hold at 95%."""
    return np.asarray(gap > bar(variance, pair_count(models)) * np.sqrt(variance.clip(1e-12)))


def pair_count(models: int) -> float:
    return max(1, models * (models - 1) / 2)


def settling_variance(gap: float, tests: float) -> float:
    """The variance at which a gap of this size is just settled."""
    variance = gap**2 / 9
    for _ in range(20):
        variance = (gap / float(bar(variance, tests))) ** 2
    return variance


def alert_bar(votes: FloatArray | float, tests: float) -> FloatArray:
    """As `bar`, for opening an alert on a share of so many votes."""
    return bar(4 / np.maximum(votes, 1), tests, ALERT)


def alerting(p: FloatArray, votes: FloatArray) -> BoolArray:
    """Which of a check's tests, with these p-values for a single look, may open an alert."""
    return -scipy.special.ndtri(p / 2) > alert_bar(votes, len(p))
