"""Would the order be another if ties were dropped, and not counted as half a win?"""

import numpy as np
from scipy.special import ndtri

from arena.audit.check import Check, Figure, Legend, Topic
from arena.audit.evidence import TOO_FEW_MODELS, Evidence, Fit, best_first
from arena.battles import TIE
from arena.ranks import SAME, ranks
from rl_core.confidence import ALPHA
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted

TOPIC = Topic("ties", "Dropping ties", Legend("Model", "Rank without ties", "whole", "With ties"))


def tie_rule(evidence: Evidence) -> Check:
    if (rated := evidence.rated) is None:
        return TOPIC.unchecked(TOO_FEW_MODELS)
    tied = rated.outcome == TIE
    if not tied.any():
        return TOPIC.found(False, "There are no ties among the rated models.")
    refit = Fit.of(rated.recount(~tied), rated.fit.strength)
    if refit is None:
        return TOPIC.unchecked("Without the ties, no model has a rating.")
    at = np.flatnonzero(refit.members)
    names, strength = [rated.names[i] for i in at], rated.fit.strength[at]
    before, after = ranks(strength), ranks(refit.strength)
    upset = _upsets(strength, refit.strength, rated.gap_error[np.ix_(at, at)])
    flagged = np.asarray((upset | upset.T).any(axis=0))
    share = rated.weight[tied].sum() / rated.weight.sum()
    sentence = f"Dropping the ties ({share:.1%} of battles) {_moves(abs(before - after).tolist())}"
    old, new = best_first(strength)[0], best_first(refit.strength)[0]
    if after[old] > 1 and before[new] > 1:
        flagged[[old, new]] = True
        sentence += f" {names[new]} would lead in place of {names[old]}."
    if upset.any():
        above, below = np.argwhere(upset)[0]
        sentence += f" {names[above]}, now clearly above {names[below]}, would fall below it."
    elif (before != after).any() and not flagged.any():
        sentence += " The leader stays, and only models too close to tell apart trade places."
    if lost := len(rated.names) - len(at):
        sentence += f" {counted(lost, 'model')} would lose an exact rating; the ranks omit them."
    figures = [
        Figure(names[i], float(after[i]), reference=float(before[i]), flagged=bool(flagged[i]))
        for i in best_first(strength)
        if before[i] != after[i]
    ]
    return TOPIC.found(bool(flagged.any()), sentence, figures)


def _upsets(before: FloatArray, after: FloatArray, error: FloatArray) -> BoolArray:
    """[i, j]: i was clearly above j, and is now below."""
    critical = -ndtri(ALPHA / (len(before) * (len(before) - 1)))
    clear = before[:, None] - before > critical * error
    return np.asarray(clear & (after[:, None] < after - SAME))


def _moves(places: list[int]) -> str:
    if not any(places):
        return "leaves the order as it is."
    moved = len(places) - places.count(0)
    return f"moves {moved:,} of {len(places):,} models, by at most {counted(max(places), 'place')}."
