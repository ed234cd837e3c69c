"""Placing models that have no finite rating, without moving those that have one."""

from dataclasses import replace

import numpy as np

from arena.pairs import Pairs
from arena.scale import POINTS_PER_LOGIT
from rl_core.typing import BoolArray, FloatArray, IntArray


def with_weak_prior(pairs: Pairs, circle: IntArray) -> Pairs:
    """Give each circle about one imagined tie, shared among the outsiders it met.

    A record of 10-0 is then read as 10.5-0.5. Pairs within a circle are left as they are.
    """
    low, high = circle[pairs.low], circle[pairs.high]
    crossing = np.where(low != high, pairs.total, 0)
    outside = np.bincount(low, crossing, pairs.size) + np.bincount(high, crossing, pairs.size)
    fewer = np.minimum(outside[low], outside[high])
    half_tie = np.divide(crossing, 2 * fewer, out=np.zeros(len(low)), where=crossing > 0)
    return replace(pairs, wins=pairs.wins + half_tie, losses=pairs.losses + half_tie)


def winless_last(strength: FloatArray, winless: BoolArray) -> FloatArray:
    """One loss to the leader would otherwise place a model second."""
    ceiling = strength[~winless].min() - 1 / POINTS_PER_LOGIT
    return np.where(winless, np.minimum(strength, ceiling), strength)
