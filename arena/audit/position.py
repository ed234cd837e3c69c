"""Does the answer shown first win more than its model deserves?"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from arena.audit.advantage import Advantages, fit_advantages
from arena.audit.calls import Calls, positioned
from arena.audit.check import Check, Figure, Legend, Topic, share_text, tidy
from arena.audit.evidence import Evidence, busiest, circles, renumber
from arena.audit.inference import Rates, Sample, holm, ratio, reach, tail
from arena.battles import TIE
from rl_core.typing import FloatArray
from rl_core.wording import counted, listed

MIN_DECIDED = 10
SMALLEST_BIAS = 0.02
TOPIC = Topic(
    "position",
    "First-position bias",
    Legend(
        "Judge", "First wins, between equals", "share", "First wins, as counted", "Decided", 0.5
    ),
)


@dataclass(frozen=True)
class JudgeRate:
    """The share of a judge's decided battles that the first side won, and its 95% interval."""

    name: str
    first_position_win_rate: float | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None
    decided: float = 0.0


def position_bias(evidence: Evidence) -> tuple[Check, JudgeRate, tuple[JudgeRate, ...]]:
    """The check, the counted rate of all judges together, and that of each."""
    calls, why = positioned(evidence)
    unknown = JudgeRate(""), tuple(JudgeRate(name) for name in evidence.judges)
    if not len(calls.a):
        return TOPIC.unchecked(f"This log has no positions: {why}."), *unknown
    calls = calls.select(calls.outcome != TIE)
    if not len(calls.a):
        return TOPIC.unchecked("No battle had a winner."), *unknown
    whole = Sample.whole(calls.weight, evidence.cluster[calls.row])
    each = replace(whole, group=evidence.judge[calls.row] + 1, size=len(evidence.judges) + 1)
    overall, rates = Rates.of(whole, calls.outcome), Rates.of(each, calls.outcome)
    judges = tuple(_counted(name, rates, at) for at, name in enumerate(evidence.judges, 1))
    return _check(evidence, calls, whole, overall, rates), _counted("", overall, 0), judges


def _counted(name: str, rates: Rates, at: int) -> JudgeRate:
    if not rates.count[at]:
        return JudgeRate(name)
    return JudgeRate(name, *rates.interval(at), tidy(rates.count[at]))


def _check(evidence: Evidence, calls: Calls, whole: Sample, overall: Rates, rates: Rates) -> Check:
    size = len(evidence.battles.models)
    opening = f"The first side won {share_text(*overall.interval())} of decided battles"
    if overall.count[0] < MIN_DECIDED:
        return TOPIC.unchecked(f"{opening}, but there are too few to test.")
    if len(set(circles(calls.a, calls.b, size))) == size:
        return TOPIC.unchecked(
            f"{opening}, but the models always come in the same order, so position cannot be "
            "told from strength. Judge some pairs both ways round."
        )
    pooled = fit_advantages(calls, whole.group, 1, np.zeros(size))
    p, bounds = _test(calls, whole, pooled)
    tested = busiest(rates.count[1:], MIN_DECIDED) if len(evidence.judges) > 1 else whole.group[:0]
    if len(tested):
        group = renumber(evidence.judge[calls.row], tested) + 1
        each = replace(whole, group=group, size=len(tested) + 1)
        own_p, own = _test(calls, each, fit_advantages(calls, group, each.size, pooled.strength))
        p, bounds = np.append(p, own_p[1:]), np.vstack([bounds, own[1:]])
    flagged = holm(p) & (abs(bounds[:, 0] - 0.5) >= SMALLEST_BIAS)
    subjects = [("All battles", overall, 0), *((evidence.judges[j], rates, j + 1) for j in tested)]
    figures = [
        Figure(name, tidy(mid), tidy(low), tidy(high), tidy(r.value[at]), tidy(r.count[at]), flag)
        for (name, r, at), (mid, low, high), flag in zip(
            subjects, bounds, flagged.tolist(), strict=True
        )
    ]
    return TOPIC.found(bool(flagged.any()), f"{opening}. {_verdict(figures)}", figures)


def _test(calls: Calls, sample: Sample, fitted: Advantages) -> tuple[FloatArray, FloatArray]:
    """Each group's p-value, and its chance between equals with the two ends of its interval."""
    gap = fitted.strength[calls.a] - fitted.strength[calls.b]
    fair = expit(gap)
    scatter, freedom = sample.scatter(calls.outcome - expit(gap + fitted.advantage[sample.group]))
    widening = fitted.inflation * np.maximum(1, scatter / fitted.information)
    # A score test, because Wald's loses sight of a judge that always picks the first.
    expected = np.sqrt(sample.total(fair * (1 - fair)) * widening)
    z = ratio(abs(sample.total(calls.outcome - fair)), expected)
    margin = reach(freedom) * np.sqrt(widening / fitted.information)
    return 2 * tail(z, freedom), expit(fitted.advantage[:, None] + np.outer(margin, [0, -1, 1]))


def _verdict(figures: list[Figure]) -> str:
    overall, *judges = figures
    text = f"Between equally strong models it would win {overall.value:.1%}"
    if overall.flagged:
        text += f", so the {'first' if overall.value > 0.5 else 'second'} side is favoured."
    else:
        text += ", which shows no clear bias overall."
    if overall.reference == 1:
        text += " If this log lists the winner first, that is no fault of the judge."
    biased = sorted((j for j in judges if j.flagged), key=lambda j: -abs(j.value - 0.5))
    for side, first in (("first", True), ("second", False)):
        if names := [f"{j.name} ({j.value:.0%})" for j in biased if (j.value > 0.5) == first]:
            text += f" Leaning to the {side}: {listed(names)}."
    if judges and not biased:
        text += f" No judge is clearly biased, of {counted(len(judges), 'judge')} tested."
    return text
