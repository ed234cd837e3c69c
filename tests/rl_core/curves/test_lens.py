import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_core.curves.lens import Lens
from rl_core.curves.run import Series
from rl_core.curves.trend import rolling_mean


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=60), st.integers(1, 70))
def test_the_rolling_mean_agrees_with_pandas(values, window):
    expected = pd.Series(values).rolling(window, min_periods=1).mean().to_numpy()
    assert rolling_mean(np.array(values), window) == pytest.approx(expected, abs=1e-9)


def test_one_huge_value_spoils_no_later_mean():
    assert rolling_mean(np.r_[1e30, np.ones(30)], 10)[10:] == pytest.approx(1)


def test_one_spike_and_one_dip_among_a_million_points_are_drawn():
    x, y = np.arange(1e6), np.random.default_rng(0).random(1_000_000)
    y[123_457], y[765_431] = 50, -50
    points = Lens(buckets=500).points(x, y)
    assert {(123_457, 50), (765_431, -50)} <= set(zip(points.x, points.y, strict=True))
    assert (points.x[0], points.x[-1]) == (0, 999_999)
    assert len(points.x) <= 1002


def test_a_zoomed_range_is_drawn_in_full_and_the_rest_in_outline():
    x = np.arange(1e5)
    points = Lens(x_range=(5000, 5200)).points(x, np.sin(x))
    assert {0, *range(4999, 5202), 99_999} <= set(points.x)
    assert len(points.x) < 500


def test_the_heatmap_keeps_gaps_and_real_steps():
    both = Series(np.array([10.0, 20, 40]), np.array([1.0, 2, 3]))
    late = Series(np.array([40.0]), np.array([-7.0]))
    heatmap = Lens().heatmap({"a": both, "b": late}, (False, False))
    assert heatmap.x == (10, 20, 40)
    assert heatmap.values == ((1, 2, 3), (None, None, -7))


def test_a_long_heatmap_averages_neighbours():
    x = np.arange(3000.0)
    heatmap = Lens().heatmap({"a": Series(x, x)}, (False,))
    assert heatmap.averaged
    assert heatmap.values[0] == pytest.approx(np.arange(4.5, 3000, 10))
