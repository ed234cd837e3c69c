import pytest

from arena.ranking.fit import rank_battles
from plots.leaderboard import rating_intervals
from tests.arena.named import from_names


@pytest.fixture
def board():
    rows = [("<b>a", "b", 30), ("b", "<b>a", 10), ("oak", "<b>a", 4), ("fir", "yew", 1)]
    a, b, count = zip(*rows, strict=True)
    return rank_battles(from_names(a, b, [1] * 4, count))


def test_ranked_models_are_drawn_best_first_with_names_as_text(board):
    chart = rating_intervals(board)
    traces = {trace.name: trace for trace in chart.data}
    assert chart.layout.yaxis.ticktext == ("oak", "&lt;b&gt;a", "b")
    assert traces["Rating"].x == pytest.approx((1095.4, 904.6), abs=0.1)
    assert traces["Rating: interval"].x[3:5] == (board["b"].ci_lower, board["b"].ci_upper)


def test_an_open_interval_ends_in_an_arrow_beyond_everything_else(board):
    (trace,) = rating_intervals(board).select_traces({"name": "Provisional: interval"})
    assert trace.marker.symbol[:2] == ("line-ns", "triangle-right")
    assert trace.x[1] > board["oak"].rating


def test_a_long_leaderboard_can_be_cut_to_its_top(board):
    assert len(rating_intervals(board, top=2).layout.yaxis.ticktext) == 2
