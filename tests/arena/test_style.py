from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import t

import rlboard
from arena.battles.log import concat
from arena.errors import RankingError
from arena.fitting.intervals import IntervalOptions
from arena.fitting.scale import Anchor
from arena.fitting.style import Style, contrast
from arena.fitting.style_rows import Rows
from arena.ranking.fit import fit_battles
from tests.arena.named import from_names

POINTS = 400 / log(10)
RATINGS = np.array([1100, 1050, 1000, 950, 900])
PAIRS = (("length_a", "length_b"), ("lists_a", "lists_b"))


def wordy(simulate, count, seed=0, prompts=0, effect=0.0):
    """m4 is the weakest model and the wordiest, and the judge likes length."""
    battles, rng = simulate(RATINGS, count, seed, prompts), np.random.default_rng([seed, 1])
    a, b = battles.a, battles.b
    length = [rng.lognormal(5 + 0.8 * (side == 4), 0.5) for side in (a, b)]
    x = np.column_stack([contrast(*length), contrast(*rng.poisson(1.0, (2, count)))])
    prompt = battles.columns["question"].astype(int).to_numpy()
    form = RATINGS + rng.normal(0, effect, (max(prompts, 1), 5))
    chance = expit((form[prompt, a] - form[prompt, b]) / POINTS + x @ [3, -0.5])
    return replace(battles, outcome=(rng.random(count) < chance).astype(float)), x


def controlled(battles, x, options=None, **rest):
    return fit_battles(battles, options, style=Style(PAIRS[: x.shape[1]], x), **rest).board


def regression(battles, x):
    """Dense, with the strengths summing to zero. Gives the design and the parameters."""
    sides = np.eye(5)[battles.a] - np.eye(5)[battles.b]
    design, y, w = np.hstack([sides[:, :4] - sides[:, [4]], x]), battles.outcome, battles.weight
    found = minimize(
        lambda p: w @ (np.logaddexp(0, design @ p) - y * (design @ p)),
        np.zeros(design.shape[1]),
        jac=lambda p: design.T @ (w * (expit(design @ p) - y)),
        tol=1e-9,
    )
    return design, found.x


@pytest.mark.parametrize("block", [700, 10_000])
def test_ratings_and_coefficients_are_those_of_a_logistic_regression(simulate, block, monkeypatch):
    monkeypatch.setattr("arena.fitting.style_rows.BLOCK_ROWS", block)
    battles, x = wordy(simulate, 3000)
    row = np.arange(3000)
    battles = replace(
        battles, outcome=np.where(row % 9, battles.outcome, 0.5), weight=1.0 + row % 3
    )
    board, (_, truth) = controlled(battles, x), regression(battles, x)
    ratings = 1000 + POINTS * np.append(truth[:4], -truth[:4].sum())
    assert [board[f"m{i}"].rating for i in range(5)] == pytest.approx(ratings, abs=0.01)
    assert [control.value for control in board.controls] == pytest.approx(truth[4:], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "slack"), [("sandwich", 0.02), ("bootstrap", 0.15)])
def test_intervals_are_the_textbook_cluster_robust_ones(simulate, method, slack):
    battles, x = wordy(simulate, 4000, prompts=100, effect=150)
    board = controlled(battles, x, IntervalOptions(method, rounds=500))
    design, truth = regression(battles, x)
    chance, score = expit(design @ truth), np.zeros((100, 6))
    prompt = battles.columns["question"].astype(int)
    np.add.at(score, prompt, design * (battles.outcome - chance)[:, None])
    bread = np.linalg.inv(design.T * (chance * (1 - chance)) @ design)
    width = 2 * t.ppf(0.975, 99) * np.sqrt(np.diag(bread @ score.T @ score @ bread) * 100 / 99)
    found = [(board[f"m{i}"].ci_upper - board[f"m{i}"].ci_lower) / POINTS for i in range(4)]
    found += [control.ci_upper - control.ci_lower for control in board.controls]
    assert found == pytest.approx(width, rel=slack)


@pytest.mark.parametrize(("block", "kept"), [(7, 0), (64, 10_000), (10_000, 0)])
@pytest.mark.parametrize("prompts", [2, 40, 900])
def test_sums_in_blocks_are_those_of_the_dense_design(simulate, block, kept, prompts, monkeypatch):
    monkeypatch.setattr("arena.fitting.style_rows.BLOCK_ROWS", block)
    monkeypatch.setattr("arena.fitting.style_rows.KEPT_ROWS", kept)
    (battles, x), rng = wordy(simulate, 500), np.random.default_rng(1)
    battles = replace(battles, weight=rng.choice([0.5, 1, 3], 500))
    cluster = rng.integers(-prompts // 4, prompts, 500).clip(-1)
    rows = Rows.of(battles, x, cluster, np.ones(10, dtype=bool))
    design = np.hstack([np.eye(5)[battles.a] - np.eye(5)[battles.b], x])
    assert rows.gram(lambda b: b.weight) == pytest.approx(design.T * battles.weight @ design)
    score = design * (battles.weight * (battles.outcome - 0.5))[:, None]
    sums = [score[cluster == c].sum(axis=0) for c in np.unique(cluster[cluster >= 0])]
    found = rows.by_cluster(lambda b: b.weight * (b.outcome - 0.5), rows.design)
    assert np.vstack([part.toarray() for part in found]) == pytest.approx(np.array(sums))
    step = rng.normal(size=7)
    assert rows.reach(step, enough=0) == pytest.approx(abs(design @ step).max())
    assert rows.reach(step, enough=np.inf) >= abs(design @ step).max()


@pytest.mark.parametrize("method", ["sandwich", "bootstrap"])
def test_small_blocks_fetched_anew_give_the_intervals_of_one_block(simulate, method, monkeypatch):
    battles, x = wordy(simulate, 600, prompts=40)
    battles.columns.loc[::3, "question"] = ""

    def figures():
        board = controlled(battles, x, IntervalOptions(method, rounds=20))
        return np.array([(m.ci_lower, m.ci_upper) for m in (*board.models, *board.controls)])

    whole = figures()
    monkeypatch.setattr("arena.fitting.style_rows.BLOCK_ROWS", 37)
    monkeypatch.setattr("arena.fitting.style_rows.KEPT_ROWS", 0)
    assert figures() == pytest.approx(whole, abs=1e-8)


@pytest.mark.slow
def test_controlled_intervals_cover_the_truth(simulate):
    huge, x = wordy(simulate, 400_000, 999, prompts=400_000, effect=150)
    truth = controlled(replace(huge, roles={}), x, IntervalOptions("none"))
    ratings, coefficients = [], []
    for seed in range(150):
        board = controlled(*wordy(simulate, 2000, seed, prompts=50, effect=150))
        ratings += [m.ci_lower <= truth[m.name].rating <= m.ci_upper for m in board.models]
        both = zip(board.controls, truth.controls, strict=True)
        coefficients += [own.ci_lower <= true.value <= own.ci_upper for own, true in both]
    print(f"controlled: ratings {np.mean(ratings):.1%}, coefficients {np.mean(coefficients):.1%}")
    assert 0.93 <= np.mean(ratings) <= 0.97
    assert 0.93 <= np.mean(coefficients) <= 0.97


def test_a_rank_bought_with_length_is_lost(simulate):
    model = controlled(*wordy(simulate, 8000))["m4"]
    assert (model.uncontrolled_rank, model.rank) == (2, 5)
    assert model.ci_lower < 900 < model.ci_upper < model.uncontrolled_rating


@pytest.mark.parametrize("method", ["sandwich", "bootstrap"])
@pytest.mark.parametrize("prompts", [0, 40])
def test_order_and_sides_change_nothing_under_control(simulate, method, prompts):
    battles, x = wordy(simulate, 600, prompts=prompts)
    options = IntervalOptions(method, rounds=20)
    a, b, outcome = battles.b[::-1], battles.a[::-1], 1 - battles.outcome[::-1]
    columns = battles.columns[::-1].reset_index(drop=True)
    turned = replace(battles, a=a, b=b, outcome=outcome, columns=columns)
    assert controlled(turned, -x[::-1], options) == controlled(battles, x, options)


@pytest.mark.parametrize("method", ["sandwich", "bootstrap"])
def test_provisional_and_disconnected_models_move_nothing_under_control(simulate, record, method):
    battles, x = wordy(simulate, 500, prompts=40)
    others = record(("a", "m0", 3), ("m1", "z", 2), ("p", "q", 2), ("q", "p", 1))
    options = IntervalOptions(method, rounds=20)
    board = controlled(concat([battles, others]), np.vstack([x, np.zeros((4, 2))]), options)
    alone = controlled(battles, x, options)
    assert [board[m.name].rating for m in alone.models] == pytest.approx(
        [m.rating for m in alone.models]
    )
    assert (board["a"].status, board["a"].ci_upper) == ("provisional", None)
    assert board["a"].rating - board["m0"].rating == pytest.approx(POINTS * log(3.5 / 0.5))
    assert (board["p"].status, board["p"].rating) == (
        "disconnected",
        pytest.approx(1000 + POINTS * log(2) / 2),
    )


def test_an_anchor_shifts_controlled_ratings(simulate):
    battles, x = wordy(simulate, 500)
    free, held = controlled(battles, x), controlled(battles, x, anchors={"m2": Anchor(1500)})
    assert held["m0"].rating - 1500 == pytest.approx(free["m0"].rating - free["m2"].rating)


@pytest.mark.parametrize(
    ("covariate", "cause"),
    [
        (lambda b: 0.0 * b.a, "equals length_b in every"),
        (lambda b: (b.a - b.b) / 10, "follows from which models met"),
        (lambda b: b.outcome - 0.5, "decide the battles outright"),
        (lambda b: (b.outcome - 0.5) * (np.arange(len(b)) < 3), "decide"),
    ],
)
def test_a_control_with_no_finite_coefficient_says_why(simulate, covariate, cause):
    battles = simulate(RATINGS, 300)
    with pytest.raises(RankingError, match=cause):
        controlled(battles, covariate(battles)[:, None])


def test_a_clean_sweep_cannot_be_controlled():
    with pytest.raises(RankingError, match="provisional"):
        controlled(from_names(["a"], ["b"], [1]), np.array([[0.2]]))


def test_two_zeros_are_equal_and_twice_as_much_is_a_third():
    assert contrast(np.array([0, 2, 0]), np.array([0, 1, 5])) == pytest.approx([0, 1 / 3, -1])


def test_a_control_finds_its_columns_in_any_spelling():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"model_a": "x", "model_b": "y", "winner": rng.choice(["x", "y"], 200)})
    frame[["Length A", "Length B"]] = rng.integers(1, 99, (200, 2))
    spelled, exact = (
        rlboard.rank(frame, control=pair) for pair in ("length_a:length-b", "Length A:Length B")
    )
    assert spelled.controls[0].value == exact.controls[0].value
