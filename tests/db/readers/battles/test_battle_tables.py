import inspect
import json

import pytest

from db.decoding.conventions import UNSTATED
from db.errors import InputError
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.files import read_paths
from rlboard.kinds.arena.options import battle_columns


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="votes.csv", **columns):
        (tmp_path / name).write_text(text.replace("|", "\n") + "\n")
        unsaid = dict.fromkeys(inspect.signature(battle_columns).parameters)
        conventions = UNSTATED.stating(battle_columns(**unsaid | columns))
        force = BATTLE_TABLE if columns else None
        return read_paths([tmp_path / name], "battles", force, conventions).datasets[0].read()

    return from_text


def winners(log):
    battles = log.battles
    return [
        {1: battles.models[a], 0: battles.models[b], 0.5: "="}[outcome]
        for a, b, outcome in zip(battles.a, battles.b, battles.outcome, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("model_a,model_b,winner|x,y,model_a|x,y,model_b|x,y,tie (bothbad)", {}),
        ("model_x,model_y,left,right,winner|1,2,x,y,left|1,2,x,y,right|1,2,x,y,both_bad", {}),
        ("Model A;Model B; Winner |x;y;a| x ;y;Y|x;y;DRAW", {}),
        ("model_a,model_b,verdict|x,y,[[A>>B]]|x,y,B is better|x,y,A=B", {}),
        ("model_a,model_b,final_winner|x,y,x|x,y,y|x,y,tie", {}),
        ("model_1,model_2,winner|x,y,1|x,y,2|x,y,tie", {}),
        ("winner,loser,draw|x,y,no|y,x,no|x,y,yes", {}),
        (
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie|x,y,1,0,0|x,y,0,1,0|x,y,0,0,1",
            {},
        ),
        (
            "model_1,model_2,g1_winner,g2_winner|x,y,model_1,model_1|x,y,model_2,model_2|x,y,model_1,model_2",
            {},
        ),
        ("p,q,s,t|x,y,10,9|x,y,-1,0.5|x,y,2,2.0", {"a": "p", "b": "q", "scores": ("s", "t")}),
        ("home,away,ftr|x,y,H|x,y,A|x,y,D", {"a": "home", "b": "away", "winner": "ftr"}),
        ("model_a,model_b,winner|x,y,A|x,y,model_b|x,y,tie", {"a": "model_b", "b": "model_a"}),
        ("model_a,model_b,winner|x,y,1.0|x,y,0|x,y,0.5", {"a_wins": "1"}),
        ("model_a,model_b,winner|x,y,0|x,y,1|x,y,2", {"a_wins": "0", "tie": "2"}),
        ("model_a,model_b,winner|x,y,y|x,y,n|x,y,tie", {"a_wins": "y", "b_wins": "n"}),
    ],
)
def test_each_layout_gives_a_win_a_loss_and_a_tie(read, text, columns):
    log = read(text, **columns)
    assert winners(log) == ["x", "y", "="]
    assert log.skipped == ()


def test_a_json_array_is_read_like_a_sheet(read):
    records = [{"model_a": "1.10", "model_b": "NA", "winner": w} for w in ("NA", "1.10")]
    assert winners(read(json.dumps(records), "votes.json")) == ["NA", "1.10"]


def test_an_exact_name_wins_over_a_keyword_and_over_a_name_in_another_case(read):
    log = read("model_a,model_b,winner|B,A,A|gpt,GPT,GPT|Tie,B,tie|Tie,B,Tie")
    assert winners(log) == ["A", "GPT", "=", "Tie"]


def test_a_letter_that_is_read_both_as_a_model_and_as_a_side_is_pointed_out(read):
    assert "'A' is both a model and" in read("model_a,model_b,winner|B,A,A|C,B,A").notes[0]


def test_unusable_rows_are_skipped_with_line_and_reason(read):
    rows = "x,y,A,1|x,x,A,1|x,y,timeout,1|x,y,,1|,y,B,1|x,ghost,7,1|x,y,A,-2|x,y,B,3|x,idle,A,0"
    log = read("model_a,model_b,winner,count|" + rows)
    assert [(problem.line, problem.reason) for problem in log.skipped] == [
        (3, "x is on both sides"),
        (4, "winner is 'timeout', which names neither side nor a tie"),
        (5, "winner is empty"),
        (6, "model_a is empty"),
        (7, "winner is '7', which names neither side nor a tie"),
        (8, "count is '-2', which is not a number of battles"),
    ]
    assert (log.battles.models, list(log.battles.weight)) == (("x", "y"), [1, 3])


@pytest.mark.parametrize(
    ("text", "columns", "reason"),
    [
        ("model_1,model_2,g1_winner,g2_winner|x,y,tie,tie|x,y,model_1,error", {}, "'error'"),
        ("model_a,model_b,winner_model_a,winner_model_b|x,y,1,0|x,y,1,1", {}, "exactly one 1"),
        ("model_a,model_b,s,t|x,y,1,0|x,y,1,NA", {"scores": ("s", "t")}, "t is 'NA'"),
    ],
)
def test_a_failed_verdict_is_not_a_tie_in_any_layout(read, text, columns, reason):
    (problem,) = read(text, **columns).skipped
    assert problem.line == 3
    assert reason in problem.reason


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("model_a,model_b,winner|x,y,1|x,y,0|x,y,tie|x,y,tie", {}, "--a-wins 1"),
        ("model_a,model_b,winner|x,y,True|x,y,False", {}, "either side"),
        ("model_1,model_2,winner|x,y,0|x,y,1|x,y,2", {}, "either side"),
        ("model_a,model_b,winner|x,y,0|x,y,1|x,y,2", {"a_wins": "1"}, "--means 0=b"),
        ("model_a,model_b,winner|x,y,0|x,y,0", {"a_wins": "A"}, "never A"),
        ("model_a,model_b,winner", {}, "no battles"),
        ("model_a,model_b,winner|x,y,maybe", {}, "line 2: winner is 'maybe'"),
        ("model_a,model_b,score|x,y,3", {}, "who won"),
        ("model_a,model_b,winner|x,y,A", {"winner": "victor"}, "no column 'victor'"),
    ],
)
def test_a_table_that_would_need_a_guess_is_an_error(read, text, columns, message):
    with pytest.raises(InputError, match=rf"(?s)votes\.csv.*{message}"):
        read(text, **columns)


def test_prompt_and_judge_are_found_and_other_columns_kept(read):
    battles = read("prompt,question_id,worker,left,right,winner,words|hi,7,w,x,y,left,12").battles
    assert battles.roles == {"prompt": "question_id", "judge": "worker"}
    assert list(battles.column("words")) == ["12"]


@pytest.mark.parametrize(
    ("game", "flag"),
    [
        ({"winner": "ash", "loser": "elm"}, "tie"),
        (
            {"model_a": "ash", "model_b": "elm", "winner_model_a": 1, "winner_model_b": 0},
            "winner_tie",
        ),
    ],
)
def test_an_unreadable_flag_costs_only_its_own_battle_of_those_on_a_line(read, game, flag):
    games = [game | {flag: tie} for tie in ("maybe", False, False)]
    log = read("|".join(json.dumps({"round": n, "games": games}) for n in (1, 2)), "games.jsonl")
    assert (winners(log), len(log.skipped)) == (["ash"] * 4, 2)
