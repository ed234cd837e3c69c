"""What a comparison gives, whether of runs or of a table of scores."""

from dataclasses import dataclass

import pandas as pd

from rl_core.curves.wording import number, place, plain
from rl_core.wording import counted


class ComparisonError(ValueError):
    """Runs or scores that cannot be compared. The message says why, for the user."""


Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Band:
    """A curve with its 95% interval, which is empty where there is a single run."""

    x: Numbers
    y: Numbers
    lower: Numbers = ()
    upper: Numbers = ()


@dataclass(frozen=True)
class Group:
    """The interval is of `iqm` where there is one, and of `mean` otherwise."""

    name: str
    #: Those compared, so not the ones in `died_early`.
    runs: int
    mean: float | None
    ci_lower: float | None
    ci_upper: float | None
    iqm: float | None = None
    #: Each compared run's result, by name.
    results: tuple[tuple[str, float], ...] = ()
    died_early: tuple[str, ...] = ()
    #: The mean over runs along x; for scores, the share of runs above each score.
    curve: Band | None = None

    @property
    def figure(self) -> float | None:
        return self.mean if self.iqm is None else self.iqm


@dataclass(frozen=True)
class Pair:
    """`difference` is a less b. With many groups the intervals hold for all pairs at once."""

    a: str
    b: str
    difference: float
    ci_lower: float | None
    ci_upper: float | None
    winner: str | None
    #: For each side, to have an 80% chance of showing a difference of this size.
    more_seeds: int | None = None
    #: That a run of a beats a run of b on a task picked at random, and its 95% interval.
    probability_of_improvement: float | None = None
    improvement_lower: float | None = None
    improvement_upper: float | None = None

    @property
    def verdict(self) -> str:
        if self.winner:
            return f"{self.winner} is better"
        if self.more_seeds:
            return f"No winner yet: about {counted(self.more_seeds, 'more seed')} a side would tell"
        if self.ci_lower is None:
            return "No winner: there are too few seeds to measure the noise"
        return "No winner: the difference is too small beside the noise"


@dataclass(frozen=True)
class Comparison:
    metric: str
    #: None for a table of scores, as is the stretch of x that results are the mean of.
    x: str | None
    stretch: tuple[float, float] | None
    groups: tuple[Group, ...]
    pairs: tuple[Pair, ...]
    best: str
    notes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        against = [pair for pair in self.pairs if self.best in (pair.a, pair.b)]
        open_pairs = [pair for pair in against if pair.winner != self.best]
        if len(against) > 1 and not open_pairs:
            return f"{self.best} is better than each of the other {len(against)} groups."
        pair = min(open_pairs or against, key=lambda pair: abs(pair.difference))
        other, lead = pair.b if pair.a == self.best else pair.a, number(abs(pair.difference))
        if pair.winner:
            return f"{self.best} is better than {other}, by {lead}: more than seeds explain."
        if not pair.difference:
            return f"{self.best} and {other} are level."
        return f"{self.best} is ahead of {other} by {lead}. {pair.verdict}."

    @property
    def method(self) -> str:
        many = " Those of the differences hold for all pairs at once." * (len(self.pairs) > 1)
        if self.x is None or self.stretch is None:
            return (
                "IQM is the mean of the middle half of all runs' scores. "
                f"The 95% intervals redraw seeds within each task.{many}"
            )
        return (
            f"A run's result is its mean {plain(self.metric)} over the last tenth of the way to "
            f"{place(self.x, self.stretch[1])}. The 95% intervals are across seeds.{many}"
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (g.name, g.runs, len(g.died_early), g.mean, g.iqm, g.ci_lower, g.ci_upper)
            for g in self.groups
        ]
        titles = ["Group", "Runs", "Died early", "Mean", "IQM", "95% low", "95% high"]
        return pd.DataFrame(rows, columns=titles).drop(columns="IQM" if self.x else "Died early")

    def pairs_frame(self) -> pd.DataFrame:
        rows = [
            (
                p.a,
                p.b,
                p.difference,
                p.ci_lower,
                p.ci_upper,
                p.probability_of_improvement,
                p.verdict,
            )
            for p in self.pairs
        ]
        titles = ["A", "B", "Difference", "95% low", "95% high", "Chance A beats B", "Verdict"]
        frame = pd.DataFrame(rows, columns=titles)
        return frame.drop(columns=titles[5]) if self.x else frame
