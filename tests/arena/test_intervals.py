from dataclasses import replace

import numpy as np
import pytest

from arena.errors import RankingError
from arena.fitting.intervals import IntervalOptions, choose_method
from arena.ranking.fit import rank_battles

RATINGS = np.array([1100, 1050, 1000, 950, 900])


def width(model):
    return model.ci_upper - model.ci_lower


@pytest.mark.parametrize("method", ["bootstrap", "sandwich"])
def test_two_models_get_the_textbook_interval_for_log_odds(record, method):
    board = rank_battles(record(("a", "b", 600), ("b", "a", 400)), IntervalOptions(method))
    gap_error = np.sqrt(1 / 600 + 1 / 400) * 400 / np.log(10)
    assert width(board["a"]) == pytest.approx(1.96 * gap_error, rel=0.07)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "cluster", "least", "most"),
    [("bootstrap", None, 0.93, 0.97), ("sandwich", None, 0.93, 0.97), ("sandwich", "none", 0, 0.8)],
)
def test_with_prompt_effects_only_clustered_intervals_cover(simulate, method, cluster, least, most):
    # Prompt effects pull the ratings together, so the truth is the fit to a huge sample.
    huge = simulate(RATINGS, 400_000, seed=999, prompts=400_000, effect=150)
    truth = rank_battles(replace(huge, roles={}), IntervalOptions("none"))
    covered = []
    for seed in range(150):
        battles = simulate(RATINGS, 2000, seed, prompts=50, effect=150)
        board = rank_battles(battles, IntervalOptions(method, cluster, rounds=400, seed=seed))
        covered += [m.ci_lower <= truth[m.name].rating <= m.ci_upper for m in board.models]
    print(f"{method}, grouped by {cluster or 'prompt'}: {np.mean(covered):.1%}")
    assert least <= np.mean(covered) <= most


@pytest.mark.parametrize("method", ["bootstrap", "sandwich"])
def test_rare_models_get_wide_intervals_but_not_thousands_of_points(record, method):
    rows = [("a", "b", 500), ("b", "a", 500), ("rare", "a", 4), ("a", "rare", 1)]
    board = rank_battles(record(*rows, ("once", "a", 1, 0.5)), IntervalOptions(method))
    assert 500 < width(board["rare"]) < 1500
    assert 500 < width(board["once"]) < 1500


def test_voters_named_as_the_cluster_are_resampled_as_prompts_would_be(simulate):
    by_prompt = simulate(RATINGS, 2000, prompts=50, effect=150)
    voters = replace(by_prompt, columns=by_prompt.columns.set_axis(["worker"], axis=1), roles={})
    board = rank_battles(voters, IntervalOptions(cluster="worker"))
    assert board.models == rank_battles(by_prompt).models
    assert width(board["m0"]) > 1.3 * width(rank_battles(voters)["m0"])


def test_prompts_are_resampled_from_thirty(simulate):
    assert rank_battles(simulate(RATINGS, 900, prompts=30)).ci.cluster == "question"
    board = rank_battles(simulate(RATINGS, 900, prompts=29))
    assert board.ci.cluster is None
    assert "ignore prompt effects" in board.notes[-1]


def test_the_sandwich_takes_over_above_200_000_battles_or_200_models(record):
    def method(*rows):
        return choose_method(record(*rows), IntervalOptions()).method

    assert method(("a", "b", 200_000)) == "bootstrap"
    assert method(("a", "b", 200_001)) == "sandwich"
    assert method(*[("a", f"m{i}", 1) for i in range(199)]) == "bootstrap"
    assert method(*[("a", f"m{i}", 1) for i in range(200)]) == "sandwich"


def test_the_seed_moves_intervals_and_not_ratings(simulate):
    battles = simulate(RATINGS, 300)
    first, second = (rank_battles(battles, IntervalOptions(seed=seed))["m0"] for seed in (1, 2))
    assert first.rating == second.rating
    assert first.ci_lower != second.ci_lower


def test_no_intervals_means_no_rank_ranges(simulate):
    top = rank_battles(simulate(RATINGS, 300), IntervalOptions("none")).models[0]
    assert (top.rank, top.ci_lower, top.rank_best, top.tier) == (1, None, None, None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (IntervalOptions(cluster="voter"), "no column 'voter'"),
        (IntervalOptions(cluster="question"), "fewer than two values"),
        (IntervalOptions(rounds=1), "20 or more"),
        (IntervalOptions(seed=-1), "negative"),
        (IntervalOptions("jackknife"), "not an interval method"),
    ],
)
def test_unusable_options_say_why(simulate, options, cause):
    with pytest.raises(RankingError, match=cause):
        rank_battles(simulate(RATINGS, 50), options)
