"""How learning is going, from the metrics an agent recorded."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rl_core.agent.log import AgentLog

WINDOW = 100
_BUCKETS = 80
TITLES = {
    "reward": "Reward per call",
    "td_error": "TD error",
    "episode_reward": "Episode reward",
    "exploration_rate": "Exploration rate",
    "episode_length": "Calls per episode",
    "batch_avg_td_error": "TD error in replay",
}


@dataclass(frozen=True)
class MetricSummary:
    count: int
    mean: float
    #: The population's.
    std: float
    min: float
    max: float
    latest: float


@dataclass(frozen=True)
class MetricTrend:
    """A metric in the order recorded, in buckets that keep their extremes."""

    name: str
    title: str
    #: Of the last `WINDOW` values.
    recent: MetricSummary
    x: tuple[float, ...]
    mean: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Learning:
    """A figure is None where the database does not hold it."""

    current_exploration_rate: float | None
    initial_exploration_rate: float | None
    total_selections: int | None
    update_count: int | None
    replay_buffer_size: int | None
    #: The figures were worked out from recorded metrics, for want of stored counters.
    derived: bool
    trends: tuple[MetricTrend, ...]

    def to_frame(self) -> pd.DataFrame:
        rows = [(trend.title, *vars(trend.recent).values()) for trend in self.trends]
        titles = ["Metric", "Values", "Mean", "Std dev", "Min", "Max", "Latest"]
        return pd.DataFrame(rows, columns=titles)


def summarise_metric(oldest_first: ArrayLike) -> MetricSummary:
    values = np.asarray(oldest_first, np.float64)
    figures = (values.mean(), values.std(), values.min(), values.max(), values[-1])
    return MetricSummary(len(values), *map(float, figures))


def learning(log: AgentLog) -> Learning:
    series = {}
    if log.metrics is not None:
        grouped = log.metrics.groupby("metric_name")["metric_value"]
        series = {str(name): values.to_numpy(np.float64) for name, values in grouped}
    rates, counters = series.get("exploration_rate"), log.counters
    updates = len(series["td_error"]) if "td_error" in series else None
    first, last = (None, None) if rates is None else (float(rates[0]), float(rates[-1]))
    names = [name for name in TITLES if name in series] + sorted(series.keys() - TITLES.keys())
    return Learning(
        current_exploration_rate=counters.get("exploration_rate", last),
        initial_exploration_rate=counters.get("initial_exploration_rate", first),
        total_selections=_whole(counters.get("total_selections")),
        update_count=_whole(counters.get("update_count", updates)),
        replay_buffer_size=_whole(counters.get("replay_buffer_size")),
        derived=not counters,
        trends=tuple(_trend(name, series[name]) for name in names),
    )


def _trend(name: str, values: np.ndarray) -> MetricTrend:
    # A width that only ever doubles keeps the curve from shimmering as values arrive.
    width = 1 << max(0, int(np.ceil(np.log2(len(values) / _BUCKETS))))
    starts = np.arange(0, len(values), width)
    sizes = np.diff(starts, append=len(values))
    return MetricTrend(
        name,
        TITLES.get(name, name),
        summarise_metric(values[-WINDOW:]),
        tuple((starts + (sizes + 1) / 2).tolist()),
        tuple((np.add.reduceat(values, starts) / sizes).tolist()),
        tuple(np.minimum.reduceat(values, starts).tolist()),
        tuple(np.maximum.reduceat(values, starts).tolist()),
    )


def _whole(value: float | None) -> int | None:
    return None if value is None else int(value)
