"""What a column's values show it to be, which metric of a run is judged, and whether any may be."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rl_core.curves import names
from rl_core.curves.evidence import JudgedRun
from rl_core.curves.gain import gain_strength
from rl_core.curves.outcome import is_clear_fall
from rl_core.curves.run import Run, beginnings
from rl_core.reading import Doubt
from rl_core.typing import FloatArray
from rl_core.vocabulary import Better, word_set, words

_FEWEST_TO_LEAD, _FEWEST_TO_TELL, _MOST_RIVALS = 10, 20, 8
_MANY_BEGINNINGS, _SEVERAL_BEGINNINGS = 100, 10
_NEVER_TURNS = word_set("epoch episode ep generation")
_RUNNING = word_set("cum cumul cumulative cumsum accumulated")
_DIRECTIONS = (("--lower-is-better",), ("--higher-is-better",))
_ADVICE = "Log the reward of each episode or batch, or an evaluation."


def counts(x: FloatArray) -> bool:
    """Whether a column climbs, as a counter of steps does."""
    x = x[np.isfinite(x)]
    if len(x) < 2:
        return True
    if x.min() == x.max():
        return False
    if len(x) < _FEWEST_TO_TELL or falls(x) <= len(x) / 4:
        return True
    # Workers that finish out of order fall back often, yet still climb overall.
    return bool(np.corrcoef(np.argsort(x, kind="stable"), np.arange(len(x)))[0, 1] > 0.7)


def falls(x: FloatArray) -> int:
    return int((x[1:] < x[:-1]).sum())


def wanders(values: FloatArray, share: float = 0.04) -> bool:
    """Whether it turns at this `share` of its moves. A schedule or a clock seldom does."""
    moves = np.sign(np.diff(values[np.isfinite(values)]))
    turns = np.count_nonzero(np.diff(moves[moves != 0]))
    return bool(turns > share * len(moves))


def counts_turns(name: str, x: FloatArray, is_labelled: bool = False) -> bool:
    """Whether a counter numbers the turns of many episodes, and not the steps of a few runs.

    If each pass has a label, it takes more of them, or passes that are short and uneven.
    """
    x = x[np.isfinite(x)]
    begun = beginnings(x)
    if not _SEVERAL_BEGINNINGS <= len(begun) <= len(x) / 2 or _NEVER_TURNS.intersection(
        words(name)
    ):
        return False
    if (np.diff(x) == 1).sum() < 0.8 * (len(x) - len(begun)):
        return False
    lengths = np.diff(begun)
    is_uneven = len(np.unique(lengths)) > 2 and np.median(lengths) < len(begun)
    return bool(not is_labelled or len(begun) >= _MANY_BEGINNINGS or is_uneven)


def turns_doubt(counter: str, metric: str) -> Doubt:
    why = f"{counter} keeps starting again, so it counts the turns of episodes, and not training."
    return metric_doubt(why, metric)


def has_row_for_each_turn(name: str, x: FloatArray) -> bool:
    """In episodes of one length, the mean of the turns tells the same story as their total."""
    if not names.counts_episodes(name):
        return False
    x = x[np.isfinite(x)]
    lengths = np.diff(np.flatnonzero(np.r_[True, x[1:] != x[:-1]]))
    return len(lengths) > 2 and np.median(lengths) > 3 and lengths.max() > 1.5 * lengths.min()


def single_turns_doubt(counter: str, metric: str) -> Doubt:
    why = (
        f"Each {counter} has many rows, so {metric} is that of a single turn, whose mean says "
        "little while episodes differ in length. Log the total of each episode."
    )
    return metric_doubt(why, metric)


def any_metric(columns: Mapping[str, FloatArray]) -> str:
    """For columns of which none is named like a reward or a loss. A clock or schedule is last."""
    clocks = {*names.x_candidates(columns), *names.time_columns(columns)}

    def dullness(name: str) -> tuple[bool, ...]:
        is_about_the_job = names.is_bookkeeping(name) or names.is_diagnostic(name)
        is_goal = names.better_way(name) is not None
        return not is_goal, is_about_the_job, not wanders(columns[name]), name in clocks

    return min(columns, key=dullness)


def with_best_metric(run: Run) -> Run:
    """Names choose the metric first. Here its values, and the other metrics, have their say."""
    few = len(run.metrics[run.reward].finite)
    rating = next((n for n in run.metrics if names.is_own_rating(n) and run.metrics[n].varies), "")
    if rating:
        # In self-play both sides improve, so the reward stays level.
        run = replace(run, reward=rating, better=None)
    elif _is_counter(run.reward, run.metrics[run.reward].finite.y):
        others = (name for name, own in run.metrics.items() if not _is_counter(name, own.finite.y))
        goal = names.default_metric(name for name in others if not names.is_loss(name))
        run = replace(run, reward=goal, better=None) if goal else run
    elif few < _FEWEST_TO_LEAD and run.reward != names.training_reward([run.reward]):
        enough = max(_FEWEST_TO_LEAD, 3 * few)
        dense = (name for name, series in run.metrics.items() if len(series.finite) >= enough)
        if other := names.default_metric(dense):
            by_other = replace(run, reward=other, better=None)
            run = run if _doubt_of_metric(by_other) else by_other
    return replace(run, doubt=_doubt_of_metric(run) or _doubt_of_rivals(run) or _doubt_of_loss(run))


def with_direction(run: Run, better: Better | None) -> Run:
    """The run, once the user has said which way is better."""
    if better is None:
        return run
    is_settled = run.doubt is None or run.doubt.flags in _DIRECTIONS
    return replace(run, better=better, doubt=None if is_settled else run.doubt)


def metric_doubt(message: str, metric: str) -> Doubt:
    """One that is settled by naming the metric."""
    return Doubt(message, ("--column", f"metric={metric}"))


def assumed_higher(metric: str) -> Doubt:
    """For a metric that the user has named."""
    why = f"The name {metric} does not say which way is better, so higher is assumed."
    return Doubt(why, _DIRECTIONS[0])


def measures_nothing(name: str, y: FloatArray) -> bool:
    """Whether it is only a counter, a clock or a setting."""
    y = y[np.isfinite(y)]
    is_steady = names.better_way(name) is None and len(y) > 2 and not wanders(y)
    return is_steady or names.is_bookkeeping(name) or _is_counter(name, y)


def _doubt_of_metric(run: Run) -> Doubt | None:
    """Some metrics rise or fall whether or not anything is learned."""
    name, y = run.reward, run.metrics[run.reward].finite.y
    if names.is_bookkeeping(name) or names.is_diagnostic(name):
        return metric_doubt(f"No column is named like a reward, score or loss. {_ADVICE}", name)
    if _is_counter(name, y):
        why = f"{name} only counts up, which it would do whether or not anything is learned."
        return metric_doubt(f"{why} {_ADVICE}", name)
    if not (run.better or names.better_way(name)):
        has_fallen = len(y) > 1 and np.median(y[len(y) // 2 :]) < np.median(y[: len(y) // 2])
        why = f"Nothing says that {name} is a goal, or whether higher or lower is better."
        return Doubt(why, _DIRECTIONS[not has_fallen])
    if _has_false_starts(run.metrics[name].finite.x):
        why = f"Many values of {name} are at its first step, as if from launches that ended there."
        return metric_doubt(why, name)
    if names.is_loss(name) and names.are_adversaries(name, run.metrics):
        why = f"{name} is the loss of one of two adversaries, so it does not measure progress."
        return metric_doubt(f"{why} Log an evaluation, such as FID.", name)
    is_fit = names.is_loss(name) or "error" in words(name)
    if is_fit and any(map(names.is_of_reinforcement, run.metrics)):
        why = (
            f"Only a loss was logged ({name}), and in reinforcement learning that can rise while "
            "the policy improves."
        )
        return metric_doubt(f"{why} {_ADVICE}", name)
    return None


def _has_false_starts(x: FloatArray) -> bool:
    """Whether the first step alone was logged again and again, so that it would set the start."""
    later = x[x > x[:1]]
    return len(x) - len(later) >= max(3, len(x) / 5) and len(np.unique(later)) == len(later) > 1


def _is_counter(name: str, y: FloatArray) -> bool:
    """By its values too, as `steps` may be how long each episode lasted."""
    if len(y) < 2 or y[-1] <= y[0]:
        return False
    if names.x_candidates([name]):
        may_wobble = len(y) > 9 and not name.lower().endswith("steps")  # A mean over runs does.
        return not falls(y) or (may_wobble and np.corrcoef(np.arange(len(y)), y)[0, 1] > 0.98)
    if len(y) < _FEWEST_TO_TELL or falls(y):
        return False
    if _RUNNING.intersection(words(name)):
        return True
    if names.better_way(name) is None:
        return bool(np.corrcoef(np.arange(len(y)), y)[0, 1] > 0.98)
    return not (names.is_reward(name) or names.is_loss(name) or (y % 1).any()) and y[-1] > 1


def _doubt_of_rivals(run: Run) -> Doubt | None:
    """Two metrics may have as good a claim to be judged, and tell opposite stories."""
    rivals = names.rivals(run.reward, run.metrics)[:_MOST_RIVALS]
    own = JudgedRun(run, run.reward).outcome if rivals else "unknown"
    for rival in (name for name in rivals if run.metrics[name].varies):
        outcomes = {own, JudgedRun(run, rival).outcome}
        if "learned" in outcomes and outcomes & {"no_gain", "worse", "collapsed"}:
            why = (
                f"Either {run.reward} or {rival} could be the goal, and only one of them improved."
            )
            return metric_doubt(why, run.reward)
    return None


def _doubt_of_loss(run: Run) -> Doubt | None:
    """On the same training data, an accuracy cannot truly fall while the loss improves."""
    name, loss = run.reward, names.training_loss(run.metrics)
    is_accuracy = not {"acc", "accuracy"}.isdisjoint(words(name)) and not names.is_reward(name)
    if not (is_accuracy and loss) or names.is_evaluation(name):
        return None
    has_fallen = JudgedRun(run, name).outcome in ("worse", "collapsed")
    if has_fallen and JudgedRun(run, loss).outcome == "learned":
        return metric_doubt(
            f"{name} fell while {loss} improved, so they measure different things.", loss
        )
    return None


def is_level(y: FloatArray) -> bool:
    """Whether values show no clear change, as those of a policy that is not being trained."""
    y = y[np.isfinite(y)]
    return gain_strength(y) < 1 and not is_clear_fall(y)
