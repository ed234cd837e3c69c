import pytest

from rlboard import rank
from rlboard.kinds.arena.questions import ArenaLeaderboard, ArenaNames, ArenaSummaries, Selection


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "chat.csv").write_text("winner,loser\nx,y\nx,y\ny,x\nx,x\n")
    (tmp_path / "code.csv").write_text("winner,loser,count\nx,z,1.5\nz,x,1\n")
    (tmp_path / "coded.csv").write_text("model_a,model_b,winner\nx,y,1\nx,y,0\n")
    return tmp_path


def test_files_stay_separate_arenas_and_a_bad_one_says_why(ask, folder):
    assert tuple(ask(ArenaNames(), folder)) == ("chat", "code", "coded")
    chat, code, coded = ask(ArenaSummaries(), folder)
    assert (chat.battles, chat.models, chat.skipped, code.battles) == (3, 2, 1, 2.5)
    assert chat.headline.startswith("x leads at 1060")
    assert coded.failed
    assert "either side" in coded.headline


def test_picked_arenas_give_the_leaderboard_that_python_gives(ask, folder):
    board = ask(ArenaLeaderboard(Selection(("code", "chat"))), folder)
    assert board == rank([folder / "chat.csv", folder / "code.csv"])
    assert len(board.models) == 3
