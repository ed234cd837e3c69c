"""A run seen through one metric, with the statistics that checks and the verdict share."""

from dataclasses import dataclass
from functools import cached_property

from rl_core.curves import wording
from rl_core.curves.collapse import Collapse, find_collapse
from rl_core.curves.names import lower_is_better
from rl_core.curves.run import Run, Series
from rl_core.curves.trend import Trend, trend


@dataclass(frozen=True)
class Lacks:
    """A check's answer when the log has no column for it. ``needs`` completes "needs ..."."""

    needs: str


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run
    metric: str

    @property
    def series(self) -> Series:
        """The finite values of the metric's current history."""
        return self.run.metrics[self.metric].finite

    @cached_property
    def sign(self) -> int:
        """-1 for a metric, such as a loss, that improves by falling."""
        return -1 if lower_is_better(self.metric) else 1

    @cached_property
    def trend(self) -> Trend:
        return trend(self.series.x, self.series.y)

    @cached_property
    def collapse(self) -> Collapse | None:
        found = find_collapse(self.sign * self.series.y)
        return found and Collapse(found.index, self.sign * found.before, self.sign * found.after)

    @property
    def reward_collapsed(self) -> bool:
        """Whichever metric is being judged."""
        own = self.metric == self.run.reward
        return (self if own else Evidence(self.run, self.run.reward)).collapse is not None

    def improved_since(self, x: float) -> bool:
        first = int(self.series.x.searchsorted(x))
        return trend(self.series.x[first:], self.sign * self.series.y[first:]).direction == "up"

    def upward(self, name: str) -> Series:
        """The finite values of any metric, turned so that higher is better."""
        series = self.run.metrics[name].finite
        return Series(series.x, -series.y) if lower_is_better(name) else series

    def place(self, x: float) -> str:
        return wording.place(self.run.x_name, x)
