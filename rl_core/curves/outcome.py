"""The whole course of one series: its levels, and whether it gained, fell back or exploded.

Everything here takes finite values that are turned so that higher is better.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf, sqrt
from typing import Literal, get_args

import numpy as np

from rl_core.curves.collapse import Collapse, find_collapse
from rl_core.curves.gain import gain_strength, has_one_sign, rests_on_zero
from rl_core.curves.trend import mean, onset, rolling_mean, standardise
from rl_core.typing import FloatArray

Outcome = Literal["learned", "no_gain", "worse", "collapsed", "diverged", "unknown"]

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FEWEST_FOR_NO_GAIN = 20
#: Evidence of this strength is too weak to believe, and too strong to call the run flat.
HINT = 0.7
#: A change is of no interest below this share of one value's noise, or of the level itself.
LEAST_OF_NOISE, LEAST_OF_LEVEL = 0.15, 0.01
#: Of its gain, a run that has lost the first share has fallen back, and the second, collapsed.
FALLEN_BACK, MOSTLY_LOST = 0.15, 0.7
#: A plain gain multiplies the level by the first figure, and is the second times a step's noise.
PLAIN_RATIO, PLAIN_STEPS = 4.0, 4.0
#: The last three values of a plain gain keep this share of the best three's.
PLAIN_KEPT = 0.8
#: The evidence that is enough for a plain gain, and for one up to a best that was picked.
PLAIN_EVIDENCE, PLAIN_EVIDENCE_IF_PICKED = 0.55, 0.9
#: Any gain multiplies a level of zero, so one from there needs this multiple of that evidence.
MORE_FROM_ZERO = 1.45
#: A level is held if the gain is this multiple of its scatter, in a log of so many values.
HELD_SCATTERS, FEWEST_FOR_HELD = 18, 16
#: Below this many values, the first is a fair part of the run, and slow noise is not yet known.
SHORT = 100
#: Below this many values, a loss must be this share of the level. A rolling mean drifts less.
FEWEST_FOR_NOISE, LARGE_LOSS = 10, 0.25


@dataclass(frozen=True)
class Levels:
    """The mean of the first stretch of a run, of its best, and of its last."""

    start: float
    best: float
    now: float


@dataclass(frozen=True, eq=False)
class Course:
    y: FloatArray
    #: A loss has a true zero, so its size can be compared as well as its changes.
    is_loss: bool = False

    @cached_property
    def outcome(self) -> Outcome:
        if self.explosion is not None:
            return "diverged"
        if self.collapse:
            return "collapsed"
        if self.leaning > 0 and self._strength >= 1:
            return "learned"
        if self.leaning < 0 and self._has_worsened:
            return "worse"
        return "no_gain" if self._stayed_level else "unknown"

    @cached_property
    def leaning(self) -> int:
        """1 or -1 if there is at least a hint of a change that matters."""
        change = self.levels.now - self.levels.start
        return int(np.sign(change)) if self.matters(change) and self._strength >= HINT else 0

    @property
    def _has_worsened(self) -> bool:
        """It raises an alert, so it must hold however often a growing run is looked at."""
        loss = self.levels.start - self.levels.now
        if len(self.y) < FEWEST_FOR_NOISE:
            is_large = loss > LARGE_LOSS * abs(self.levels.start) and has_one_sign(self.y)
            return is_large and self._strength >= 1
        return is_clear_fall(self.y)

    @property
    def _stayed_level(self) -> bool:
        """The lack of a clear change is not enough: every stretch must be near the others."""
        y, levels = self.y, self.levels
        if len(y) < FEWEST_FOR_NO_GAIN:
            return False
        if self.leaning and abs(levels.now - levels.start) > self.noise / 2:
            return False
        stretches = np.array([levels.start, *map(mean, np.array_split(y, 5))])
        low, high = float(stretches.min()), float(stretches.max())
        if high / 2 - low / 2 <= self.noise:
            return True
        if has_one_sign(y) and _ratio(low, high) >= 2:
            return False
        is_slight = has_one_sign(y) and _ratio(low, high) < 1.25
        return is_slight or len(y) >= SHORT or high / 2 - low / 2 <= 1.75 * self.noise

    def matters(self, change: float) -> bool:
        """A reward's zero is arbitrary, so its level is a yardstick only if it has no gain."""
        size, levels = abs(change), self.levels
        sags = -3 * self.noise < change < 0 and levels.now <= levels.start
        tiny = size < LEAST_OF_LEVEL * abs(levels.start) and (self.is_loss or sags)
        return size > LEAST_OF_NOISE * self.noise and not tiny

    @cached_property
    def levels(self) -> Levels:
        start, now = mean(self.y[: self._first_window]), mean(self.y[-self.window :])
        return Levels(start, max(start, now, float(self._smooth.max())), now)

    @cached_property
    def best(self) -> int:
        """The position of the middle of the best stretch."""
        if self.levels.start > self._smooth.max():
            return (self._first_window - 1) // 2
        return int(self._smooth.argmax()) + self.window // 2

    @property
    def has_fallen_back(self) -> bool:
        levels = self.levels
        lost = levels.best - levels.now
        noise = max(self.noise, _noise(self.y[max(0, self.best - self.window) :]))
        least = noise * max(0.3, 4 / sqrt(self.window))
        return lost > max(FALLEN_BACK * (levels.best - levels.start), least)

    @cached_property
    def settled(self) -> int | None:
        """Where it first came within reach of its best level, unless that was only lately."""
        wide = rolling_mean(self.y, window := max(self.window, len(self.y) // 10))[window - 1 :]
        top = self.levels.best if self.has_fallen_back else float(wide.max())
        gain = top - self.levels.start
        reach = top - min(max(0.05 * gain, 2.5 * self.noise / sqrt(self.window)), 0.2 * gain)
        first = int(np.argmax(self._smooth >= reach)) + self.window // 2
        if first < self.window and self._first_window < self.window:
            quick = rolling_mean(self.y[: 2 * self.window], self._first_window) >= reach
            first = min(first, int(np.argmax(np.r_[quick, True])))
        return first if first < 0.85 * (len(self.y) - 1) else None

    @cached_property
    def explosion(self) -> int | None:
        """Where the values left, for good, everything that the run had seen until its best."""
        y = self.y
        if len(y) < 4:
            return None
        known = max(self.best + 1, min(20, len(y) // 10), 2)
        size, end = float(np.abs(y[:known]).max()), float(y[-3:].max() if len(y) > 9 else y[-1])
        # A reward that starts near zero says little about its own scale.
        times = 10 if self.is_loss and y[0] < 0 else 100 if known >= 10 else 10_000
        if size and (-end / times > size or -float(y[-2:].max()) / 100 / times > size):
            return onset(-y / min(times, 10) > size, share=0.7)
        early = float(np.abs(y[: len(y) // 2]).max())
        return onset(y / 10 > early) if early and float(y[-2:].min()) / 1e9 > early else None

    @cached_property
    def collapse(self) -> Collapse | None:
        found = find_collapse(self.y) or self._slide() or self._ledge()
        return found if found and self.matters(found.before - found.after) else None

    @cached_property
    def noise(self) -> float:
        """Of one value. Second differences leave out a steady rise."""
        return _noise(self.y)

    @cached_property
    def window(self) -> int:
        """As many values as give a level to within a fiftieth of the range, if there are."""
        n = len(self.y)
        (v, scale), most = standardise(self.y), max(min(3, n // 4), n // 10, 1)
        extent = float(np.ptp(rolling_mean(v, most)[most - 1 :])) or 1.0
        needed = ceil(min(n, (50 * (self.noise / scale) / extent) ** 2))
        return min(most, max(needed, n // 25, 3 if n >= 30 else 1))

    @cached_property
    def _first_window(self) -> int:
        """Shorter than `window` for a run that had already gained within that."""
        y, window = self.y, self.window
        fewest = max(2 if len(y) >= 30 else 1, min(10, len(y) // 200))
        shorter = [w for k in range(1, 20) if (w := window >> k) >= fewest]
        noise = _noise(y[: max(window, 10)])
        for width in shorter:
            if abs(mean(y[width:window]) - mean(y[:width])) > 3.5 * noise / sqrt(width):
                window, noise = width, min(noise, _noise(y[: max(width, 10)]))
        return window

    @cached_property
    def _smooth(self) -> FloatArray:
        """The mean of the window that starts at each position."""
        return rolling_mean(self.y, self.window)[self.window - 1 :]

    @cached_property
    def _strength(self) -> float:
        """Of the evidence for the change from the start to now."""
        levels = self.levels
        if levels.now < levels.start:
            return gain_strength(-self.y)
        whole, gain = gain_strength(self.y), levels.now - levels.start
        # The longer the log, the more its shape can show.
        needed = float(np.interp(len(self.y), (20, 40), (PLAIN_EVIDENCE, 0.8)))
        if whole >= 1 or _is_plain_gain(self.y, needed):
            return max(1.0, whole)
        share = gain / (levels.best - levels.start or 1.0)
        is_kept = share > 1 - MOSTLY_LOST or (share > FALLEN_BACK and gain > 4 * self.noise)
        return 1.0 if is_kept and self._rose_to_best else whole

    @cached_property
    def _rose_to_best(self) -> bool:
        """A later dip can hide a plain rise from a test of the whole run."""
        rise = self.y[: self.best + self.window]
        if gain_strength(rise, picked=True) >= 1:
            return True
        return _is_plain_gain(rise, PLAIN_EVIDENCE_IF_PICKED)

    def _slide(self) -> Collapse | None:
        """A clear rise, and a clear but gradual loss of most of it."""
        y, levels = self.y, self.levels
        line = levels.best - MOSTLY_LOST * (levels.best - levels.start)
        if len(y) < FEWEST_FOR_NO_GAIN or np.median(y[-max(5, len(y) // 10) :]) > line:
            return None
        peak = np.median(y[max(0, self.best - self.window) : self.best + self.window])
        if levels.now > line or peak < levels.best / 2 + line / 2 or not self._rose_to_best:
            return None
        is_plain = len(y) < SHORT and has_one_sign(y) and _ratio(levels.best, levels.now) >= 3
        dwarfs_noise = is_plain and levels.best - levels.now > 12 * self.noise
        if not dwarfs_noise and gain_strength(-y[self.best :], picked=True) < 1:
            return None
        at = self.best + onset(y[self.best :] < levels.best / 2 + levels.now / 2)
        return Collapse(at, levels.best, mean(y[at:]))

    def _ledge(self) -> Collapse | None:
        """A sudden fall that dwarfs the noise before it, costs much of the gain, and stays."""
        y, stays = self.y, max(8, min(20, len(self.y) // 15))
        if len(y) < 3 * stays or not self.has_fallen_back:
            return None
        v, width = standardise(y)[0], max(3, len(y) // 100)
        smooth = rolling_mean(v, width)
        at = int((smooth[:-width] - smooth[width:])[stays:-stays].argmax()) + stays + 1
        before, after = v[max(0, at - width - 3 * stays) : at - 1], v[at + 1 :]
        held, fallen = float(np.median(before[-stays:])), float(np.median(after[:stays]))
        drop, start = held - fallen, float(v[: self._first_window].mean())
        is_deep = drop > max(8 * float(before[-2 * stays :].std()), (held - start) / 3)
        if is_deep and max(np.quantile(after, 0.9), after[-stays:].mean()) < held - 0.6 * drop:
            at += int(np.argmax(v[at - 1 :] < held - drop / 2)) - 1
            return Collapse(at, mean(y[at - stays : at]), mean(y[at:]))
        return None


def is_clear_fall(y: FloatArray) -> bool:
    """Whether values fall by more than noise explains at any of the looks at a growing run."""
    return gain_strength(-y, picked=True) >= 1 or _is_plain_gain(-y, 1.0)


def _is_plain_gain(y: FloatArray, needed: float) -> bool:
    """Whether the gain is too large to be slow noise, which a short log cannot rule out by shape.

    Its size is held against the level at the start, and against the noise from step to step.
    `needed` is the share of the usual evidence that its shape must have.
    """
    if len(y) < FEWEST_FOR_NOISE or y.min() == y.max():
        return False
    v = y / standardise(y)[1]  # Differences of huge values would overflow.
    usual = float(np.quantile(v[1:], 0.1))
    if len(y) < SHORT and usual - v[0] > 5 * (v.max() - usual) > 0:  # It learned at once.
        return True
    start = min(mean(v[: len(v) // 10]), mean(v[: max(1, len(v) // 20)]))
    if _holds_a_higher_level(v, start):
        return gain_strength(y) >= needed
    if mean(v[-3:]) - start < PLAIN_KEPT * (rolling_mean(v, 3).max() - start):
        return False
    if rests_on_zero(y):
        needed *= MORE_FROM_ZERO
    late = max(float(np.median(v[-(len(v) // 3) :])), float(v[-max(3, len(v) // 7) :].min()))
    if not has_one_sign(y) or _ratio(start, late) < PLAIN_RATIO:
        return False
    is_clear = late - start > PLAIN_STEPS * float(np.diff(v).std()) / sqrt(2)
    return is_clear and gain_strength(y, is_large=True) >= needed


def _holds_a_higher_level(v: FloatArray, start: float) -> bool:
    """Whether the second half lies still, far above the start. Slow noise would wander on.

    Noise that presses against a ceiling lies still too, so that does not count. A loss's ceiling
    is zero.
    """
    half = v[len(v) // 2 :]
    has_ceiling = v.max() <= 0 or np.count_nonzero(half == v.max()) > 3
    if len(v) < FEWEST_FOR_HELD or has_ceiling:
        return False
    level = np.median(half)
    return bool(level - start > HELD_SCATTERS * np.median(np.abs(half - level)))


def _ratio(first: float, second: float) -> float:
    small, large = sorted((abs(first), abs(second)))
    return large / small if small else inf


def _noise(y: FloatArray) -> float:
    if len(y) < 3:
        return 0.0
    v, scale = standardise(y)
    # The mean size, which one leap moves less than it moves the spread.
    return float(np.abs(np.diff(v, 2)).mean()) * sqrt(np.pi / 12) * scale
