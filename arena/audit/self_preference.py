"""Does a model that judges favour its own answers?"""

import re

import numpy as np
from scipy.special import expit

from arena.audit.advantage import ADVANTAGE_PRIOR, Advantages, fit_advantages
from arena.audit.calls import Calls, as_logged
from arena.audit.check import Check, Figure, Legend, Topic, tidy
from arena.audit.evidence import Evidence
from arena.audit.inference import Sample, holm, reach, sums, tail
from arena.bradley_terry import MAX_STEPS
from arena.errors import RankingError
from arena.scale import POINTS_PER_LOGIT
from rl_core.typing import FloatArray, IntArray
from rl_core.wording import counted, listed

MIN_BATTLES = 10
SMALLEST_POINTS = 10
# Coefficients: favour for its own answers, sharpness, and favour for the first side.
_USUAL = np.array([0.0, 1.0, 0.0])
_PRIOR = np.array([ADVANTAGE_PRIOR, 1.0, ADVANTAGE_PRIOR])
_DATE = re.compile(r"[-_ @](\d{4}-\d\d-\d\d|\d{8}|\d{4})$")
TOPIC = Topic(
    "self_preference",
    "Self-preference",
    Legend("Judge", "Extra points for its own answers", "points", count="Own battles", line=0.0),
)


def self_preference(evidence: Evidence) -> Check:
    if not evidence.judges:
        return TOPIC.lacks("judge")
    calls, size = as_logged(evidence), len(evidence.battles.models)
    own = _own_models(evidence)
    if (own < 0).all():
        return TOPIC.unchecked("No judge has the name of a model in the battles.")
    model = np.append(own, -1)[evidence.judge]
    side = (calls.a == model) * 1.0 - (calls.b == model)
    neutral = calls.select(side == 0)
    elsewhere = sums(neutral.a, neutral.weight, size) + sums(neutral.b, neutral.weight, size)
    itself = sums(evidence.judge + 1, calls.weight * abs(side), len(own) + 1)[1:]
    tested = np.flatnonzero((own >= 0) & (np.minimum(itself, elsewhere[own]) >= MIN_BATTLES))
    if not len(tested):
        return TOPIC.unchecked(
            "No model was judged often enough both by itself and by another judge to compare."
        )
    fitted = fit_advantages(neutral, np.zeros_like(neutral.a), 1, np.zeros(size))
    results = [
        _favour(calls.select(evidence.judge == judge), side, neutral, fitted, evidence.cluster)
        for judge in tested
    ]
    favour, error, freedom = np.array(results).T
    points, margin = POINTS_PER_LOGIT * favour, POINTS_PER_LOGIT * error * reach(freedom)
    flagged = holm(2 * tail(favour / error, freedom)) & (points >= SMALLEST_POINTS)
    figures = [
        Figure(evidence.judges[j], tidy(x), tidy(x - m), tidy(x + m), None, tidy(itself[j]), flag)
        for j, x, m, flag in zip(tested, points, margin, flagged.tolist(), strict=True)
    ]
    figures.sort(key=lambda figure: -figure.value)
    return TOPIC.found(bool(flagged.any()), _sentence(figures), figures)


def _sentence(figures: list[Figure]) -> str:
    if vain := [f"{f.name} ({f.value:+.0f} points)" for f in figures if f.flagged]:
        verb = "rates its" if len(vain) == 1 else "rate their"
        return f"{listed(vain)} {verb} own answers higher than the other judges do."
    return f"No judge clearly favours its own answers, of {counted(len(figures), 'judge')} tested."


def _own_models(evidence: Evidence) -> IntArray:
    """Each judge's model, or -1: by exact name, else by the one name that is nearly the same."""
    exact = {name: i for i, name in enumerate(evidence.battles.models)}
    near: dict[str, int] = {}
    for name, i in exact.items():
        near[_stem(name)] = -1 if _stem(name) in near else i
    near.pop("", None)
    return np.array([exact.get(judge, near.get(_stem(judge), -1)) for judge in evidence.judges])


def _stem(name: str) -> str:
    """Without provider, date, case or punctuation. MT-Bench writes a judge as [model, prompt]."""
    if name.startswith("["):
        name = name.split(",")[0].strip("[]\"' ")
    return re.sub(r"[\W_]", "", _DATE.sub("", name.rpartition("/")[2])).casefold()


def _favour(
    calls: Calls, side: FloatArray, neutral: Calls, fitted: Advantages, cluster: IntArray
) -> tuple[float, float, float]:
    """A judge's favour in log odds, its standard error and degrees of freedom.

    The judge has its own slope on the gap in strength, or a strong model that merely judges
    more sharply than the rest would seem vain.
    """
    strength, size = fitted.strength, len(fitted.strength)
    gap = strength[calls.a] - strength[calls.b]
    design = np.column_stack([side[calls.row], gap, np.ones(len(gap))])
    coefficient, inverse = _regress(design, calls)
    chance, lever = expit(design @ coefficient), design @ inverse[0]
    # The strengths are estimates too, and often from the same prompts.
    carried = -coefficient[1] * calls.weight * chance * (1 - chance) * lever
    contrast = sums(calls.a, carried, size) - sums(calls.b, carried, size)
    passed = fitted.covariance @ contrast
    expected = expit(strength[neutral.a] - strength[neutral.b] + fitted.advantage[0])
    own = Sample.whole(calls.weight, cluster[calls.row])
    rows = np.append(calls.row, neutral.row)
    both = Sample.whole(np.append(calls.weight, neutral.weight), cluster[rows])
    direct = lever * (calls.outcome - chance)
    indirect = (passed[neutral.a] - passed[neutral.b]) * (neutral.outcome - expected)
    variance = max(
        both.scatter(np.append(direct, indirect))[0][0], inverse[0, 0] + contrast @ passed
    )
    return coefficient[0], np.sqrt(variance), own.scatter(direct)[1][0]


def _regress(design: FloatArray, calls: Calls) -> tuple[FloatArray, FloatArray]:
    coefficient = _USUAL.copy()
    for _ in range(MAX_STEPS):
        chance = expit(design @ coefficient)
        curvature = (design.T * (calls.weight * chance * (1 - chance))) @ design + np.diag(_PRIOR)
        inverse = np.linalg.inv(curvature).astype(float)
        gradient = design.T @ (calls.weight * (calls.outcome - chance))
        step = inverse @ (gradient - _PRIOR * (coefficient - _USUAL))
        moved = abs(design @ step).max()
        if moved < 1e-6:
            return coefficient, inverse
        coefficient += step * (1 if moved < 1 else np.log1p(moved) / moved)
    raise RankingError(f"the self-preference fit did not converge in {MAX_STEPS} steps.")
