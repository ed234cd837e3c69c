"""Bradley-Terry with covariates, such as answer length: a logistic regression on single battles."""

from dataclasses import dataclass

import numpy as np

from arena.bradley_terry import MAX_STEPS
from arena.errors import RankingError
from arena.style_rows import Gram, Projection, Rows
from rl_core.typing import BoolArray, FloatArray

# A covariate that leaves less than this share of its variation unexplained is not identified.
LEAST_OWN_VARIATION = 1e-9
# A step that moves no log odds by more than this changes the curvature by no larger a share.
SAME_CURVATURE = 0.01
DECISIVE = (
    "where the control columns differ they decide the battles outright, so the fit has no end. "
    "Control for a property of the answers, such as length, and not for the score."
)


@dataclass(frozen=True, eq=False)
class Style:
    """`contrast` is battles by pairs of `columns`, and is positive where side a has more."""

    columns: tuple[tuple[str, str], ...]
    contrast: FloatArray


def contrast(a: FloatArray, b: FloatArray) -> FloatArray:
    """(a - b) / (a + b), not centred, so that ratings are those at equal amounts."""
    total = a / 2 + b / 2
    return np.asarray(np.divide(a / 2 - b / 2, total, out=np.zeros(len(a)), where=total != 0))


def fit_rows(rows: Rows, start: FloatArray, free: BoolArray, tolerance: float = 1e-7) -> FloatArray:
    """The maximum-likelihood parameters. Those that are not `free` keep `start`."""
    parameters, reach = start.copy(), np.inf
    for _ in range(MAX_STEPS // 2):
        log_odds, gradient = rows.log_odds(parameters), Projection(rows)
        if afresh := reach > SAME_CURVATURE:
            curvature = Gram(rows)
        for block in rows.blocks:
            odds = np.exp(log_odds(block).clip(-700, 700))
            against = 1 / (1 + odds)
            # Not 1 - against, which rounds to 0 and would pass a runaway fit as converged.
            chance = odds * against
            surprise = block.outcome * against - (1 - block.outcome) * chance
            gradient.add(block, block.weight * surprise)
            if afresh:
                curvature.add(block, block.weight * chance * against)
        step = np.zeros(len(start))
        try:
            step[free] = np.linalg.solve(
                curvature.matrix()[np.ix_(free, free)], gradient.vector()[free]
            )
        except np.linalg.LinAlgError:
            break
        reach = rows.reach(step, enough=min(1, reach / 2))
        if not np.isfinite(reach):
            break
        parameters += step if reach < 1 else step * np.log1p(reach) / reach
        if reach < tolerance:
            return parameters
    raise RankingError(DECISIVE)


def check_identified(rows: Rows, free: BoolArray, columns: tuple[tuple[str, str], ...]) -> None:
    gram, known = rows.gram(lambda block: block.weight), free.copy()
    known[rows.pairs.size :] = False
    for i, (a, b) in enumerate(columns, rows.pairs.size):
        if not gram[i, i]:
            raise RankingError(f"{a} equals {b} in every rated battle, so it controls for nothing.")
        explained = gram[i, known] @ np.linalg.solve(gram[np.ix_(known, known)], gram[known, i])
        if 1 - explained / gram[i, i] < LEAST_OWN_VARIATION:
            raise RankingError(
                f"{a}:{b} follows from which models met, or from the other controls, "
                "so its effect cannot be told from theirs."
            )
        known[i] = True
