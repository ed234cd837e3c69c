"""Models on one benchmark: their scores by item, and the records that are made of those."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rl_core.curves.wording import number
from rl_core.samples.newer import Newer, newer_of
from rl_core.samples.paired import all_pass
from rl_core.transcripts.transcript import FailingAction
from rl_core.typing import FloatArray, IntArray
from rl_core.vocabulary import is_amount, lower_is_better

MOST_K = 100
#: With this share of a model's samples errored or unscored, the answer itself says so.
TROUBLING = 0.05
#: A model that lacks more than this share of the items has not finished.
MOST_LACKING = 0.05
_BARELY_BEGUN = 0.1
_LONGEST_ID = 80
#: A score above this is no grade out of 5 or 10.
_PLAINLY_PERCENT = 10


def short_id(id: str) -> str:
    """An item's id, shortened if need be.

    An item may be known by its whole prompt, which fits in no table or link.
    """
    return id if len(id) <= _LONGEST_ID else f"{id[:70]}… {zlib.crc32(id.encode()):08x}"


def sign_of(metric: str, is_lower_better: bool | None) -> int:
    if is_lower_better is None:
        is_lower_better = lower_is_better(metric, of_an_answer=True)
    return -1 if is_lower_better else 1


@dataclass(frozen=True, eq=False)
class Scores:
    """`means` and `tries` have a row a model and a column an item. A mean of no tries is NaN."""

    name: str
    metric: str
    models: tuple[str, ...]
    items: Sequence[str]
    means: FloatArray
    tries: NDArray[np.int32]
    #: Whether every sample scored 0 or 1.
    is_pass_or_fail: bool
    #: Counts of samples, for each model.
    samples: Sequence[int]
    errors: Sequence[int]
    unscored: Sequence[int]
    #: By column, each item's value as an index, and the values.
    labels: Mapping[str, tuple[IntArray, Sequence[str]]]
    #: The mean `cost` and `tokens` of a sample, for each model.
    amounts: Mapping[str, Sequence[float | None]]
    #: None leaves it to the metric's name.
    lower_is_better: bool | None = None
    #: If any sample errored: `means` with those samples left out, and with them failed.
    with_errors: tuple[FloatArray, ...] = ()
    #: For each model: the items that it has not tried, and the results that could not be read.
    untried: Mapping[int, int] = field(default_factory=Counter)
    unread: Mapping[int, int] = field(default_factory=Counter)
    #: For each model, its grades that are left out as off the scale, with their items.
    off_scale: Mapping[int, Sequence[tuple[str, float]]] = field(default_factory=dict)
    #: For each model whose log is known to be incomplete, how that is known.
    incomplete: Mapping[int, str] = field(default_factory=dict)
    #: Whether the user has said that what is there is all that was meant.
    is_subset_meant: bool = False
    #: Whether it is a group of other benchmarks, whose items it repeats.
    is_group: bool = False
    #: Each item's task, if each task counts the same, however many items it has.
    strata: IntArray | None = None
    #: For each model whose logs are dated, the ISO date of the last one.
    evaluated: Mapping[int, str] = field(default_factory=dict)

    @property
    def readings(self) -> tuple[FloatArray, ...]:
        return (self.means, *self.with_errors)

    @cached_property
    def with_off_scale(self) -> tuple[FloatArray, ...]:
        """`means` with the grades off the scale counted: as written, and as its nearest end."""
        if not self.off_scale:
            return (self.means,)
        place = {item: at for at, item in enumerate(self.items)}
        tries, written = self.tries.copy(), np.nan_to_num(self.means) * self.tries
        clipped = written.copy()
        low, high = self.range
        for row, grades in self.off_scale.items():
            for item, grade in grades:
                tries[row, place[item]] += 1
                written[row, place[item]] += grade
                clipped[row, place[item]] += min(max(grade, low), high)
        with np.errstate(invalid="ignore"):
            return written / tries, clipped / tries

    @cached_property
    def is_unfinished(self) -> list[bool]:
        most = MOST_LACKING * len(self.items)
        rows = range(len(self.models))
        return [row in self.incomplete or self.untried[row] > most for row in rows]

    def why_unfinished(self, row: int) -> str:
        tried = len(self.items) - self.untried[row]
        why = self.incomplete.get(row, f"it has {tried:,} of the {len(self.items):,} items")
        return f"{self.models[row]} has not finished {self.name}: {why}."

    def progress(self, first: int, second: int) -> float:
        """1 if both models have finished, 0 if one has not, and a half if one lacks a few items."""
        if self.is_subset_meant:
            return 1.0
        if self.is_unfinished[first] or self.is_unfinished[second]:
            return 0.0
        return 0.5 if self.untried[first] or self.untried[second] else 1.0

    @cached_property
    def sign(self) -> int:
        return sign_of(self.metric, self.lower_is_better)

    @cached_property
    def range(self) -> tuple[float, float]:
        return float(np.fmin.reduce(self.means, None)), float(np.fmax.reduce(self.means, None))

    @cached_property
    def top(self) -> float | None:
        """The highest possible score, if the scores show a scale from 0."""
        if not self.is_pass_or_fail and is_amount(self.metric):
            return None
        low, high = self.range
        return None if low < 0 else 1.0 if high <= 1 else 100.0 if high == 100 else None

    @cached_property
    def scales(self) -> dict[str, int]:
        """1 for each model whose scores look like shares, and 100 if they look like percentages."""
        if self.range[0] < 0 or self.range[1] > 100:
            return {}
        scales = {}
        for model, highest in zip(self.models, np.fmax.reduce(self.means, axis=1), strict=True):
            if 0 < highest <= 1:
                scales[model] = 1
            elif highest > _PLAINLY_PERCENT:
                scales[model] = 100
        return scales

    def differ_in_scale(self, a: str, b: str) -> bool:
        """Whether one has shares and the other percentages. A cost or a loss is neither."""
        return {self.scales.get(a), self.scales.get(b)} == {1, 100} and not is_amount(self.metric)

    def row(self, model: str) -> FloatArray:
        if model not in self.models:
            raise ValueError(f"{self.name} has no model called {model!r}.")
        means: FloatArray = self.means[self.models.index(model)]
        return means

    def clusters(self, column: str | None) -> IntArray | None:
        """Each item's cluster, by a column. An item with no value there is a cluster of its own."""
        if column is None:
            return None
        if column not in self.labels:
            raise ValueError(
                f"{self.name}: {column} cannot make clusters, as it does not have one value for "
                "each item. Choose another column."
            )
        codes, values = self.labels[column]
        return np.where(codes == 0, len(values) + np.arange(len(codes)), codes)


@dataclass(frozen=True)
class ModelScore:
    name: str
    #: None if none of its samples has a score.
    score: float | None
    stderr: float | None
    ci_lower: float | None
    ci_upper: float | None
    #: Those with a score.
    items: int
    samples: int
    errors: int
    #: Samples with no score, errored or not. They are left out.
    unscored: int
    #: Items of the benchmark for which it has no score.
    missing: int
    #: From k = 1, up to the fewest tries that an item has.
    pass_at_k: tuple[float, ...] = ()
    pass_k: tuple[float, ...] = ()
    cost: float | None = None
    tokens: float | None = None
    finished: bool = True
    #: Grades that are plainly off the scale. They are left out, and are not among the unscored.
    off_scale: int = 0
    #: The ISO date of its last log, if the tool records one.
    evaluated: str | None = None

    @property
    def is_troubled(self) -> bool:
        return max(self.errors, self.unscored) > TROUBLING * self.samples


@dataclass(frozen=True)
class Pair:
    """`a` is ahead on the items that both have. With none of those, there is no difference."""

    a: str
    b: str
    items: int
    difference: float | None = None
    stderr: float | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None
    gained: int = 0
    lost: int = 0
    winner: str | None = None
    p: float = 1.0
    items_needed: int | None = None
    finished: bool = True
    #: What decides the winner: `p`, allowing for errored samples and for further looks.
    deciding_p: float = 1.0
    #: If either has errored samples: the difference with those left out, and with them failed.
    without_errors: float | None = None
    with_errors_failed: float | None = None
    #: While results still come in: `settled`, `continue`, or `hopeless` with the items left.
    stopping: str | None = None
    #: If it should continue: about how many more items would settle it.
    more_items: int | None = None


@dataclass(frozen=True)
class Change:
    """A model against the version before it, or against the baseline."""

    model: str
    previous: str
    #: `better`, `worse` or `unclear`.
    verdict: str
    #: The items on which it does worse, and better. Those that fell furthest come first.
    broke: tuple[str, ...]
    fixed: tuple[str, ...]
    #: Its score less the other's, on the items that both have.
    difference: float | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None
    #: The best of the versions before it, and the verdict against that.
    best: str | None = None
    against_best: str = "unclear"
    #: Of those that it broke, the items that had failed now and then before.
    flaky: tuple[str, ...] = ()
    #: If it is worse, the later version that made up for that.
    recovered_in: str | None = None

    @property
    def worse_than(self) -> str | None:
        if self.verdict == "worse":
            return self.previous
        return self.best if self.against_best == "worse" else None


@dataclass(frozen=True)
class Benchmark:
    name: str
    metric: str
    items: int
    #: Best first.
    models: tuple[ModelScore, ...]
    pairs: tuple[Pair, ...]
    headline: str = ""
    #: Whether scores run from 0 to 1, and so are shown as percentages.
    is_share: bool = True
    better: str = "higher"
    baseline: str | None = None
    cluster: str | None = None
    #: The scores that could be judged, and the columns that put items into categories.
    metrics: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    #: False if a log is incomplete or still growing, or a model lacks over 5% of the items.
    finished: bool = True
    #: What failed samples do with tools that solved ones of the same item do not.
    failing_actions: tuple[FailingAction, ...] = ()
    #: Each version after the first, in order. Then each other model against the baseline.
    history: tuple[Change, ...] = ()
    against_baseline: tuple[Change, ...] = ()

    def model(self, name: str) -> ModelScore | None:
        return next((model for model in self.models if model.name == name), None)

    def newer(self, a: str, b: str) -> Newer | None:
        """The later of two models, if anything says which that is."""
        for lineage in self.lineages:
            if a in lineage and b in lineage and self.baseline not in (a, b):
                return Newer(max(a, b, key=lineage.index), "the order of the versions")
        days = {model.name: model.evaluated or "" for model in self.models}
        return newer_of(a, b, self.baseline, (days[a], days[b]))

    @property
    def lineages(self) -> list[list[str]]:
        """The models of each history, oldest first. The longest comes first."""
        found: list[list[str]] = []
        for change in self.history:
            if not found or found[-1][-1] != change.previous:
                found.append([change.previous])
            found[-1].append(change.model)
        return found

    @property
    def leads_with_history(self) -> bool:
        """Whether its models are three or more versions of one, and none is the baseline."""
        return not self.baseline and len(self.history) == len(self.models) - 1 > 1

    def pair(self, a: str, b: str) -> Pair | None:
        """That of two models, whichever is ahead."""
        return next((p for p in self.pairs if (p.a, p.b) in ((a, b), (b, a))), None)

    def pairs_of(self, name: str) -> list[Pair]:
        return [pair for pair in self.pairs if name in (pair.a, pair.b)]

    @property
    def leader(self) -> ModelScore:
        """The best, but for models that have barely begun.

        One that ran only the easy items can have the best score, and yet lose on those items.
        """
        most = max(model.items for model in self.models)
        begun = {model.name: model for model in self.models if model.items >= _BARELY_BEGUN * most}
        beaten = {pair.b for pair in self.pairs if pair.winner in begun}
        return min(begun.values(), key=lambda model: model.name in beaten)

    @property
    def main_pair(self) -> Pair | None:
        """The two best. With a baseline: the worst loss to it, or else its best rival."""
        pairs = self.pairs_of(self.baseline or self.leader.name)
        beaten = [pair for pair in pairs if self.baseline and pair.winner == self.baseline]
        enough = _BARELY_BEGUN * max((pair.items for pair in pairs), default=0)
        return beaten[-1] if beaten else next((p for p in pairs if p.items >= enough), None)

    def shown(self, score: float | None) -> str:
        return "—" if score is None else f"{score:.1%}" if self.is_share else number(score)

    def gap(self, difference: float | None) -> str:
        """In points, for a share."""
        if difference is None or not self.is_share:
            return "—" if difference is None else number(difference)
        points = 100 * difference
        digits = 0 if abs(points) >= 10 else 1 if abs(points) >= 0.1 else 3
        return f"{round(points, digits) + 0.0:g}"

    def amount(self, difference: float) -> str:
        gap = self.gap(abs(difference))
        if not self.is_share:
            return gap
        return "1 point" if gap == "1" else f"{gap} points"


def pass_rates(passes: IntArray, tries: IntArray) -> tuple[FloatArray, FloatArray]:
    """pass@k (Chen et al., 2021) and pass^k (Yao et al., 2024), from each item's counts."""
    base = int(tries.max()) + 1
    kinds, weights = np.unique(passes * base + tries, return_counts=True)
    c, n = np.divmod(kinds, base)
    none, every = (all_pass(m, n, min(int(tries.min()), MOST_K)) for m in (n - c, c))
    return 1 - weights @ none / len(tries), weights @ every / len(tries)
