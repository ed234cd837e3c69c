"""A run in the words that an expert would use: its outcome, its present and its evaluation."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rl_core.curves.evidence import JudgedRun
from rl_core.curves.gain import FEWEST_POINTS
from rl_core.curves.names import held_out_loss, is_of_reinforcement, stated_way, training_loss
from rl_core.curves.outcome import FEWEST_FOR_NO_GAIN, FEWEST_FOR_NOISE, Levels
from rl_core.curves.trend import mean, trend
from rl_core.curves.wording import capitalised, number, plain, position
from rl_core.finding import Finding
from rl_core.wording import counted

#: Fewer evaluations are quoted one by one, and more are averaged.
_FEWEST_TO_AVERAGE = 30
#: A held-out loss that has grown to this many times its best is worth a sentence.
_OVERFITTED = 1.3


def story(judged: JudgedRun, verdict: str) -> tuple[str, str]:
    """The whole story, and its last sentence if that names a checkpoint to keep.

    Each figure is a value at the step beside it, or the mean of a stretch near that step.
    """
    run = judged.run
    name = run.evaluation or held_out_loss(run.metrics)
    held_out = JudgedRun(run, name) if name and name != judged.metric else None
    held_out = held_out if held_out and len(held_out.series) > 1 else None
    fit = _fit_to_training_data(judged)
    beside = _evaluation(held_out) or fit
    keep = _checkpoint(judged, held_out)
    overfitting = "" if fit else _overfitting(judged, name)
    is_directed = (run.better and judged.metric == run.metric) or stated_way(judged.metric)
    assumed = "" if is_directed else "Higher is assumed to be better."
    outcome, left_out = _outcome(judged, verdict), _left_out(judged)
    said = (outcome, left_out, assumed, _lesson(judged), beside, overfitting, keep)
    return " ".join(filter(None, said)), keep


def describe_course(judged: JudgedRun) -> str:
    """Where a metric went, with no word on whether that is good."""
    if judged.levels is None or not judged.series.varies:
        return ""
    start, now = _ends(judged, judged.levels)
    end = judged.place(judged.series.x[-1])
    return f"{capitalised(judged.name)} began near {start} and is near {now} by {end}."


def _lesson(judged: JudgedRun) -> str:
    whole = judged if judged.since is None else replace(judged, since=None)
    if not whole.harder_lesson or (judged is whole and whole.outcome == "learned"):
        return ""
    begun, name = whole.harder_lesson
    went = "dropped" if judged.sign > 0 else "rose"
    dropped = f"{capitalised(judged.name)} {went} when {name} began at {judged.place(begun)}"
    return f"{dropped}." if judged is whole else f"{dropped}, so only that is judged."


def _overfitting(judged: JudgedRun, told: str | None) -> str:
    """An accuracy can hold while the model grows ever surer of its wrong answers."""
    name = held_out_loss(judged.run.metrics)
    if name in (None, told, judged.metric) or any(map(is_of_reinforcement, judged.run.metrics)):
        return ""
    loss = JudgedRun(judged.run, str(name))
    levels = loss.levels
    if not (levels and loss.course.has_fallen_back and levels.now > _OVERFITTED * levels.best > 0):
        return ""
    return (
        f"But {loss.name} rose from {number(levels.best)} near "
        f"{loss.place(loss.series.x[loss.course.best])} to {number(levels.now)}, a sign of "
        "overfitting."
    )


def _left_out(judged: JudgedRun) -> str:
    count = int(np.count_nonzero(judged.steady.y != judged.series.y))
    return f"This leaves out {count:,} extreme values." if count > 3 else ""


def hack_among(findings: Sequence[Finding]) -> Finding | None:
    return next((found for found in findings if found.kind == "suspected_hacking"), None)


def _outcome(judged: JudgedRun, verdict: str) -> str:
    name, series, levels = judged.name, judged.series, judged.levels
    if judged.outcome == "diverged":
        return f"Diverged: {describe_divergence(judged)}"
    if levels is None or (judged.outcome == "unknown" and len(series) < FEWEST_POINTS):
        return f"Too early to say: {name} has {counted(len(series), 'value')} so far."
    start, now, end = *_ends(judged, levels), judged.place(series.x[-1])
    gained, lost = ("rose", "fell")[:: judged.sign]
    if judged.outcome == "collapsed":
        return f"Collapsed: {describe_collapse(judged)}"
    if judged.outcome == "learned" and judged.course.has_fallen_back:
        return (
            f"Learned, then fell back: {name} {gained} from {start} to {number(levels.best)} near "
            f"{judged.place(series.x[judged.course.best])}, and is now about {now}."
        )
    if judged.outcome == "learned":
        return f"Learned: {name} {gained} from {start} to {now}{_present(judged, verdict)}."
    lately = " It has been improving lately." if verdict == "improving" else ""
    if judged.outcome == "worse":
        return f"Got worse: {name} {lost} from {start} to {now} by {end}.{lately}"
    if not series.varies:
        said = "No gain" if judged.outcome == "no_gain" else "Too early to say"
        return f"{said}: {name} has been {now} throughout, up to {end}."
    went = f"{name} began near {start} and is near {now} by {end}"
    if judged.outcome == "no_gain":
        usual = number(mean(judged.steady.y))
        return f"No gain: {name} has hovered around {usual} from the start to {end}.{lately}"
    if (
        judged.course.has_fallen_back
        and levels.best != levels.start
        and len(series) >= FEWEST_FOR_NOISE
    ):
        peak = f"{number(levels.best)} near {judged.place(series.x[judged.course.best])}"
        went = f"{name} began near {start}, reached {peak}, and is near {now} by {end}"
    if len(series) >= (FEWEST_FOR_NOISE if judged.course.leaning else FEWEST_FOR_NO_GAIN):
        return f"Not yet clear: {went}, which its noise could still explain.{lately}"
    return f"Too early to say: {went}, but has only {counted(len(series), 'value')}."


def _present(judged: JudgedRun, verdict: str) -> str:
    x, settled = judged.series.x, judged.course.settled
    if verdict == "improving":
        return f", and is still improving as of {judged.place(x[-1])}"
    if verdict == "declining":
        return f" by {judged.place(x[-1])}, but has been slipping lately"
    if settled is None:
        return f" by {judged.place(x[-1])}"
    creeps = trend(x[settled:], judged.course.y[settled:]).direction == "up"
    gain = "has shown no clear gain" if verdict == "unclear" else "has not improved"
    gain = f"has {'gained' if judged.sign > 0 else 'fallen'} little" if creeps else gain
    return f", and {gain} since {judged.place(x[settled])} of {position(x[-1])}"


def _ends(judged: JudgedRun, levels: Levels) -> tuple[str, str]:
    """The levels at the start and now, and the usual value if the latest are far from their mean.

    Where most values are equal, as with passes and failures, the mean is the only level.
    """
    start, now = _apart(levels.start, levels.now)
    last = judged.steady.y[-judged.course.window :]
    # Halved, so that the range of the largest floats does not overflow.
    low, usual, high = np.quantile(last / 2, [0.25, 0.5, 0.75])
    off = abs(levels.now / 2 - usual)
    is_far = low < high and off / 3 > high - low and off > abs(usual) / 4
    # The extreme values may be the very latest, and so a new level.
    if is_far and abs(np.median(last[-3:] / 2) - usual) < off / 2:
        now += f" (pulled by a few extreme values from a usual {number(2 * usual)})"
    return start, now


def _apart(first: float, second: float) -> tuple[str, str]:
    """With more digits if three would make two figures look the same."""
    if first == second or number(first) != number(second):
        return number(first), number(second)
    return f"{first:.5g}", f"{second:.5g}"


def describe_collapse(judged: JudgedRun) -> str:
    found, x, name = judged.collapse, judged.series.x, judged.name
    assert found is not None
    return (
        f"{name} {'fell' if judged.sign > 0 else 'rose'} from about {number(found.before)}, and "
        f"has averaged {number(found.after)} since {judged.place(x[found.index])} of "
        f"{position(x[-1])}."
    )


def describe_zeroed_loss(judged: JudgedRun) -> str:
    found = judged.zeroed_loss
    assert found is not None
    return (
        f"{plain(str(judged.supervised_loss))} leapt from about {number(found.level)} to exactly 0 "
        f"at {judged.place(found.at)}, and has stayed there."
    )


def describe_divergence(judged: JudgedRun) -> str:
    if judged.has_stopped_training:
        return describe_zeroed_loss(judged)
    x, y, first = judged.series.x, judged.series.y, judged.course.explosion
    if first is not None:
        return (
            f"{judged.name} exploded from {judged.place(x[first])} on, and was "
            f"{number(y[-1])} at {judged.place(x[-1])}."
        )
    name, broken = next(iter(judged.broken_for_good.items()))
    kind = "NaN" if np.isnan(broken.y).all() else "NaN or infinite"
    return f"{plain(name)} has been {kind} since {judged.place(broken.x[0])}."


def _evaluation(judged: JudgedRun | None) -> str:
    if judged is None or judged.levels is None:
        return ""
    x, y, levels = judged.series.x, judged.series.y, judged.levels
    if not judged.series.varies:
        return f"{capitalised(judged.name)} stayed at {number(y[0])}."
    is_few, best = len(y) < _FEWEST_TO_AVERAGE, _best(judged)
    start, now = _apart(y[0], y[-1]) if is_few else _ends(judged, levels)
    went = f"{capitalised(judged.name)} went from {start} to {now}"
    # Two ends say little of a few evaluations that swing.
    ends_low = is_few and judged.sign * (y[best] - y[-1]) > np.ptp(y) / 2
    if not (best and (ends_low or judged.course.has_fallen_back)):
        return f"{went}."
    peak = f"{number(y[best])} at" if is_few else f"{number(levels.best)} near"
    return f"{went}, after a best of {peak} {judged.place(x[best])}."


def _fit_to_training_data(judged: JudgedRun) -> str:
    """An evaluation that fails while the training loss falls is another fault than no learning."""
    run, name = judged.run, training_loss(judged.run.metrics)
    has_failed = judged.outcome in ("no_gain", "worse", "collapsed")
    if not (name and has_failed and judged.metric == run.evaluation):
        return ""
    loss = JudgedRun(run, name)
    if any(map(is_of_reinforcement, run.metrics)) or loss.outcome != "learned" or not loss.levels:
        return ""
    start, now = _ends(loss, loss.levels)
    sign = "" if judged.outcome == "no_gain" else ", a sign of overfitting"
    return f"Meanwhile {loss.name} fell from {start} to {now}{sign}."


def _best(held_out: JudgedRun) -> int:
    y = held_out.course.y
    return int(y.argmax()) if len(y) < _FEWEST_TO_AVERAGE else held_out.course.best


def _checkpoint(judged: JudgedRun, held_out: JudgedRun | None) -> str:
    """Evaluations choose it, unless they are too few to have seen the run at its best."""
    if judged.outcome not in ("learned", "collapsed", "diverged") or len(judged.series) < 2:
        return ""
    if judged.zeroed_loss and judged.has_stopped_training:
        return f"Keep a checkpoint from before {judged.place(judged.zeroed_loss.at)}."
    if held_out and held_out.course.has_fallen_back and (best := _best(held_out)):
        return f"Keep the checkpoint from {judged.place(held_out.series.x[best])}."
    course = judged.course
    has_lost = judged.outcome != "learned" or course.has_fallen_back
    if has_lost and course.matters(course.levels.best - course.levels.start):
        return f"Keep the checkpoint from near {judged.place(judged.series.x[course.best])}."
    return ""


def parts_of_failure(findings: Sequence[Finding]) -> list[Finding]:
    """The findings of a run that are sides of one failure, in the order they began, or none."""
    parts = [f for f in findings if f.severity != "info" and f.kind != "dead_component"]
    is_failure = len(parts) > 1 and any(found.severity == "critical" for found in parts)
    return sorted(parts, key=lambda found: found.at or 0.0) if is_failure else []


def beyond(headline: str, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings without the sentences that the headline above them has already."""
    said = headline.casefold()

    def rest(message: str) -> str:
        sentences = re.split(r"(?<=\.) (?=[A-Z])", message)
        return " ".join(each for each in sentences if each.casefold() not in said)

    return tuple(replace(found, message=rest(found.message)) for found in findings)


def told_as_one(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A failure's findings as one, in the order they began, with the first one's advice.

    A hack explains the rest, whenever it was noticed, so it comes first and gives the advice.
    """
    if not (parts := parts_of_failure(findings)):
        return tuple(findings)
    worst = next(found for found in findings if found in parts and found.severity == "critical")
    worst = next((found for found in parts if found.kind == "collapse"), worst)
    if hack := hack_among(parts):
        others = " ".join(found.message for found in parts if found is not hack)
        told = replace(worst, message=f"{hack.message} Along with it: {others}", advice=hack.advice)
    else:
        split = parts.index(worst) + 1
        before = " ".join(found.message for found in parts[:split])
        after = " ".join(found.message for found in parts[split:])
        message = f"{before} What followed: {after}" if after else before
        told = replace(worst, message=message, advice=parts[0].advice)
    return (told, *(found for found in findings if found not in parts))
