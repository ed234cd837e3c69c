"""Collapse: most of what a run gained is lost, and stays lost.

The run's best stretch is compared with everything after it. Every threshold is a share of the
gain or a multiple of the noise, so the reward's scale and sign play no part.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from rl_core.curves.fall import fall_evidence
from rl_core.curves.noise import dot, independent_share, mean, off_curve, standardise
from rl_core.curves.smoothing import rolling_mean
from rl_core.typing import FloatArray

SHORTEST_STRETCH = 5
SHARE_LOST = 0.6
# Far above a 5% test's 2, because the stretches were chosen for their contrast and a live run
# is looked at again and again.
STANDARD_ERRORS = 5.5
LEAST_EVIDENCE = 24.0


@dataclass(frozen=True)
class Collapse:
    """The mean fell from ``before`` to ``after`` at position ``index``."""

    index: int
    before: float
    after: float


def find_collapse(y: FloatArray) -> Collapse | None:
    """The collapse in finite values ``y``, where higher is better, if there is one."""
    if len(y) < 4 * SHORTEST_STRETCH or y.min() == y.max():
        return None
    v, _ = standardise(y)
    peak = rolling_mean(v, max(SHORTEST_STRETCH, len(v) // 50))[SHORTEST_STRETCH - 1 :].max()
    # The higher bar finds a brief peak in a run that spent most of its life near the bottom.
    for bar in (v.mean(), (v.mean() + peak) / 2):
        start, end = _best_stretch(v, bar)
        needed = LEAST_EVIDENCE + 100 / len(v)
        if _is_collapse(v, start, end) and fall_evidence(v, start, end) > needed:
            return Collapse(end, mean(y[start:end]), mean(y[end:]))
    return None


def _best_stretch(v: FloatArray, bar: float) -> tuple[int, int]:
    """The stretch with most area above ``bar``, ended where one step down fits best."""
    start = _start_of_largest_area(v, bar)
    rest = v[start:]
    if len(rest) < 2:
        return start, len(v)
    left = np.arange(1.0, len(rest))
    left *= len(rest) - left
    contrast = np.cumsum(rest - rest.mean())[:-1]
    contrast /= np.sqrt(left, out=left)
    return start, start + int(np.argmax(contrast)) + 1


def _start_of_largest_area(v: FloatArray, bar: float) -> int:
    area = np.r_[0.0, np.cumsum(v - bar)]
    end = int(np.argmax(area - np.minimum.accumulate(area)))
    return int(np.argmin(area[: end + 1]))


def _is_collapse(v: FloatArray, start: int, end: int) -> bool:
    held, after = v[start:end], v[end:]
    # The longer a run, the longer the bad streaks that it meets by chance.
    stays = max(SHORTEST_STRETCH, min(20, len(v) // 15))
    if len(held) < SHORTEST_STRETCH or len(after) < stays:
        return False
    drop = held.mean() - after.mean()
    gain = held.mean() - _starting_level(v, start, end)
    if drop <= 0 or not _stays_below(after, held.mean() - SHARE_LOST * max(gain, drop)):
        return False
    if drop < _smallest_real_drop(v, start, end):
        return False
    # A run that never gained has collapsed only if it fell off a ledge; a slide is a decline.
    return bool(gain > drop / 3) or _step_beats_curve(held, after)


def _starting_level(v: FloatArray, start: int, end: int) -> float:
    first = max(3, end // 20)
    return float(min(v[:first].mean(), v[: max(first, start)].mean()))


def _stays_below(after: FloatArray, line: float) -> bool:
    """The median rules out one wild value, and the latest values rule out a recovery."""
    latest = after[-max(SHORTEST_STRETCH, len(after) // 5) :]
    return bool(max(after.mean(), np.median(after), latest.mean()) <= line)


def _smallest_real_drop(v: FloatArray, start: int, end: int) -> float:
    """Noise is what a smooth curve on each side of the fall leaves over."""
    sides = [_noise_before(v[:end], start), off_curve(v[end:], 2)]
    # The larger spread counts: a streak of failures has none, yet may be ordinary luck.
    spread = max(sqrt(dot(side, side) / max(1, len(side) - 4)) for side in sides)
    share = independent_share(np.concatenate(sides), fitted=8)
    error = spread * sqrt(sum(1 / max(1.0, share * n) for n in (end - start, len(v) - end)))
    # A short run's noise is itself poorly known, as in Student's t.
    error *= 1 + 1 / max(1.0, share * len(v))
    # A logged rolling mean leaves only shape, which passes for slow noise. But noise wanders
    # no further than a random walk with the same steps.
    walk = max(float(np.diff(side).std()) for side in sides) * sqrt((len(v) - start) / 2)
    return max(STANDARD_ERRORS * min(error, walk), spread / 2)


def _noise_before(v: FloatArray, start: int) -> FloatArray:
    """A sudden rise is no noise either, but a break is allowed only where it plainly fits."""
    whole = off_curve(v, 3)
    if start < 2:
        return whole
    broken = np.r_[off_curve(v[:start], min(2, start // 5)), off_curve(v[start:], 2)]
    return broken if 3 * dot(broken, broken) < dot(whole, whole) else whole


def _step_beats_curve(held: FloatArray, after: FloatArray) -> bool:
    misfit = off_curve(np.r_[held, after], 3)
    return bool(held.var() * len(held) + after.var() * len(after) < dot(misfit, misfit))
