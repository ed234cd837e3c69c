import numpy as np
import pytest

from rl_core.curves.collapse import find_collapse
from tests.rl_core.curves.simulated import HEALTHY_CURVES, noise, rolling


@pytest.mark.slow
@pytest.mark.parametrize("n", [25, 50, 100, 300])
@pytest.mark.parametrize("shape", HEALTHY_CURVES)
def test_at_most_1_percent_of_healthy_runs_are_said_to_collapse(shape, n):
    rng, t = np.random.default_rng(4), np.linspace(0, 1, n)
    false = [find_collapse(HEALTHY_CURVES[shape](rng, t)) is not None for _ in range(400)]
    print(f"false collapses, {shape}, {n} points: {np.mean(false):.2%}")
    assert np.mean(false) <= 0.01


@pytest.mark.slow
def test_a_gain_of_four_standard_deviations_that_is_lost_is_found_where_it_was_lost():
    rng, t = np.random.default_rng(5), np.arange(400)
    level = 4 * np.minimum(1, t / 130) * (t < 300)
    found = [find_collapse(level + noise(rng, 400, 0.5)) for _ in range(100)]
    assert sum(each is not None and abs(each.index - 300) <= 5 for each in found) >= 95


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "gain", "window", "least"),
    [(30, 8, 1, 70), (60, 4, 1, 40), (60, 8, 1, 90), (400, 4, 40, 80)],
)
def test_short_and_smoothed_runs_still_show_their_collapse(n, gain, window, least):
    rng, t = np.random.default_rng(6), np.linspace(0, 1, n)
    level = gain * np.minimum(1, 3 * t) * (t < 0.75)
    runs = (rolling(level + noise(rng, n, 0.5 * (window == 1)), window) for _ in range(100))
    found = sum(find_collapse(y) is not None for y in runs)
    print(f"collapses found, {n} points, gain {gain}, window {window}: {found}%")
    assert found >= least


@pytest.mark.parametrize("dead", [60, 500, 5000, 50_000])
def test_an_early_collapse_stays_found_however_long_the_dead_run_goes_on(dead):
    rng = np.random.default_rng(7)
    alive = rng.binomial(8, rng.beta(1, 1, 80)) / 8
    assert abs(find_collapse(np.r_[alive, np.zeros(dead)]).index - 80) <= 5
