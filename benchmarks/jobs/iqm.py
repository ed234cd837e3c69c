"""Each algorithm's IQM and its interval, from scores in memory."""

from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.job import best_of


def ours(path: str, rounds: int) -> tuple[float, dict[str, Any]]:
    """`compare` also works out profiles, and every pair's gap and chance of improvement."""
    import pandas as pd

    from rlboard import compare

    rows = [
        (name, f"task {task}", seed, score)
        for name, scores in np.load(path).items()
        for (seed, task), score in np.ndenumerate(scores)
    ]
    frame = pd.DataFrame(rows, columns=["algorithm", "task", "seed", "score"])
    seconds, result = best_of(3, lambda: compare(frame, rounds=rounds))
    return seconds, {g.name: [g.iqm, g.ci_lower, g.ci_upper] for g in result.groups}


def rliable(path: str, rounds: int) -> tuple[float, dict[str, Any]]:
    # The version of `arch` that rliable pins uses a private decorator that pandas 3 has changed.
    with patch("pandas.util._decorators.deprecate_kwarg", lambda *_, **__: lambda same: same):
        from rliable import library, metrics

    def iqm(scores: np.ndarray) -> np.ndarray:
        return np.array([metrics.aggregate_iqm(scores)])

    scores = dict(np.load(path))
    seconds, (points, bounds) = best_of(
        1, lambda: library.get_interval_estimates(scores, iqm, reps=rounds)
    )
    return seconds, {name: [*points[name], *bounds[name].ravel()] for name in scores}
