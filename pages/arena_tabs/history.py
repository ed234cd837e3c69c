"""How did the ratings get here?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from plots.arena_views import rating_history
from rlboard import shell
from rlboard.questions.arena_views import RatingHistory
from rlboard.questions.arenas import ArenaLeaderboard, Selection

DRAWN_MODELS = 8


def show(selection: Selection) -> None:
    names = [m.name for m in shell.ask(ArenaLeaderboard(selection)).models if m.status == "ok"]
    opening = st.container()
    history = shell.ask(RatingHistory(selection, tuple(names[:DRAWN_MODELS])))
    if len(history.steps) < 2:
        shell.answer(history.headline)
        shell.caption("They are read from a column such as timestamp, date or experiment.")
        return
    if models := shell.pick_many("Models", names, "models", placeholder=f"The top {DRAWN_MODELS}"):
        history = shell.ask(RatingHistory(selection, models))
    with opening:
        shell.answer(history.headline)
    shell.chart("history", rating_history, history, view=str(selection))
    shell.caption(
        "Each point is fitted on all the battles up to then, and shifted onto today's scale so "
        "that a new model does not move the others."
    )
    columns = dict.fromkeys(["Rating", "95% low", "95% high"], NumberColumn(format="%.0f"))
    shell.table(history.to_frame(), "history", columns, rows=10)
