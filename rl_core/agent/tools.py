"""How each tool performs. Computed from the calls, since a stored roll-up can drift."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Any

import pandas as pd

_Z = 1.959964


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
    numbers = calls.astype({"execution_time_ms": float, "user_rating": float})
    tools = numbers.groupby("tool_name")
    totals = tools.agg(
        calls=("success", "size"),
        successes=("success", "sum"),
        time=("execution_time_ms", "mean"),
        rating=("user_rating", "mean"),
        median=("execution_time_ms", "median"),
    ).assign(p95=tools["execution_time_ms"].quantile(0.95))
    return tuple(
        ToolMetrics(
            str(name),
            int(count),
            successes / count,
            *wilson_interval(successes, count),
            *map(known, figures),
        )
        for name, count, successes, *figures in totals.itertuples()
    )


def wilson_interval(successes: int, calls: int) -> tuple[float, float]:
    centre = (successes + _Z**2 / 2) / (calls + _Z**2)
    spread = _Z * sqrt(successes * (calls - successes) / calls + _Z**2 / 4) / (calls + _Z**2)
    rate = successes / calls
    return min(rate, max(0.0, centre - spread)), max(rate, min(1.0, centre + spread))


def duration(ms: float) -> str:
    return f"{ms:.0f} ms" if ms < 999.5 else f"{ms / 1000:,.1f} s"


def known(value: Any) -> float | None:
    return float(value) if pd.notna(value) and isfinite(value) else None
