"""Simulated judgments, laid out as AlpacaEval, Arena-Hard and others write them."""

import json

import pandas as pd
import pytest

from db.errors import InputError
from db.readers.files import read_paths
from rlboard import rank


def tallies(board):
    return {model.name: (model.wins, model.losses, model.ties) for model in board.models}


@pytest.mark.parametrize(
    ("columns", "old_won", "new_won", "tie"),
    [
        (("generator_1", "generator_2", "preference"), 1.0, 2.0, 1.5),
        (("generator_1", "generator_2", "preference"), 1.02, 1.73, 1.5),
        (("generator_1", "generator_2", "preference"), 1, 2, 0),
        (("model_a", "model_b", "winner"), "model_a", "model_b", "tie (inconsistent)"),
        (("model_a", "model_b", "judgment"), "[[A]]", "[[B]]", "[[C]]"),
        (("model_a", "model_b", "choice"), "B<<A", "A<<B", "Both are bad"),
        (("model_a_name", "model_b_name", "chosen_model_name"), "old", "new", "tie"),
        (("White", "Black", "Result"), "1-0", "0-1", "1/2-1/2"),
    ],
)
def test_sides_and_verdicts_are_found(columns, old_won, new_won, tie):
    rows = [("old", "new", verdict) for verdict in (old_won, new_won, new_won, new_won, tie)]
    assert tallies(rank(pd.DataFrame(rows, columns=columns))) == {
        "new": (3, 1, 1),
        "old": (1, 3, 1),
    }


def test_a_preference_off_its_scale_is_skipped():
    log = pd.DataFrame({"generator_1": "old", "generator_2": "new", "preference": [2, -1, 3, None]})
    assert (rank(log).battles, rank(log).skipped) == (1, 3)


@pytest.mark.parametrize(
    "columns", [("winner_name", "loser_name"), ("chosen_model", "rejected_model")]
)
def test_the_winner_may_be_implied_by_its_column(columns):
    log = pd.DataFrame([("new", "old"), ("new", "old"), ("old", "new")], columns=columns)
    assert tallies(rank(log))["new"] == (2, 1, 0)


@pytest.mark.parametrize("named", [{}, {"baseline": "old"}])
def test_arena_hard_games_are_battles_with_the_baseline_first_and_then_second(tmp_path, named):
    games = [
        [{"score": "B>>A"}, {"score": "A>B"}],
        [{"score": "A>B"}, {"score": "A=B"}],
        [None, {"score": None}],
        "lost",
    ]
    lines = [
        {"uid": f"q{i}", "model": "new", "judge": "j", "games": g} for i, g in enumerate(games)
    ]
    (tmp_path / "new.jsonl").write_text("".join(json.dumps(x | named) + "\n" for x in lines))
    board = rank(tmp_path)
    assert tallies(board) == {"new": (4, 1, 1), named.get("baseline", "baseline"): (1, 4, 1)}
    assert board.skipped == 3


@pytest.mark.parametrize(
    "columns",
    [
        ("Agent_1", "Agent_2", "Agent_1_Wins", "Agent_2_Wins", "Draws"),
        ("model_a", "model_b", "wins_a", "wins_b", "ties"),
    ],
)
def test_tallies_are_numbers_of_battles_and_shares_are_skipped(tmp_path, columns):
    rows = [("x", "y", 7, 2, 1), ("y", "x", 0, 5, 0), ("x", "y", 0.6, 0.4, 0), ("x", "y", 0, 0, 0)]
    pd.DataFrame(rows, columns=columns).assign(count=10).to_csv(tmp_path / "t.csv", index=False)
    board = rank(tmp_path)
    assert (tallies(board), board.skipped) == ({"x": (12, 2, 1), "y": (2, 12, 1)}, 2)


@pytest.mark.parametrize(
    ("rows", "battles"),
    [("x,y,7,2\ny,x,2,7", 9), ("x,y,7,2\ny,x,3,7", 19), ("x,y,1,0\ny,x,0,1", 2)],
)
def test_the_same_tallies_listed_both_ways_round_count_once(tmp_path, rows, battles):
    (tmp_path / "t.csv").write_text(f"model_a,model_b,a_wins,b_wins\n{rows}\n")
    assert rank(tmp_path).battles == battles


def test_one_battle_that_two_logs_have_at_the_same_time_is_warned_of(tmp_path):
    for name, own in (("a", "y,x,1700000100"), ("b", "y,x,1700000200")):
        (tmp_path / f"{name}.csv").write_text(f"winner,loser,tstamp\nx,y,1700000000\n{own}\n")
    assert rank(tmp_path).conditions[0].startswith("1 row of a seems to be in b too")


NEW_AHEAD = {"new": (3, 1, 1), "old": (1, 3, 1)}


@pytest.mark.parametrize("columns", [("agent_wins", "opponent_wins"), ("wins", "losses")])
def test_an_agent_and_its_opponent_are_the_sides(columns):
    log = pd.DataFrame([("new", "old", 3, 1, 1)], columns=["agent", "opponent", *columns, "draws"])
    assert tallies(rank(log)) == NEW_AHEAD


def test_running_totals_count_once():
    games = range(1, 21)
    wins, losses = [n - n // 4 for n in games], [n // 4 for n in games]
    log = pd.DataFrame({"agent": "new", "opponent": "old", "wins": wins, "losses": losses})
    assert tallies(rank(log))["new"] == (15, 5, 0)


def test_numbered_players_are_the_sides_of_a_matchup_in_its_order():
    winners = ["agent1", "agent2", "agent2", "agent2", "draw"]
    assert tallies(rank(pd.DataFrame({"matchup": "old_vs_new", "winner": winners}))) == NEW_AHEAD


def test_each_model_may_have_a_column_that_marks_its_wins():
    log = pd.DataFrame(
        {"old_win": [1, 0, 0, 0, 0], "new_win": [0, 1, 1, 1, 0], "tie": [0, 0, 0, 0, 1]}
    )
    assert tallies(rank(log)) == NEW_AHEAD


def test_a_cross_table_of_letters_has_one_game_for_each_pair():
    rows = [("fern", "-", "W", "W"), ("moss", "L", "-", "D"), ("reed", "L", "D", "-")]
    board = rank(pd.DataFrame(rows, columns=["name", "fern", "moss", "reed"]))
    assert tallies(board) == {"fern": (2, 0, 0), "moss": (0, 1, 1), "reed": (0, 1, 1)}


def test_a_winners_number_is_a_side_if_that_model_often_did_not_play():
    rows = [(1, 2, 2), (2, 1, 1), (1, 3, 2), (3, 1, 1), (2, 3, 2), (3, 2, 1)] * 5
    board = rank(pd.DataFrame(rows, columns=["player1", "player2", "winner"]))
    assert tallies(board) == {"3": (20, 0, 0), "2": (10, 10, 0), "1": (0, 20, 0)}


def test_standings_are_refused_with_no_advice_to_read_them_as_battles():
    log = pd.DataFrame({"name": ["fern", "moss", "reed"], "type": ["new", "old", "old"]})
    with pytest.raises(InputError) as refusal:
        rank(log.assign(points=[5, 3, 1]))
    assert not refusal.value.flags


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("agent,opponent,result", ("dqn,random,win", "dqn,random,loss")),
        ("agent,opponent,wins,losses", ("dqn,random,6,4", "dqn,random,3,7")),
        ("dqn_win,random_win,draw", ("1,0,0", "0,1,0", "0,0,1")),
    ],
)
def test_a_training_log_that_names_an_opponent_stays_a_run(tmp_path, header, rows):
    lines = [f"{i},{i * 7 % 11},{rows[i % len(rows)]}\n" for i in range(30)]
    (tmp_path / "log.csv").write_text("".join([f"episode,reward,{header}\n", *lines]))
    assert [d.format.kind for d in read_paths([tmp_path], "runs").datasets] == ["runs"]


@pytest.mark.parametrize(
    "graded",
    [
        lambda a, b: {"scores": {"a": a, "b": b}},
        lambda a, b: {"scores": [[a, b]]},
        lambda a, b: {"score_a": [9, a], "score_b": [9, b]},
        lambda a, b: {"scores": {"tone": [b, a], "overall": [a, b]}},
    ],
)
def test_nested_scores_go_to_their_own_sides(tmp_path, graded):
    games = [(3, 7), (2, 4), (5, 5), (8, 1), (1, 2)]
    rows = ({"model_a": "old", "model_b": "new", **graded(a, b)} for a, b in games)
    (tmp_path / "r.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert tallies(rank(tmp_path / "r.jsonl")) == {"new": (3, 1, 1), "old": (1, 3, 1)}


def test_standings_below_a_cross_table_are_passed_over(tmp_path):
    crossed = "Team,fern,moss,reed,Total\nfern,X,6,7,13\nmoss,4,X,5,9\nreed,3,2,X,5\n"
    standings = "\nRank,Team,Total,,\n1,fern,13,,\n2,moss,9,,\n3,reed,5,,\n"
    (tmp_path / "r.csv").write_text(crossed + standings)
    assert tallies(rank(tmp_path / "r.csv"))["fern"] == (13, 7, 0)


def test_an_issue_is_a_prompt_on_which_battles_are_grouped():
    log = pd.DataFrame({"issue_key": ["A-1", "A-1", "A-2", "A-2"], "winner": "model_a"})
    (reading,) = rank(log.assign(model_a="old", model_b="new")).readings
    assert reading.columns["item"] == "issue_key"


def test_two_answers_are_not_ranked_as_models():
    rows = [
        {"a": f"I think that it is {n}", "b": f"No, it must surely be {n}", "winner": "ab"[n % 2]}
        for n in range(10)
    ]
    with pytest.raises(ValueError, match="which columns give the two sides"):
        rank(pd.DataFrame(rows))
