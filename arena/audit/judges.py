"""Do judges agree, does one favour its own answers, and does one voter move a rating?"""

import re
from dataclasses import dataclass, replace

import numpy as np
import scipy

from arena.audit.check import Check, CheckFigure, Legend, Topic, flagged_text, share_text, tidy
from arena.audit.evidence import (
    TOO_FEW_MODELS,
    Calls,
    Fit,
    JudgedBattles,
    Rated,
    as_logged,
    best_first,
    busiest,
    joint_codes,
    means,
    one_each,
    renumber,
)
from arena.audit.inference import Rates, Sample, ratio, reach, tail
from arena.audit.position import ADVANTAGE_PRIOR, Advantages, fit_advantages
from arena.battles.compact import Compact, as_codes, blocks, combined, per_row, picked, sums
from arena.battles.log import TIE
from arena.errors import RankingError
from arena.fitting.bradley_terry import MAX_STEPS
from arena.fitting.looks import alert_bar, alerting
from arena.fitting.scale import POINTS_PER_LOGIT
from rl_core.confidence import Z, bonferroni
from rl_core.samples.paired import holm
from rl_core.typing import BoolArray, FloatArray, IntArray
from rl_core.wording import counted, listed

LEAST_AGREEMENT = 0.6
STRAYING = 0.1
MIN_SHARED = 10
AGREEMENT = Topic(
    "agreement",
    "Agreement between judges",
    Legend("Judge", "Same winner as another judge", "share", count="Shared verdicts", line=0.5),
)


def judge_agreement(evidence: JudgedBattles) -> Check:
    if not evidence.judges:
        return AGREEMENT.lacks("judge")
    if len(evidence.judges) == 1:
        return AGREEMENT.unchecked(f"There is only one judge, {evidence.judges[0]}.")
    if not evidence.prompts:
        return AGREEMENT.lacks("prompt")
    decided = (evidence.battles.outcome != TIE) & (evidence.judge >= 0)
    found = [_shared_verdicts(evidence, *block) for block in evidence.matchups(decided)]
    row, cluster, agreed = map(np.concatenate, zip(*found, strict=True))
    if len(row) < MIN_SHARED:
        return AGREEMENT.unchecked("Too few battles were decided by more than one judge.")
    whole = Sample.whole(np.ones(len(row)), cluster)
    overall = Rates.of(whole, agreed)
    each = Rates.of(replace(whole, group=evidence.judge[row], size=len(evidence.judges)), agreed)
    tested = busiest(each.count, MIN_SHARED)
    astray = each.below(max(overall.value[0] - STRAYING, STRAYING))[tested]
    p = np.append(overall.below(LEAST_AGREEMENT), astray)
    flagged, settled = holm(p), alerting(p, np.append(overall.count, each.count[tested]))
    judges = [
        each.figure(at, evidence.judges[at], flag)
        for at, flag in zip(tested, flagged[1:], strict=True)
    ]
    sentence = (
        "Two judges who both picked a winner of the same battle agreed "
        f"{share_text(*overall.interval())} of the time; coin tosses would agree 50%."
    )
    if flagged[0]:
        sentence += f" That is clearly under {LEAST_AGREEMENT:.0%}."
    sentence += flagged_text("Out of step", judges)
    figures = [overall.figure(0, "All judges", flagged[0]), *judges]
    return AGREEMENT.found(bool(flagged.any()), sentence, figures, bool(settled.any()))


def _shared_verdicts(
    evidence: JudgedBattles, rows: IntArray, matchup: IntArray
) -> tuple[IntArray, Compact, FloatArray]:
    """For each judge of each shared matchup: a row, its cluster, and the share who agree."""
    cell = joint_codes(matchup, evidence.judge[rows])
    own = means(cell, evidence.low_outcome(rows), evidence.battles.weight[rows])
    row, matchup = one_each(cell, rows), one_each(cell, matchup)
    # One of its rows stands for a matchup, as its number holds only within the block.
    cluster = evidence.cluster[row] if evidence.clustered else one_each(matchup, row)[matchup]
    peers = np.bincount(matchup)[matchup] - 1
    others = (sums(matchup, own)[matchup] - own) / np.maximum(peers, 1)
    return row[peers > 0], cluster[peers > 0], (own * others + (1 - own) * (1 - others))[peers > 0]


MIN_BATTLES = 10
SMALLEST_POINTS = 10
# Coefficients: favour for its own answers, sharpness, and favour for the first side.
_USUAL = np.array([0.0, 1.0, 0.0])
_PRIOR = np.array([ADVANTAGE_PRIOR, 1.0, ADVANTAGE_PRIOR])
_DATE = re.compile(r"[-_ @](\d{4}-\d\d-\d\d|\d{8}|\d{4})$")
SELF_PREFERENCE = Topic(
    "self_preference",
    "Self-preference",
    Legend("Judge", "Extra points for its own answers", "points", count="Own battles", line=0.0),
)


def self_preference(evidence: JudgedBattles) -> Check:
    if not evidence.judges:
        return SELF_PREFERENCE.lacks("judge")
    calls, size = as_logged(evidence), len(evidence.battles.models)
    own = _own_models(evidence)
    if (own < 0).all():
        return SELF_PREFERENCE.unchecked("No judge has the name of a model in the battles.")
    model = as_codes(np.append(own, -1), size)[evidence.judge]
    side = (calls.a == model).view(np.int8) - (calls.b == model).view(np.int8)
    neutral = calls.select(side == 0)
    elsewhere = sums(neutral.a, neutral.weight, size) + sums(neutral.b, neutral.weight, size)
    itself = sums(evidence.judge + 1, calls.weight, len(own) + 1, abs(side))[1:]
    tested = np.flatnonzero((own >= 0) & (np.minimum(itself, elsewhere[own]) >= MIN_BATTLES))
    if not len(tested):
        return SELF_PREFERENCE.unchecked(
            "No model was judged often enough both by itself and by another judge to compare."
        )
    fitted = fit_advantages(neutral, np.zeros_like(neutral.a), 1, np.zeros(size))
    results = [
        _favour(calls.select(evidence.judge == judge), side, neutral, fitted, evidence.cluster)
        for judge in tested
    ]
    favour, error, freedom = np.array(results).T
    points, margin = POINTS_PER_LOGIT * favour, POINTS_PER_LOGIT * error * reach(freedom)
    p = np.minimum(2 * tail(favour / error, freedom), 1)
    flagged = holm(p) & (points >= SMALLEST_POINTS)
    settled = bool((flagged & alerting(p, itself[tested])).any())
    figures = [
        CheckFigure(
            evidence.judges[j], tidy(x), tidy(x - m), tidy(x + m), None, tidy(itself[j]), flag
        )
        for j, x, m, flag in zip(tested, points, margin, flagged.tolist(), strict=True)
    ]
    figures.sort(key=lambda figure: -figure.value)
    return SELF_PREFERENCE.found(
        bool(flagged.any()), _preference_sentence(figures), figures, settled
    )


def _preference_sentence(figures: list[CheckFigure]) -> str:
    if vain := [f"{f.name} ({f.value:+.0f} points)" for f in figures if f.flagged]:
        verb = "rates its" if len(vain) == 1 else "rate their"
        return f"{listed(vain)} {verb} own answers higher than the other judges do."
    return f"No judge clearly favours its own answers, of {counted(len(figures), 'judge')} tested."


def _own_models(evidence: JudgedBattles) -> IntArray:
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
    calls: Calls, side: Compact, neutral: Calls, fitted: Advantages, cluster: IntArray
) -> tuple[float, float, float]:
    """A judge's favour in log odds, its standard error and degrees of freedom.

    The judge has its own slope on the gap in strength, or a strong model that merely judges
    more sharply than the rest would seem vain.
    """
    strength, size = fitted.strength, len(fitted.strength)
    gap = strength[calls.a] - strength[calls.b]
    design = np.column_stack([side[calls.row], gap, np.ones(len(gap))])
    coefficient, inverse = _regress(design, calls)
    chance, lever = scipy.special.expit(design @ coefficient), design @ inverse[0]
    # The strengths are estimates too, and often from the same prompts.
    carried = -coefficient[1] * calls.weight * chance * (1 - chance) * lever
    contrast = sums(calls.a, carried, size) - sums(calls.b, carried, size)
    passed = fitted.covariance @ contrast
    direct = lever * (calls.outcome - chance)
    del gap, design, chance, lever, carried  # The other judges' battles need the room.
    freedom = Sample.whole(calls.weight, cluster[calls.row]).scatter(direct)[1][0]

    def indirect(rows: slice) -> FloatArray:
        a, b = neutral.a[rows], neutral.b[rows]
        expected = scipy.special.expit(strength[a] - strength[b] + fitted.advantage[0])
        return np.asarray((passed[a] - passed[b]) * (neutral.outcome[rows] - expected))

    value = np.append(direct, per_row(len(neutral.a), indirect))
    clusters = cluster[np.append(calls.row, neutral.row)]
    both = Sample.whole(np.append(calls.weight, neutral.weight), clusters)
    variance = max(both.scatter(value)[0][0], inverse[0, 0] + contrast @ passed)
    return coefficient[0], np.sqrt(variance), freedom


def _regress(design: FloatArray, calls: Calls) -> tuple[FloatArray, FloatArray]:
    coefficient = _USUAL.copy()
    for _ in range(MAX_STEPS):
        chance = scipy.special.expit(design @ coefficient)
        curvature = (design.T * (calls.weight * chance * (1 - chance))) @ design + np.diag(_PRIOR)
        inverse = np.linalg.inv(curvature).astype(float)
        gradient = design.T @ (calls.weight * (calls.outcome - chance))
        step = inverse @ (gradient - _PRIOR * (coefficient - _USUAL))
        moved = abs(design @ step).max()
        if moved < 1e-6:
            return coefficient, inverse
        coefficient += step * (1 if moved < 1 else np.log1p(moved) / moved)
    raise RankingError(f"the self-preference fit did not converge in {MAX_STEPS} steps.")


REFITS, REFITS_WHEN_LARGE = 8, 3
MANY_MODELS, MANY_ROWS = 300, 300_000
INFLUENCE = Topic(
    "influence",
    "One voter's influence",
    Legend("Voter and model", "Points moved", "points", "Most that chance explains", "Votes"),
)


@dataclass(frozen=True)
class _Effect:
    """What a voter does to the model it moves most. `shift` and `limit` are in points."""

    voter: str
    votes: float
    model: str
    shift: float
    limit: float
    leader: str
    settled: bool

    @property
    def excess(self) -> float:
        return tidy(abs(self.shift) / self.limit)


def voter_influence(evidence: JudgedBattles) -> Check:
    if not evidence.judges:
        return INFLUENCE.lacks("judge")
    rated = evidence.rated
    if rated is None:
        return INFLUENCE.unchecked(TOO_FEW_MODELS)
    voter = evidence.judge[rated.rows]
    votes = sums(voter + 1, rated.weight, len(evidence.judges) + 1)[1:]
    tested = busiest(votes, 1e-9)
    if len(tested) < 2:
        return INFLUENCE.unchecked("There is only one judge, so no others to compare with.")
    tests = len(tested) * len(rated.names)
    suspects = tested[_suspects(rated, renumber(voter, tested), len(tested), bonferroni(tests))]
    refitted = (_without(rated, voter == j, evidence.judges[j], tests) for j in suspects)
    effects = sorted(filter(None, refitted), key=lambda effect: (-effect.excess, effect.voter))
    if not effects:
        return INFLUENCE.unchecked("Without any one of the voters, no model has a rating.")
    figures = [
        CheckFigure(
            f"{e.voter} {'lifts' if e.shift > 0 else 'lowers'} {e.model}",
            tidy(abs(e.shift)),
            reference=tidy(e.limit),
            count=tidy(e.votes),
            flagged=e.excess > 1,
        )
        for e in effects
    ]
    sentence, settled = _influence_sentence(rated, effects), any(e.settled for e in effects)
    return INFLUENCE.found(effects[0].excess > 1, sentence, figures, settled)


def _influence_sentence(rated: Rated, effects: list[_Effect]) -> str:
    worst, leader = effects[0], rated.names[best_first(rated.fit.strength)[0]]
    moved = (
        f"{worst.voter} ({counted(worst.votes, 'vote')}, {worst.votes / rated.weight.sum():.1%} "
        f"of all) {'lifts' if worst.shift > 0 else 'lowers'} {worst.model} by "
        f"{abs(worst.shift):.0f} points, where chance explains up to {worst.limit:.0f}."
    )
    opening = (
        "Voter"
        if worst.excess > 1
        else "No voter has outsized influence. In the largest case, voter"
    )
    upset = next((effect for effect in effects if effect.leader != leader), None)
    ending = f" Without {upset.voter}, {upset.leader} would lead." if upset else ""
    return f"{opening} {moved}{ending}"


def _suspects(rated: Rated, voter: IntArray, voters: int, critical: float) -> IntArray:
    """The voters to refit without, by one Newton step for all of them at once."""
    bread = rated.fit.bread
    shift = sum(rated.scores(voter, voters, rows) @ bread for rows in blocks(len(voter)))
    fought = _fought(rated, voter + 1, voters + 1)
    share = (fought[1:] / fought.sum(axis=0)).clip(0, 0.99)
    limit = np.sqrt(np.diag(bread) * (1 - share)) * np.maximum(Z, critical * np.sqrt(share))
    large = len(rated.names) > MANY_MODELS or len(voter) > MANY_ROWS
    most = REFITS_WHEN_LARGE if large else REFITS
    return best_first((abs(shift) / limit).max(axis=1))[:most]


def _fought(rated: Rated, group: Compact, groups: int) -> FloatArray:
    pairs, fought = rated.fit.pairs, np.zeros(groups * len(rated.names))
    for rows in blocks(len(group)):
        for side in (pairs.low, pairs.high):
            cell = combined(group[rows], pairs.size, side[rated.pair[rows]])
            fought += sums(cell, rated.weight[rows], len(fought))
    return fought.reshape(groups, -1)


def _without(rated: Rated, own: BoolArray, voter: str, tests: int) -> _Effect | None:
    refit = Fit.of(rated.recount(~own), rated.fit.strength)
    if refit is None:
        return None
    at = np.flatnonzero(refit.members)
    shift = rated.fit.strength[at] - refit.strength
    shift -= shift.mean()
    fought = _fought(rated, own, 2)[:, at]
    # A voter like any other, with a share s of a model's battles, moves it by about sqrt(s)
    # standard errors of the fit without them.
    usual = np.sqrt(ratio(fought[1], fought.sum(axis=0)))
    allowed = np.maximum(Z, bonferroni(tests) * usual)
    model = int(best_first(abs(shift) / (allowed * np.sqrt(np.diag(refit.bread))))[0])
    error = _error(rated, refit, ~own, model)
    limit = allowed[model] * error
    for_alert = max(limit, alert_bar(fought[1, model], tests) * usual[model] * error)
    return _Effect(
        voter,
        tidy(picked(rated.weight, own).sum()),
        rated.names[at[model]],
        POINTS_PER_LOGIT * float(shift[model]),
        POINTS_PER_LOGIT * float(limit),
        rated.names[at[best_first(refit.strength)[0]]],
        bool(abs(shift[model]) > for_alert),
    )


def _error(rated: Rated, refit: Fit, kept: BoolArray, model: int) -> float:
    """One model's standard error in the refit, allowing for shared prompts."""
    pairs, code, lever = rated.fit.pairs, np.cumsum(refit.members) - 1, refit.bread[model]
    rows = kept & (refit.members[pairs.low] & refit.members[pairs.high])[rated.pair]
    low, high = code[pairs.low], code[pairs.high]
    pair, outcome = rated.pair[rows], rated.outcome[rows]
    pull = lever[low] - lever[high]
    chance = scipy.special.expit(refit.strength[low] - refit.strength[high])
    value = per_row(len(pair), lambda at: pull[pair[at]] * (outcome[at] - chance[pair[at]]))
    sample = Sample.whole(picked(rated.weight, rows), picked(rated.cluster, rows))
    variance, freedom = sample.scatter(value)
    return float(np.sqrt(max(variance[0], lever[model])) * reach(freedom)[0] / Z)
