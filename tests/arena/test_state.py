import re

import pytest

from rlboard import ArenaState, ModelStats, update_stats


def test_a_record_gives_its_total_rate_and_width():
    stats = ModelStats(1100.0, 5, 2, 1, 1050.0, 1170.0)
    assert (stats.total_battles, stats.win_rate, stats.ci_width) == (8, 5.5 / 8, 120)
    assert (ModelStats().win_rate, ModelStats().ci_width) == (0, None)
    assert ModelStats.from_dict({}).to_dict() == {"elo": 1000, "wins": 0, "losses": 0, "ties": 0}


@pytest.mark.parametrize(
    ("a", "b", "winner", "record"),
    [
        ("x", "y", "x", (1, 0, 0)),
        ("x", "y", "Y", (0, 1, 0)),
        ("x", "y", "model_a", (1, 0, 0)),
        ("x", "y", "MODEL_B", (0, 1, 0)),
        ("x", "y", "Tie", (0, 0, 1)),
        ("GPT", "gpt", "gpt", (0, 1, 0)),
        ("model_b", "model_a", "model_a", (0, 1, 0)),
        ("Tie", "y", "tie", (0, 0, 1)),
    ],
)
def test_a_battle_goes_into_both_records_and_moves_no_rating(a, b, winner, record):
    state = ArenaState()
    assert update_stats(state, a, b, winner) is state
    wins, losses, ties = record
    assert state.models == {a: ModelStats(1000, *record), b: ModelStats(1000, losses, wins, ties)}
    assert state.total_battles == 1
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", state.last_updated)


@pytest.mark.parametrize(
    "battle",
    [
        ("x", "y", "z"),
        ("x", "y", ""),
        ("x", "y", None),
        ("x", "x", "x"),
        ("", "y", "y"),
        ("GPT", "gpt", "Gpt"),
    ],
)
def test_an_unusable_battle_raises_and_changes_nothing(battle):
    state = ArenaState()
    with pytest.raises(ValueError, match=r"winner|two different models"):
        update_stats(state, *battle)
    assert state == ArenaState()


def test_reading_a_rating_adds_no_model():
    state = ArenaState()
    assert (state.get_elo("x"), state.models) == (1000, {})
    state.get_model_stats("x").elo = 1200
    assert state.get_elo("x") == 1200
