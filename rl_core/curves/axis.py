"""Choosing the column that counts a run's steps."""

from collections.abc import Mapping

import numpy as np

from rl_core.curves.names import x_candidates
from rl_core.typing import BoolArray, FloatArray


def choose_x(columns: Mapping[str, FloatArray], leading: BoolArray) -> str | None:
    """The best-named counter that really counts, over the ``leading`` records, if there is one.

    A name is not enough: ``total_steps`` may be a constant, ``steps`` an episode's length, and
    ``step`` may start again in every episode.
    """
    counters = {}
    for name in x_candidates(columns):
        x = columns[name][leading]
        x = x[np.isfinite(x)]
        if 2 * len(x) > leading.sum() and counts(x):
            counters[name] = x
    fewest = min(map(_falls, counters.values()), default=0)
    for name, x in counters.items():
        cycles = _falls(x) > 2 * fewest + 5 and 2 * len(np.unique(x)) <= len(x)
        if not cycles:
            return name
    return None


def _falls(x: FloatArray) -> int:
    return int((x[1:] < x[:-1]).sum())


def counts(x: FloatArray) -> bool:
    """Whether a column climbs, as a counter of steps does."""
    x = x[np.isfinite(x)]
    if len(x) < 2:
        return True
    if x.min() == x.max():
        return False
    if len(x) < 20 or _falls(x) <= len(x) / 4:
        return True
    # Workers that finish out of order fall back often, yet still climb overall.
    return bool(np.corrcoef(np.argsort(x, kind="stable"), np.arange(len(x)))[0, 1] > 0.7)
