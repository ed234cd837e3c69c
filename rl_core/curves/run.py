"""A training run, whichever tool logged it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rl_core.typing import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Series:
    """One metric in order of x. A gap has no point; a logged NaN or infinity has one.

    ``replaced`` holds the stretches that a resume overwrote, oldest first.
    """

    x: FloatArray
    y: FloatArray
    replaced: tuple["Series", ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def finite(self) -> "Series":
        """The points that statistics may use."""
        keep = np.isfinite(self.y)
        return Series(self.x, self.y) if keep.all() else Series(self.x[keep], self.y[keep])

    @cached_property
    def varies(self) -> bool:
        y = self.finite.y
        return len(y) > 1 and bool(y.min() < y.max())


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories, such as task or phase: ``names[codes[i]]`` holds at ``x[i]``."""

    x: FloatArray
    codes: IntArray
    names: tuple[str, ...]


@dataclass(frozen=True)
class Restart:
    """The log had reached ``reached`` and went back to ``at``."""

    at: float
    reached: float


@dataclass(frozen=True, eq=False)
class Run:
    """Every metric has its own x values, since tools log each at its own pace.

    ``reward`` names the metric to judge by default, and ``components`` maps the name of each
    part of the reward to its metric. ``unused`` metrics are a logger's defaults that the caller
    never set. ``wall_time`` is in seconds. ``skipped`` counts unreadable records; ``problems``
    describes them, and any single cells that could not be read. ``doubt`` says why ``reward`` is
    a guess that must not be judged unasked. ``closed`` is set where the log records a clean end.
    ``part`` tells it from any other run of the same log, and stays as it is when others arrive.
    """

    name: str
    x_name: str
    metrics: Mapping[str, Series]
    reward: str
    evaluation: str | None = None
    components: Mapping[str, str] = field(default_factory=dict)
    unused: frozenset[str] = frozenset()
    labels: Mapping[str, Labels] = field(default_factory=dict)
    wall_time: Series | None = None
    config: Mapping[str, str] = field(default_factory=dict)
    restarts: tuple[Restart, ...] = ()
    replaced: int = 0
    skipped: int = 0
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    doubt: str | None = None
    closed: bool = False
    part: str = ""
