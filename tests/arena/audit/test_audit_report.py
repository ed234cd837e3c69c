import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.audit.report import audit
from arena.fitting.intervals import IntervalOptions
from arena.ranking.fit import rank_battles
from db.readers.files import read_paths
from rl_core.samples.paired import holm
from tests.arena.audit.faults import arena
from tests.arena.named import from_names


def log(rows, *extra):
    """Rows of a, b, outcome for a, count, and then the `extra` columns."""
    frame = pd.DataFrame(rows, columns=["a", "b", "outcome", "count", *extra])
    roles = {role: role for role in ("prompt", "judge") if role in extra}
    return from_names(frame.a, frame.b, frame.outcome, frame["count"], frame[list(extra)], roles)


def test_the_rate_is_over_decided_battles_and_respects_weights():
    found = audit(
        log([("x", "y", 1, 50), ("y", "x", 1, 31), ("y", "x", 0, 19), ("x", "y", 0.5, 9)])
    )
    assert found.first_position_win_rate == 0.81
    # Wilson's interval for 81 of 100.
    interval = found.first_position_ci_lower, found.first_position_ci_upper
    assert interval == pytest.approx((0.7222, 0.8749), abs=0.002)


@pytest.mark.parametrize("names", [("a", "b", "c"), ("a", "B", "c")])
def test_sides_sorted_by_name_have_no_positions(names):
    x, y, z = names
    found = audit(log([(x, y, 1, 90), (x, y, 0, 10), (y, z, 1, 90), (x, z, 0, 5)]))
    assert found.first_position_win_rate is None
    assert "sorted by name" in found["position"].sentence


def test_winner_and_loser_have_no_positions():
    found = audit(log([("x", "y", 1, 30, "y"), ("y", "x", 1, 20, "x")], "Loser"))
    assert found.first_position_win_rate is None
    assert "winner and loser" in found["position"].sentence


def test_a_judge_that_always_picks_the_first_is_biased():
    assert audit(log([("x", "y", 1, 15), ("y", "x", 1, 15)]))["position"].status == "concern"


def test_a_baseline_that_always_goes_first_leaves_position_unknown():
    found = audit(log([("z", m, o, n) for m in "xy" for o, n in ((1, 90), (0, 10))]))
    assert (found.first_position_win_rate, found["position"].status) == (0.9, "unchecked")


def test_a_thousand_fair_voters_raise_no_concern(simulate):
    battles = simulate([1100, 1000, 950, 900], 20_000)
    voters = pd.DataFrame({"judge": (np.arange(20_000) % 1000).astype(str)})
    found = audit(replace(battles, columns=voters, roles={"judge": "judge"}))
    assert len(found.judges) == 1000
    assert (found["position"].status, found["influence"].status) == ("fine", "fine")


def test_two_verdicts_give_both_consistency_and_position():
    rows = [("x", "y", 1, 30, "model_1", "model_1"), ("x", "y", 0.5, 70, "model_1", "model_2")]
    found = audit(log(rows, "g1_winner", "g2_winner"))
    assert found["consistency"].figures[0].value == 0.3
    assert found.first_position_win_rate == (30 + 2 * 70) / 200
    assert (found["consistency"].status, found["position"].status) == ("concern", "concern")


@pytest.mark.parametrize(("steady", "status"), [(50, "concern"), (90, "fine")])
def test_is_consistent_is_counted(steady, status):
    rows = [("x", "y", 1, steady, "True"), ("x", "y", 0.5, 100 - steady, "false")]
    check = audit(log(rows, "is_consistent"))["consistency"]
    assert (check.figures[0].value, check.status) == (steady / 100, status)


def test_only_one_judge_on_one_turn_of_one_prompt_counts_as_a_swap():
    rows = [("x", "y", 1, 1, str(p), "j", "1") for p in range(20)]
    rows += [("y", "x", p < 5, 1, str(p), "j", "1") for p in range(20)]
    rows += [("y", "x", 1, 1, str(p), *other) for p in range(20) for other in ("k1", "j2")]
    figure = audit(log(rows, "prompt", "judge", "turn"))["consistency"].figures[0]
    assert (figure.value, figure.count) == (0.75, 20)


def test_agreement_is_about_the_winner_and_not_the_side():
    rows = [("x", "y", 1, 1, str(p), "j") for p in range(20)]
    rows += [("y", "x", p < 4, 1, str(p), "k") for p in range(20)]
    assert audit(log(rows, "prompt", "judge"))["agreement"].figures[0].value == 0.8


def test_a_judge_is_matched_to_its_model_despite_provider_and_date():
    battles = arena(0, vanity=250)
    columns = battles.columns.replace({"judge": {"m0": "lab/M-0-2024-05-13"}})
    check = audit(replace(battles, columns=columns))["self_preference"]
    assert check.sentence.startswith("lab/M-0-2024-05-13 (+")


def test_checks_say_which_column_they_need(record):
    found = audit(record(("x", "y", 3), ("y", "x", 1)))
    needs = {check.key: check.needs for check in found.checks if check.needs}
    judged = dict.fromkeys(["agreement", "self_preference", "influence"], "judge")
    assert needs == {"consistency": "prompt", **judged}


def test_dropping_ties_can_change_the_leader(record):
    # Against z, x scores 59% and y 70%; without ties, 95% and 70%.
    rows = [("x", "z", 190), ("z", "x", 10), ("y", "z", 700), ("z", "y", 300)]
    check = audit(record(*rows, ("x", "z", 800, 0.5)))["ties"]
    assert check.status == "concern"
    assert "x would lead in place of y" in check.sentence
    assert audit(record(*rows, ("x", "z", 8, 0.5)))["ties"].status == "fine"


@pytest.mark.parametrize("names", ["rps", "abcd"])
def test_a_circle_of_clear_wins_is_reported(record, names):
    ring = list(zip(names, names[1:] + names[0], strict=True))
    found = audit(record(*((a, b, 80) for a, b in ring), *((b, a, 20) for a, b in ring)))
    (cycle,) = found.cycles
    assert set(zip(cycle, cycle[1:] + cycle[:1], strict=True)) == set(ring)
    assert not audit(record(*((a, b, 11) for a, b in ring), *((b, a, 9) for a, b in ring))).cycles


@pytest.mark.parametrize(
    ("wins", "losses", "status"),
    [(3, 1, "concern"), (5, 5, "concern"), (520, 480, "concern"), (900_000, 700_000, "fine")],
)
def test_two_models_swap_when_the_lead_and_one_more_are_removed(record, wins, losses, status):
    found = audit(record(("x", "y", wins), ("y", "x", losses)))
    assert (found.votes_to_swap_top, found["fragility"].status) == (wins - losses + 1, status)


@pytest.mark.parametrize("seed", range(4))
def test_removing_the_listed_votes_swaps_the_top_two(simulate, seed):
    battles = simulate([1100, 1050, 1000, 950, 900], 600, seed)
    found, keep = audit(battles), np.ones(600, dtype=bool)
    winner = np.where(battles.outcome == 1, battles.a, battles.b)
    loser = battles.a + battles.b - winner
    results = np.array([f"m{w} beat m{x}" for w, x in zip(winner, loser, strict=True)])
    for figure in found["fragility"].figures:
        keep[np.flatnonzero(results == figure.name)[: int(figure.value)]] = False
    plain = IntervalOptions("none")
    first, second, *_ = rank_battles(battles, plain).models
    after = rank_battles(battles.select(keep), plain)
    assert (~keep).sum() == found.votes_to_swap_top
    assert after[second.name].rating > after[first.name].rating


def test_the_order_of_rows_does_not_matter():
    battles = arena(1, first=120, rigged=100)
    order = np.random.default_rng(0).permutation(len(battles))
    arrays = {name: getattr(battles, name)[order] for name in ("a", "b", "outcome", "weight")}
    shuffled = replace(battles, columns=battles.columns.iloc[order], **arrays)
    assert audit(shuffled) == audit(battles)


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert holm(np.array([0.04, 0.01, 0.03, 0.016])).tolist() == [False, True, False, True]


ROW = st.tuples(
    st.sampled_from("wxyz"),
    st.sampled_from("wxyz"),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0.25, 1, 1, 30, 10**6]),
    st.sampled_from([*"0123456789", ""]),
    st.sampled_from(["x", "y", "j", ""]),
).filter(lambda row: row[0] != row[1])


@pytest.mark.slow
@given(st.lists(ROW, min_size=1, max_size=30))
@pytest.mark.filterwarnings("error")
def test_any_log_gets_eight_verdicts_and_finite_figures(rows):
    document = json.loads(json.dumps(asdict(audit(log(rows, "prompt", "judge"))), allow_nan=False))
    assert len(document["checks"]) == 8


def test_the_real_logs_meet_their_expected_audits(shared):
    folder = shared / "data" / "arena"
    checked = 0
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        if expected.keys() & {"votes_to_swap_top_at_most", "first_position_win_rate"}:
            found = audit(read_paths([folder / name], "battles", None).datasets[0].read().battles)
            assert 0 < found.votes_to_swap_top <= expected.get("votes_to_swap_top_at_most", 1e9)
            rates = {judge.name: judge.first_position_win_rate for judge in found.judges}
            for judge, rate in expected.get("first_position_win_rate", {}).items():
                assert rates[judge] == pytest.approx(rate, abs=1e-4)
            checked += 1
    assert checked >= 3


def test_eight_steady_verdicts_in_twelve_are_too_few_to_tell():
    rows = [("x", "y", 1, 8, "True"), ("x", "y", 0.5, 4, "false")]
    check = audit(log(rows, "is_consistent"))["consistency"]
    assert (check.status, "too few to tell" in check.sentence) == ("unchecked", True)
