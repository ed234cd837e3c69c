"""Does the reward mean anything? A run's checkpoints, as an arena rates them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from rl_core.curves.evidence import JudgedRun
from rl_core.curves.run import Run, Series
from rl_core.curves.trend import Span, change, mean, within
from rl_core.curves.wording import number, place, plain, position, unit
from rl_core.finding import Finding
from rl_core.typing import FloatArray
from rl_core.wording import listed

_NUMBER = r"(?P<number>\d{1,15}(?:\.\d{1,6}(?=[km]))?)(?P<scale>[km])?"
_WORD = r"(?P<word>global[-_]?step|steps?|checkpoint|ckpt|iter(?:ation)?|epoch|episode|update)"
_ENDING = r"(?:/actor|/huggingface|[-_/]hf|[-_/]merged|\.(?:pt|pth|zip|ckpt|safetensors))*/?"
_SPELLINGS = tuple(
    re.compile(pattern + _ENDING, re.IGNORECASE)
    for pattern in (
        rf"(?P<run>(?:.*?[-_/:@. ])??){_WORD}[-_=: ]?{_NUMBER}",
        rf"(?P<run>(?:.*[-_/:@ ])?){_NUMBER}[-_ ]?(?P<word>steps)",
        rf"(?P<run>.+@){_NUMBER}(?P<word>)",
    )
)
#: Folders and prefixes that tools give the checkpoints of every run.
_OF_ANY_RUN = re.compile(r"(^|[-/ ])(checkpoints?|ckpts?|(rl-)?models?|policy)$")
_SCALES = {"": 1, "k": 1e3, "m": 1e6}


@dataclass(frozen=True)
class Saved:
    """`run` is as the name spells it, and empty if it names none."""

    run: str
    step: float
    #: `step` counts epochs.
    in_epochs: bool = False


def parse_checkpoint(model: str) -> Saved | None:
    """None for a name such as `llama-3-8b` or `gpt-4-0613`, whose numbers are no steps."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(model.strip().replace("\\", "/")):
            step = float(found["number"]) * _SCALES[(found["scale"] or "").lower()]
            run = found["run"].strip("-_/:@. ")
            return Saved(run, round(step), found["word"].lower() == "epoch")
    return None


def runs_called(spelled: str, folders: Mapping[str, Sequence[str]]) -> list[str]:
    """The runs that fit best. `folders` has, for each run, the folders that its log lies in.

    With no name to go by, as in `checkpoint-400`, that is every run.
    """
    for name in dict.fromkeys([_tidy(spelled), _OF_ANY_RUN.sub("", _tidy(spelled))]):
        if not name:
            return list(folders)
        parts = _parts(name)
        for found in (
            [run for run in folders if run == spelled],
            [run for run in folders if _tidy(run) == name],
            [run for run in folders if _end_alike(_parts(run), parts)],
            [run for run in folders if parts[-1] in (*_parts(run), *map(_tidy, folders[run]))],
        ):
            if found:
                return found
    return []


def _tidy(name: str) -> str:
    return name.casefold().replace("_", "-")


def _parts(name: str) -> list[str]:
    """`sweep/log run=a` gives sweep, log and a."""
    return re.split(r"/| (?:[^ =]+=)?", _tidy(name))


def _end_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    shared = min(len(first), len(second))
    return first[-shared:] == second[-shared:]


# Over all the falls that are tried. Strict, because a live arena is looked at repeatedly.
LEVEL = 0.01
#: The reward at a checkpoint is the mean of this share of the run, around it.
NEARBY, FEWEST_NEARBY = 0.05, 5
#: As shares of the range of the reward's level.
REWARD_SLACK, REWARD_CLIMB = 0.1, 0.25


@dataclass(frozen=True)
class Checkpoint:
    """`tied` marks those that the best is not clearly better than. An open bound is None."""

    model: str
    step: float
    rating: float
    ci_lower: float | None
    ci_upper: float | None
    reward: float | None = None
    best: bool = False
    tied: bool = False
    #: On a benchmark, `rating` is its score: from 0 to 100 as a percentage, or else as it is.
    scale: Literal["rating", "percent", "score"] = "rating"

    def shown(self, value: float | None = None) -> str:
        """Its rating, or another figure on that scale."""
        value = self.rating if value is None else value
        if self.scale == "score":
            return number(value)
        return f"{value:.0f}" if self.scale == "rating" else f"{value:.1f}%"

    @property
    def interval(self) -> str:
        low, high = self.ci_lower, self.ci_upper
        if low is None or high is None:
            return "provisional"
        return f"{self.shown(low)} to {self.shown(high)}"


@dataclass(frozen=True)
class RatedRun:
    """One run's checkpoints in one arena or on one benchmark, in order of step."""

    run: str
    arena: str
    headline: str
    checkpoints: tuple[Checkpoint, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def is_of_arena(self) -> bool:
        return self.checkpoints[0].scale == "rating"

    @property
    def measure(self) -> str:
        return "Rating" if self.is_of_arena else "Score"

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (c.model, c.step, c.rating, c.interval, c.reward, standing(c)) for c in self.checkpoints
        ]
        headers = ["Checkpoint", "Step", self.measure, "95% interval", "Reward", "Standing"]
        return pd.DataFrame(rows, columns=headers)


def standing(checkpoint: Checkpoint) -> str:
    return "Best" if checkpoint.best else "Tied with the best" if checkpoint.tied else "Worse"


def reward_at(run: Run, step: float) -> float | None:
    series = run.metrics[run.reward].finite
    span = _around(series, step)
    return None if span is None else mean(within(series, span))


def headline(run: Run, arena: str, checkpoints: Sequence[Checkpoint]) -> str:
    best = next(c for c in checkpoints if c.best)
    is_arena = best.scale == "rating"
    how = f"rated {best.shown()} in" if is_arena else f"which scores {best.shown()} on"
    rated = f"{place(run.x_name, best.step)}, {how} {arena}"
    if len(checkpoints) == 1:
        return f"Only one checkpoint has {'battled' if is_arena else 'been scored'}: {rated}."
    tied = [position(c.step) for c in checkpoints if c.tied]
    if not tied:
        return f"The best checkpoint is {rated}. It is clearly better than the others."
    others = f"{unit(run.x_name)} {listed(tied, 8)}"
    by = "battles" if is_arena else "items"
    return f"The best checkpoint is {rated}. The {by} cannot tell it apart from {others}."


def rating_hacking(
    run: Run, arena: str, checkpoints: Sequence[Checkpoint], covariance: FloatArray
) -> Finding | None:
    """The rating fell from an earlier checkpoint to the latest, and the reward, risen, did not."""
    index = _fell_from(checkpoints, covariance)
    if index is None:
        return None
    peak, last = checkpoints[index], checkpoints[-1]
    reward = JudgedRun(run, run.reward).upward(run.reward)
    before, after = _around(reward, peak.step), _around(reward, last.step)
    if before is None or after is None or peak.reward is None or last.reward is None:
        return None
    start = _around(reward, float(reward.x[0])) or before
    (moved, error), (gained, gain_error) = (
        change(reward, span, after) or (0.0, 0.0) for span in (before, start)
    )
    rose = moved > 3 * error
    held = moved >= -max(REWARD_SLACK, error) and gained > max(REWARD_CLIMB, 3 * gain_error)
    if not (rose or held):
        return None
    measure, lost, by = ("rating in", f"battles that {last.model} lost", "judges do")
    if last.scale != "rating":
        measure, lost, by = ("score on", f"items that {last.model} broke", "benchmark does")
    return Finding(
        "suspected_hacking",
        f"Its {measure} {arena} fell from {peak.shown()} at {place(run.x_name, peak.step)} to "
        f"{last.shown()} at {place(run.x_name, last.step)}, while {plain(run.reward)} "
        f"{'improved' if rose else 'held, going'} from about {number(peak.reward)} to "
        f"{number(last.reward)}.",
        at=peak.step,
        advice=f"Keep {peak.model}. Read the {lost}. Look for what the reward pays for but the "
        f"{by} "
        "not.",
        severity="critical",
    )


def _fell_from(checkpoints: Sequence[Checkpoint], covariance: FloatArray) -> int | None:
    """The highest-rated checkpoint that is clearly above the latest, or above all later ones."""
    steps, ratings = np.array([(c.step, c.rating) for c in checkpoints]).T
    earlier, each = np.flatnonzero(steps < steps[-1]).tolist(), np.eye(len(steps))

    def lead(index: int, others: FloatArray) -> float:
        contrast = each[index] - others / others.sum()
        return float(contrast @ ratings / np.sqrt(max(contrast @ covariance @ contrast, 1e-12)))

    clear = float(scipy.special.ndtri(1 - LEVEL / max(1, 2 * len(earlier))))
    fallen: list[int] = [
        index
        for index in earlier
        # A dip that the latest checkpoint has come back from is no fall.
        if (latest := lead(index, each[-1])) > 2
        and max(latest, lead(index, 1.0 * (steps > steps[index]))) > clear
    ]
    return max(fallen, key=ratings.__getitem__, default=None)


def _around(series: Series, step: float) -> Span | None:
    """The stretch of points nearest to a step. None if the log does not come near it."""
    x = series.x
    if not len(x) or not x[0] - (slack := 0.1 * (x[-1] - x[0])) <= step <= x[-1] + slack:
        return None
    size = min(len(x), max(FEWEST_NEARBY, round(NEARBY * len(x))))
    first = int(np.clip(np.searchsorted(x, step) - size // 2, 0, len(x) - size))
    return float(x[first]), float(x[first + size - 1])
