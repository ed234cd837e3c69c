"""Where a series that has heavy tails leaps far above its usual level."""

from dataclasses import dataclass

import numpy as np

from rl_core.curves.run import Series
from rl_core.curves.wording import number
from rl_core.typing import FloatArray

BLOCK = 10
IN_A_ROW = 3


@dataclass(frozen=True)
class Leap:
    """``after`` is the series from the leap on. It ``lasts`` if it is still far up at the end."""

    after: Series
    usual: float
    sustained: bool
    lasts: bool

    @property
    def at(self) -> float:
        return float(self.after.x[0])

    def describe(self, subject: str, place: str) -> str:
        peak, now = self.after.y[: 2 * BLOCK].max(), float(np.median(self.after.y[-BLOCK:]))
        return f"{subject} leapt from about {number(self.usual)} to {number(peak)} at {place}" + (
            f", and is still about {number(now)}." if self.lasts else ", and came back."
        )


def first_leap(
    series: Series, usual: FloatArray, sustained: float, lone: float, floor: float = 0.0
) -> Leap | None:
    """Three values in a row at ``sustained`` times ``usual``, or else one at ``lone`` times."""
    x, y = series.x, series.y
    lowest_ahead = np.minimum.reduce([y[k : len(y) - IN_A_ROW + k + 1] for k in range(IN_A_ROW)])
    # A half-written line may hold "2.5" of "2.5e-05", or "40" of step 400. So a value never counts
    # alone if it is the last, or if it repeats a step.
    alone = np.where(np.diff(x, prepend=-np.inf) > 0, y, 0)[:-1]
    for level, times in ((lowest_ahead, sustained), (alone, lone)):
        over = (level / times > usual[: len(level)]) & (level > floor)
        if over.any():
            first, in_a_row = int(np.argmax(over)), level is lowest_ahead
            after, before = Series(x[first:], y[first:]), float(usual[first])
            lasts = in_a_row and np.median(after.y[-BLOCK:]) > sustained / 2 * before
            return Leap(after, before, in_a_row, bool(lasts))
    return None
