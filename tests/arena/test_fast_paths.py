"""Each shortcut, against the plain way of getting the same numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from arena.battles import log
from arena.battles import pairs as connectivity
from arena.battles.pairs import count_pairs, count_records
from arena.fitting import bradley_terry, clusters
from arena.fitting.bradley_terry import fit, gap_variance, inverse_information, refit_many
from arena.fitting.clusters import gram, sandwich
from arena.fitting.intervals import LAST_STEP, bootstrap, normal_draws
from arena.ranking import standings
from rl_core.progress import listening, stepping
from tests.arena.named import from_names


def random_battles(size, count, weights=(1.0,), seed=0):
    rng = np.random.default_rng(seed)
    a = rng.integers(size, size=count)
    b = (a + rng.integers(1, size, size=count)) % size
    names = np.array([f"m{i:03}" for i in range(size)])
    outcome, weight = rng.choice([0, 0.5, 1], count), rng.choice(weights, count)
    return from_names(names[a], names[b], outcome, weight)


def zermelo(battles, weight):
    """Strengths less the first, by the fixed point of 1929 on a matrix of wins."""
    wins = np.zeros((len(battles.models),) * 2)
    np.add.at(wins, (battles.a, battles.b), weight * battles.outcome)
    np.add.at(wins, (battles.b, battles.a), weight * (1 - battles.outcome))
    odds = np.ones(len(wins))
    for _ in range(3000):
        odds = wins.sum(axis=1) / ((wins + wins.T) / (odds + odds[:, None])).sum(axis=1)
    return np.log(odds / odds[0])


def fitted(battles):
    pairs, fixed = count_pairs(battles), np.arange(len(battles.models)) == 0
    strength = fit(pairs, np.zeros(pairs.size), fixed)
    return pairs, strength, fixed, inverse_information(pairs, strength, fixed)


@pytest.mark.parametrize(("size", "count"), [(5, 300), (200, 60)])
@pytest.mark.parametrize("weights", [(1.0,), (1.0, 3.0), (0.1, 0.7)])
def test_pairs_and_records_are_those_counted_row_by_row(size, count, weights):
    battles, wins, records = random_battles(size, count, weights), Counter(), Counter()
    for a, b, won, weight in zip(
        battles.a, battles.b, battles.outcome, battles.weight, strict=True
    ):
        for model, other, score in ((a, b, won), (b, a, 1 - won)):
            wins[model, other] += weight * score
            records[model, {1: 0, 0: 1, 0.5: 2}[score]] += weight
    pairs, met = count_pairs(battles), sorted(pair for pair in wins if pair[0] < pair[1])
    assert list(zip(pairs.low, pairs.high, strict=True)) == met
    assert pairs.wins == pytest.approx([wins[pair] for pair in met])
    assert pairs.losses == pytest.approx([wins[pair[::-1]] for pair in met])
    found = count_records(battles)
    assert found.ravel() == pytest.approx([records[at] for at in np.ndindex(found.shape)])


def test_newton_on_pair_counts_finds_zermelos_strengths():
    battles = random_battles(8, 200, (0.3, 2.0))
    assert fitted(battles)[1] == pytest.approx(zermelo(battles, battles.weight), abs=1e-8)


@pytest.mark.parametrize(("count", "prompts"), [(60, 20), (4000, 400)])
def test_each_bootstrap_round_is_a_plain_fit_with_its_prompts_weights(count, prompts):
    battles, prompt = random_battles(6, count), np.arange(count) % prompts
    pairs, *fit_ = fitted(battles)
    rounds = bootstrap(
        pairs, clusters.count_units(battles, prompt), *fit_, 5, np.random.default_rng(1)
    )
    weights = np.random.default_rng(1).standard_gamma(np.ones((5, prompts))).clip(1e-4)
    assert rounds == pytest.approx(
        np.array([zermelo(battles, w[prompt]) for w in weights]), abs=1e-4
    )


def test_a_round_that_all_but_drops_a_model_still_refits_it(record):
    battles = record(("a", "b", 50), ("b", "a", 50), ("b", "c", 1), ("c", "b", 1))
    pairs, *fit_ = fitted(battles)
    wins, losses = np.array([[50, 1e-6]]), np.array([[50, 3e-6]])
    assert refit_many(pairs, wins, losses, *fit_, LAST_STEP)[0] == pytest.approx(
        [0, 0, np.log(3)], abs=1e-4
    )


@pytest.mark.parametrize("weights", [(1.0,), (0.1, 1.0, 2.0)])
def test_the_sandwich_in_blocks_is_the_sum_over_units(weights, monkeypatch):
    monkeypatch.setattr(clusters, "UNITS_PER_BLOCK", 7)
    battles = random_battles(6, 300, weights)
    cluster = np.random.default_rng(2).integers(-30, 150, 300).clip(-1)
    pairs, strength, _, bread = fitted(battles)
    design = np.eye(6)[battles.a] - np.eye(6)[battles.b]
    score = design * (battles.outcome - 1 / (1 + np.exp(-design @ strength)))[:, None]
    weighted, alone = score * battles.weight[:, None], cluster < 0
    sums = np.array([weighted[cluster == c].sum(axis=0) for c in range(150)])
    meat = sums.T @ sums + weighted[alone].T @ score[alone]
    found = sandwich(pairs, clusters.count_units(battles, cluster), strength, bread)
    assert found == pytest.approx(bread @ meat @ bread)


@pytest.mark.parametrize("unevenness", [0, 0.1, 2])
def test_the_margin_for_being_clearly_better_is_a_quantile_of_the_largest_gap(unevenness):
    covariance = np.diag(np.random.default_rng(0).lognormal(0, unevenness, 20)) + 0.3
    error = np.sqrt(gap_variance(covariance))
    draws = normal_draws(covariance, standings.DRAWS, np.random.default_rng(0))
    largest = (abs(draws[:, None] - draws[..., None]) / (error + np.eye(20))).max(axis=(1, 2))
    for share, better in ((1.0001, True), (0.9999, False)):
        strength = np.eye(20)[0] * share * np.quantile(largest, 0.95) * error[0, 1]
        assert standings.clearly_better(strength, covariance)[0, 1] == better


@pytest.mark.parametrize("filled", [0.01, 0.9])
def test_a_gram_matrix_is_the_same_sparse_or_dense(filled):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(50, 100)) * (rng.random((50, 100)) < filled)
    assert np.allclose(gram(csr_array(dense)), dense.T @ dense)


@pytest.mark.parametrize("seed", range(20))
def test_chains_by_products_are_those_that_scipy_finds(seed, monkeypatch):
    pairs = count_pairs(random_battles(25, 12 + 3 * seed, seed=seed))
    quick = connectivity.connect(pairs, np.zeros(pairs.size, dtype=bool))
    monkeypatch.setattr(connectivity, "FEW_MODELS", 0)
    plain = connectivity.connect(pairs, np.zeros(pairs.size, dtype=bool))
    for name in ("island", "core", "main", "beats"):
        assert np.array_equal(getattr(quick, name), getattr(plain, name))
    assert np.array_equal(pd.factorize(quick.circle)[0], pd.factorize(plain.circle)[0])


@pytest.mark.parametrize("odd", ["7", "007", " 7", "", None, "+7", "0x7", "9" * 30, "٧", "q"])
@pytest.mark.parametrize("kind", ["str", pd.ArrowDtype(pa.string())])
def test_labels_are_the_trimmed_cells_even_of_ids_read_as_numbers(odd, kind, monkeypatch):
    monkeypatch.setattr(log, "MANY_ROWS", 1)
    cells = ["10", "7", "0", "9"] * 30 + [odd]
    trimmed = [(cell or "").strip() for cell in cells]
    found, values = log.CodedColumn.of(pd.Series(cells, dtype=kind)), sorted(set(trimmed) - {""})
    assert found.values.tolist() == values
    assert found.codes.tolist() == [values.index(cell) if cell else -1 for cell in trimmed]


def test_labels_follow_a_selection_and_not_a_replacement():
    frame = pd.DataFrame({"q": ["c", "", "a", "b"]})
    battles = replace(random_battles(2, 4), columns=frame)
    assert battles.labels("q").codes.tolist() == [2, -1, 0, 1]
    part = battles.select(np.array([True, True, False, True])).labels("q")
    assert (part.codes.tolist(), part.values.tolist()) == ([1, -1, 0], ["b", "c"])
    assert replace(battles, columns=frame.assign(q="z")).labels("q").values.tolist() == ["z"]


def test_a_listener_hears_nested_steps_and_their_end():
    heard = []
    with listening(heard.append):
        done = [(i, j) for i in stepping("files", "ab") for j in stepping("pieces", i * 2)]
    assert len(done) == 4
    assert ("files 50%", "pieces 50%") in heard
    assert heard[-1] == ()


@pytest.mark.parametrize("weights", [(1.0,), (1.0, 1.0, 1.0, 1e6)])
def test_many_models_get_the_strengths_that_a_direct_solve_gives(weights, monkeypatch):
    battles = random_battles(120, 20_000, weights)
    iterated = fitted(battles)[1]
    monkeypatch.setattr(bradley_terry, "MANY_UNKNOWNS", 1000)
    assert iterated == pytest.approx(fitted(battles)[1], abs=1e-9)


def test_conjugate_gradients_solve_a_full_arena_and_hand_a_chain_to_the_direct_solve():
    wanted = np.random.default_rng(0).normal(size=120)
    full = np.diag(np.arange(121.0, 241)) - 1
    chain = 2 * np.eye(120) - np.eye(120, k=1) - np.eye(120, k=-1)
    assert bradley_terry.conjugate_gradients(full, full @ wanted) == pytest.approx(
        wanted, abs=1e-10
    )
    assert bradley_terry.conjugate_gradients(chain, chain @ wanted) is None
    assert bradley_terry.solve(chain[None], (chain @ wanted)[None])[0] == pytest.approx(
        wanted, abs=1e-9
    )
    with pytest.raises(np.linalg.LinAlgError):
        bradley_terry.solve(np.zeros((1, 120, 120)), wanted[None])
