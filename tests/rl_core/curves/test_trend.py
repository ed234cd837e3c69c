import numpy as np
import pytest

from rl_core.curves.evidence import JudgedRun
from rl_core.curves.trend import trend
from tests.rl_core.curves.simulated import as_run, noise


def direction(y):
    return JudgedRun(as_run({"reward": y}), "reward").trend.direction


@pytest.mark.slow
@pytest.mark.parametrize("n", [10, 20, 30, 100, 400])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_flat_noise_shows_a_trend_at_most_7_percent_of_the_time(n, correlation):
    rng = np.random.default_rng(1)
    false = [
        direction(noise(rng, n, correlation)) != "none"
        for _ in range(1000 if correlation > 0.5 else 500)
    ]
    print(f"false trends, {n} points, correlation {correlation}: {np.mean(false):.1%}")
    assert np.mean(false) <= 0.07


@pytest.mark.slow
def test_half_a_standard_deviation_over_400_points_is_seen_three_times_in_four():
    rng, x = np.random.default_rng(2), np.arange(400.0)
    seen = [direction(x / 800 + rng.normal(size=400)) == "up" for _ in range(1000)]
    print(f"power: {np.mean(seen):.1%}")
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


@pytest.mark.parametrize("n", [20, 30])
def test_a_short_clean_rise_has_a_trend(n):
    t, wobble = np.linspace(0, 1, n), np.random.default_rng(6).normal(0, 0.02, n)
    shapes = (1 / (1 + np.exp(4 - 10 * t)), t > 0.5, 1 - np.exp(-5 * t))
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
