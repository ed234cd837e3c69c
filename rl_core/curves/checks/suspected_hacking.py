"""Evaluation falls while the training reward holds or rises.

Evaluations are few, so the fall is a Student's t between a held level and all that follows it.
Frequent ones are first averaged into blocks, which also tames their autocorrelation.
"""

from math import sqrt

import numpy as np
from scipy.special import stdtrit

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.names import is_reward
from rl_core.curves.noise import dot, mean, standardise
from rl_core.curves.stretches import blocks, change, within
from rl_core.curves.wording import number, plain, title
from rl_core.finding import Finding
from rl_core.typing import FloatArray

MOST_BLOCKS = 14
FEWEST_HELD = 2
FEWEST_AFTER = 3
SHARE_OF_RANGE = 0.25
# Strict, because the split is chosen for its contrast and a live run is looked at repeatedly.
LEVEL = 0.0005
REWARD_SLACK = 0.1


def suspected_hacking(evidence: Evidence) -> Finding | Lacks | None:
    run = evidence.run
    if not run.evaluation or run.evaluation == run.reward or not is_reward(run.reward):
        return Lacks("both a training reward and an evaluation, such as eval_reward or eval_acc")
    scores = evidence.upward(run.evaluation)
    if not scores.varies:
        return None
    starts, levels = blocks(standardise(scores.y)[0], MOST_BLOCKS)
    fall = _find_fall(levels)
    if fall is None:
        return None
    x, start, split = scores.x, starts[fall[0]], starts[fall[1]]
    before, after = (x[start], x[split - 1]), (x[split], x[-1])
    moved = change(evidence.upward(run.reward), before, after)
    if moved is None or moved[0] < -max(REWARD_SLACK, moved[1]) or evidence.reward_collapsed:
        return None

    def course(name: str) -> str:
        first, second = (mean(within(run.metrics[name].finite, s)) for s in (before, after))
        return f"from about {number(first)} to {number(second)}"

    return Finding(
        "suspected_hacking",
        f"{title(run.evaluation)} worsened {course(run.evaluation)} from "
        f"{evidence.place(x[split])} on, while {plain(run.reward)} "
        f"{'rose' if moved[0] > 2 * moved[1] else 'held, going'} {course(run.reward)}.",
        at=float(x[split]),
        advice="Read recent high-reward samples for what the reward pays for and the evaluation "
        "does not, and see which component grew. Overfitting looks the same. Keep the checkpoint "
        "with the best evaluation.",
        severity="critical",
        metric=run.evaluation,
    )


def _find_fall(v: FloatArray) -> tuple[int, int] | None:
    """Where the held level starts and where it ends, for the clearest fall that is real."""
    smallest, now = SHARE_OF_RANGE * float(np.ptp(v)), float(np.median(v[-FEWEST_AFTER:]))
    totals = np.r_[0.0, np.cumsum(v)]
    falls = [
        (_clarity(v, start, split), start, split)
        for split in range(FEWEST_HELD, len(v) - FEWEST_AFTER + 1)
        for start in range(split - FEWEST_HELD + 1)
        if (totals[split] - totals[start]) / (split - start) - now >= smallest
    ]
    clarity, start, split = max(falls, default=(0.0, 0, 0))
    return (start, split) if clarity > 1 else None


def _clarity(v: FloatArray, start: int, split: int) -> float:
    """The fall's t statistic over its critical value."""
    held, after = v[start:split], v[split:]
    freedom = len(held) + len(after) - 2
    misfit = float(held.var() * len(held) + after.var() * len(after))
    # A steady slide is no noise, so what follows may also be taken as a falling line.
    t = np.linspace(-1.0, 1.0, len(after))
    explained = min(0.0, dot(t, after)) ** 2 / dot(t, t)
    contrast = float(held.mean() - after.mean()) / sqrt(1 / len(held) + 1 / len(after))
    # A held level picked from many proves less than one that goes back to the beginning.
    level = LEVEL / (1 + start)
    return max(
        contrast / sqrt(max(left, 1e-12) / df) / float(stdtrit(df, 1 - level))
        for left, df in ((misfit, freedom), (misfit - explained, freedom - 1))
    )
