"""Votes on answers alone, on transcripts and on an arena's battles are stored once, and count."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import rlboard
from db.decoding.table import from_frame
from db.errors import InputError
from db.ingest import prune
from db.ingest.editing import rename
from db.ingest.posted import upload
from db.readers.battles.blind_sheet import BLIND_SHEET
from db.readers.dataset import Dataset
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.arena.auditing import ArenaAudit
from rlboard.kinds.arena.booth import Booth
from rlboard.kinds.arena.logs import battle_log
from rlboard.kinds.arena.polls import ArenasToStart, HowVotingStands, SheetToVoteOn
from rlboard.kinds.arena.questions import ArenaLeaderboard, ArenaNames, Selection
from rlboard.kinds.project.overview import MorningOverview
from rlboard.kinds.project.report import BuildReport

MODELS = {"kestrel-7b": "A good answer to question", "heron-7b": "A poor answer to question"}
LONG = pd.DataFrame(
    {"prompt": f"What would you say to question {i}?", "model": model, "answer": f"{text} {i}."}
    for i in range(40)
    for model, text in MODELS.items()
)
WIDE = LONG.pivot(index="prompt", columns="model", values="answer").reset_index()
BATTLES = WIDE.set_axis(["prompt", "answer_a", "answer_b"], axis=1).assign(
    model_a="heron-7b", model_b="kestrel-7b", winner=["model_a", "tie"] * 20, judge="llm"
)


def one_file_each(folder):
    for model, own in LONG.groupby("model"):
        own[["prompt", "answer"]].to_json(folder / f"{model}.jsonl", orient="records", lines=True)


def nested(folder):
    own = LONG.groupby("prompt")
    records = [{"prompt": p, "answers": g[["model", "answer"]].to_dict("records")} for p, g in own]
    (folder / "a.json").write_text(json.dumps(records))


def saved(frame):
    return lambda folder: frame.to_csv(folder / "a.csv", index=False)


STARTS = {
    "long": saved(LONG),
    "with numbers": saved(LONG.assign(id=range(80), tokens=range(100, 180), latency=0.5)),
    "with a reference": saved(LONG.assign(correct_answer="That depends on who is asking.")),
    "a column each": saved(WIDE),
    "a file each": one_file_each,
    "nested": nested,
    "transcripts": saved(LONG.rename(columns={"answer": "response"}).assign(correct=[1, 0] * 40)),
    "battles": saved(BATTLES),
}


def opened(tmp_path, start="long", store=None):
    folder = tmp_path / "data"
    if not folder.exists():
        folder.mkdir()
        STARTS[start](folder)
    workspace = Workspace(open_store(store or str(tmp_path / "store.db")), settle_seconds=0)
    workspace.ingest(workspace.open_paths([folder], "team"))
    data = workspace.snapshot("team")
    (arena,) = [*data.ask(ArenaNames()), *data.ask(ArenasToStart(True))]
    return workspace, arena


def vote_for_the_good(booth, rater, count):
    for _ in range(count):
        shown = booth.screen(rater).ballot
        booth.vote(rater, shown.id, "left" if "good" in shown.left else "right")


def board_of(workspace, arena):
    return workspace.snapshot("team").ask(ArenaLeaderboard(Selection((arena,))))


@pytest.mark.parametrize("start", STARTS)
def test_every_start_leads_to_a_leaderboard_that_outlasts_a_restart(tmp_path, start):
    workspace, arena = opened(tmp_path, start)
    assert not workspace.snapshot("team").entries("runs")
    vote_for_the_good(Booth(workspace, "team", arena), "Ann", 4)
    workspace, same = opened(tmp_path)
    assert (same, board_of(workspace, arena)["kestrel-7b"].wins) == (arena, 4)
    data = workspace.snapshot("team")
    assert data.ask(HowVotingStands(arena)).raters == (("Ann", 4),)
    assert len(data.ask(SheetToVoteOn(arena)).rows) == 40
    assert "Arena" in [chapter.title for chapter in data.ask(BuildReport("", None)).chapters]


@pytest.mark.parametrize("start", STARTS)
def test_every_start_gives_a_blind_sheet_with_no_judge(tmp_path, cli, start):
    opened(tmp_path, start)
    path = tmp_path / "sheet.csv"
    assert cli("rank", *(tmp_path / "data").iterdir(), "--blind-sheet", path).code == 0
    assert "-7b" not in path.read_text()
    sheet = pd.read_csv(path).assign(rater="Ann")
    sheet["winner"] = ["left" if "good" in text else "right" for text in sheet["left_answer"]]
    sheet.to_csv(path, index=False)
    assert rlboard.rank(path)["kestrel-7b"].wins == 40


def test_an_upload_of_answers_is_on_the_overview(tmp_path):
    workspace = Workspace(open_store(str(tmp_path / "store.db")))
    upload(workspace.store, workspace.open_paths((), "team"), "a.csv", LONG.to_csv().encode())
    (watched,) = workspace.snapshot("team").ask(MorningOverview()).subjects
    assert watched.subject.headline.startswith("2 models answered 40 prompts")


def test_a_data_set_to_train_on_is_not_taken_for_answers(tmp_path):
    (tmp_path / "data").mkdir()
    LONG[["prompt", "answer"]].to_csv(tmp_path / "data" / "train.csv", index=False)
    LONG.to_csv(tmp_path / "data" / "a.csv", index=False)
    workspace, _ = opened(tmp_path)
    assert [entry.name for entry in workspace.snapshot("team").entries("answers")] == ["a"]


def test_raters_on_two_replicas_who_send_everything_twice_count_once(tmp_path, database):
    replicas = [opened(tmp_path, store=database) for _ in range(2)]
    arena = replicas[0][1]

    def rate(rater):
        booths = [Booth(workspace, "team", arena) for workspace, _ in replicas]
        for _ in range(4):
            shown = booths[0].screen(rater).ballot
            with ThreadPoolExecutor() as twice:
                list(twice.map(lambda booth, at=shown.id: booth.vote(rater, at, "tie"), booths))

    with ThreadPoolExecutor() as raters:
        list(raters.map(rate, ["Ann", "Bo", "Cy"]))
    assert [board_of(workspace, arena).battles for workspace, _ in replicas] == [12, 12]


def test_a_vote_keeps_the_order_shown_and_can_be_undone(tmp_path):
    workspace, arena = opened(tmp_path)
    booth, firsts = Booth(workspace, "team", arena), []
    for _ in range(30):
        shown = booth.screen("Ann").ballot
        firsts.append("kestrel-7b" if "good" in shown.left else "heron-7b")
        booth.vote("Ann", shown.id, "both bad")
    battles = battle_log(workspace.snapshot("team"), arena).battles
    assert [battles.models[a] for a in battles.a] == firsts
    assert len(set(firsts)) == 2
    for left in range(29, -1, -1):
        last = booth.screen("ann").last
        booth.undo("ann", last)
        booth.undo("ann", last)
        assert booth.screen("Ann").own_votes == left
    assert list(workspace.snapshot("team").ask(ArenasToStart())) == [arena]
    vote_for_the_good(booth, "Ann", 1)
    assert board_of(workspace, arena).battles == 1


def test_enough_votes_and_the_raters_agreement_are_reported(tmp_path):
    workspace, arena = opened(tmp_path)
    booth = Booth(workspace, "team", arena)
    vote_for_the_good(booth, "Ann", 5)
    assert not booth.screen("Ann").is_settled
    vote_for_the_good(booth, "Ann", 35)
    assert booth.screen("Ann").ballot is None
    vote_for_the_good(booth, "Bo", 10)
    progress = workspace.snapshot("team").ask(HowVotingStands(arena))
    assert progress.headline == "Enough votes are in: after 50 votes, people put kestrel-7b first."
    assert "same verdict 100% of the time" in progress.agreement


def test_votes_on_a_judges_battles_check_that_judge_whatever_the_arena_is_called(tmp_path):
    workspace, arena = opened(tmp_path, "battles")
    vote_for_the_good(Booth(workspace, "team", arena), "Ann", 12)
    rename(workspace.store, workspace.project("team"), str(tmp_path / "data" / "a.csv"), "new")
    (found,) = workspace.snapshot("team").ask(ArenaAudit(Selection(("new",)))).validation
    assert (found.judge, found.battles, found.agreement) == ("llm", 12, 0)


@pytest.mark.parametrize("rater", ["NA", "007", "=1+1", "Zoë"])
def test_odd_names_and_ids_neither_lose_a_vote_nor_repeat_a_battle(tmp_path, rater):
    ids = ["007", "7", "1.50", "null", "a\u00a0 b", "-"]
    rows = BATTLES[:6].assign(question_id=ids, model_a="right", model_b="left", winner="tie")
    (tmp_path / "data").mkdir()
    rows.to_json(tmp_path / "data" / "a.jsonl", orient="records", lines=True)
    workspace, arena = opened(tmp_path)
    booth = Booth(workspace, "team", arena)
    vote_for_the_good(booth, rater, 6)
    assert booth.screen(rater).ballot is None
    assert board_of(workspace, arena)["left"].wins == 6


def test_a_filled_sheet_adds_only_the_votes_that_its_rater_has_not_cast(tmp_path):
    workspace, arena = opened(tmp_path)
    booth = Booth(workspace, "team", arena)
    sheet = workspace.snapshot("team").ask(SheetToVoteOn(arena)).to_frame().assign(rater="Ann")
    sheet["winner"] = ["left" if "good" in text else "right" for text in sheet["left_answer"]]
    votes = Dataset(BLIND_SHEET, tmp_path, "", (from_frame(sheet),)).read().battles
    vote_for_the_good(booth, "ann", 3)
    assert [booth.add_sheet("sheet.csv", votes) for _ in range(2)] == [37, 0]
    assert board_of(workspace, arena)["kestrel-7b"].wins == 40


def test_prune_drops_no_votes(tmp_path):
    workspace, arena = opened(tmp_path)
    vote_for_the_good(Booth(workspace, "team", arena), "Ann", 3)
    (tmp_path / "data" / "a.csv").unlink()
    place, rule = (workspace.store, workspace.project("team")), prune.Rule(time.time() + 9, True)
    prune.remove(*place, rule, prune.plan(*place, rule))
    with pytest.raises(InputError, match="votes on a, of which there is no other copy"):
        prune.plan(*place, prune.Rule())
    assert Booth(workspace, "team", arena).screen("Ann").own_votes == 3


@pytest.mark.parametrize("names", [("None", "nan"), ("1.1", "1.10")])
def test_models_named_like_blanks_or_numbers_are_voted_on_and_ranked(tmp_path, names):
    (tmp_path / "data").mkdir()
    saved(LONG.replace({"model": dict(zip(MODELS, names, strict=True))}))(tmp_path / "data")
    workspace, arena = opened(tmp_path)
    vote_for_the_good(Booth(workspace, "team", arena), "Ann", 4)
    assert [board_of(workspace, arena)[name].wins for name in names] == [4, 0]
