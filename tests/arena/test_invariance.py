from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from arena.fitting.intervals import IntervalOptions
from arena.ranking.fit import rank_battles
from tests.arena.named import from_names

NAMES = "abcde"
ROW = st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.sampled_from([1, 0, 0.5]))
ROWS = st.lists(ROW.filter(lambda row: row[0] != row[1]), min_size=1, max_size=25)


def ranked(rows, method="bootstrap"):
    battles = from_names(*zip(*rows, strict=True))
    return rank_battles(battles, IntervalOptions(method, rounds=20))


@pytest.mark.slow
@given(ROWS, st.randoms())
def test_order_changes_nothing(rows, random):
    assert ranked(random.sample(rows, len(rows))) == ranked(rows)


@pytest.mark.slow
@given(ROWS, st.randoms())
def test_swapping_sides_changes_nothing(rows, random):
    swapped = [(b, a, 1 - won) if random.random() < 0.5 else (a, b, won) for a, b, won in rows]
    assert ranked(swapped) == ranked(rows)


@pytest.mark.slow
@given(ROWS, st.permutations(NAMES))
def test_renaming_changes_only_the_names(rows, letters):
    board, new = ranked(rows, "sandwich"), dict(zip(NAMES, letters, strict=True))
    # Between two equal sets of models, only the names can say which is the ranked one.
    assume(2 * sum(model.status == "ok" for model in board.models) > len(board.models))
    renamed = ranked([(new[a], new[b], won) for a, b, won in rows], "sandwich")
    for model in board.models:
        twin = renamed[new[model.name]]
        assert (twin.status, twin.rank, twin.wins) == (model.status, model.rank, model.wins)
        figures = (model.rating, model.ci_lower, model.ci_upper)
        assert (twin.rating, twin.ci_lower, twin.ci_upper) == pytest.approx(figures)


@pytest.mark.slow
@given(ROWS)
def test_duplicating_every_battle_keeps_exact_ratings_and_narrows_intervals(rows):
    once, twice = ranked(rows, "sandwich"), ranked(rows * 2, "sandwich")
    assert twice.battles == 2 * len(rows)
    for model in once.models:
        twin = twice[model.name]
        assert twin.status == model.status
        if model.status == "ok":
            assert twin.rating == pytest.approx(model.rating)
            assert twin.ci_upper - twin.ci_lower < model.ci_upper - model.ci_lower


def test_repeating_a_prompts_battles_buys_no_certainty(simulate):
    battles = simulate([1100, 1000, 900], 2000, prompts=60, effect=100)
    once = rank_battles(battles, IntervalOptions("sandwich"))["m0"]
    twice = rank_battles(replace(battles, weight=2 * battles.weight), IntervalOptions("sandwich"))
    width = twice["m0"].ci_upper - twice["m0"].ci_lower
    assert width == pytest.approx(once.ci_upper - once.ci_lower, rel=0.01)
