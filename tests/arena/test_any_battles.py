import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.fitting.intervals import IntervalOptions
from arena.fitting.scale import Anchor
from arena.ranking.fit import rank_battles
from tests.arena.named import from_names

MODELS = st.sampled_from("abcdefg")
ROWS = st.lists(
    st.tuples(MODELS, MODELS, st.sampled_from([1, 1, 0, 0.5]), st.sampled_from([1, 1, 0.2, 5000])),
    min_size=1,
    max_size=14,
).map(lambda rows: [row for row in rows if row[0] != row[1]] or [("a", "b", 1, 1)])
ANCHORS = st.dictionaries(
    MODELS, st.sampled_from([Anchor(700), Anchor(1300, 1250, 1330)]), max_size=2
)


@pytest.mark.slow
@settings(max_examples=200)
@given(
    ROWS, ANCHORS, st.sampled_from(["bootstrap", "sandwich"]), st.sampled_from(["mean", "genarena"])
)
def test_any_battles_give_a_finite_consistent_leaderboard(rows, anchors, method, centring):
    battles = from_names(*zip(*rows, strict=True))
    options = IntervalOptions(method, rounds=50)
    board = rank_battles(battles, options, centring=centring, anchors=anchors)
    json.dumps(asdict(board), allow_nan=False)
    ranked = [model for model in board.models if model.status != "disconnected"]
    assert [model.rank for model in ranked] == sorted(model.rank for model in ranked)
    for model in ranked:
        assert 1 <= model.rank_best <= model.rank <= model.rank_worst <= len(ranked)
        assert model.ci_lower is None or model.ci_lower <= model.rating
        assert model.ci_upper is None or model.rating <= model.ci_upper
        if model.name in anchors:
            assert model.rating == pytest.approx(anchors[model.name].rating)
