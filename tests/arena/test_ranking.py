from dataclasses import replace
from math import log10

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import minimize

from arena.battles.log import concat
from arena.errors import RankingError
from arena.fitting.intervals import IntervalOptions
from arena.ranking.fit import rank_battles
from tests.arena.named import from_names

RATINGS = [1150, 1050, 950, 850]
CORE = [("a", "b", 30), ("b", "a", 10), ("b", "c", 30), ("c", "b", 10)]


def ratings(board):
    return {model.name: model.rating for model in board.models if model.status == "ok"}


def test_three_wins_in_four_is_a_gap_of_191_points(record):
    board = rank_battles(record(("a", "b", 3), ("b", "a", 1)))
    assert board["a"].rating - board["b"].rating == approx(400 * log10(3))
    assert board["a"].rating + board["b"].rating == approx(2000)


def test_a_tie_is_half_a_win(record):
    board = rank_battles(record(("a", "b", 2), ("b", "a", 2, 0.5)))
    assert board["a"].rating - board["b"].rating == approx(400 * log10(3))
    assert (board["a"].wins, board["a"].losses, board["a"].ties) == (2, 0, 2)


def test_ratings_maximise_the_likelihood(simulate):
    battles = simulate(RATINGS, 500)

    def loss(x):
        return np.logaddexp(0, (x[battles.b] - x[battles.a]) * (2 * battles.outcome - 1)).sum()

    best = minimize(loss, np.zeros(4)).x * 400 / np.log(10)
    expected = dict(zip(battles.models, best - best.mean() + 1000, strict=True))
    assert ratings(rank_battles(battles)) == approx(expected, abs=0.01)


def test_a_long_lopsided_chain_converges(record):
    chain = [(f"m{i:02}", f"m{i + 1:02}") for i in range(30)]
    board = rank_battles(record(*[(a, b, 10**5) for a, b in chain], *[(b, a, 1) for a, b in chain]))
    assert board["m00"].rating - board["m30"].rating == approx(30 * 400 * 5)


@pytest.mark.parametrize("method", ["bootstrap", "sandwich"])
@pytest.mark.parametrize("prompts", [0, 40, 400])
def test_order_and_sides_change_nothing(simulate, method, prompts):
    rng = np.random.default_rng(1)
    battles = replace(simulate(RATINGS, 600, prompts=prompts), weight=rng.uniform(0.1, 2, 600))
    order = rng.permutation(600)
    mirrored = replace(
        battles,
        a=battles.b[order],
        b=battles.a[order],
        outcome=1 - battles.outcome[order],
        weight=battles.weight[order],
        columns=battles.columns.iloc[order],
    )
    options = IntervalOptions(method, rounds=100)
    assert rank_battles(mirrored, options) == rank_battles(battles, options)


def test_a_count_is_the_same_as_repeated_rows(record):
    repeated = [(a, b, 1) for a, b, count in CORE for _ in range(count)]
    assert rank_battles(record(*repeated)) == rank_battles(record(*CORE))


def test_unbeaten_and_winless_models_are_provisional_and_move_nobody(record):
    board = rank_battles(record(*CORE, ("oak", "a", 5), ("a", "pine", 1)))
    assert ratings(board) == approx(ratings(rank_battles(record(*CORE))))
    oak, *_, pine = board.models
    assert (oak.name, oak.status, oak.ci_upper, oak.rank_best) == ("oak", "provisional", None, 1)
    assert (pine.name, pine.status, pine.ci_lower) == ("pine", "provisional", None)
    assert oak.rating == approx(board["a"].rating + 400 * log10(5.5 / 0.5))
    assert oak.ci_lower < oak.rating
    assert pine.rating < pine.ci_upper
    assert "oak never lost" in " ".join(board.notes)
    assert board.headline.startswith("Leaving aside oak (provisional), a leads")


def test_a_model_that_mostly_lost_to_provisional_ones_is_not_said_to_lead(record):
    ladder = [("oak", "elm", 1), *((top, low, 1) for top in ("oak", "elm") for low in "abc")]
    board = rank_battles(record(*ladder, ("a", "b", 2), ("b", "c", 1), ("c", "a", 1)))
    assert board.headline == "oak is ahead after 11 battles, but its rating is still provisional."
    level = rank_battles(record(*ladder[1:], ("a", "b", 2), ("b", "c", 1), ("c", "a", 1)))
    assert level.headline.startswith("elm and oak are level after 10 battles")


def test_a_model_tied_to_the_rest_by_no_chain_of_wins_is_open_both_ways(record):
    stray = rank_battles(record(*CORE, ("oak", "a", 2), ("oak", "stray", 2)))["stray"]
    assert (stray.status, stray.ci_lower, stray.ci_upper) == ("provisional", None, None)


def test_an_island_is_rated_within_itself_and_never_ranked(record):
    board = rank_battles(record(*CORE, ("fir", "yew", 90), ("yew", "fir", 1)))
    fir, yew = board.models[-2:]
    assert (fir.name, fir.status, fir.rank, fir.rank_best) == ("fir", "disconnected", None, None)
    assert fir.rating - yew.rating == approx(400 * log10(90))


def test_a_clean_sweep_leaves_both_models_provisional(record):
    board = rank_battles(record(("a", "b", 40)))
    a, b = board.models
    assert (a.status, b.status) == ("provisional", "provisional")
    assert (a.ci_upper, b.ci_lower, a.rank_worst) == (None, None, 1)
    assert "provisional" in board.headline


def test_only_ties_are_level_but_not_certain(record):
    board = rank_battles(record(("a", "b", 4, 0.5), ("b", "c", 4, 0.5)))
    assert [(m.rating, m.rank, m.rank_worst) for m in board.models] == [(1000, 1, 3)] * 3
    assert board["a"].ci_upper - board["a"].ci_lower > 100
    assert board.headline == "a, b and c are level at 1000 after 8 battles."


def test_rank_ranges_and_tiers_join_only_the_models_that_are_close(simulate):
    board = rank_battles(simulate([1300, 1001, 1000, 700], 3000))
    places = [(m.rank_best, m.rank_worst, m.tier) for m in board.models]
    assert places == [(1, 1, 1), (2, 3, 2), (2, 3, 2), (4, 4, 3)]
    assert "clearly ahead" in board.headline


@pytest.mark.slow
def test_equal_models_are_rarely_told_apart(simulate):
    options = IntervalOptions("sandwich")
    boards = [rank_battles(simulate([1000] * 8, 800, seed), options) for seed in range(200)]
    assert 0.01 <= np.mean([any(m.rank_best > 1 for m in b.models) for b in boards]) <= 0.08


def test_a_close_race_is_called_one(record):
    board = rank_battles(record(("a", "b", 11), ("b", "a", 9)))
    assert (
        board.headline == "a leads at 1017 after 20 battles, but cannot yet be told apart from b."
    )


def test_logs_that_name_their_prompts_differently_share_them_once_joined():
    def log(b, column):
        columns = pd.DataFrame({column: ["q1"]})
        return from_names(["m"], [b], [1], None, columns, {"prompt": column})

    both = concat([log("z", "question_id"), log("a", "prompt_id")])
    assert [both.models[code] for code in both.b] == ["z", "a"]
    assert list(both.column("prompt")) == ["q1", "q1"]


def test_a_filter_that_matches_nothing_lists_the_values(simulate):
    with pytest.raises(RankingError, match=r"no battle has question = '9'.*'0', '1'"):
        simulate(RATINGS, 50, prompts=2).where([("question", "9")])
