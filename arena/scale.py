"""The rating scale: 400 points are odds of ten to one, around 1000."""

import math
from typing import Literal

import numpy as np

from rl_core.typing import FloatArray

POINTS_PER_LOGIT = 400 / math.log(10)
CENTRE = 1000.0
LARGEST_RATING = 100_000

Centring = Literal["mean", "genarena"]


def to_rating(strength: FloatArray) -> FloatArray:
    return CENTRE + POINTS_PER_LOGIT * strength


def to_strength(rating: FloatArray) -> FloatArray:
    return (rating - CENTRE) / POINTS_PER_LOGIT


def centre(strength: FloatArray, centring: Centring) -> FloatArray:
    """Shift the last axis so that the strengths average 0 or, for genarena, their odds 1."""
    if centring == "mean":
        return np.asarray(strength - strength.mean(axis=-1, keepdims=True))
    below_top = strength - strength.max(axis=-1, keepdims=True)
    return np.asarray(below_top - np.log(np.exp(below_top).mean(axis=-1, keepdims=True)))


def centre_covariance(
    covariance: FloatArray, strength: FloatArray, centring: Centring
) -> FloatArray:
    """The covariance that `centre` leaves, by the delta method."""
    pull = np.ones_like(strength) if centring == "mean" else np.exp(strength - strength.max())
    pull = pull / pull.sum()
    with_centre = covariance @ pull
    return np.asarray(covariance - with_centre - with_centre[:, None] + pull @ with_centre)
