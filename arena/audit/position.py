"""Does the answer shown first win more than it deserves, and does a verdict survive a swap?"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from arena.audit.check import Check, CheckFigure, Legend, Topic, flagged_text, share_text, tidy
from arena.audit.evidence import (
    Calls,
    JudgedBattles,
    busiest,
    joint_codes,
    means,
    one_each,
    positioned,
    renumber,
    two_verdicts,
)
from arena.audit.inference import Rates, Sample, ratio, reach, sum_by, tail
from arena.battles.compact import Compact, blocks, combined, per_row, sums
from arena.battles.log import LOSS, TIE, WIN
from arena.battles.pairs import circles
from arena.errors import RankingError
from arena.fitting.bradley_terry import MAX_STEPS
from arena.fitting.looks import alerting
from rl_core.samples.paired import holm
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted, listed

# Weak normal priors, as precisions, keep an unbeaten model or an unwavering judge finite.
STRENGTH_PRIOR = 1 / 10**2
ADVANTAGE_PRIOR = 1 / 3**2


@dataclass(frozen=True, eq=False)
class Advantages:
    """In log odds. `inflation` is how far unknown strengths multiply an advantage's variance."""

    strength: FloatArray
    covariance: FloatArray
    advantage: FloatArray
    information: FloatArray
    inflation: FloatArray


def fit_advantages(calls: Calls, group: IntArray, groups: int, start: FloatArray) -> Advantages:
    """Newton's method. The advantages are eliminated first, so that thousands cost little."""
    size, strength, advantage = len(start), start.copy(), np.zeros(groups)
    calls, group = _merged(calls, group, size)
    a, b = calls.a, calls.b
    for _ in range(MAX_STEPS):
        chance = scipy.special.expit(strength[a] - strength[b] + advantage[group])
        surprise = calls.weight * (calls.outcome - chance)
        variance = calls.weight * chance * (1 - chance)
        own = sums(group, variance, groups) + ADVANTAGE_PRIOR
        lean = sums(group * size + a, variance, groups * size)
        lean -= sums(group * size + b, variance, groups * size)
        cross = lean.reshape(groups, size)
        follow, root = cross / own[:, None], cross / np.sqrt(own)[:, None]
        curvature = _curvature(calls, variance, size) - root.T @ root
        pull = sums(group, surprise, groups) - ADVANTAGE_PRIOR * advantage
        gradient = sums(a, surprise, size) - sums(b, surprise, size) - STRENGTH_PRIOR * strength
        step = np.linalg.solve(curvature, gradient - follow.T @ pull)
        step -= step.mean()
        shift = pull / own - follow @ step
        reach = np.ptp(step) + abs(shift).max()
        damping = 1 if reach < 1 else np.log1p(reach) / reach
        strength, advantage = strength + damping * step, advantage + damping * shift
        if reach < 1e-5:
            covariance = np.linalg.inv(curvature).astype(float)
            passed_on = ((follow @ covariance) * follow).sum(axis=1)
            return Advantages(strength, covariance, advantage, own, 1 + own * passed_on)
    raise RankingError(f"the first-position fit did not converge in {MAX_STEPS} steps.")


def _merged(calls: Calls, group: IntArray, size: int) -> tuple[Calls, IntArray]:
    """One row for a group's calls between the same two sides, which the fit cannot tell apart."""
    cells, weight, won = np.empty(0, np.intp), np.empty(0), np.empty(0)
    for rows in blocks(len(group)):
        new = combined(combined(group[rows], size, calls.a[rows]), size, calls.b[rows])
        keys, more = np.append(cells, new), calls.weight[rows]
        cells, weight = sum_by(keys, np.append(weight, more))
        won = sum_by(keys, np.append(won, more * calls.outcome[rows]))[1]
    outcome = ratio(won, weight)
    no_rows = np.full(len(cells), -1)
    return Calls(cells // size % size, cells % size, outcome, weight, no_rows), cells // size**2


def _curvature(calls: Calls, variance: FloatArray, size: int) -> FloatArray:
    met = sums(calls.a * size + calls.b, variance, size * size).reshape(size, size)
    met = met + met.T
    return np.asarray(np.diag(met.sum(axis=1) + STRENGTH_PRIOR) - met)


MIN_DECIDED = 10
SMALLEST_BIAS = 0.02
POSITION = Topic(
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


def position_bias(evidence: JudgedBattles) -> tuple[Check, JudgeRate, tuple[JudgeRate, ...]]:
    """The check, the counted rate of all judges together, and that of each."""
    calls, why = positioned(evidence)
    unknown = JudgeRate(""), tuple(JudgeRate(name) for name in evidence.judges)
    if not len(calls.a):
        return POSITION.unchecked(
            f"This log does not say which answer was shown first: {why}."
        ), *unknown
    calls = calls.select(calls.outcome != TIE)
    if not len(calls.a):
        return POSITION.unchecked("No battle had a winner."), *unknown
    whole = Sample.whole(calls.weight, evidence.cluster[calls.row])
    each = replace(whole, group=evidence.judge[calls.row] + 1, size=len(evidence.judges) + 1)
    overall, rates = Rates.of(whole, calls.outcome), Rates.of(each, calls.outcome)
    judges = tuple(_counted(name, rates, at) for at, name in enumerate(evidence.judges, 1))
    return _check(evidence, calls, whole, overall, rates), _counted("", overall, 0), judges


def _counted(name: str, rates: Rates, at: int) -> JudgeRate:
    if not rates.count[at]:
        return JudgeRate(name)
    return JudgeRate(name, *rates.interval(at), tidy(rates.count[at]))


def _check(
    evidence: JudgedBattles, calls: Calls, whole: Sample, overall: Rates, rates: Rates
) -> Check:
    size = len(evidence.battles.models)
    opening = f"The first side won {share_text(*overall.interval())} of decided battles"
    if overall.count[0] < MIN_DECIDED:
        return POSITION.unchecked(f"{opening}, but there are too few to test.")
    if len(set(circles(calls.a, calls.b, size))) == size:
        return POSITION.unchecked(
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
        CheckFigure(
            name, tidy(mid), tidy(low), tidy(high), tidy(r.value[at]), tidy(r.count[at]), flag
        )
        for (name, r, at), (mid, low, high), flag in zip(
            subjects, bounds, flagged.tolist(), strict=True
        )
    ]
    settled = flagged & alerting(p, np.append(overall.count, rates.count[tested + 1]))
    sentence = f"{opening}. {_verdict(figures)}"
    return POSITION.found(bool(flagged.any()), sentence, figures, bool(settled.any()))


def _test(calls: Calls, sample: Sample, fitted: Advantages) -> tuple[FloatArray, FloatArray]:
    """Each group's p-value, and its chance between equals with the two ends of its interval."""
    count, strength = len(calls.a), fitted.strength

    def chance(rows: slice, advantage: FloatArray | float = 0.0) -> FloatArray:
        return scipy.special.expit(strength[calls.a[rows]] - strength[calls.b[rows]] + advantage)

    def residual(rows: slice) -> FloatArray:
        return calls.outcome[rows] - chance(rows, fitted.advantage[sample.group[rows]])

    def fair_variance(rows: slice) -> FloatArray:
        fair = chance(rows)
        return fair * (1 - fair)

    scatter, freedom = sample.scatter(per_row(count, residual))
    widening = fitted.inflation * np.maximum(1, scatter / fitted.information)
    # A score test, because Wald's loses sight of a judge that always picks the first.
    variance = sample.total(per_row(count, fair_variance))
    surplus = sample.total(per_row(count, lambda rows: calls.outcome[rows] - chance(rows)))
    z = ratio(abs(surplus), np.sqrt(variance * widening))
    margin = reach(freedom) * np.sqrt(widening / fitted.information)
    logits = fitted.advantage[:, None] + np.outer(margin, [0, -1, 1])
    return 2 * tail(z, freedom), scipy.special.expit(logits)


def _verdict(figures: list[CheckFigure]) -> str:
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
            text += f" Judges who favour the {side} side: {listed(names)}."
    if judges and not biased:
        text += f" No judge is clearly biased, of {counted(len(judges), 'judge')} tested."
    return text


STEADY = 0.8
MIN_SWAPS = 10
CONSISTENCY = Topic(
    "consistency",
    "Consistency when sides are swapped",
    Legend("Judge", "Same verdict both ways", "share", count="Judged both ways", line=STEADY),
)


def swap_consistency(evidence: JudgedBattles) -> Check:
    stated = _stated(evidence)
    known = ~np.isnan(stated)
    row, same = _seen_both_ways(evidence, ~known)
    assumed = len(row) > 0 and not evidence.judges
    weight = np.append(evidence.battles.weight[known], np.ones(len(row)))
    row, same = np.append(np.flatnonzero(known), row), np.append(stated[known], same)
    if not (len(row) or evidence.prompts):
        return CONSISTENCY.unchecked(
            "This needs an is_consistent column, g1_winner and g2_winner, or a prompt column "
            "with battles judged both ways round.",
            "prompt",
        )
    if weight.sum() < MIN_SWAPS:
        few = f"Fewer than {MIN_SWAPS} battles were" if len(row) else "No battle was"
        return CONSISTENCY.unchecked(f"{few} judged both ways round by one judge on one prompt.")
    whole = Sample.whole(weight, evidence.cluster[row])
    overall = Rates.of(whole, same)
    each = Rates.of(
        replace(whole, group=evidence.judge[row] + 1, size=len(evidence.judges) + 1), same
    )
    tested = busiest(each.count[1:], MIN_SWAPS) + 1 if len(evidence.judges) > 1 else row[:0]
    p = np.append(overall.below(STEADY), each.below(STEADY)[tested])
    flagged, settled = holm(p), alerting(p, np.append(overall.count, each.count[tested]))
    judges = [
        each.figure(at, evidence.judges[at - 1], flag)
        for at, flag in zip(tested, flagged[1:], strict=True)
    ]
    is_unsure = not flagged[0] and overall.low[0] < STEADY
    if is_unsure:
        standing = "These battles are too few to tell whether that reaches"
    else:
        standing = "That is clearly under" if flagged[0] else "That is in line with"
    sentence = (
        f"Of {counted(round(weight.sum()), 'battle')} judged both ways round, "
        f"{share_text(*overall.interval())} got the same verdict. "
        f"{standing} the {STEADY:.0%} or more of a steady judge."
    )
    sentence += flagged_text("Unsteady", judges)
    if assumed:
        sentence += " The log names no judge, so all verdicts are taken as one judge's."
    figures = [overall.figure(0, "All battles", flagged[0]), *judges]
    check = CONSISTENCY.found(bool(flagged.any()), sentence, figures, bool(settled.any()))
    return replace(check, status="unchecked") if is_unsure and not flagged.any() else check


def _stated(evidence: JudgedBattles) -> Compact:
    """1 or 0 for a row that itself records both calls, else NaN."""
    first, second = two_verdicts(evidence)
    same = np.where(np.isnan(first + second), np.float32(np.nan), first == second)
    flag = evidence.text("is_consistent")
    if flag is not None:
        same[flag.isin(("true", "1", "1.0", "yes")).to_numpy()] = 1
        same[flag.isin(("false", "0", "0.0", "no")).to_numpy()] = 0
    return same


def _seen_both_ways(evidence: JudgedBattles, usable: BoolArray) -> tuple[IntArray, FloatArray]:
    """A row of each matchup that a judge saw both ways, and the chance that its verdicts match."""
    named = (evidence.judge >= 0) | (not evidence.judges)
    found = [_both_ways(evidence, *block) for block in evidence.matchups(usable & named)]
    row, same = map(np.concatenate, zip(*found, strict=True))
    return row, same


def _both_ways(
    evidence: JudgedBattles, rows: IntArray, matchup: IntArray
) -> tuple[IntArray, FloatArray]:
    cell = joint_codes(matchup, evidence.judge[rows])
    battles, outcome = evidence.battles, evidence.low_outcome(rows)
    forward = battles.weight[rows] * (battles.a[rows] < battles.b[rows])
    backward = battles.weight[rows] - forward
    same = np.sum(
        [
            means(cell, outcome == verdict, forward) * means(cell, outcome == verdict, backward)
            for verdict in (WIN, TIE, LOSS)
        ],
        axis=0,
    )
    both = (sums(cell, forward) > 0) & (sums(cell, backward) > 0)
    return one_each(cell, rows)[both], same[both]
