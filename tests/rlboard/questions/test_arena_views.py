import json
from math import log10, sqrt
from statistics import NormalDist
from unittest.mock import Mock

import pytest
from pytest import approx  # noqa: PT013

from arena.fitting.intervals import IntervalOptions
from arena.ranking.leaderboard import ModelInfo, RankOptions
from arena.views.browser import Search
from arena.views.groups import DATE
from db.errors import InputError
from db.store.engine import open_store
from rlboard.engine.workspace import Workspace
from rlboard.kinds.arena.exploring import (
    BrowseBattles,
    HeadToHead,
    RanksByGroup,
    RatingHistory,
    WinRates,
)
from rlboard.kinds.arena.questions import ArenaChoices, ArenaLeaderboard, ArenaNames, Selection
from rlboard.kinds.arena.ranking import rank_logs
from rlboard.kinds.project.inventory import ListFiles
from tests.stating import say, take_back

VOTES = Selection(("votes",), RankOptions(IntervalOptions("sandwich")))


@pytest.fixture
def votes(tmp_path):
    def write(*results):
        """Each result is: date, category, winner, loser, how many times."""
        rows = [
            f"{day},{category},{winner},{loser},model_a\n" * times
            for day, category, winner, loser, times in results
        ]
        path = tmp_path / "votes.csv"
        path.write_text("date,category,model_a,model_b,winner\n" + "".join(rows))
        return path

    return write


def rivalry(day, category, winner, loser, wins, losses):
    return (day, category, winner, loser, wins), (day, category, loser, winner, losses)


@pytest.fixture
def chain(votes):
    return votes(
        *rivalry("2024-01-01", "x", "a", "b", 30, 10), *rivalry("2024-01-01", "x", "b", "c", 30, 10)
    )


def test_the_matrix_predicts_a_pair_that_never_met(ask, chain):
    matrix = ask(WinRates(VOTES), chain)
    assert matrix.models == ("a", "b", "c")
    assert (matrix.observed[0], matrix.battles[0]) == ((None, 0.75, None), (None, 40, None))
    assert matrix.predicted[0][2] == approx(0.9)
    assert matrix.headline.startswith("2 of 3 pairs have met")


def test_head_to_head_agrees_with_the_textbook_error_of_a_log_odds(ask, votes):
    path = votes(*rivalry("2024-01-01", "x", "a", "b", 220, 180))
    duel = ask(HeadToHead(VOTES, "b", "a"), path)
    assert duel.gap == approx(400 * log10(180 / 220))
    z = log10(180 / 220) / log10(2.718281828) / sqrt(1 / 220 + 1 / 180)
    assert duel.chance_better == approx(NormalDist().cdf(z), abs=0.002)
    assert (duel.records[0].wins, duel.records[0].losses) == (180, 220)
    assert duel.headline.startswith("a is rated 35 points above b")


def test_models_with_no_battles_between_their_groups_get_no_gap(ask, votes):
    path = votes(
        *rivalry("2024-01-01", "x", "a", "b", 9, 5), *rivalry("2024-01-01", "x", "c", "d", 2, 1)
    )
    assert ask(HeadToHead(VOTES, "a", "c"), path).gap is None


@pytest.fixture
def reversal(votes):
    return votes(
        *rivalry("2024-01-05", "code", "a", "b", 40, 10),
        *rivalry("2024-02-05", "prose", "b", "a", 90, 10),
        *rivalry("2024-03-05", "prose", "b", "a", 9, 1),
    )


def test_a_category_in_which_the_leader_clearly_loses_is_named(ask, reversal):
    ranks = ask(RanksByGroup(VOTES, "category"), reversal)
    assert [(g.name, g.battles, g.leader) for g in ranks.groups[1:]] == [
        ("prose", 110, "b"),
        ("code", 50, "a"),
    ]
    assert ranks.headline == "b leads overall, but is clearly behind a in code."


def test_groups_by_date_hold_each_battle_once(ask, reversal):
    assert [g.battles for g in ask(RanksByGroup(VOTES, DATE), reversal).groups] == [
        160,
        50,
        100,
        10,
    ]


def test_history_refits_on_the_battles_up_to_each_date(ask, reversal):
    history = ask(RatingHistory(VOTES, ("a",)), reversal)
    assert history.battles == (50, 150, 160)
    assert history.tracks[0].rating[:2] == approx([1000 + 200 * log10(r) for r in (4, 0.5)])
    assert history.headline == "b has led since 2024-02-05, after a."


@pytest.mark.parametrize(("wins", "doubt"), [(22, " Its lead is within the noise."), (80, "")])
def test_a_history_says_whether_the_lead_could_be_noise(ask, votes, wins, doubt):
    days = (rivalry(f"2024-01-0{day}", "x", "a", "b", wins, 20) for day in (1, 2, 3))
    history = ask(RatingHistory(VOTES, ("a",)), votes(*(row for day in days for row in day)))
    assert history.headline == f"a has led throughout.{doubt}"


def test_picking_other_models_for_a_history_fits_nothing_again(reversal, tmp_path, monkeypatch):
    fit = Mock(wraps=rank_logs)
    monkeypatch.setattr("rlboard.kinds.arena.exploring.rank_logs", fit)
    store = open_store(f"sqlite:///{tmp_path}/store.db")
    workspace = Workspace(store, settle_seconds=0)
    workspace.ingest(workspace.open_paths([reversal], "test"))
    for model in "ab":
        history = workspace.source("test").ask(RatingHistory(VOTES, (model,)))
        assert ([track.model for track in history.tracks], fit.call_count) == ([model], 3)
    store.dispose()


def test_a_new_model_does_not_move_the_others_history(ask, votes):
    path = votes(
        *rivalry("2024-01-01", "x", "a", "b", 30, 10), *rivalry("2024-02-01", "x", "c", "a", 90, 1)
    )
    old, new = ask(RatingHistory(VOTES, ("a", "c")), path).tracks
    assert old.rating[0] == approx(old.rating[-1])
    assert new.rating[0] is None


def test_the_choices_are_the_groups_and_dates_in_the_log(ask, reversal):
    choices = ask(ArenaChoices(VOTES), reversal)
    assert [(facet.title, facet.values) for facet in choices.facets] == [
        ("Category", ("prose", "code"))
    ]
    assert choices.dates == ("2024-01-05", "2024-03-05")


def test_the_browser_finds_a_battle_with_its_prompt_answers_and_reasons(ask, tmp_path):
    said = {"prompt": ["Why?"], "response_a": "So.", "response_b": "No.", "reason": "Terse."}
    rows = [{"model_a": "a", "model_b": "b", "winner": side, **said} for side in ("a", "b", "tie")]
    rows[1]["response_b"] = "Because (of this)."
    (tmp_path / "votes.json").write_text(json.dumps(rows))
    for search in (Search("a", result="lost"), Search(words="E (OF")):
        (battle,) = ask(BrowseBattles(VOTES, search), tmp_path).battles
        assert (battle.winner, battle.prompt, battle.reasons) == ("b", "Why?", ("Terse.",))
        assert (battle.answer_a, battle.answer_b) == ("So.", "Because (of this).")


def test_the_browser_pages_and_keeps_hidden_models_hidden(ask, chain):
    hiding = VOTES.but(models=(ModelInfo("c", hidden=True),))
    page = ask(BrowseBattles(hiding, Search(page=99)), chain)
    assert (page.matches, page.page, len(page.battles)) == (40, 4, 10)


def test_genarenas_raw_outputs_give_the_judges_words(ask, tmp_path):
    experiment = tmp_path / "votes/pk_logs/first_20240101"
    (experiment / "raw_outputs").mkdir(parents=True)
    battle = {"model_a": "a", "model_b": "b", "sample_index": 3, "final_winner": "a"}
    calls = {
        "original_call": {"raw_response": "Sharper."},
        "swapped_call": {"raw_response": "Same."},
    }
    (experiment / "a_vs_b.jsonl").write_text(json.dumps(battle) + "\n")
    (experiment / "raw_outputs/a_vs_b.jsonl").write_text(json.dumps(battle | calls) + "\n")
    (found,) = ask(BrowseBattles(VOTES, Search()), tmp_path).battles
    assert found.reasons == ("Sharper.", "With sides swapped: Same.")


def test_picked_columns_make_an_arena_that_keeps_growing_until_they_are_forgotten(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("home,away,goals,against\n" + "x,y,2,0\n" * 3 + "x,y,0,1\n")
    workspace = Workspace(open_store(str(tmp_path / "store.db")), settle_seconds=0)
    project = workspace.open_paths([path])
    source = workspace.source(project.name)
    workspace.ingest(project)
    assert [file.can_map for file in source.ask(ListFiles())] == [True]
    with pytest.raises(InputError, match=r"votes\.csv"):
        say(workspace.store, project, path, "battles", a="home", b="away", winner="goals")
    assert not source.ask(ArenaNames())

    columns = {"a": "home", "b": "away", "score_a": "goals", "score_b": "against"}
    say(workspace.store, project, path, "battles", **columns)
    path.write_text(path.read_text() + "y,x,0,5\n")
    workspace.ingest(project)
    board = source.ask(ArenaLeaderboard(VOTES))
    assert board["x"].rating - board["y"].rating == approx(400 * log10(4))

    take_back(workspace.store, project, str(path))
    with pytest.raises(InputError, match="who won"):
        source.ask(ArenaLeaderboard(VOTES))


@pytest.mark.parametrize(("losses", "is_clear"), [(62, False), (70, True)])
def test_an_upset_must_hold_among_all_the_groups(ask, votes, losses, is_clear):
    # These are 2.4 and 3.9 standard errors. Bonferroni's bar for twelve groups is 2.9.
    usual = [row for n in range(11) for row in rivalry("2024-01-01", f"c{n}", "a", "b", 55, 45)]
    path = votes(*usual, *rivalry("2024-01-01", "code", "a", "b", 100 - losses, losses))
    headline = ask(RanksByGroup(VOTES, "category"), path).headline
    assert ("clearly behind b in code" in headline) == is_clear
