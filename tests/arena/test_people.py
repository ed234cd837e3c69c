import numpy as np
import pandas as pd
import pytest

import rlboard
from arena.fitting.intervals import IntervalOptions
from arena.people.correction import Correction
from arena.people.matchups import Matchups, share
from arena.people.panel import disagreement
from arena.people.validation import validate
from arena.ranking.fit import rank_battles
from tests.arena.judged_votes import POINTS, as_battles, judged_votes
from tests.arena.named import from_names

approx = pytest.approx
TWO, FOUR = {"old": 1025, "new": 975}, {"w": 1090, "x": 1030, "y": 970, "z": 910}


def validated(votes, order=TWO):
    return validate(Matchups.of(as_battles(votes), list(order), ["person*"]))[0]


def test_agreement_and_kappa_are_those_of_the_textbook_table():
    # Cohen's example: 20 and 15 agreed, 5 and 10 not, which is 70% and a kappa of 0.4.
    verdicts = [("a", "a")] * 20 + [("a", "b")] * 5 + [("b", "a")] * 10 + [("b", "b")] * 15
    rows = [
        (n, 0, judge, "old", "new", f"model_{side}")
        for n, sides in enumerate(verdicts)
        for judge, side in zip(("llm", "person1"), sides, strict=True)
    ]
    names = ["question_id", "turn", "judge", "model_a", "model_b", "winner"]
    found = validated(pd.DataFrame(rows, columns=names))
    assert (found.agreement, found.kappa, found.differing) == (0.7, approx(0.4), 15)
    assert found.confusion == ((20, 0, 5), (0, 0, 0), (10, 0, 15))
    assert found.agreement_interval == approx((0.56, 0.81), abs=0.01)  # Wilson's.
    assert found.kappa_interval == approx((0.15, 0.65), abs=0.02)  # Its standard error is 0.127.
    assert found.people_agreement is None


def test_a_person_is_never_compared_with_themselves():
    votes = judged_votes(0)
    twice = pd.concat([votes, votes[votes.judge != "llm_judge"]])
    assert validated(twice).people_agreement == validated(votes).people_agreement < 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ratings", "bias", "checked", "per_prompt"),
    [(TWO, {"new": 170}, 150, 1), (FOUR, {"z": 200, "x": -80}, 240, 2)],
)
def test_corrected_intervals_cover_the_peoples_truth(ratings, bias, checked, per_prompt):
    truth, covered, rates, judged = np.array(list(ratings.values())) - 1000, [], [], []
    for seed in range(400):
        votes = judged_votes(seed, ratings, bias, 800, checked, per_prompt=per_prompt)
        found = Matchups.of(as_battles(votes), list(ratings), ["person*"])
        own, people = (
            share(found.votes(v)) for v in (found.by_judge("llm_judge"), found.by_people)
        )
        both = Correction(found, people, own)
        fitted = both.ratings()
        for fit, hits in ((fitted, covered), (Correction(found, own).ratings(), judged)):
            margin = fit.reach * np.sqrt(np.diag(fit.covariance))
            hits += list(abs(fit.strength - truth / POINTS) <= margin)
        won = both.win_rates(fitted.trust)
        upper, lower = np.divmod(won.keys, len(truth))
        chance = 1 / (1 + 10 ** ((truth[lower] - truth[upper]) / 400))
        rates += list((won.low <= chance) & (chance <= won.high))
    print(
        f"\n{len(truth)} models: ratings {np.mean(covered):.1%}, win rates {np.mean(rates):.1%}"
        f", judge alone {np.mean(judged):.1%}"
    )
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.93 <= np.mean(rates) <= 0.97
    assert np.mean(judged) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("noise", "least", "most"), [(0.3, 0.4, 0.75), (100, 0.97, 1.01)])
def test_a_good_judge_narrows_the_intervals_and_a_random_one_costs_nothing(noise, least, most):
    ratings = [validated(judged_votes(s, bias={}, noise=noise)).ratings[0] for s in range(20)]
    ratio = np.mean(
        [(r.corrected.high - r.corrected.low) / (r.people.high - r.people.low) for r in ratings]
    )
    print(f"\nnoise {noise}: width {ratio:.2f} of the people's alone")
    assert least < ratio < most


@pytest.mark.slow
def test_the_votes_asked_for_settle_the_pair_about_four_times_in_five():
    first = next(
        top
        for seed in range(50)
        if (top := validated(judged_votes(seed, battles=2000, checked=80)).top_pair).more_votes
        and abs(top.gap.value - 50) < 5
    )
    tops = [
        validated(judged_votes(s, battles=2000, checked=80 + first.more_votes)).top_pair
        for s in range(60)
    ]
    settled = np.mean([top.more_votes == 0 for top in tops])
    print(f"\n{first.more_votes} more votes settled {settled:.0%}")
    assert 0.65 <= settled <= 0.97


def test_the_headline_says_that_judges_disagree_with_nobody_marked():
    board = rlboard.rank(judged_votes(3), audit=True, rounds=50)
    assert board.headline.startswith(
        "The judges disagree about the leader: new is ahead according to llm_judge, and old "
        "according to the other 4 judges. With all votes pooled, new leads"
    )
    assert (board.audit["agreement"].status, board.audit.validation) == ("concern", ())


@pytest.mark.slow
def test_judges_who_are_alike_are_seldom_said_to_disagree():
    level = dict.fromkeys("xyz", 1000)
    runs = (as_battles(judged_votes(s, level, {}, 400, 200, noise=3)) for s in range(200))
    alarms = sum(
        disagreement(run, [m.name for m in rank_battles(run, IntervalOptions("none")).models])
        is not None
        for run in runs
    )
    print(f"\nfalse disagreements: {alarms} of 200")
    assert alarms <= 10


def test_a_pattern_that_fits_no_judge_is_an_error():
    with pytest.raises(ValueError, match=r"--people human\* fits no judge.*llm_judge, person1"):
        rlboard.rank(judged_votes(0), people="human*")


def test_without_prompts_only_the_leaders_are_compared():
    board = rlboard.rank(judged_votes(3).drop(columns="question_id"), people="person*", rounds=50)
    (found,) = board.audit.validation
    assert (found.agreement, found.ratings, found.same_leader) == (None, (), False)
    assert board.audit["people"].status == "unchecked"


@pytest.mark.slow
def test_a_blind_sheet_names_nobody_and_its_votes_go_to_the_answer_chosen(cli, tmp_path):
    log, path = tmp_path / "votes.csv", tmp_path / "sheet.csv"
    judged_votes(1, {"alder": 1015, "birch": 985}, {}, checked=40).to_csv(log, index=False)
    command = ("rank", log, "--people", "person*", "--rounds", 50, "--json")
    before = cli(*command, "--blind-sheet", path).json
    sheet = pd.read_csv(path, dtype=str)
    wanted = before["audit"]["validation"][0]["top_pair"]["more_votes"]
    assert len(sheet) == min(wanted, 960)
    assert not any(name in path.read_text() for name in ("alder", "birch", "llm"))
    assert sheet.prompt.astype(int).min() >= 40
    alder_is_left = sheet.left_answer.str.startswith("Answer 0")
    assert 0.3 < alder_is_left.mean() < 0.7
    assert "File exists" in cli(*command, "--blind-sheet", path).err
    assert "not filled in" in cli("rank", path).err

    sheet["winner"], sheet["rater"] = np.where(alder_is_left, "Left", "right"), "Ann"
    sheet.loc[0, "key"] = sheet.key[0][:-6]
    sheet[::-1].to_csv(path, index=False, sep=";")
    after = cli(*command, path).json
    wins = [{m["name"]: m["wins"] for m in board["models"]} for board in (before, after)]
    assert (wins[1]["alder"] - wins[0]["alder"], wins[1]["birch"]) == (
        len(sheet) - 1,
        wins[0]["birch"],
    )
    assert [row["reason"] for row in after["skipped_rows"]] == ["its key was changed"]
    assert [each["battles"] for each in after["audit"]["validation"]] == [40 + len(sheet) - 1]


@pytest.mark.slow
def test_rarely_seen_players_leave_the_others_useful_and_true_rank_ranges():
    inside, widths = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        strength = np.r_[3, np.sort(rng.normal(0.5, 0.7, 59))[::-1], rng.normal(-0.8, 0.7, 240)]
        often = np.r_[np.full(60, 25.0), np.ones(240)]
        a, b = rng.choice(300, (2, 2500), p=often / often.sum())
        a, b = a[a != b], b[a != b]
        won = rng.logistic(size=len(a)) < strength[a] - strength[b]
        board = rank_battles(from_names(map(str, a), map(str, b), won), IntervalOptions("sandwich"))
        seen = strength[[int(model.name) for model in board.models if model.rank]]
        for model in (board[str(n)] for n in range(60)):
            inside.append(
                model.rank_best <= (seen >= strength[int(model.name)]).sum() <= model.rank_worst
            )
        widths.append(board["0"].rank_worst)
        rare = min((m for m in board.models if m.rank), key=lambda m: m.wins + m.losses)
        assert rare.rank_worst - rare.rank_best > 200
        assert "seen too rarely" in " ".join(board.notes)
    print(f"\nleader's worst rank {np.median(widths)}; true rank inside {np.mean(inside):.1%}")
    assert np.median(widths) < 40
    assert np.mean(inside) >= 0.95
