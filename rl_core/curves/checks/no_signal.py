"""Every sample in a group gets the same reward, so there is no advantage to learn from.

Stable runs with one group a step tie on most steps, so a streak must be too long for the run's
own earlier rate of ties to explain.
"""

import numpy as np
from scipy.special import rel_entr

from rl_core.curves.evidence import Evidence, Lacks
from rl_core.curves.noise import mean
from rl_core.curves.signals import tied_groups
from rl_core.curves.stretches import onset
from rl_core.finding import Finding
from rl_core.typing import BoolArray
from rl_core.wording import counted

FEWEST_VALUES = 20
NEARLY_ALL = 0.95
# Odds of about 160,000 to 1, because a live run offers a new streak at every step.
LOG_ODDS = 12.0
HIGHEST_ORDINARY_RATE = 0.85


def no_signal(evidence: Evidence) -> Finding | Lacks | None:
    signal = tied_groups(evidence.run)
    if signal is None:
        return Lacks("the spread of rewards in a group, such as frac_reward_zero_std or reward_std")
    tied = signal.series.y >= NEARLY_ALL
    first = onset(tied, share=0.9)
    streak = tied[first:]
    if len(streak) < FEWEST_VALUES or streak.mean() < NEARLY_ALL or _is_luck(tied, first):
        return None
    at = float(signal.series.x[first])
    mastered = _at_its_best(evidence, at)
    extent = "every" if signal.series.y[first:].min() == 1 else "nearly every"
    return Finding(
        "no_signal",
        f"Rewards have been equal within {extent} group since {evidence.place(at)} "
        f"({counted(len(streak), 'record')}), so there is nothing to learn from.",
        at=at,
        advice="The reward is at its best, so the prompts have become too easy. Stop, or add "
        "harder ones."
        if mastered
        else "Read a few groups: the prompts may be too hard or too easy, the samples identical, "
        "or the reward broken. Try larger groups, a higher temperature or partial credit.",
        severity="warning" if mastered else "critical",
        metric=signal.name,
    )


def _is_luck(tied: BoolArray, first: int) -> bool:
    if first < FEWEST_VALUES // 2:
        return False
    before, now = tied[max(0, first - 100) : first], float(tied[first:].mean())
    rate = min((before.sum() + 2) / (len(before) + 3), HIGHEST_ORDINARY_RATE)
    surprise = rel_entr(now, rate) + rel_entr(1 - now, 1 - rate)
    return bool((len(tied) - first) * surprise < LOG_ODDS)


def _at_its_best(evidence: Evidence, since: float) -> bool:
    reward = evidence.upward(evidence.run.reward)
    after = reward.y[np.searchsorted(reward.x, since) :]
    if not len(after) or not reward.varies:
        return False
    return bool(mean(after) >= 0.9 * reward.y.max() + 0.1 * reward.y.min())
