"""The answer for one benchmark: each model's score, every pair, and a sentence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rl_core.confidence import ALPHA
from rl_core.samples.history import against_baseline, history, history_sentence
from rl_core.samples.newer import in_order, lineages
from rl_core.samples.paired import mean_of
from rl_core.samples.scores import Benchmark, ModelScore, Pair, Scores, pass_rates, short_id
from rl_core.samples.stopping import outlook_sentence, with_outlook
from rl_core.samples.winners import pairs
from rl_core.typing import IntArray
from rl_core.wording import counted, listed


def judge(
    scores: Scores,
    cluster: str | None = None,
    baseline: str | None = None,
    is_history: bool = False,
) -> Benchmark:
    """Score each model, and compare every pair.

    `is_history` says that all the models are versions of one, whatever they are called.
    """
    clusters = scores.clusters(cluster)
    models = [_model(scores, row, clusters) for row in range(len(scores.models))]
    models.sort(key=lambda m: (m.score is None, -scores.sign * _assured(scores, m), m.name))
    columns = (
        n for n, (codes, _) in scores.labels.items() if 1 < len(np.unique(codes)) <= len(codes) / 2
    )
    result = Benchmark(
        name=scores.name,
        metric=scores.metric,
        items=len(scores.items),
        models=tuple(models),
        pairs=_with_outlooks(scores, pairs(scores, [model.name for model in models], clusters)),
        is_share=scores.top == 1,
        better="higher" if scores.sign > 0 else "lower",
        baseline=baseline if baseline in scores.models else None,
        cluster=cluster,
        columns=tuple(columns),
        finished=not any(scores.is_unfinished),
    )
    orders, notes = lineages(scores.models), _notes(result, scores)
    if is_history:
        days = [scores.evaluated.get(row, "") for row in range(len(scores.models))]
        order, basis = in_order(scores.models, days)
        orders = [order]
        notes.append(f"The order of the versions goes by {basis}: {listed(order, 12)}.")
    result = replace(
        result,
        history=tuple(change for order in orders for change in history(scores, result, order)),
        against_baseline=against_baseline(scores, result),
    )
    return replace(result, headline=_headline(result, scores), notes=tuple(notes))


def _with_outlooks(scores: Scores, found: Sequence[Pair]) -> tuple[Pair, ...]:
    """The pairs, each with its outlook.

    A model that has finished shows how many items there are.
    """
    total = None if all(scores.is_unfinished) else len(scores.items)
    return tuple(with_outlook(pair, total, len(found)) for pair in found)


def _assured(scores: Scores, model: ModelScore) -> float:
    """Its score, with errored samples as failures if they are many: nobody leads by timing out."""
    if model.errors and model.is_troubled and scores.with_errors:
        return float(np.nanmean(scores.with_errors[-1][scores.models.index(model.name)]))
    return model.score or 0.0


def _model(scores: Scores, row: int, clusters: IntArray | None) -> ModelScore:
    has = scores.tries[row] > 0
    means, tries = scores.means[row][has], scores.tries[row][has].astype(int)
    counts = ModelScore(
        name=scores.models[row],
        score=None,
        stderr=None,
        ci_lower=None,
        ci_upper=None,
        items=len(means),
        samples=scores.samples[row],
        errors=scores.errors[row],
        unscored=scores.unscored[row],
        missing=len(has) - len(means),
        finished=not scores.is_unfinished[row],
        off_scale=len(scores.off_scale.get(row, ())),
        evaluated=scores.evaluated.get(row),
    )
    if not len(means):
        return counts
    strata = None if scores.strata is None else scores.strata[has]
    mean = mean_of(means, None if clusters is None else clusters[has], scores.top, strata)
    rates: list[tuple[float, ...]] = [(), ()]
    if scores.is_pass_or_fail and tries.max() > 1:
        rates = [tuple(r.tolist()) for r in pass_rates(np.rint(means * tries).astype(int), tries)]
    elif scores.is_pass_or_fail:
        rates = [(mean.value,)] * 2
    return replace(
        counts,
        score=mean.value,
        stderr=mean.stderr,
        ci_lower=mean.ci_lower,
        ci_upper=mean.ci_upper,
        pass_at_k=rates[0],
        pass_k=rates[1],
        cost=scores.amounts["cost"][row],
        tokens=scores.amounts["tokens"][row],
    )


def _headline(result: Benchmark, scores: Scores) -> str:
    pair, first = result.main_pair, result.leader
    if first.score is None:
        return f"No sample of {result.name} has a score."
    said = [pair_sentence(result, pair)] if pair else [_alone(result, first)]
    if result.leads_with_history:
        last = result.history[-1]
        pair = result.pair(last.model, last.previous)
        said = [history_sentence(result)]
    elif len(result.models) > 2 and not result.baseline:
        beaten = sum(p.winner == first.name for p in result.pairs)
        others = len(result.models) - 1
        count = "all" if beaten == others else f"{beaten} of" if beaten else "none of"
        said.append(f"{first.name} is clearly better than {count} the other {others} models.")
    if pair and result.baseline and pair.winner == result.baseline:
        rivals = (p.winner for p in result.pairs_of(result.baseline))
        if better := [name for name in rivals if name and name != result.baseline]:
            verb = "beats" if len(better) == 1 else "beat"
            said.append(f"{listed(better)} clearly {verb} {result.baseline}.")
    sides = [m for m in result.models if not pair or m.name in (pair.a, pair.b)]
    rows = [scores.models.index(model.name) for model in sides]
    if pair and 0 < pair.items < max(model.items for model in sides):
        said.append(f"This is on the {counted(pair.items, 'item')} that both have.")
    if not scores.is_subset_meant:
        said += (scores.why_unfinished(row) for row in rows if scores.is_unfinished[row])
    if pair and pair.stopping:
        said.append(outlook_sentence(pair, result.items))
    said += (trouble(model) for model in sides if model.is_troubled)
    said += (_off_scale(scores, row) for row in rows if row in scores.off_scale)
    said += _other_scales(scores)
    if result.better == "lower":
        said.append(f"Lower {result.metric} counts as better.")
    return " ".join(said)


def _other_scales(scores: Scores) -> list[str]:
    """A warning if one model's scores look like shares, and another's like percentages."""
    shares = [name for name, scale in scores.scales.items() if scale == 1]
    if not shares or 100 not in scores.scales.values():
        return []
    return [
        f"The scores may be on different scales: those of {listed(shares)} are all from 0 to 1, "
        f"while others reach {scores.range[1]:g}."
    ]


def _off_scale(scores: Scores, row: int) -> str:
    grades = scores.off_scale[row]
    named = listed([f"{grade:g} on {short_id(item)}" for item, grade in grades])
    verb = "is" if len(grades) == 1 else "are"
    return (
        f"{counted(len(grades), 'grade')} of {scores.models[row]} {verb} far off the scale and "
        f"left out: {named}."
    )


def _alone(result: Benchmark, model: ModelScore) -> str:
    where = result.name
    if model.ci_lower is not None:
        where += f" ({result.shown(model.ci_lower)} to {result.shown(model.ci_upper)})"
    score = result.shown(model.score)
    return f"{model.name} scores {score} on {where}, over {counted(model.items, 'item')}."


def pair_sentence(result: Benchmark, pair: Pair) -> str:
    a, b, items = pair.a, pair.b, counted(pair.items, "item")
    if pair.difference is None:
        return f"{a} and {b} have no scored item of {result.name} in common, so there is no answer."
    opening = f"No winner between {a} and {b} on {result.name}"
    if pair.ci_lower is None or pair.ci_upper is None:
        return f"{opening}: one {'cluster' if result.cluster else 'item'} cannot show the noise."
    if not pair.winner and _errors_decide(pair):
        return f"{opening}: {_by_errors(result, pair)}."
    if not pair.gained + pair.lost:
        return f"{opening}: they score the same on each of {items}."
    sign = 1 if result.better == "higher" else -1
    low, high = sorted((sign * pair.ci_lower, sign * pair.ci_upper))
    lead = f"{result.amount(pair.difference)} ({result.gap(low)} to {result.gap(high)})"
    if pair.winner:
        gained = counted(pair.gained, "item")
        newer = result.newer(a, b)
        if newer and newer.name == b:
            moved = f"{b} broke {gained} and fixed {pair.lost:,}"
        elif newer and result.models[0].pass_at_k:
            moved = f"it fixed {gained} and broke {pair.lost:,}"
        else:
            moved = f"it did better on {gained} and worse on {pair.lost:,}"
        return f"{a} beats {b} on {result.name} by {lead}: {moved}."
    if low > 0 or abs(pair.difference) >= (high - low) / 2:
        why = f"with so few {'clusters' if result.cluster else 'items'} that differ"
        if not pair.finished:
            why = "while results are still coming in"
        elif len(result.pairs) > 1 and pair.p <= ALPHA:
            why = f"among {len(result.pairs):,} pairs"
        elif pair.p <= ALPHA:
            why = "with some items missing or errored"
        return f"{opening}: {a} is ahead by {lead}, but {why} that could be luck."
    unseen = f"a gap under {result.amount((high - low) / 2)} cannot be told from noise with {items}"
    if not pair.finished or not pair.items_needed or pair.items_needed <= pair.items:
        return f"{opening}: {unseen}."
    needed = round(pair.items_needed, 2 - len(str(pair.items_needed)))
    settle = f"About {needed:,} items would settle {a}'s lead of {result.amount(pair.difference)}."
    return f"{opening}: {unseen}. {settle}"


def _errors_decide(pair: Pair) -> bool:
    """Whether the two ways of counting errored samples are further apart than the noise."""
    if pair.with_errors_failed is None:
        return False
    if pair.without_errors is None:
        return True
    return abs(pair.with_errors_failed - pair.without_errors) > (pair.stderr or 0.0)


def _by_errors(result: Benchmark, pair: Pair) -> str:
    def lead(difference: float) -> str:
        if not difference:
            return "they are level"
        is_ahead = (difference > 0) == (result.better == "higher")
        return f"{pair.a if is_ahead else pair.b} is ahead by {result.amount(difference)}"

    failed = f"{lead(pair.with_errors_failed or 0.0)} if errored samples count as failed"
    if pair.without_errors is None:
        return f"{failed}, but no item ran without an error for both"
    return f"{failed}, and {lead(pair.without_errors)} if they are left out"


def trouble(model: ModelScore) -> str:
    of = f"Of the {counted(model.samples, 'sample')} of {model.name}"
    if not model.unscored:
        return (
            f"{of}, {model.errors:,} errored or did not run. They keep the scores that the file "
            "gives them."
        )
    errored = f"{model.errors:,} errored, and " if model.errors else ""
    left = "has no score and is" if model.unscored == 1 else "have no score and are"
    return f"{of}, {errored}{model.unscored:,} {left} left out."


def _notes(result: Benchmark, scores: Scores) -> list[str]:
    notes = [trouble(model) for model in result.models if model.errors or model.unscored]
    notes += (_off_scale(scores, row) for row in scores.off_scale)
    if scores.strata is not None:
        notes.append("Each task counts the same in this score, however many items it has.")
    if partial := [f"{m.name} lacks {m.missing:,}" for m in result.models if m.missing]:
        notes.append(
            f"Not every model has a score for all {result.items:,} items: {listed(partial, 6)}. "
            "Each model is scored on the items that it has, and two models are compared on the "
            "items that both have."
        )
    return notes
