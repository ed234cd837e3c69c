import numpy as np
import pytest
from scipy.signal import lfilter

from rl_core.curves.collapse import find_collapse
from rl_core.curves.trend import trend


def noise(rng, n, correlation):
    """AR(1) with unit variance, past its start-up."""
    white = rng.normal(size=n + 100)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white)[100:]


@pytest.mark.parametrize("n", [100, 400])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_flat_noise_shows_a_trend_at_most_7_percent_of_the_time(n, correlation):
    rng, x = np.random.default_rng(1), np.arange(float(n))
    false = [trend(x, noise(rng, n, correlation)).direction != "none" for _ in range(2000)]
    assert np.mean(false) <= 0.07


def test_half_a_standard_deviation_over_400_points_is_seen_three_times_in_four():
    rng, x = np.random.default_rng(2), np.arange(400.0)
    seen = [trend(x, x / 800 + rng.normal(size=400)).direction == "up" for _ in range(1000)]
    assert np.mean(seen) >= 0.75


@pytest.mark.parametrize("n", [40, 400])
def test_a_smooth_s_curve_has_a_trend(n):
    x = np.linspace(-6, 14, n)
    y = -21 + 39 / (1 + np.exp(-x))
    assert (trend(x, y).direction, trend(x, -y).direction) == ("up", "down")


@pytest.mark.parametrize("n", [60, 300, 1000])
@pytest.mark.parametrize("spread", [0.003, 0.01, 0.02, 0.05])
def test_a_clean_rise_has_a_trend_however_little_noise_is_on_it(n, spread):
    t, wobble = np.linspace(0, 1, n), np.random.default_rng(6).normal(0, spread, n)
    shapes = (1 / (1 + np.exp(8 - 20 * t)), t > 0.5, 1 - np.exp(-12 * t))
    assert [trend(t, shape + wobble).direction for shape in shapes] == ["up"] * 3


def test_the_slope_is_least_squares_per_unit_of_x():
    rng = np.random.default_rng(3)
    x, y = np.sort(rng.uniform(1e6, 2e6, 50)), rng.normal(size=50)
    assert trend(x, y).slope == pytest.approx(np.polyfit(x, y, 1)[0])


@pytest.mark.parametrize(
    ("x", "y", "slope"), [([1], [3], None), ([2, 2], [1, 5], None), ([1, 2], [0, 4], 4)]
)
def test_a_few_points_have_no_trend(x, y, slope):
    found = trend(np.array(x, float), np.array(y, float))
    assert (found.direction, found.slope) == ("none", slope)


def test_a_constant_has_a_slope_of_zero():
    found = trend(np.arange(50.0), np.full(50, 0.1))
    assert (found.direction, found.slope) == ("none", 0)


HEALTHY = {
    "flat": lambda rng, t: noise(rng, len(t), 0.5),
    "flat and wandering": lambda rng, t: noise(rng, len(t), 0.9),
    "levels off": lambda rng, t: 3 * np.minimum(1, 3 * t) + noise(rng, len(t), 0.9),
    "pass or fail": lambda rng, t: (rng.random(len(t)) < 0.3 + 0.3 * t) * 1.0,
    "wild failures": lambda rng, t: np.where(rng.random(len(t)) < 0.05, -50, t),
}


@pytest.mark.parametrize("shape", HEALTHY)
def test_at_most_1_percent_of_healthy_runs_are_said_to_collapse(shape):
    rng, t = np.random.default_rng(4), np.linspace(0, 1, 300)
    false = [find_collapse(HEALTHY[shape](rng, t)) is not None for _ in range(500)]
    assert np.mean(false) <= 0.01


def test_a_gain_of_four_standard_deviations_that_is_lost_is_found_where_it_was_lost():
    rng, t = np.random.default_rng(5), np.arange(400)
    level = 4 * np.minimum(1, t / 130) * (t < 300)
    found = [find_collapse(level + noise(rng, 400, 0.5)) for _ in range(100)]
    assert sum(each is not None and abs(each.index - 300) <= 5 for each in found) >= 95
