from math import log10

import pandas as pd
import pytest

from arena.fitting.scale import Anchor, Experiment
from arena.ranking.genarena import rank_experiments
from tests.arena.named import from_names

MILESTONE, LATER = "GenArena_20250101", "a_20250201"
ROWS = [
    ("a", "b", 30, MILESTONE),
    ("b", "a", 10, MILESTONE),
    ("new", "b", 20, LATER),
    ("b", "new", 10, LATER),
    ("b", "a", 50, LATER),
]


def rank(snapshot, rows=ROWS):
    a, b, count, experiment = zip(*rows, strict=True)
    columns, roles = pd.DataFrame({"experiment": experiment}), {"experiment": "experiment"}
    battles = from_names(a, b, [1] * len(a), count, columns, roles)
    names = sorted(set(experiment), reverse=True)
    return rank_experiments(battles, tuple(Experiment(n, n[-8:], snapshot) for n in names))


def test_without_a_milestone_the_strengths_average_one():
    board = rank({}, [("a", "b", 3, LATER), ("b", "a", 1, LATER)])
    assert board["a"].rating == pytest.approx(1000 + 400 * log10(1.5))
    assert board["b"].rating == pytest.approx(1000 + 400 * log10(0.5))


def test_a_snapshot_fixes_its_models_and_newer_ones_are_fitted_against_it():
    board = rank({"a": Anchor(1100, 1070, 1120), "b": Anchor(900, 880, 930)})
    a, new = board["a"], board["new"]
    assert (a.rating, a.ci_lower, a.ci_upper) == pytest.approx((1100, 1070, 1120))
    assert (a.fixed, new.fixed, a.losses) == (True, False, 60)
    assert new.rating == pytest.approx(900 + 400 * log10(2))
    assert new.ci_lower < new.rating - 80


@pytest.mark.parametrize("snapshot", [{}, {"a": Anchor(1500)}])
def test_a_missing_or_incomplete_snapshot_is_fitted_from_battles_up_to_the_milestone(snapshot):
    board = rank(snapshot)
    assert board["b"].rating == pytest.approx(1000 + 400 * log10(0.5))
    assert board["new"].rating == pytest.approx(1000)
    assert "no snapshot with all its models" in board.notes[1]


def test_an_anchor_with_no_width_is_not_shown_as_certain():
    a = rank({"a": Anchor(1100, 1100, 1100), "b": Anchor(900)})["a"]
    assert a.rating == pytest.approx(1100)
    assert a.ci_upper - a.ci_lower > 30


def test_a_new_model_that_beat_one_anchor_and_lost_to_another_has_an_exact_rating():
    rows = [*ROWS[:2], ("new", "a", 2, LATER), ("b", "new", 2, LATER)]
    new = rank({"a": Anchor(1100), "b": Anchor(900)}, rows)["new"]
    assert (new.status, new.rating) == ("ok", pytest.approx(1000))
