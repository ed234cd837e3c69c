"""A run seen through one metric, with the statistics that checks and the verdict share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rl_core.curves import wording
from rl_core.curves.collapse import Collapse, find_collapse
from rl_core.curves.names import lower_is_better
from rl_core.curves.run import Run, Series
from rl_core.curves.trend import Span, Trend, change, latest, onset, trend
from rl_core.curves.wording import number
from rl_core.typing import FloatArray


@dataclass(frozen=True)
class Lacks:
    """A check's answer when the log has no column for it. ``needs`` completes "needs ..."."""

    needs: str


@dataclass(frozen=True, eq=False)
class JudgedRun:
    run: Run
    metric: str

    @property
    def series(self) -> Series:
        """The finite values of the metric's current history."""
        return self.run.metrics[self.metric].finite

    @cached_property
    def sign(self) -> int:
        """-1 for a metric, such as a loss, that improves by falling."""
        return -1 if lower_is_better(self.metric) else 1

    @cached_property
    def trend(self) -> Trend:
        return trend(self.series.x, self.series.y)

    @cached_property
    def collapse(self) -> Collapse | None:
        found = find_collapse(self.sign * self.series.y)
        return found and Collapse(found.index, self.sign * found.before, self.sign * found.after)

    @property
    def reward_collapsed(self) -> bool:
        """Whichever metric is being judged."""
        own = self.metric == self.run.reward
        return (self if own else JudgedRun(self.run, self.run.reward)).collapse is not None

    def improved_since(self, x: float) -> bool:
        first = int(self.series.x.searchsorted(x))
        return trend(self.series.x[first:], self.sign * self.series.y[first:]).direction == "up"

    def upward(self, name: str) -> Series:
        """The finite values of any metric, turned so that higher is better."""
        series = self.run.metrics[name].finite
        return Series(series.x, -series.y) if lower_is_better(name) else series

    def place(self, x: float) -> str:
        return wording.place(self.run.x_name, x)


SMALLEST_GAIN = 0.15


def grew(series: Series, start: int, factor: float) -> bool:
    """From the stretch at index ``start`` to the last tenth."""
    width = len(latest(series.y))
    low, before, high = np.quantile(series.y[start : start + width], [0.25, 0.5, 0.75])
    now_low, now, now_high = np.quantile(series.y[-width:], [0.25, 0.5, 0.75])
    # With one prompt a step, values scatter so widely that short stretches differ by chance.
    noise = np.hypot(high - low, now_high - now_low) / np.sqrt(width)
    return bool(before > 0 and now >= factor * before and now - before > 6 * noise)


def growth(series: Series, start: int) -> tuple[float, float, float]:
    """The level at index ``start``, the level now, and the x at which the growth set in."""
    width = len(latest(series.y))
    x, y = series.x[start:], series.y[start:]
    before, now = float(np.median(y[:width])), float(np.median(y[-width:]))
    return before, now, float(x[onset(y > before + (now - before) / 4, share=0.75)])


def gains(evidence: JudgedRun, grown: Series, start: int) -> dict[str, bool]:
    """Whether the evaluation and the reward, in that order, improved while ``grown`` grew.

    One that has no values at both ends of that stretch is left out.
    """
    width, found = len(latest(grown.y)), {}
    before: Span = (grown.x[start], grown.x[start + width - 1])
    after: Span = (grown.x[-width], grown.x[-1])
    for name in filter(None, (evidence.run.evaluation, evidence.run.reward)):
        series = evidence.upward(name)
        # The last value may be half written, so the span reaches back to the one before it.
        x, y = series.x[:-1], series.y[:-1]
        if not len(x) or x[-1] < (before[1] + after[0]) / 2:
            continue
        if moved := change(Series(x, y), before, (min(after[0], x[-1]), after[1])):
            found[name] = moved[0] >= max(SMALLEST_GAIN, moved[1])
    return found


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
