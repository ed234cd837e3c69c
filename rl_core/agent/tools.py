"""How each tool performs. Computed from the calls, since a stored roll-up can drift."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Any

import numpy as np
import pandas as pd

from rl_core.agent.log import rows_by_tool
from rl_core.confidence import Z


@dataclass(frozen=True)
class ToolMetrics:
    tool_name: str
    total_calls: int
    success_rate: float
    #: A 95% Wilson interval.
    success_lower: float
    success_upper: float
    avg_execution_time_ms: float | None
    avg_user_rating: float | None
    median_time_ms: float | None = None
    p95_time_ms: float | None = None


def tool_metrics(calls: pd.DataFrame) -> tuple[ToolMetrics, ...]:
    """In order of name."""
    success, ms, stars = (
        calls[name].to_numpy(kind)
        for name, kind in (("success", bool), ("execution_time_ms", float), ("user_rating", float))
    )
    return tuple(
        _metrics(tool, success[rows], ms[rows], stars[rows])
        for tool, rows in rows_by_tool(calls).items()
    )


def _metrics(tool: str, success: np.ndarray, ms: np.ndarray, stars: np.ndarray) -> ToolMetrics:
    calls, successes = len(success), int(np.count_nonzero(success))
    ms, stars = np.sort(ms[~np.isnan(ms)]), stars[~np.isnan(stars)]
    with np.errstate(over="ignore", invalid="ignore"):
        means = [known(values.mean()) if len(values) else None for values in (ms, stars)]
        quantiles = [known(_quantile(ms, share)) if len(ms) else None for share in (0.5, 0.95)]
    interval = wilson_interval(successes, calls)
    return ToolMetrics(tool, calls, successes / calls, *interval, *means, *quantiles)


def _quantile(ordered: np.ndarray, share: float) -> float:
    below, beyond = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[int(below) + bool(beyond)]
    return float(low + (high - low) * beyond)


def wilson_interval(successes: int, calls: int) -> tuple[float, float]:
    centre = (successes + Z**2 / 2) / (calls + Z**2)
    spread = Z * sqrt(successes * (calls - successes) / calls + Z**2 / 4) / (calls + Z**2)
    rate = successes / calls
    return min(rate, max(0.0, centre - spread)), max(rate, min(1.0, centre + spread))


def duration(ms: float) -> str:
    return f"{ms:.0f} ms" if ms < 999.5 else f"{ms / 1000:,.1f} s"


def known(value: Any) -> float | None:
    return float(value) if pd.notna(value) and isfinite(value) else None
