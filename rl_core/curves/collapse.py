"""Collapse: most of what a run gained is lost, and stays lost.

The run's best stretch is compared with everything after it. Every threshold is a share of the
gain or a multiple of the noise, so the reward's scale and sign play no part.
"""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from rl_core.curves.trend import (
    blocks,
    dot,
    independent_share,
    mean,
    off_curve,
    rolling_mean,
    standardise,
)
from rl_core.typing import FloatArray

# Whether a fall is more than slow noise could produce.
#
# Residuals about a fitted fall understate slow noise, because the fit has absorbed it. So two
# accounts of the run are compared, with and without the fall, and each may pick the AR(1)
# correlation that suits it best.

MOST_POINTS = 400
CORRELATIONS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98, 0.999)


def fall_evidence(v: FloatArray, start: int, end: int) -> float:
    """Twice the log likelihood ratio for a fall near ``end``, after a rise to ``start``."""
    # A dead run may go on for so long that its whole life would fit in one block.
    v = v[: max(MOST_POINTS, 5 * end)]
    at, levels = blocks(v, MOST_POINTS)
    t = at + 0.5
    rise = [np.ones(len(t)), np.minimum(t / end, 1)]
    if start:
        rise += [np.minimum(t / start, 1), (t > start) * 1.0]
    widths = np.geomspace(1, len(v) / 2, 7)
    falls = [np.clip((t - end) / w + lead, 0, 1) for w in widths for lead in (0.25, 0.5, 0.75)]
    columns = np.column_stack([*rise, *falls, levels])
    count = np.arange(1.0, len(t) + 1)
    noises = [(r, np.ones(len(t))) for r in CORRELATIONS]
    if _wanders(v):
        # A logged rolling mean is a random walk whose steps shrink until its window is full.
        noises += [(CORRELATIONS[-1], np.minimum(count * k / len(t), 1)) for k in (1, 2, 4, 8, 16)]
    without, with_fall = np.min([_deviances(columns, len(rise), *each) for each in noises], axis=0)
    return float(without - with_fall) * (1 - len(rise) / len(t))


def _wanders(v: FloatArray) -> bool:
    """Independent values turn round on two steps in three, and a random walk on one in two."""
    steps = np.sign(np.diff(v))
    steps = steps[steps != 0]
    return len(steps) > 1 and bool((steps[1:] != steps[:-1]).mean() < 0.6)


def _deviances(
    columns: FloatArray, rises: int, r: float, weight: FloatArray
) -> tuple[float, float]:
    """Of the last column, given the first ``rises``, then given the best of the others too."""
    white = np.vstack([columns[0] * np.sqrt(1 - r * r), columns[1:] - r * columns[:-1]])
    white *= weight[:, None]
    basis, rest = white[:, :rises], white[:, rises:]
    rest = rest - basis @ np.linalg.lstsq(basis, rest, rcond=None)[0]
    falls, y = rest[:, :-1], rest[:, -1]
    misfit = float(y @ y)
    explained = float((np.minimum(y @ falls, 0) ** 2 / ((falls**2).sum(axis=0) + 1e-12)).max())

    def deviance(left: float) -> float:
        return len(y) * log(max(left, 1e-12)) - log(1 - r * r) - 2 * float(np.log(weight).sum())

    return deviance(misfit), deviance(misfit - explained)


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
