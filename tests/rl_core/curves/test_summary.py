import json
from dataclasses import asdict

import numpy as np
import pytest

from rl_core.curves.run import Run, Series
from rl_core.curves.summary import summarise

T = np.linspace(0, 1, 300)
NOISE = np.random.default_rng(0).normal(0, 0.05, 300)
RISE = np.minimum(1, 3 * T)


def summary(y, metric="reward", **others):
    x = np.arange(1.0, len(y) + 1)
    metrics = {name: Series(x, np.array(v, float)) for name, v in {metric: y, **others}.items()}
    return summarise(Run("run", "step", metrics, metric))


def kinds(result):
    return [finding.kind for finding in result.findings]


STORIES = {
    "keeps rising": (T + NOISE, "improving"),
    "levels off": (RISE + NOISE, "plateau"),
    "creeps towards its limit": (1 - np.exp(-8 * T), "plateau"),
    "never moves": (NOISE, "plateau"),
    "slides from the start": (NOISE - T, "declining"),
    "gives a little back": (RISE - np.maximum(0, T - 0.65) + NOISE, "declining"),
    "loses its gain": (RISE * (T < 0.8) + NOISE, "collapsed"),
    "leaps, holds and falls": (((T > 0.2) & (T < 0.8)) + NOISE, "collapsed"),
    "loses its gain smoothly": (RISE - np.clip(5 * (T - 0.6), 0, 1), "collapsed"),
    "starts well and falls off a ledge": ((T < 0.2) + NOISE, "collapsed"),
    "dips and recovers": (RISE * (abs(T - 0.5) > 0.08) + NOISE, "plateau"),
    "has barely begun": (T[:9], "unclear"),
}


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (300, -5000), (1e200, 0)])
@pytest.mark.parametrize("story", STORIES)
def test_the_verdict_fits_the_story_on_any_scale(story, scale, shift):
    y, verdict = STORIES[story]
    result = summary(y * scale + shift)
    assert result.verdict == verdict
    assert kinds(result) == ["collapse"] * (verdict == "collapsed")


def test_a_collapse_says_when_and_how_far():
    (finding,) = summary([2] * 20 + [8] * 60 + [1] * 20).findings
    assert finding.at == 81
    assert "from about 8, and has averaged 1 since step 81" in finding.message


def test_one_wild_last_value_is_no_collapse():
    assert kinds(summary([*(RISE + NOISE), -1e6])) == []


def test_a_falling_loss_is_improving_and_its_best_is_its_lowest():
    result = summary(2 - T, metric="loss")
    assert (result.trend, result.verdict, result.best) == ("down", "improving", 1)
    assert "so loss is used" in result.notes[0]


def test_the_figures_leave_out_nan_and_infinity_and_report_them():
    result = summary([1, 2, np.inf, 4, np.nan])
    assert (result.points, result.best) == (3, 4)
    assert (result.mean, result.last10, result.slope) == pytest.approx((7 / 3, 7 / 3, 1))
    assert [(f.kind, f.at, f.severity) for f in result.findings] == [("non_finite", 3, "critical")]


def test_nan_before_the_first_value_is_no_finding():
    assert kinds(summary([np.nan, np.nan, 1, 2])) == []


def test_nan_in_another_metric_is_a_finding():
    (finding,) = summary([1, 2, 3], loss=[1, np.nan, 1]).findings
    assert finding.message.startswith("Loss became NaN at step 2")
    assert finding.severity == "warning"


def test_a_run_that_has_gone_to_nan_is_not_called_improving():
    assert summary([*T, *[np.nan] * 5]).verdict == "unclear"


@pytest.mark.parametrize("y", [[np.nan], [1], [1e308] * 30, [1e308, -1e308] * 15])
def test_extreme_runs_give_strict_json(y):
    assert json.loads(json.dumps(asdict(summary(y)), allow_nan=False))["name"] == "run"
