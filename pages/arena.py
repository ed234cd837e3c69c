"""Which model is best, and how sure are we?"""

import streamlit as st

from arena.display import readable_frame
from arena.wording import describe_intervals
from plots.leaderboard import rating_intervals
from rlboard import shell
from rlboard.questions.arenas import ArenaLeaderboard, ArenaNames, Selection

NumberColumn = st.column_config.NumberColumn

DRAWN_MODELS = 30
RANGE = "The ranks that the battles allow, with 95% confidence for all models at once."
OPEN = "A dash means that the battles set no limit on this side."
COLUMNS = {
    "Rating": NumberColumn(format="%.0f", help="A lead of 100 points is a 64% chance to win."),
    "95% low": NumberColumn(format="%.0f", help=OPEN),
    "95% high": NumberColumn(format="%.0f", help=OPEN),
    "Best rank": NumberColumn(help=RANGE),
    "Worst rank": NumberColumn(help=RANGE),
    "Tier": NumberColumn(help="Models in one tier cannot be told apart."),
    **{count: NumberColumn(format="localized") for count in ("Wins", "Losses", "Ties")},
}

names = shell.ask(ArenaNames())
if not names:
    shell.empty("battles")
left, right = st.columns(2)
with left:
    arena = shell.pick("Arena", names, "arena")
with right:
    others = [name for name in names if name != arena]
    more = (
        shell.pick_many("Rank together with", others, "with", placeholder="No other arena")
        if others
        else ()
    )
arenas = tuple(sorted({arena, *more}))
board = shell.ask(ArenaLeaderboard(Selection(arenas)))

shell.answer(board.headline)
everyone = len(board.models) <= DRAWN_MODELS or st.toggle(
    f"Draw all models, not only the top {DRAWN_MODELS}", key="all", bind="query-params"
)
chart = rating_intervals(board, None if everyone else DRAWN_MODELS)
shell.chart(chart, "ratings", view=f"{arenas} {everyone}")
shell.caption(f"{describe_intervals(board.ci)} Models in one tier cannot be told apart.")
for note in board.notes:
    shell.caption(note)

shell.table(readable_frame(board), download="leaderboard", columns=COLUMNS)
listed = "" if board.skipped == len(board.skipped_rows) else ", the first ones"
shell.notes(f"Skipped rows ({board.skipped:,}){listed}", board.skipped_rows)
