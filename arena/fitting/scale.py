"""The rating scale, on which 400 points are odds of ten to one, and ratings that are given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rl_core.confidence import Z
from rl_core.typing import BoolArray, FloatArray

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


@dataclass(frozen=True)
class Anchor:
    """A fixed rating, with the 95% interval it had when it was fixed, if that is known."""

    rating: float
    ci_lower: float | None = None
    ci_upper: float | None = None

    @property
    def has_interval(self) -> bool:
        """Whether its bounds are known. A width of zero is a placeholder, not certainty."""
        if self.ci_lower is None or self.ci_upper is None:
            return False
        return self.ci_upper - self.ci_lower > 1e-6


@dataclass(frozen=True, eq=False)
class Anchors:
    """Anchors as arrays over all models, in log odds. An unknown bound is infinite."""

    fixed: BoolArray
    strength: FloatArray
    lower: FloatArray
    upper: FloatArray

    @classmethod
    def of(cls, models: Sequence[str], anchors: Mapping[str, Anchor]) -> "Anchors":
        fixed = np.array([model in anchors for model in models])
        ratings = np.array([_bounded(anchors.get(model, Anchor(0))) for model in models])
        strength, lower, upper = to_strength(ratings.astype(float)).T
        strength = np.where(fixed, strength, 0)
        return cls(fixed, strength, np.minimum(lower, strength), np.maximum(upper, strength))

    @property
    def error(self) -> FloatArray:
        width = self.upper - self.lower
        return np.where(np.isfinite(width), width / (2 * Z), 0)


def _bounded(anchor: Anchor) -> tuple[float | None, ...]:
    if anchor.has_interval:
        return anchor.rating, anchor.ci_lower, anchor.ci_upper
    return anchor.rating, -np.inf, np.inf


MILESTONE_PREFIX = "GenArena_"


@dataclass(frozen=True)
class Experiment:
    """`date` is yyyymmdd. `snapshot` is empty where none could be read.

    `status` marks the snapshot's provisional and disconnected models, whose ratings fix nothing.
    """

    name: str
    date: str
    snapshot: Mapping[str, Anchor]
    status: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_milestone(self) -> bool:
        return self.name.startswith(MILESTONE_PREFIX)
