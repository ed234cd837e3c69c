import pytest

from arena.audit.report import audit
from tests.arena.audit.faults import FAULTS, arena, concerns


def flagged(check):
    return [figure.name for figure in check.figures if figure.flagged]


@pytest.mark.slow
def test_fair_arenas_with_prompt_effects_seldom_raise_a_concern():
    assert max(concerns(range(20)).values()) <= 0.15


@pytest.mark.slow
@pytest.mark.parametrize("key", FAULTS)
def test_a_planted_fault_is_found(key):
    assert concerns(range(5), **FAULTS[key])[key] >= 0.8


@pytest.mark.parametrize(
    ("key", "culprit"),
    [
        ("position", "j2"),
        ("agreement", "j3"),
        ("self_preference", "m0"),
        ("influence", "j4 lifts m4"),
        ("misfit", "m4 against m1"),
    ],
)
def test_the_culprit_is_named(key, culprit):
    names = flagged(audit(arena(0, **FAULTS[key]))[key])
    assert next(name for name in names if not name.startswith("All ")) == culprit


@pytest.mark.slow
def test_putting_the_stronger_model_first_is_not_position_bias():
    assert audit(arena(0, stronger=0.85)).first_position_win_rate > 0.6
    assert concerns(range(12), stronger=0.85)["position"] < 0.2


def test_bias_is_still_found_where_the_stronger_model_goes_first():
    assert "j2" in flagged(audit(arena(0, stronger=0.85, first=300))["position"])


@pytest.mark.slow
def test_a_strong_model_that_judges_sharply_is_not_vain():
    assert concerns(range(12), sharp=2)["self_preference"] < 0.2
