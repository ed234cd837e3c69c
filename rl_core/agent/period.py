"""The part of an agent's log that falls in a time range."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rl_core.agent.log import AgentLog


@dataclass(frozen=True)
class Period:
    """All time, the hours up to the latest call, or the days from `first` to `last` (ISO)."""

    hours: float | None = None
    first: str | None = None
    last: str | None = None

    def bounds(self, calls: pd.DataFrame) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """The end is left out. None where nothing is to be cut, or nothing has a time."""
        if self == ALL_TIME or calls["created_at"].isna().all():
            return None
        start, end = pd.Timestamp("0001-01-01"), pd.Timestamp("9999-12-31")
        if self.hours is not None:
            return calls["created_at"].max() - pd.Timedelta(hours=self.hours), end
        return (
            pd.Timestamp(self.first) if self.first else start,
            pd.Timestamp(self.last) + np.timedelta64(1, "D") if self.last else end,
        )


ALL_TIME = Period()


def within(log: AgentLog, period: Period) -> AgentLog:
    """Calls and episodes are cut. The policy and the metrics are not."""
    if (bounds := period.bounds(log.calls)) is None:
        return log

    def cut(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[_times(frame).between(*bounds, inclusive="left")]

    episodes = None if log.episodes is None else cut(log.episodes)
    return replace(log, calls=cut(log.calls), episodes=episodes)


def numbered(calls: pd.DataFrame) -> pd.DataFrame:
    """In order of time, with a `number` from 1. A call with no time stays where it was logged."""
    calls = calls.assign(created_at=_times(calls))
    if (order := time_order(calls)) is not None:
        calls = calls.iloc[order]
    return calls.assign(number=np.arange(1, len(calls) + 1))


def time_order(calls: pd.DataFrame) -> np.ndarray | None:
    """The positions that `numbered` takes the calls from, or None if they are in order."""
    times = _times(calls)
    if times.is_monotonic_increasing or times.isna().all():
        return None
    return np.argsort(times.ffill().bfill().to_numpy(), kind="stable")


def _times(frame: pd.DataFrame) -> pd.Series:
    times = frame["created_at"]
    return times if times.dtype.kind == "M" else pd.to_datetime(times)
