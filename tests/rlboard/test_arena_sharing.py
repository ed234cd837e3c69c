"""What is stored for an arena holds in every view, and exports say what they show."""

import csv
import io
import json
from dataclasses import replace

import pytest

import rlboard
from arena.ranking.leaderboard import ModelInfo, RankOptions
from arena.views.browser import Search
from db.ingest.editing import replace_uploads, set_arena
from db.ingest.posted import upload
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.arena import auditing, exploring
from rlboard.kinds.arena import questions as q
from rlboard.kinds.arena.section import leaderboard_csv, leaderboard_section
from rlboard.kinds.project.inventory import PreviewFile, TakeInventory
from rlboard.kinds.project.report import BuildReport
from rlboard.kinds.project.trying import TryReading
from rlboard.kinds.training.questions import ArenaModels
from rlboard.render.text import markdown
from tests.arena.judged_votes import judged_votes
from tests.stating import say, stated, take_back

VOTES = q.Selection(("votes",))


def sent(place, frame):
    return str(upload(*place, "votes.csv", frame.to_csv(index=False).encode()).path)


def test_people_stay_stored_when_the_columns_are_changed_or_forgotten(team):
    place, ask = team
    path = sent(place, judged_votes(3, battles=300))
    set_arena(*place, path, {"people": ("person*",)})
    assert not ask(PreviewFile(path)).mapped
    say(*place, path, "battles", count="none")
    take_back(*place, path)
    (found,) = ask(auditing.ArenaAudit(VOTES)).validation
    differing = ask(auditing.DifferingBattles(VOTES, "llm_judge"))
    assert (found.judge, differing.matches) == ("llm_judge", found.differing)
    first = differing.battles[0]
    assert first.winner not in first.details[auditing.PEOPLE_CHOSE]


@pytest.mark.slow
def test_a_stored_hidden_model_is_in_no_answer(team):
    place, ask = team
    votes = judged_votes(0, {"secret": 1100, "old": 1000, "new": 950}, battles=300)
    votes.loc[:40, "judge"], votes.loc[0, "winner"] = "secret", "secret?"
    path = sent(place, votes)
    set_arena(*place, path, {"models": (ModelInfo("secret", hidden=True),), "people": ("person*",)})
    plain = (
        q.ArenaLeaderboard,
        q.ArenaChoices,
        exploring.WinRates,
        auditing.ArenaAudit,
        exploring.ArenaPlan,
        auditing.BlindSheet,
    )
    for question in (
        *(kind(VOTES) for kind in (*plain, q.StoredSettings)),
        *(
            exploring.RanksByGroup(VOTES, "judge"),
            exploring.BrowseBattles(VOTES, Search()),
            q.ArenaSummaries(),
        ),
        *(BuildReport(audit=True), TakeInventory(), ArenaModels("votes")),
        *(PreviewFile(path), TryReading(path), auditing.DifferingBattles(VOTES, "llm_judge")),
    ):
        assert "secret" not in repr(ask(question)), question
    assert {model.name for model in ask(q.ArenaLeaderboard(VOTES)).models} == {"old", "new"}


def test_an_experiment_or_category_named_after_a_hidden_model_is_in_no_answer(team):
    place, ask = team
    votes = judged_votes(0, {"secret": 1100, "old": 1000, "new": 950}, battles=300, checked=0)
    thirds = votes.index % 3
    votes["experiment"] = thirds.map(
        ["baselines_20250101", "secret_20250201", "new_20250301"].__getitem__
    )
    votes["category"] = thirds.map(["maths", "checks of secret", "code"].__getitem__)
    set_arena(*place, sent(place, votes), {"models": (ModelInfo("secret", hidden=True),)})
    history = ask(exploring.RatingHistory(VOTES, ("old", "new")))
    duel, choices = ask(exploring.HeadToHead(VOTES, "old", "new")), ask(q.ArenaChoices(VOTES))
    assert [answer for answer in (history, duel, choices) if "secret" in repr(answer)] == []
    assert history.steps == ("baselines_20250101", "(hidden model)_20250201", "new_20250301")
    assert "maths" in choices.facets[0].values


def test_uploads_of_one_name_are_numbered_counted_once_and_replaceable(team):
    place, ask = team
    votes = judged_votes(0, battles=100, checked=0)[["model_a", "model_b", "winner"]]
    first = sent(place, votes[:60])
    set_arena(*place, first, {"models": (ModelInfo("old", "Old"),)})
    second = sent(place, votes)
    assert list(ask(q.ArenaNames())) == ["votes", "votes (2)"]
    assert "uploaded:" not in ask(TakeInventory()).to_frame().to_csv()
    both = ask(q.ArenaLeaderboard(replace(VOTES, arenas=("votes", "votes (2)"))))
    assert both.conditions == ("votes (2) has 60 rows of votes too. Each counts once.",)
    assert both.battles == 100
    replace_uploads(*place, second)
    board = ask(q.ArenaLeaderboard(VOTES))
    assert (list(ask(q.ArenaNames())), board.battles, board["Old"].ties) == (["votes"], 100, 0)


@pytest.mark.parametrize("dropped", [[], ["judge"], ["judge", "question_id"]])
def test_other_battles_between_the_same_models_raise_no_warning(tmp_path, dropped):
    for seed in (0, 1):
        votes = judged_votes(seed, battles=200, checked=0).assign(judge=f"j{seed}")
        votes.drop(columns=dropped).to_csv(tmp_path / f"{seed}.csv", index=False)
    assert rlboard.rank(tmp_path, ci="none").conditions == ()


@pytest.mark.parametrize("dropped", [[], ["tstamp"], ["tstamp", "judge", "question_id"]])
def test_a_copy_of_a_log_counts_once(tmp_path, dropped):
    votes = judged_votes(0, battles=200, checked=0).drop(columns=["answer_a", "answer_b"])
    votes = votes.assign(tstamp=1_700_000_000 + votes.index).drop(columns=dropped)
    votes.to_csv(tmp_path / "votes.csv", index=False)
    votes.to_csv(tmp_path / "votes (copy).csv", index=False)
    votes[:120].to_json(tmp_path / "earlier.jsonl", orient="records", lines=True)
    assert rlboard.rank(tmp_path).models == rlboard.rank(votes).models


def test_exports_of_periods_that_overlap_count_each_battle_once(tmp_path):
    votes = judged_votes(0, battles=200, checked=0)[["model_a", "model_b", "winner"]]
    votes["tstamp"] = 1_700_000_000 + votes.index
    votes[:130].to_csv(tmp_path / "may.csv", index=False)
    votes[80:].to_csv(tmp_path / "june.csv", index=False)
    assert rlboard.rank(tmp_path, ci="none").battles == 200


@pytest.mark.parametrize("column", [{"date": "2026-05-01"}, {"tstamp": range(10**9, 10**9 + 200)}])
def test_other_battles_of_the_same_times_all_count(tmp_path, column):
    for seed in (0, 1):
        votes = judged_votes(seed, battles=200, checked=0)[["model_a", "model_b", "winner"]]
        votes.assign(**column).to_csv(tmp_path / f"{seed}.csv", index=False)
    assert rlboard.rank(tmp_path, ci="none").battles == 400


def test_every_export_states_its_filter_and_the_csv_keeps_its_columns(team):
    place, ask = team
    sent(place, judged_votes(0, battles=200))
    board = ask(
        q.ArenaLeaderboard(q.Selection(("votes",), RankOptions(where=(("judge", "person1"),))))
    )
    said = "Only battles where judge is person1 count."
    rows = list(csv.DictReader(io.StringIO(leaderboard_csv(board).decode("utf-8-sig"))))
    assert list(rows[0])[:3] == ["Rank", "Model", "Rating"]
    assert [row["Conditions"] for row in rows] == [said, said]
    assert board.conditions == (said,)
    assert said in markdown(leaderboard_section(board))


def test_the_form_offers_a_tie_among_many_names_and_names_no_flag(team):
    place, ask = team
    rows = "".join(f"t{n},t{n + 1},{f't{n}' if n % 3 else 'Empate'},{n % 2}\n" for n in range(60))
    path = str(upload(*place, "liga.csv", f"local,visita,gana,code\n{rows}".encode()).path)
    sides = {"a": "local", "b": "visita"}
    trial = ask(TryReading(path, stated("battles", **sides, winner="gana")))
    assert trial.values[0] == "Empate"
    tied = stated("battles", {"Empate": "tie"}, **sides, winner="gana")
    assert ask(TryReading(path, tied)).preview.endswith("and 20 tied.")
    error = ask(TryReading(path, stated("battles", **sides, winner="code"))).error
    assert "Say which value means that local won." in error
    assert "--" not in error
    say(*place, path, "battles", {"Empate": "tie"}, **sides, winner="gana")
    assert ask(TryReading(path)).corrections == tied


def test_genarenas_constants_are_exported():
    from rlboard import BASE, DEFAULT_ELO, DEFAULT_NUM_BOOTSTRAP, INIT_RATING, SCALE

    assert (SCALE, BASE, INIT_RATING, DEFAULT_ELO, DEFAULT_NUM_BOOTSTRAP) == (
        400,
        10,
        1000,
        1000,
        100,
    )


def test_a_genarena_tree_keeps_its_table_of_models_as_it_grows(tmp_path):
    logs = tmp_path / "tree/pk_logs/first_20240101"
    logs.mkdir(parents=True)
    workspace = Workspace(open_store(str(tmp_path / "store.db")), settle_seconds=0)
    project = workspace.open_paths([tmp_path / "tree"], "team")
    for other in ("secret", "y"):
        battles = ({"model_a": "x", "model_b": other, "final_winner": w} for w in ("x", other))
        (logs / f"x_vs_{other}.jsonl").write_text("".join(json.dumps(b) + "\n" for b in battles))
        workspace.ingest(project)
        ((name, home),) = workspace.snapshot("team").ask(q.ArenaNames()).items()
        if other == "secret":
            set_arena(workspace.store, project, home, {"models": (ModelInfo(other, hidden=True),)})
    board = workspace.snapshot("team").ask(q.ArenaLeaderboard(q.Selection((name,))))
    assert ([model.name for model in board.models], board.battles) == (["x", "y"], 4)
    workspace.store.dispose()
