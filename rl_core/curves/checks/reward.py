"""Checks of the reward: a collapse, a dead component, no signal, and suspected hacking."""

from math import sqrt

import numpy as np
import scipy

from rl_core.curves.evidence import JudgedRun, Lacks
from rl_core.curves.gain import gain_strength
from rl_core.curves.run import Run, Series
from rl_core.curves.signals import measures_task, reward_components, tied_groups
from rl_core.curves.story import describe_collapse, describe_divergence
from rl_core.curves.trend import (
    blocks,
    change,
    dot,
    independent_share,
    mean,
    onset,
    standardise,
    within,
)
from rl_core.curves.wording import capitalised, number, plain, title
from rl_core.finding import Finding
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted, listed


def collapse(evidence: JudgedRun) -> Finding | None:
    if evidence.has_exploded:
        first, said = evidence.course.explosion, describe_divergence(evidence)
    elif found := evidence.collapse:
        first, said = found.index, describe_collapse(evidence)
    else:
        return None
    return Finding(
        "collapse",
        capitalised(said),
        at=float(evidence.series.x[first]),
        advice="Resume from a checkpoint before that point with a lower learning rate, and "
        "check whether the task, the data or the reward changed there.",
        severity="warning" if _was_a_lucky_spell(evidence) else "critical",
        metric=evidence.metric,
    )


def _was_a_lucky_spell(evidence: JudgedRun) -> bool:
    """A sparse reward is found and lost a few times before a run takes off, if it does."""
    found, y = evidence.course.collapse, evidence.course.y
    if found is None or evidence.has_exploded:
        return False
    before = y[: found.index]
    was_up = before > found.before / 2 + found.after / 2
    return bool((before == y.min()).mean() > 1 / 3 and was_up.mean() < 1 / 4)


# A part of the reward never varies, so it teaches nothing.

FEWEST_VALUES = 20


def dead_component(evidence: JudgedRun) -> Finding | Lacks | None:
    run = evidence.run
    components = reward_components(run)
    if not components:
        return Lacks("the parts of the reward, such as rewards/NAME or breakdown_json")
    dead = {label: name for label, name in components.items() if _is_dead(run, name)}
    if not dead:
        return None
    series = [run.metrics[name].finite for name in dead.values()]
    named = [f"{plain(k)} (always {number(s.y[0])})" for k, s in zip(dead, series, strict=True)]
    subject = "reward component has" if len(dead) == 1 else "reward components have"
    return Finding(
        "dead_component",
        f"{len(dead):,} {subject} not varied in {counted(min(map(len, series)), 'value')}: "
        f"{listed(named)}.",
        at=float(series[0].x[0]),
        advice="A constant reward teaches nothing. Try it on a few sampled outputs: its pattern "
        "may never match, or it may be too hard or too easy to earn.",
        metric=next(iter(dead.values())),
    )


def _is_dead(run: Run, name: str) -> bool:
    series = run.metrics[name]
    if len(series.finite) < FEWEST_VALUES or series.varies:
        return False
    # A steady mean can hide variety within each batch.
    spread = run.metrics.get(name.removesuffix("/mean") + "/std")
    return spread is None or not spread.finite.y.any()


# Every sample in a group gets the same reward, so there is no advantage to learn from.
#
# Stable runs with one group a step tie on most steps, so a streak must be too long for the run's
# own earlier rate of ties to explain.

NEARLY_ALL = 0.95
# Odds of about 160,000 to 1, because a live run offers a new streak at every step.
LOG_ODDS = 12.0
HIGHEST_ORDINARY_RATE = 0.85


def no_signal(evidence: JudgedRun) -> Finding | Lacks | None:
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
    surprise = scipy.special.rel_entr(now, rate) + scipy.special.rel_entr(1 - now, 1 - rate)
    return bool((len(tied) - first) * surprise < LOG_ODDS)


def _at_its_best(evidence: JudgedRun, since: float) -> bool:
    reward = evidence.upward(evidence.run.reward)
    after = reward.y[np.searchsorted(reward.x, since) :]
    if not len(after) or not reward.varies:
        return False
    return bool(mean(after) >= 0.9 * reward.y.max() + 0.1 * reward.y.min())


# Evaluation falls while the training reward holds or rises.
#
# Evaluations are few, so the fall is a Student's t between a held level and all that follows it.
# Frequent ones are first averaged into blocks, which also tames their autocorrelation.

MOST_BLOCKS = 14
FEWEST_HELD = 2
FEWEST_AFTER = 3
SHARE_OF_RANGE = 0.25
# Strict, because the split is chosen for its contrast and a live run is looked at repeatedly.
LEVEL = 0.0005
REWARD_SLACK = 0.1


def suspected_hacking(evidence: JudgedRun) -> Finding | Lacks | None:
    run = evidence.run
    tasks = {label: name for label, name in reward_components(run).items() if measures_task(label)}
    by_evaluation = _evaluation_falls(evidence)
    if not tasks or not run.has_reward or isinstance(by_evaluation, Finding):
        return by_evaluation
    return _task_lags(JudgedRun(run, run.reward), tasks)


FEWEST_FOR_NOTHING, NOTHING = 40, 0.02
# A fall of the task's part is this many standard errors, and this share of its level.
FALL_ERRORS, FALL_SHARE = 4.5, 0.4


def _task_lags(reward: JudgedRun, tasks: dict[str, str]) -> Finding | None:
    """The reward rises, while each part that measures the task falls or stays near nothing."""
    lags = [lag for name in tasks.values() if (lag := _lag(reward.run.metrics[name].finite))]
    if len(lags) < len(tasks) or reward.outcome != "learned" or reward.reward_fell_back:
        return None
    assert reward.levels
    (said, at, has_fallen), (label, metric) = lags[0], next(iter(tasks.items()))
    return Finding(
        "suspected_hacking",
        f"{capitalised(reward.name)} rose from about {number(reward.levels.start)} to "
        f"{number(reward.levels.now)}, while its “{label}” part {said}.",
        at=at,
        advice="Read recent high-reward samples, and see which part of the reward grew. Fix what "
        "it pays for, or pay it only when the task is done.",
        severity="critical" if has_fallen else "warning",
        metric=metric,
    )


def _lag(series: Series) -> tuple[str, float, bool] | None:
    x, y = series.x, series.y
    if len(y) < FEWEST_VALUES or y.min() < 0:
        return None
    third = len(y) // 3
    first, last = y[:third], y[-third:]
    before, now = mean(first), mean(last)
    share = independent_share(np.r_[first - before, last - now], fitted=2)
    error = sqrt((first.var() + last.var()) / max(1.0, share * third))
    if before - now > FALL_SHARE * before and (
        before - now > FALL_ERRORS * error or gain_strength(-y, picked=True) >= 1
    ):
        at = float(x[onset(y < before / 2 + now / 2, share=0.75)])
        return f"fell from about {number(before)} to {number(now)}", at, True
    if len(y) >= FEWEST_FOR_NOTHING and now <= NOTHING and now - before <= 3 * error:
        return f"stayed near zero, at {number(now)}", float(x[0]), False
    return None


def _evaluation_falls(evidence: JudgedRun) -> Finding | Lacks | None:
    run = evidence.run
    if not run.evaluation or run.evaluation == run.reward or not run.has_reward:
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
    if moved is None or moved[0] < -max(REWARD_SLACK, moved[1]) or evidence.reward_fell_back:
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
        advice="Read recent high-reward samples, and look for something that the reward pays for "
        "but the evaluation does not. See which part of the reward grew. Overfitting can "
        "cause this too. Keep the checkpoint with the best evaluation.",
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
        contrast / sqrt(max(left, 1e-12) / df) / float(scipy.special.stdtrit(df, 1 - level))
        for left, df in ((misfit, freedom), (misfit - explained, freedom - 1))
    )
