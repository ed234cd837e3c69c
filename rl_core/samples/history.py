"""Is each version better than the last? A model's versions on one benchmark, in their order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rl_core.confidence import ALPHA, level_of_best, level_of_version
from rl_core.finding import Finding
from rl_core.samples.scores import Benchmark, Change, Pair, Scores, short_id
from rl_core.typing import BoolArray
from rl_core.wording import counted

_MOST_EVENTS = 6


class _Versions:
    def __init__(self, scores: Scores, result: Benchmark) -> None:
        self._scores = scores
        self._pairs = {frozenset((pair.a, pair.b)): pair for pair in result.pairs}

    def pair(self, a: str, b: str) -> Pair:
        return self._pairs[frozenset((a, b))]

    def verdict(self, model: str, other: str, level: float) -> str:
        pair = self.pair(model, other)
        if pair.deciding_p > level:
            return "unclear"
        return "better" if pair.a == model else "worse"

    def is_no_lower(self, model: str, other: str) -> bool:
        pair = self.pair(model, other)
        return pair.finished and pair.items > 0 and (pair.a == model or not pair.difference)

    def fell(self, model: str, other: str) -> BoolArray:
        ours, theirs = self._scores.row(model), self._scores.row(other)
        return self._scores.sign * (theirs - ours) > 1e-12 * np.abs(ours)

    def ids(self, which: BoolArray, model: str, other: str) -> tuple[str, ...]:
        items = np.flatnonzero(which)
        gaps = np.abs(self._scores.row(model) - self._scores.row(other))[items]
        widest_first = items[np.argsort(-gaps, kind="stable")].tolist()
        return tuple(short_id(self._scores.items[item]) for item in widest_first)

    def change(self, model: str, other: str, verdict: str) -> Change:
        pair = self.pair(model, other)
        gap, low, high = pair.difference, pair.ci_lower, pair.ci_upper
        if pair.a != model:
            gap, low, high = (None if own is None else -own for own in (gap, high, low))
        return Change(
            model=model,
            previous=other,
            verdict=verdict,
            broke=self.ids(self.fell(model, other), model, other),
            fixed=self.ids(self.fell(other, model), model, other),
            difference=gap,
            ci_lower=low,
            ci_upper=high,
        )

    def is_unsteady(self, model: str) -> BoolArray:
        """The items that it passes in some tries and fails in others."""
        means = self._scores.row(model)
        return (means > 0) & (means < 1) & self._scores.is_pass_or_fail


def history(scores: Scores, result: Benchmark, order: Sequence[str]) -> tuple[Change, ...]:
    """Each version against the one before and the best so far.

    A version's level depends only on its place, so that a later one never changes its verdict.
    """
    versions, changes = _Versions(scores, result), list[Change]()
    best, had_failed = order[0], versions.is_unsteady(order[0])
    for place, (previous, model) in enumerate(pairwise(order), 1):
        verdict = versions.verdict(model, previous, level_of_version(place))
        against_best = verdict
        if best != previous:
            against_best = versions.verdict(model, best, level_of_best(place))
        fell = versions.fell(model, previous)
        flaky = versions.ids(fell & had_failed, model, previous)
        change = versions.change(model, previous, verdict)
        changes.append(replace(change, best=best, against_best=against_best, flaky=flaky))
        had_failed |= versions.is_unsteady(model) | (fell & scores.is_pass_or_fail)
        best = model if versions.is_no_lower(model, best) else best
    return tuple(
        replace(change, recovered_in=_recovery(versions, change, order[place + 1 :]))
        for place, change in enumerate(changes, 1)
    )


def _recovery(versions: _Versions, change: Change, later: Sequence[str]) -> str | None:
    """The later version that made up for a regression, if one did.

    Being no longer clearly worse is not enough, since an equally broken version may be lucky.
    """
    before = change.worse_than
    if not before:
        return None
    for model in later:
        has_risen = versions.verdict(model, change.model, ALPHA) == "better"
        is_behind = versions.verdict(model, before, ALPHA) == "worse"
        if versions.is_no_lower(model, before) or (has_risen and not is_behind):
            return model
    return None


def against_baseline(scores: Scores, result: Benchmark) -> tuple[Change, ...]:
    versions, baseline = _Versions(scores, result), result.baseline or ""
    changes = []
    for pair in result.pairs_of(baseline):
        model = pair.b if pair.a == baseline else pair.a
        verdict = {None: "unclear", baseline: "worse", model: "better"}[pair.winner]
        changes.append(versions.change(model, baseline, verdict))
    return tuple(changes)


def open_regressions(result: Benchmark) -> list[Change]:
    """Those that no later version has made up for. One that merely stays down is the same one."""
    found: list[Change] = []
    for lineage in result.lineages:
        own = [
            c for c in result.history if c.model in lineage and c.worse_than and not c.recovered_in
        ]
        found += (c for place, c in enumerate(own) if not place or c.verdict == "worse")
    return found


def regression(result: Benchmark, change: Change) -> Finding:
    """The finding for a version that is worse.

    It names no item, since an id can be a whole prompt.
    """
    advice = f"Read the items that {change.model} broke, and stay on {change.worse_than} meanwhile."
    message = _worse_sentence(result, change)
    return Finding("eval_regression", message, advice=advice, severity="critical")


def _how_far_apart(result: Benchmark, name: str, other: str) -> str:
    """The two scores, or else the gap: scores on different items can point the other way."""
    now, then, pair = result.model(name), result.model(other), result.pair(name, other)
    if not (now and then and pair) or pair.difference is None:
        return "with no scored item in common"
    if pair.items < max(now.items, then.items):
        return f"with a gap of {result.amount(pair.difference)} on shared items"
    return f"at {result.shown(now.score)} against {result.shown(then.score)}"


def _worse_sentence(result: Benchmark, change: Change) -> str:
    before = change.worse_than or ""
    apart = _how_far_apart(result, change.model, before)
    said = f"{change.model} is worse than {before} on {result.name}, {apart}"
    if before != change.previous:
        return f"{said}: it has slipped over several versions."
    return f"{said}: it broke {counted(len(change.broke), 'item')} and fixed {len(change.fixed):,}."


def history_sentence(result: Benchmark) -> str:
    """Of the longest history. A regression that still lasts comes first, and else the latest."""
    lineage = result.lineages[0]
    changes = result.history[: len(lineage) - 1]
    last = changes[-1]
    said = [_worse_sentence(result, change) for change in open_regressions(result)[-1:]]
    if not said:
        apart = _how_far_apart(result, last.model, last.previous)
        how = "is better than" if last.verdict == "better" else "cannot be told from"
        if last.verdict == "unclear" and (last.ci_lower or 0) * (last.ci_upper or 0) > 0:
            how = f"is, allowing for {counted(len(lineage), 'version')}, not clearly apart from"
        said.append(f"{last.model} {how} {last.previous} on {result.name}, {apart}.")
    elif open_regressions(result)[-1] is not last and last.verdict != "worse":
        said.append(f"The latest version, {last.model}, has not made up for that.")
    for change in [c for c in changes if c.recovered_in and c.verdict == "worse"][-2:]:
        broke = counted(len(change.broke), "item")
        said.append(f"{change.model} broke {broke}, and {change.recovered_in} recovered.")
    return " ".join(said)


def item_story(result: Benchmark, item: str) -> str:
    """The versions that broke and fixed an item, and whether it has always been flaky."""
    moved = [c for c in result.history if item in c.broke or item in c.fixed]
    events = [f"{c.model} {'broke' if item in c.broke else 'fixed'} it" for c in moved]
    if not moved:
        return ""
    said = f"{', then '.join(events[-_MOST_EVENTS:])}."
    if any(item in change.flaky for change in moved):
        return f"{said} It is flaky: it had failed now and then before."
    return f"{said} It had not been flaky." if any(item in c.broke for c in moved) else said
