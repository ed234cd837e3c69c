"""Which model is best, and how sure are we?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from arena.display import readable_frame
from arena.wording import describe_control, describe_intervals
from plots.leaderboard import DRAWN_MODELS, rank_moves, rating_intervals
from rlboard import shell
from rlboard.exports import leaderboard_json, leaderboard_markdown
from rlboard.questions.arenas import ArenaLeaderboard, Selection
from rlboard.text import inert_csv

RANGE = "The ranks that the battles allow, with 95% confidence for all models at once."
OPEN = "A dash means that the battles set no limit on this side."
COLUMNS = {
    "Rating": NumberColumn(format="%.0f", help="A lead of 100 points is a 64% chance to win."),
    "Rating without control": NumberColumn(format="%.0f"),
    "95% low": NumberColumn(format="%.0f", help=OPEN),
    "95% high": NumberColumn(format="%.0f", help=OPEN),
    "Best rank": NumberColumn(help=RANGE),
    "Worst rank": NumberColumn(help=RANGE),
    "Tier": NumberColumn(help="Models in one tier cannot be told apart."),
    **{count: NumberColumn(format="localized") for count in ("Wins", "Losses", "Ties")},
}


def show(selection: Selection) -> None:
    board = shell.ask(ArenaLeaderboard(selection))
    shell.answer(board.headline)
    everyone = len(board.models) <= DRAWN_MODELS or st.toggle(
        f"Draw all models, not only the top {DRAWN_MODELS}", **shell.in_url("all", False)
    )
    top, view = None if everyone else DRAWN_MODELS, f"{selection} {everyone}"
    shell.chart("ratings", rating_intervals, board, top, view=view)
    with st.container(gap="xxsmall"):
        shell.caption(f"{describe_intervals(board.ci)} Models in one tier cannot be told apart.")
        for note in board.notes:
            shell.caption(note)
    if board.controls:
        st.subheader("How style control moves the ranks", anchor=False)
        shell.chart("moves", rank_moves, board, top, view=view)
        shell.caption(" ".join(map(describe_control, board.controls)))

    frame = readable_frame(board)
    shell.table(frame, columns=COLUMNS)
    with st.container(horizontal=True):
        shell.offer("Download CSV", lambda: inert_csv(frame), "leaderboard.csv", "text/csv")
        shell.offer(
            "Markdown", lambda: leaderboard_markdown(board), "leaderboard.md", "text/markdown"
        )
        shell.offer("JSON", lambda: leaderboard_json(board), "leaderboard.json", "application/json")
        shell.report_button(selection)
    listed = "" if board.skipped == len(board.skipped_rows) else ", the first ones"
    shell.notes(f"Skipped rows ({board.skipped:,}){listed}", board.skipped_rows)
