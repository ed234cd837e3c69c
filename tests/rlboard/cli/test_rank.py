import json
from dataclasses import asdict
from math import log10

import pandas as pd
import pytest

from rlboard import rank

LOG = "model_a,model_b,winner,judge\n" + "x,y,A,ann\n" * 3 + "x,y,B,ann\nx,y,tie,bo\nx,y,oops,bo\n"


@pytest.fixture
def votes(tmp_path):
    (tmp_path / "votes.csv").write_text(LOG)
    return tmp_path / "votes.csv"


def test_the_table_shows_the_answer_and_stderr_the_skipped_line(cli, votes):
    result = cli("rank", votes)
    row = next(line for line in result.out.splitlines() if line.startswith("1 ")).split()
    assert result.out.startswith("x leads at 1074 after 5 battles")
    assert (row[1:3], row[-3:]) == (["x", "1073.6"], ["3", "1", "1"])
    assert "votes.csv, line 7: winner is 'oops'" in result.err


def test_command_path_and_frame_agree(cli, votes):
    printed = cli("rank", votes, "--json", "--rounds", 50, "--seed", 4).json
    assert printed == json.loads(json.dumps(asdict(rank(votes, rounds=50, seed=4))))
    assert rank(pd.read_csv(votes)).models == rank(str(votes)).models
    assert (printed["ci"]["method"], printed["ci"]["cluster"]) == ("bootstrap", None)


def test_where_filters_and_a_repeated_column_means_either(cli, votes):
    board = cli("rank", votes, "--where", "judge=ann", "--json").json
    assert board["models"][0]["rating"] == pytest.approx(1000 + 200 * log10(3))
    both = cli("rank", votes, "--where", "judge=ann", "--where", "judge=bo", "--json")
    assert both.json["battles"] == 5


def test_cluster_can_name_the_voters(cli, votes):
    board = cli("rank", votes, "--cluster", "judge", "--ci", "sandwich", "--json").json
    assert (board["ci"]["method"], board["ci"]["cluster"]) == ("sandwich", "judge")
    assert "judge has only 2 values" in " ".join(board["notes"])


def test_a_folder_is_ranked_together_and_its_bad_files_are_named(cli, votes):
    (votes.parent / "more.jsonl").write_text('{"winner": "Y", "loser": "x"}\n')
    (votes.parent / "empty.csv").touch()
    result = cli("rank", votes.parent, "--json")
    assert result.json["battles"] == 6
    for said in ("empty.csv: the file is empty", "more and votes are ranked together", "Y / y"):
        assert said in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--a", "model_a"], "a and b go together"),
        (["--scores", "judge"], "COL_A:COL_B"),
        (["--where", "judge"], "COLUMN=VALUE"),
        (["--where", "judge=cy"], "votes: no battle has judge = 'cy'"),
        (["--cluster", "voter"], "no column 'voter'"),
    ],
)
def test_unusable_options_exit_2_with_the_cause(cli, votes, arguments, cause):
    result = cli("rank", votes, *arguments, "--json")
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_a_table_with_other_columns_is_told_which_flags_to_use(cli, tmp_path):
    (tmp_path / "games.csv").write_text("us,them,goals\nx,y,1\n")
    assert "--column a=us --column b=them" in cli("rank", tmp_path / "games.csv").err


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["data", "cases"])
def test_every_expected_result_holds(cli, shared, folder, subtests):
    home = shared / folder / "arena"
    for key, expected in json.loads((home / "expected.json").read_text()).items():
        with subtests.test(key):
            audited = {"first_position_win_rate", "votes_to_swap_top_at_most"} & expected.keys()
            flags = [*expected["args"], "--json", *["--audit"] * bool(audited)]
            result = cli("rank", home / key.partition("#")[0], *flags)
            check(result, expected)
            if audited:
                check_audit(result.json["audit"], expected)


def test_length_has_the_coefficient_that_the_real_judges_are_known_for(shared):
    board = rank(shared / "data/arena/prd_five_judges.tsv", control=("length_a", "length_b"))
    assert board.controls[0].value == pytest.approx(3.272, abs=0.001)


def test_the_audit_and_the_plan_come_only_when_asked_for(cli, votes):
    assert not {"audit", "plan"} & cli("rank", votes, "--json").json.keys()
    assert "plan" not in cli("rank", votes, "--audit", "--json").json
    board, both = rank(votes, audit=True, plan=True), ("--audit", "--next")
    assert board.audit.votes_to_swap_top in (2, 3)
    assert cli("rank", votes, *both, "--json").json == json.loads(json.dumps(asdict(board)))
    out = cli("rank", votes, *both).out
    assert all(part.headline in out for part in (board, board.audit, board.plan))


def check_audit(audit, expected):
    if rates := expected.get("first_position_win_rate"):
        found = {judge["name"]: judge["first_position_win_rate"] for judge in audit["judges"]}
        assert found == pytest.approx(rates, abs=1e-4)
    if most := expected.get("votes_to_swap_top_at_most"):
        assert 1 <= audit["votes_to_swap_top"] <= most


def check(result, expected):
    if "error" in expected:
        assert result.code == 2
        assert all(word in result.err for word in expected["error"])
        return
    board = result.json
    models = {model["name"]: model for model in board["models"]}
    ok = {name: model["rating"] for name, model in models.items() if model["status"] == "ok"}
    others = {name: model["status"] for name, model in models.items() if name not in ok}
    assert ok == pytest.approx(expected["ratings"], abs=0.1)
    assert others == expected.get("status", {})
    assert (board["battles"], board["skipped"]) == (expected["battles"], expected.get("skipped", 0))
    assert all(models[name]["ci_lower"] < ok[name] < models[name]["ci_upper"] for name in ok)
    assert all(word in result.err for word in expected.get("mentions", []))
    for name, record in expected.get("record", {}).items():
        assert [models[name][key] for key in ("wins", "losses", "ties")] == record
    for name, width in expected.get("ci_width", {}).items():
        assert models[name]["ci_upper"] - models[name]["ci_lower"] == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: None,
        lambda path: path.touch(),
        lambda path: path.mkdir(),
        lambda path: path.symlink_to("nowhere"),
        lambda path: path.write_bytes(b"\x1f\x8b cut off"),
        lambda path: path.write_text("step,reward\n1,2\n"),
        lambda path: path.write_text("model_a,model_b,winner\nx,y,oops\n"),
    ],
)
def test_a_named_path_that_gives_no_battles_is_an_error_beside_one_that_does(cli, votes, make):
    make(other := votes.with_name("other.csv"))
    result = cli("rank", votes, other, "--json")
    assert (result.code, result.out) == (2, "")
    assert f"{other}" in result.err
    with pytest.raises(ValueError, match=r"other\.csv"):
        rank([votes, other])


def test_a_file_that_is_also_named_through_a_link_or_its_folder_counts_once(cli, votes):
    (link := votes.with_name("latest.csv")).symlink_to(votes)
    assert cli("rank", votes, link, votes.parent, "--json").json["battles"] == 5


@pytest.mark.parametrize(
    "damage", [lambda log: log.write_bytes(b"\x1f\x8b cut"), lambda log: log.symlink_to("nowhere")]
)
def test_rebuild_writes_nothing_if_a_log_cannot_be_read(cli, tmp_path, damage):
    (folder := tmp_path / "pk_logs" / "GenArena_20260101").mkdir(parents=True)
    rows = ({"model_a": "x", "model_b": "y", "final_winner": winner} for winner in "xxy")
    (folder / "x_vs_y.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    damage(folder / "x_vs_z.jsonl")
    before = set(tmp_path.rglob("*"))
    result = cli("rebuild", tmp_path)
    assert (result.code, set(tmp_path.rglob("*"))) == (2, before)
    assert "x_vs_z.jsonl" in result.err


@pytest.mark.parametrize(
    ("metric", "better", "first"),
    [("loss", None, "x"), ("latency", None, "x"), ("loss", "higher", "y"), ("score", None, "y")],
)
def test_the_names_of_two_scores_say_which_way_is_better(metric, better, first):
    columns = f"{metric}_a", f"{metric}_b"
    frame = pd.DataFrame([("x", "y", 1.5, 2.5)] * 3, columns=["model_a", "model_b", *columns])
    assert rank(frame, scores=columns, better=better).models[0].name == first


def test_where_finds_a_whole_number_however_it_is_written():
    battle = {"model_a": "x", "model_b": "y", "winner": "model_a"}
    assert rank(pd.DataFrame({**battle, "turn": ["1", "1.0", "2"]}), where={"turn": 1}).battles == 2
    assert rank(pd.DataFrame({**battle, "heat": [1.0, 0.5]}), where={"heat": 1.0}).battles == 1


def test_where_takes_any_collection_and_refuses_an_empty_one(votes):
    assert rank(votes, where={"judge": pd.Series(["ann", "ann"]).unique()}).battles == 4
    with pytest.raises(ValueError, match="no value for judge"):
        rank(votes, where={"judge": []})
