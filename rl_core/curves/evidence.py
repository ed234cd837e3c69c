"""A run seen through one metric, with the statistics that checks and the verdict share."""

import re
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from rl_core.curves import wording
from rl_core.curves.collapse import Collapse
from rl_core.curves.gain import gain_strength
from rl_core.curves.names import (
    is_evaluation,
    is_of_reinforcement,
    is_plain_goal,
    is_reward,
    is_vital,
    training_loss,
)
from rl_core.curves.outcome import Course, Levels, Outcome
from rl_core.curves.run import Run, Series
from rl_core.curves.spikes import course_of
from rl_core.curves.trend import Span, Trend, change, latest, onset, trend
from rl_core.curves.wording import number
from rl_core.curves.zeroed import Zeroed, leap_to_zero
from rl_core.finding import Finding
from rl_core.typing import FloatArray
from rl_core.vocabulary import lower_is_better, words

#: Half precision begins with a few gradients that overflow, and recovers.
FEWEST_NAN, FEWEST_NAN_GRADIENTS = 5, 20
#: So many values on each side of a change of lesson show whether the metric dropped there.
_AROUND_A_CHANGE = 10


@dataclass(frozen=True)
class Lacks:
    """A check's answer when the log has no column for it. ``needs`` completes "needs ..."."""

    needs: str


@dataclass(frozen=True, eq=False)
class JudgedRun:
    run: Run
    metric: str
    #: The x from which it is judged, if what came before was an easier lesson.
    since: float | None = None

    @property
    def series(self) -> Series:
        """The finite values of the metric's current history."""
        whole = self.run.metrics[self.metric].finite
        if self.since is None:
            return whole
        first = int(whole.x.searchsorted(self.since))
        return Series(whole.x[first:], whole.y[first:])

    @cached_property
    def harder_lesson(self) -> tuple[float, str] | None:
        """The start and the name of the latest lesson at which the metric dropped."""
        phases, x = self.run.phases, self.series.x
        if phases is None or not self._has_a_course:
            return None
        y = self.course.y
        for begun, name in reversed(phases.changes):
            at = int(x.searchsorted(begun))
            before, after = y[max(0, at - _AROUND_A_CHANGE) : at], y[at : at + _AROUND_A_CHANGE]
            if not (len(before) and len(after)):
                continue
            noise = self.course.noise * np.sqrt(1 / len(before) + 1 / len(after))
            if before.mean() - after.mean() > max(3 * noise, 0.1 * np.ptp(y)):
                return begun, f"{wording.plain(phases.column.rpartition('/')[2])} {name}"
        return None

    @property
    def name(self) -> str:
        """What a sentence calls the metric: a run's own `rollout/ep_rew_mean` is its reward."""
        is_own = self.metric in (self.run.reward, self.run.evaluation)
        if is_own and (
            self.metric == "r" or (is_reward(self.metric) and is_plain_goal(self.metric))
        ):
            kind = next((w for w in words(self.metric) if w in ("score", "return")), "reward")
            return f"evaluation {kind}" if is_evaluation(self.metric) else kind
        # Lightning logs `loss_step` and `loss_epoch`, and YOLO `metrics/mAP50(B)`.
        bare = re.sub(r"^metrics/|(?<=loss)_(step|epoch)$|(?<=acc)_(step|epoch)$", "", self.metric)
        return wording.plain(bare)

    @cached_property
    def sign(self) -> int:
        """-1 for a metric, such as a loss, that improves by falling."""
        if self.run.better and self.metric == self.run.metric:
            return -1 if self.run.better == "lower" else 1
        return -1 if lower_is_better(self.metric) else 1

    @cached_property
    def course(self) -> Course:
        """Of the finite values, turned so that higher is better. There must be some."""
        return course_of(self.sign * self.series.y, is_loss=self.sign < 0)

    @cached_property
    def steady(self) -> Series:
        """`series` without its absurd values."""
        return Series(self.series.x, self.sign * self.course.y) if len(self.series) else self.series

    @cached_property
    def outcome(self) -> Outcome:
        if self.broken_for_good or self.has_stopped_training:
            return "diverged"
        return self.course.outcome if self._has_a_course else "unknown"

    @property
    def _has_a_course(self) -> bool:
        return len(self.series) > 1 and self.series.x[0] < self.series.x[-1]

    @property
    def levels(self) -> Levels | None:
        if not len(self.series):
            return None
        return Levels(*(self.sign * level + 0.0 for level in astuple(self.course.levels)))

    @cached_property
    def trend(self) -> Trend:
        """A run that learned early has no slope to speak of, and yet it went one way."""
        found = trend(self.steady.x, self.steady.y)
        if self._has_a_course and self.course.outcome == "learned":
            return replace(found, direction="up" if self.sign > 0 else "down")
        way = 1 if found.direction == "up" else -1
        # Either test alone is wrong as often as the bound allows, so the slope needs support.
        support = 0.92 if len(self.series) < 100 else 0.55
        if found.direction != "none" and gain_strength(way * self.steady.y) < support:
            return replace(found, direction="none")
        return found

    @cached_property
    def collapse(self) -> Collapse | None:
        found = self.course.collapse if self._has_a_course else None
        return found and Collapse(found.index, self.sign * found.before, self.sign * found.after)

    @property
    def has_exploded(self) -> bool:
        return self._has_a_course and self.course.explosion is not None

    @cached_property
    def broken_for_good(self) -> dict[str, Series]:
        """The closing values that are not finite, of the reward, a loss or the gradient's norm."""
        metrics = self.run.metrics
        vital = [name for name in metrics if name == self.metric or is_vital(name)]
        broken = {name: _closing_stretch(metrics[name]) for name in vital}
        found = {
            name: series
            for name, series in broken.items()
            if len(series) and (len(series) < len(metrics[name]) or self._never_began(name, vital))
        }
        return dict(sorted(found.items(), key=lambda pair: pair[1].x[0]))

    @cached_property
    def is_of_reinforcement(self) -> bool:
        run = self.run
        return run.has_reward or any(is_reward(n) or is_of_reinforcement(n) for n in run.metrics)

    @cached_property
    def supervised_loss(self) -> str | None:
        """The training loss, unless it is a policy's, which may well be 0."""
        if self.is_of_reinforcement:
            return None
        loss = training_loss(name for name in self.run.metrics if name not in self.run.unused)
        return loss if loss and (is_vital(loss) or loss == self.run.reward) else None

    @cached_property
    def zeroed_loss(self) -> Zeroed | None:
        loss = self.supervised_loss
        return leap_to_zero(self.run.metrics[loss].finite) if loss else None

    @cached_property
    def has_stopped_training(self) -> bool:
        """If another metric has improved since the loss leapt to 0, only its logging broke."""
        if self.zeroed_loss is None:
            return False
        return self.metric == self.supervised_loss or not self.improved_since(self.zeroed_loss.at)

    def _never_began(self, name: str, vital: list[str]) -> bool:
        """A mean over no episodes yet, or a loss before updates begin, is NaN and no fault."""
        count = len(self.run.metrics[name])
        if "norm" in words(name) and count >= FEWEST_NAN_GRADIENTS:
            return not (self._has_a_course and self.course.outcome == "learned")
        return count >= FEWEST_NAN and not any(self.run.metrics[other].varies for other in vital)

    @property
    def reward_fell_back(self) -> bool:
        """Whichever metric is being judged."""
        own = self if self.metric == self.run.reward else JudgedRun(self.run, self.run.reward)
        return own._has_a_course and (own.collapse is not None or own.course.has_fallen_back)

    def improved_since(self, x: float) -> bool:
        first = int(self.series.x.searchsorted(x))
        return trend(self.series.x[first:], self.sign * self.series.y[first:]).direction == "up"

    def upward(self, name: str) -> Series:
        """The finite values of any metric, turned so that higher is better."""
        series = self.run.metrics[name].finite
        return Series(series.x, -series.y) if JudgedRun(self.run, name).sign < 0 else series

    def place(self, x: float) -> str:
        return wording.place(self.run.x_name, x)


def _closing_stretch(series: Series) -> Series:
    """Of values that are not finite, if it is much longer than the gaps between earlier values."""
    if len(series.finite) == len(series):
        return Series(series.x[:0], series.y[:0])
    finite = np.flatnonzero(np.isfinite(series.y))
    first = int(finite.max(initial=-1)) + 1
    lasts = len(series) - first >= 2 * int(np.diff(finite).max(initial=1))
    first = first if lasts else len(series)
    return Series(series.x[first:], series.y[first:])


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


def spike(kind: str, leaps: dict[str, Leap], evidence: JudgedRun, advice: str) -> Finding | None:
    """The earliest of these metrics' leaps, where one that is sustained comes before any other."""
    if not leaps:
        return None
    name, leap = min(leaps.items(), key=lambda item: (not item[1].sustained, item[1].at))
    x, y, place = leap.after.x, leap.after.y, evidence.place
    peak, now = int(y[: 2 * BLOCK].argmax()), float(np.median(y[-BLOCK:]))
    higher = f", reached {number(y[peak])} at {place(x[peak])}" if y[peak] > 2 * y[0] else ""
    since = f"is now about {number(now)}" if leap.lasts else "came back"
    message = (
        f"{wording.title(name)} leapt from about {number(leap.usual)} to {number(y[0])} at "
        f"{place(x[0])}{higher}, and {since}."
    )
    return Finding(kind, message, leap.at, advice, "warning" if leap.sustained else "info", name)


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
