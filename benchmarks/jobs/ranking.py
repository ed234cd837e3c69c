"""rlboard's ranking jobs. Each is timed from a frame in memory to ratings by name."""

from typing import Any

import pandas as pd

from benchmarks.job import best_of
from rlboard.kinds.arena.ranking import rank


def ratings(path: str, options: dict[str, Any]) -> tuple[float, Any]:
    frame = pd.read_parquet(path)
    seconds, board = best_of(3, lambda: rank(frame, **options))
    return seconds, {m.name: [m.rating, m.ci_lower, m.ci_upper] for m in board.models}
