"""Verdicts on benchmarks: their error rates, pass rates, sentences and evidence."""

from dataclasses import replace
from math import comb

import numpy as np
import pytest
from scipy.special import expit

from rl_core.samples.evidence import flips, slices, suspects
from rl_core.samples.judging import judge
from rl_core.samples.paired import every_pair, paired
from rl_core.samples.scores import Scores, pass_rates
from rl_core.samples.winners import pairs, standings


def scores_of(means, tries=1, metric="score", **labels):
    means = np.array(means, float)
    names, counts = "abcde"[: len(means)], [0] * len(means)
    coded = {k: (np.array(v) + 1, ["", *map(str, range(max(v) + 1))]) for k, v in labels.items()}
    amounts = dict.fromkeys(("cost", "tokens"), [None] * len(means))
    return Scores(
        *("sums", metric, tuple(names), list(map(str, range(means.shape[1]))), means),
        *(
            np.isfinite(means) * np.int32(tries),
            bool(np.isin(means * tries, range(tries + 1)).all()),
        ),
        *([means.shape[1] * tries] * len(means), counts, counts, coded, amounts),
    )


@pytest.mark.slow
@pytest.mark.parametrize("tries", [1, 4])
def test_five_equal_models_rarely_have_a_winner_and_intervals_cover(tries):
    rng, winners, own, gaps = np.random.default_rng(tries), [], [], []
    for _ in range(1000):
        chance = expit(rng.normal(0, 1.5, 150) + rng.normal(0, 0.7, (5, 150)))
        result = judge(scores_of(rng.binomial(tries, chance) / tries, tries))
        winners.append(any(pair.winner for pair in result.pairs))
        own += (model.ci_lower <= 0.5 <= model.ci_upper for model in result.models)
        gaps += (pair.ci_lower <= 0 <= pair.ci_upper for pair in result.pairs)
    assert np.mean(winners) <= 0.05
    assert 0.93 <= np.mean(own) <= 0.97
    assert 0.93 <= np.mean(gaps) <= 0.97


def test_all_pairs_at_once_are_the_pairs_one_by_one():
    rows = np.random.default_rng(0).integers(0, 4, (5, 30)) / 3
    rows[1], rows[2], rows[3] = rows[0] + 0.5, rows[2] > 0.5, rows[3] > 0.5
    for (a, b), found in every_pair(rows).items():
        assert vars(found) == pytest.approx(vars(paired(rows[a], rows[b])))


def test_pass_rates_follow_the_binomial_coefficients():
    passes, tries = np.array([0, 2, 3, 5]), np.array([4, 4, 5, 5])
    at_k, all_k = pass_rates(passes, tries)
    both = list(zip(passes, tries, strict=True))
    assert at_k == pytest.approx(
        [np.mean([1 - comb(n - c, k) / comb(n, k) for c, n in both]) for k in range(1, 5)]
    )
    assert all_k == pytest.approx(
        [np.mean([comb(c, k) / comb(n, k) for c, n in both]) for k in range(1, 5)]
    )


def test_intervals_stay_in_range_and_have_a_width_at_the_ends():
    best, worst = judge(scores_of([[1] * 10, [0] * 10])).models
    assert 0 == worst.ci_lower < worst.ci_upper < best.ci_lower < best.ci_upper == 1


def test_no_winner_says_what_could_be_seen_and_what_would_settle_it():
    said = judge(scores_of([[1] * 22 + [0] * 178, [0] * 22 + [1] * 16 + [0] * 162])).headline
    assert "a gap under 6 points cannot be told from noise with 200 items. About 1,700" in said


def test_a_pair_is_led_by_the_model_that_is_ahead_on_shared_items():
    (pair,) = judge(scores_of([[1, 1, 1, 1, 0], [np.nan] * 3 + [1, 0.2]])).pairs
    assert (pair.a, pair.items, pair.difference) == ("b", 2, pytest.approx(0.1))


def test_a_lower_error_is_better_and_that_is_said():
    result = judge(scores_of([np.arange(20) + 5, np.arange(20)], metric="word_error"))
    assert (result.pairs[0].winner, result.pairs[0].gained) == ("b", 20)
    assert "Lower word_error counts as better" in result.headline


def test_a_gain_in_one_cluster_of_five_is_no_win():
    found = scores_of([[1] * 20 + [0] * 80, [0] * 100], passage=np.arange(100) // 20)
    assert (judge(found).pairs[0].winner, judge(found, "passage").pairs[0].winner) == ("a", None)


def test_slices_are_corrected_for_their_number():
    first = [1] * 20 + [1] * 6 + [0] * 74  # Alone, six gains and no loss would be a win.
    found = slices(scores_of([first, [0] * 100], topic=np.arange(100) // 20), "a", "b", "topic")
    assert [each.winner for each in found] == ["a", None, None, None, None]


def test_flipped_and_suspect_items_are_listed():
    strong, weak = [0, 1, 0, 1, 1, 1], [0, 1, 1, 0, 0, 0]
    found = scores_of([strong, strong, weak, weak])
    doubtful = suspects(found)
    lists = (doubtful.nobody, doubtful.everybody, doubtful.inverted, flips(found, "a", "c").gained)
    assert [[item.id for item in each.listed] for each in lists] == [
        ["0"],
        ["1"],
        ["2"],
        list("345"),
    ]


def test_a_model_that_beats_the_baseline_is_named_even_when_another_is_worse():
    right = [[1] * solved + [0] * (100 - solved) for solved in (50, 90, 10)]
    headline = judge(scores_of(right), baseline="a").headline
    assert headline.startswith("a beats c")
    assert "b clearly beats a." in headline


def _looks(rng, gap, graded, every=25, items=500):
    """The first count of items at which each look names a winner, as the new model's log grows."""
    difficulty = rng.normal(0, 1.0, items)
    means = rng.binomial(1, np.clip(expit(difficulty) + np.array([[gap], [-gap]]) / 2, 0, 1))
    means = means + rng.normal(0, 1, means.shape) * graded
    for seen in range(every, items + 1, every):
        shown = means.astype(float)
        shown[0, seen:] = np.nan
        so_far = replace(scores_of(shown), untried={0: items - seen, 1: 0})
        if pairs(so_far, "ab", None)[0].winner:
            return seen
    return None


@pytest.mark.slow
@pytest.mark.parametrize("graded", [False, True])
def test_looking_every_25_items_rarely_names_a_false_winner(graded):
    rng = np.random.default_rng(0)
    false = np.mean([_looks(rng, 0, graded) is not None for _ in range(1500)])
    print(f"False winners over 20 looks, graded={graded}: {false:.1%}")
    assert false <= 0.06


@pytest.mark.slow
def test_a_gap_of_25_points_is_settled_early():
    rng = np.random.default_rng(0)
    settled = np.median([_looks(rng, 0.25, False) or 1000 for _ in range(200)])
    print(f"A gap of 25 points is settled after {settled:.0f} items at the median")
    assert settled <= 150


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loss", "copies", "least", "most"), [(0, 1, 0, 0.05), (0, 3, 0, 0.05), (0.04, 1, 0.9, 1)]
)
def test_a_gate_over_30_benchmarks(loss, copies, least, most):
    """With `copies`, each set of answers is scored as that many benchmarks."""
    rng, tripped = np.random.default_rng(copies), []
    for _ in range(300):
        judged = []
        for _ in range(30 // copies):
            chance = expit(rng.normal(0, 1.5, 100))
            means = rng.binomial(1, [chance, chance * (1 - 2 * loss)])
            judged += [(own := scores_of(means), judge(own))]
            judged += [(replace(own), judged[-1][1]) for _ in range(copies - 1)]
        tripped.append(standings(judged, "a")[0].is_worse)
    print(f"The gate trips on a loss of {loss:.0%} with {copies} copies: {np.mean(tripped):.1%}")
    assert least <= np.mean(tripped) <= most


@pytest.mark.parametrize(
    ("metric", "shown"),
    [("latency_s", "0.3"), ("cost", "0.3"), ("error_rate", "30.0%"), ("latency_score", "30.0%")],
)
def test_an_amount_under_one_is_no_percentage(metric, shown):
    result = judge(scores_of([[0.2, 0.4] * 5], metric=metric))
    assert result.shown(result.models[0].score) == shown


def test_a_model_does_not_lead_by_running_only_the_easy_items():
    means = np.array([np.arange(300) < solved for solved in (80, 60, 100)], float)
    means[:2, 100:] = np.nan
    # The scores are 80%, 60% and 33%, but c solves all of the items that the others ran.
    headline = judge(replace(scores_of(means), is_subset_meant=True)).headline
    assert headline.startswith("c beats a on sums by 20 points")
    assert "c is clearly better than all the other 2 models" in headline


def test_shares_beside_percentages_are_pointed_out():
    shares = np.linspace(0.1, 0.9, 20)
    assert "those of a are all from 0 to 1" in judge(scores_of([shares, 90 * shares])).headline
    assert "scales" not in judge(scores_of([0 * shares, 90 * shares])).headline
