"""Where a run is now, and why we say so."""

from math import isfinite
from typing import Literal, get_args

import numpy as np

from rl_core.curves.checks.collapse import describe_collapse
from rl_core.curves.evidence import Evidence
from rl_core.curves.noise import mean
from rl_core.curves.run import Series
from rl_core.curves.smoothing import rolling_mean
from rl_core.curves.trend import Trend, trend
from rl_core.curves.wording import number, plain, title
from rl_core.wording import counted

Verdict = Literal["improving", "declining", "plateau", "collapsed", "unclear"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
FEWEST_POINTS = 10
FEWEST_FOR_PLATEAU = 20
# Stricter than the trend's 5%, because a job script may stop a run on "declining".
RECENT_LEVEL = 0.01
# A recent change smaller than this share of the run's whole range is real but of no interest.
SMALLEST_CHANGE = 0.05


def verdict(evidence: Evidence) -> tuple[Verdict, str]:
    """Judge the last third of the run, in the light of the whole."""
    series = evidence.series
    if evidence.collapse:
        return "collapsed", describe_collapse(evidence, evidence.collapse)
    if reason := _why_no_verdict(evidence):
        return "unclear", reason
    first = len(series) - max(FEWEST_POINTS, len(series) // 3)
    recent = Series(series.x[first:], series.y[first:])
    lately = trend(recent.x, recent.y, RECENT_LEVEL)
    if lately.direction == "none":
        return _without_recent_trend(evidence, recent, trend(recent.x, recent.y))
    if _is_slight(series, recent, lately):
        return _plateau(evidence, recent)
    return _moving(evidence, recent, lately)


def _why_no_verdict(evidence: Evidence) -> str | None:
    series, name = evidence.series, plain(evidence.metric)
    if len(series) < FEWEST_POINTS:
        return f"With {counted(len(series), 'value')} of {name}, it is too early to tell."
    if not np.isfinite(evidence.run.metrics[evidence.metric].y[-3:]).any():
        return f"{title(name)} has had no finite value since {evidence.place(series.x[-1])}."
    if evidence.trend.slope is None:
        return f"Every value of {name} is at {evidence.place(series.x[0])}."
    return None


def _without_recent_trend(evidence: Evidence, recent: Series, lately: Trend) -> tuple[Verdict, str]:
    """A third of a run may be too little to show its pace, so ask if the whole run's pace fits."""
    whole, series = evidence.trend, evidence.series
    if not recent.varies or (_is_slight(series, recent, lately) and whole.direction != "none"):
        return _plateau(evidence, recent)
    if whole.direction == "none" or not whole.slope or lately.slope is None:
        if len(series) >= FEWEST_FOR_PLATEAU and isfinite(lately.margin):
            return _plateau(evidence, recent)
    elif lately.slope / whole.slope >= 0.5:
        return _moving(evidence, series, whole)
    elif abs(lately.slope - whole.slope) > lately.margin:
        return _plateau(evidence, recent)
    past = {"up": "rose", "down": "fell", "none": "shows no trend"}[whole.direction]
    return "unclear", (
        f"{title(evidence.metric)} {past} over the whole run, and the values since "
        f"{evidence.place(recent.x[0])} are too few or too noisy to tell where it is going."
    )


def _is_slight(series: Series, recent: Series, lately: Trend) -> bool:
    window = max(3, len(series) // 20)
    levels = rolling_mean(series.y, window)[window - 1 :]
    change = abs(lately.slope or 0.0) * float(recent.x[-1] - recent.x[0])
    return change < SMALLEST_CHANGE * (float(levels.max()) - float(levels.min()))


def _plateau(evidence: Evidence, recent: Series) -> tuple[Verdict, str]:
    name, level = title(evidence.metric), number(mean(recent.y))
    if not evidence.series.varies:
        return "plateau", f"{name} has been {level} throughout."
    past = {"up": "rose earlier, and ", "down": "fell earlier, and ", "none": ""}
    return "plateau", (
        f"{name} {past[evidence.trend.direction]}is now level at about {level}, "
        f"with no clear change over its latest {counted(len(recent), 'value')}."
    )


def _moving(evidence: Evidence, stretch: Series, found: Trend) -> tuple[Verdict, str]:
    rising = found.direction == "up"
    ends = max(2, len(stretch) // 4)
    return "improving" if rising == (evidence.sign > 0) else "declining", (
        f"{title(evidence.metric)} {'rose' if rising else 'fell'} from about "
        f"{number(mean(stretch.y[:ends]))} to {number(mean(stretch.y[-ends:]))} since "
        f"{evidence.place(stretch.x[0])}, more than noise explains."
    )
