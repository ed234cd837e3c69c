"""Who beats whom, and do the ratings explain it?"""

import streamlit as st
from streamlit.column_config import NumberColumn

from plots.arena_views import Shown, matrix_heatmap
from rlboard import shell
from rlboard.questions.arena_views import WinRates
from rlboard.questions.arenas import ArenaLeaderboard, Selection

VIEWS: dict[str, tuple[Shown, str]] = {
    "Observed": ("observed", "How often the row beat the column, with a tie as half a win."),
    "Predicted": ("predicted", "How often the ratings expect the row to beat the column."),
    "Battle counts": ("battles", "How many times the two met."),
}


def show(selection: Selection) -> None:
    names = [m.name for m in shell.ask(ArenaLeaderboard(selection)).models if m.rank is not None]
    opening = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown, meaning = VIEWS[shell.tabs(list(VIEWS), "cells")]
        models = shell.pick_many(
            "Models", names, "models", placeholder="The top 15 models", label_visibility="collapsed"
        )
    matrix = shell.ask(WinRates(selection, models))
    with opening:
        shell.answer(matrix.headline)
    shell.chart("matrix", matrix_heatmap, matrix, shown, view=str(matrix.models))
    shell.caption(meaning)
    columns = {"Battles": NumberColumn(format="localized")}
    shell.table(matrix.to_frame(), "pairs", columns, rows=10, shares=["Observed", "Predicted"])
