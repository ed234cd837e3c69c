"""Which components of a reward account for its change."""

from dataclasses import dataclass

import numpy as np

from rl_core.curves.reduction import XRange, visible
from rl_core.curves.run import Run
from rl_core.curves.wording import number, title
from rl_core.typing import FloatArray

REST = "Everything else"
_WELL_EXPLAINED = 0.8
_MOST_FITTED = 50_000


@dataclass(frozen=True)
class Drivers:
    """From the first tenth of a stretch to its last, largest first.

    If `weighted`, the parts are in units of reward and add up to `change`. If not, the components
    do not explain the reward, and the parts are their own changes.
    """

    change: float
    parts: tuple[tuple[str, float], ...]
    weighted: bool

    @property
    def headline(self) -> str:
        moved = f"The reward {'rose' if self.change > 0 else 'fell'} by {number(abs(self.change))}"
        if not self.change:
            return "The reward ends where it began."
        if not self.weighted:
            return f"{moved}. Its components do not explain that; their own changes are shown."
        name, part = max(self.parts, key=lambda pair: pair[1] * self.change)
        return f"{moved}. {name} did the most, with {number(abs(part))}."


def drivers(run: Run, x_range: XRange | None = None) -> Drivers | None:
    reward = run.metrics[run.reward].finite
    shown = visible(reward.x, x_range)
    x, y = reward.x[shown], reward.y[shown]
    series = {name: run.metrics[metric].finite for name, metric in run.components.items()}
    series = {name: found for name, found in series.items() if found.varies}
    if len(x) < 10 or not series:
        return None
    values = np.column_stack(
        [
            s.y[shown] if np.array_equal(s.x, reward.x) else np.interp(x, s.x, s.y)
            for s in series.values()
        ]
    )
    tenth = max(3, len(x) // 10)
    change = float(y[-tenth:].mean() - y[:tenth].mean())
    changes = values[-tenth:].mean(axis=0) - values[:tenth].mean(axis=0)
    every = max(1, len(x) // _MOST_FITTED)
    weights = _weights(values[::every], y[::every])
    sizes = changes if weights is None else weights * changes
    parts = sorted(zip(map(title, series), sizes.tolist(), strict=True), key=lambda p: -abs(p[1]))
    rest = change - float(sizes.sum())
    if weights is not None and abs(rest) > 0.01 * np.abs(sizes).sum():
        parts.append((REST, rest))
    return Drivers(change, tuple(parts), weights is not None)


def _weights(values: FloatArray, reward: FloatArray) -> FloatArray | None:
    """Logs hold components unweighted, and penalties as positive, so weights are fitted."""
    centred, target = values - values.mean(axis=0), reward - reward.mean()
    total = target @ target
    if not total or not np.isfinite(total):
        return None
    if np.square(centred.sum(axis=1) - target).sum() < 1e-4 * total:
        return np.ones(values.shape[1])
    if len(reward) < 4 * values.shape[1]:
        return None
    weights: FloatArray = np.linalg.lstsq(centred, target, rcond=1e-6)[0]
    explained = 1 - np.square(centred @ weights - target).sum() / total
    return weights if explained >= _WELL_EXPLAINED else None
