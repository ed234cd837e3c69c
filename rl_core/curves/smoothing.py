"""Smoothing, for the eye only: no trend or summary figure is computed from it."""

import numpy as np

from rl_core.typing import FloatArray


def rolling_mean(y: FloatArray, window: int) -> FloatArray:
    """The mean of each finite value and the ``window - 1`` before it, or as many as there are."""
    if window < 1:
        raise ValueError(f"A rolling window holds at least 1 value, not {window}.")
    window = min(window, len(y))
    if window <= 1:
        return y
    # Sums restart in every block. With one running sum, a single 1e30 would swamp the digits
    # of every later mean.
    blocks = np.pad(y / window, (0, -len(y) % window)).reshape(-1, window)
    sums = np.cumsum(blocks, axis=1)
    sums[1:, :-1] += np.cumsum(blocks[:-1, :0:-1], axis=1)[:, ::-1]
    means: FloatArray = sums.ravel()[: len(y)]
    means[:window] *= window / np.arange(1, window + 1)
    return means


def default_window(points: int) -> int:
    """Ten values, or a hundredth of a run so long that ten would be a blur."""
    return max(1, min(points, 10), int(float(f"{points // 100:.1g}")))
