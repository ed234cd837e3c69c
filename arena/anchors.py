"""Ratings that are given, not fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arena.scale import to_strength
from rl_core.confidence import Z
from rl_core.typing import BoolArray, FloatArray


@dataclass(frozen=True)
class Anchor:
    """A fixed rating, with the 95% interval it had when it was fixed, if that is known."""

    rating: float
    ci_lower: float | None = None
    ci_upper: float | None = None

    @property
    def has_interval(self) -> bool:
        """A width of zero is a placeholder, not certainty."""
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
